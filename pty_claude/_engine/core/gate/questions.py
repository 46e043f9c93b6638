"""What the front end has been asked and has not answered, so that an interrupt can take it back."""

from typing import Any, TypeVar

from pty_claude._claude.records.status import Activity
from pty_claude._engine.core.context import Context
from pty_claude._engine.core.scheduler import Cancelled, Condition, Steps, Task, until, within
from pty_claude._engine.core.waits import Delay, Patience

T = TypeVar("T")


class Questions:
    def __init__(self, context: Context) -> None:
        self._context, self._scheduler = context, context.scheduler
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

    async def unless_answered_at_screen(self, asking: Steps[T], is_answered: Condition) -> T | None:
        """Claude Code shows its dialog while a hook decides. If a person answers there, the hook is not told."""
        asked, watching = self._scheduler.start(asking), self._scheduler.start(self._await_dialogs_end())
        try:
            await until(lambda: asked.is_done or watching.is_done or (self._is_shared and is_answered()))
        finally:
            asked.cancel()
            watching.cancel()
        if self._scheduler.failure and not asked.is_done:
            raise self._scheduler.failure
        return asked.result() if asked.is_done else None

    @property
    def _is_shared(self) -> bool:
        return self._context.screen.person.has_typed

    async def _await_dialogs_end(self) -> None:
        def is_waiting() -> bool:
            return self._context.turns.activity is Activity.WAITING

        await until(is_waiting)
        while True:
            await until(lambda: self._is_shared and not is_waiting())
            if not await within(Delay.DIALOG_ANSWERED, is_waiting):
                return

    def withdraw(self) -> None:
        for task in self._open:
            task.cancel()
