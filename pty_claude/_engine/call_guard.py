"""Decide whether a tool call may run, beyond Claude Code's own verdict.

Interactive mode ignores a hook's `defer`, and only logs that it has. The line names no call, so our own PreToolUse
hook lets one call at a time go on to its check: a line that comes in between is about that call. The hooks themselves
and the tools still run side by side.
"""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from typing import NamedTuple

from pty_claude._claude import plugin
from pty_claude._claude.hooks import hook_answers
from pty_claude._claude.hooks.hook_calls import CallMade, CheckStarting
from pty_claude._claude.setup import plan_mode, restrictions
from pty_claude._codec import Json
from pty_claude._engine.evidence import Evidence
from pty_claude._engine.guards import Guards
from pty_claude._engine.in_force import InForce
from pty_claude._engine.module import Module
from pty_claude._engine.observations import CallAnnounced, CallExcused, CallWithheld, Observation, StopRequested
from pty_claude._engine.schedules import Schedules
from pty_claude._engine.turns import Turns
from pty_claude._errors import ClaudeError
from pty_claude._system.conditions import Conditions
from pty_claude._values import Stop, ToolCall

_EVENT = "PreToolUse"
_OTHER_CALL_S = 20.0  # after this a call goes on beside the slow one, and a `defer` of either ends the run
_DEFERRED = "A hook deferred this call, so it was not run."
_WHICH_CALL = f"{plugin.DEFER} cannot be enforced: Claude Code does not say which of several calls it was for"


class _Judged(NamedTuple):
    """The circumstances of a call's verdict."""

    mode: str | None
    holds_ended: int


