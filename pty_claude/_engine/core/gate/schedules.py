"""Which scheduled prompts may run. Print mode runs a wakeup, and while its stdin is open the session's own jobs."""

from pty_claude._engine.core.context import Part
from pty_claude._engine.core.outputs import Lookups
from pty_claude._values import ToolCall

_NO_WAKEUPS = "No wakeup can be scheduled in this run, since the project's saved schedule would then run as well."


class Schedules(Part):
    """Follows the model's calls of the tools for schedules."""

    jobs = 0
    _has_made_jobs = _has_wakeup = False

    def note(self, call: ToolCall) -> None:
        self._has_made_jobs |= call.name == "CronCreate"
        self._has_wakeup |= call.name == "ScheduleWakeup"
        self.jobs = max(0, self.jobs + (call.name == "CronCreate") - (call.name == "CronDelete"))

    async def _finds_saved_ones(self) -> bool:
        """A checkout can bring a saved schedule in the middle of a run."""
        return not self._has_made_jobs and await self.context.do(Lookups.has_saved_schedule)

    async def must_pause(self) -> bool:
        """Whether the scheduler is to be off between turns, which is when a scheduled prompt runs."""
        runs_own_jobs = self.context.call.live or self._has_wakeup
        return (self._has_made_jobs and not runs_own_jobs) or await self._finds_saved_ones()

    async def denial(self, call: ToolCall) -> str | None:
        """The model must not count on a wakeup that never comes."""
        is_wakeup = call.name == "ScheduleWakeup" and not call.input.get("stop")
        return _NO_WAKEUPS if is_wakeup and await self._finds_saved_ones() else None
