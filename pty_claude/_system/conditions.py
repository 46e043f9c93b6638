"""Waits and background work that share one fate: the first failure ends every wait."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from pty_claude._system.clock import READ_EVERY_S, awake

T = TypeVar("T")


class Conditions:
    def __init__(self) -> None:
        self._waiting: dict[asyncio.Future[None], Callable[[], object]] = {}
        self._work: set[asyncio.Task[Any]] = set()
        self.failure: Exception | None = None

    async def until(self, holds: Callable[[], object]) -> None:
        await self.within(None, holds)

    async def pause(self, at_most: float, over: Callable[[], object]) -> None:
        """A wait for something that is worth having, and that the work can do without."""
        await self.within(at_most, over)

    async def within(self, seconds: float | None, holds: Callable[[], object]) -> bool:
        """Whether the condition came to hold in time. Where that does not matter, use `pause`."""
        if holds():
            return True
        if self.failure:
            raise self.failure
        future = asyncio.get_running_loop().create_future()
        self._waiting[future] = holds
        deadline = None if seconds is None else awake() + seconds
        try:
            while not future.done():
                if deadline is not None and awake() >= deadline:
                    return False
                await asyncio.wait([future], timeout=deadline and min(deadline - awake(), READ_EVERY_S))
        finally:
            del self._waiting[future]
            if future.done():
                future.exception()  # or a wait that was cancelled just then would have it logged
        future.result()
        return True

    def check(self) -> None:
        for future, holds in self._waiting.items():
            if future.done():
                continue
            if holds():
                future.set_result(None)
            elif self.failure:
                future.set_exception(self.failure)

    def fail(self, error: Exception) -> None:
        self.failure = self.failure or error
        self.check()

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        def finished(task: asyncio.Task[T]) -> None:
            self._work.discard(task)
            if not task.cancelled() and isinstance(error := task.exception(), Exception):
                self.fail(error)

        task = asyncio.create_task(work)
        self._work.add(task)
        task.add_done_callback(finished)
        return task

    def start_over(self) -> Exception | None:
        """Cancel the background work, and take back the failure so that a clean-up can wait again."""
        for task in self._work:
            task.cancel()
        failure, self.failure = self.failure, None
        return failure
