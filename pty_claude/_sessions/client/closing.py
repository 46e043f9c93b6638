"""End a session's host, whatever state it is in, and forget a session."""

from __future__ import annotations

import contextlib
import os
import signal
import time

from pty_claude._errors import ClaudeError, ConflictError
from pty_claude._sessions.client import connection
from pty_claude._system.files.locks import try_lock

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pty_claude._codec import Json
    from pty_claude._sessions.store.registry import Entry

_ASKING_S = 2.0  # it can be short, since a host that is only slow closes just as cleanly on the signal


def close(entry: Entry) -> Json:
    """The conversation stays, and a later prompt resumes it."""
    try:
        closed = bool(connection.request(entry, {"do": "close"}, start=False, patience=_ASKING_S))
    except connection.UnreachableError:
        closed = True
        _signal(entry, signal.SIGTERM, signal.SIGCONT)
    if closed and not _ends_within(entry, connection.CLOSING_S):
        _signal(entry, signal.SIGKILL)
        _ends_within(entry, _ASKING_S)
    return {"sessionId": entry.id, "closed": closed}


def close_if_idle(entry: Entry) -> None:
    """Only if that loses nothing."""
    with contextlib.suppress(connection.UnreachableError):
        if connection.request(entry, {"do": "close", "onlyIfIdle": True}, start=False, patience=_ASKING_S).get(
            "closed"
        ):
            _ends_within(entry, connection.CLOSING_S)


def _ends_within(entry: Entry, seconds: float) -> bool:
    """Another client may start the next host at once."""
    deadline, pid = time.monotonic() + seconds, entry.live().get("pid")
    while entry.alive and entry.live().get("pid") == pid:
        if time.monotonic() > deadline:
            return False
        time.sleep(connection.RETRY_S / 4)
    return True


def _signal(entry: Entry, *numbers: int) -> None:
    """The pid in `live.json` is not used: it may be lost, or be that of another container."""
    from pty_claude._system.processes import orphans

    found = orphans.signal_holders(entry.path("lock"), [connection.HOST_MODULE, entry.id], numbers)
    if not (found or _ends_within(entry, _ASKING_S)):
        raise ClaudeError(f"the host of session {entry.id} does not answer, and runs out of reach, as in a container")


def remove(entry: Entry) -> Json:
    """Close it and delete its folder. Claude Code's transcript is not ours, and stays."""
    import shutil

    if os.path.isdir(entry.folder) and not os.path.islink(entry.folder):
        close(entry)
        if (lock := try_lock(entry.path("lock"), os.O_RDWR | os.O_CREAT)) is None:
            raise ConflictError(f"session {entry.id} has just been given another prompt")
        try:
            shutil.rmtree(entry.folder)
        finally:
            os.close(lock)
    else:
        os.unlink(entry.folder)
    return {"sessionId": entry.id, "removed": True}
