"""Print mode's events and results, built from what Claude Code recorded."""

import time
import uuid
from typing import Any

from pty_claude._claude import surface
from pty_claude._claude.cli import commands
from pty_claude._claude.files import as_object
from pty_claude._claude.plugin import OUR_SERVER
from pty_claude._claude.records import usage
from pty_claude._claude.records.row_notices import in_snake_case
from pty_claude._claude.records.tools import tool_name
from pty_claude._claude.records.transcript import CALLS_TOOLS, SYNTHETIC, content_of
from pty_claude._codec import Json, dumps, known
from pty_claude._events import Delta, LimitsChanged, Message, Notice, Stored
from pty_claude._system.clock import timestamp
from pty_claude._values import Cost, Facts, ToolResult, Turn
from pty_claude._version import VERSION
from pty_claude._wire import messages

_FAILURES = {
    "interrupted": "error_during_execution",
    "failed": "error_during_execution",
    "incomplete": "error_during_execution",
    "max_turns": "error_max_turns",
    "max_budget": "error_max_budget_usd",
    "schema_retries": "error_max_structured_output_retries",
}
_REASONS = {ending: name for name, row in surface.rows("terminal_reasons").items() for ending in row.action.split()}
_OF_A_COMPACTION = ("trigger", "preTokens", "postTokens", "durationMs", "preservedSegment", "preservedMessages")
_RENAMED = {
    "timestamp": "timestamp",
    "toolUseResult": "tool_use_result",
    "error": "error",
    "isApiErrorMessage": "is_api_error_message",
    "apiErrorStatus": "api_error_status",
    "apiError": "api_error",
    "apiErrorParams": "api_error_params",
    "agentId": "agent_id",
    "requestId": "request_id",
    "isAbortedMidStream": "aborted",
    "thinkingDisplay": "thinking_display",
}
_TIMINGS = {"request": "time_to_request_ms", "content": "first_content_frame_ms", "block": "ttft_ms"}
_CAPABILITIES = ["interrupt_receipt_v1", "interrupt_cancel_queued_v1"]  # callers trust this list


def envelope(facts: Facts, **fields: Any) -> Json:
    return {**fields, "session_id": facts.session_id, "uuid": fields.get("uuid") or str(uuid.uuid4())}


def _now() -> str:
    return timestamp(time.time())


def _duration(ms: Any) -> Any:
    """That time, or 0 if it is negative: Claude Code measures by the wall clock, which may have been set back."""
    return max(0, ms) if isinstance(ms, int | float) else ms


def servers(facts: Facts) -> list[Json]:
    return [{"name": name, "status": status} for name, status in facts.servers.items() if name != OUR_SERVER]


def init(facts: Facts, key_source: str | None) -> Json:
    values = envelope(
        facts,
        type="system",
        subtype="init",
        cwd=facts.cwd,
        tools=["Task" if name == "Agent" else tool_name(name) for name in sorted(facts.tools)],
        mcp_servers=servers(facts),
        mcp_server_errors=facts.server_errors,
        model=facts.model,
        permissionMode=facts.permission_mode,
        claude_code_version=facts.version,
        pty_claude_version=VERSION,
        capabilities=_CAPABILITIES,
        written_at=_now(),
        apiKeySource=key_source,
        output_style=facts.output_style,
        slash_commands=facts.commands and [command.name for command in commands.usable(facts.commands)],
        agents=facts.agents,
        skills=facts.skills or (facts.commands and [each.name for each in facts.commands if not each.built_in]),
        plugins=facts.plugins,
        plugin_errors=facts.plugin_errors,
    )
    table = surface.rows("init_fields")
    return {name: value for name, value in values.items() if _is_printed(value, table[name].action)}


def _is_printed(value: object, when: str) -> bool:
    return {"always": True, "known": value is not None, "any": bool(value)}[when]


def notice(event: Notice, facts: Facts) -> Json:
    return envelope(facts, type="system", subtype=event.subtype, **event.fields, written_at=_now())


