"""The limit on live sessions."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator

from starlette.exceptions import HTTPException

from pty_claude._sessions.store import registry


class SessionLimit:
    """Counts the registry's live sessions, whoever started them, so a restart of the daemon forgets none."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._lock = threading.Lock()
        self._reserved: list[str] = []  # the registry does not show a session that a request is about to start

    @contextlib.contextmanager
    def reserve(self, session_id: str) -> Iterator[None]:
        """Keep a place for the session while the block may start its host. Raises if there is none."""
        with self._lock:
            if session_id not in self._reserved and not registry.Entry(session_id).alive:
                live = {entry.id for entry in registry.entries() if entry.alive}
                if len(live.union(self._reserved) - {session_id}) >= self._most:
                    message = f"the limit of {self._most} live sessions is reached; close one, or raise --max-sessions"
                    raise HTTPException(429, message)
            self._reserved.append(session_id)
        try:
            yield
        finally:
            with self._lock:
                self._reserved.remove(session_id)
