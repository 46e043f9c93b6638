"""The Messages API's stream events, for a piece of a block or for a whole one."""

import json

from pty_claude._claude.hooks.chunks import End, Piece
from pty_claude._claude.records.tools import tool_name
from pty_claude._codec import Json
from pty_claude._events import Delta

# For each kind of piece that has text: the delta's type and key.
_DELTAS = {
    "text": ("text_delta", "text"),
    "thinking": ("thinking_delta", "thinking"),
    "input": ("input_json_delta", "partial_json"),
}


def message_start(model: str | None, reply_id: str | None, usage: Json | None) -> Delta:
    about = {"id": reply_id, "type": "message", "role": "assistant", "model": model, "usage": usage or {}}
    opening: Json = {**about, "content": [], "stop_reason": None, "stop_sequence": None}
    return Delta({"type": "message_start", "message": opening})


def message_delta(end: End) -> Delta:
    usage = {key: value for key, value in (end.usage or {}).items() if key != "model"}
    delta = {"stop_reason": end.stop_reason, "stop_sequence": None}
    return Delta({"type": "message_delta", "delta": delta, "usage": usage})


def message_stop(abandoned_from: int | None = None) -> Delta:
    return Delta({"type": "message_stop"}, abandoned_from=abandoned_from)


def block_start(index: int, block: Json) -> Delta:
    return Delta({"type": "content_block_start", "index": index, "content_block": block})


def block_stop(index: int) -> Delta:
    return Delta({"type": "content_block_stop", "index": index})


def _block_delta(index: int, **delta: object) -> Json:
    return {"type": "content_block_delta", "index": index, "delta": delta}


def empty_block(first: Piece) -> Json:
    if first.kind == "tool":
        return {"type": "tool_use", "id": first.call_id, "name": tool_name(first.tool), "input": {}}
    if first.kind == "text":
        return {"type": "text", "text": ""}
    return {"type": "thinking", "thinking": "", "signature": ""}


def of_piece(piece: Piece) -> list[Delta]:
    if piece.kind not in _DELTAS:
        return []
    name, key = _DELTAS[piece.kind]
    event = _block_delta(piece.index, type=name, **{key: piece.text})
    if piece.kind == "input" or not piece.text:
        return [Delta(event)]
    return [Delta(event, "text" if piece.kind == "text" else "thinking", piece.text)]


def citations(index: int, cited: list[Json]) -> list[Delta]:
    return [Delta(_block_delta(index, type="citations_delta", citation=each)) for each in cited]


def signature(index: int, block: Json) -> list[Delta]:
    signed = block.get("signature") if block["type"] == "thinking" else None
    return [Delta(_block_delta(index, type="signature_delta", signature=signed))] if signed else []


def content_of_block(block: Json) -> str:
    """What a block's deltas add up to, with an input spaced as models write it."""
    if "input" in block:
        return json.dumps(block["input"], ensure_ascii=False)
    return str(block.get(block["type"], "")) if block["type"] in ("text", "thinking") else ""


def of_whole(index: int, block: Json, has_deltas: bool) -> list[Delta]:
    """All of a block but its stop. A server tool's input may have come with its start, and not in deltas."""
    kind, content = block["type"], content_of_block(block)
    if kind == "tool_use" or ("input" in block and has_deltas):
        empty, kind = {**block, "name": tool_name(block["name"]), "input": {}}, "input"
    elif kind in ("text", "thinking"):
        empty = empty_block(Piece(kind, index)) | ({"citations": []} if block.get("citations") else {})
    else:
        return [block_start(index, block)]
    said = of_piece(Piece(kind, index, content)) if content else []
    return [block_start(index, empty), *citations(index, block.get("citations") or []), *said, *signature(index, block)]
