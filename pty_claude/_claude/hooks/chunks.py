"""What the hooks module hears of a reply in progress.

Claude Code shows a module the words and the tool calls. The stream's other items, such as the start and the end of a
block, a signature or a citation, are opaque. So a chunk says how many of those were `skipped` since the chunk before.
"""

from dataclasses import dataclass, replace

from pty_claude._codec import Json


@dataclass(frozen=True)
class Piece:
    """A part of one block: "text", "thinking", or a "tool" call, which goes on with its "input"."""

    kind: str
    index: int
    text: str = ""
    call_id: str = ""
    tool: str = ""
    skipped: int = 0


@dataclass(frozen=True)
class Whole:
    """A block that has ended, as its row will have it. A tool call's lacks its input."""

    block: Json
    row_id: str | None = None
    skipped: int = 0


@dataclass(frozen=True)
class Failure:
    """Claude Code has given up on a response."""

    is_retried: bool
    skipped: int = 0


@dataclass(frozen=True)
class End:
    """The end of a request. It has no stop reason unless the response was read to its end."""

    stop_reason: str | None = None
    usage: Json | None = None


Chunk = Piece | Whole | Failure | End


def _chunk(said: Json) -> Chunk | None:
    skipped = said.get("skipped", 0)
    match kind := said["kind"]:
        case "text" | "thinking":
            return Piece(kind, said["index"], said["text"], skipped=skipped)
        case "input":
            return Piece(kind, said["index"], said["json"], skipped=skipped)
        case "tool":
            return Piece(kind, said["index"], call_id=said["id"], tool=said["name"], skipped=skipped)
        case "block":
            return Whole(said["block"], said["row"], skipped)
        case "retry" | "error":
            return Failure(kind == "retry", skipped)
        case "stop":
            return End(said.get("stopReason"), said.get("usage"))
    return None


def chunks_of(reported: list[Json]) -> list[Chunk]:
    """Kinds that we do not know are left out."""
    return list(filter(None, map(_chunk, reported)))


def without_words(chunk: Chunk) -> Chunk:
    if isinstance(chunk, Piece) and chunk.kind == "text":
        return replace(chunk, text="")
    if isinstance(chunk, Whole) and chunk.block["type"] == "text":
        return replace(chunk, block={**chunk.block, "text": ""})
    return chunk
