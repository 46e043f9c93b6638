"""What every part of the core knows, and its way to the driver."""

import itertools
from collections.abc import Callable
from dataclasses import replace
from enum import Enum, auto
from typing import Any, Concatenate, ParamSpec, TypeVar, overload

from pty_claude._claude.capabilities import Capabilities
from pty_claude._claude.log.summary import LogSummary
from pty_claude._claude.records.status import Status
from pty_claude._dialog import Dialog
from pty_claude._engine.core import inputs, outputs
from pty_claude._engine.core.module import Module
from pty_claude._engine.core.scheduler import Scheduler, Steps, Task, until
from pty_claude._engine.core.spending import Spending
from pty_claude._engine.core.turns.turns import Turns
from pty_claude._events import Event
from pty_claude._values import Facts

P = ParamSpec("P")
T = TypeVar("T")


class Phase(Enum):
    RUNNING = auto()
    OBSTRUCTED = auto()  # the start has met something that a new plan avoids
    REPLACING = auto()  # we have hung up, to spawn another Claude Code
    CLOSING = auto()


class Context:
    """It outlasts a restart, but for what `begin_process` sets."""

    def __init__(self, started: inputs.Started, now: inputs.Instant, emit: Callable[[Event], None]) -> None:
        self.now, self.unix_time = now
        self.emit = emit
        self.outputs: list[outputs.Output] = []
        self.scheduler = Scheduler(lambda wait: self.outputs.append(outputs.TimedOut(wait)))
        self.capabilities = Capabilities()
        self.capabilities.saw_version(started.version)
        self.facts = Facts(cwd=started.cwd)
        self.shell_folder: str | None = None  # as the last row has it
        self.dialog: Dialog | None = None  # that the front end has been told of
        self.turns, self.module, self.spending = Turns(self.capabilities), Module(), Spending()
        self._numbers = itertools.count()
        self._jobs: dict[int, inputs.JobDone | None] = {}
        self._background: set[Task[Any]] = set()
        self.begin_process(started)

    def begin_process(self, started: inputs.Started) -> None:
        """Forget what held only for the last Claude Code."""
        self.started, self.call, self.plan = started, started.call, started.plan
        self.spawned_at = self.now - started.age_s
        self.phase, self.is_ready, self.settings_hooks_run = Phase.RUNNING, False, False
        self.screen, self.transcript, self.log = inputs.Screen(), inputs.Transcript(), LogSummary()
        self.status: Status | None = None
        self.reached_servers: set[str] = set()

    def learn(self, **facts: Any) -> None:
        if any(getattr(self.facts, name) != value for name, value in facts.items()):
            self.facts = replace(self.facts, **facts)

    def warn(self, text: str) -> None:
        self.outputs.append(outputs.Warn(text))

    def fail(self, error: Exception) -> None:
        """The first failure is the one that counts."""
        if not self.scheduler.failure:
            self.scheduler.failure = error
            self.outputs.append(outputs.Failed(error))

    def start(self, steps: Steps[T]) -> Task[T]:
        """Work in the background. If it raises, the session fails."""

        def on_end(task: Task[T]) -> None:
            self._background.discard(task)
            if isinstance(task.error, Exception):
                self.fail(task.error)

        self._background.add(task := self.scheduler.start(steps, on_end))
        return task

    def cancel_background_work(self) -> None:
        for task in self._background:
            task.cancel()

    @overload
    async def do(self, job: Callable[Concatenate[Any, P], Steps[T]], /, *arguments: P.args, **_: P.kwargs) -> T: ...

    @overload
    async def do(self, job: Callable[Concatenate[Any, P], T], /, *arguments: P.args, **_: P.kwargs) -> T: ...

    async def do(self, job: Callable[..., Any], /, *arguments: object, **_: object) -> Any:
        """Have the driver call that method of `Keys`, `Lookups` or `Errands`, and give its result."""
        number = next(self._numbers)
        self._jobs[number] = None
        self.outputs.append(outputs.StartJob(number, job.__qualname__, arguments))
        try:
            await until(lambda: self._jobs[number])
        finally:
            if not (done := self._jobs.pop(number)):
                self.outputs.append(outputs.CancelJob(number))
        assert done
        if done.error:
            raise done.error
        return done.value

    def finish_job(self, done: inputs.JobDone) -> None:
        if done.number in self._jobs:
            self._jobs[done.number] = done


class Part:
    """A part of the core, with short names for what it uses most."""

    def __init__(self, context: Context) -> None:
        self.context, self.turns, self.module = context, context.turns, context.module
