"""Wait until the debug log shows what Claude Code's hooks have done.

The log is written in the background, so its silence proves nothing until it has reached the moment in question.
"""

import contextlib
from collections import Counter
from collections.abc import Iterator

from pty_claude._claude.log.entries import Mark
from pty_claude._engine.core.context import Context, Part
from pty_claude._engine.core.outputs import Lookups
from pty_claude._engine.core.scheduler import Condition, expect, sleep, within
from pty_claude._engine.core.waits import Delay, Limit, Patience


class Evidence(Part):
    """Each `await_` method raises if the log stays silent, unless its event can have no hook of the user's."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.awaited_lines = 0  # that hold up a hook right now
        self.begin_process()

    def begin_process(self) -> None:
        self._mark: Mark | None = None
        self._dispatches: Counter[str] = Counter()  # of our settings hook, by event
        self._open: Counter[str] = Counter()  # those of them that we have not answered
        self._is_silent = False

    def note_mark(self, mark: Mark | None) -> None:
        if mark and not (self._mark and self._mark.load == mark.load and self._mark > mark):
            self._mark = mark

    @contextlib.contextmanager
    def inside_our_hook(self, event: str) -> Iterator[None]:
        """Enter this while answering the one settings hook that we have at each dispatch of that event."""
        opened = self._open
        self._dispatches[event] += 1
        opened[event] += 1
        try:
            yield
        finally:
            opened[event] -= 1

    async def await_module(self, event: str) -> None:
        """Until the log has the module's last call."""
        mark = self._mark
        await self.await_line(event, lambda: not mark or self.context.log.has_reached(mark))

    async def await_our_hook(self, event: str) -> None:
        """Until the log has the last dispatch of our settings hook."""
        expected = self._dispatches[event]
        await self.await_line(event, lambda: self.context.log.dispatches[event] >= expected)

    async def await_line(self, event: str, shows: Condition) -> None:
        if shows():
            return
        self.awaited_lines += 1
        try:
            if await self.context.do(Lookups.may_have_hooks_at, event):
                await expect(Limit.LOG, shows, event)
                self._is_silent = False
            else:
                self._is_silent = self._is_silent or not await within(Patience.LOG_WITHOUT_HOOKS, shows)
        finally:
            self.awaited_lines -= 1

    async def await_users_hooks(self, event: str) -> None:
        """Hooks run side by side, so the only way to let the user's go first is to keep ours waiting for their end."""
        await self.await_our_hook(event)
        log = self.context.log
        if log.matched.get(event, 1) == 1 and self._open[event] == 1:
            return
        longest_s = await self.context.do(Lookups.longest_hook_s, event)
        await expect(Limit.END_OF_USERS_HOOKS, lambda: log.running_hooks(event, self._open) <= 0, event, longest_s)
        await sleep(Delay.DECISION_LINE)
