"""What will start a turn: the end of a command or an agent in the background, and a scheduled wakeup."""

from pty_claude._claude.records import rows
from pty_claude._engine.core.waits import Patience


class BackgroundTasks:
    """True while any runs."""

    def __init__(self) -> None:
        self._commands: set[str] = set()
        self._agents: set[str] = set()
        self._wakeup: float | None = None  # as a Unix time
        self._due_since: float | None = None  # when we saw the wall clock pass it, on our own clock

    def __bool__(self) -> bool:
        return bool(self._commands or self._agents)

    @property
    def has_agents(self) -> bool:
        return bool(self._agents)

    def has_agent(self, agent_id: str) -> bool:
        return agent_id in self._agents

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

    def note(self, row: rows.ToolResults | rows.TasksEnded) -> None:
        if isinstance(row, rows.ToolResults) and row.wakeup is not None:
            self.set_wakeup(row.wakeup or None)
        elif isinstance(row, rows.ToolResults) and row.started_command:
            self._commands.add(row.started_command)
        elif isinstance(row, rows.ToolResults) and row.started_agent:
            self._agents.add(row.started_agent)
        else:
            self.end(row.ended_tasks)

    def end(self, tasks: tuple[str, ...]) -> None:
        self._commands.difference_update(tasks)
        self._agents.difference_update(tasks)
