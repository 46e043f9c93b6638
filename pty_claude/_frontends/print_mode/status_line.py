"""One line on the terminal of a person who waits for a run, which says what it is doing.

It is drawn from wherever the cursor stands, and the cursor is put back. So it overwrites nothing that is there, and
wiping it leaves no trace.
"""

import asyncio
import contextlib
import os
import select
import termios
import time
from collections.abc import Callable

from pty_claude._sessions.store.shapes import Status
from pty_claude._system.terminal import printable

_EVERY_S = 1.0
_STDERR = 2
_SHORT_ID = 8
_WIPE = b"\x1b[K"
_DRAW = _WIPE + b"\x1b7\x1b[?7l%b\x1b[?7h\x1b8"  # without wrapping


def words(status: Status) -> str:
    handle, seconds = status["sessionId"][:_SHORT_ID], (status["durationMs"] or 0) // 1000
    if status["requestId"]:
        return f"{status['currentTool'] or 'It'} needs an answer: pty-claude status {handle}, or attach --take {handle}"
    if status["resetsAt"]:
        doing = f"usage limit, asleep until {time.strftime('%a %H:%M', time.localtime(status['resetsAt']))}"
    else:
        doing = status["currentTool"] or "working"
    cost = [f"${status['totalCostUsd']:.2f}"] if status["totalCostUsd"] else []
    return " · ".join([doing, f"{seconds // 60}:{seconds % 60:02}", *cost, f"pty-claude attach {handle}"])


def _terminal_is_ours() -> bool:
    """Not if we are a job in the background, if a pager or an editor has the screen, or if output is stopped."""
    with contextlib.suppress(OSError):  # it is not our controlling terminal, so we are no job of its
        if os.tcgetpgrp(_STDERR) != os.getpgrp():
            return False
    return bool(termios.tcgetattr(_STDERR)[3] & termios.ICANON and select.select([], [_STDERR], [], 0)[1])


class StatusLine:
    """Make it only if stderr is a terminal."""

    def __init__(self, status: Callable[[], Status]) -> None:
        self._status = status
        self._is_shown = self._had_output = False
        self._stdout_is_a_file = os.path.isfile("/dev/stdout")
        self._drawing = asyncio.create_task(self._keep_drawing())

    async def _keep_drawing(self) -> None:
        while True:
            self._had_output = False
            await asyncio.sleep(_EVERY_S)
            if not (status := self._status())["turnInProgress"]:
                self.wipe()
            elif not self._had_output:  # which may still be on its way to this terminal, through a pipe
                self._write(_DRAW % printable.line(words(status)).encode(errors="replace"), is_shown=True)

    def _write(self, data: bytes, is_shown: bool) -> None:
        with contextlib.suppress(OSError, termios.error):
            if _terminal_is_ours():
                os.write(_STDERR, data)
                self._is_shown = is_shown

    def before_stdout(self) -> None:
        if not self._stdout_is_a_file:
            self.wipe()

    def wipe(self) -> None:
        """Call this before any output that may reach the terminal."""
        self._had_output = True
        if self._is_shown:
            self._write(_WIPE, is_shown=False)

    def close(self) -> None:
        self._drawing.cancel()
        self.wipe()
