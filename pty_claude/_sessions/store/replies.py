"""Build the reply of `prompt`, `send`, `retry` and `wait`, and hold the messages that hosts and clients share."""

from __future__ import annotations

from pty_claude._errors import ConflictError
from pty_claude._sessions.store.registry import NOTHING_PENDING

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pty_claude._codec import Json
    from pty_claude._sessions.store.shapes import PendingInput, Reply, Summary

FAILED = ("error", "max_turns", "max_budget")
CLOSED_IN_MID_TURN = "session {} was closed before its turn ended; the conversation is kept"
NOTHING_TO_SELECT = "no input is pending, so there is nothing to select"
NOTHING_TO_RETRY = "no turn has failed and the queue is not paused, so there is nothing to retry"
DECLINED = "The user did not allow or answer this. Go on without it."  # for the model


def pending_input_error(pending: PendingInput) -> ConflictError:
    return ConflictError(f"input is pending ({pending['pendingInput']}): select one of its options, or interrupt")


def dialog_text(pending: PendingInput | Json) -> str:
    """The question and the numbered options, of pending input or of a `permission_request` event."""
    options = (
        f"  {each['number']}. {each['label']}" + (f" ({each['description']})" if each["description"] else "")
        for each in pending["options"]
    )
    return "\n".join([pending["question"] or "", *options])


def has_failed(turn: Json) -> bool:
    """Whether a `turn_end` event is a failure. A turn that a close has cancelled is one, unlike an interrupted one."""
    return turn.get("stopReason") in FAILED or bool(turn.get("sessionClosed"))


def pending_input_of(source: PendingInput) -> PendingInput:
    """Only the keys of pending input, from a value that has more."""
    return {key: source[key] for key in NOTHING_PENDING}  # type: ignore[literal-required, return-value]


def build(summary: Summary, turn: Json, pending: PendingInput = NOTHING_PENDING) -> Reply:
    """`turn` is a `turn_end` event, or whichever of its keys are known so far."""
    reply: Reply = {
        "sessionId": summary["sessionId"],
        "cwd": summary["cwd"],
        "queued": summary["queued"],
        "queuePaused": summary["queuePaused"],
        "stopReason": turn.get("stopReason") if pending["pendingInput"] == "none" else "pending_input",
        "text": turn.get("text", ""),
        "usage": turn.get("usage"),
        "totalCostUsd": turn.get("totalCostUsd"),
        "structuredOutput": turn.get("structuredOutput"),
        "apiErrorStatus": turn.get("apiErrorStatus"),
        "resetsAt": turn.get("resetsAt"),
        **pending_input_of(pending),
        "needsLogin": True,
    }
    if not turn.get("needsLogin"):
        del reply["needsLogin"]
    return reply
