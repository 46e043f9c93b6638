"""Who may use the daemon, and for how many sessions."""

import contextlib
import hmac
import re
import threading
from collections.abc import Iterator, Sequence

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from pty_claude._frontends.http.responses import error_response
from pty_claude._sessions.store import registry

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class AccessCheck:
    """Middleware that refuses a request with a foreign Host or Origin, or without the token.

    The daemon runs commands as the user, and any web page can send requests to loopback.
    """

    def __init__(self, app: ASGIApp, token: str, names: Sequence[str]) -> None:
        self._app, self._token = app, token.encode()
        self._names = {name.lower().strip("[]") for name in (*_LOOPBACK, *names)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (self._refusal(Headers(scope=scope), scope["server"][0]) or self._app)(scope, receive, send)

    def _refusal(self, headers: Headers, own_address: str) -> Response | None:
        host = headers.get("host", "").lower()
        # Any port will do, since a tunnel changes it. It is the name that gives DNS rebinding away.
        if re.sub(r":\d+$", "", host).strip("[]") not in {own_address, *self._names}:
            return error_response(403, f"the Host {host!r} is not one of this daemon's; see `serve --allow-host`")
        for origin in headers.getlist("origin"):
            if origin.lower() not in (f"http://{host}", f"https://{host}"):
                return error_response(403, f"the Origin {origin!r} is foreign")
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not hmac.compare_digest(given.strip().encode(), self._token):
            message = "the request needs `Authorization: Bearer` with the daemon's token"
            return error_response(401, message, {"WWW-Authenticate": "Bearer"})
        return None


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
