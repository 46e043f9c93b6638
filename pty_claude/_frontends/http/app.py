"""Put the routes and the access check together, and run them on uvicorn."""

import os
import signal
import socket
from collections.abc import Sequence
from types import FrameType

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from pty_claude._errors import ClaudeTimeoutError, PtyClaudeError
from pty_claude._frontends.http import validation
from pty_claude._frontends.http.access import AccessCheck, SessionLimit
from pty_claude._frontends.http.openapi import Operation
from pty_claude._frontends.http.responses import json_response, on_error
from pty_claude._frontends.http.routes import OPERATIONS


async def _unknown(scope: Scope, receive: Receive, send: Send) -> None:
    raise HTTPException(404, f"no such route: {scope['path']}; /openapi.json lists them")


def _route(path: str, by_method: dict[str, Operation]) -> Route:
    async def endpoint(request: Request) -> Response:
        operation = by_method[request.method]
        result = await operation.handler(request, await validation.read(request, operation.description))
        return result if isinstance(result, Response) else json_response(result, operation.status)

    route = Route(path, endpoint)
    route.methods = set(by_method)  # starlette would add HEAD, which on a stream never ends
    return route


def create(token: str, names: Sequence[str], max_sessions: int) -> Starlette:
    """`names` are those that a request's Host may have, besides loopback's and the address that it came to."""
    app = Starlette(
        routes=[_route(path, by_method) for path, by_method in OPERATIONS.items()],
        middleware=[Middleware(AccessCheck, token, names)],
        exception_handlers=dict.fromkeys((HTTPException, PtyClaudeError, ClaudeTimeoutError, Exception), on_error),
    )
    app.router.redirect_slashes, app.router.default = False, _unknown
    app.state.limit = SessionLimit(max_sessions)
    return app


class _Server(uvicorn.Server):
    """Exits at once on a signal. A graceful end would wait for endless streams, and all state is in the hosts."""

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        os._exit(0)


def run(app: Starlette, listener: socket.socket, greeting: str) -> None:
    server = _Server(uvicorn.Config(app, log_level="warning", lifespan="off", ws="none", proxy_headers=False))
    for number in (signal.SIGINT, signal.SIGTERM):  # uvicorn sets them only after the greeting is out
        signal.signal(number, server.handle_exit)
    print(greeting, flush=True)
    server.run([listener])
