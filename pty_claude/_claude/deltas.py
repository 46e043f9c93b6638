"""Shape what we hear of a reply in progress as the Messages API's stream events."""

from __future__ import annotations

from pty_claude._claude.print_output import tool_name
from pty_claude._claude.transcript import SYNTHETIC, content_of
from pty_claude._codec import Json, dumps
from pty_claude._events import Delta, Message

# For each kind of chunk: the delta's type and key, and the chunk's key.
_DELTAS = {
    "text": ("text_delta", "text", "text"),
    "thinking": ("thinking_delta", "thinking", "text"),
    "input": ("input_json_delta", "partial_json", "json"),
}


class ReplyStream:
    """One reply. The message's id and a thinking block's signature are not among the chunks, so they are absent."""

    def __init__(self, model: str | None) -> None:
        self._model = model
        self._started = False
        self._open: int | None = None
        self.has_content = False  # an empty reply leaves no row

    def feed(self, chunk: Json) -> list[Delta]:
        self.has_content |= chunk["kind"] != "stop"
        return [_delta(event) for event in self._events(chunk)]

    def _events(self, chunk: Json) -> list[Json]:
        events: list[Json] = []
        kind, index = chunk["kind"], chunk.get("index")
        if kind == "stop" and not (self._started or chunk.get("usage")):
            return events  # the request failed before any reply
        if not self._started:
            self._started = True
            opening: Json = {"type": "message", "role": "assistant", "model": self._model, "content": []}
            events.append({"type": "message_start", "message": {**opening, "stop_reason": None, "stop_sequence": None}})
        if index != self._open:
            if self._open is not None:
                events.append({"type": "content_block_stop", "index": self._open})
            if index is not None:
                events.append({"type": "content_block_start", "index": index, "content_block": _empty_block(chunk)})
            self._open = index
        if kind in _DELTAS:
            name, key, source = _DELTAS[kind]
            events.append({"type": "content_block_delta", "index": index, "delta": {"type": name, key: chunk[source]}})
        elif kind == "stop":
            self._started = False
            usage = {key: value for key, value in (chunk.get("usage") or {}).items() if key != "model"}
            delta = {"stop_reason": chunk.get("stopReason"), "stop_sequence": None}
            events += [{"type": "message_delta", "delta": delta, "usage": usage}, {"type": "message_stop"}]
        return events


def _delta(event: Json) -> Delta:
    piece = event.get("delta", {})
    if piece.get("text"):
        return Delta(event, "text", piece["text"])
    return Delta(event, "thinking", piece["thinking"]) if piece.get("thinking") else Delta(event)


def _empty_block(chunk: Json) -> Json:
    if chunk["kind"] == "tool":
        return {"type": "tool_use", "id": chunk["id"], "name": tool_name(chunk["name"]), "input": {}}
    return (
        {"type": "text", "text": ""}
        if chunk["kind"] == "text"
        else {"type": "thinking", "thinking": "", "signature": ""}
    )


class WholeBlocks:
    """For where we hear nothing until a block is recorded: each block as a single delta."""

    def __init__(self) -> None:
        self._reply: Json | None = None
        self._stream = ReplyStream(None)
        self._index = 0

    def feed(self, message: Message) -> list[Delta]:
        """The deltas that go before this message."""
        said = message.record.get("message", {})
        is_reply = message.from_model and said.get("model") != SYNTHETIC
        deltas = [] if is_reply and self._reply and self._reply["id"] == said["id"] else self.close()
        if is_reply:
            if self._reply is None:
                self._stream, self._index = ReplyStream(said.get("model")), 0
            self._reply = said
            for block in content_of(message.record):
                for chunk in _chunks(block):
                    deltas += self._stream.feed({**chunk, "index": self._index})
                self._index += 1
        return deltas

    def close(self) -> list[Delta]:
        said, self._reply = self._reply, None
        if said is None:
            return []
        return self._stream.feed({"kind": "stop", "stopReason": said.get("stop_reason"), "usage": said.get("usage")})


def _chunks(block: Json) -> list[Json]:
    kind = block["type"]
    if kind == "tool_use":
        return [{**block, "kind": "tool"}, {"kind": "input", "json": dumps(block["input"]).decode()}]
    return [{"kind": kind, "text": block[kind]}] if kind in ("text", "thinking") else []
