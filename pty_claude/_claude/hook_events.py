"""What the table says of hook events, and the answer by which a hook keeps from happening what one announces."""

from pty_claude._claude import surface
from pty_claude._codec import Json


def has(event: str, *actions: str) -> bool:
    """Whether the event has any of those words in `surface/hook_events.tsv`, which explains them."""
    return not surface.actions_of("hook_events", event).keys().isdisjoint(actions)


def refusal(event: str, reason: str) -> Json:
    """A hook's answer that blocks the event. Empty if the event guards nothing; an unknown one is taken to."""
    said: Json
    if event == "PreToolUse":
        said = {"permissionDecision": "deny", "permissionDecisionReason": reason}
    elif event == "PermissionRequest":
        said = {"decision": {"behavior": "deny", "message": reason}}
    elif event in ("Elicitation", "ElicitationResult"):
        said = {"action": "decline"}
    else:
        return {} if has(event, "prolongs", "tells") else {"decision": "block", "reason": reason}
    return {"hookSpecificOutput": {"hookEventName": event, **said}}
