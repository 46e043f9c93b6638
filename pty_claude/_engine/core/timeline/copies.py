"""Stand in for a transcript that cannot be written, with the hooks module's copies of its rows.

A copy waits until the transcript has its row, or a later one. It takes that row's place if it has waited a moment on a
full disk, or if Claude Code has been idle for so long that the answer would be given up.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pty_claude._claude.cli.prompt import GO_ON
from pty_claude._claude.hooks import copies
from pty_claude._claude.hooks.copies import Copy, ReplyCopy
from pty_claude._claude.records import rows
from pty_claude._engine.core.turns.turns import Turns
from pty_claude._engine.core.waits import Patience


class _Waiting(NamedTuple):
    row: rows.Row
    request: int
    earlier_blocks: tuple[str | None, ...]  # of the same reply, by their ids
    opener: str | None  # the id of its turn's first row. None if a copy has been lost since
    heard_at: float


class Copies:
    """The copies whose rows the transcript does not have yet."""

    def __init__(self, turns: Turns) -> None:
        self._turns = turns
        self._waiting: list[_Waiting] = []
        self._ends: dict[int, ReplyCopy] = {}  # by request
        self._recorded: set[str | None] = set()
        self._last_reply: rows.Reply | None = None  # that was recorded
        self._given: set[str | None] = set()
        self._asked: int | None = None  # the last request whose row we have given
        self._next_number = 0
        self._opener: str | None = None
        self._blocks: tuple[int, tuple[str | None, ...]] = (0, ())  # the last request, and its reply's so far

    def hear(self, heard: Iterable[Copy], now: float) -> None:
        for copy in heard:
            if copy.number != self._next_number:
                self._opener, self._ends, self._blocks = None, {}, (0, ())
            self._next_number = copy.number + 1
            if isinstance(copy, ReplyCopy):
                wanted = {each.request for each in self._waiting}
                self._ends = {key: end for key, end in self._ends.items() if key in wanted} | {copy.request: copy}
                continue
            row, earlier = copy.row, self._blocks[1] if self._blocks[0] == copy.request else ()
            if isinstance(row, rows.OPENERS) and row.text != GO_ON:
                self._opener = row.id
            if isinstance(row, rows.Reply):
                self._blocks = copy.request, (*earlier, row.id)
            if type(row) is not rows.Row:
                self._waiting.append(_Waiting(row, copy.request, earlier, self._opener, now))
            if row.id in self._recorded:
                self._release(row)

    def note_recorded(self, row: rows.Row) -> bool:
        """Take note of a row that the transcript has. False if its copy has already stood in."""
        if row.id:
            self._recorded.add(row.id)
            self._last_reply = row if isinstance(row, rows.Reply) else self._last_reply
            self._release(row)
        return row.id not in self._given

    def _release(self, recorded: rows.Row) -> None:
        """Its copy is not needed. Nor are earlier ones, if the conversation has gone on past them."""
        place = next((n for n, each in enumerate(self._waiting) if each.row.id == recorded.id), None)
        if place is not None:
            goes_on = isinstance(recorded, (rows.Reply, rows.ToolResults, *rows.OPENERS))
            del self._waiting[0 if goes_on else place : place + 1]

    @property
    def rows_are_missing(self) -> bool:
        """Whether the transcript lacks any row whose copy has stood in."""
        return not self._given <= self._recorded

    def is_overdue(self, now: float) -> bool:
        """Whether there is reason to look at the disk."""
        return bool(self._waiting) and now - self._waiting[0].heard_at > Patience.COPIED_ROW.seconds

    def take(self, now: float, is_full: bool, last_time: bool) -> Iterator[rows.Row]:
        """The rows that the transcript will not bring. `Turns` must have each before the next is taken."""
        is_needed = is_full or self._is_lost(now, last_time)
        while self._waiting:
            row, request, earlier_blocks, opener, heard_at = self._waiting[0]
            current = self._turns.current
            fits = opener == row.id or (opener and current and opener == current.row_id)
            is_stale = not (is_needed or self._turns.running) and now - heard_at > Patience.COPIED_ANSWER.seconds
            if is_stale or not fits:  # its turn is over, or has a gap
                del self._waiting[0]
                continue
            if not is_needed:
                return
            if isinstance(row, rows.Reply) and not isinstance(row, rows.ApiError):
                if request not in self._ends:
                    return
                if (place := self._turns.place) and not (earlier_blocks or place.requests or request == self._asked):
                    self._asked = request
                    yield copies.request_before(row)
                recorded = self._last_reply if self._last_reply and self._last_reply.id in earlier_blocks else None
                row = copies.completed(row, len(earlier_blocks), self._ends[request], recorded)
            del self._waiting[0]
            self._given.add(row.id)
            yield row

    def _is_lost(self, now: float, last_time: bool) -> bool:
        """Whether an open turn's answer is missing for good, as when the disk was full for a moment."""
        current = self._turns.current
        ours = [each for each in self._waiting if current and each.opener == current.row_id]
        answers = [each for each in ours if isinstance(each.row, rows.Answer) and each.request in self._ends]
        if not answers or self._ends[answers[-1].request].stop_reason in (None, "tool_use"):
            return False
        return last_time or (
            self._turns.activity.is_idle and self._turns.quiet_for(now) > Patience.COPIED_ANSWER.seconds
        )
