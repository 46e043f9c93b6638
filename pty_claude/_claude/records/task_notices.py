"""Print mode's events about subagents and commands, from the rows that tell of them."""

from dataclasses import dataclass, field

from pty_claude._claude.files import as_object
from pty_claude._claude.records import rows, tools, transcript, usage
from pty_claude._codec import Json, known
from pty_claude._events import Message, Notice
from pty_claude._system.clock import seconds_of
from pty_claude._values import Text, ToolCall, ToolResult

_TASK_AFTER_MS = 3000  # by then a command in the foreground has become a task


def _ms(stamp: str | None) -> int | None:
    return round(seconds_of(stamp) * 1000) if stamp else None


def _subject(call: ToolCall) -> str:
    return tools.subject_of(call.input) or call.name


def _tag(name: str, text: str) -> str | None:
    found = transcript.first_tagged(name, text)
    return found and found.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


@dataclass
class _Task:
    """A subagent or a command that runs."""

    call: ToolCall
    about: Json  # as the list of background tasks has it
    in_background: bool
    output_file: str = ""
    last_words: str = ""
    tokens: int | None = None
    calls: set[str] = field(default_factory=set)

    @property
    def ids(self) -> Json:
        owned = {"owned_by_subagent": True} if "parent_task_id" in self.about and not self.is_agent else {}
        return {"task_id": self.about["task_id"], "tool_use_id": self.call.id, **owned}

    @property
    def is_agent(self) -> bool:
        return self.about.get("task_type") == "local_agent"

    def duration_ms(self, now_ms: int | None) -> int | None:
        return max(0, now_ms - self.about["start_time"]) if now_ms and "start_time" in self.about else None


