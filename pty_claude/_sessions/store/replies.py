"""The one shape in which `prompt`, `send`, `retry` and `wait` answer, and the words that they share."""

from __future__ import annotations

from pty_claude._errors import ConflictError
from pty_claude._sessions.store.registry import NOTHING_PENDING

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pty_claude._codec import Json

FAILED = ("error", "max_turns", "max_budget")
CLOSED_UNDER_IT = "session {} was closed before its turn ended; the conversation is kept"
NOTHING_TO_SELECT = "no input is pending, so there is nothing to select"
NOTHING_TO_RETRY = "no turn has failed and the queue is not paused, so there is nothing to retry"
DECLINED = "The user did not allow or answer this. Go on without it."  # for the model
_OF_A_TURN = {
    "stopReason": None,
    "text": "",
    **dict.fromkeys(("usage", "totalCostUsd", "structuredOutput", "apiErrorStatus", "resetsAt")),
}
_OF_THE_SESSION = ("sessionId", "cwd", "queued", "queuePaused")


def input_is_pending(pending: Json) -> ConflictError:
    return ConflictError(f"input is pending ({pending['pendingInput']}): select one of its options, or interrupt")


def question(pending: Json) -> str:
    options = (
        f"  {each['number']}. {each['label']}" + (f" ({each['description']})" if each["description"] else "")
        for each in pending["options"]
    )
    return "\n".join([pending["question"], *options])


def has_failed(turn: Json) -> bool:
    """A close cancels the turn as an interrupt does, but whoever gave the prompt has not asked for that."""
    return turn.get("stopReason") in FAILED or bool(turn.get("sessionClosed"))


def of_turn(session: Json, turn: Json, pending: Json = NOTHING_PENDING) -> Json:
    """`turn` has some keys of a `turn_end` event, and `session` and `pending` some of a status."""
    reply = {key: session[key] for key in _OF_THE_SESSION}
    reply.update({key: turn.get(key, none) for key, none in _OF_A_TURN.items()})
    reply.update({key: pending[key] for key in NOTHING_PENDING})
    if pending["pendingInput"] != "none":
        reply["stopReason"] = "pending_input"
    return {**reply, "needsLogin": True} if turn.get("needsLogin") else reply
