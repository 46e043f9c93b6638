"""The loop around the core: read every channel, tell the core, carry out what it says, and wait for news."""

import asyncio
import gc
import itertools
import signal
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any, TypeVar

from pty_claude._claude.launch.launch import Launch
from pty_claude._claude.records.status import Activity
from pty_claude._codec import Json
from pty_claude._engine.core import inputs, outputs
from pty_claude._engine.core.context import Phase
from pty_claude._engine.core.core import Core
from pty_claude._engine.core.scheduler import Scheduler, Steps, Task
from pty_claude._engine.core.state import State
from pty_claude._engine.driver.attachment import Attachment, Windows
from pty_claude._engine.driver.bridge import Bridge
from pty_claude._engine.driver.errands import Errands
from pty_claude._engine.driver.lookups import Lookups
from pty_claude._engine.driver.person import Person
from pty_claude._engine.driver.plugin_calls import PluginCalls
from pty_claude._engine.driver.program import Program, started
from pty_claude._engine.driver.scripts import KeyScripts
from pty_claude._engine.frontend import Frontend
from pty_claude._errors import ClaudeError
from pty_claude._events import TurnEnded
from pty_claude._system.clock import awake
from pty_claude._system.files.watcher import Watcher
from pty_claude._system.terminal.child import adopt_orphans
from pty_claude._values import Stop

T = TypeVar("T")


def _now() -> inputs.Instant:
    return inputs.Instant(awake(), time.time())


