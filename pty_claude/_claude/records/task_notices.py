"""Print mode's events about subagents and background commands, from the rows that tell of them."""

from dataclasses import dataclass, field

from pty_claude._claude.files import as_object
from pty_claude._claude.records import rows, tools, transcript, usage
from pty_claude._codec import Json, known
from pty_claude._events import Message, Notice
from pty_claude._system.clock import seconds_of
from pty_claude._values import Text, ToolCall, ToolResult


def _ms(stamp: str | None) -> int | None:
    return round(seconds_of(stamp) * 1000) if stamp else None


def _subject(call: ToolCall) -> str:
    return tools.subject_of(call.input) or call.name


def _tag(name: str, text: str) -> str | None:
    found = transcript.first_tagged(name, text)
    return found and found.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


@dataclass
class _Task:
    """A subagent or a background command that runs."""

    call: ToolCall
    about: Json  # as the list of background tasks has it
    in_background: bool
    output_file: str = ""
    last_words: str = ""
    tokens: int | None = None
    calls: set[str] = field(default_factory=set)

    @property
    def ids(self) -> Json:
        return {"task_id": self.about["task_id"], "tool_use_id": self.call.id}

    def duration_ms(self, now_ms: int | None) -> int | None:
        return max(0, now_ms - self.about["start_time"]) if now_ms and "start_time" in self.about else None


class TaskNotices:
    """Makes the notices for tasks that the main thread starts. A subagent's own tasks end unseen by the main thread."""

    def __init__(self) -> None:
        self._calls: dict[str, ToolCall] = {}  # that have no result yet
        self._running: dict[str, _Task] = {}

    def runs(self, task_id: str) -> bool:
        return task_id in self._running

    def before(self, message: Message) -> list[Notice]:
        record, now_ms = message.record, _ms(message.record.get("timestamp"))
        if message.parent:
            call, agent = self._calls.get(message.parent), record.get("agentId")
            if not (call and agent and tools.is_agent(call)) or agent in self._running:
                return []
            return self._start(agent, call, "local_agent", message.background, now_ms, message.agent_type)
        self._calls.update({block.id: block for block in message.blocks if isinstance(block, ToolCall)})
        results = (block for block in message.blocks if isinstance(block, ToolResult) and block.call_id in self._calls)
        outcome = as_object(record.get("toolUseResult"))
        return [notice for result in results for notice in self._at_result(result, outcome, now_ms)]

    def after(self, message: Message) -> list[Notice]:
        task = self._running.get(message.record.get("agentId", "")) if message.parent else None
        if not (task and message.from_model):
            return []
        task.tokens = usage.in_all(message.record["message"].get("usage") or {}) or task.tokens
        task.last_words = "".join(block.text for block in message.blocks if type(block) is Text) or task.last_words
        notices = []
        for call in (block for block in message.blocks if isinstance(block, ToolCall)):
            task.calls.add(call.id)
            counts = self._counts(task, task.duration_ms(_ms(message.record.get("timestamp"))))
            doing = {"description": _subject(call), "last_tool_name": call.name, "usage": counts}
            kind = task.about.get("subagent_type")
            notices.append(Notice("task_progress", known(**task.ids, subagent_type=kind, **doing)))
        return notices

    def told_in(self, row: rows.Row) -> list[Notice]:
        """End the tasks whose end that row reports to the model, and return their notices."""
        notices = []
        for told in row.text.split("<task-notification>")[1:]:
            task_id, status = _tag("task-id", told), _tag("status", told)
            if task_id in self._running and status in ("completed", "failed", "killed", "stopped"):
                task = self._running[task_id]
                task.output_file = _tag("output-file", told) or task.output_file
                summary = _tag("result", told) or _tag("summary", told)
                notices += self.end(task_id, status.replace("stopped", "killed"), _ms(row.time), summary)
        return notices

    def _at_result(self, result: ToolResult, outcome: Json, now_ms: int | None) -> list[Notice]:
        call = self._calls.pop(result.call_id)
        command, agent = transcript.started_in_background(outcome)
        if task_id := command or agent:
            kind = "local_bash" if command else "local_agent" if outcome.get("agentId") else outcome.get("taskType")
            notices = self._move_to_background(task_id) or self._start(task_id, call, kind, True, now_ms, None)
            self._running[task_id].output_file = outcome.get("outputFile") or outcome.get("backgroundOutputPath") or ""
            return notices
        if call.name == "TaskStop" and not result.is_error:
            return self.end(outcome.get("task_id", ""), "killed", now_ms)
        task_id = next((key for key, task in self._running.items() if task.call is call), "")
        status = "completed" if not result.is_error else "killed" if "interrupted" in result.text[:80] else "failed"
        said = self._running[task_id].last_words if task_id and not result.is_error else ""
        return self.end(task_id, status, now_ms, said or result.text)

    def _move_to_background(self, task_id: str) -> list[Notice]:
        task = self._running.get(task_id)
        if not task or task.in_background:
            return []
        task.in_background = True
        return [Notice("task_updated", {"task_id": task_id, "patch": {"is_backgrounded": True}}), self._listing()]

    def _start(
        self, task_id: str, call: ToolCall, kind: str | None, background: bool, now_ms: int | None, agent: str | None
    ) -> list[Notice]:
        if task_id in self._running:
            return []
        is_agent = kind == "local_agent"
        agent = agent or call.input.get("subagent_type")
        about = known(task_id=task_id, task_type=kind, subagent_type=agent, description=_subject(call))
        self._running[task_id] = _Task(call, known(**about, start_time=now_ms), background)
        of_agent = {"spawn_depth": 1, "prompt": call.input.get("prompt")} if is_agent else {}
        started = Notice("task_started", known(**about, tool_use_id=call.id, is_backgrounded=background, **of_agent))
        return [self._listing(), started] if background else [started]

    def end(self, task_id: str, status: str, now_ms: int | None, summary: str | None = None) -> list[Notice]:
        if not (task := self._running.pop(task_id, None)):
            return []
        duration_ms, is_agent = task.duration_ms(now_ms), task.about.get("task_type") == "local_agent"
        outcome = {
            "status": "stopped" if status == "killed" else status,
            "output_file": task.output_file,
            "summary": summary or task.about["description"],
            **({"usage": self._counts(task, duration_ms)} if is_agent else {"duration_ms": duration_ms}),
        }
        updated = Notice("task_updated", {"task_id": task_id, "patch": known(status=status, end_time=now_ms)})
        ended = Notice("task_notification", known(**task.ids, **outcome))
        return [updated, ended, self._listing()] if task.in_background else [updated, ended]

    def end_foreground(self, now_ms: int) -> list[Notice]:
        """End the tasks that are not in the background. Call this after a turn: an interrupt can leave a call open."""
        self._calls.clear()
        left = [task_id for task_id, task in self._running.items() if not task.in_background]
        return [notice for task_id in left for notice in self.end(task_id, "killed", now_ms)]

    def _counts(self, task: _Task, duration_ms: int | None) -> Json | None:
        counts = {"total_tokens": task.tokens, "tool_uses": len(task.calls), "duration_ms": duration_ms}
        return None if task.tokens is None else counts

    def _listing(self) -> Notice:
        tasks = [task.about for task in self._running.values() if task.in_background]
        return Notice("background_tasks_changed", {"tasks": tasks})
