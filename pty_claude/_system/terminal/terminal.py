"""A child's terminal on the event loop: always drained, and written without blocking."""

import asyncio
import os
from collections.abc import Callable

from pty_claude._system.clock import awake
from pty_claude._system.terminal.child import COLUMNS, ROWS, Child
from pty_claude._system.terminal.display import Display


class Terminal:
    """Paints a child's output on a `Display`, and sends it keys."""

    def __init__(self, child: Child, on_output: Callable[[bytes], None]) -> None:
        self.child = child
        self.display = Display(ROWS, COLUMNS)
        self.painted_at = awake()
        self._on_output = on_output
        self._unsent = bytearray()  # a Mac takes 1 KiB at a time, and this drops its front without a copy
        self._loop = asyncio.get_running_loop()
        self._loop.add_reader(child.terminal, lambda: self._on_output(self.drain()))

    def drain(self) -> bytes:
        if self.child.terminal < 0:
            return b""
        try:
            data = os.read(self.child.terminal, 1 << 16)
        except BlockingIOError:
            return b""
        except OSError:  # Linux's end of file on a terminal
            data = b""
        if data:
            self.display.feed(data)
            self.painted_at = awake()
        else:
            self._loop.remove_reader(self.child.terminal)
        return data

    def press(self, keys: bytes = b"") -> None:
        if self.child.terminal < 0:
            return
        self._unsent += keys
        try:
            del self._unsent[: os.write(self.child.terminal, self._unsent)]
        except BlockingIOError:
            pass
        except OSError:
            self._unsent.clear()  # the child is gone, which its exit will report
        if self._unsent:
            self._loop.add_writer(self.child.terminal, self.press)
        else:
            self._loop.remove_writer(self.child.terminal)

    def resize(self, rows: int, columns: int) -> None:
        if self.child.terminal >= 0:
            self.display.resize(rows, columns)
            self.child.resize(rows, columns)

    def close(self) -> None:
        if self.child.terminal >= 0:
            self._loop.remove_reader(self.child.terminal)
            self._loop.remove_writer(self.child.terminal)
            self.child.hang_up()
