"""A reply's deltas, in order with the transcript: live from the hooks module, or else a whole block at a time.

The module and the transcript race each other, and either can win. So a delta waits for the rows that go before it, and
a row waits for its deltas.
"""

from collections import deque

from pty_claude._claude.hooks.deltas import Chunk, ReplyStream, WholeBlocks, is_reply
from pty_claude._claude.records import rows
from pty_claude._engine.core.context import Context, Part
from pty_claude._engine.core.turns.stages import Place
from pty_claude._events import Delta, Event, Message, TurnEnded

_FIRST_REQUEST = Place(replies=0, requests=1)


class Deltas(Part):
    """The deltas that wait, and how far the live reply has come."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._are_wanted = context.call.deltas
        self._waiting: deque[tuple[Place, Delta]] = deque()  # each with the place that the transcript must reach first
        self._live, self._place = ReplyStream(None), _FIRST_REQUEST  # the reply that the module tells of
        self._live_rows = 0  # how many of its blocks are recorded
        self._live_turn_is_over = False
        self._blocks: WholeBlocks | None = None

    @property
    def are_a_turn_ahead(self) -> bool:
        """The module has ended a turn that the transcript has not, so the next one's deltas would fall into it."""
        return self._are_wanted and self._live_turn_is_over

    def begin_reply(self, first: bool, model: str) -> None:
        replies, requests = self._place
        if first:
            self._place = _FIRST_REQUEST
        elif self._live.has_content:
            self._place = Place(replies + 1, 1)
        elif self._live.was_answered:
            self._place = Place(replies, requests + 1)
        self._live, self._live_rows, self._live_turn_is_over = ReplyStream(model), 0, False

    def feed(self, chunks: list[Chunk]) -> None:
        self._waiting.extend((self._place, delta) for chunk in chunks for delta in self._live.feed(chunk))

    def turn_completed(self) -> None:
        self._live_turn_is_over = self.turns.running

    def admit(self, block: rows.Reply) -> bool:
        """Let a recorded block pass, unless the module is still to tell the last of its deltas. Whether it passes."""
        turn = self.turns.current
        is_live = self._are_wanted and turn and self.module.is_replying(main=True)
        if not (is_live and turn and len(turn.usage) - (block.reply_id in turn.usage) == self._place.replies):
            return True
        passes = self._live.is_past(self._live_rows)
        self._live_rows += passes
        return passes

    def due(self) -> list[Delta]:
        """The deltas that need not wait."""
        due, reached = [], self.turns.place
        while self._waiting and reached and self._waiting[0][0] <= reached:
            due.append(self._waiting.popleft()[1])
        return due

    def before(self, event: Event) -> list[Delta]:
        """Those that must not come later than this event."""
        if isinstance(event, TurnEnded):
            if self._live_turn_is_over or not self.module.runs:  # else the next turn has begun
                self.begin_reply(first=True, model="")
            rest = [delta for _, delta in self._waiting]
            self._waiting.clear()
            return rest + self._close_blocks()
        if not (self._are_wanted and isinstance(event, Message)) or event.parent:
            return []
        if self._blocks and self._blocks.continues_with(event):
            return self._blocks.feed(event)
        deltas = self._close_blocks()
        if is_reply(event):
            deltas += self.due()
            self._blocks = None if self.module.runs else self._blocks_for(event)
        return deltas + (self._blocks.feed(event) if self._blocks else [])

    def _blocks_for(self, reply: Message) -> WholeBlocks | None:
        """None if the module gave all of this reply before it went."""
        reached, live = self.turns.place, self._live
        replies_before = reached.replies - 1 if reached else 0
        if replies_before == self._place.replies and live.is_open:
            return WholeBlocks(reply, live)
        return WholeBlocks(reply, None) if replies_before >= self._place.replies + live.has_content else None

    def _close_blocks(self) -> list[Delta]:
        blocks, self._blocks = self._blocks, None
        return blocks.close() if blocks else []