def reset(turn: Turn, facts: Facts, old_session: str | None) -> Json:
    about = {"type": "conversation_reset", "new_conversation_id": facts.session_id, "trigger": "clear"}
    asked_by = known(user_message_uuid=prompt_ids(turn.ticket).get("user_message_uuid"))
    return {**envelope(facts, **about, **asked_by), "session_id": old_session or facts.session_id}


def mirrored(event: Stored) -> Json:
    return {"type": "transcript_mirror", "filePath": event.path, "entries": event.records}


def _about_results(event: Message) -> list[Json] | None:
    decision = as_object(event.record.get("permissionDecision"))
    verdict, source, reason = map(decision.get, ("decision", "source", "reasonType"))
    decided = known(decision=verdict, source=source, reason_type=reason)
    about = known(non_execution_kind=event.record.get("toolDenialKind"), permission_decision=decided or None)
    return [{"id": each.call_id, **about} for each in event.blocks if about and isinstance(each, ToolResult)] or None


def _is_blank(block: Json) -> bool:
    """Print mode leaves out a block of the model's with no words, and the filler that Claude Code has for one."""
    return block["type"] == "text" and block["text"].strip() in ("", "(no content)")


def message(event: Message, facts: Facts, subagent_text: bool) -> Json | None:
    record = event.record
    if record["type"] == "system":
        if record.get("subtype") == "compact_boundary":
            about = record.get("compactMetadata", {})
            shown = {key: about[key] for key in _OF_A_COMPACTION if key in about}
            shown |= known(durationMs=_duration(about.get("durationMs")))
            extra: Json = {"compact_metadata": in_snake_case(shown)}
        else:
            extra = {key: record[key] for key in ("content", "level") if key in record}
        return envelope(facts, type="system", subtype=record.get("subtype"), uuid=record.get("uuid"), **extra)
    content = [{**b, "name": tool_name(b["name"])} if b["type"] == "tool_use" else b for b in content_of(record)]
    if event.from_model and not (content := [block for block in content if not _is_blank(block)]):
        return None
    is_note = record.get("isMeta") and not (event.parent and not record.get("parentUuid"))  # that is a fork's task
    if event.parent:
        used_a_tool = any(block["type"] in ("tool_use", "tool_result") for block in content)
        # Print mode shows a foreground subagent's task and a background one's words.
        spoke = subagent_text or event.background if record["type"] == "assistant" else not event.background
        if not (used_a_tool or (spoke and not is_note)):
            return None
    extra = {new: record[old] for old, new in _RENAMED.items() if record.get(old) not in (None, False)}
    extra |= known(subagent_type=event.agent_type, task_description=event.task, tool_result_meta=_about_results(event))
    extra |= known(thinking_duration_ms=_duration(record.get("thinkingDurationMs")) or None)
    if is_note or record.get("isCompactSummary"):
        extra["isSynthetic"] = True
    unsaid = {"context_management": None} if event.from_model else {}
    said = {**unsaid, **record["message"], "content": content}
    head = {"type": record["type"], "message": said, "parent_tool_use_id": event.parent}
    return envelope(facts, **head, uuid=record.get("uuid"), **extra)


def stream_event(delta: Delta, facts: Facts) -> Json:
    return envelope(facts, type="stream_event", event=delta.event, parent_tool_use_id=None)


def rate_limit_event(limits: LimitsChanged, facts: Facts) -> Json:
    return envelope(facts, type="rate_limit_event", rate_limit_info=limits.info)


def prompt_ids(ticket: object) -> Json:
    """The fields by which a caller tells which of its messages an event answers."""
    uuids = messages.uuids_of(ticket)
    return {"user_message_uuid": uuids[0], "user_message_uuids": uuids} if uuids else {}


def _timings(turn: Turn) -> Json:
    if not (start := turn.times.get("prompt")):
        return {}
    return {_TIMINGS[name]: max(0, round((at - start) * 1000)) for name, at in turn.times.items() if name in _TIMINGS}


def _terminal_reason(turn: Turn) -> str | None:
    if turn.stop and turn.stop.kind != "structured":
        in_tools = _REASONS.get(f"tools:{turn.stop.kind}") if turn.stop_reason in CALLS_TOOLS else None
        return in_tools or _REASONS.get(f"stop:{turn.stop.kind}")
    if turn.api_error:
        return _REASONS.get(f"error:{turn.api_error_kind}", _REASONS["error"])
    if turn.stopped_by and turn.structured is None:
        return _REASONS.get(f"hook:{turn.stopped_by}", _REASONS["hook"])
    return _REASONS["answer"] if turn.requested else None


