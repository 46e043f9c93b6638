"""One run of print mode, from the spawn to the exit code."""

import asyncio
import dataclasses
import signal
import time
from collections.abc import Awaitable, Callable
from functools import cached_property

from pty_claude._engine.session import Frontend, Session
from pty_claude._engine.spawn import Spawn
from pty_claude._errors import TIMED_OUT, ClaudeError, PtyClaudeError
from pty_claude._events import Event, Message, Notice, Stored, TurnEnded, TurnStarted
from pty_claude._frontends.print_mode import printer
from pty_claude._frontends.print_mode.background import BackgroundWait
from pty_claude._frontends.print_mode.events import Events
from pty_claude._frontends.print_mode.signals import SIGNALS, Signalled, raise_on_signals
from pty_claude._system.clock import awake
from pty_claude._system.files.spool import Spool
from pty_claude._values import Facts, Turn
from pty_claude._wire import print_output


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
        self.input_ended_at = None if self.call.live else awake()  # until then a message may come

    def to_the_end(self, wait_for_a_call: Callable[[Session], Awaitable[None]] | None = None) -> int:
        self._wait_for_a_call = wait_for_a_call
        spool = Spool(self.spawn.folder, self.printer.send) if self.printer.streams else None
        if spool:
            self.printer.write = spool.write
        loop = asyncio.new_event_loop()  # never closed: the process ends with the run
        cause, unfinished = loop.run_until_complete(self._run())
        raise_on_signals()  # a reader that never reads must not make us deaf
        try:
            code = self.printer.conclude(cause, unfinished, self.session.state.cost)
            if code < 128:
                self.tell_state(is_over=True)
                code = max(code, self._tell_of_lost_writes())
            if spool and code < 128:
                spool.flush()
        except Signalled as late:
            return TIMED_OUT if late.number == signal.SIGALRM else 128 + late.number
        return self.printer.exit_code(code)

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
        work = asyncio.create_task(self._work())
        causes: list[printer.Cause] = []

        def end_with(cause: printer.Cause) -> None:
            causes.append(cause)
            loop.call_soon(work.cancel)

        for number in SIGNALS:
            if signal.getsignal(number) != signal.SIG_IGN:
                loop.add_signal_handler(number, end_with, number)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, SIGNALS)
        if self.call.silence_ms:
            watching = asyncio.create_task(self._wait_for_silence(self.call.silence_ms))
            watching.add_done_callback(lambda task: end_with(task.result()))
        await asyncio.wait([work])
        error = None if work.cancelled() else work.exception()
        cause = causes[0] if work.cancelled() else error if isinstance(error, Exception) else None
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

    async def _work(self) -> None:
        await self.session.start()
        if self._wait_for_a_call:
            await self._wait_for_a_call(self.session)
            self._wait_for_a_call, self.printer.began, self._heard_at = None, time.monotonic(), awake()
        await self.work()

    async def work(self) -> None:
        await self.session.until(lambda: self.finished or self.session.state.can_exit_before_transcript_flush)

    @property
    def finished(self) -> bool:
        state = self.session.state
        last = state.last_turn
        over_a_limit = last and last.stop and last.stop.kind in ("max_budget", "max_turns") and not state.working
        return bool(state.at_rest or over_a_limit or self._has_waited_enough)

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
            if self._wait_for_a_call or self.awaits_caller:
                self._heard_at = awake()
        return printer.SilenceError(f"no output for {limit_ms:.0f} ms (--no-output-timeout)")

    def warn(self, text: str) -> None:
        printer.warn(text)

    @property
    def facts(self) -> Facts:
        return self.session.state.facts

    def on_event(self, event: Event) -> None:
        if not isinstance(event, Notice | Stored):
            self._heard_at = awake()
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
            if not (self._waits_for_agents or self.owes_an_answer or self.may_be_last(self._held[-1])):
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
