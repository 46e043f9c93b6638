"""Wait for a condition, with a deadline."""

from __future__ import annotations

import asyncio
from collections.abc import Callable


class Conditions:
    def __init__(self) -> None:
        self._waiting: dict[asyncio.Future[None], Callable[[], object]] = {}
        self.failure: Exception | None = None

    async def within(self, seconds: float | None, holds: Callable[[], object]) -> bool:
        """Whether the condition came to hold in time. After `fail`, a wait raises the failure."""
        if holds():
            return True
        if self.failure:
            raise self.failure
        future = asyncio.get_running_loop().create_future()
        self._waiting[future] = holds
        try:
            async with asyncio.timeout(seconds):
                await future
        except TimeoutError:
            return False
        finally:
            del self._waiting[future]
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
