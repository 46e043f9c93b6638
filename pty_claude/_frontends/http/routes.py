"""The routes, whose annotations go into the OpenAPI document. Whatever blocks runs in a thread."""

import asyncio
import contextlib
import re
import uuid
from collections.abc import Callable, Sequence
from typing import Annotated, Literal, TypeVar

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import StreamingResponse

from pty_claude._codec import Json
from pty_claude._errors import ConflictError, PtyClaudeError, UsageError
from pty_claude._frontends.http import openapi, streams
from pty_claude._frontends.http.openapi import Handler, parameter
from pty_claude._sessions.client import actions, catalog, closing, local, reading
from pty_claude._sessions.client import json_fields as body
from pty_claude._sessions.client.connection import Progress
from pty_claude._sessions.store.registry import Entry
from pty_claude._sessions.store.replies import dialog_text
from pty_claude._sessions.store.runs import RunEntry
from pty_claude._sessions.store.shapes import Answer, Closed, Interrupted, QueuedPrompt, Removed, Reply, Status
from pty_claude._system.threads import in_thread

OPERATIONS: dict[str, dict[str, openapi.Operation]] = {}  # by path and method

_H = TypeVar("_H", bound=Handler)
_Flag = Literal["true", "false"]
_TurnStream = Annotated[StreamingResponse, "Messages named `event` and `delta`, then `reply` or `error`."]
_ABOUT_EVENTS = "Each message's `data` is one event as JSON, and its `id` is that event's `seq`."
_Events = Annotated[StreamingResponse, _ABOUT_EVENTS]
_TURN_ERRORS = (409, 429, 502, 504)
_ABOUT_CREATE = "Start a session, and wait until it takes prompts or shows a start-up dialog."
_ABOUT_CLOSE = "End Claude Code. A later prompt resumes it. If another process runs it, the answer has `runsElsewhere`."
_ABOUT_RETRY = "Take the failed turn up again, and let the paused queue go on."
_ABOUT_FOLLOW = "With false, stop at the next turn's end, or after the replay if none is running."
_ABOUT_WATCH = "Replay the session's events, and follow them."

_ID = parameter("path", "id", str, "The id of a session or a run, its name, or a start of its id that no other has.")
_CWD = parameter("query", "cwd", body.Name, "Only the sessions of this folder.")
_LATEST = parameter("query", "latest", _Flag, "Only the one that had a prompt last.")
_RUNS = parameter("query", "runs", _Flag, "Also the calls of print mode and of SDKs that are running.")
_SINCE = parameter("query", "since", str, "Only what has had work since this Unix time, finished runs included.")
_REMOVE = parameter("query", "remove", _Flag, "Also forget the session.")
_AFTER = parameter("header", "Last-Event-ID", Annotated[int, ("minimum", 0)], "Begin after this `seq`.")
_FOLLOW = parameter("query", "follow", _Flag, _ABOUT_FOLLOW)


def _route(
    route: str, name: str, summary: str, *errors: int, status: int = 200, parameters: Sequence[Json] = ()
) -> Callable[[_H], _H]:
    """Add a handler to `OPERATIONS`. `errors` are the statuses that it has besides those of every route."""
    method, path = route.split()
    if "{id}" in path:
        errors, parameters = (404, *errors), (_ID, *parameters)

    def add(handler: _H) -> _H:
        OPERATIONS.setdefault(path, {})[method] = openapi.operation(handler, name, summary, errors, status, parameters)
        return handler

    return add


async def _entry(request: Request) -> Entry | RunEntry:
    return await in_thread(catalog.find_any, request.path_params["id"])


async def _with_a_queue(request: Request) -> Entry:
    return await in_thread(local.with_a_queue, request.path_params["id"])


def _on_behalf_of(request: Request) -> local.Local:
    """For a request that acts. A run's own commands may not, so its host is told who has connected."""
    return local.Local(via=(request.scope["client"][1], request.scope["server"][1]))


@_route("GET /openapi.json", "describe", "This document.")
async def _describe(request: Request, given: Json) -> Json:
    return DOCUMENT


@_route("GET /sessions", "list", "Every session, the newest first.", parameters=[_CWD, _LATEST, _RUNS, _SINCE])
async def _list(request: Request, given: Json) -> list[Status]:
    if "since" in given and not re.fullmatch(r"-?[0-9]{1,11}(\.[0-9]{1,20})?", given["since"]):
        raise UsageError(f"since must be a Unix time in seconds, not {given['since'][:40]!r}")
    since = float(given["since"]) if "since" in given else None
    statuses = await in_thread(local.Local().statuses, given.get("cwd"), given.get("runs") == "true", since)
    return list(filter(None, [catalog.latest(statuses)])) if given.get("latest") == "true" else statuses


@_route("POST /sessions", "create", _ABOUT_CREATE, 409, 429, 502, status=201)
async def _create(request: Request, given: body.NewSession) -> Status:
    session_id = given.get("sessionId") or str(uuid.uuid4())

    def create() -> Status:
        with request.app.state.limit.reserve(session_id):
            entry = catalog.register({**given, "sessionId": session_id})
            try:
                if given.get("start", True):
                    actions.start(entry)
                return reading.status(entry)
            except PtyClaudeError:
                closing.close(entry)  # until its host is gone, a second try would find the id and the place taken
                raise

    return await in_thread(create)


@_route("DELETE /sessions/{id}", "close", _ABOUT_CLOSE, 409, 502, parameters=[_REMOVE])
async def _close(request: Request, given: Json) -> Closed | Removed:
    sessions = _on_behalf_of(request)
    close = sessions.remove if given.get("remove") == "true" else sessions.close
    return await in_thread(lambda: close(request.path_params["id"]))