def result(turn: Turn, facts: Facts, cost: Cost, index: int = 0, queued: int = 0) -> Json:
    """A turn's `result` event. `index` counts the run's results, and `queued` the messages that wait."""
    tokens = usage.total(turn.usage.values()) | ({} if turn.usage else usage.UNUSED)
    denials = [{"tool_name": call.name, "tool_use_id": call.id, "tool_input": call.input} for call in turn.denials]
    fields: Json = {
        "type": "result",
        "subtype": "success",
        "is_error": False,
        "api_error_status": None,
        "duration_ms": round(max(0, turn.ended - turn.began) * 1000),
        "duration_api_ms": _duration(cost.api_ms),
        "num_turns": turn.rounds if turn.requested else 0,
        "result": turn.text,
        "stop_reason": turn.stop_reason,
        "total_cost_usd": cost.total_usd,
        "usage": tokens,
        "modelUsage": usage.beside_limits(cost.by_model, facts.model_limits),
        "permission_denials": denials,
        "terminal_reason": _terminal_reason(turn),
        "fast_mode_state": {"standard": "off", "fast": "on"}.get(str(tokens.get("speed"))),
        "result_index": index,
        "queued_turn_count": queued,
        "written_at": _now(),
        **_timings(turn),
        **prompt_ids(turn.ticket),
        **known(origin=turn.origin, local_command=None if turn.requested else turn.command),
    }
    stop = turn.stop
    if stop and stop.kind in _FAILURES:
        fields["num_turns"] = stop.rounds or fields["num_turns"]
        fields.update(subtype=_FAILURES[stop.kind], is_error=True, result=None, errors=[stop.message])
    elif stop and stop.kind in ("too_long", "refused"):
        fields.update(is_error=True, result=stop.message)
    elif stop and stop.kind == "superseded":
        pass  # it is a success, whatever the turn had come to
    elif stop and stop.call:
        call = {"id": stop.call.id, "name": tool_name(stop.call.name), "input": stop.call.input}
        fields.update(result="", stop_reason="tool_deferred", deferred_tool_use=call)
    elif turn.api_error:
        fields.update(is_error=True, api_error_status=turn.api_error_status)
    elif turn.structured is not None:
        fields.update(result=dumps(turn.structured).decode(), structured_output=turn.structured)
    if turn.unchecked and not fields["is_error"]:
        fields.update(is_error=True, errors=[unchecked(turn)])
    return envelope(facts, **fields)


def unchecked(turn: Turn) -> str:
    what = f"Auto mode could not check some actions Claude tried, so they did not run: {', '.join(turn.unchecked)}"
    return f"{what}. To run them, use another permission mode. [auto_mode_unchecked]"


def command_reply(turn: Turn, facts: Facts) -> Json:
    """Print mode shows a command's output as a message that no model wrote."""
    content = [{"type": "text", "text": turn.text}]
    said = {"id": str(uuid.uuid4()), "type": "message", "role": "assistant", "model": SYNTHETIC, "content": content}
    return envelope(facts, type="assistant", message={**said, "usage": usage.total(())}, parent_tool_use_id=None)


def text(results: list[Json]) -> str:
    """Text output. Print mode ends an answer with a newline and a failure without one."""
    last = results[-1]
    reason = "".join(last.get("errors", ()))
    limit = reason.rpartition("(")[2].strip("$)")
    failures = {
        "error_during_execution": "Execution error",
        "error_max_turns": f"Error: Reached max turns ({limit})",
        "error_max_budget_usd": f"Error: Exceeded USD budget ({limit})",
        "error_max_structured_output_retries": f"Error: {reason}",
    }
    if last["subtype"] in failures:
        return failures[last["subtype"]]
    answers = "\n\n".join(each["result"] for each in results if each["result"])
    return answers if answers.endswith("\n") else answers + "\n"
