"""Hold a reply that a dropped connection has cut short, or the error of a usage limit that a turn sleeps through.

Nobody sees it if the model goes on, as in print mode after a dropped connection.
"""

from pty_claude._claude.records import rows
from pty_claude._engine.core.turns.stages import TRANSITIONS, Stage
from pty_claude._engine.core.turns.turns import Turns
from pty_claude._events import Event, TurnEnded


class CutShort:
    def __init__(self, turns: Turns) -> None:
        self._turns = turns
        self._held: list[Event] = []  # a partial block and its error, until the turn's next row or its end
        self._recoveries = 0

    def passed(self, events: list[Event], row: rows.Row | None) -> list[Event]:
        """Those that need not wait, of the events that the turns have just made of a main row or of anything else."""
        recoveries, self._recoveries = self._recoveries, self._turns.notes.recoveries
        if self._recoveries > recoveries:
            self._held = []
        is_refusal = self._turns.stage is Stage.LIMITED and isinstance(row, rows.ApiError)
        if row and (
            self._turns.stage is Stage.CUT_OFF or is_refusal or (isinstance(row, rows.Reply) and row.is_partial)
        ):
            self._held += [event for event in events if event is row.message]
            return [event for event in events if event is not row.message]
        if self._turns.stage is Stage.LIMITED:
            return events
        if type(row) not in TRANSITIONS and not any(isinstance(event, TurnEnded) for event in events):
            return events
        earlier, self._held = self._held, []
        return [*earlier, *events]
