"""Tell the events of a transcript that we did not see being written."""

from __future__ import annotations

from dataclasses import replace

from pty_claude._claude.capabilities import Capabilities
from pty_claude._claude.records import rows, stored
from pty_claude._claude.records.reply_ids import ReplyIds
from pty_claude._engine import observations as seen
from pty_claude._engine import turn_states
from pty_claude._engine.turn_states import State
from pty_claude._engine.turns import Turns
from pty_claude._events import Event, TurnEnded, TurnStarted
from pty_claude._values import Stop, ToolCall, ToolResult

_CUT_SHORT = Stop("failed", "This turn stopped before the model had answered.")


class Replay:
    """Rows go in and events come out. A turn ends only where the rows show that, or once its writer is idle."""

    def __init__(self) -> None:
        self._capabilities, self._reply_ids = Capabilities(), ReplyIds()
        self._turns = Turns(self._capabilities)
        self._state = State.CLOSED
        self._structured: ToolCall | None = None

    def take(self, row: rows.Row) -> list[Event]:
        self._capabilities.saw_row(row)
        events = self._turns.observe(seen.Recorded(self._reply_ids.numbered(row)), 0)
        if turn_states.owes_reply(self._state) and isinstance(row, rows.OPENERS):
            events = [_cut_short(each) for each in events]
        for event in events:
            if isinstance(event, TurnStarted):
                self._state = State.COMMAND if event.turn.command else State.PROMPTED
        self._state = turn_states.TRANSITIONS.get(type(row), {}).get(self._state, self._state)
        self._structured = stored.structured_answer(row) or self._structured
        if (call := self._structured) and any(_accepts(block, call) for block in row.message.blocks):
            self._turns.observe(seen.StructureAccepted(call.input), 0)
            self._state = State.STOPPING
        return events

    def end(self, is_idle: bool) -> list[Event]:
        """The end of the last turn, if it has one. `is_idle` says that no process is working on the conversation."""
        if self._state is State.CLOSED or (is_idle and not turn_states.owes_reply(self._state)):
            return self._turns.observe(seen.Exited(), 0)
        return []


def _accepts(block: object, call: ToolCall) -> bool:
    return isinstance(block, ToolResult) and block.call_id == call.id and not block.is_error


def _cut_short(event: Event) -> Event:
    return TurnEnded(replace(event.turn, stop=_CUT_SHORT)) if isinstance(event, TurnEnded) else event
