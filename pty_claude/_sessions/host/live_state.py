"""Follow an engine's events, and work out what its host publishes in `live.json`."""

from __future__ import annotations

import time

from pty_claude._claude.records import tools
from pty_claude._events import DialogChanged, Event, Message, Notice, Stored, TurnEnded
from pty_claude._sessions.host.questions import Questions
from pty_claude._sessions.store.line import PROTOCOL
from pty_claude._values import ToolCall, ToolResult

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pty_claude._codec import Json
    from pty_claude._engine.session import State
    from pty_claude._sessions.store import journal
    from pty_claude._sessions.store.protocol import HostState


class LiveState:
    """What the hosts of sessions and of runs both tell of their work."""

    def __init__(self, events: journal.Journal) -> None:
        self._journal = events
        self.questions = Questions()
        self._open_calls: dict[str, str] = {}  # the tools, by the calls' ids, in the order of their start
        self._heard_at = int(time.time())

    def on_event(self, event: Event) -> Json | None:
        """Returns the journal's event for a dialog that has come up, which must be the next that is recorded."""
        if not isinstance(event, Notice | Stored):  # a retry is no sign of progress
            self._heard_at = int(time.time())
        if isinstance(event, TurnEnded):
            self._open_calls.clear()
        elif isinstance(event, Message):
            for block in event.blocks:
                if isinstance(block, ToolCall):
                    self._open_calls[block.id] = tools.tool_name(block.name)
                elif isinstance(block, ToolResult):
                    self._open_calls.pop(block.call_id, None)
        elif isinstance(event, DialogChanged):
            self.questions.update(event, request_id=str(self._journal.seq + 1))
            if event.dialog:
                asked = dict(self.questions.pending)
                kind = asked.pop("pendingInput")
                return {"type": "permission_request", "id": asked["requestId"], "kind": kind, **asked}
        return None

    def of(self, state: State) -> HostState:
        return {
            "protocol": PROTOCOL,
            "turnInProgress": state.working,
            "agentsInProgress": state.has_background_agents and not state.at_rest,
            **self.questions.pending,  # type: ignore[typeddict-item]
            "model": state.model,
            "permissionMode": state.permission_mode,
            "currentTool": next(reversed(self._open_calls.values()), None),
            "heardAt": self._heard_at,
            "limitedUntil": state.limited_until,
            "totalCostUsd": state.cost.total_usd,
            "branch": state.facts.branch,
            "worktree": state.facts.worktree,
        }
