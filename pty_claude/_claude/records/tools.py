"""What we know of Claude Code's own tools."""

import os
from dataclasses import replace

from pty_claude._claude.plugin import SCHEMA_TOOL
from pty_claude._codec import Json
from pty_claude._values import BackgroundTask, PermissionRequest, ToolCall

QUESTION = "AskUserQuestion"
_SUBJECTS = ("description", "command", "file_path", "notebook_path", "url", "query", "pattern")


def tool_name(name: str) -> str:
    """The name under which callers know that tool."""
    return "StructuredOutput" if name == SCHEMA_TOOL else name


def subject_of(given: Json) -> str | None:
    """What a call with that input is about."""
    return next((given[key] for key in _SUBJECTS if isinstance(given.get(key), str)), None)


def as_checked(call: ToolCall, cwd: str) -> ToolCall:
    """The call as the permission check saw it, which is with an absolute path and its defaults."""
    path = call.input.get("file_path")
    if call.name not in ("Read", "Write", "Edit") or not isinstance(path, str):
        return call
    absolute = os.path.normpath(os.path.join(cwd, os.path.expanduser(path)))
    defaults = {"replace_all": False} if call.name == "Edit" else {}
    return replace(call, input={**defaults, **call.input, "file_path": absolute})


def is_agent(call: ToolCall) -> bool:
    return call.name in ("Agent", "Task")


def starts_agent(call: ToolCall, task: str) -> bool:
    return is_agent(call) and call.input.get("prompt") == task


def is_skill(call: ToolCall) -> bool:
    return call.name == "Skill"


def searches_web(call: ToolCall) -> bool:
    return call.name == "WebSearch"


def fork_of(command: str) -> ToolCall:
    """What print mode names as the starter of a command that runs in a subagent."""
    return ToolCall(f"forked-command-{command}", "Skill", {"skill": command})


def asks_for_background(call: ToolCall) -> bool:
    return bool(call.input.get("run_in_background"))


def left_running(call: ToolCall | None, is_agent: bool) -> BackgroundTask:
    """The task that the call has started. In a call for the foreground, `timeout` was the limit of that stage."""
    name, given = (call.name, call.input) if call else ("", {})
    description = subject_of(given) or name
    if is_agent:
        return BackgroundTask("workflow" if name == "Workflow" else "subagent", description)
    limit_ms = given.get("timeout") if given.get("run_in_background") else None
    limit_s = limit_ms / 1000 if isinstance(limit_ms, int | float) else None
    return BackgroundTask("monitor" if name == "Monitor" else "command", description, limit_s)


def denial_message(request: PermissionRequest) -> str:
    """What print mode tells the model. The wording is general where Claude Code has not given us its reason."""
    tool, path = request.tool, request.input.get("file_path") or request.input.get("notebook_path")
    if request.reason:
        return request.reason
    if tool == "Bash":
        return "This command requires approval"
    wish = f"{'read from' if tool == 'Read' else 'write to'} {path}" if path and "__" not in tool else f"use {tool}"
    return f"Claude requested permissions to {wish}, but you haven't granted it yet."
