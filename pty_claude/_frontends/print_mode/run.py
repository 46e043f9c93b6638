"""One run of print mode, from the spawn to the exit code."""

import asyncio
import dataclasses
import os
import signal
import time
from collections.abc import Awaitable, Callable
from enum import Enum, auto
from functools import cached_property

from pty_claude._engine.session import Frontend, Session
from pty_claude._engine.spawn import Spawn
from pty_claude._errors import TIMED_OUT, ClaudeError, PtyClaudeError
from pty_claude._events import Event, LimitsChanged, Message, Notice, PromptJoined, Stored, TurnEnded, TurnStarted
from pty_claude._frontends.print_mode import printer
from pty_claude._frontends.print_mode.background import BackgroundWait
from pty_claude._frontends.print_mode.events import Events
from pty_claude._frontends.print_mode.interventions import folded
from pty_claude._frontends.print_mode.signals import SIGNALS, Signalled, raise_on_signals
from pty_claude._sessions.host.notifier import Notifier
from pty_claude._sessions.host.run_host import RunHost
from pty_claude._sessions.host.run_person import Action, steering_in
from pty_claude._system.clock import awake
from pty_claude._system.files.spool import Spool
from pty_claude._values import Decision, Facts, PermissionRequest, Turn
from pty_claude._wire import print_output

_CLOSED = ClaudeError("a person has closed the run")
_CANCELS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, _CLOSED)


class _Share(Enum):
    """What the caller gets of a turn."""

    ALL = auto()
    FOLDED = auto()  # a person carries on the caller's turn, whose result is still to come
    NONE = auto()  # a person's turn between two of the caller's, which would be taken for the next answer


