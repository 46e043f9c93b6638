"""Stop a turn where print mode would: at --max-turns, at --max-budget-usd, and at an answer for --json-schema.

While the module runs, it stops the next request, and the model is not told. So the settings hooks then only note that
a round has ended. Without it, they stop the turn themselves.
"""

from typing import Literal

from pty_claude._claude import hook_events, plugin
from pty_claude._claude.hooks import hook_answers, schema_server
from pty_claude._claude.hooks.hook_calls import CheckStarting, RequestEnded, RequestStarting
from pty_claude._claude.launch import startup
from pty_claude._codec import Json
from pty_claude._engine.core.context import Context, Part
from pty_claude._engine.core.gate.holds import Holds
from pty_claude._engine.core.outputs import Errands, Lookups
from pty_claude._engine.core.scheduler import until, within
from pty_claude._engine.core.waits import Patience
from pty_claude._errors import ClaudeError
from pty_claude._values import Stop


def _plain(number: float) -> str:
    return f"{number:.12f}".rstrip("0").rstrip(".")


class Limits(Part):
    """Gives a `Stop` wherever the work must not go on."""

    def __init__(self, context: Context, holds: Holds) -> None:
        super().__init__(context)
        self._holds = holds
        self.begin_turn()

    def begin_turn(self) -> None:
        self._uncounted: Literal["tools", "stop"] | None = None  # a round that a settings hook has left to the module
        self._complaints: list[str | None] = []  # about this turn's answers. None for one that fits the schema
        self._has_reminded = False

    # The limits

    def _over_budget(self) -> Stop | None:
        if (budget := self.context.call.budget) and self.context.spending.spent >= budget:
            return Stop("max_budget", f"Reached maximum budget (${_plain(budget)})")
        return None

    def _begin_round(self) -> Stop | None:
        return self._over_rounds(self.turns.begin_round())

    def _over_rounds(self, number: int) -> Stop | None:
        if (most := self.context.call.max_turns) and number > most:
            return Stop("max_turns", f"Reached maximum number of turns ({_plain(most)})", number)
        return None

    def _schema_stop(self) -> Stop | None:
        attempts, complaints = self.context.started.schema_attempts, self._complaints
        if None in complaints:
            return Stop("structured")
        if complaints and len(complaints) >= attempts:
            return Stop("schema_retries", schema_server.given_up(attempts, complaints[-1] or ""))
        return None

    def _after_round(self) -> Stop | None:
        return self._schema_stop() or self._begin_round()

    def _halt(self, stop: Stop | None) -> Stop | None:
        """Ask for that stop, if any. Gives the one that now holds, which may be an earlier one."""
        return self.turns.request_stop(stop) if stop else self.turns.stop

    def before_wordless_no(self) -> None:
        """No hook will end this round, and we are not to ask the model to go on if it was the last."""
        self._halt(self._over_rounds(self.turns.notes.rounds_begun + 1))

    # Signs that they no longer hold

    @property
    def module_owes_a_stop(self) -> bool:
        """The last round's tools have ended, and it is for the module to keep the next request from starting."""
        most = self.context.call.max_turns
        is_last_round = bool(most and self.turns.notes.rounds_begun + 1 > most)
        return self._uncounted == "tools" and is_last_round and None not in self._complaints

    def watch(self) -> None:
        most = self.context.call.max_turns
        # One more is no proof, since a reply that was cut off is asked for again.
        if most and len(self.turns.notes.replies_with_calls) > max(1, most) + 1:
            self.context.fail(ClaudeError("--max-turns cannot be enforced: Claude Code no longer runs our hooks"))

    async def before_new_settings(self) -> Json:
        if not (switch := await self.context.do(Lookups.hooks_switch)):
            return {}
        need = next(iter(plugin.needs(self.context.call)))
        self.context.fail(ClaudeError(f"{need} cannot be enforced: it needs hooks, and {switch} now switches them off"))
        return hook_events.refusal("ConfigChange", "The run is ending.")

    # Asked by the module

    async def _wait_for_the_keys(self, main: bool) -> Stop | None:
        """Gives the failure or the interrupt, if there is one.

        An interrupt's key must act before the module does, or the model is not told.
        """
        await until(lambda: not self._holds)
        if failure := self.context.scheduler.failure:
            return Stop("failed", str(failure))
        stop = self.turns.stop
        if not (main and stop and stop.kind == "interrupted"):
            return None
        await within(Patience.CANCEL_KEY, lambda: self.turns.stop is not stop)
        return stop

    async def before_request(self, request: RequestStarting) -> Stop | None:
        if request.controls and request.controls.exports_telemetry and self.context.plan.startup.skips_setup:
            self.context.fail(ClaudeError(startup.TELEMETRY_OFF))  # by settings that we could not read
        if interrupt := await self._wait_for_the_keys(request.main):
            return interrupt
        self.context.spending.paid(request.cost)
        stop = self._over_budget()
        if not request.main:
            return stop and self._halt(stop)
        is_new_round = not request.first and (request.goes_on or self._uncounted)
        self._uncounted = None
        return self._halt(stop or (self._after_round() if is_new_round else None))

    def after_request(self, request: RequestEnded) -> None:
        self.context.spending.note(request)
        self._halt(self._over_budget())

    async def before_call(self, check: CheckStarting) -> Stop | None:
        self.context.spending.note_call(check.call)
        if self.context.call.budget:  # a tool can start before its reply has ended, and so before that has a price
            await until(lambda: not self.module.is_replying(check.main))
        if interrupt := await self._wait_for_the_keys(check.main):
            return interrupt
        if stop := self._over_budget():
            self.turns.calls.withhold(check.call.id)
        return stop

    # Asked by settings hooks

    def after_tools(self) -> Json:
        if self.module.runs:
            self._uncounted = "tools"
            return {}
        return hook_answers.end_turn() if self._halt(self._stand_in_for_module() or self._after_round()) else {}

    def at_stop(self) -> Json:
        """Another hook may block this stop, and we cannot see that. So it is counted as a round in advance."""
        owes_answer = self.context.call.schema is not None and self.turns.asks_model and not self._schema_stop()
        reminds = owes_answer and not self._has_reminded  # once, like print mode
        self._has_reminded |= reminds
        if self.module.runs:
            self._uncounted = "stop"
        elif stop := self._stand_in_for_module() or self._begin_round():
            if reminds:
                self.turns.request_stop(stop)
            else:
                self.turns.notes.stop_if_blocked = stop
            return hook_answers.end_turn()
        return hook_answers.keep_working(schema_server.REMINDER) if reminds else {}

    def _stand_in_for_module(self) -> Stop | None:
        """If the module was unloaded in mid-round, count that round here. A budget cannot be held without it."""
        uncounted, self._uncounted = self._uncounted, None
        if self.context.call.budget:
            return Stop("failed", self.module.cannot_enforce("--max-budget-usd"))
        return self._after_round() if uncounted else None

    # Asked by our MCP server

    async def take_answer(self, answer: Json) -> str | None:
        """Gives what is wrong with it."""
        complaints, structures = self._complaints, self.turns.notes.structures  # an interrupt may end their turn
        complaints.append(complaint := await self.context.do(Errands.check_answer, answer))
        if complaint is None:
            structures.append(answer)
        return complaint
