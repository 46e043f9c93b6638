"""Server-sent events."""

from __future__ import annotations

import asyncio
import threading
import time
from collections.abc import AsyncIterator, Callable

from starlette.responses import StreamingResponse

from pty_claude._codec import Json, dumps
from pty_claude._frontends.http.responses import status_of
from pty_claude._sessions.client import reading
from pty_claude._sessions.store.registry import Entry

MEDIA_TYPE = "text/event-stream"
_HEARTBEAT_S = 15.0  # so that both ends, and whatever is between them, can tell silence from a dead connection


def _response(messages: AsyncIterator[bytes]) -> StreamingResponse:
    return StreamingResponse(messages, headers={"Cache-Control": "no-store"}, media_type=MEDIA_TYPE)


def journal(entry: Entry, after: int, follow: bool) -> StreamingResponse:
    """Each reader has its own place in the file, so one that stalls holds no thread and no backlog."""

    async def messages() -> AsyncIterator[bytes]:
        beaten_at = time.monotonic()
        async for batch in reading.batches_async(entry, after, follow):
            if batch:
                yield b"".join(b"id: %d\ndata: %b\n\n" % (event["seq"], dumps(event)) for event in batch)
            elif time.monotonic() - beaten_at > _HEARTBEAT_S:
                beaten_at = time.monotonic()
                yield b":\n\n"

    return _response(messages())


async def progress(prompt: Callable[[Callable[[str, Json], None]], Json]) -> StreamingResponse:
    """A prompt's `event`s and `delta`s, and last its `reply` or `error`."""
    loop = asyncio.get_running_loop()
    queue: asyncio.Queue[tuple[str, Json] | Exception] = asyncio.Queue()

    def tell(kind: str, value: Json) -> None:
        loop.call_soon_threadsafe(queue.put_nowait, (kind, value))

    def work() -> None:
        try:
            tell("reply", prompt(tell))
        except Exception as error:
            loop.call_soon_threadsafe(queue.put_nowait, error)

    async def messages(item: tuple[str, Json] | Exception) -> AsyncIterator[bytes]:
        while True:
            kind, value = (
                ("error", {"error": str(item), "status": status_of(item)}) if isinstance(item, Exception) else item
            )
            yield b"event: %b\ndata: %b\n\n" % (kind.encode(), dumps(value))
            if kind in ("reply", "error"):
                return
            item = await queue.get()

    threading.Thread(target=work, daemon=True).start()
    first = await queue.get()
    if isinstance(first, Exception):  # nothing is sent yet, so a refusal still gets its status
        raise first
    return _response(messages(first))
