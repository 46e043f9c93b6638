"""Decide when PTY_CLAUDE_NOTIFY is to be told of a session or a run. `notify_main` runs the command."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Callable

from pty_claude._codec import dumps
from pty_claude._errors import PtyClaudeError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pty_claude._sessions.store.protocol import HostState
    from pty_claude._sessions.store.shapes import Status

VARIABLE = "PTY_CLAUDE_NOTIFY"
_HELPER = "pty_claude._sessions.host.notify_main"
_EVENTS = {
    "permission": "needs_input",
    "question": "needs_input",
    "limited": "limited",
    "failed": "failed",
    "crashed": "failed",
    "done": "ended",
    "cancelled": "ended",
}


class Notifier:
    """Without the variable it does nothing. Make it before the engine's session, which adopts every later orphan."""

    def __init__(self) -> None:
        self._lines = self._pipe = -1
        self._seen: object = None
        self._outcome: object = None  # the state and the cause at the last look
        self._has_worked = False  # since the last news of an outcome
        if os.environ.get(VARIABLE, "").strip():
            with contextlib.suppress(OSError):
                self._start_helper()

    def _start_helper(self) -> None:
        """It reads a file, so that we never wait for it. A byte on the pipe wakes it, and our exit closes the pipe."""
        import subprocess
        import tempfile

        with tempfile.TemporaryFile() as file:
            lines = os.dup(file.fileno())
        woken, pipe = os.pipe()
        os.set_blocking(pipe, False)
        command = ["/bin/sh", "-c", '"$@" &', "sh", sys.executable, "-P", "-m", _HELPER, str(lines), str(woken)]
        quiet = subprocess.DEVNULL
        try:
            subprocess.run(
                command, stdin=quiet, stdout=quiet, stderr=quiet, pass_fds=(lines, woken), start_new_session=True
            )
        finally:
            os.close(woken)
        self._lines, self._pipe = lines, pipe

    def look(self, state: HostState, status: Callable[[], Status], ends_when_idle: bool) -> None:
        """Call this with each state that has been published. `status` is asked only if there may be news."""
        if self._pipe < 0:
            return
        is_busy = bool(state.get("turnInProgress") or state.get("agentsInProgress"))
        seen = (is_busy, state["requestId"], state.get("limitedUntil"))
        if seen == self._seen or not (found := self._read(status)):
            return
        self._seen, event = seen, _EVENTS.get(found["state"])
        if is_busy or state["requestId"]:
            self._has_worked = True
            event = event if state["requestId"] or state.get("limitedUntil") else None
        elif self._has_worked:
            self._has_worked = False
            event = event or ("ended" if ends_when_idle else None)
        else:
            event = None  # the outcome is from before this host
        self._outcome = found["state"], found["cause"]
        self._send({**found, "event": event})

    def conclude(self, status: Callable[[], Status]) -> None:
        """Tell of the host's end, unless it brings no news. A helper that does not get this reports a crash."""
        if self._pipe >= 0:
            if (found := self._read(status)) and (found["state"], found["cause"]) != self._outcome:
                self._send({**found, "event": _EVENTS.get(found["state"], "ended" if self._has_worked else None)})
            self._send({})

    def _read(self, status: Callable[[], Status]) -> Status | None:
        with contextlib.suppress(PtyClaudeError, OSError):  # the session's folder has been removed
            return status()
        return None

    def _send(self, line: dict[str, object]) -> None:
        with contextlib.suppress(OSError):
            os.write(self._lines, dumps(line) + b"\n")
            os.write(self._pipe, b".")
