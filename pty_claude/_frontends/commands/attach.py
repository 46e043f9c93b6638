"""Join this terminal to the real screen of a session or a run."""

from __future__ import annotations

import base64
import contextlib
import json
import os
import re
import select
import signal
import socket
import termios
import tty

from pty_claude._errors import ConflictError
from pty_claude._sessions.client import catalog, connection, run_actions
from pty_claude._sessions.store.runs import RunEntry
from pty_claude._system.files.lines import write_all
from pty_claude._system.terminal import printable
from pty_claude._system.terminal.escapes import ALTERNATE_SCREEN, EscapeFilter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pty_claude._sessions.store.protocol import ViewerMessage

# Ctrl+], also in the two forms that it takes after Claude Code has asked the terminal for richer key codes.
_DETACH = re.compile(rb"\x1d|\x1b\[93;5u|\x1b\[27;5;93~")
# Whoever only looks on can also leave by q or Ctrl+C.
_LEAVE = re.compile(_DETACH.pattern + rb"|\Aq|\x03|\x1b\[99;5u|\x1b\[27;5;99~")
# Undo the modes that Claude Code sets: key codes, mouse, focus, paste, colours, margins and the cursor.
_RESET = b"\x1b[<u\x1b[>4m\x1b[?1000;1002;1003;1004;1006;2004;2026;2031l\x1b[0m\x1b[r\x1b[?25h"
_LEAVE_SECOND_SCREEN = b"\x1b[?1049l"
_BELOW_EVERYTHING = b"\x1b[9999;1H"


class _Screen:
    """Our terminal. Claude Code paints on the shell's own screen or on the second, and can change between them."""

    def __init__(self) -> None:
        self._escapes = EscapeFilter()
        self._is_first_painted = False

    @property
    def _is_on_second(self) -> bool:
        return self._escapes.modes.get(ALTERNATE_SCREEN, False)

    def show(self, output: bytes) -> bool:
        """Write Claude Code's output. Returns False if the terminal has gone."""
        text = self._escapes.feed(output)
        self._is_first_painted |= (bool(text) and not self._is_on_second) or _LEAVE_SECOND_SCREEN in output
        return write_all(1, output)

    def give_back(self) -> None:
        """Leave the cursor where the shell writes over nothing. Resetting the margins sends it to the top."""
        if self._is_on_second:
            write_all(1, _RESET + _LEAVE_SECOND_SCREEN + (_BELOW_EVERYTHING if self._is_first_painted else b""))
        elif self._is_first_painted:
            write_all(1, _RESET + _BELOW_EVERYTHING)


def _send(host: socket.socket, message: ViewerMessage) -> None:
    host.sendall(json.dumps(message).encode() + b"\n")


def _size() -> ViewerMessage:
    columns, rows = os.get_terminal_size(1)
    return {"rows": rows or 24, "columns": columns or 80}


def run(wanted: str, take: bool = False) -> int:
    """A session's keyboard is always shared. A run's is given only with `take`."""
    entry = catalog.find_any(wanted, to_go_on=True)
    is_run = isinstance(entry, RunEntry)
    what = f"the run {wanted}" if is_run else f"session {entry.id}"
    if not (host := connection.attach(entry, {"do": "attach", "take": take, **_size()})):
        raise run_actions.has_ended(entry) if isinstance(entry, RunEntry) else ConflictError(f"{what} is being closed")
    saved = termios.tcgetattr(0)
    resized, wake = os.pipe()
    with host:
        signal.signal(signal.SIGWINCH, lambda *_: os.write(wake, b"."))
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the terminal is put back
        tty.setraw(0)
        screen, detached = _Screen(), False
        try:
            with contextlib.suppress(OSError):
                detached = _relay(host, resized, screen, _LEAVE if is_run and not take else _DETACH)
        finally:
            screen.give_back()
            termios.tcsetattr(0, termios.TCSADRAIN, saved)
    if detached:
        farewell = f"Detached; {what} {'goes' if is_run else 'lives'} on."
    elif is_run and entry.alive:
        farewell = f"Detached, since this terminal has been silent for too long; {what} goes on."
    else:
        farewell = f"The run {wanted} has ended." if is_run else f"Session {entry.id} was closed."
    print(f"\n{printable.line(farewell)}")
    return 0


def _relay(host: socket.socket, resized: int, screen: _Screen, way_out: re.Pattern[bytes]) -> bool:
    """Pass on keys, sizes and output. Returns True when the user detaches, and False when the session ends."""
    while True:
        ready = select.select([0, resized, host.fileno()], [], [])[0]
        if resized in ready:
            os.read(resized, 64)
            _send(host, _size())
        if host.fileno() in ready and not ((output := host.recv(1 << 16)) and screen.show(output)):
            return False
        if 0 in ready:
            pressed = os.read(0, 1 << 16)
            keys, *after = way_out.split(pressed, maxsplit=1)
            if keys:
                _send(host, {"keys": base64.b64encode(keys).decode()})
            if after or not pressed:
                return True
