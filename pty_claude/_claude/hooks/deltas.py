"""Make print mode's stream events of what we hear of a reply: live from the hooks module, or else from its rows."""

from dataclasses import replace

from pty_claude._claude.hooks import stream_events as events
from pty_claude._claude.hooks.chunks import Chunk, End, Failure, Piece, Whole
from pty_claude._claude.records.transcript import SYNTHETIC, content_of
from pty_claude._codec import Json
from pty_claude._events import Delta, Message

# How many opaque items Claude Code passes on. Each block has one for its start, its row and its stop.
_BEFORE_FIRST_PIECE = 2  # the last block's stop or the response's start, and this block's start
_BEFORE_BARE_BLOCK = 3  # those two, and its row
_BEFORE_OTHER_ROW = 3  # at least: the end of a failed response, a mark, and a row of the request that replaces it
_BEFORE_OTHER_PIECE = 4  # at least: the two stops of a failed response, and the two starts of its retry
_LONGEST_HELD = 500  # characters. A cited passage is a sentence or two


def is_reply(message: Message) -> bool:
    """Whether a model wrote the message, and not the user or Claude Code."""
    return message.from_model and message.record["message"].get("model") != SYNTHETIC


def block_index(message: Message) -> int | None:
    return message.record.get("apiBlockIndex")


class _Block:
    """A block that comes in pieces. Citations can stand before its words, which then wait until we can read those."""

    def __init__(self, first: Piece) -> None:
        self.first, self.index, self.has_ended = first, first.index, False
        self.leading = max(0, first.skipped - _BEFORE_FIRST_PIECE) if first.kind == "text" else 0
        self.is_started = False
        self._held: list[Piece] = []
        self._said: list[str] = []

    def continues_with(self, piece: Piece) -> bool:
        """Citations can stand between words too, but only the first block can be that of a retry."""
        is_alike = piece.kind == ("input" if self.first.kind == "tool" else self.first.kind)
        is_apart = self.index == 0 and piece.skipped >= _BEFORE_OTHER_PIECE
        return piece.index == self.index and is_alike and not (self.has_ended or is_apart)

    def ends_with(self, whole: Whole) -> bool:
        """Its text can differ from the pieces' if a plugin has rewritten it."""
        block = whole.block
        is_same = block["id"] == self.first.call_id if "id" in block else block.get(self.first.kind) == self.said
        return is_same or whole.skipped < _BEFORE_OTHER_ROW

    @property
    def said(self) -> str:
        return "".join(self._said)

    def add(self, piece: Piece) -> list[Delta]:
        self._said.append(piece.text)
        self._held.append(piece)
        if self.leading and not self.is_started and len(self.said) <= _LONGEST_HELD:
            return []
        return self.release([])

    def release(self, cited: list[Json]) -> list[Delta]:
        deltas = []
        if not self.is_started:
            start: Json = events.empty_block(self.first) | ({"citations": []} if cited else {})
            deltas.append(events.block_start(self.index, start))
        deltas += events.citations(self.index, cited)
        deltas += [delta for piece in self._held for delta in events.of_piece(piece)]
        self.is_started, self._held = True, []
        return deltas

    def end(self, block: Json) -> list[Delta]:
        """All that is left of it but its stop."""
        self.has_ended, cited = True, block.get("citations") or []
        leading = 0 if self.is_started else self.leading
        rest = events.citations(self.index, cited[leading:]) + events.signature(self.index, block)
        return self.release(cited[:leading]) + rest


