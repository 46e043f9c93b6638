"""The notices that print mode has for what a row records: a turn to the fallback model, and a denial."""

from pty_claude._claude.files import as_object
from pty_claude._claude.records import rows
from pty_claude._codec import known
from pty_claude._events import Message, Notice
from pty_claude._values import ToolCall, ToolResult


def fallback(row: rows.FellBack) -> Notice:
    trigger, before, after = map(row.message.record.get, ("trigger", "originalModel", "fallbackModel"))
    models = {"original_model": before, "fallback_model": after}
    return Notice("model_fallback", {"trigger": trigger, **models, "content": row.text})


def denials(event: Message, denied: tuple[ToolCall, ...], somebody_was_asked: bool) -> list[Notice]:
    """Print mode tells of the denials that neither the caller nor a PreToolUse hook made."""
    decision, names = as_object(event.record.get("permissionDecision")), {call.id: call.name for call in denied}
    by_request = decision.get("reasonCode", "hook:PermissionRequest") == "hook:PermissionRequest"
    if decision.get("source") != "config" and (somebody_was_asked or not by_request):
        return []
    why = None if by_request else decision.get("reasonType")  # we deny through a hook, where print mode needs none
    about = known(agent_id=event.record.get("agentId"), decision_reason_type=why)
    results = (each for each in event.blocks if isinstance(each, ToolResult) and each.call_id in names)
    told = ({"tool_name": names[each.call_id], "tool_use_id": each.call_id, "message": each.text} for each in results)
    return [Notice("permission_denied", {**each, **about}) for each in told]
