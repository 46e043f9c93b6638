"""Turn a transcript's records into rows."""

import re
from dataclasses import replace
from typing import Any

from pty_claude._claude import plugin, surface
from pty_claude._claude.files import as_object
from pty_claude._claude.records import api_errors, history, rows, usage
from pty_claude._codec import Json, loads
from pty_claude._events import Message
from pty_claude._values import Block, Cost, Facts, Text, Thought, ToolCall, ToolResult

# Other records have a `message` too, so the type decides.
_WANTED = tuple(
    "user assistant system attachment api-request api-request-route api-request-shape queue-operation "
    "permission-mode cost-state worktree-state".split()
)
_BULK = b'{"type":"api-request-blob"'  # the copies of each request: most of a transcript, and not worth parsing
# For releases that do not mark a denial.
_DENIED = re.compile(
    r"Permission to \w+ .* has been denied|The user doesn't want to proceed"
    r"|<tool_use_error>File is (in a directory that is denied by|covered by a Read deny rule)",
    re.DOTALL,
)
_SYSTEM = {
    "turn_duration": rows.TurnClosed,
    "compact_boundary": rows.Compacted,
    "scheduled_task_fire": rows.Woken,
}
_ATTACHMENTS = {
    "queued_command": rows.TasksEnded,
    "prompt_as_file": rows.PromptTooLong,
    "hook_stopped_continuation": rows.StoppedByHook,
}
# By how their text starts.
_UNKNOWN_COMMAND = "Unknown command: /"  # a user row on some releases, a system row on later ones
_NOTES = {"<local-command": rows.Row, "## Context Usage": rows.CommandReport, "Stop hook feedback": rows.StopBlocked}
_NOT_TYPED = {
    "<command-name>": rows.CommandTyped,
    "<command-message>": rows.CommandTyped,
    "<local-command-std": rows.CommandOutput,
    "[Request interrupted": rows.Interrupted,
    _UNKNOWN_COMMAND: rows.UnknownCommand,
}
CALLS_TOOLS = surface.names("stop_reasons", "calls")
SYNTHETIC = "<synthetic>"  # the model of a reply that Claude Code made up


def parse(line: bytes) -> rows.Row | None:
    if line.startswith(_BULK):
        return None
    try:
        return row_of(loads(line))
    except ValueError:
        return None  # the end of a line that a killed run left unfinished


def content_of(record: Json) -> list[Json]:
    content = record.get("message", {}).get("content", record.get("content")) or []
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _text(content: str | list[Json] | None) -> str:
    if isinstance(content, str):
        return content
    return "".join(block.get("text", "") for block in content or () if block.get("type") == "text")


def _block(block: Json) -> Block | None:
    match block.get("type"):
        case "text":
            return Text(block["text"])
        case "thinking":
            return Thought(block["thinking"])
        case "tool_use":
            return ToolCall(block["id"], block["name"], block["input"])
        case "tool_result":
            return ToolResult(block["tool_use_id"], _text(block.get("content")), bool(block.get("is_error")))
    return None


def row_of(record: Any) -> rows.Row | None:
    if not isinstance(record, dict) or "type" not in record:
        return None
    if record["type"] not in _WANTED and "uuid" not in record:  # with one, it is a link in the chain of rows
        return None
    if record.get("isApiErrorMessage"):
        record = _as_printed(record)
    content = content_of(record) if record["type"] in _WANTED else []
    text, blocks = _text(content), tuple(filter(None, map(_block, content)))
    kind = _kind(record, text, blocks)
    if kind is rows.CommandTyped:
        text = " ".join(filter(None, (first_tagged(name, text) for name in ("command-name", "command-args"))))
    elif kind is rows.CommandOutput:
        text = _command_output(text)
    elif kind is rows.Woken:
        text = record.get("prompt") or text
    elif kind in (rows.Joined, rows.TasksEnded):
        text = _text(record["attachment"].get("prompt"))
    elif kind is rows.StoppedByHook:
        text = str(record["attachment"].get("message"))
    message = Message(record["type"] == "assistant", blocks, record, issubclass(kind, rows.ApiError))
    row_id, parent, time, version = map(record.get, ("uuid", "parentUuid", "timestamp", "version"))
    return kind(row_id, parent, time, version, text, message, **_details(kind, record, text, blocks))


def with_text(record: Json, text: str) -> Json:
    return {**record, "message": {**record["message"], "content": [{"type": "text", "text": text}]}}


def _as_printed(error: Json) -> Json:
    text = _text(content_of(error))
    return error if (printed := api_errors.as_printed(text)) == text else with_text(error, printed)