class ReplyStream:
    """Turns one request's chunks into stream events. A request can have several responses, of which all but one fail.

    A block's stop goes with the next block's start or with the response's end. A block with no pieces is held until a
    piece or the end shows that its response is streamed at all: a retry may not be, and then has no events.
    """

    def __init__(self, model: str | None, reply_id: str | None = None, usage: Json | None = None) -> None:
        self._start = events.message_start(model, reply_id, usage)
        self.is_open = False  # a response has its start, and not its stop
        self.was_answered = False  # the request did not fail
        self.is_over = False
        self._begin_response()

    def _begin_response(self) -> None:
        self._block: _Block | None = None  # the last that came in pieces
        self._index = -1  # of the last block that has started, or is held before its start
        self._held: list[Whole] = []
        self._abandoned_from: int | None = None
        self.wholes: list[Whole] = []  # each of which leaves a row

    @property
    def has_content(self) -> bool:
        """An empty reply leaves no row."""
        return bool(self.wholes or self._block)

    def feed(self, chunk: Chunk) -> list[Delta]:
        if isinstance(chunk, Piece):
            return self._take_piece(chunk)
        if isinstance(chunk, Whole):
            return self._take_whole(chunk)
        if isinstance(chunk, Failure):
            # The row of a block that was cut short comes in one item with the error.
            self._abandoned_from = max(0, len(self.wholes) - (chunk.skipped == 0))
            return self._abandon() if chunk.is_retried else []
        body, ending = self.end(chunk)
        return body + ending

    def _take_piece(self, piece: Piece) -> list[Delta]:
        if self._block and self._block.continues_with(piece):
            return self._block.add(piece)
        deltas = self._abandon() if piece.index <= self._index else []
        self._held = self._held[max(0, len(self._held) - piece.index) :]  # any others were a failed response's
        deltas += self._release() + self._stop_block()
        self._block, self._index = _Block(piece), piece.index
        return deltas + self._block.add(piece)

    def _take_whole(self, whole: Whole) -> list[Delta]:
        block = self._block if self._block and not self._block.has_ended else None
        if block and block.ends_with(whole):
            self.wholes.append(whole)
            return block.end(whole.block)
        lacks_pieces = whole.block["type"] == "tool_use" or whole.block.get("text") or whole.block.get("thinking")
        deltas = self._abandon() if block or (self.is_open and lacks_pieces) else []
        self.wholes.append(whole)
        self._held.append(whole)
        return deltas + (self._release() if self.is_open else [])

    def _release(self) -> list[Delta]:
        """The response's start if it has none yet, and the blocks that are held."""
        deltas = [] if self.is_open else [self._start]
        for whole in self._held:
            deltas += self._stop_block()
            self._index += 1
            deltas += events.of_whole(self._index, whole.block, has_deltas=whole.skipped != _BEFORE_BARE_BLOCK)
        self.is_open, self.is_over, self._held = True, False, []
        return deltas

    def _stop_block(self) -> list[Delta]:
        unsaid = self._block.release([]) if self._block else []
        return [*unsaid, events.block_stop(self._index)] if self._index >= 0 else []

    def _cut_off(self, abandoned_from: int | None) -> list[Delta]:
        """Like print mode, give no stop to a tool call that is not whole, or a caller would take it for one."""
        if not self.is_open:
            return []
        self.is_open, block = False, self._block
        is_half_a_call = block and block.first.kind == "tool" and not block.has_ended
        return [*([] if is_half_a_call else self._stop_block()), events.message_stop(abandoned_from)]

    def _abandon(self) -> list[Delta]:
        deltas = self._cut_off(abandoned_from=len(self.wholes))
        self._begin_response()
        return deltas

    def end(self, end: End) -> tuple[list[Delta], list[Delta]]:
        """The rest of the blocks, and then the ending: the last block's stop and all after it."""
        if self.is_over:
            return [], []
        body = (self._block.release([]) if self._block else []) + (self._release() if end.stop_reason else [])
        self.is_over, self.was_answered = True, bool(end.stop_reason)
        if not end.stop_reason:
            return body, self._cut_off(self._abandoned_from)
        self.is_open = False
        return body, [*self._stop_block(), events.message_delta(end), events.message_stop()]

    def catch_up(self, index: int, block: Json) -> list[Delta]:
        """The events for whatever part of a recorded block has not been fed yet."""
        if index > self._index:
            self._held, self.wholes = [Whole(block)], [*self.wholes, Whole(block)]
            return self._release()
        if not (begun := self._block) or index != begun.index or begun.has_ended:
            return []
        content, kind = events.content_of_block(block), "input" if "input" in block else block["type"]
        rest = content[len(begun.said) :] if content.startswith(begun.said) else ""
        return (begun.add(replace(begun.first, kind=kind, text=rest)) if rest else []) + begun.end(block)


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
