"""Which scheduled prompts may run. Print mode runs a wakeup, and while its stdin is open the session's own jobs."""

from __future__ import annotations

from pty_claude._claude.cli.call import Call
from pty_claude._engine.evidence import Source
from pty_claude._values import ToolCall

_NO_WAKEUPS = "No wakeup can be scheduled in this run, since the project's saved schedule would then run as well."


class Schedules:
    def __init__(self, call: Call, source: Source) -> None:
        self._call, self._source = call, source
        self._jobs = 0
        self._has_made_jobs = self._has_wakeup = False

    def note(self, call: ToolCall) -> None:
        self._has_made_jobs |= call.name == "CronCreate"
        self._has_wakeup |= call.name == "ScheduleWakeup"
        self._jobs = max(0, self._jobs + (call.name == "CronCreate") - (call.name == "CronDelete"))

    @property
    def has_jobs(self) -> bool:
        return bool(self._jobs)

    @property
    def _finds_saved_ones(self) -> bool:
        """A checkout can bring one in the middle of a run."""
        return not self._has_made_jobs and self._source.config.has_saved_schedule

    @property
    def must_pause(self) -> bool:
        """Between turns, which is when a scheduled prompt runs."""
        return self._finds_saved_ones or (self._has_made_jobs and not (self._call.live or self._has_wakeup))

    def denial(self, call: ToolCall) -> str | None:
        """The model would count on a wakeup that never comes."""
        is_wakeup = call.name == "ScheduleWakeup" and not call.input.get("stop")
        return _NO_WAKEUPS if is_wakeup and self._finds_saved_ones else None