def reworded(row: rows.Row, text: str) -> rows.Row:
    if text == row.text:
        return row
    message = replace(row.message, blocks=(Text(text),), record=with_text(row.message.record, text))
    return replace(row, text=text, message=message)


def as_note(message: Message) -> Message:
    """The message, marked as something that the user did not say."""
    return replace(message, record={**message.record, "isMeta": True})


def _kind(record: Json, text: str, blocks: tuple[Block, ...]) -> type[rows.Row]:
    match record["type"]:
        case "assistant" if record.get("isApiErrorMessage") and usage_limit(Message(True, blocks, record, True)):
            return rows.LimitReached
        case "assistant" if record.get("isApiErrorMessage"):
            return rows.CutOff if record.get("truncatedAfterOutput") else rows.ApiError
        case "assistant":
            speaks = any(type(block) is Text for block in blocks) and not record.get("isAbortedMidStream")
            return rows.Answer if speaks and record["message"].get("stop_reason") not in CALLS_TOOLS else rows.Reply
        case "system" if record.get("subtype") != "local_command":
            if record.get("preventContinuation") and plugin.PROMPT_HELD in text:
                return rows.PromptHeld
            if record.get("preventContinuation"):
                return rows.Row if text.endswith(plugin.TASK_STOPPED) else rows.PromptBlocked
            if text.startswith(_UNKNOWN_COMMAND):
                return rows.UnknownCommand
            return _SYSTEM.get(record.get("subtype", ""), rows.Row)
        case "user" | "system":
            return _kind_of_input(record, text, blocks)
        case "attachment":
            attachment = record.get("attachment", {})
            kind = _ATTACHMENTS.get(attachment.get("type"), rows.Row)
            return rows.Joined if kind is rows.TasksEnded and attachment.get("commandMode") == "prompt" else kind
        case "api-request" if record.get("querySource", "repl_main").startswith(("repl_main", "sdk")):
            return rows.RequestSent
        case "worktree-state":
            return rows.WorktreeNoted
        case "cost-state":
            return rows.CostRecorded
        case "queue-operation" if record.get("operation") == "enqueue":
            return rows.Queued
    return rows.Row


def _kind_of_input(record: Json, text: str, blocks: tuple[Block, ...]) -> type[rows.Row]:
    """The type of a row that the model did not write. Claude Code's marks go first: a prompt may hold any text."""
    if any(isinstance(block, ToolResult) for block in blocks):
        return rows.ToolResults
    if record.get("isCompactSummary"):
        return rows.Summary
    origin = (record.get("origin") or {}).get("kind")
    if origin == "task-notification" or (origin is None and text.startswith("<task-notification>")):
        return rows.TaskNotice
    if origin == "auto-continuation" and record.get("isMeta") and "turnPosition" in record:
        return rows.Woken
    if record.get("isMeta"):
        return next((kind for start, kind in _NOTES.items() if text.startswith(start)), rows.Note)
    if "permissionMode" in record:  # only what was typed has one
        return rows.Prompted
    return next((kind for start, kind in _NOT_TYPED.items() if text.startswith(start)), rows.Prompted)


def _details(kind: type[rows.Row], record: Json, text: str, blocks: tuple[Block, ...]) -> Json:
    """The fields that this kind of row adds."""
    if issubclass(kind, rows.Reply):
        said = record["message"]
        return {
            "reply_id": said["id"],
            "stop_reason": said.get("stop_reason"),
            "usage": None if said.get("model") == SYNTHETIC or record.get("isUnmetered") else said.get("usage") or {},
            "error_status": record.get("apiErrorStatus"),
            "is_partial": bool(record.get("isAbortedMidStream")),
        }
    if issubclass(kind, rows.TasksEnded):
        ends = (each for each in text.split("<task-notification>") if not is_news_of_a_monitor(each))
        return {"ended_tasks": tuple(task_id for each in ends for task_id in tagged("task-id", each))}
    if kind is rows.CostRecorded:
        return {"cost": Cost(record.get("totalCostUSD"), record.get("totalAPIDuration"), record.get("modelUsage"))}
    if kind is rows.ToolResults:
        return _outcome(record, [block for block in blocks if isinstance(block, ToolResult)])
    return {}


