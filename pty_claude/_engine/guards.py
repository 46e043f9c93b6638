"""Decide whether Claude Code may go on: to the next request, to a tool, or to the end of its turn."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Literal

from pty_claude._claude import hook_events, plugin
from pty_claude._claude.hooks import hook_answers, hook_calls
from pty_claude._claude.launch import startup
from pty_claude._codec import Json
from pty_claude._engine.evidence import Source
from pty_claude._engine.holds import Holds
from pty_claude._engine.in_force import InForce
from pty_claude._engine.limits import Limits
from pty_claude._engine.module import Module
from pty_claude._engine.observations import CallWithheld, LastRound, Observation, StopRequested, StructureAccepted
from pty_claude._engine.spending import Spending
from pty_claude._engine.turns import Turns
from pty_claude._errors import ClaudeError
from pty_claude._system.conditions import Conditions
from pty_claude._values import Stop

if TYPE_CHECKING:
    from pty_claude._engine.structured import StructuredOutput

_CANCEL_KEY_S = 3.0


class Guards:
    def __init__(
        self,
        in_force: InForce,
        turns: Turns,
        observe: Callable[[Observation], None],
        module: Module,
        source: Source,
        conditions: Conditions,
    ) -> None:
        self._call, self._turns, self._observe = in_force.call, turns, observe
        self._module, self._source, self._conditions = module, source, conditions
        self._calling_replies: set[int] = set()  # of this turn, by their number
        self.spending = Spending()
        self._limits = Limits(in_force.call, self.spending)
        self._structured: StructuredOutput | None = None
        self.holds = Holds()
        self._uncounted: Literal["tools", "stop"] | None = None  # a round that a settings hook has left to the module

    async def load_schema(self, attempts: int) -> None:
        if (schema := self._call().schema) is not None:
            from pty_claude._engine import structured  # the validator is slow to import

            self._structured = await structured.load(
                schema, attempts, lambda value: self._observe(StructureAccepted(value))
            )

    @property
    def module_owes_a_stop(self) -> bool:
        """The last round's tools have ended, and it is for the module to keep the next request from starting."""
        answered = self._structured and self._structured.is_answered
        return self._uncounted == "tools" and self._limits.is_last_round and not answered

    def new_turn(self) -> None:
        self._uncounted = None
        self._calling_replies.clear()
        self._limits.new_turn()
        if self._structured:
            self._structured.new_turn()

    def _halt(self, stop: Stop | None) -> Stop | None:
        """Ask for that stop, if any. Gives the one that now holds, which may be an earlier one."""
        if stop:
            self._observe(StopRequested(stop))
        return self._turns.stop or stop

    def _after_round(self) -> Stop | None:
        return (self._structured and self._structured.stop) or self._limits.another_round()

    # Signs that a guard no longer holds

    def _fail(self, what: str, why: str) -> None:
        self._conditions.fail(ClaudeError(f"{what} cannot be enforced: {why}"))

    def reply_calls_tools(self, number: int) -> None:
        self._calling_replies.add(number)
        limit = self._call().max_turns
        if limit and len(self._calling_replies) > max(1, limit) + 1:  # a reply that was cut off is asked for again
            self._fail("--max-turns", "Claude Code no longer runs our hooks")

    def before_new_settings(self) -> Json:
        if not (switch := self._source.read_config().hooks_off):
            return {}
        self._fail(next(iter(plugin.needs(self._call()))), f"it needs hooks, and {switch} now switches them off")
        return hook_events.refusal("ConfigChange", "The run is ending.")

    # Asked by the module

    async def _wait_for_the_keys(self, main: bool) -> Stop | None:
        """Gives the failure or the interrupt, if there is one.

        An interrupt's key must act before the module does, or the model is not told.
        """
        while self.holds:  # another can be taken between the wake-up and here
            await self._conditions.until(lambda: not self.holds)
        if failure := self._conditions.failure:
            return Stop("failed", str(failure))
        stop = self._turns.stop
        if not (main and stop and stop.kind == "interrupted"):
            return None
        await self._conditions.pause(_CANCEL_KEY_S, lambda: self._turns.stop is not stop)
        return stop

    async def before_request(self, request: hook_calls.RequestStarting) -> Stop | None:
        if request.controls and request.controls.exports_telemetry and self._source.plan.startup.skips_setup:
            self._conditions.fail(ClaudeError(startup.TELEMETRY_OFF))  # by settings that we could not read
        if interrupt := await self._wait_for_the_keys(request.main):
            return interrupt
        self.spending.paid(request.cost)
        stop = self._limits.over_budget()
        if request.main:
            new_round = not request.first and (request.goes_on or self._uncounted)
            self._uncounted = None
            return self._halt(stop or (self._after_round() if new_round else None))
        return stop and self._halt(stop)

    def after_request(self, request: hook_calls.RequestEnded) -> None:
        self.spending.note(request)
        self._halt(self._limits.over_budget())

    async def before_call(self, check: hook_calls.CheckStarting) -> Stop | None:
        """A tool can start before its reply has ended, and so before that has a price."""
        self.spending.note_call(check.call)
        if self._call().budget:
            await self._conditions.until(lambda: not self._module.is_replying(check.main))
        if interrupt := await self._wait_for_the_keys(check.main):
            return interrupt
        if stop := self._limits.over_budget():
            self._observe(CallWithheld(check.call.id))
        return stop

    # Asked by settings hooks. They leave the end of a turn to the module, whose abort the model is not told of.

    def after_tools(self) -> Json:
        if self._module.runs:
            self._uncounted = "tools"
            return {}
        return hook_answers.end_turn() if self._halt(self._without_module() or self._after_round()) else {}

    def at_stop(self) -> Json:
        """Another hook may block this stop, and we cannot see that. So it is counted as a round in advance."""
        reminder = self._turns.asks_model and self._structured and self._structured.reminder()
        if self._module.runs:
            self._uncounted = "stop"
        elif stop := self._without_module() or self._limits.another_round():
            self._observe(StopRequested(stop) if reminder else LastRound(stop))
            return hook_answers.end_turn()
        return hook_answers.keep_working(reminder) if reminder else {}

    def _without_module(self) -> Stop | None:
        """Count the round that the module went before it could count."""
        uncounted, self._uncounted = self._uncounted, None
        if self._call().budget:
            return Stop("failed", self._module.unmet("--max-budget-usd"))
        return self._after_round() if uncounted else None

    def before_skill(self, name: str) -> Json:
        if self._call().has_skill(name):
            return {}
        return hook_answers.refuse_call(f"The skill {name} is not enabled for this session.")

    # Asked by our MCP server

    async def serve_schema(self, message: Json) -> Json | None:
        assert self._structured
        return await self._conditions.spawn(self._structured.answer(message))  # so that a close ends its check
