"""Give a reply's stream events its id, and put its `assistant` events among them where print mode has them.

Only the transcript has the id, and a reply is written there when it has ended. So its events are passed on as they
come, and only its ending waits for the record.

Callers take an `assistant` event to repeat all the words that were streamed before it, and would show a later block's
twice. So the blocks whose words have gone out share one event.
"""

import uuid
from collections import deque
from collections.abc import Callable

from pty_claude._codec import Json


class StreamOrder:
    """Writes a reply's stream events and `assistant` events in print mode's order."""

    def __init__(self, write: Callable[[Json], None]) -> None:
        self._write = write
        self._held: deque[Json] = deque()
        self._awaits_record = False  # the reply has ended, and its record has not come
        self._message: Json | None = None  # the reply as it is recorded
        self._blocks = 0  # how many of its blocks are recorded
        self._spoken = 0  # the index of the last block whose words have gone out
        self._shared: Json | None = None  # the `assistant` event that waits for that block

    def delta(self, printed: Json) -> None:
        kind = printed["event"]["type"]
        if kind == "message_start":
            self.flush()
            opening = printed["event"]["message"]
            self._message = opening if opening["id"] else None
            self._blocks = self._spoken = 0
        self._held.append(printed)
        self._awaits_record |= kind == "message_delta"
        is_whole = kind == "message_stop" and self._message and self._is_all_recorded
        if is_whole or not (self._awaits_record or kind == "content_block_stop"):  # a stop may turn out to be the last
            self.flush()

    def reply(self, printed: Json, index: int | None) -> None:
        """Take a recorded block's `assistant` event. `index` is the block's place in its reply, if that is recorded."""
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
        """Write all that is held back. Call this before anything that follows the reply."""
        if shared := self._shared:
            self._shared = None
            self._write(shared)
        self._awaits_record = False
        while self._held:
            self._pass_on(self._held.popleft())

    def _pass_on(self, printed: Json) -> None:
        event, recorded = printed["event"], self._message
        if event.get("delta", {}).get("type") in ("text_delta", "thinking_delta"):
            self._spoken = event["index"]
        self._write({**printed, "api_message_id": recorded["id"]} if recorded else printed)


def _precedes(event: Json, index: int) -> bool:
    """Whether it goes before the `assistant` event of that block."""
    if "index" not in event:
        return bool(event["type"] == "message_start")
    return bool(event["index"] < index or (event["index"] == index and event["type"] != "content_block_stop"))
