"""A reply's deltas, in order with the transcript: live from the hooks module, or else a whole block at a time.

The module and the transcript race each other, and either can win. To give the same order whichever does, a reply's
deltas wait for the rows that go before it, its rows wait for its last delta, and its ending waits for its rows.
"""

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from pty_claude._claude.cli.prompt import GOING_ON
from pty_claude._claude.hooks.chunks import Chunk, End
from pty_claude._claude.hooks.deltas import ReplyStream, WholeBlocks, is_reply
from pty_claude._claude.records import rows
from pty_claude._engine.core.context import Context, Part
from pty_claude._engine.core.turns.stages import Place
from pty_claude._events import Delta, Event, Message, TurnEnded

_FIRST_REQUEST = Place(replies=0, requests=1)
_UNKNOWN_ROW = "unknown"  # after an interrupt, the unfinished block may get a row that the module does not tell of


class _Waiting(NamedTuple):
    delta: Delta
    place: Place  # that the transcript must reach first
    last_row: str | None = None  # for a reply's ending: the id of the row that goes before it


class Deltas(Part):
    """The deltas that wait, and how far the live reply has come."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._are_wanted = context.call.deltas
        self._waiting: deque[_Waiting] = deque()
        self._live, self._place = ReplyStream(None), _FIRST_REQUEST  # the reply that the module tells of
        self._live_turn_is_over = False
        self._recoveries = 0  # of this turn, whose requests have begun
        self._later_blocks: dict[str | None, tuple[list[str | None], float]] = {}  # and their reply's end, by first row
        self._passed: set[str | None] = set()  # the ids of this turn's rows of replies
        self._taken_back: list[Place] = []  # where the transcript stood at each reply of this turn that it lacks
        self._blocks: WholeBlocks | None = None

    @property
    def _reached(self) -> Place | None:
        """How far the transcript has come, with the replies that Claude Code took back before we could read them."""
        place = self.turns.place
        if not (place and self._taken_back):
            return place
        last = self._taken_back[-1]
        requests = place.requests - last.requests if place.replies == last.replies else place.requests
        return Place(place.replies + len(self._taken_back), requests)

    @property
    def are_a_turn_ahead(self) -> bool:
        """The module has ended a turn that the transcript has not, so the next one's deltas would fall into it."""
        return self._are_wanted and self._live_turn_is_over

    @property
    def is_recovering(self) -> bool:
        """Whether the next request answers our prompt to go on, which Claude Code takes for a new turn."""
        return self._turns_recoveries > self._recoveries

    @property
    def _turns_recoveries(self) -> int:
        return self.turns.notes.recoveries + bool(self.turns.sent and self.turns.sent.text in GOING_ON)

    def begin_reply(self, first: bool, model: str) -> None:
        replies, requests = self._place
        if self.is_recovering and (reached := self._reached):
            self._place, self._recoveries = Place(reached.replies, 1), self._turns_recoveries
        elif first:
            self._place = _FIRST_REQUEST
        elif self._live.has_content:
            self._place = Place(replies + 1, 1)
        elif self._live.was_answered:
            self._place = Place(replies, requests + 1)
        self._live, self._live_turn_is_over = ReplyStream(model), False

    def feed(self, chunks: Iterable[Chunk]) -> None:
        for chunk in chunks if self._are_wanted else ():
            if isinstance(chunk, End):
                self._end_reply(chunk)
            else:
                self._waiting.extend(_Waiting(delta, self._place) for delta in self._live.feed(chunk))

    def _end_reply(self, end: End) -> None:
        if self._live.is_over:
            return
        body, ending = self._live.end(end)
        row_ids = [whole.row_id for whole in self._live.wholes]
        if row_ids:
            self._later_blocks[row_ids[0]] = row_ids[1:], self.context.now
        last_row = _UNKNOWN_ROW if self._live.has_content and not end.stop_reason else next(reversed(row_ids), None)
        self._waiting.extend(_Waiting(delta, self._place) for delta in body)
        self._waiting.extend(_Waiting(delta, self._place, last_row) for delta in ending)

    def turn_completed(self) -> None:
        self._live_turn_is_over = self.turns.running

    def are_unfinished(self, row: rows.Row) -> bool:
        """Whether the module is still to tell the end of the reply that has this block, or that this note follows."""
        turn = self.turns.current
        if not (turn and self._are_wanted and self.module.is_replying(main=True)) or self._live.is_over:
            return False
        if isinstance(row, rows.Reply):
            return len(turn.usage) - (row.reply_id in turn.usage) + len(self._taken_back) == self._place.replies
        is_answered = self.context.capabilities.records_requests and self._reached == self._place
        return is_answered and isinstance(row, rows.Note)  # an empty reply has no row of its own

    def blocks_after(self, first: rows.Row) -> tuple[list[str | None], float]:
        """If that row opens a reply: the ids of its other rows, and the time of its end."""
        return self._later_blocks.get(first.id, ([], 0))

    def after_row(self, row: rows.Row) -> list[Delta]:
        if self._are_wanted and isinstance(row, rows.Reply):
            self._passed.add(row.id)
            self._later_blocks.pop(row.id, None)
        return self.due()

    def due(self) -> list[Delta]:
        """The deltas that need not wait."""
        due, reached = [], self._reached
        while self._waiting and reached and (first := self._waiting[0]).place <= reached:
            if first.last_row and first.last_row not in self._passed and not self._is_overtaken(reached):
                break
            due.append(self._waiting.popleft().delta)
        return due

    def _is_overtaken(self, reached: Place) -> bool:
        """Whether a later reply is due, so that the row which an ending waits for will not come."""
        return any(self._waiting[0].place < each.place <= reached for each in self._waiting)

    def _give_up_rows(self) -> list[Delta]:
        """Something else follows the last reply, so no more of its rows will come. Gives its ending, if that waits."""
        ending, reached = [], self._reached
        while self._waiting and self._waiting[0].last_row and reached and self._waiting[0].place <= reached:
            ending.append(self._waiting.popleft())
        has_no_row = ending and ending[0].place == reached and self.context.capabilities.records_requests
        if has_no_row and self.turns.place:
            self._taken_back.append(self.turns.place)
        return [each.delta for each in ending]

    def before(self, event: Event) -> list[Delta]:
        """Those that must not come later than this event."""
        if isinstance(event, TurnEnded):
            if self._live_turn_is_over or not self.module.runs:  # else the next turn has begun
                self.feed([] if self._blocks else [End()])
                self.begin_reply(first=True, model="")
            rest = [each.delta for each in self._waiting]
            self._waiting.clear()
            self._recoveries, self._later_blocks, self._passed, self._taken_back = 0, {}, set(), []
            return rest + self._close_blocks()
        if not (self._are_wanted and isinstance(event, Message)) or event.parent:
            return []
        if self._blocks and self._blocks.continues_with(event):
            return self._blocks.feed(event)
        deltas = self._close_blocks()
        if not is_reply(event):
            return deltas + self._give_up_rows()
        deltas += self.due()
        self._blocks = None if self.module.runs else self._blocks_for(event)
        return deltas + (self._blocks.feed(event) if self._blocks else [])

    def _blocks_for(self, reply: Message) -> WholeBlocks | None:
        """None if the module gave all of this reply before it went."""
        reached, live = self._reached, self._live
        replies_before = reached.replies - 1 if reached else 0
        if replies_before == self._place.replies and live.is_open:
            return WholeBlocks(reply, live)
        return WholeBlocks(reply, None) if replies_before >= self._place.replies + live.has_content else None

    def _close_blocks(self) -> list[Delta]:
        blocks, self._blocks = self._blocks, None
        return blocks.close() if blocks else []
