"""The limit on live sessions."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator

from starlette.exceptions import HTTPException

from pty_claude._sessions.store import registry


class Limit:
    """It counts the registry's live sessions, whoever started them, so a restart of the daemon forgets none."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._lock = threading.Lock()
        self._held: list[str] = []  # the registry does not show a session that a request is about to start

    @contextlib.contextmanager
    def place_for(self, session_id: str) -> Iterator[None]:
        """Hold this around whatever may start the session's host."""
        with self._lock:
            if session_id not in self._held and not registry.Entry(session_id).alive:
                live = {entry.id for entry in registry.entries() if entry.alive}
                if len(live.union(self._held) - {session_id}) >= self._most:
                    message = f"the limit of {self._most} live sessions is reached; close one, or raise --max-sessions"
                    raise HTTPException(429, message)
            self._held.append(session_id)
        try:
            yield
        finally:
            with self._lock:
                self._held.remove(session_id)