def _outcome(record: Json, results: list[ToolResult]) -> Json:
    marked = "toolDenialKind" in record
    if marked:
        cut_off = record["toolDenialKind"] in ("interrupted", "cancelled") or "toolCallEnded" in record
        denied = [] if cut_off else results
    elif as_object(record.get("permissionDecision")).get("decision") == "reject":  # by a path rule, before the check
        denied = results
    else:
        denied = [result for result in results if result.is_error and _DENIED.match(result.text)]
    outcome = as_object(record.get("toolUseResult"))
    status, task = outcome.get("status"), as_object(outcome.get("task"))
    ended = outcome.get("task_id") or (task.get("task_id") if task.get("status") != "running" else None)
    command, agent = started_in_background(outcome)
    wakeup = outcome.get("scheduledFor") if "clampedDelaySeconds" in outcome else None
    return {
        "cwd": record.get("cwd", ""),
        "denied": frozenset(result.call_id for result in denied),
        "marks_denials": marked,
        "may_be_cut_off": record.get("toolDenialKind") == "user-rejected" and not record.get("toolDenialByPerson"),
        "started_command": command,
        "started_agent": agent,
        "ended_tasks": (ended,) if ended else (),
        "finished_agent": outcome.get("agentId") if status in ("completed", "forked") and not agent else None,
        "wakeup": 0 if wakeup is not None and outcome.get("stopped") else wakeup and wakeup / 1000,
    }


def started_in_background(outcome: Json) -> tuple[str | None, str | None]:
    """The ids of the command and of the agent that a tool's result has left running."""
    status = outcome.get("status")
    in_background = status == "async_launched" or (status == "forked" and outcome.get("background"))
    command = outcome.get("taskId") if "timeoutMs" in outcome else outcome.get("backgroundTaskId")  # or a monitor
    return command, (outcome.get("agentId") or outcome.get("taskId")) if in_background else None


def is_news_of_a_monitor(notice: str) -> bool:
    """Whether that notice of a task only passes on a line of its output, and the task goes on."""
    return "<event>" in notice and "<status>" not in notice.partition("<event>")[0]


def tagged(name: str, text: str) -> list[str]:
    """The text inside each tag of that name, such as `<task-id>`.

    The text can be anybody's. A lazy pattern would take quadratic time over many tags that are never closed.
    """
    *closed, _ = text.split(f"</{name}>")
    return [inside for _, opening, inside in (part.partition(f"<{name}>") for part in closed) if opening]


def first_tagged(name: str, text: str) -> str | None:
    return next(iter(tagged(name, text)), None)


def _command_output(text: str) -> str:
    output = re.sub(r"</?local-command-std(out|err)>|\x1b\[[0-9;]*m", "", text).strip()
    # What /compact and a skill in the background say is about the screen, and print mode says nothing.
    return "" if output.startswith(("Compacted", "(no content)")) or output.endswith("-skill-launch>") else output


def is_entered(row: rows.Row) -> bool:
    """Whether somebody typed the row's prompt, as against a schedule, a task or another session."""
    record = row.message.record
    typed = isinstance(row, rows.CommandTyped) or (isinstance(row, rows.Prompted) and "permissionMode" in record)
    return typed and not is_unprompted(row)


def is_unprompted(row: rows.Row) -> bool:
    scheduled = isinstance(row, rows.Woken) or "scheduledTaskId" in row.message.record
    return scheduled or origin_of(row) is not None


def is_joined_unprompted(row: rows.Row) -> bool:
    """Whether words that entered a running turn came from a schedule or another session."""
    attachment = as_object(row.message.record.get("attachment"))
    return bool(attachment.get("isMeta")) or as_object(attachment.get("origin")).get("kind") not in (None, "human")


def origin_of(row: rows.Row) -> Json | None:
    """Who or what began the row's turn. None if a person did."""
    origin = as_object(row.message.record.get("origin"))
    return origin if origin.get("kind") not in (None, "human") else None


def prompt_id(row: rows.Row) -> str | None:
    """The id by which the SDKs know that prompt."""
    return row.message.record.get("attachment", {}).get("source_uuid") or row.id


def hook_event(row: rows.Row) -> str | None:
    """The event of the hook that the row is about."""
    return as_object(row.message.record.get("attachment")).get("hookEvent")


def folder_at(row: rows.Row) -> str | None:
    """The folder that the shell was in when the row was written."""
    return row.message.record.get("cwd")


def time_said(message: Message) -> str | None:
    return message.record.get("timestamp")


def usage_limit(message: Message) -> Json | None:
    """The limit that this error is about, as print mode tells of it."""
    if info := as_object(message.record.get("apiErrorParams")).get("rate_limit_info"):
        return as_object(info)
    quota = as_object(message.record.get("quotaLimits"))  # all that older releases record
    printed = {key: value for key, value in quota.items() if key != "unifiedRateLimitFallbackAvailable"}
    return printed if message.is_api_error and quota.get("status") == "rejected" else None


