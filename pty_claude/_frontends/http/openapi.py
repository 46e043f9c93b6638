"""The OpenAPI document. Requests are checked against it, so it is also what the daemon accepts."""

from __future__ import annotations

from collections.abc import Sequence

from pty_claude._codec import Json
from pty_claude._sessions.client.client import MOST_IMAGES, ON_INPUT
from pty_claude._sessions.store.prompt_queue import FAILED, MOST_PROMPTS, PAUSED, RUNNING, WAITING
from pty_claude._version import VERSION

LARGEST_BODY = 8 << 20
_MOST_AWAITED = 10_000

_ERRORS = {
    400: "The request cannot be carried out as it was made.",
    401: "The token is missing or wrong.",
    403: "The Origin or the Host is foreign.",
    404: "There is no such session, or its latest turn has no complete answer.",
    409: "The session's state forbids it, as when input is pending and there is no `select`; the id or name is taken.",
    413: f"The body is larger than {LARGEST_BODY} bytes.",
    429: "The limit of live sessions is reached.",
    500: "The daemon failed, or the session's files are damaged.",
    502: "Claude Code failed, or the session was closed in the middle of the turn.",
    504: "`timeoutMs` ran out. The work goes on.",
}
_TEXT, _FLAG, _INTEGER = {"type": "string"}, {"type": "boolean"}, {"type": "integer"}
_TIME, _UUID = {**_TEXT, "format": "date-time"}, {**_TEXT, "format": "uuid"}
_ARGUMENT = {**_TEXT, "pattern": r"^[^\x00]*$"}  # it ends up in a path or on a command line
_NAME = {**_ARGUMENT, "minLength": 1}
_NUMBER, _YES_OR_NO = {"type": "number"}, {**_TEXT, "enum": ["true", "false"]}


def _or_null(schema: Json) -> Json:
    return {
        **schema,
        "type": [schema["type"], "null"],
        **({"enum": [*schema["enum"], None]} if "enum" in schema else {}),
    }


def _object(**properties: Json) -> Json:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _fields(**fields: tuple[Json, str]) -> Json:
    """A request's body, in which every field is optional."""
    properties = {name: {**_or_null(schema), "description": about} for name, (schema, about) in fields.items()}
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _named(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name}"}


def _json(schema: Json) -> Json:
    return {"application/json": {"schema": schema}}


def _events(about: str) -> Json:
    return {"text/event-stream": {"schema": {**_TEXT, "description": about}}}


def _parameter(place: str, name: str, schema: Json, about: str) -> Json:
    return {"in": place, "name": name, "schema": schema, "description": about, "required": place == "path"}


def _operation(
    name: str,
    summary: str,
    content: Json,
    *errors: int,
    status: int = 200,
    parameters: Sequence[Json] = (),
    body: Json | None = None,
) -> Json:
    failures = {
        str(code): {"description": _ERRORS[code], "content": _json(_named("Error"))}
        for code in sorted((400, 401, 403, 413, 500, *errors))
    }
    return {
        "operationId": name,
        "summary": summary,
        "parameters": list(parameters),
        **({"requestBody": {"content": _json(body)}} if body else {}),
        "responses": {str(status): {"description": "Success.", "content": content}, **failures},
    }