class CallGuard:
    def __init__(
        self,
        in_force: InForce,
        turns: Turns,
        observe: Callable[[Observation], None],
        module: Module,
        guards: Guards,
        schedules: Schedules,
        evidence: Evidence,
        mode: Callable[[], str | None],
        conditions: Conditions,
    ) -> None:
        """`mode` gives the permission mode as we last knew it."""
        self._in_force, self._turns, self._observe, self._module = in_force, turns, observe, module
        self._guards, self._schedules, self._evidence = guards, schedules, evidence
        self._mode, self._conditions = mode, conditions
        self._judged: dict[str, _Judged] = {}
        self._queues = {False: asyncio.Lock(), True: asyncio.Lock()}  # a hook's own calls cannot wait for its end
        self.start_over()

    def start_over(self) -> None:
        """For another process, which has another log."""
        self._passing: dict[str, CallMade] = {}  # between our hook and their check
        self._ignored = self._answered = 0  # how many of the log's two kinds of line about a `defer` are dealt with

    def turn_completed(self) -> None:
        """A call that was interrupted never came to its check."""
        self._passing = {key: made for key, made in self._passing.items() if made.agent_id}

    def defer(self, call: ToolCall, main: bool) -> str:
        """As in print mode, the reply's other calls run, and no request follows. Gives the reason for the model."""
        is_second = main and self._turns.stop is not None and self._turns.stop.kind == "deferred"
        self._observe(CallExcused(call.id) if is_second else CallWithheld(call.id))
        if main:
            self._observe(StopRequested(Stop("deferred", _DEFERRED, call=call)))
        return _DEFERRED

    def look(self) -> None:
        """A `defer` that is logged while no call is on its way to a check has been missed."""
        awaits_check = self._module.runs and not all(map(self._turns.has_result, self._passing))
        if not awaits_check and self._take_ignored():
            self._conditions.fail(ClaudeError(f"{plugin.DEFER} cannot be enforced: its call was not shown to us"))

    def _take_ignored(self) -> int:
        log = self._evidence.log
        new, self._ignored = log.ignored_deferrals - self._ignored, log.ignored_deferrals
        return new

    def _take_answered(self) -> int:
        count = self._evidence.log.decisions[_EVENT, "defer"]
        new, self._answered = count - self._answered, count
        return new

    def _others(self, made: CallMade) -> list[CallMade]:
        """Those that a `defer` could be about as well."""
        others = (each for each in self._passing.values() if each is not made and each.is_a_hooks == made.is_a_hooks)
        return [each for each in others if not self._turns.has_result(each.call.id)]

    # Asked by our settings hook

    async def at_hooks(self, made: CallMade) -> Json:
        with self._evidence.our_hook(_EVENT):
            if made.is_a_plugins:
                return {}
            self._observe(CallAnnounced(made.call))
            self._schedules.note(made.call)
            judged = self._judged[made.call.id] = _Judged(made.mode, self._guards.holds.ended)
            async with self._queues[made.is_a_hooks]:
                await self._conditions.pause(_OTHER_CALL_S, lambda: not (self._module.runs and self._others(made)))
                self._passing[made.call.id] = made
            if self._module.runs:
                return {}
            try:
                return await self._without_module(made, judged)
            finally:
                self._passing.pop(made.call.id, None)
                self._judged.pop(made.call.id, None)

    async def _without_module(self, made: CallMade, judged: _Judged) -> Json:
        await self._evidence.await_their_hooks(_EVENT)
        if self._take_answered():
            if self._others(made):
                self._conditions.fail(ClaudeError(_WHICH_CALL))
            else:
                reason = self.defer(made.call, main=not made.agent_id)
                return {**hook_answers.refuse_call(reason), **hook_answers.end_turn()}
        if failure := self._conditions.failure:
            return {**hook_answers.refuse_call(str(failure)), **hook_answers.end_turn()}
        if denial := self._denial(made.call):
            return hook_answers.refuse_call(denial)
        if judged.mode == "plan" and plan_mode.needs_consent(made.call, self._gaps(), None, None):
            return hook_answers.ask_first(_EVENT, plan_mode.REASON)
        return {}

    # Asked by the module

    async def at_check(self, check: CheckStarting) -> Json:
        call, holds = check.call, self._guards.holds
        judged = self._judged.pop(call.id, _Judged(self._mode(), 0))
        deferred = await self._is_deferred(check)
        if stop := await self._guards.before_call(check):
            return hook_answers.abort(stop.message)
        if deferred:
            reason = self.defer(call, check.main)
            return hook_answers.deny_call(reason) if check.main else hook_answers.deny_and_end_agent(reason)
        if holds.ended != judged.holds_ended:  # the mode may be another
            self._judged[call.id] = _Judged(self._mode() or judged.mode, holds.ended)
            return hook_answers.judge_again()
        if check.decision == "deny":
            return {}
        if denial := self._denial(call):
            return hook_answers.deny_call(denial)
        needs_consent = check.decision == "ask"
        if judged.mode == "plan" and not needs_consent:
            needs_consent = plan_mode.needs_consent(call, self._gaps(), check.is_read_only, check.by_rule)
        if needs_consent and self._in_force.asks_nobody:
            return hook_answers.deny_call(f"Permission to use {call.name} has been denied in don't ask mode.")
        return hook_answers.require_consent(plan_mode.REASON) if needs_consent and check.decision == "allow" else {}

    async def _is_deferred(self, check: CheckStarting) -> bool:
        if not (made := self._passing.get(check.call.id)):
            return False  # it is being judged again, or Claude Code runs no hooks for it
        try:
            await self._evidence.await_module(_EVENT)
            self._take_answered()
            count = self._take_ignored()
            if count and self._others(made):
                raise ClaudeError(_WHICH_CALL)
        except ClaudeError as error:
            self._conditions.fail(error)
            return False
        finally:
            self._passing.pop(check.call.id, None)
            self._conditions.check()
        return bool(count) and not check.hook_denied

    def _denial(self, call: ToolCall) -> str | None:
        # A policy has dropped our rule, or it came after the start.
        if self._in_force.call().hides(call.name, call.input):
            return f"{call.name} is not available in this session."
        cwd = self._evidence.source.config.cwd
        if any(each.may_forbid(call, cwd) for each in self._in_force.restrictions):
            return restrictions.REASON
        return self._schedules.denial(call)

    def _gaps(self) -> plan_mode.Gaps:
        config, mode = self._evidence.source.config, self._evidence.source.plan.mode
        return plan_mode.Gaps(
            mode.may_bypass, mode.lacks_classifier, config.cwd, config.plans_folder, config.allow_rules
        )
