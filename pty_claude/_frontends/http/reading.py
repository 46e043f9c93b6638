"""A request's query and body, checked against the OpenAPI document."""

from __future__ import annotations

import orjson
from jsonschema import Draft202012Validator, FormatChecker
from jsonschema.exceptions import best_match
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

from pty_claude._codec import Json
from pty_claude._errors import UsageError
from pty_claude._frontends.http.openapi import LARGEST_BODY

_LONGEST_COMPLAINT = 300  # jsonschema quotes the whole value


async def read(request: Request, operation: Json) -> Json:
    """The body's fields and the query's parameters. A field that is null counts as absent."""
    parameters = {each["name"]: each["schema"] for each in operation["parameters"] if each["in"] == "query"}
    query = dict(request.query_params)
    _check("query", query, {"properties": parameters, "additionalProperties": False})
    try:
        body = orjson.loads(await _body(request) or b"{}")
    except orjson.JSONDecodeError as error:
        raise UsageError(f"the body is not JSON: {error}") from None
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


def _check(what: str, value: object, schema: Json) -> None:
    try:
        error = best_match(Draft202012Validator(schema, format_checker=FormatChecker(["uuid"])).iter_errors(value))
    except RecursionError:
        raise UsageError(f"the {what} is nested too deeply") from None
    if error:
        said = "it must not hold a NUL character" if error.validator == "pattern" else error.message
        cut = "…" * (len(said) > _LONGEST_COMPLAINT)
        raise UsageError(f"{what}{error.json_path[1:]}: {cut}{said[-_LONGEST_COMPLAINT:]}")