def last_usage_limit(path: str) -> Json | None:
    """The limit that the last error in that transcript is about."""
    errors = list(filter(None, map(row_of, history.records_with(path, b'"isApiErrorMessage":true'))))
    return usage_limit(errors[-1].message) if errors else None


def wants_login(message: Message) -> bool:
    return message.is_api_error and message.record.get("error") == "authentication_failed"


def is_retry(row: rows.RequestSent) -> bool:
    """Whether the request adds nothing to the one before it."""
    return "base" in row.message.record and row.message.record.get("tail") == []


def is_from_print_mode(row: rows.Row) -> bool:
    return row.message.record.get("promptSource") == "sdk"


def is_repair(row: rows.Row) -> bool:
    """Whether a Claude Code wrote it on resuming, to close a turn that it found unfinished."""
    record = row.message.record
    if isinstance(row, rows.Reply):
        return row.usage is None and not isinstance(row, rows.ApiError) and row.text == "No response requested."
    if isinstance(row, rows.Note):
        return row.text.startswith("Continue from where you left off") and not is_unprompted(row)
    return bool(record.get("toolCallEnded") == "end_unknown")


def forebear(row: rows.Row) -> str | None:
    """The row that it follows, across a compaction too."""
    return row.parent or row.message.record.get("logicalParentUuid")


def is_said(row: rows.Row) -> bool:
    """Whether it is part of the conversation, and not a remark about it."""
    return row.message.record["type"] in ("user", "assistant")


def label(row: rows.Row) -> str:
    """Claude Code's own name for the row, for a bug report."""
    record = row.message.record
    detail = record.get("subtype") or record.get("attachment", {}).get("type")
    return f"{record['type']}/{detail}" if detail else str(record["type"])


def learned(facts: Facts, row: rows.Row) -> Facts:
    """The facts, with what the row says about the session."""
    record = row.message.record
    attachment = record.get("attachment", {})
    news = {"version": row.version, "permission_mode": record.get("permissionMode")}
    match attachment.get("type", record["type"]):
        case "api-request-shape":
            names = (tool["name"] for tool in record.get("shape", {}).get("tools", ()) if "name" in tool)
            news["tools"] = facts.tools.union(names) - {"DeferredToolPlaceholder"}
        case "deferred_tools_delta":
            added, removed = (attachment.get(key, ()) for key in ("addedNames", "removedNames"))
            news["tools"] = facts.tools.union(added).difference(removed)
        case "agent_listing_delta":
            news["agents"] = tuple(sorted({*(facts.agents or ()), *attachment.get("addedTypes", ())}, key=str.lower))
        case "skill_listing" if "names" in attachment:
            news["skills"] = tuple(sorted({*(facts.skills or ()), *attachment["names"]}))
        case "api-request-route":
            news["credential"] = record.get("credential")
        case "model":
            news["model"] = attachment.get("identity", {}).get("modelId")
        case "api-request" | "assistant":
            model = (record.get("params") or record.get("message", {})).get("model")
            # The request names the model without its context-window suffix, such as [1m].
            if model and model != SYNTHETIC and not (facts.model or "").startswith(model):
                news["model"] = model
            if isinstance(row, rows.RequestSent) and model and (most := record["params"].get("max_tokens")):
                news["model_limits"] = usage.with_limit(facts.model_limits, model, maxOutputTokens=most)
    changes: Json = {name: value for name, value in news.items() if value not in (None, getattr(facts, name))}
    changes |= {name: value for name, value in _place_in_git(facts, row).items() if value != getattr(facts, name)}
    return replace(facts, **changes) if changes else facts


def _place_in_git(facts: Facts, row: rows.Row) -> Json:
    """What the row says of it. None is news too: the worktree was left, or no branch is checked out."""
    record = row.message.record
    if isinstance(row, rows.WorktreeNoted):
        entered = as_object(record.get("worktreeSession"))
        place = {"worktree": entered.get("worktreePath"), "branch_left": entered.get("originalBranch")}
        return place if place["worktree"] == facts.worktree else {**place, "branch": entered.get("worktreeBranch")}
    branch = record.get("gitBranch")
    if branch in (None, facts.branch_left):  # in a worktree, older releases go on naming the branch that was left
        return {}
    return {"branch": None if branch in ("HEAD", "") else branch}