class Driver:
    """Owns the core, and all that does input and output for it."""

    def __init__(self, launch: Launch, frontend: Frontend) -> None:
        self._launch, self._frontend, self._loop = launch, frontend, asyncio.get_running_loop()
        self._program = program = Program(launch, self._on_output, lambda: self.core.context.log.skips_key_bindings)
        self.core = Core(started(launch), _now())
        self._person, self._windows = Person(program), Windows(program)
        self._lookups = Lookups(launch, program, frontend, lambda: self.core.state.waiting)
        self._errands = Errands(launch, program, frontend, self._start_again)
        self._scripts: outputs.Keys = KeyScripts(program, self._person)
        calls = PluginCalls(launch, program, self._errands, self.ask, self.tell_and_look_soon)
        self._bridge = Bridge(calls, self._on_bridge_error)
        self._watcher = Watcher(self._look)
        self._scheduler = Scheduler(program.note_timeout)  # for key scripts, and for whoever awaits `run`
        self._timer: asyncio.TimerHandle | None = None
        self._outputs: deque[outputs.Output] = deque()
        self._jobs: dict[int, Task[Any] | asyncio.Task[Any]] = {}
        self._answers: dict[int, asyncio.Future[object]] = {}
        self._numbers = itertools.count()
        self._state: State | None = None  # the core's, until its next input
        self._state_at_event: State | None = None
        self._has_started = self._is_carrying_out = self._is_advancing = False
        self._loop.add_signal_handler(signal.SIGCHLD, self._look)
        adopt_orphans()
        import_module("orjson")  # while Claude Code starts, and not when it first waits for our answer
        gc.freeze()  # the modules are here to stay
        gc.enable()

    # For the session

    @property
    def state(self) -> State:
        self._state = self._state or self.core.state
        return self._state_at_event or self._state

    async def start(self) -> None:
        try:
            await self._errands.load_schema()
            self._program.begin_report(self._launch.call.arguments.last("--debug-report"))
            await self._bridge.serve(self._launch.listener.detach())
        except Exception as error:
            self.tell(inputs.Broke(error))
            raise
        self._has_started = True
        self._look()
        self._launch.aftercare.sweep()

    async def run(self, steps: Steps[T]) -> T:
        """Await a function that uses the scheduler's waits."""
        future: asyncio.Future[Task[T]] = self._loop.create_future()
        task = self._scheduler.start(steps, lambda done: None if future.cancelled() else future.set_result(done))
        self._advance()
        try:
            return (await future).result()
        finally:
            task.cancel()

    async def ask(self, numbered: Callable[[int], inputs.Input]) -> object:
        """Give the core an input that it answers."""
        number = next(self._numbers)
        answer = self._answers[number] = self._loop.create_future()
        try:
            self._look(numbered(number))
            return await answer
        except asyncio.CancelledError:
            self.tell_and_look_soon(inputs.Abandoned(number))
            raise
        finally:
            del self._answers[number]

    def attach(self, show: Callable[[bytes], None], with_keyboard: bool) -> Attachment:
        def press(pressed: bytes) -> None:
            self._person.press(pressed)
            self._look()

        self.look_soon()
        attachment = self._windows.add(show, press if with_keyboard else None)
        self._windows.look(self._needs_full_size())  # before its size can shrink a dialog that a hook is deciding
        return attachment

    def report(self, with_conversation: bool) -> Json:
        report, module = self._program.report, self.core.context.module
        report.note_screen(self._program.sight)
        return report.content(module.runs, module.loss, with_conversation)

    async def close(self, stop: Stop | None, hurried: bool) -> None:
        program, failure = self._program, self._scheduler.failure
        self._watcher.watch()  # giving up an inotify watch takes a while, so let it overlap
        self._scheduler.failure = None
        program.report.note_end(program.sight)
        self.tell(inputs.Closing())
        try:
            await self.run(program.hang_up(awaits_hooks=not hurried))
            self._read(is_last_time=True)
            self.tell(inputs.Closed(stop, program.lack_of_room()))
            self._mirror()
            program.conclude(self.core.timeline.copies.rows_are_missing)
        finally:
            self.tell(inputs.Broke(failure or ClaudeError("the session was closed")))
            self._advance()
            program.report.save(self.core.context.module.runs, self.core.context.module.loss)
            for warning in program.take_warnings():
                self._frontend.warn(warning)
            for failed in self._launch.aftercare.finish():
                self._frontend.warn(f"Warning: {failed}")

    # Looking

    def look_soon(self) -> None:
        self._loop.call_soon(self._look)

    def tell_and_look_soon(self, given: inputs.Input) -> None:
        self.tell(given)
        self.look_soon()

    def _on_output(self, data: bytes) -> None:
        self._windows.on_output(data)
        if not self.core.ignores_painting:
            self._look()

    def _on_bridge_error(self, error: Exception) -> None:
        if self.core.context.phase is Phase.RUNNING:  # or a hook that is cut off would cut the clean-up short
            self.tell_and_look_soon(inputs.Broke(error))

    def _look(self, given: inputs.Input | None = None) -> None:
        """Every wake-up comes here, and the timer makes up for any that is lost."""
        is_running = self._has_started and self.core.context.phase is Phase.RUNNING and not self._scheduler.failure
        has_exited = self._program.has_exited  # asked first, so that all that it wrote is read
        try:
            if is_running:
                self._read()
            elif self.core.context.phase is not Phase.RUNNING:
                self.tell(self._program.read_log())  # a hook at the exit can still wait for it
        except Exception as error:
            self.tell(inputs.Broke(error))
        if given:
            self.tell(given)
        self.tell(inputs.TimePassed())
        if is_running and has_exited:
            self.tell(inputs.Exited())
        elif is_running:
            self._keep_house()
        self._advance()

    def _read(self, is_last_time: bool = False) -> None:
        program = self._program
        status = program.read_status()  # before the rows, which are then at least as new
        readings = [status, self._screen(), program.read_log(), *program.read_rows(is_last_time)]
        context = self.core.context
        for reading in readings:
            if reading and reading not in (context.status, context.screen, context.transcript, inputs.Logged([])):
                self.tell(reading)

    def _screen(self) -> inputs.Screen:
        program, person, windows = self._program, self._person, self._windows
        person.look()
        windows.look(self._needs_full_size())
        return program.screen()._replace(is_stale=windows.await_repaint, person=person.seen(windows.have_keyboard))

    def _needs_full_size(self) -> bool:
        """Whether a dialog is open that we may have to read, and an attached window could cut it."""
        if self.core.context.dialog or not self._windows.have_keyboard:
            return self.core.context.dialog is not None
        keyboard, status = self._program.keyboard, self._program.status
        is_asked = status and status.activity is Activity.WAITING and not keyboard.box_shown
        return bool(is_asked or keyboard.dialog) and not self._person.panel

    def _keep_house(self) -> None:
        program, state = self._program, self.state
        try:
            if not state.prompt_is_unrecorded:
                self._mirror()
            if listener := program.mend_folder():
                self._serving = asyncio.ensure_future(self._bridge.serve(listener))
                self._frontend.on_folder_restored()
            program.keep_house(state, self.core.context.turns.activity)
            self._watcher.watch(*program.watched)
            for warning in program.take_warnings() if state.ready else ():
                self._frontend.warn(warning)
        except Exception as error:
            self.tell(inputs.Broke(error))

    def _advance(self) -> None:
        """Let key scripts and waiters go on, and set the timer."""
        if self._is_advancing:  # its loop will come to whatever is new
            return
        self._is_advancing = True
        try:
            while self._scheduler.advance(awake(), may_time_out=True):
                pass
        finally:
            self._is_advancing = False
        if self._timer:
            self._timer.cancel()
        self._timer = self._loop.call_later(min(self.core.deadline, self._scheduler.deadline) - awake(), self._look)

    # Carrying out

    def tell(self, given: inputs.Input) -> None:
        """A front end may call back into the session. What comes of that is carried out after the earlier outputs."""
        self._outputs += self.core.receive(given, _now())
        self._state = None
        if self._is_carrying_out:
            return
        self._is_carrying_out = True
        try:
            while self._outputs:
                try:
                    self._carry_out(self._outputs.popleft())
                except Exception as error:
                    if self.core.context.phase is Phase.CLOSING:
                        raise
                    self.tell(inputs.Broke(error))
        finally:
            self._is_carrying_out = False

    def _carry_out(self, output: outputs.Output) -> None:
        match output:
            case outputs.Emit(event, state):
                self._state_at_event = state
                try:
                    self._program.archive.name_prompt(event, self._lookups.last_prompt, self._program.transcript)
                    if isinstance(event, TurnEnded) and not state.prompt_is_unrecorded:
                        self._mirror()
                    self._frontend.on_event(event)
                finally:
                    self._state_at_event = None
            case outputs.Warn(text):
                self._frontend.warn(text)
            case outputs.Answer(number, value, error) if (answer := self._answers.get(number)) and not answer.done():
                if error:
                    answer.set_exception(self._program.with_screen(error))
                else:
                    answer.set_result(value)
            case outputs.StartJob():
                self._start_job(output)
            case outputs.CancelJob(number) if job := self._jobs.pop(number, None):
                job.cancel()
            case outputs.KeyboardTaken(is_taken):
                self._person.hold_keys(is_taken)
            case outputs.TimedOut(wait):
                self._program.note_timeout(wait)
            case outputs.Failed(error):
                self._scheduler.failure = self._program.with_screen(error)
                self._program.report.note_failure(self._scheduler.failure, self._program.sight)

    def _mirror(self) -> None:
        """Only when no prompt is on its way, since such a prompt has not been given the caller's id yet."""
        for event in self._program.archive.news(self._program.transcript):
            self._frontend.on_event(event)

    def _start_job(self, job: outputs.StartJob) -> None:
        number, (worker, _, name) = job.number, job.name.partition(".")
        errands: outputs.Errands = self._errands
        lookups: outputs.Lookups = self._lookups
        if worker == "Keys":
            script = getattr(self._scripts, name)(*job.arguments)
            self._jobs[number] = self._scheduler.start(script, partial(self._end_script, number))
        elif worker == "Errands":
            errand = self._jobs[number] = asyncio.create_task(getattr(errands, name)(*job.arguments))
            errand.add_done_callback(partial(self._end_errand, number))
        else:
            self.tell(_done(number, partial(getattr(lookups, name), *job.arguments)))

    def _end_script(self, number: int, script: Task[object]) -> None:
        if self._jobs.pop(number, None):
            self.tell(self._screen())  # as the script has left it
            self.tell(_done(number, script.result))

    def _end_errand(self, number: int, errand: asyncio.Task[object]) -> None:
        if self._jobs.pop(number, None):
            self._look(_done(number, errand.result))

    async def _start_again(self, resumes: bool) -> None:
        program = self._program
        conversation = program.conversation if resumes else None
        await self.run(program.hang_up(awaits_hooks=bool(conversation)))
        program.start_again(conversation)
        self.tell(started(self._launch))


def _done(number: int, result: Callable[[], object]) -> inputs.JobDone:
    try:
        return inputs.JobDone(number, result())
    except Exception as error:
        return inputs.JobDone(number, error=error)