_ID = _parameter("path", "id", _TEXT, "The session's id, its name, or a start of its id that no other has.")
_PENDING: dict[str, Json] = {
    "pendingInput": {**_TEXT, "enum": ["none", "question", "permission"]},
    "question": _or_null(_TEXT),
    "options": {"type": "array", "items": _object(number=_INTEGER, label=_TEXT, description=_TEXT)},
    "toolCall": _or_null(_object(id=_or_null(_TEXT), name=_TEXT, input={"type": "object"})),
    "requestId": _or_null(_TEXT),
}
_QUEUE: dict[str, Json] = {"queued": _INTEGER, "queuePaused": _FLAG}
_SCHEMAS = {
    "Error": _object(error=_TEXT),
    "Status": _object(
        sessionId=_UUID,
        cwd=_TEXT,
        alive=_FLAG,
        runsElsewhere=_FLAG,
        turnInProgress=_FLAG,
        **_PENDING,
        **_QUEUE,
        model=_or_null(_TEXT),
        permissionMode=_or_null(_TEXT),
        pid=_or_null(_INTEGER),
        createdAt=_TIME,
        updatedAt=_TIME,
        name=_or_null(_TEXT),
        firstPrompt=_or_null(_TEXT),
        promptedAt=_or_null(_TIME),
        turns=_INTEGER,
        totalCostUsd=_or_null(_NUMBER),
    ),
    "Reply": _object(
        sessionId=_UUID,
        cwd=_TEXT,
        stopReason=_or_null(_TEXT),
        text=_TEXT,
        usage=_or_null({"type": "object"}),
        totalCostUsd=_or_null(_NUMBER),
        structuredOutput={},
        apiErrorStatus=_or_null(_INTEGER),
        resetsAt=_or_null(_NUMBER),
        **_PENDING,
        **_QUEUE,
    ),
    "QueuedPrompt": _object(
        id=_TEXT,
        state={**_TEXT, "enum": [WAITING, RUNNING, FAILED, PAUSED]},
        givenAt=_TIME,
        text=_TEXT,
        images=_INTEGER,
    ),
    "Answer": _object(sessionId=_UUID, cwd=_TEXT, stopReason=_TEXT, text=_TEXT, time=_TIME),
}
_NEW_SESSION = _fields(
    sessionId=(_UUID, "By default a random one."),
    name=(_NAME, "It then works wherever the id does."),
    cwd=(_NAME, "The session's folder. By default the daemon's."),
    model=(_NAME, "As claude's --model."),
    permissionMode=(_NAME, "As claude's --permission-mode."),
    claudeArgs=({"type": "array", "items": _ARGUMENT}, "More flags for Claude Code."),
    autoAcceptStartupPrompts=(_FLAG, "Get past start-up dialogs as print mode does."),
    idleTimeout=({"type": "number", "minimum": 0}, "Close when idle for this many seconds; 0 for never."),
    debug=(_FLAG, "Keep Claude Code's log and a debug report in the session's folder."),
    start=(_FLAG, "With false, Claude Code starts at the first prompt."),
)
_PATIENCE: dict[str, tuple[Json, str]] = {
    "onInput": (
        {**_TEXT, "enum": list(ON_INPUT)},
        "At a question or a permission request: reply with it, deny it, or 409.",
    ),
    "timeoutMs": ({**_NUMBER, "exclusiveMinimum": 0}, "Answer with 504 after this long. The work goes on."),
}
_INPUT: dict[str, tuple[Json, str]] = {
    "text": (_TEXT, "The prompt, or the words that go with `select`."),
    "images": (
        {"type": "array", "items": _TEXT, "maxItems": MOST_IMAGES},
        "PNG, JPEG, GIF or WebP files, each in base64.",
    ),
    "model": (_NAME, "From this prompt on."),
    "permissionMode": (_NAME, "From this prompt on."),
    "name": (_NAME, "A new name for the session."),
    "select": (_INTEGER, "The number of one of the pending options."),
    "requestId": (_TEXT, "With `select`: the request that it answers. Needed from the second after a prompt on."),
    **_PATIENCE,
}
_SESSIONS = _fields(any=(_FLAG, "Return with the first."), **_PATIENCE)
_SESSIONS["properties"]["sessions"] = {"type": "array", "items": _TEXT, "minItems": 1, "maxItems": _MOST_AWAITED}
_SESSIONS["required"] = ["sessions"]


_QUEUED = {"type": "array", "items": _named("QueuedPrompt")}
_DROPPING = _fields(
    prompts=({"type": "array", "items": _TEXT, "minItems": 1, "maxItems": MOST_PROMPTS}, "Their ids."),
    all=(_FLAG, "In place of `prompts`: all but the one that is running."),
)


def _prompting(name: str, summary: str, /, **fields: tuple[Json, str]) -> Json:
    content = {**_json(_named("Reply")), **_events("Messages named `event` and `delta`, then `reply` or `error`.")}
    return _operation(name, summary, content, 404, 409, 429, 502, 504, parameters=[_ID], body=_fields(**fields))


