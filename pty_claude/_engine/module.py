"""Our side of the hooks module: whether it runs, what it is in the middle of, and the orders that it takes."""

from __future__ import annotations

import asyncio
import itertools
from typing import Any

from pty_claude._claude.capabilities import Capabilities
from pty_claude._claude.hook_calls import OrderDone
from pty_claude._codec import Json
from pty_claude._errors import ClaudeError, UsageError
from pty_claude._system.conditions import Conditions

_ORDER_S = 60.0


class Module:
    def __init__(self, capabilities: Capabilities, conditions: Conditions) -> None:
        self._capabilities, self._conditions = capabilities, conditions
        self._is_ready = False
        self._model: str | None = None
        self._replies = {True: 0, False: 0}  # being written: on the main thread, and in subagents
        self._orders: asyncio.Queue[Json] = asyncio.Queue()
        self._outcomes: dict[int, asyncio.Future[OrderDone]] = {}
        self._numbers = itertools.count()

    @property
    def runs(self) -> bool:
        return self._capabilities.module_runs

    @property
    def is_ready(self) -> bool:
        """It has waited for the MCP servers."""
        return self._is_ready

    def loaded(self) -> None:
        self._capabilities.saw_module(runs=True)

    def became_ready(self) -> None:
        self._is_ready = True

    # Requests to the model

    @property
    def model(self) -> str | None:
        """The one that it asks in place of the session's own."""
        return self._model

    def use_model(self, model: str | None) -> None:
        if not self.runs:
            raise UsageError("changing the model needs hooks modules, which are off or missing in this Claude Code")
        self._model = model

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
        if not self.runs:
            raise ClaudeError("this needs hooks modules, which are switched off or missing in this Claude Code")
        number = next(self._numbers)
        outcome = self._outcomes[number] = asyncio.get_running_loop().create_future()
        self._orders.put_nowait({"id": number, "name": name, **details})
        if not await self._conditions.within(patience, outcome.done):
            raise ClaudeError(f"Claude Code did not answer our {name} request in time")
        if outcome.result().error is not None:
            raise ClaudeError(outcome.result().error)
        return outcome.result().value

    async def next_order(self) -> Json:
        return await self._orders.get()

    def order_done(self, outcome: OrderDone) -> None:
        self._outcomes.pop(outcome.number).set_result(outcome)
