"""What we answer to hooks, and what a caller's answer means. An empty answer always means "go on"."""

from typing import Any

from pty_claude._claude import hook_events, plugin
from pty_claude._claude.files import as_list, as_object
from pty_claude._codec import Json, loads, utf8
from pty_claude._values import Allow, Decision, Deny, PermissionRequest

# To settings hooks


def end_turn() -> Json:
    return {"continue": False}


def keep_working(reason: str) -> Json:
    return {"decision": "block", "reason": reason}


def refuse_call(reason: str) -> Json:
    return hook_events.refusal("PreToolUse", reason)


def refuse_call_and_end_turn(reason: str) -> Json:
    return {**refuse_call(reason), **end_turn()}


def hold_prompt(to_module: bool) -> Json:
    return {"drop": plugin.PROMPT_HELD} if to_module else hook_events.refusal("UserPromptSubmit", plugin.PROMPT_HELD)


def ask_first(event: str, reason: str) -> Json:
    said = {"permissionDecision": "ask", "permissionDecisionReason": reason}
    return {"hookSpecificOutput": {"hookEventName": event, **said}}


def give_input(answer: Json) -> Json:
    """Pass the caller's answer to an MCP server that asks for input. Anything but a well-formed one cancels."""
    action = answer.get("action") if answer.get("action") in ("accept", "decline") else "cancel"
    content = {"content": answer["content"]} if isinstance(answer.get("content"), dict) else {}
    return {"hookSpecificOutput": {"hookEventName": "Elicitation", "action": action, **content}}


def _specific(answer: Json) -> Json:
    return as_object(answer.get("hookSpecificOutput"))


def defers(answer: Json) -> bool:
    return _specific(answer).get("permissionDecision") == "defer"


def text_to_show(answer: Json) -> str | None:
    """What a MessageDisplay hook wants in the place of the text."""
    content = _specific(answer).get("displayContent")
    return content if isinstance(content, str) else None


def as_output(answer: Json, event: str) -> Json:
    """A callback's answer for the relay, at an event where a command's output counts as text and not as JSON."""
    if answer.get("decision") == "block" and hook_events.has(event, "blocks"):
        return {"blocks": True, "text": str(answer.get("reason") or "")}
    text = _specific(answer).get("worktreePath") if event == "WorktreeCreate" else answer.get("systemMessage")
    return {"blocks": False, "text": utf8(text).decode() if isinstance(text, str) else ""}


def is_well_formed(answer: Json, event: str) -> bool:
    """Whether the verdict in a hook's answer is valid for that event. Its other fields are not checked."""
    verdicts = answer.get("decision") in (None, "approve", "block")
    verdicts &= _specific(answer).get("permissionDecision") in (None, "allow", "deny", "ask", "defer")
    return verdicts and ("hookSpecificOutput" not in answer or _specific(answer).get("hookEventName") == event)


# To the module


def give_key(key: str | None) -> Json:
    return {"key": key}


def about_prompt(restored: str | None, is_ours: bool, title: str | None = None) -> Json:
    answer: Json = {"isOurs": is_ours, "title": title} if title else {"isOurs": is_ours}
    return answer if restored is None else {**answer, "text": utf8(restored).decode()}


def ask_with(model: str | None, effort: str | None, rewords: bool, pauses_schedules: bool) -> Json:
    """Let a request go. `rewords` says that MessageDisplay hooks will run. `pauses_schedules` is for after the turn."""
    return {"model": model, "effort": effort, "rewords": rewords, "pausesSchedules": pauses_schedules}


def ask_nothing() -> Json:
    return {"skip": True}


def abort(reason: str) -> Json:
    return {"stop": reason or True}


def deny_call(reason: str) -> Json:
    return {"deny": reason}


def deny_and_end_agent(reason: str) -> Json:
    """Deny a subagent's tool call, and keep that subagent from making another request."""
    return {"deny": reason, "endsAgent": True}


def require_consent(reason: str) -> Json:
    return {"ask": reason}


def judge_again() -> Json:
    return {"again": True}


# Permissions


def decided(request: PermissionRequest, decision: Decision, to_module: bool) -> Json:
    said: Json
    if isinstance(decision, Allow):
        # Without an input, a question or a plan would still wait for the dialog.
        said = {"behavior": "allow", "updatedInput": decision.input or request.input}
        said.update({"updatedPermissions": decision.rules} if decision.rules else {})
    else:
        said = {"behavior": "deny", "message": decision.message, **({"interrupt": True} if decision.interrupts else {})}
    if to_module:
        return {"decision": said}
    return {"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": said}}


def changes_session(decision: Allow) -> bool:
    """Whether it sets a permission that nothing stores. The mode does not count, since the screen shows it."""
    updates = map(as_object, as_list(decision.rules))
    return any(each.get("destination") in ("session", "cliArg") and each.get("type") != "setMode" for each in updates)


def decision_from(answer: object) -> Decision:
    """Read a caller's answer to a permission request. Anything but a well-formed allow is a denial."""
    said = as_object(answer)
    if said.get("behavior") == "allow" and isinstance(said.get("updatedInput") or {}, dict):
        return Allow(said.get("updatedInput"), said.get("updatedPermissions"))
    return Deny(str(said.get("message") or "Permission denied"), bool(said.get("interrupt")))


def prompt_tool_call(name: str, request: PermissionRequest) -> Json:
    """How the module is to call a --permission-prompt-tool."""
    server, _, tool = name.removeprefix("mcp__").partition("__")
    arguments = {"tool_name": request.tool, "input": request.input, "tool_use_id": request.call_id}
    return {"server": server, "tool": tool, "arguments": arguments}


def prompt_tool_decision(result: Any) -> Decision:
    """Read the result of a --permission-prompt-tool. Raises ValueError or LookupError if it is not JSON."""
    return decision_from(loads(result["content"][0]["text"].encode()))
