"""From Claude Code's files to the front end: each row goes to the turns, and what comes of it goes out in order."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from pty_claude._claude.hooks.description import Description, described
from pty_claude._claude.hooks.hook_calls import Priced
from pty_claude._claude.launch.launch import Launch
from pty_claude._claude.records import transcript, usage
from pty_claude._claude.records.reply_ids import ReplyIds
from pty_claude._claude.records.status import Activity
from pty_claude._engine import observations as seen
from pty_claude._engine.archive import Archive
from pty_claude._engine.link import Link
from pty_claude._engine.narrator import Narrator
from pty_claude._engine.observations import Recorded
from pty_claude._engine.program import Program
from pty_claude._engine.quota import Quota
from pty_claude._engine.turns import Turns
from pty_claude._events import Event, TurnEnded
from pty_claude._system.clock import awake
from pty_claude._values import Facts

if TYPE_CHECKING:
    from pty_claude._engine.report import Report

_SILENT_S = 1.0


class Feed:
    link: Link  # it reports here, so it is made afterwards

    def __init__(self, launch: Launch, program: Program, turns: Turns, tell: Callable[[Event], None]) -> None:
        call = launch.call
        self._capabilities, self._program, self._turns, self._tell = launch.capabilities, program, turns, tell
        self._facts = Facts(cwd=launch.config.cwd)
        self._logs_limits = launch.plan.logs_limits
        self._quota = Quota(lambda: program.log.take_readings())
        self.narrator = Narrator(call, turns, lambda: program.log.take_notices()) if call.prints_events else None
        mirrors = call.arguments.has("--session-mirror")
        self.archive = Archive(launch.resumed, launch.resumed_length, mirrors, launch.aftercare.note_name)
        self._reply_ids = ReplyIds()
        self.shell_folder: str | None = None  # as the last row has it

    @property
    def facts(self) -> Facts:
        return self._facts

    def change(self, **facts: Any) -> None:
        self._facts = replace(self._facts, **facts)

    def learn(self, said: Description | Priced) -> None:
        if isinstance(said, Priced):
            self.change(model_limits=usage.with_limit(self._facts.model_limits, said.model, contextWindow=said.window))
        else:
            self._facts = described(self._facts, said)

    def learn_mode(self, mode: str) -> None:
        if mode != self._facts.permission_mode:
            self.change(permission_mode=mode)

    def read(self, now: float, report: Report | None, last_time: bool = False) -> None:
        program, narrator = self._program, self.narrator
        status = program.read_status()
        if status and status.session_id != self._facts.session_id:
            self.change(session_id=status.session_id, version=status.version or self._facts.version)
        activity = program.activity(bool(self._turns.current), now)
        awaits_headers = self._logs_limits and self.link.module.runs and not last_time
        read = self._quota.admit(program.read_rows(now, last_time), now, awaits_headers)
        self._take(self.link.rescue.new(read), activity, report, last_time)
        self._rescue(activity, now, report, last_time)
        if last_time:
            program.room.conclude(program.transcript, self.link.rescue.rows_are_missing)
        if narrator and self._facts.session_id:
            self._emit(narrator.due(everything=last_time))
        self._mirror(last_time)
        self.observe(seen.ClockRead(time.time()))

    def _rescue(self, activity: Activity, now: float, report: Report | None, last_time: bool) -> None:
        """Go on from the module's copies where the transcript cannot be written."""
        program, rescue, turns = self._program, self.link.rescue, self._turns
        is_silent = turns.running and not activity.is_occupied and turns.quiet_for(now) > _SILENT_S
        is_suspect = rescue.is_overdue(now) or is_silent or (last_time and turns.running)
        lack = program.room.look(program.transcript, now, at_once=last_time) if is_suspect else None
        if is_suspect:
            self.observe(seen.RoomChecked(lack))
        if self.link.holds_rows and not last_time:
            return
        for recorded in rescue.take(now, bool(lack), last_time):
            program.warn_of_lost_rows()
            self._take([recorded], activity, report, last_time)
            if self.link.holds_rows and not last_time:
                return

    def _take(self, new: list[Recorded], activity: Activity, report: Report | None, last_time: bool) -> None:
        narrator, deltas, rewording = self.narrator, self.link.deltas, self.link.rewording
        ours = self._program.ours(new, self._turns.sent)
        numbered = [each if each.subagent else Recorded(self._reply_ids.numbered(each.row)) for each in ours]
        read = rewording.admit(numbered, last_time)
        self.observe(seen.ActivitySeen(Activity.BUSY if activity.is_idle and rewording.holds_rows else activity))
        self._emit(deltas.due())
        for recorded in deltas.admit(read, last_time):
            if report:
                report.note("transcript", transcript.label(recorded.row))
            self._capabilities.saw_row(recorded.row)
            if not recorded.subagent:
                self._facts = transcript.learned(self._facts, recorded.row)
                self.shell_folder = transcript.folder_at(recorded.row) or self.shell_folder
            self._emit(narrator.before_row(recorded) if narrator else ())
            self.observe(recorded)
            self._emit(narrator.after_row(recorded) if narrator else ())
        self._emit(deltas.due())

    def _mirror(self, last_time: bool = False) -> None:
        if last_time or not self._turns.sent:  # a prompt that is on its way has not been given the caller's id yet
            self._emit(self.archive.news(self._program.transcript))

    def observe(self, observation: seen.Observation) -> None:
        events, narrator = self._turns.observe(observation, awake()), self.narrator
        if narrator and isinstance(observation, seen.TasksStopped):
            events += narrator.stopped(observation.ids)
        self._emit(each for event in events for each in (narrator.around(event) if narrator else [event]))

    def _emit(self, events: Iterable[Event]) -> None:
        for event in events:
            earlier: list[Event] = [*self.link.on_event(event), *self._quota.before(event)]
            for each in earlier:
                self._tell(each)
            if isinstance(event, TurnEnded):
                self._mirror()
            self._tell(event)
