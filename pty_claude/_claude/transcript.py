"""Read meaning from single transcript records."""

from __future__ import annotations

import os
import re
from typing import Any

from pty_claude._codec import Json
from pty_claude._events import Facts

_WANTED = (
    "user",
    "assistant",
    "system",
    "attachment",
    "api-request",
    "api-request-shape",
    "permission-mode",
    "cost-state",
)
_DENIED = re.compile(r"Permission to use .* has been denied|The user doesn't want to proceed", re.DOTALL)
AGENT_TOOLS = ("Agent", "Task")


def is_wanted(record: Any) -> bool:
    """Other records have a `message` too, so the type decides."""
    return isinstance(record, dict) and record.get("type") in _WANTED


def is_bulk(line: bytes) -> bool:
    """The copies of each request, which are most of a transcript and not worth parsing."""
    return line.startswith(b'{"type":"api-request-blob"')


def stamp_of(line: bytes) -> bytes:
    """A line's timestamp, found without parsing it. Quotes inside strings are escaped, so none can pose as the key."""
    start = line.rfind(b'"timestamp":"')
    return line[start + 13 : start + 37] if start >= 0 else b""


def blocks(record: Json) -> list[Json]:
    content = record.get("message", {}).get("content", record.get("content")) or []
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def text_of(content: str | list[Json] | None) -> str:
    if isinstance(content, str):
        return content
    return "".join(block.get("text", "") for block in content or () if block.get("type") == "text")


def is_answer(record: Json) -> bool:
    """Whether the model could have ended its turn with this record."""
    kinds = {block.get("type") for block in blocks(record)}
    return record["type"] == "assistant" and "text" in kinds and record["message"].get("stop_reason") != "tool_use"


def kind_of(record: Json) -> str:
    """What a user or system record is. Claude Code's own marks go first: a prompt may hold any text."""
    text = text_of(blocks(record))
    if record["type"] == "system" and record.get("subtype") != "local_command":
        if record.get("preventContinuation"):
            return "blocked"
        return "unknown_command" if text.startswith("Unknown command: /") else str(record.get("subtype"))
    if any(block.get("type") == "tool_result" for block in blocks(record)):
        return "tool_result"
    if record.get("isCompactSummary"):
        return "summary"
    origin = (record.get("origin") or {}).get("kind")
    if origin == "task-notification" or (origin is None and text.startswith("<task-notification>")):
        return "notification"
    if record.get("isMeta"):
        return "meta"
    if text.startswith(("<command-name>", "<command-message>")) and "permissionMode" not in record:
        return "command"
    if "permissionMode" not in record:
        starts = {
            "<local-command-std": "output",
            "[Request interrupted": "interrupt",
            "Unknown skill:": "unknown_command",
        }
        return next((kind for start, kind in starts.items() if text.startswith(start)), "prompt")
    return "prompt"


def command_line(record: Json) -> str:
    text = text_of(blocks(record))
    parts = (re.search(f"<{tag}>(.*?)</{tag}>", text, re.DOTALL) for tag in ("command-name", "command-args"))
    return " ".join(found[1] for found in parts if found and found[1])


def command_output(record: Json) -> str:
    return re.sub(r"</?local-command-std(out|err)>|\x1b\[[0-9;]*m", "", text_of(blocks(record))).strip()


def is_denial(record: Json, result: Json, our_denials: set[str]) -> bool:
    if "toolDenialKind" in record:
        return record["toolDenialKind"] not in ("interrupted", "cancelled")
    text = text_of(result.get("content"))
    return bool(result.get("is_error")) and (text in our_denials or bool(_DENIED.match(text)))


def checked_input(call: Json, cwd: str) -> Json:
    """A call's input as the permission check saw it, which is with an absolute path."""
    given = dict(call["input"])
    if call["name"] in ("Read", "Write", "Edit") and isinstance(given.get("file_path"), str):
        given["file_path"] = os.path.normpath(os.path.join(cwd, os.path.expanduser(given["file_path"])))
    return given


def denial(call: Json, cwd: str) -> Json:
    return {"tool_name": call["name"], "tool_use_id": call["id"], "tool_input": checked_input(call, cwd)}


def outcome(record: Json) -> Json:
    found = record.get("toolUseResult")
    return found if isinstance(found, dict) else {}


def task_started(record: Json) -> str | None:
    found = outcome(record)
    launched = found.get("status") == "async_launched" and (found.get("agentId") or found.get("taskId"))
    return found.get("backgroundTaskId") or launched or None


def tasks_ended(record: Json) -> list[str]:
    """The background tasks whose end this record tells the model about."""
    found = outcome(record)
    if found:
        task = found.get("task") or {}
        return [found.get("task_id") or (task.get("task_id", "") if task.get("status") != "running" else "")]
    return re.findall(
        r"<task-id>(.*?)</task-id>", text_of(record.get("attachment", {}).get("prompt") or blocks(record))
    )


def learn(facts: Facts, record: Json) -> None:
    """Take from a record what it says about the session."""
    attachment = record.get("attachment", {})
    facts.version = record.get("version", facts.version)
    facts.permission_mode = record.get("permissionMode", facts.permission_mode)
    match attachment.get("type", record["type"]):
        case "api-request-shape":
            facts.tools.update(tool["name"] for tool in record.get("shape", {}).get("tools", ()) if "name" in tool)
            facts.tools.discard("DeferredToolPlaceholder")
        case "deferred_tools_delta":
            facts.tools.update(attachment.get("addedNames", ()))
            facts.tools.difference_update(attachment.get("removedNames", ()))
        case "agent_listing_delta":
            facts.agents = sorted({*(facts.agents or ()), *attachment.get("addedTypes", ())}, key=str.lower)
        case "skill_listing" if "names" in attachment:
            facts.skills = sorted({*(facts.skills or ()), *attachment["names"]})
        case "model":
            facts.model = attachment.get("identity", {}).get("modelId", facts.model)
        case "api-request" | "assistant":
            model = (record.get("params") or record.get("message", {})).get("model")
            # The request names the model without its context-window suffix, such as [1m].
            if model and model != "<synthetic>" and not (facts.model or "").startswith(model):
                facts.model = model
