"""The core's one door. The package's docstring has its theory of operation."""

from dataclasses import replace
from typing import Any

from pty_claude._claude.cli import commands
from pty_claude._claude.log.entries import Entry, Kind
from pty_claude._claude.records.status import Activity, Status
from pty_claude._engine.core import inputs
from pty_claude._engine.core.context import Context, Phase
from pty_claude._engine.core.gate.gate import Gate
from pty_claude._engine.core.hooks import Hooks
from pty_claude._engine.core.inbox.inbox import Inbox
from pty_claude._engine.core.lifecycle import Lifecycle
from pty_claude._engine.core.outputs import Answer, Emit, Output
from pty_claude._engine.core.requests import Requests
from pty_claude._engine.core.scheduler import Cancelled, Steps, Task
from pty_claude._engine.core.state import State
from pty_claude._engine.core.timeline.timeline import Awaited, Timeline
from pty_claude._engine.core.turns.stages import Stage
from pty_claude._engine.core.waits import Delay
from pty_claude._events import Delta, Event, TurnEnded, TurnStarted


class Core:
    """The parts, wired together. One is made for each session, from its first `Started`."""

    def __init__(self, started: inputs.Started, now: inputs.Instant) -> None:
        self.context = context = Context(started, now, self._emit)
        self._turns, self._module = context.turns, context.module
        self._turns.waits_for_reset = started.call.waits_for_reset
        self.gate = gate = Gate(context)
        self.timeline = timeline = Timeline(context, gate.display)
        self.inbox = inbox = Inbox(context, gate, timeline)
        self._hooks = Hooks(context, gate, timeline, inbox)
        self._lifecycle = Lifecycle(context, gate, inbox)
        self._requests = Requests(context, gate, inbox, self._lifecycle, lambda: self.state)
        self._answering: dict[int, Task[Any]] = {}
        if started.first and started.plan.prompt_on_stdin:
            self._turns.note_sent(started.first, context.now)
        elif started.first:
            inbox.prompts.add(started.first)

    def receive(self, given: inputs.Input, now: inputs.Instant) -> list[Output]:
        """A reading is only noted. Any other input is acted on, together with the readings before it."""
        context = self.context
        context.now, context.unix_time = now
        self._turns.note_clock(context.unix_time, context.now)
        try:
            if isinstance(given, inputs.Reading):
                self._note(given)
            else:
                self._take(given)
                self._settle(may_time_out=False)
        except Exception as error:
            context.fail(error)
            while context.scheduler.advance(context.now, may_time_out=False):
                pass
        outputs, context.outputs = context.outputs, []
        return outputs

    def _note(self, reading: inputs.Reading) -> None:
        context = self.context
        match reading:
            case inputs.Screen():
                context.screen = reading
                self._turns.note_person(reading.person.has_typed, reading.person.cancelled_at)
            case Status():
                context.status = reading
                context.capabilities.saw_status(reading)
                if reading.session_id != context.facts.session_id:
                    context.learn(session_id=reading.session_id, version=reading.version or context.facts.version)
            case inputs.Transcript():
                if context.transcript.path not in (None, reading.path):
                    self.timeline.begin_transcript()
                    self.timeline.tell(self._turns.end_sleep(context.now))
                    if context.screen.person.has_typed:
                        context.spending.note_other_conversation()
                context.transcript = reading
            case inputs.Recorded():
                self.timeline.add(reading)
            case inputs.Logged(entries):
                for entry in entries:
                    self._note_entry(entry)

    def _note_entry(self, entry: Entry) -> None:
        if entry.kind is Kind.NOTICE:
            self.timeline.notices.logged.append((entry.time, entry.values[0]))
        elif entry.kind is Kind.LIMITS:
            self.timeline.usage_limits.readings.extend(entry.values)
        else:
            self.context.log.add(entry)

    def _take(self, given: inputs.Input) -> None:
        context = self.context
        match given:
            case inputs.TimePassed():
                self._settle(may_time_out=True)
                if context.phase is Phase.RUNNING and not context.scheduler.failure:
                    self._watch()
            case inputs.HookCalled():
                self._answer(given.number, self._hooks.answer(given), is_a_hook=True)
            case inputs.Requested(number, command):
                self._answer(number, self._requests.carry_out(command), is_a_hook=False)
            case inputs.Abandoned(number) if number in self._answering:
                self._answering[number].cancel()
            case inputs.JobDone():
                context.finish_job(given)
            case inputs.ServerReached(name):
                context.reached_servers.add(name)
            case inputs.Submitted(prompt):
                self.inbox.prompts.add(prompt)
            case inputs.Withdrawn(prompts):
                self.inbox.prompts.withdraw(prompts)
            case inputs.Started():
                context.begin_process(given)
                context.spending.may_start_over()
                for part in (self._module, self.gate, self.timeline, self.inbox.dialogs, self._lifecycle):
                    part.begin_process()
                if self._turns.sent and not given.plan.prompt_on_stdin:  # the last plan had it there
                    self.inbox.prompts.send_again(self._turns.sent)
            case inputs.Exited() if context.phase is Phase.RUNNING:
                context.start(self._lifecycle.on_exit())
            case inputs.Broke(error):
                context.fail(error)
            case inputs.Closing():
                context.phase, context.scheduler.failure, self._module.is_leaving = Phase.CLOSING, None, True
                self.gate.holds.keep_for_good()
                context.cancel_background_work()
            case inputs.Closed(stop, lack_of_room):
                self.timeline.release_everything(lack_of_room)
                self.timeline.tell(self._turns.end_at_exit(stop, context.now))

    def _answer(self, number: int, steps: Steps[object], is_a_hook: bool) -> None:
        context = self.context

        def on_end(task: Task[object]) -> None:
            del self._answering[number]
            error = task.error if isinstance(task.error, Exception) else None
            if error and is_a_hook and context.phase is Phase.RUNNING:
                context.fail(error)
            if not isinstance(task.error, Cancelled):
                context.outputs.append(Answer(number, task.value, error))

        self._answering[number] = context.scheduler.start(steps, on_end)

    def _settle(self, may_time_out: bool) -> None:
        """Go on until everything waits for another input."""
        context = self.context
        while True:
            if context.phase is Phase.RUNNING and not context.scheduler.failure:
                self.timeline.release()
                has_status = bool(context.status and context.status.activity)
                self._turns.note_activity(self._activity(), has_status, context.now)
            if not context.scheduler.advance(context.now, may_time_out):
                return

    def _activity(self) -> Activity:
        """From the status file. If another process has taken that, or the disk is full, from the module or the log."""
        context, status = self.context, self.context.status
        if not (activity := status.activity if status else Activity.STARTING):
            by_log = context.log.turn_is_open and not self.timeline.disk_is_full
            is_busy = self._module.is_in_a_turn if self._module.runs else by_log
            activity = Activity.WAITING if context.screen.dialog else Activity.BUSY if is_busy else Activity.IDLE
        return Activity.BUSY if activity.is_idle and self.timeline.awaited is Awaited.DISPLAY_HOOKS else activity

    def _watch(self) -> None:
        """Draw the conclusions that rest on something not having happened."""
        context, turns = self.context, self._turns
        self.timeline.tell(turns.end_if_quiet(context.now, self._module.runs))
        self.gate.watch()
        if context.screen.person.has_typed:
            self._read_mode_off_screen()
        # What a person has left on the screen costs a waiting prompt an error, and not the session.
        is_shared = context.screen.person.has_typed and context.is_ready
        self.inbox.watch(has_work=turns.running if is_shared else not (turns.last and self._at_rest))

    def _emit(self, event: Event) -> None:
        context = self.context
        if isinstance(event, TurnStarted):
            self.inbox.dialogs.turn_started()
        elif isinstance(event, TurnEnded):
            self.gate.begin_turn()
            self.inbox.dialogs.turn_ended(event.turn)
            if event.turn.command in commands.NEW_SESSION:
                context.spending.may_start_over()
        call = context.call
        may_be_answered = call.attended or call.live or call.waits_for_input or context.screen.person.has_typed
        if may_be_answered and not isinstance(event, Delta):
            self._read_mode_off_screen()
        context.outputs.append(Emit(event, self.state))

    def _read_mode_off_screen(self) -> None:
        """A person's key changes the mode, and so does an answer to a dialog. Only the screen says so."""
        context = self.context
        if context.is_ready and context.screen.mode and not self.gate.holds:
            context.learn(permission_mode=context.screen.mode)

    # What the driver reads

    @property
    def _is_working(self) -> bool:
        return bool(self.inbox.prompts.waiting) or self._turns.running

    @property
    def _at_rest(self) -> bool:
        turns, now = self._turns, self.context.now
        return not (self._is_working or turns.tasks.awaits_wakeup(now)) and (not turns.last or turns.at_rest(now))

    @property
    def _can_exit_before_transcript_flush(self) -> bool:
        context, transcript = self.context, self.context.transcript
        is_plain = context.plan.idle_means_done and not (context.started.is_resumed or transcript.has_subagents)
        runs = self._module.runs
        has_answered = self._turns.last_stop_reason == "end_turn" if runs else context.log.shows_plain_answer
        is_over = has_answered and self._turns.first_looks_over(runs)
        is_plain = is_plain and not (context.screen.person.has_typed or self.inbox.prompts.waiting)
        is_plain = is_plain and not (self._turns.stage is Stage.LIMITED or self._turns.notes.recoveries)
        return is_plain and is_over and bool(transcript.path) and context.capabilities.flushes_on_hangup

    @property
    def state(self) -> State:
        context, turns, facts, person = self.context, self._turns, self.context.facts, self.context.screen.person
        is_in_use = self._is_working or person.is_attached or person.has_draft
        cost = (context.phase is Phase.CLOSING and turns.recorded_cost) or context.spending.so_far()
        return State(
            facts=replace(facts, session_id=context.started.stands_for) if context.started.stands_for else facts,
            cost=cost,
            spent_usd=context.spending.our_part_of(cost.total_usd, context.started.is_resumed),
            transcript=context.transcript.moved_to or context.transcript.path,
            model=self._module.model or facts.model,
            permission_mode=facts.permission_mode or context.plan.mode.likely,
            servers_off=context.call.servers_off,
            started_at=context.status.started_at if context.status else None,
            ready=context.is_ready,
            failure=context.scheduler.failure,
            dialog=context.dialog,
            attached=person.is_attached,
            limited_until=turns.limited_until,
            waiting=tuple(self.inbox.prompts.waiting),
            prompt_is_unrecorded=bool(turns.sent),
            turn=turns.current,
            last_turn=turns.last,
            working=self._is_working,
            background=tuple(turns.tasks.running.values()),
            awaits_wakeup=turns.tasks.awaits_wakeup(context.now),
            at_rest=self._at_rest,
            is_unused=not (turns.running or turns.last or context.transcript.path),
            may_restart=not is_in_use and self._requests.resumption.loses_nothing,
            can_exit_before_transcript_flush=self._can_exit_before_transcript_flush,
        )

    @property
    def ignores_painting(self) -> bool:
        """In a long request or tool run, news comes by the files and the hooks. What is painted is the spinner."""
        context = self.context
        is_busy = bool(context.status and context.status.activity is Activity.BUSY) and context.phase is Phase.RUNNING
        has_keys = self.inbox.keyboard.owner or context.screen.person.is_attached
        return is_busy and not has_keys and self._turns.quiet_for(context.now) > Delay.LONG_WORK.seconds

    @property
    def deadline(self) -> float:
        """When the driver must look again, if nothing wakes it before."""
        context = self.context
        is_idle = context.is_ready and context.phase is Phase.RUNNING and self._turns.activity.is_idle
        if self.gate.evidence.awaited_lines:
            tick = Delay.LOG_POLL
        elif is_idle and self._turns.limited_until and not context.screen.person.is_attached:
            tick = Delay.SLEEPING_TICK
        elif is_idle and not (self._is_working or context.screen.person.is_attached):
            tick = Delay.RESTING_TICK
        else:
            tick = Delay.SLOW_TICK if self.ignores_painting else Delay.TICK
        return min(context.now + tick.seconds, context.scheduler.deadline)
