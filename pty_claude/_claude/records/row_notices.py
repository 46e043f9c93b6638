"""The notices that print mode has for what a row records: Claude Code's remarks, a hook's message, and a denial."""

import re
from typing import Any

from pty_claude._claude import surface
from pty_claude._claude.files import as_object
from pty_claude._claude.records import rows
from pty_claude._codec import Json, known
from pty_claude._events import Message, Notice
from pty_claude._values import ToolCall, ToolResult

_PRINTED_ROWS = surface.names("events", "row")
_TAGS_FOR_THE_SCREEN = ("auto_compact_window",)  # of remarks that only interactive mode makes
# Of a system row's fields, those that print mode shows.
_SHOWN = (
    "content trigger direction scope originalModel fallbackModel requestId apiRefusalCategory apiRefusalExplanation "
    "refusedUserMessageUuid retractedMessageUuids".split()
)


def in_snake_case(recorded: Any) -> Any:
    """The value, with the keys that print mode has for the transcript's."""
    if not isinstance(recorded, dict):
        return recorded
    return {re.sub(r"(?=[A-Z])", "_", key).lower(): in_snake_case(value) for key, value in recorded.items()}


def remarks(row: rows.Row, model_was_asked: bool) -> list[Notice]:
    """Until the model is asked, Claude Code's own remarks are about its start, and only for its screen."""
    record = row.message.record
    if (attachment := as_object(record.get("attachment"))).get("type") == "hook_system_message":
        return _hooks_message(attachment)
    if type(row) is not rows.Row or f"{record['type']}/{record.get('subtype')}" not in _PRINTED_ROWS:
        return []
    if record["subtype"] != "informational":
        return [Notice(record["subtype"], in_snake_case({key: record[key] for key in _SHOWN if key in record}))]
    is_news = model_was_asked and row.text.strip() and record.get("level") != "info"
    if not is_news or record.get("tag") in _TAGS_FOR_THE_SCREEN:
        return []
    return [
        Notice("informational", {"content": row.text, "level": record.get("level"), **known(tag=record.get("tag"))})
    ]


def _hooks_message(attachment: Json) -> list[Notice]:
    if attachment.get("hookEvent") in ("SessionStart", "Setup"):  # their hook_response has it
        return []
    lines = (f"{attachment.get('hookName')} says: {line}" for line in str(attachment.get("content")).split("\n"))
    return [Notice("informational", {"content": "\n".join(lines), "level": "notice"})]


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
