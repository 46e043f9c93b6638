"""Run `async` functions that wait for conditions, on whatever clock the owner gives."""

from __future__ import annotations

import math
from collections.abc import Callable, Coroutine, Generator
from typing import Any, Generic, NamedTuple, TypeVar, cast

from pty_claude._engine.core.waits import Delay, Limit, Wait

T = TypeVar("T")
Condition = Callable[[], object]
Steps = Coroutine[Any, Any, T]


class Cancelled(BaseException):
    """Raised inside a task whose result is no longer wanted."""


class _Waiting(NamedTuple):
    holds: Condition
    wait: Wait | None
    seconds: float

    def __await__(self) -> Generator[_Waiting, bool, bool]:
        return (yield self)


async def until(holds: Condition) -> None:
    """Wait with no deadline, as for a model, a tool or a person."""
    if not holds():
        await _Waiting(holds, None, math.inf)


async def within(wait: Wait, holds: Condition, plus: float = 0) -> bool:
    """Whether the condition comes to hold before that wait, and `plus` seconds more, have run out."""
    return bool(holds()) or (wait.seconds + plus > 0 and await _Waiting(holds, wait, wait.seconds + plus))


async def expect(limit: Limit, holds: Condition, what: str | None = None, plus: float = 0) -> None:
    """Raise the limit's error unless the condition comes to hold in time. `what` goes into that error."""
    if not await within(limit, holds, plus):
        raise limit.error(what)


async def sleep(delay: Delay, plus: float = 0) -> None:
    await within(delay, lambda: False, plus)


class Task(Generic[T]):
    """One `async` function that has been started."""

    def __init__(self, steps: Steps[T], on_end: Callable[[Task[T]], None] | None) -> None:
        self.steps, self.on_end = steps, on_end
        self.waiting: _Waiting | None = None  # None before its first step
        self.deadline = math.inf
        self.is_done = self.must_cancel = False
        self.value: T | None = None
        self.error: BaseException | None = None

    def cancel(self) -> None:
        self.must_cancel = True

    def result(self) -> T:
        if self.error:
            raise self.error
        return cast(T, self.value)


class Scheduler:
    """Tasks that share one fate: once `failure` is set, every wait raises it."""

    def __init__(self, on_timeout: Callable[[Wait], None]) -> None:
        self._on_timeout = on_timeout
        self._tasks: list[Task[Any]] = []
        self.failure: Exception | None = None

    @property
    def deadline(self) -> float:
        return min((task.deadline for task in self._tasks), default=math.inf)

    def start(self, steps: Steps[T], on_end: Callable[[Task[T]], None] | None = None) -> Task[T]:
        """Its first step is taken by the next `advance`."""
        self._tasks.append(task := Task(steps, on_end))
        return task

    def advance(self, now: float, may_time_out: bool) -> bool:
        """Take one step of each task that can go on, the oldest first. Whether there was any.

        A wait runs out only when no task can go on otherwise, since that task might have ended it.
        """
        stepped = [self._step(task, now, may_time_out=False) for task in list(self._tasks)]
        overdue = (task for task in self._tasks if may_time_out and task.deadline <= now)
        return any(stepped) or any(self._step(task, now, may_time_out=True) for task in overdue)

    def _step(self, task: Task[Any], now: float, may_time_out: bool) -> bool:
        try:
            outcome = self._outcome(task, may_time_out)
        except Exception as error:  # from its condition
            outcome = error
        if outcome is None:
            return False
        try:
            if isinstance(outcome, BaseException):
                task.waiting = task.steps.throw(outcome)
            else:
                task.waiting = task.steps.send(outcome if task.waiting else None)
        except StopIteration as end:
            task.value = end.value
        except (Exception, Cancelled) as error:
            task.error = error
        else:
            assert isinstance(task.waiting, _Waiting), "only the waits of this module can be awaited here"
            task.deadline = now + task.waiting.seconds
            return True
        task.is_done = True
        self._tasks.remove(task)
        if task.on_end:
            task.on_end(task)
        return True

    def _outcome(self, task: Task[Any], may_time_out: bool) -> bool | BaseException | None:
        """What the task's wait returns or raises. None while it goes on waiting."""
        if task.must_cancel:
            task.must_cancel = False
            return Cancelled()
        if not task.waiting or task.waiting.holds():
            return True
        if self.failure:
            return self.failure
        if may_time_out and task.waiting.wait:
            self._on_timeout(task.waiting.wait)
            return False
        return None
