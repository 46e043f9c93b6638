"""Our side of the hooks module: whether it runs, what it is in the middle of, and the orders that it takes."""

import itertools
from collections import Counter, deque
from collections.abc import Callable
from typing import Any

from pty_claude._claude.hooks.hook_calls import OrderDone
from pty_claude._codec import Json
from pty_claude._engine.core.scheduler import Cancelled, expect, until
from pty_claude._engine.core.waits import Limit
from pty_claude._errors import ClaudeError, UsageError

_MISSING = "pty-claude's hooks module, which does not run in this Claude Code"


class Module:
    """What we know of the copy that is loaded. The model and the effort outlast it."""

    def __init__(self) -> None:
        self.on_loss: Callable[[], None] = lambda: None
        self.need: str | None = None  # what in the call cannot do without it
        self.model: str | None = None  # that it asks in place of the session's own
        self.effort: str | None = None  # that it asks for in place of the session's own
        self.ran_before = False  # in an earlier process of this session
        self.may_load_until = 0.0  # although the work has gone on without it
        self.has_seen_a_request = False
        self._load: str | None = None  # the copy that is loaded
        self._outcomes: dict[int, OrderDone] = {}
        self._numbers = itertools.count()
        self.begin_process()

    def begin_process(self) -> None:
        self.ran_before |= self.runs
        self.loss: str | None = None  # why it does not run, if it should
        self.is_broken = False  # it may still be loaded, but what it says is not to be believed
        self.is_leaving = False  # Claude Code is about to exit, which is no loss
        self._unload()

    def _unload(self) -> None:
        self._load = None
        self.is_ready = False  # it has described the session, and has waited for the MCP servers if it can
        self.is_in_a_turn = False
        self.pauses_after_tools = False  # it has been told to
        self._replies: Counter[bool] = Counter()  # being written, by whether that is on the main thread
        self._orders: deque[Json] = deque()

    # Whether it runs

    @property
    def runs(self) -> bool:
        return self._load is not None

    def cannot_enforce(self, need: str) -> str:
        return f"{need} cannot be enforced: it needs pty-claude's hooks module, which {self.loss}"

    @property
    def unmet_need(self) -> str | None:
        """Why the work must not go on without it."""
        need = self.need or (self.model and "The model that was set") or (self.effort and "The effort that was set")
        return self.cannot_enforce(need) if need and not self.runs else None

    def confirm(self, choice: str, what: str) -> str:
        """Gives the choice back, or raises since only the module could apply it."""
        if not self.runs:
            raise UsageError(f"{what} needs {_MISSING}")
        return choice

    def mark_loaded(self, load: str) -> None:
        self._load, self.loss = load, None

    def mark_lost(self, why: str) -> None:
        """It counts again if it loads after this."""
        if self.is_leaving or self.is_broken:
            return
        ran, self.loss = self.runs, why
        self._unload()
        if ran:
            self.on_loss()

    def mark_broken(self, cause: str) -> None:
        self.mark_lost(f"does not fit this Claude Code: {cause}")
        self.is_broken = True

    def mark_request_missed(self) -> None:
        if self.runs:
            self.mark_broken("it was not told of a request to the model")

    async def hold_line(self, load: str) -> None:
        """Never returns. That copy of the module hangs up when it is unloaded."""
        try:
            await until(lambda: False)
        except Cancelled:
            if load == self._load:
                self.mark_lost("was unloaded")
            raise

    # Requests to the model

    def is_replying(self, main: bool) -> bool:
        return bool(self._replies[main])

    def reply_began(self, main: bool) -> None:
        self._replies[main] += 1
        self.is_in_a_turn |= main

    def reply_ended(self, main: bool) -> None:
        self._replies[main] = max(0, self._replies[main] - 1)

    def turn_completed(self) -> None:
        self._replies[True], self.is_in_a_turn = 0, False

    # Orders

    async def order(self, name: str, limit: Limit | None = Limit.ORDER, **details: Any) -> Any:
        """Have it do something inside Claude Code. An order that waits for a hook or a tool has no `limit`."""
        load, number = self._load, next(self._numbers)

        def is_over() -> bool:
            return number in self._outcomes or self._load != load

        if self.runs:
            self._orders.append({"id": number, "name": name, **details})
            await (expect(limit, is_over, name) if limit else until(is_over))
        outcome = self._outcomes.pop(number, None)
        if not outcome or outcome.error is not None:
            raise ClaudeError(outcome.error if outcome else f"this needs {_MISSING}")
        return outcome.value

    async def next_order(self, load: str) -> Json:
        await until(lambda: self._orders and load == self._load)
        return self._orders.popleft()

    def order_done(self, outcome: OrderDone) -> None:
        self._outcomes[outcome.number] = outcome