@_route("GET /sessions/{id}/status", "status", "The session's state.")
async def _status(request: Request, given: Json) -> Status:
    return await in_thread(reading.status, await _entry(request))


@_route("GET /sessions/{id}/last", "last", "The answer of the latest turn.")
async def _last(request: Request, given: Json) -> Answer:
    entry = await _entry(request)
    if answer := await in_thread(reading.last, entry):
        return answer
    raise HTTPException(404, reading.NO_ANSWER.format(entry.id))


@_route("GET /sessions/{id}/report", "report", "A bug report, whose screens can show the conversation.", 409, 502)
async def _report(request: Request, given: Json) -> Json:
    return await in_thread(local.Local().report, request.path_params["id"])


@_route("POST /sessions/{id}/prompt", "prompt", "Give input, and wait for the turn's end or a question.", *_TURN_ERRORS)
async def _prompt(request: Request, given: body.Input) -> Reply | _TurnStream:
    return await _give_input(request, {**given, "queue": False}, wait=True)


@_route("POST /sessions/{id}/send", "send", "Give input, and return once it is delivered.", *_TURN_ERRORS)
async def _send(request: Request, given: body.QueueableInput) -> Reply | _TurnStream:
    return await _give_input(request, given, wait=False)


async def _give_input(request: Request, given: body.QueueableInput, wait: bool) -> Reply | StreamingResponse:
    entry = await in_thread(lambda: catalog.find_any(request.path_params["id"], to_go_on=True))
    is_prompt = "select" not in given
    may_wake = is_prompt and isinstance(entry, Entry)  # a selection never starts a host
    must_be_delivered = is_prompt and not wait and given.get("onInput") != "wait"  # past any start-up dialog

    def give(progress: Progress | None) -> Reply:
        with request.app.state.limit.reserve(entry.id) if may_wake else contextlib.nullcontext():
            reply = _on_behalf_of(request).give_input(entry.id, given, wait, progress)
        return _checked(reply, {"onInput": "fail"} if must_be_delivered else given)

    return await streams.reply_or_stream(request, give)


@_route("POST /sessions/{id}/retry", "retry", _ABOUT_RETRY, *_TURN_ERRORS)
async def _retry(request: Request, given: body.TurnOptions) -> Reply | _TurnStream:
    entry = await _with_a_queue(request)

    def retry(progress: Progress | None) -> Reply:
        with request.app.state.limit.reserve(entry.id):
            return _checked(local.Local().retry(entry.id, given, progress), given)

    return await streams.reply_or_stream(request, retry)


@_route("GET /sessions/{id}/queue", "queue", "The prompts that are still to be answered.")
async def _queue(request: Request, given: Json) -> list[QueuedPrompt]:
    return await in_thread(reading.queued, await _with_a_queue(request))


@_route("POST /sessions/{id}/drop", "drop", "Take prompts out of the queue.", 409, 502)
async def _drop(request: Request, given: body.Drop) -> list[QueuedPrompt]:
    entry = await _with_a_queue(request)
    if ("prompts" in given) == given.get("all", False):
        raise UsageError("give either `prompts` or `all`")
    return await in_thread(actions.drop, entry, given.get("prompts"))


@_route("POST /sessions/{id}/wait", "wait", "Wait until the session's work is done or needs input.", 409, 502, 504)
async def _wait(request: Request, given: body.WaitOptions) -> Reply:
    (reply,) = await _wait_for_several(request, {**given, "sessions": [request.path_params["id"]], "any": False})
    return reply


@_route("POST /wait", "waitForSeveral", "The same for several sessions.", 404, 409, 502, 504)
async def _wait_for_several(request: Request, given: body.WaitForSeveral) -> list[Reply]:
    waiting = asyncio.ensure_future((await in_thread(local.prepare_wait, given)).run_async())
    hang_up = asyncio.ensure_future(request.receive())  # the body is read, so nothing else can come from the client
    try:
        await asyncio.wait([waiting, hang_up], return_when=asyncio.FIRST_COMPLETED)
        if not waiting.done():
            raise UsageError("the client has gone")
        return [_checked(reply, given) for reply in waiting.result()]
    finally:
        waiting.cancel()
        hang_up.cancel()


def _checked(reply: Reply, options: body.WaitOptions) -> Reply:
    """Raise if the reply has a dialog and the client has asked to fail on one."""
    if reply["options"] and options.get("onInput") == "fail":
        about = f"session {reply['sessionId']} needs input, request {reply['requestId']}"
        raise ConflictError(f"{about}: {dialog_text(reply)}")
    return reply


@_route("POST /sessions/{id}/interrupt", "interrupt", "Cancel the running turn.", 502)
async def _interrupt(request: Request, given: Json) -> Interrupted:
    return await in_thread(_on_behalf_of(request).interrupt, request.path_params["id"])


@_route("GET /sessions/{id}/watch", "watch", _ABOUT_WATCH, parameters=[_AFTER, _FOLLOW])
async def _watch(request: Request, given: Json) -> _Events:
    after = request.headers.get("last-event-id") or "0"
    if not re.fullmatch(r"[0-9]{1,18}", after):
        raise UsageError(f"Last-Event-ID must be an event's seq, not {after!r}")
    return streams.journal(await _entry(request), int(after), follow=given.get("follow") != "false")


DOCUMENT = openapi.document(OPERATIONS)
