"""Server-sent events."""

import asyncio
import threading
import time
from collections.abc import AsyncIterator, Callable

from starlette.requests import Request
from starlette.responses import StreamingResponse

from pty_claude._codec import dumps
from pty_claude._frontends.http.responses import status_of
from pty_claude._sessions.client import reading
from pty_claude._sessions.client.connection import Progress
from pty_claude._sessions.store.registry import Entry
from pty_claude._sessions.store.runs import RunEntry
from pty_claude._sessions.store.shapes import Reply
from pty_claude._system.threads import in_thread

_MEDIA_TYPE = "text/event-stream"
_HEARTBEAT_S = 15.0  # so that both ends, and whatever is between them, can tell silence from a dead connection


def _response(messages: AsyncIterator[bytes]) -> StreamingResponse:
    return StreamingResponse(messages, headers={"Cache-Control": "no-store"}, media_type=_MEDIA_TYPE)


def journal(entry: Entry | RunEntry, after: int, follow: bool) -> StreamingResponse:
    """Stream the session's events. A reader that stalls holds no thread and no backlog."""

    async def messages() -> AsyncIterator[bytes]:
        beaten_at = time.monotonic()
        async for batch in reading.batches_async(entry, after, follow):
            if batch:
                yield b"".join(b"id: %d\ndata: %b\n\n" % (event["seq"], dumps(event)) for event in batch)
            elif time.monotonic() - beaten_at > _HEARTBEAT_S:
                beaten_at = time.monotonic()
                yield b":\n\n"

    return _response(messages())


async def reply_or_stream(request: Request, prompt: Callable[[Progress | None], Reply]) -> Reply | StreamingResponse:
    """The prompt's reply, or if the client accepts a stream, its `event`s and `delta`s and then `reply` or `error`."""
    if _MEDIA_TYPE not in request.headers.get("accept", ""):
        return await in_thread(prompt, None)
    loop = asyncio.get_running_loop()
    queue: asyncio.Queue[tuple[str, object]] = asyncio.Queue()

    def tell(kind: str, value: object) -> None:
        loop.call_soon_threadsafe(queue.put_nowait, (kind, value))

    def work() -> None:
        try:
            tell("reply", prompt(tell))
        except Exception as error:
            tell("error", error)

    async def messages(kind: str, value: object) -> AsyncIterator[bytes]:
        while True:
            if isinstance(value, Exception):
                value = {"error": str(value), "status": status_of(value)}
            yield b"event: %b\ndata: %b\n\n" % (kind.encode(), dumps(value))
            if kind in ("reply", "error"):
                return
            kind, value = await queue.get()

    threading.Thread(target=work, daemon=True).start()
    kind, first = await queue.get()
    if isinstance(first, Exception):  # nothing is sent yet, so a refusal still gets its status
        raise first
    return _response(messages(kind, first))