def _on_session(name: str, summary: str, schema: Json, *errors: int) -> Json:
    return _operation(name, summary, _json(schema), 404, *errors, parameters=[_ID])


_PATHS = {
    "/openapi.json": {"get": _operation("describe", "This document.", _json({"type": "object"}))},
    "/sessions": {
        "get": _operation(
            "list",
            "Every session, the newest first.",
            _json({"type": "array", "items": _named("Status")}),
            parameters=[
                _parameter("query", "cwd", _NAME, "Only the sessions of this folder."),
                _parameter("query", "latest", _YES_OR_NO, "Only the one that had a prompt last."),
            ],
        ),
        "post": _operation(
            "create",
            "Start a session, and wait until it takes prompts or shows a start-up dialog.",
            _json(_named("Status")),
            *(409, 429, 502),
            status=201,
            body=_NEW_SESSION,
        ),
    },
    "/sessions/{id}": {
        "delete": _operation(
            "close",
            "End Claude Code. A later prompt resumes it. If another process runs it, the answer has `runsElsewhere`.",
            _json({"oneOf": [_object(sessionId=_UUID, closed=_FLAG), _object(sessionId=_UUID, removed=_FLAG)]}),
            *(404, 409, 502),
            parameters=[_ID, _parameter("query", "remove", _YES_OR_NO, "Also forget the session.")],
        )
    },
    "/sessions/{id}/status": {"get": _on_session("status", "The session's state.", _named("Status"))},
    "/sessions/{id}/last": {"get": _on_session("last", "The answer of the latest turn.", _named("Answer"))},
    "/sessions/{id}/prompt": {
        "post": _prompting("prompt", "Give input, and wait for the turn's end or a question.", **_INPUT)
    },
    "/sessions/{id}/send": {
        "post": _prompting(
            "send",
            "Give input, and return once it is delivered.",
            queue=(_FLAG, "Behind a running turn or a pause, return at once."),
            **_INPUT,
        )
    },
    "/sessions/{id}/retry": {
        "post": _prompting("retry", "Take the failed turn up again, and let the paused queue go on.", **_PATIENCE)
    },
    "/sessions/{id}/queue": {"get": _on_session("queue", "The prompts that are still to be answered.", _QUEUED)},
    "/sessions/{id}/drop": {
        "post": _operation(
            "drop", "Take prompts out of the queue.", _json(_QUEUED), 404, 409, 502, parameters=[_ID], body=_DROPPING
        )
    },
    "/sessions/{id}/wait": {
        "post": _operation(
            "wait",
            "Wait until the session's work is done or needs input.",
            _json(_named("Reply")),
            *(404, 409, 502, 504),
            parameters=[_ID],
            body=_fields(**_PATIENCE),
        )
    },
    "/wait": {
        "post": _operation(
            "waitForSeveral",
            "The same for several sessions.",
            _json({"type": "array", "items": _named("Reply")}),
            *(404, 409, 502, 504),
            body=_SESSIONS,
        )
    },
    "/sessions/{id}/interrupt": {
        "post": _on_session("interrupt", "Cancel the running turn.", _object(sessionId=_UUID, interrupted=_FLAG), 502)
    },
    "/sessions/{id}/watch": {
        "get": _operation(
            "watch",
            "Replay the session's events, and follow them.",
            _events("Each message's `data` is one event as JSON, and its `id` is that event's `seq`."),
            404,
            parameters=[
                _ID,
                _parameter("header", "Last-Event-ID", {**_INTEGER, "minimum": 0}, "Begin after this `seq`."),
                _parameter(
                    "query",
                    "follow",
                    _YES_OR_NO,
                    "With false, stop at the next turn's end, or after the replay if none is running.",
                ),
            ],
        )
    },
}
DOCUMENT: Json = {
    "openapi": "3.1.0",
    "info": {"title": "pty-claude", "version": VERSION, "description": "Lasting Claude Code sessions."},
    "security": [{"token": []}],
    "paths": _PATHS,
    "components": {"schemas": _SCHEMAS, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
}
