"""Join a reply's `assistant` events with its stream events.

A reply is recorded when it has ended, so its `assistant` events follow all its deltas. Callers take such an event to
repeat all the words that were streamed before it, and would show a later block's twice. So the blocks up to the last
whose words have gone out share one event.
"""

from collections.abc import Callable

from pty_claude._codec import Json
from pty_claude._events import Delta

_OF_THE_ENDING = ("stop_sequence", "stop_details")  # which the record has, and the hooks module is not shown


class StreamOrder:
    """Writes a reply's stream events and `assistant` events. Those that follow its record get its id."""

    def __init__(self, write: Callable[[Json], None]) -> None:
        self._write = write
        self._message: Json = {}  # the reply as it is recorded
        self._blocks = 0  # how many of its blocks are recorded
        self._spoken = 0  # the index of the last block whose words have gone out
        self._shared: Json | None = None  # the `assistant` event that waits for that block

    def delta(self, printed: Json, delta: Delta) -> None:
        event = delta.event
        self.flush()
        if event["type"] == "message_start":
            self._message, self._blocks, self._spoken = event["message"], 0, 0
        elif event["type"] == "message_delta":
            recorded = {key: value for key in _OF_THE_ENDING if (value := self._message.get(key))}
            printed = {**printed, "event": {**event, "delta": event["delta"] | recorded}}
        elif delta.kind:
            self._spoken = event["index"]
        reply_id = self._message.get("id")
        if delta.abandoned_from is not None:
            printed["abandoned_blocks"] = {"api_message_id": reply_id, "from_block_index": delta.abandoned_from}
        self._write({**printed, "api_message_id": reply_id} if reply_id else printed)
        if event["type"] == "message_stop":
            self._message, self._spoken = {}, 0

    def reply(self, printed: Json, index: int | None) -> None:
        """Take a recorded block's `assistant` event. `index` is the block's place in its reply, if that is recorded."""
        self._message, index = printed["message"], self._blocks if index is None else index
        self._blocks = index + 1
        if earlier := self._shared:
            content = earlier["message"]["content"] + printed["message"]["content"]
            printed = {**earlier, **printed, "message": {**printed["message"], "content": content}}
        self._shared = printed
        if index >= self._spoken:
            self.flush()

    def flush(self) -> None:
        """Write the `assistant` event that is held back. Call this before anything that follows the reply."""
        if shared := self._shared:
            self._shared = None
            self._write(shared)
