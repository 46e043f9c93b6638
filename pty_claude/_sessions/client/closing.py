"""End a session's host, whatever state it is in, and forget a session."""

from __future__ import annotations

import contextlib
import os
import signal
import time

from pty_claude._errors import ClaudeError, ConflictError
from pty_claude._sessions.client import connection

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pty_claude._sessions.store.registry import Entry
    from pty_claude._sessions.store.shapes import Closed, Removed

_ASKING_S = 2.0  # it can be short, since a host that is only slow closes just as cleanly on the signal


def close(entry: Entry) -> Closed:
    """End the host. The conversation stays, and a later prompt resumes it."""
    try:
        closed = bool(connection.control(entry, {"do": "close"}, start=False, patience=_ASKING_S))
    except connection.UnreachableError:
        closed = True
        _signal(entry, signal.SIGTERM, signal.SIGCONT)
    if closed and not _wait_for_exit(entry, connection.CLOSING_S):
        _signal(entry, signal.SIGKILL)
        _wait_for_exit(entry, _ASKING_S)
    return {"sessionId": entry.id, "closed": closed}


def close_if_idle(entry: Entry) -> None:
    """End the host, unless a restart would lose something."""
    with contextlib.suppress(connection.UnreachableError):
        reply = connection.control(entry, {"do": "close", "onlyIfIdle": True}, start=False, patience=_ASKING_S)
        if reply.get("closed"):
            _wait_for_exit(entry, connection.CLOSING_S)


def _wait_for_exit(entry: Entry, seconds: float) -> bool:
    """Returns whether the present host has ended in time. Another client may start the next one at once."""
    deadline, pid = time.monotonic() + seconds, entry.host_state().get("pid")
    while entry.alive and entry.host_state().get("pid") == pid:
        if time.monotonic() > deadline:
            return False
        time.sleep(connection.RETRY_S / 4)
    return True


def _signal(entry: Entry, *numbers: int) -> None:
    """Signal the host that holds the lock. The pid in `live.json` may be lost, or be that of another container."""
    from pty_claude._system.processes import orphans

    found = orphans.signal_holders(entry.path("lock"), [connection.HOST_MODULE, entry.id], numbers)
    if not (found or _wait_for_exit(entry, _ASKING_S)):
        raise ClaudeError(f"the host of session {entry.id} does not answer, and runs out of reach, as in a container")


def remove(entry: Entry) -> Removed:
    """Close the session and delete its folder. Claude Code's transcript is not ours, and stays."""
    import shutil

    if os.path.isdir(entry.folder) and not os.path.islink(entry.folder):
        close(entry)
        if (lock := entry.lock("lock")) is None:
            raise ConflictError(f"session {entry.id} has just been given another prompt")
        try:
            shutil.rmtree(entry.folder)
        finally:
            os.close(lock)
    else:
        os.unlink(entry.folder)
    return {"sessionId": entry.id, "removed": True}
