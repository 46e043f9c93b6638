"""A request's query and body, checked against the OpenAPI document."""

from typing import Any

import orjson
from jsonschema_rs import Draft202012Validator, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

from pty_claude._codec import Json
from pty_claude._errors import UsageError
from pty_claude._frontends.http.openapi import LARGEST_BODY

_MOST_VALUES = 250_000
_LONGEST_COMPLAINT = 300  # the validator quotes the whole value


async def read(request: Request, operation: Json) -> Json:
    """The body's fields and the query's parameters. A field that is null counts as absent."""
    parameters = {each["name"]: each["schema"] for each in operation["parameters"] if each["in"] == "query"}
    query = dict(request.query_params)
    _check("query", query, {"properties": parameters, "additionalProperties": False})
    body = _parsed(await _body(request) or b"{}")
    if "requestBody" in operation:
        _check("body", body, operation["requestBody"]["content"]["application/json"]["schema"])
    elif body != {}:
        raise UsageError("this route takes no body")
    return {name: value for name, value in {**query, **body}.items() if value is not None}


async def _body(request: Request) -> bytes:
    too_large = HTTPException(413, f"the body is larger than {LARGEST_BODY} bytes")
    if int(request.headers.get("content-length", 0)) > LARGEST_BODY:
        raise too_large
    body = bytearray()
    try:
        async for piece in request.stream():
            body += piece
            if len(body) > LARGEST_BODY:  # a chunked body states no length
                raise too_large
    except ClientDisconnect:
        raise UsageError("the body was cut short") from None
    return bytes(body)


def _parsed(data: bytes) -> Any:
    # Count the punctuation outside strings first, since it takes seconds to parse millions of small lists.
    unescaped = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    outside = b"".join(unescaped.split(b'"', 4 * _MOST_VALUES)[::2])  # a value and its name have four quotes
    if sum(map(outside.count, (b",", b"[", b"{"))) > _MOST_VALUES:
        raise UsageError(f"the body has more than {_MOST_VALUES:,} values")
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError as error:
        raise UsageError(f"the body is not JSON: {error}") from None


def _check(what: str, value: object, schema: Json) -> None:
    """Raise at the first fault. To list them all could take seconds, in which nobody else is served."""
    try:
        Draft202012Validator(schema, validate_formats=True, offline=True).validate(value)
    except ValidationError as error:
        field = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in error.instance_path)
        said = "it must not hold a NUL character" if error.kind.name == "pattern" else error.message
        if len(said) > _LONGEST_COMPLAINT:
            said = f"{said[: _LONGEST_COMPLAINT // 2]}…{said[-_LONGEST_COMPLAINT // 2 :]}"
        raise UsageError(f"{what}{field}: {said}") from None
    except ValueError:  # it cannot quote a value of more than 255 levels
        raise UsageError(f"the {what} is nested too deeply") from None