class TaskNotices:
    """Makes the notices for the main thread's tasks, and for the commands of its subagents."""

    def __init__(self) -> None:
        self._calls: dict[str, ToolCall] = {}  # that have no result yet
        self._makers: dict[str, str] = {}  # by the id of such a call, the subagent that has made it
        self._unrecorded: dict[str, tuple[str, int]] = {}  # long commands by call, while their reply goes on
        self._running: dict[str, _Task] = {}

    def runs(self, task_id: str) -> bool:
        return task_id in self._running

    def before(self, message: Message) -> list[Notice]:
        record, now_ms = message.record, _ms(message.record.get("timestamp"))
        agent, notices = record.get("agentId") if message.parent else None, []
        starter = self._calls.get(message.parent or "")
        if agent and starter and tools.is_agent(starter):
            notices += self._start(agent, starter, "local_agent", message.background, now_ms, message.agent_type)
        for block in message.blocks:
            if isinstance(block, ToolCall) and not (message.parent and tools.is_agent(block)):
                self._calls[block.id] = block
                self._makers |= {block.id: agent} if agent else {}
            elif isinstance(block, ToolResult) and block.call_id in self._calls:
                notices += self._at_result(block, record, now_ms)
                self._makers.pop(block.call_id, None)
        return notices

    def start_command(self, call_id: str, task_id: str, start_ms: int) -> list[Notice]:
        """The command has run for so long that it is a task, while its call still waits for it."""
        if call := self._calls.get(call_id):
            return self._start(task_id, call, "local_bash", False, start_ms, None)
        self._unrecorded[call_id] = task_id, start_ms
        return []

    def after(self, message: Message) -> list[Notice]:
        late = [call_id for call_id in self._unrecorded if call_id in self._calls]
        started = [notice for call_id in late for notice in self.start_command(call_id, *self._unrecorded.pop(call_id))]
        return self._progress(message) + started

    def _progress(self, message: Message) -> list[Notice]:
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

    def _at_result(self, result: ToolResult, record: Json, now_ms: int | None) -> list[Notice]:
        call, outcome = self._calls.pop(result.call_id), as_object(record.get("toolUseResult"))
        own = next((key for key, task in self._running.items() if task.call is call), "")
        command, agent = transcript.started_in_background(outcome)
        if task_id := command or agent:
            kind = "local_bash" if command else "local_agent" if outcome.get("agentId") else outcome.get("taskType")
            notices = self.end(own, "completed", now_ms) if own != task_id else []  # we took another's id for it
            if now_ms and (waited_ms := outcome.get("timedOutAfterMs") or 0) >= _TASK_AFTER_MS:
                notices += self._start(task_id, call, kind, False, now_ms - waited_ms, None)  # if the log has not told
            notices += self._move_to_background(task_id) or self._start(task_id, call, kind, True, now_ms, None)
            self._running[task_id].output_file = outcome.get("outputFile") or outcome.get("backgroundOutputPath") or ""
            return notices
        if call.name == "TaskStop" and not result.is_error:
            return self.end(outcome.get("task_id", ""), "killed", now_ms)
        if not own:
            return []
        was_stopped = "toolDenialKind" in record or "interrupted" in result.text[:80]
        status = "completed" if not result.is_error else "killed" if was_stopped else "failed"
        said = self._running[own].last_words if not result.is_error else ""
        return self.end(own, status, now_ms, (said or result.text) if self._running[own].is_agent else None)

    def _move_to_background(self, task_id: str) -> list[Notice]:
        task = self._running.get(task_id)
        if not task or task.in_background:
            return []
        task.in_background = True
        return [self._listing(), Notice("task_updated", {"task_id": task_id, "patch": {"is_backgrounded": True}})]

    def _start(
        self, task_id: str, call: ToolCall, kind: str | None, background: bool, now_ms: int | None, agent: str | None
    ) -> list[Notice]:
        if task_id in self._running:
            return []
        agent, maker = agent or call.input.get("subagent_type"), self._makers.get(call.id)
        about = known(task_type=kind, subagent_type=agent, description=_subject(call), parent_task_id=maker)
        task = self._running[task_id] = _Task(call, known(task_id=task_id, **about, start_time=now_ms), background)
        of_agent = {"spawn_depth": 1, "prompt": call.input.get("prompt")} if task.is_agent else {}
        started = Notice("task_started", known(**task.ids, **about, is_backgrounded=background, **of_agent))
        return [self._listing(), started] if background else [started]

    def end(self, task_id: str, status: str, now_ms: int | None, summary: str | None = None) -> list[Notice]:
        if not (task := self._running.pop(task_id, None)):
            return []
        # A subagent's commands end with it.
        its_own = [key for key, each in self._running.items() if each.about.get("parent_task_id") == task_id]
        notices = [notice for key in its_own if status != "completed" for notice in self.end(key, "killed", now_ms)]
        duration_ms = task.duration_ms(now_ms)
        outcome = {
            "status": "stopped" if status == "killed" else status,
            "output_file": task.output_file,
            "summary": summary or task.about["description"],
            **({"usage": self._counts(task, duration_ms)} if task.is_agent else {"duration_ms": duration_ms}),
        }
        if task.is_agent or task.in_background:
            patch = known(status=status, end_time=now_ms)
            notices.append(Notice("task_updated", {"task_id": task_id, "patch": patch}))
        notices.append(Notice("task_notification", known(**task.ids, **outcome)))
        return [*notices, self._listing()] if task.in_background else notices

    def end_foreground(self, now_ms: int) -> list[Notice]:
        """End the main thread's tasks that are not in the background. An interrupt can leave a turn's call open."""
        self._makers = {call_id: agent for call_id, agent in self._makers.items() if agent in self._running}
        self._calls = {call_id: call for call_id, call in self._calls.items() if call_id in self._makers}
        left = [key for key, task in self._running.items() if not (task.in_background or task.call.id in self._makers)]
        return [notice for task_id in left for notice in self.end(task_id, "killed", now_ms)]

    def end_background(self, now_ms: int) -> list[Notice]:
        """Claude Code has exited, which has stopped them."""
        left = [task_id for task_id, task in self._running.items() if task.in_background]
        return [notice for task_id in left for notice in self.end(task_id, "killed", now_ms)]

    def _counts(self, task: _Task, duration_ms: int | None) -> Json | None:
        counts = {"total_tokens": task.tokens, "tool_uses": len(task.calls), "duration_ms": duration_ms}
        return None if task.tokens is None else counts

    def _listing(self) -> Notice:
        tasks = [task.about for task in self._running.values() if task.in_background]
        return Notice("background_tasks_changed", {"tasks": tasks})
