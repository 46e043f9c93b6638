"""Values and errors as JSON responses."""

from collections.abc import Mapping

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from pty_claude._codec import dumps
from pty_claude._sessions.client.json_fields import ERRORS


def json_response(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(dumps(value), status, headers, "application/json")


def error_response(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    return json_response({"error": message}, status, headers)


def status_of(error: Exception) -> int:
    return next((status for status, kind in ERRORS.items() if isinstance(error, kind)), 500)


async def on_error(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return error_response(error.status_code, error.detail, error.headers)
    return error_response(status_of(error), str(error) or type(error).__name__)
