"""What the front end has been asked and has not answered, so that an interrupt can take it back."""

from typing import Any, TypeVar

from pty_claude._engine.core.context import Context
from pty_claude._engine.core.scheduler import Cancelled, Steps, Task, until, within
from pty_claude._engine.core.waits import Patience

T = TypeVar("T")


class Questions:
    def __init__(self, context: Context) -> None:
        self._scheduler = context.scheduler
        self._open: list[Task[Any]] = []

    async def ask(self, asking: Steps[T], timeout_s: float | None = None) -> Task[T] | None:
        """Gives the finished task. None if it was withdrawn, or ran out of time."""
        self._open.append(task := self._scheduler.start(asking))
        try:
            if timeout_s is None:
                await until(lambda: task.is_done)
            elif not await within(Patience.CALLERS_HOOK, lambda: task.is_done, plus=timeout_s):
                return None
        finally:
            self._open.remove(task)
            task.cancel()
        return None if isinstance(task.error, Cancelled) else task

    def withdraw(self) -> None:
        for task in self._open:
            task.cancel()
