"""Tell when a command in the foreground becomes a task, which is when Claude Code first reports its progress.

The log names a call at its start and its end. Its line about progress names none, but Claude Code looks at all commands
at one moment, and then reports on each that has run for two seconds.
"""

import re
from collections.abc import Callable

from pty_claude._events import Notice
from pty_claude._system.clock import seconds_of

_CALL = re.compile(rb"\[Stall\] tool_dispatch_(start|end) tool=(?:Bash|PowerShell) toolUseId=(\S+)")
_PROGRESS = b"[engine] yield-twin tool_progress"
_WATCHED_AFTER_S = 2
_LOOKED_UP_AFTER_S = 1  # by then the files of the quick commands beside it are gone
_FILE_CLOCK_S = 0.01  # the time of a file can be this far behind
COMMAND_IS_LONG = "command_is_long"  # a notice of ours, which the call's row turns into `task_started`


class LongCommands:
    """Give it the lines of one log in their order."""

    def __init__(self, births: Callable[[], dict[str, float]]) -> None:
        """`births` gives the time at which each running command's file was made, by its task's id."""
        self._births = births
        self._started: dict[str, float] = {}  # the calls that run and are no tasks yet, each with its Unix time
        self._task_ids: dict[str, str] = {}  # by call
        self._claimed: set[str] = set()

    def told_by(self, time: str, line: bytes) -> list[Notice]:
        if found := _CALL.match(line):
            if found[1] == b"start":
                self._started[found[2].decode()] = seconds_of(time)
            else:
                self._started.pop(found[2].decode(), None)
        if not line.startswith(_PROGRESS):
            return []
        now = seconds_of(time)
        self.look_up_ids(now)
        long = [call_id for call_id in self._task_ids if now - self._started.get(call_id, now) >= _WATCHED_AFTER_S]
        return [self._notice(call_id) for call_id in long]

    def _notice(self, call_id: str) -> Notice:
        start_ms = round(self._started.pop(call_id) * 1000)
        about = {"call_id": call_id, "task_id": self._task_ids.pop(call_id), "start_ms": start_ms}
        return Notice(COMMAND_IS_LONG, about)

    def look_up_ids(self, now: float) -> None:
        """Call this often: a command can end, and its file go, before we have read that it is a task."""
        self._task_ids = {call_id: task for call_id, task in self._task_ids.items() if call_id in self._started}
        unnamed = {call_id: at for call_id, at in self._started.items() if call_id not in self._task_ids}
        if not any(now - at >= _LOOKED_UP_AFTER_S for at in unnamed.values()):
            return
        files = sorted((born, task) for task, born in self._births().items())
        for call_id, at in unnamed.items():  # commands make their files in the order in which they start
            free = (task for born, task in files if born >= at - _FILE_CLOCK_S and task not in self._claimed)
            if now - at >= _LOOKED_UP_AFTER_S and (task := next(free, None)):
                self._task_ids[call_id] = task
                self._claimed.add(task)
