"""Who may use the daemon. It runs commands as the user, and any web page can send requests to loopback."""

from __future__ import annotations

import hmac
import re
from collections.abc import Sequence

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from pty_claude._frontends.http.responses import error_response

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class AccessCheck:
    """Middleware that refuses a request with a foreign Host or Origin, or without the token."""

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
