"""Derive the OpenAPI document from the handlers' types. The daemon accepts only requests that fit it."""

import typing
from collections.abc import Awaitable, Callable, Sequence
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Required, Union, get_args, get_origin, is_typeddict

from starlette.requests import Request
from starlette.responses import StreamingResponse

from pty_claude._codec import Json
from pty_claude._sessions.store import shapes
from pty_claude._version import VERSION

LARGEST_BODY = 8 << 20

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
_ERROR = {"type": "object", "properties": {"error": {"type": "string"}}, "required": ["error"]}
_COMPONENTS = (shapes.Status, shapes.Reply, shapes.QueuedPrompt, shapes.Answer)
_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number", dict: "object", StreamingResponse: "string"}

Handler = Callable[[Request, Any], Awaitable[object]]  # its argument `given` is what `validation.read` returns


class Operation(NamedTuple):
    """One method of one path."""

    handler: Handler
    status: int  # on success
    description: Json  # its part of the document


def _schema(hint: Any) -> Json:
    """The JSON Schema of a type. A union must be of one type and None."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        keywords = (("description", each) if isinstance(each, str) else each for each in arguments[1:])
        return {**_schema(arguments[0]), **dict(keywords)}
    if origin is Required:
        return _schema(arguments[0])
    if NoneType in arguments:
        schema = _schema(arguments[0])
        if "enum" in schema:
            schema["enum"].append(None)
        return {**schema, "type": [schema["type"], "null"]}
    if origin is Literal:
        return {"type": "string", "enum": list(arguments)}
    if origin is list:
        return {"type": "array", "items": _schema(arguments[0])}
    if is_typeddict(hint):
        return _reference(hint.__name__) if hint in _COMPONENTS else _object(hint)
    return {} if hint is Any else {"type": _TYPES[origin or hint]}


def _object(shape: Any) -> Json:
    """A request's body has `total=False`, and allows no other keys. A response lists the keys that it always has."""
    hints = typing.get_type_hints(shape, include_extras=True)
    required = [key for key in hints if key in shape.__required_keys__]
    listed = required if shape.__total__ else hints
    schema: Json = {"type": "object", "properties": {key: _schema(hints[key]) for key in listed}}
    if not shape.__total__:
        schema["additionalProperties"] = False
    return {**schema, "required": required} if required else schema


def _reference(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name}"}


def _json(schema: Json) -> Json:
    return {"application/json": {"schema": schema}}


def _content(returned: Any) -> Json:
    """The media types and schemas of what a handler returns. Only a stream has the schema of a string."""
    alternatives = get_args(returned) if get_origin(returned) in (Union, UnionType) else [returned]
    schemas = list(map(_schema, alternatives))
    values = [each for each in schemas if each.get("type") != "string"]
    content = _json(values[0] if len(values) == 1 else {"oneOf": values}) if values else {}
    if stream := next((each for each in schemas if each not in values), None):
        content["text/event-stream"] = {"schema": stream}
    return content


def parameter(place: Literal["path", "query", "header"], name: str, hint: Any, about: str) -> Json:
    return {"in": place, "name": name, "schema": _schema(hint), "description": about, "required": place == "path"}


def operation(
    handler: Handler, name: str, summary: str, errors: Sequence[int], status: int, parameters: Sequence[Json]
) -> Operation:
    """The type of the handler's `given` describes the body, if it is a TypedDict, and its return type the response."""
    hints = typing.get_type_hints(handler, include_extras=True)
    description: Json = {"operationId": name, "summary": summary, "parameters": list(parameters)}
    if is_typeddict(hints["given"]):
        description["requestBody"] = {"content": _json(_schema(hints["given"]))}
    responses = {str(status): {"description": "Success.", "content": _content(hints["return"])}}
    for code in sorted((400, 401, 403, 413, 500, *errors)):
        responses[str(code)] = {"description": _ERRORS[code], "content": _json(_reference("Error"))}
    return Operation(handler, status, {**description, "responses": responses})


def document(operations: dict[str, dict[str, Operation]]) -> Json:
    """`operations` are by path and method."""
    schemas = {"Error": _ERROR, **{shape.__name__: _object(shape) for shape in _COMPONENTS}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "pty-claude", "version": VERSION, "description": "Lasting Claude Code sessions."},
        "security": [{"token": []}],
        "paths": {
            path: {method.lower(): each.description for method, each in by_method.items()}
            for path, by_method in operations.items()
        },
        "components": {"schemas": schemas, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }
