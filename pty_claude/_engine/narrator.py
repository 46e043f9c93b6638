"""The notices that go between a conversation's events, each in its place.

The debug log is usually ahead of the transcript. So what it tells waits for a later row, or until the rows that go
before it must have been written.
"""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable

from pty_claude._claude.cli.call import Call
from pty_claude._claude.log.log_notices import ALWAYS_TOLD, COMPACTING, Logged
from pty_claude._claude.records import row_notices, rows
from pty_claude._claude.records.task_notices import TaskNotices
from pty_claude._engine.observations import Recorded
from pty_claude._engine.turns import Turns
from pty_claude._events import Event, Message, Notice, TurnEnded
from pty_claude._system.clock import timestamp

_TRANSCRIPT_LAG_S = 0.3


class Narrator:
    def __init__(self, call: Call, turns: Turns, take_logged: Callable[[], list[Logged]]) -> None:
        self._call, self._turns, self._take_logged = call, turns, take_logged
        self._logged: deque[Logged] = deque()
        self._is_compacting = False
        self._compacted_at = ""
        self.tasks = TaskNotices()

    def due(self, everything: bool) -> list[Notice]:
        return self._logged_until("Z" if everything else timestamp(time.time() - _TRANSCRIPT_LAG_S))

    def _logged_until(self, moment: str) -> list[Notice]:
        self._logged += self._take_logged()
        notices = []
        now = timestamp(time.time())  # a line with a later time is from before the clock was set back
        while self._logged and not moment < self._logged[0].time <= now:
            at, notice = self._logged.popleft()
            if notice == COMPACTING:
                is_news = bool(self._turns.running) and not self._is_compacting and at > self._compacted_at
                self._is_compacting |= is_news
                notices += [notice] * is_news
            elif self._call.hook_events or notice.fields.get("hook_event") in (None, *ALWAYS_TOLD):
                notices.append(notice)
        return notices

    def before_row(self, recorded: Recorded) -> list[Notice]:
        row = recorded.row
        notices = self._logged_until(row.time) if row.time else []
        if isinstance(row, rows.Queued | rows.TasksEnded):
            notices += self.tasks.told_in(row)
        elif isinstance(row, rows.FellBack):
            notices.append(row_notices.fallback(row))
        elif isinstance(row, rows.Compacted):
            notices += [COMPACTING] * (not self._is_compacting)
            notices.append(Notice("status", {"status": None, "compact_result": "success"}))
            self._is_compacting, self._compacted_at = False, row.time or ""
        return notices

    def after_row(self, recorded: Recorded) -> list[Notice]:
        asks = isinstance(recorded.row, rows.RequestSent) and self._turns.current
        return [Notice("status", {"status": "requesting"})] if asks and self._call.deltas else []

    def around(self, event: Event) -> list[Event]:
        if isinstance(event, Message):
            turn = self._turns.current or self._turns.last
            denied = row_notices.denials(event, turn.denials if turn else (), bool(self._call.prompt_tool))
            return [*self.tasks.before(event), *denied, event, *self.tasks.after(event)]
        if isinstance(event, TurnEnded):
            unfinished, self._is_compacting = [Notice("status", {"status": None})] * self._is_compacting, False
            return [*self.tasks.end_foreground(_now_ms()), *unfinished, event]
        return [event]

    def stopped(self, tasks: tuple[str, ...]) -> list[Notice]:
        """By us."""
        return [notice for task in tasks for notice in self.tasks.end(task, "killed", _now_ms())]


def _now_ms() -> int:
    return round(time.time() * 1000)
