"""Our control requests to the caller."""

import asyncio
import uuid
from collections.abc import Callable

from pty_claude._codec import Json
from pty_claude._errors import PtyClaudeError

_GONE = "the caller closed its input"


class CallerGoneError(PtyClaudeError):
    """The caller closed stdin, or answered with an error."""


class Caller:
    """Sends control requests to the caller, and matches its responses to them."""

    def __init__(self, write: Callable[[Json], None]) -> None:
        self._write = write
        self._asked: dict[str, asyncio.Future[Json]] = {}
        self.has_ended = False  # the caller has closed our stdin

    @property
    def owes_answers(self) -> bool:
        return bool(self._asked)

    def on_end(self) -> None:
        self.has_ended = True
        for request_id in self._asked:
            self.on_response({"request_id": request_id, "error": _GONE})

    def on_response(self, response: Json) -> None:
        answer = self._asked.get(str(response.get("request_id")))
        if answer and not answer.done():
            answer.set_result(response)

    def _send(self, request_id: str, request: Json) -> None:
        self._write({"type": "control_request", "request_id": request_id, "request": request})

    def tell(self, **request: object) -> None:
        """Send a request whose response is a mere receipt."""
        if not self.has_ended:
            self._send(str(uuid.uuid4()), request)

    async def ask(self, **request: object) -> Json:
        """If this is cancelled, the caller is told that the request is withdrawn."""
        request_id = str(uuid.uuid4())
        try:
            return await self._exchange(request_id, request)
        except asyncio.CancelledError:
            self._write({"type": "control_cancel_request", "request_id": request_id})
            raise

    async def ask_quietly(self, request: Json) -> Json:
        """For a request that carries another protocol, which has its own way to withdraw it."""
        return await self._exchange(str(uuid.uuid4()), request)

    async def _exchange(self, request_id: str, request: Json) -> Json:
        if self.has_ended:
            raise CallerGoneError(_GONE)
        answer = self._asked[request_id] = asyncio.get_running_loop().create_future()
        self._send(request_id, request)
        try:
            response = await answer
        finally:
            del self._asked[request_id]
        if response.get("subtype") != "success" or not isinstance(response.get("response") or {}, dict):
            raise CallerGoneError(str(response.get("error")))
        return response.get("response") or {}
