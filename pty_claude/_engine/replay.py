"""Tell the events of a transcript that we did not see being written."""

from dataclasses import replace

from pty_claude._claude.capabilities import Capabilities
from pty_claude._claude.records import rows, stored
from pty_claude._claude.records.reply_ids import ReplyIds
from pty_claude._engine.core.timeline.cut_short import CutShort
from pty_claude._engine.core.turns.stages import Stage, owes_reply
from pty_claude._engine.core.turns.turns import Turns
from pty_claude._events import Event, TurnEnded
from pty_claude._values import Stop, ToolCall, ToolResult

_UNANSWERED = Stop("failed", "This turn stopped before the model had answered.")


class Replay:
    """Rows go in and events come out. A turn ends only where the rows show that, or once its writer is idle."""

    def __init__(self) -> None:
        self._capabilities, self._reply_ids = Capabilities(), ReplyIds()
        self._turns = Turns(self._capabilities)
        self._cut_short = CutShort(self._turns)
        self._structured: ToolCall | None = None

    @property
    def _owes_reply(self) -> bool:
        """An answer that fits a schema ends its turn with a tool's result."""
        return owes_reply(self._turns.stage) and not self._turns.notes.structures

    def take(self, row: rows.Row) -> list[Event]:
        self._capabilities.saw_row(row)
        row, owed_reply = self._reply_ids.numbered(row), self._owes_reply
        events = self._cut_short.passed(self._turns.take_row(row, 0), row)
        self._structured = stored.structured_answer(row) or self._structured
        if (call := self._structured) and any(_accepts(block, call) for block in row.message.blocks):
            self._turns.notes.structures.append(call.input)
        return list(map(_unanswered, events)) if owed_reply else events

    def end(self, is_idle: bool) -> list[Event]:
        """The end of the last turn, if it has one. `is_idle` says that no process is working on the conversation."""
        if self._turns.stage is Stage.CLOSED or (is_idle and not self._owes_reply):
            return self._cut_short.passed(self._turns.end_at_exit(None, 0), None)
        return []


def _accepts(block: object, call: ToolCall) -> bool:
    return isinstance(block, ToolResult) and block.call_id == call.id and not block.is_error


def _unanswered(event: Event) -> Event:
    return TurnEnded(replace(event.turn, stop=_UNANSWERED)) if isinstance(event, TurnEnded) else event
