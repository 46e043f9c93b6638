"""What will start a turn: the end of a command or an agent in the background, and a scheduled wakeup."""

from pty_claude._claude.records import rows, tools
from pty_claude._engine.core.waits import Patience
from pty_claude._values import BackgroundTask, ToolCall


class BackgroundTasks:
    """True while any runs."""

    def __init__(self) -> None:
        self.running: dict[str, BackgroundTask] = {}  # by id
        self.were_any = False  # or any wakeup, in this session
        self._wakeup: float | None = None  # as a Unix time
        self._due_since: float | None = None  # when we saw the wall clock pass it, on our own clock

    def __bool__(self) -> bool:
        return bool(self.running)

    @property
    def has_agents(self) -> bool:
        return any(task.is_an_agent for task in self.running.values())

    def has_agent(self, agent_id: str) -> bool:
        return agent_id in self.running

    def awaits_wakeup(self, now: float) -> bool:
        """A wakeup is late only from when we saw it due, so no jump of the wall clock can use up its time."""
        return bool(self._wakeup) and (self._due_since is None or now - self._due_since < Patience.WAKEUP.seconds)

    def set_wakeup(self, unix_time: float | None) -> None:
        self._wakeup, self._due_since = unix_time, None

    def note_clock(self, unix_time: float, now: float) -> None:
        if not self._wakeup or unix_time < self._wakeup:
            self._due_since = None
        elif self._due_since is None:
            self._due_since = now

    def note_results(self, row: rows.ToolResults, call: ToolCall | None) -> None:
        """`call` is the one that the row answers."""
        self.were_any |= bool(row.wakeup or row.started_command or row.started_agent)
        if row.wakeup is not None:
            self.set_wakeup(row.wakeup or None)
        elif task_id := row.started_command or row.started_agent:
            self.running[task_id] = tools.left_running(call, is_agent=not row.started_command)
        else:
            self.end(row.ended_tasks)

    def end(self, tasks: tuple[str, ...]) -> None:
        self.running = {task_id: task for task_id, task in self.running.items() if task_id not in tasks}
