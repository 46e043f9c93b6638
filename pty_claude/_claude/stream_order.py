"""Give a reply's stream events its id, and put its `assistant` events among them where print mode has them.

Only the transcript has the id, and a reply is written there when it has ended. So one that arrives in a burst waits for
its record and comes out as in print mode. Any other is passed on as it comes, and only its ending waits.

Callers take an `assistant` event to repeat all the words that were streamed before it, and would show a later block's
twice. So the blocks whose words have gone out share one event.
"""

from __future__ import annotations

import uuid
from collections import deque
from collections.abc import Callable

from pty_claude._codec import Json

BURST_S = 0.15


class StreamOrder:
    def __init__(self, write: Callable[[Json], None], on_start: Callable[[], None]) -> None:
        """After each `on_start`, call `stop_waiting` when `BURST_S` have passed."""
        self._write, self._on_start = write, on_start
        self._held: deque[Json] = deque()
        self._waits = False  # for the whole reply, or for its record
        self._has_ended = False
        self._message: Json | None = None  # as recorded
        self._blocks = 0  # that are recorded
        self._spoken = 0  # the index of the last block whose words have gone out
        self._shared: Json | None = None  # the `assistant` event that waits for that block

    def delta(self, printed: Json) -> None:
        kind = printed["event"]["type"]
        if kind == "message_start":
            self.flush()
            self._waits, self._has_ended, self._message = True, False, None
            self._blocks = self._spoken = 0
            self._on_start()
        self._held.append(printed)
        if kind == "message_delta":
            self._waits = self._has_ended = True
        is_whole = kind == "message_stop" and self._message and self._is_all_recorded
        if is_whole or not (self._waits or kind == "content_block_stop"):  # a stop may turn out to be the last
            self.flush()

    def stop_waiting(self) -> None:
        if not self._has_ended:
            self.flush()

    def reply(self, printed: Json, index: int | None) -> None:
        """`index` is the block's place in its reply, where that is recorded."""
        self._message, index = printed["message"], self._blocks if index is None else index
        self._blocks = index + 1
        block = printed["message"]["content"][-1:] or [{}]
        if earlier := self._shared:
            content = earlier["message"]["content"] + printed["message"]["content"]
            printed = {**earlier, **printed, "message": {**printed["message"], "content": content}}
        self._shared = printed if index < self._spoken else None
        if self._shared:
            return
        self._spoken = 0
        while self._held and _precedes(self._held[0]["event"], index):
            self._pass_on(self._held.popleft())
        if self._held and self._held[0]["event"].get("index") == index and block[0].get("signature"):
            delta = {"type": "signature_delta", "signature": block[0]["signature"]}
            event = {"type": "content_block_delta", "index": index, "delta": delta}
            self._pass_on({**self._held[0], "event": event, "uuid": str(uuid.uuid4())})
        self._write(printed)
        if self._is_all_recorded:
            self.flush()

    @property
    def _is_all_recorded(self) -> bool:
        return all(each["event"].get("index", 0) < self._blocks for each in self._held)

    def flush(self) -> None:
        """Call this before anything that follows the reply."""
        if shared := self._shared:
            self._shared = None
            self._write(shared)
        self._waits = False
        while self._held:
            self._pass_on(self._held.popleft())

    def _pass_on(self, printed: Json) -> None:
        event, recorded = printed["event"], self._message
        if event.get("delta", {}).get("type") in ("text_delta", "thinking_delta"):
            self._spoken = event["index"]
        if recorded and event["type"] == "message_start":
            event = {**event, "message": {**event["message"], "id": recorded["id"], "usage": recorded.get("usage", {})}}
        self._write({**printed, "event": event, "api_message_id": recorded["id"]} if recorded else printed)


def _precedes(event: Json, index: int) -> bool:
    """Whether it goes before the `assistant` event of that block."""
    if "index" not in event:
        return bool(event["type"] == "message_start")
    return bool(event["index"] < index or (event["index"] == index and event["type"] != "content_block_stop"))
