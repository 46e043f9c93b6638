"""Finish a turn from what the hooks module has told of its last rows, so as not to wait for the transcript.

It is all of them or none. So when the transcript has them too, no turn is open that they could disturb.
"""

from __future__ import annotations

from pty_claude._claude import rows
from pty_claude._claude.debug_log import DebugLog
from pty_claude._claude.tail import Tail
from pty_claude._engine.observations import Recorded
from pty_claude._engine.turns import Turns
from pty_claude._system.clock import seconds_of


class Foresight:
    def __init__(self, turns: Turns) -> None:
        self._turns = turns
        self._tail: Tail | None = None
        self._recorded: set[str] = set()
        self._foreseen: set[str] = set()
        self._last_request: rows.Row | None = None

    def expect(self, tail: Tail | None) -> None:
        self._tail = tail

    def new(self, read: list[Recorded]) -> list[Recorded]:
        """Those of the transcript's rows that have not been foreseen."""
        for row in (each.row for each in read if not each.subagent):
            if row.id:
                self._recorded.add(row.id)
            if isinstance(row, rows.RequestSent):
                self._last_request = row
        return [each for each in read if each.row.id not in self._foreseen]

    def take(self, log: DebugLog | None) -> list[Recorded]:
        """Call this when the turns have had every row that was read. Give `log` if its news goes before a result."""
        tail, turns = self._tail, self._turns
        if not tail or (log and log.turn_ended_at < tail.sent):
            return []
        lacking = tail.after(self._recorded, self._last_request)
        if lacking is None:
            return []
        self._tail = None
        if not self._fit(lacking, tail) or turns.stop or turns.has_background_tasks:
            return []
        self._foreseen.update(row.id for row in lacking if row.id)
        return list(map(Recorded, lacking))

    def _fit(self, lacking: list[rows.Row], tail: Tail) -> bool:
        """Whether they begin our prompt's turn, or else go on with the one that is open."""
        current, sent = self._turns.current, self._turns.sent
        prompts = [row for row in lacking if isinstance(row, rows.Prompted)]
        if prompts:
            return prompts == lacking[:1] and not current and bool(sent and sent.opens(prompts[0].text))
        return bool(current and current.times.get("prompt", 0) <= seconds_of(tail.sent))
