"""Our side of the hooks module: whether it runs, what it is in the middle of, and the orders that it takes."""

from __future__ import annotations

import asyncio
import itertools
from collections import deque
from collections.abc import Callable
from typing import Any

from pty_claude._claude.capabilities import Capabilities
from pty_claude._claude.hooks.hook_calls import OrderDone
from pty_claude._codec import Json
from pty_claude._errors import ClaudeError, UsageError
from pty_claude._system.clock import awake
from pty_claude._system.conditions import Conditions

_ORDER_S = 60.0
_RETURN_S = 30.0
_MISSING = "pty-claude's hooks module, which does not run in this Claude Code"


class Module:
    def __init__(self, capabilities: Capabilities, conditions: Conditions, on_loss: Callable[[], None]) -> None:
        self._capabilities, self._conditions, self._on_loss = capabilities, conditions, on_loss
        self._load: str | None = None  # the copy that is loaded
        self._loss: str | None = None
        self._may_load_until = 0.0
        self._is_ready = self._is_broken = self._is_closing = False
        self._ran_before = False  # in an earlier process of this session
        self._model: str | None = None
        self._effort: str | None = None
        self._replies = {True: 0, False: 0}  # being written: on the main thread, and in subagents
        self._orders: deque[Json] = deque()
        self._outcomes: dict[int, OrderDone] = {}
        self._numbers = itertools.count()

    # Whether it runs

    @property
    def runs(self) -> bool:
        return self._capabilities.module_runs

    @property
    def is_ready(self) -> bool:
        """It runs, has described the session, and has waited for the MCP servers if it can."""
        return self._is_ready

    @property
    def is_broken(self) -> bool:
        """It may still be loaded, but what it says is not to be believed."""
        return self._is_broken

    @property
    def loss(self) -> str | None:
        """Why it does not run, if it should."""
        return self._loss

    def unmet(self, need: str) -> str:
        return f"{need} cannot be enforced: it needs pty-claude's hooks module, which {self._loss}"

    def loaded(self, load: str) -> None:
        self._load, self._loss = load, None
        self._capabilities.saw_module(runs=True)

    def became_ready(self) -> None:
        self._is_ready = True

    def lost(self, why: str) -> None:
        """It counts again if it loads after this."""
        if self._is_closing or self._is_broken:
            return
        ran = self.runs
        self._load, self._loss, self._is_ready = None, why, False
        self._replies = {True: 0, False: 0}
        self._orders.clear()
        self._capabilities.saw_module(runs=False)
        if ran:
            self._on_loss()

    def give_up(self, may_load_until: float) -> None:
        """The work goes on without it."""
        self.lost("did not load. A policy, your plan or a newer Claude Code may keep it out")
        self._may_load_until = may_load_until

    async def wait_if_late(self) -> None:
        """Call this before refusing what only the module can do."""
        await self._conditions.pause(self._may_load_until - awake(), lambda: self.runs or self._is_broken)

    async def wait_if_it_ran_before(self, has_failed: Callable[[], bool]) -> None:
        """It is then late and not absent, and the model or the folder that the session has may depend on it."""
        if self._ran_before:
            await self._conditions.pause(_RETURN_S, lambda: self.runs or self._loss or has_failed())

    async def watch(self, load: str) -> None:
        """Never returns. It is cancelled when that copy hangs up."""
        try:
            await asyncio.Event().wait()
        finally:
            if load == self._load:
                self.lost("was unloaded")

    def broke(self, cause: str) -> None:
        self.lost(f"does not fit this Claude Code: {cause}")
        self._is_broken = True

    def close(self) -> None:
        """Claude Code is about to exit, which is no loss."""
        self._is_closing = True

    def expect_anew(self) -> None:
        """Another Claude Code has been started."""
        self._ran_before |= self.runs
        self._load = self._loss = None
        self._is_ready = self._is_broken = self._is_closing = False
        self._replies = {True: 0, False: 0}
        self._orders.clear()
        self._capabilities.saw_restart()

    # Requests to the model

    @property
    def model(self) -> str | None:
        """The one that it asks in place of the session's own."""
        return self._model

    @property
    def effort(self) -> str | None:
        """Likewise."""
        return self._effort

    def use_model(self, model: str | None) -> None:
        if model and not self.runs:
            raise UsageError(f"changing the model needs {_MISSING}")
        self._model = model

    def use_effort(self, effort: str | None) -> None:
        if effort and not self.runs:
            raise UsageError(f"changing the effort needs {_MISSING}")
        self._effort = effort

    def is_replying(self, main: bool) -> bool:
        return bool(self._replies[main])

    def reply_began(self, main: bool) -> None:
        self._replies[main] += 1

    def reply_ended(self, main: bool) -> None:
        self._replies[main] = max(0, self._replies[main] - 1)

    def turn_completed(self) -> None:
        self._replies[True] = 0

    # Orders

    async def order(self, name: str, patience: float | None = _ORDER_S, **details: Any) -> Any:
        """Have it do something inside Claude Code."""
        load, number = self._load, next(self._numbers)
        if self.runs:
            self._orders.append({"id": number, "name": name, **details})
            self._conditions.check()
            if not await self._conditions.within(patience, lambda: number in self._outcomes or self._load != load):
                raise ClaudeError(f"Claude Code did not answer our {name} request in time")
        outcome = self._outcomes.pop(number, None)
        if not outcome or outcome.error is not None:
            raise ClaudeError(outcome.error if outcome else f"this needs {_MISSING}")
        return outcome.value

    async def next_order(self, load: str) -> Json:
        while not (self._orders and load == self._load):  # a loss can come between the wake-up and here
            await self._conditions.until(lambda: self._orders and load == self._load)
        return self._orders.popleft()

    def order_done(self, outcome: OrderDone) -> None:
        self._outcomes[outcome.number] = outcome
