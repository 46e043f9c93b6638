"""What Claude Code's files show of its hooks, and waiting until they show it.

The debug log is written in the background, so its silence proves nothing until it has reached the moment in question.
"""

from __future__ import annotations

import asyncio
import contextlib
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Protocol

from pty_claude._claude.launch.plan import Plan
from pty_claude._claude.log.hook_log import HookLog, Mark
from pty_claude._claude.setup.config import Config
from pty_claude._errors import ClaudeError
from pty_claude._system.clock import awake

_LOG_LAG_S = 20.0
_UNNEEDED_LOG_LAG_S = 5.0  # where nothing that we know of could have a hook at the event
_POLL_S = 0.002  # nothing watches the log, so `Conditions` would hold each tool call up until its next tick
_SLOW_POLL_S = 0.02
_LOGGING_S = 0.05  # from the line of a hook's end to that of its decision
_SILENT = (
    "Claude Code's debug log does not show what its hooks have done. The disk may be full, or the log switched off"
)


class Source(Protocol):
    """The running Claude Code."""

    @property
    def config(self) -> Config: ...

    @property
    def plan(self) -> Plan: ...

    @property
    def transcript(self) -> str | None: ...

    def read_config(self) -> Config:
        """As it now is."""

    def hook_log(self) -> HookLog: ...


class Evidence:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.start_over()

    def start_over(self) -> None:
        """For another process, which has another log."""
        self._mark: Mark | None = None
        self._dispatches: Counter[str] = Counter()
        self._open: Counter[str] = Counter()
        self._is_silent = False

    @property
    def log(self) -> HookLog:
        return self.source.hook_log()

    def note_mark(self, mark: Mark | None) -> None:
        if mark and not (self._mark and self._mark.load == mark.load and self._mark > mark):
            self._mark = mark

    @contextlib.contextmanager
    def our_hook(self, event: str) -> Iterator[None]:
        """For as long as the one settings hook that we have at each dispatch of that event is being answered."""
        opened = self._open
        self._dispatches[event] += 1
        opened[event] += 1
        try:
            yield
        finally:
            opened[event] -= 1

    async def await_module(self, event: str) -> None:
        """Until the log has the module's last call. Raises if it stays silent, unless `event` can have no hook."""
        mark = self._mark
        await self.await_line(event, lambda log: not mark or log.has_reached(mark))

    async def await_dispatch(self, event: str) -> None:
        """The same, for the last call of `our_hook`."""
        expected = self._dispatches[event]
        await self.await_line(event, lambda log: log.dispatches[event] >= expected)

    async def await_line(self, event: str, shows: Callable[[HookLog], object]) -> None:
        if shows(self.log):
            return
        is_needed = self.source.config.may_have_hooks_at(event)
        patience = _LOG_LAG_S if is_needed else 0 if self._is_silent else _UNNEEDED_LOG_LAG_S
        self._is_silent = not await self._within(patience, _POLL_S, shows)
        if self._is_silent and is_needed:
            raise ClaudeError(f"Your {event} hooks cannot be enforced: {_SILENT}")

    async def await_their_hooks(self, event: str) -> None:
        """Inside `our_hook`. Hooks run side by side, so this is the only way to let the user's go first."""
        await self.await_dispatch(event)
        if self.log.matched.get(event, 1) == 1 and self._open[event] == 1:
            return
        patience = self.source.config.longest_hook_s(event) + _LOG_LAG_S
        if not await self._within(patience, _SLOW_POLL_S, lambda log: log.running(event, self._open) <= 0):
            raise ClaudeError(f"Your {event} hooks cannot be enforced: Claude Code's debug log does not show their end")
        await asyncio.sleep(_LOGGING_S)

    async def _within(self, seconds: float, step: float, shows: Callable[[HookLog], object]) -> bool:
        deadline = awake() + seconds
        while not shows(self.log):
            if awake() >= deadline:
                return False
            await asyncio.sleep(step)
        return True
