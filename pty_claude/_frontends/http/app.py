"""The routes. Whatever waits for a host or reads the registry runs in a thread."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import re
import uuid
from collections.abc import Awaitable, Callable, Sequence

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from pty_claude._codec import Json
from pty_claude._errors import ClaudeTimeoutError, ConflictError, PtyClaudeError, UsageError
from pty_claude._frontends.http import reading, streams
from pty_claude._frontends.http.guard import Guard
from pty_claude._frontends.http.limit import Limit
from pty_claude._frontends.http.openapi import DOCUMENT
from pty_claude._frontends.http.responses import json_response, on_error
from pty_claude._sessions.client import catalog, client, closing, inputs
from pty_claude._sessions.client.connection import Progress
from pty_claude._sessions.client.reading import NO_ANSWER, last, queued, status
from pty_claude._sessions.store import registry
from pty_claude._sessions.store.replies import question
from pty_claude._system.threads import in_thread

Handler = Callable[[Request, Json], Awaitable[Response]]  # the second argument is from `reading.read`


async def _entry(request: Request) -> registry.Entry:
    return await in_thread(catalog.find, request.path_params["id"])


async def _document(request: Request, given: Json) -> Response:
    return json_response(DOCUMENT)


async def _list(request: Request, given: Json) -> Response:
    statuses = await in_thread(catalog.statuses, given.get("cwd"))
    return json_response(list(filter(None, [catalog.latest(statuses)])) if given.get("latest") == "true" else statuses)


async def _create(request: Request, given: Json) -> Response:
    session_id = given.get("sessionId", str(uuid.uuid4()))

    def create() -> Json:
        with request.app.state.limit.place_for(session_id):
            entry = catalog.register(
                session_id=session_id,
                name=given.get("name"),
                cwd=given.get("cwd"),
                model=given.get("model"),
                permission_mode=given.get("permissionMode"),
                claude_args=given.get("claudeArgs", ()),
                auto_accept_startup_prompts=given.get("autoAcceptStartupPrompts", False),
                idle_timeout=given.get("idleTimeout"),
                debug=given.get("debug", False),
            )
            try:
                if given.get("start", True):
                    client.offers(entry)
                return status(entry)
            except PtyClaudeError:
                closing.close(entry)  # until its host is gone, a second try would find the id and the place taken
                raise

    return json_response(await in_thread(create), 201)


async def _close(request: Request, given: Json) -> Response:
    wanted = request.path_params["id"]
    if given.get("remove") == "true":
        return json_response(await in_thread(lambda: closing.remove(catalog.locate(wanted))))
    return json_response(await in_thread(inputs.close, wanted))


async def _status(request: Request, given: Json) -> Response:
    return json_response(await in_thread(status, await _entry(request)))


async def _last(request: Request, given: Json) -> Response:
    entry = await _entry(request)
    if answer := await in_thread(last, entry):
        return json_response(answer)
    raise HTTPException(404, NO_ANSWER.format(entry.id))


async def _prompt(request: Request, given: Json, wait: bool) -> Response:
    entry, is_prompt = await _entry(request), "select" not in given
    is_parked_a_failure = is_prompt and not wait and given.get("onInput") != "wait"  # behind a start-up dialog

    def prompt(progress: Progress | None) -> Json:
        # A selection never wakes a session.
        with request.app.state.limit.place_for(entry.id) if is_prompt else contextlib.nullcontext():
            reply = inputs.give(entry, given, wait, progress)
        return _unless_refused({"onInput": "fail"} if is_parked_a_failure else given, reply)

    return await _reply_or_stream(request, prompt)


async def _retry(request: Request, given: Json) -> Response:
    entry = await _entry(request)

    def retry(progress: Progress | None) -> Json:
        with request.app.state.limit.place_for(entry.id):
            return _unless_refused(given, inputs.retry(entry, given, progress))

    return await _reply_or_stream(request, retry)


async def _reply_or_stream(request: Request, work: Callable[[Progress | None], Json]) -> Response:
    if streams.MEDIA_TYPE in request.headers.get("accept", ""):
        return await streams.progress(work)
    return json_response(await in_thread(work, None))


async def _queue(request: Request, given: Json) -> Response:
    return json_response(await in_thread(queued, await _entry(request)))


async def _drop(request: Request, given: Json) -> Response:
    entry = await _entry(request)
    if ("prompts" in given) == given.get("all", False):
        raise UsageError("give either `prompts` or `all`")
    return json_response(await in_thread(client.drop, entry, given.get("prompts")))


async def _wait(request: Request, given: Json) -> Response:
    return json_response(await _replies(request, given))


async def _wait_for_one(request: Request, given: Json) -> Response:
    (reply,) = await _replies(request, {**given, "sessions": [request.path_params["id"]]})
    return json_response(reply)


async def _replies(request: Request, given: Json) -> list[Json]:
    """The wait ends if its client goes. With the body read, that is the only news that can still come from it."""
    waiting = asyncio.ensure_future((await in_thread(inputs.wait, given)).run_async())
    hang_up = asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([waiting, hang_up], return_when=asyncio.FIRST_COMPLETED)
        if not waiting.done():
            raise UsageError("the client has gone")
        return [_unless_refused(given, reply) for reply in waiting.result()]
    finally:
        waiting.cancel()
        hang_up.cancel()


def _unless_refused(given: Json, reply: Json) -> Json:
    if reply["options"] and given.get("onInput") == "fail":
        raise ConflictError(
            f"session {reply['sessionId']} needs input, request {reply['requestId']}: {question(reply)}"
        )
    return reply


async def _interrupt(request: Request, given: Json) -> Response:
    return json_response(await in_thread(client.interrupt, await _entry(request)))


async def _watch(request: Request, given: Json) -> Response:
    after = request.headers.get("last-event-id") or "0"
    if not re.fullmatch(r"[0-9]{1,18}", after):
        raise UsageError(f"Last-Event-ID must be an event's seq, not {after!r}")
    return streams.journal(await _entry(request), int(after), follow=given.get("follow") != "false")


async def _unknown(scope: Scope, receive: Receive, send: Send) -> None:
    raise HTTPException(404, f"no such route: {scope['path']}; /openapi.json lists them")


def _route(path: str, **handlers: Handler) -> Route:
    async def endpoint(request: Request) -> Response:
        given = await reading.read(request, DOCUMENT["paths"][path][request.method.lower()])
        return await handlers[request.method](request, given)

    route = Route(path, endpoint)
    route.methods = set(handlers)  # starlette would add HEAD, which on a stream never ends
    return route


def create(token: str, names: Sequence[str], max_sessions: int) -> Starlette:
    """`names` are those that a request's Host may have, besides loopback's and the address that it came to."""
    app = Starlette(
        routes=[
            _route("/openapi.json", GET=_document),
            _route("/sessions", GET=_list, POST=_create),
            _route("/sessions/{id}", DELETE=_close),
            _route("/sessions/{id}/status", GET=_status),
            _route("/sessions/{id}/last", GET=_last),
            _route("/sessions/{id}/prompt", POST=functools.partial(_prompt, wait=True)),
            _route("/sessions/{id}/send", POST=functools.partial(_prompt, wait=False)),
            _route("/sessions/{id}/wait", POST=_wait_for_one),
            _route("/sessions/{id}/retry", POST=_retry),
            _route("/sessions/{id}/queue", GET=_queue),
            _route("/sessions/{id}/drop", POST=_drop),
            _route("/wait", POST=_wait),
            _route("/sessions/{id}/interrupt", POST=_interrupt),
            _route("/sessions/{id}/watch", GET=_watch),
        ],
        middleware=[Middleware(Guard, token, names)],
        exception_handlers=dict.fromkeys((HTTPException, PtyClaudeError, ClaudeTimeoutError, Exception), on_error),
    )
    app.router.redirect_slashes, app.router.default = False, _unknown
    app.state.limit = Limit(max_sessions)
    return app
