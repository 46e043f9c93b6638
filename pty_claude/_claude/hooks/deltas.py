"""Shape what we hear of a reply in progress as the Messages API's stream events."""

import json
from dataclasses import dataclass, replace

from pty_claude._claude.records.tools import tool_name
from pty_claude._claude.records.transcript import SYNTHETIC, content_of
from pty_claude._codec import Json
from pty_claude._events import Delta, Message

# For each kind of chunk that has text: the delta's type and key, and the module's key.
_DELTAS = {
    "text": ("text_delta", "text", "text"),
    "thinking": ("thinking_delta", "thinking", "text"),
    "input": ("input_json_delta", "partial_json", "json"),
}


@dataclass(frozen=True)
class Piece:
    """A part of one block of a reply. A tool call opens with the kind "tool", and goes on with "input"."""

    kind: str
    index: int
    text: str = ""
    call_id: str = ""
    tool: str = ""


@dataclass(frozen=True)
class End:
    """The end of a reply, or of a request that failed."""

    stop_reason: str | None
    usage: Json | None


Chunk = Piece | End


def chunks_of(reported: list[Json]) -> list[Chunk]:
    """Convert the chunks that the hooks module reports. Kinds that we do not know are left out."""
    chunks: list[Chunk] = []
    for each in reported:
        kind = each["kind"]
        if kind == "stop":
            chunks.append(End(each.get("stopReason"), each.get("usage")))
        elif kind == "tool":
            chunks.append(Piece(kind, each["index"], call_id=each["id"], tool=each["name"]))
        elif kind in _DELTAS:
            chunks.append(Piece(kind, each["index"], each[_DELTAS[kind][2]]))
    return chunks


def without_words(chunks: list[Chunk]) -> list[Chunk]:
    return [replace(each, text="") if isinstance(each, Piece) and each.kind == "text" else each for each in chunks]


def is_reply(message: Message) -> bool:
    """Whether a model wrote the message, and not the user or Claude Code."""
    return message.from_model and message.record["message"].get("model") != SYNTHETIC


def block_index(message: Message) -> int | None:
    return message.record.get("apiBlockIndex")


class ReplyStream:
    """Turns one reply's chunks into stream events. Its id, input tokens and signatures are not among the chunks."""

    def __init__(self, model: str | None, reply_id: str | None = None, usage: Json | None = None) -> None:
        self._about = {"id": reply_id, "type": "message", "role": "assistant", "model": model, "usage": usage or {}}
        self._open: int | None = None
        self._said: list[str] = []  # of the open block
        self.is_open = False
        self.has_content = False  # an empty reply leaves no row
        self.was_answered = False  # the request did not fail

    def is_past(self, index: int) -> bool:
        """Whether all of that block has been fed."""
        return self.was_answered or (self._open is not None and self._open > index)

    def feed(self, chunk: Chunk) -> list[Delta]:
        events: list[Json] = []
        self.was_answered |= isinstance(chunk, End) and bool(chunk.stop_reason)
        if isinstance(chunk, End) and not (self.is_open or chunk.usage):
            return []  # the request failed before any reply
        if not self.is_open:
            opening: Json = {**self._about, "content": [], "stop_reason": None, "stop_sequence": None}
            events.append({"type": "message_start", "message": opening})
        self.is_open = isinstance(chunk, Piece)
        index = chunk.index if isinstance(chunk, Piece) else None
        if self._open not in (None, index):
            events.append({"type": "content_block_stop", "index": self._open})
        if isinstance(chunk, End):
            usage = {key: value for key, value in (chunk.usage or {}).items() if key != "model"}
            delta = {"stop_reason": chunk.stop_reason, "stop_sequence": None}
            events += [{"type": "message_delta", "delta": delta, "usage": usage}, {"type": "message_stop"}]
        elif index != self._open:
            events.append({"type": "content_block_start", "index": index, "content_block": _empty_block(chunk)})
            self._said = []
        self._open = index
        deltas = list(map(Delta, events))
        if isinstance(chunk, Piece):
            self.has_content = True
            self._said.append(chunk.text)
            if chunk.kind in _DELTAS:
                deltas.append(_delta(chunk))
        return deltas

    def catch_up(self, index: int, block: Json) -> list[Delta]:
        """Feed whatever part of a recorded block has not been fed yet, and return its deltas."""
        pieces = _pieces(index, block)
        if self._open is not None and index <= self._open:
            said = "".join(self._said)
            wholes = [piece.text for piece in pieces[-1:]]
            wholes += [json.dumps(block["input"], ensure_ascii=False)] if "input" in block else []  # as models space it
            rest = next((whole[len(said) :] for whole in wholes if whole.startswith(said)), "")
            pieces = [replace(pieces[-1], text=rest)] if rest and index == self._open else []
        return [delta for piece in pieces for delta in self.feed(piece)]


def _delta(piece: Piece) -> Delta:
    name, key, _ = _DELTAS[piece.kind]
    event = {"type": "content_block_delta", "index": piece.index, "delta": {"type": name, key: piece.text}}
    if piece.kind == "input" or not piece.text:
        return Delta(event)
    return Delta(event, "text" if piece.kind == "text" else "thinking", piece.text)


def _empty_block(piece: Piece) -> Json:
    if piece.kind == "tool":
        return {"type": "tool_use", "id": piece.call_id, "name": tool_name(piece.tool), "input": {}}
    if piece.kind == "text":
        return {"type": "text", "text": ""}
    return {"type": "thinking", "thinking": "", "signature": ""}


def _pieces(index: int, block: Json) -> list[Piece]:
    kind = block["type"]
    if kind == "tool_use":
        arguments = json.dumps(block["input"], ensure_ascii=False, separators=(",", ":"))
        return [Piece("tool", index, call_id=block["id"], tool=block["name"]), Piece("input", index, arguments)]
    return [Piece(kind, index, block[kind])] if kind in ("text", "thinking") else []


class WholeBlocks:
    """Makes stream events for a reply that we hear of only as it is recorded: one delta for each block."""

    def __init__(self, first: Message, begun: ReplyStream | None) -> None:
        """`begun` is the stream that has had the start of this reply live."""
        self._said = first.record["message"]
        self._stream = begun or ReplyStream(*map(self._said.get, ("model", "id", "usage")))
        self._index = 0

    def continues_with(self, message: Message) -> bool:
        return is_reply(message) and message.record["message"]["id"] == self._said["id"]

    def feed(self, message: Message) -> list[Delta]:
        self._said, deltas = message.record["message"], []
        for block in content_of(message.record):
            deltas += self._stream.catch_up(self._index, block)
            self._index += 1
        return deltas

    def close(self) -> list[Delta]:
        return self._stream.feed(End(self._said.get("stop_reason"), self._said.get("usage")))