class Run(Frontend):
    """A run with one prompt. It holds back results where print mode does, and works out why it has ended."""

    session: Session

    def __init__(self, spawn: Spawn) -> None:
        self.spawn, self.call = spawn, spawn.call
        self.printer = printer.Printer(lambda: spawn.call, time.monotonic(), lambda: self.facts)
        self._held: list[Turn] = []  # ended, with their results not yet printed
        self.events = Events(spawn, self.printer.event, lambda: self.facts)
        self._heard_at = awake()
        self._waits_for_agents = False
        self._host: RunHost | None = None  # from when the call has come
        self._share = _Share.ALL  # of the turn that runs
        self._causes: list[printer.Cause] = []
        self._close_status_line: Callable[[], None] = lambda: None
        self.input_ended_at = None if self.call.live else awake()  # until then a message may come

    def to_the_end(self, wait_for_a_call: Callable[[Session], Awaitable[None]] | None = None) -> int:
        self._wait_for_a_call = wait_for_a_call
        spool = Spool(self.spawn.folder, self.printer.send) if self.printer.streams else None
        if spool:
            self.printer.write = spool.write
        self._notifier = Notifier()
        loop = asyncio.new_event_loop()  # never closed: the process ends with the run
        cause, unfinished = loop.run_until_complete(self._run())
        raise_on_signals()  # a reader that never reads must not make us deaf
        try:
            code = self.printer.conclude(cause, unfinished, self.session.state.cost)
            if code < 128:
                self.tell_state(is_over=True)
                code = max(code, self._tell_of_lost_writes())
            self._leave_record(cause, code or int(bool(self.printer.lost)))
            if spool and code < 128:
                spool.flush()
        except Signalled as late:
            code = TIMED_OUT if late.number == signal.SIGALRM else 128 + late.number
            self._leave_record(cause, code)
            return code
        return self.printer.exit_code(code)

    def _leave_record(self, cause: printer.Cause, code: int) -> None:
        host, self._host = self._host, None
        if not host:
            return
        if cause in _CANCELS:  # an SDK ends a call that is idle with a signal too
            host.finish(code, None, was_cancelled=self._was_cut_short)
        else:
            stop = self.printer.stop_for(cause)
            host.finish(code, stop.message if stop else None, was_cancelled=False)

    def _tell_of_lost_writes(self) -> int:
        """Report a transcript that was not saved, and return the least exit code. A stream gets an event instead."""
        if not (lost := self.spawn.lost_writes):
            return 0
        printer.warn(f"Error: {lost.message}")
        if self.printer.streams:
            notice = Notice("session_writes_lost", lost.fields(self.facts.session_id))
            self.printer.event(print_output.notice(notice, self.facts))
        return int(not self.printer.streams)

    async def _run(self) -> tuple[printer.Cause, bool]:
        loop = asyncio.get_running_loop()
        self.session = session = self.spawn.session(self)
        self._working = work = asyncio.create_task(self._work())
        for number in SIGNALS:
            if signal.getsignal(number) != signal.SIG_IGN:
                loop.add_signal_handler(number, self._end_with, number)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, SIGNALS)
        if self.call.silence_ms:
            watching = asyncio.create_task(self._wait_for_silence(self.call.silence_ms))
            watching.add_done_callback(lambda task: self._end_with(task.result()))
        await asyncio.wait([work])
        error = None if work.cancelled() else work.exception()
        cause = self._causes[0] if work.cancelled() else error if isinstance(error, Exception) else None
        if self._person_has_quit:
            cause = None
        self._was_cut_short = session.state.working or not (self.call.live or session.state.last_turn)
        self._close_status_line()
        if self._host:
            self._host.begin_closing()
        before = session.state.last_turn
        if cause is None and session.state.background and self._has_waited_enough:
            printer.warn(self._background.complaint(session.state.background))
        out_of_time = cause == signal.SIGALRM or isinstance(cause, printer.SilenceError)
        full = self.spawn.full_disks() if isinstance(cause, Exception) or session.state.prompt_is_unrecorded else []
        await session.close(self.printer.stop_for(cause), hurried=out_of_time)
        if error and not isinstance(error, PtyClaudeError | OSError):
            raise error
        if cause is None and session.state.prompt_is_unrecorded:
            cause = ClaudeError("Claude Code went idle, but the prompt never appeared in its transcript")
        last = session.state.last_turn
        if cause is None and not (last or self.call.live):
            cause = ClaudeError("Claude Code went idle without an answer")
        if type(cause) is ClaudeError and full:
            first, newline, rest = str(cause).partition("\n")
            cause = ClaudeError(f"{first.rstrip('.:')} ({'; '.join(full)}){newline}{rest}")
        if cause not in (signal.SIGTERM, signal.SIGHUP):
            self.release_results()
        told = last is not before and last and last.stop
        return cause, not told and (cause != signal.SIGINT or not self.call.live or session.state.working)

    def _end_with(self, cause: printer.Cause) -> None:
        self._causes.append(cause)
        asyncio.get_running_loop().call_soon(self._working.cancel)

    async def _work(self) -> None:
        if self._wait_for_a_call:
            await self.session.start()
            await self._wait_for_a_call(self.session)
            self._wait_for_a_call, self.printer.began, self._heard_at = None, time.monotonic(), awake()
            await self._become_a_session()
        else:
            await self._become_a_session()
            await self.session.start()
        await self.work()

    async def _become_a_session(self) -> None:
        self._host = host = RunHost(self, self.spawn, self.session, self._notifier)
        await host.open()
        if os.isatty(2) and os.environ.get("TERM", "dumb") != "dumb":
            from pty_claude._frontends.print_mode.status_line import StatusLine

            line = StatusLine(host.status)
            self.printer.before_output, self._close_status_line = line.wipe, line.close

    async def work(self) -> None:
        def can_exit_early() -> bool:
            return self.session.state.can_exit_before_transcript_flush and not self._waits_for_person

        await self.session.until(lambda: self.finished or can_exit_early())

    @property
    def finished(self) -> bool:
        state = self.session.state
        last = state.last_turn
        over_a_limit = last and last.stop and last.stop.kind in ("max_budget", "max_turns") and not state.working
        return bool(state.at_rest or over_a_limit or self._has_waited_enough) and not self._waits_for_person

    @cached_property
    def _background(self) -> BackgroundWait:
        return BackgroundWait(self.spawn.config.env)

    @property
    def _has_waited_enough(self) -> bool:
        """For work in the background, such as a server that never ends."""
        state = self.session.state
        if not state.last_turn or self.input_ended_at is None or state.working or state.awaits_wakeup or state.at_rest:
            return False
        waited_s = awake() - max(state.last_turn.ended, self.input_ended_at)
        return waited_s > self._background.seconds_for(state.background)

    @property
    def awaits_caller(self) -> bool:
        return False

    async def _wait_for_silence(self, limit_ms: float) -> Exception:
        while (left := self._heard_at + limit_ms / 1000 - awake()) > 0:
            await asyncio.sleep(min(left, 0.1))
            state = self.session.state
            waits_on_purpose = state.dialog or state.limited_until or (self._waits_for_person and not state.turn)
            if self._wait_for_a_call or self.awaits_caller or waits_on_purpose:
                self._heard_at = awake()
        return printer.SilenceError(f"no output for {limit_ms:.0f} ms (--no-output-timeout)")

    def warn(self, text: str) -> None:
        self.printer.before_output()
        printer.warn(text)

    def on_folder_restored(self) -> None:
        if self._host:
            self._host.on_folder_restored()

    async def decide(self, request: PermissionRequest) -> Decision | None:
        if self.call.waits_for_input or self.session.state.attached:
            return None
        return await super().decide(request)

    @property
    def facts(self) -> Facts:
        return self.session.state.facts

    def on_event(self, event: Event) -> None:
        if not isinstance(event, Notice | Stored):
            self._heard_at = awake()
        if self._host:
            self._host.on_event(event)
        if isinstance(event, TurnStarted):
            self._share = self._share_of(event.turn)
        elif self._share is not _Share.ALL and isinstance(event, PromptJoined) and not steering_in(event):
            self._share = _Share.ALL  # the caller's next prompt has entered it
            self._on_callers_event(TurnStarted(self.session.state.turn or Turn(awake())))
        if self._share is _Share.ALL:
            self._on_callers_event(event)
        else:
            self._on_persons_event(event)

    def _on_callers_event(self, event: Event) -> None:
        if isinstance(event, TurnStarted) and not self._waits_for_agents:
            self.release_results()
        if self.spawn.call.prints_events:
            self.events.print(event)
        if isinstance(event, Message) and event.parent and self._held and self.session.state.last_turn:
            # A background agent's denials are added to it.
            self._held[-1] = dataclasses.replace(self._held[-1], denials=self.session.state.last_turn.denials)
        if isinstance(event, TurnEnded):
            self._held.append(dataclasses.replace(event.turn, ticket=self.events.answered))
            self.release_due_results()
        elif isinstance(event, TurnStarted):
            self.tell_state()
        elif isinstance(event, Notice) and event.subtype == "task_notification" and event.fields["status"] == "stopped":
            self.release_due_results()  # no turn follows a task that was stopped

    def release_due_results(self) -> None:
        """Like print mode, keep results back while agents run, but only once the input has ended.

        The last one waits for the cost, which is written at the exit.
        """
        if self._held and not self.session.state.turn:
            self._waits_for_agents = self.session.state.has_background_agents and self.input_ended_at is not None
            is_kept = self._waits_for_agents or self.owes_an_answer or self._waits_for_person
            if not (is_kept or self.may_be_last(self._held[-1])):
                self.release_results()

    @property
    def owes_an_answer(self) -> bool:
        """Whether an interrupt is still to be answered, which print mode does before the turn's result."""
        return False

    def may_be_last(self, turn: Turn) -> bool:
        return not (self.session.state.has_background_tasks or self.session.state.awaits_wakeup)

    def release_results(self) -> None:
        for turn in self._held:
            self.printer.result(turn, self.session.state.cost, self.queued)
        self._held.clear()
        self.tell_state()

    @property
    def queued(self) -> int:
        """How many messages wait for a turn."""
        return 0

    def tell_state(self, is_over: bool = False) -> None:
        """Print the session's state if it has changed. An SDK that has heard `running` waits for `idle`."""
        state = self.session.state
        works = state.working or self._held or self.queued or state.has_background_agents
        self.events.state("idle" if is_over or not works else "requires_action" if self.needs_action else "running")

    @property
    def needs_action(self) -> bool:
        """Whether a question or a permission request waits for the caller."""
        return False

    # A person who steps in

    @property
    def _waits_for_person(self) -> bool:
        return bool(self._host and self._host.person.holds_run)

    @property
    def _person_has_quit(self) -> bool:
        """Whether they have ended Claude Code, as by /exit, when the caller's only prompt had its answer."""
        state = self.session.state
        is_answered = bool(self._held) and not (self.call.live or (state.turn and not state.turn.command))
        return self.spawn.unasked_exit == 0 and is_answered and bool(self._host and self._host.person.has_ever_typed)

    def _share_of(self, turn: Turn) -> _Share:
        is_persons = bool(self._host and self._host.person.began(turn))
        if self._held and (is_persons or (turn.ticket is None and self._waits_for_person)):
            return _Share.FOLDED
        return _Share.NONE if is_persons and self.call.live else _Share.ALL

    def _on_persons_event(self, event: Event) -> None:
        is_folded, shown = self._share is _Share.FOLDED, event
        if isinstance(event, TurnEnded):
            shown = TurnEnded(dataclasses.replace(event.turn, command=None))  # whose output is for the person
        is_of_the_session = isinstance(event, Notice | Stored | LimitsChanged) or getattr(event, "background", False)
        if self.spawn.call.prints_events and (is_of_the_session or (is_folded and not isinstance(event, TurnStarted))):
            self.events.print(shown)
        if isinstance(event, TurnEnded):
            self._share = _Share.ALL
            if is_folded:
                self._held[-1] = folded(self._held[-1], event.turn)
                self.release_due_results()
            self.tell_state()

    @property
    def owes_result(self) -> bool:
        return bool(self._held) or not self.call.live

    def on_intervention(self, action: Action, text: str | None) -> None:
        notice = self.printer.interventions.add(action, text)
        if self.spawn.call.prints_events:
            self.events.print(notice)

    def on_hand_back(self) -> None:
        self.release_due_results()
        self.session.recheck()

    def on_close_request(self) -> None:
        self._end_with(_CLOSED)
