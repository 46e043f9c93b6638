"""The one shape in which `prompt`, `send` and `wait` answer."""

from __future__ import annotations

from pty_claude._errors import ClaudeError, ConflictError
from pty_claude._sessions import connection, digest
from pty_claude._sessions.registry import NOTHING_PENDING

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pty_claude._codec import Json
    from pty_claude._sessions.registry import Entry

FAILED = ("error", "max_turns", "max_budget")
CLOSED_UNDER_IT = "session {} was closed before its turn ended; the conversation is kept"
NOTHING_TO_SELECT = "no input is pending, so there is nothing to select"
_OF_A_TURN = {
    "stopReason": None,
    "text": "",
    **dict.fromkeys(("usage", "totalCostUsd", "structuredOutput", "apiErrorStatus", "resetsAt")),
}


def input_is_pending(pending: Json) -> ConflictError:
    return ConflictError(f"input is pending ({pending['pendingInput']}): select one of its options, or interrupt")


def of_turn(session_id: str, cwd: str, turn: Json, pending: Json = NOTHING_PENDING) -> Json:
    """`turn` has some keys of a `turn_end` event, and `pending` those of a status."""
    reply = {"sessionId": session_id, "cwd": cwd, **{key: turn.get(key, none) for key, none in _OF_A_TURN.items()}}
    reply.update({key: pending.get(key) for key in NOTHING_PENDING})
    if pending["pendingInput"] != "none":
        reply["stopReason"] = "pending_input"
    return {**reply, "needsLogin": True} if turn.get("needsLogin") else reply


def from_host(entry: Entry, reply: Json) -> Json:
    # A close cancels the turn as an interrupt does, but whoever waits for the answer has not asked for that.
    if reply["stopReason"] == "cancelled" and not connection.is_listening(entry):
        raise ClaudeError(CLOSED_UNDER_IT.format(entry.id))
    if "requestId" in reply:
        return reply
    # A host of the first release has the rest only in its journal.
    end = digest.last_turn(entry.journal) or {}
    is_ours = reply["stopReason"] and all(end.get(key) == reply[key] for key in ("stopReason", "text"))
    pending = {**reply, "requestId": digest.request_id(entry.journal, reply) if reply["options"] else None}
    return of_turn(entry.id, reply["cwd"], end if is_ours else reply, pending)
