"""One run of print mode, from the spawn to the exit code."""

import asyncio
import os
import signal
import time
from collections.abc import Awaitable, Callable
from functools import cached_property

from pty_claude._engine.session import Session
from pty_claude._engine.spawn import Spawn
from pty_claude._errors import TIMED_OUT, ClaudeError, PtyClaudeError
from pty_claude._events import Event, Notice, Stored
from pty_claude._frontends.print_mode import printer
from pty_claude._frontends.print_mode.background import BackgroundWait
from pty_claude._frontends.print_mode.reporter import Reporter
from pty_claude._frontends.print_mode.signals import SIGNALS, Signalled, raise_on_signals
from pty_claude._sessions.host.notifier import Notifier
from pty_claude._sessions.host.run_host import RunHost
from pty_claude._system.clock import awake
from pty_claude._system.files.spool import Spool
from pty_claude._values import Decision, PermissionRequest
from pty_claude._wire import print_output

_CLOSED = ClaudeError("a person has closed the run")
_CANCELS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, _CLOSED)


class Run(Reporter):
    """A run with one prompt. It works out when it is over and why, and is a session for as long as it lasts."""

    def __init__(self, spawn: Spawn) -> None:
        super().__init__(spawn)
        self._heard_at = awake()
        self._causes: list[printer.Cause] = []
        self._close_status_line: Callable[[], None] = lambda: None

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
        host, self.host = self.host, None
        if not host:
            return
        if cause in _CANCELS:  # an SDK ends a call that is idle with a signal too
            host.finish(code, None, was_cancelled=self._owed_a_result or cause is _CLOSED)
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
        self._owed_a_result = session.state.working or self.holds_result or not self.call.live
        self._close_status_line()
        if self.host:
            self.host.begin_closing()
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
        self.host = host = RunHost(self, self.spawn, self.session, self._notifier)
        await host.open()
        if os.isatty(2) and os.environ.get("TERM") != "dumb":
            from pty_claude._frontends.print_mode.status_line import StatusLine

            line = StatusLine(host.status)
            self.printer.before_stdout, self.printer.before_stderr = line.before_stdout, line.wipe
            self._close_status_line = line.close

    async def work(self) -> None:
        def can_exit_early() -> bool:
            return self.session.state.can_exit_before_transcript_flush and not self.waits_for_person

        await self.session.until(lambda: self.finished or can_exit_early())

    @property
    def finished(self) -> bool:
        state = self.session.state
        last = state.last_turn
        over_a_limit = last and last.stop and last.stop.kind in ("max_budget", "max_turns") and not state.working
        return bool(state.at_rest or over_a_limit or self._has_waited_enough) and not self.waits_for_person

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
            waits_on_purpose = state.dialog or state.limited_until or (self.waits_for_person and not state.turn)
            if self._wait_for_a_call or self.awaits_caller or waits_on_purpose:
                self._heard_at = awake()
        return printer.SilenceError(f"no output for {limit_ms:.0f} ms (--no-output-timeout)")

    def on_folder_restored(self) -> None:
        if self.host:
            self.host.on_folder_restored()

    async def decide(self, request: PermissionRequest) -> Decision | None:
        if self.call.waits_for_input or self.session.state.attached:
            return None
        return await super().decide(request)

    def on_event(self, event: Event) -> None:
        if not isinstance(event, Notice | Stored):
            self._heard_at = awake()
        if self.host:
            self.host.on_event(event)
        super().on_event(event)

    @property
    def _person_has_quit(self) -> bool:
        """Whether they have ended Claude Code, as by /exit, when the caller's only prompt had its answer."""
        state = self.session.state
        is_answered = self.holds_result and not (self.call.live or (state.turn and not state.turn.command))
        return self.spawn.unasked_exit == 0 and is_answered and bool(self.host and self.host.person.has_ever_typed)

    def on_close_request(self) -> None:
        self._end_with(_CLOSED)
