"""The notices that go between a conversation's events, each in its place.

The debug log is usually ahead of the transcript. So what it tells waits for a later row, or until the rows that go
before it must have been written.
"""

from collections import deque

from pty_claude._claude.log.log_notices import ALWAYS_TOLD, COMPACTING
from pty_claude._claude.log.long_commands import COMMAND_IS_LONG
from pty_claude._claude.records import row_notices, rows, transcript
from pty_claude._claude.records.task_notices import TaskNotices
from pty_claude._codec import known
from pty_claude._engine.core.context import Context, Part
from pty_claude._engine.core.waits import Patience
from pty_claude._events import Event, Message, ModelAsked, Notice, TurnEnded
from pty_claude._system.clock import timestamp


class Notices(Part):
    """Only a call that prints events gets any."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._are_wanted = context.call.prints_events
        self.logged: deque[tuple[str, Notice]] = deque()  # each with the time that the rows must reach first
        self.tasks = TaskNotices()
        self._early: list[Notice] = []  # from the hooks of a prompt, which print mode has after `init`
        self._is_compacting = False
        self._compacted_at = ""

    def due(self, everything: bool) -> list[Notice]:
        """`everything` says that Claude Code has exited."""
        if everything:
            return self._logged_until("Z") + self.tasks.end_background(self._now_ms)
        if not self.logged:
            return []
        return self._logged_until(timestamp(self.context.unix_time - Patience.ROWS_BEFORE_A_NOTICE.seconds))

    @property
    def _now_ms(self) -> int:
        return round(self.context.unix_time * 1000)

    def _logged_until(self, moment: str) -> list[Notice]:
        notices = []
        # A line with a time in the future is from before the clock was set back.
        while self.logged and not moment < self.logged[0][0] <= timestamp(self.context.unix_time):
            at, notice = self.logged.popleft()
            if notice == COMPACTING:
                if self.turns.running and not self._is_compacting and at > self._compacted_at:
                    self._is_compacting = True
                    notices.append(notice)
            elif notice.subtype == COMMAND_IS_LONG:
                notices += self.tasks.start_command(**notice.fields)
            elif self.context.call.hook_events or notice.fields.get("hook_event") in (None, *ALWAYS_TOLD):
                notices.append(notice)
        return notices

    def before_row(self, row: rows.Row) -> list[Notice]:
        if not self._are_wanted:
            return []
        notices = self._logged_until(row.time) if row.time else []
        if isinstance(row, rows.Queued | rows.TasksEnded):
            notices += self.tasks.told_in(row)
        elif isinstance(row, rows.ApiError):  # it has the time of its request, and a compaction can have failed since
            tried = [at for at, notice in self.logged if notice == COMPACTING]
            notices += (self._logged_until(tried[0]) if tried else []) + self._end_failed_compaction()
        elif isinstance(row, rows.Compacted):
            if not self._is_compacting:
                notices.append(COMPACTING)
            notices.append(Notice("status", {"status": None, "compact_result": "success"}))
            self._is_compacting, self._compacted_at = False, row.time or ""
        elif turn := self.turns.current:
            (notices if turn.requested else self._early).extend(row_notices.remarks(row, turn.requested))
        return notices

    def _end_failed_compaction(self, error: str | None = None) -> list[Notice]:
        was_compacting, self._is_compacting = self._is_compacting, False
        fields = {"status": None, "compact_result": "failed", **known(compact_error=error)}
        return [Notice("status", fields)] if was_compacting else []

    def after_row(self, row: rows.Row) -> list[Notice]:
        """A turn's first request can be recorded before its prompt, and then counts with that."""
        turn = self.turns.current
        if not (self._are_wanted and self.context.call.deltas and turn and turn.requested):
            return []
        asks = not transcript.is_retry(row) if isinstance(row, rows.RequestSent) else row.id == turn.row_id
        return [Notice("status", {"status": "requesting"})] if asks else []

    def around(self, event: Event) -> list[Event]:
        if self._are_wanted and isinstance(event, Message):
            turn = self.turns.current or self.turns.last
            denied = row_notices.denials(event, turn.denials if turn else (), bool(self.context.call.prompt_tool))
            return [*self.tasks.before(event), *denied, event, *self.tasks.after(event)]
        if isinstance(event, ModelAsked):
            return [event, *self._take_early()]
        if self._are_wanted and isinstance(event, TurnEnded):
            unfinished = self._end_failed_compaction(event.turn.text if event.turn.command == "compact" else None)
            return [*self.tasks.end_foreground(self._now_ms), *unfinished, *self._take_early(), event]
        return [event]

    def _take_early(self) -> list[Notice]:
        early, self._early = self._early, []
        return early

    def of_stopped(self, tasks: tuple[str, ...]) -> list[Notice]:
        return [notice for task in tasks for notice in self.tasks.end(task, "killed", self._now_ms)]
