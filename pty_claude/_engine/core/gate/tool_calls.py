"""Decide whether a tool call may run, beyond Claude Code's own verdict.

Interactive mode ignores a hook's `defer`, and only logs that it has. The line names no call, so our own PreToolUse
hook lets one call at a time go on to its check: a line that comes in between is about that call. The hooks themselves
and the tools still run side by side.
"""

from typing import NamedTuple

from pty_claude._claude import plugin
from pty_claude._claude.hooks import hook_answers
from pty_claude._claude.hooks.hook_calls import CallMade, CheckStarting
from pty_claude._claude.setup import plan_mode, restrictions
from pty_claude._codec import Json
from pty_claude._engine.core.context import Context, Part
from pty_claude._engine.core.gate.evidence import Evidence
from pty_claude._engine.core.gate.holds import Holds
from pty_claude._engine.core.gate.limits import Limits
from pty_claude._engine.core.gate.schedules import Schedules
from pty_claude._engine.core.outputs import Lookups
from pty_claude._engine.core.scheduler import until, within
from pty_claude._engine.core.waits import Patience
from pty_claude._errors import ClaudeError
from pty_claude._values import Stop, ToolCall

_EVENT = "PreToolUse"
_DEFERRED = "A hook deferred this call, so it was not run."
_WHICH_CALL = f"{plugin.DEFER} cannot be enforced: Claude Code does not say which of several calls it was for"


class _Judged(NamedTuple):
    """The circumstances of a call's verdict."""

    mode: str | None
    holds_ended: int


class CallGuard(Part):
    """It can only tighten Claude Code's verdict on a call."""

    def __init__(
        self, context: Context, limits: Limits, holds: Holds, evidence: Evidence, schedules: Schedules
    ) -> None:
        super().__init__(context)
        self._limits, self._holds, self._evidence, self._schedules = limits, holds, evidence, schedules
        self.restrictions: tuple[restrictions.Restriction, ...] = ()  # of changes that await a resume
        self.asks_nobody = False  # until the resume in dontAsk mode
        self._judged: dict[str, _Judged] = {}
        self._queues: dict[bool, list[CallMade]] = {False: [], True: []}  # a hook's own calls cannot wait for its end
        self.begin_process()

    def begin_process(self) -> None:
        self._passing: dict[str, CallMade] = {}  # between our hook and their check
        self._ignored = self._answered = 0  # how many of the log's two kinds of line about a `defer` are dealt with

    def turn_completed(self) -> None:
        """A call that was interrupted never came to its check."""
        self._passing = {key: made for key, made in self._passing.items() if made.agent_id}

    def defer(self, call: ToolCall, main: bool) -> str:
        """As in print mode, the reply's other calls run, and no request follows. Gives the reason for the model."""
        if main and self.turns.stop and self.turns.stop.kind == "deferred":
            self.turns.calls.excuse(call.id)
        else:
            self.turns.calls.withhold(call.id)
        if main:
            self.turns.request_stop(Stop("deferred", _DEFERRED, call=call))
        return _DEFERRED

    def watch(self) -> None:
        """A `defer` that is logged while no call is on its way to a check has been missed."""
        awaits_check = self.module.runs and not all(map(self.turns.calls.is_answered, self._passing))
        if not awaits_check and self._take_ignored():
            self.context.fail(ClaudeError(f"{plugin.DEFER} cannot be enforced: its call was not shown to us"))

    def _take_ignored(self) -> int:
        before, self._ignored = self._ignored, self.context.log.ignored_deferrals
        return self._ignored - before

    def _take_answered(self) -> int:
        before, self._answered = self._answered, self.context.log.decisions[_EVENT, "defer"]
        return self._answered - before

    def _has_rivals(self, made: CallMade) -> bool:
        """Whether a `defer` could be about another call as well."""
        others = (each for each in self._passing.values() if each is not made and each.is_a_hooks == made.is_a_hooks)
        return not all(self.turns.calls.is_answered(each.call.id) for each in others)

    # Asked by our settings hooks

    def before_skill(self, name: str) -> Json:
        if self.context.call.has_skill(name):
            return {}
        return hook_answers.refuse_call(f"The skill {name} is not enabled for this session.")

    async def at_hooks(self, made: CallMade) -> Json:
        with self._evidence.inside_our_hook(_EVENT):
            if made.is_a_plugins:
                return {}
            self.turns.calls.announce(made.call)
            self._schedules.note(made.call)
            self._judged[made.call.id] = _Judged(made.mode, self._holds.ended)
            await self._take_its_turn(made)
            if self.module.runs:
                return {}
            try:
                return await self._without_module(made)
            finally:
                self._passing.pop(made.call.id, None)
                self._judged.pop(made.call.id, None)

    async def _take_its_turn(self, made: CallMade) -> None:
        queue = self._queues[made.is_a_hooks]
        queue.append(made)
        try:
            await until(lambda: queue[0] is made)
            await within(Patience.OTHER_CALLS_CHECK, lambda: not (self.module.runs and self._has_rivals(made)))
            self._passing[made.call.id] = made
        finally:
            queue.remove(made)

    async def _without_module(self, made: CallMade) -> Json:
        await self._evidence.await_users_hooks(_EVENT)
        if self._take_answered():
            if not self._has_rivals(made):
                return hook_answers.refuse_call_and_end_turn(self.defer(made.call, main=not made.agent_id))
            self.context.fail(ClaudeError(_WHICH_CALL))
        if failure := self.context.scheduler.failure:
            return hook_answers.refuse_call_and_end_turn(str(failure))
        if denial := await self._denial(made.call):
            return hook_answers.refuse_call(denial)
        if made.mode == "plan" and await self.context.do(Lookups.plan_mode_needs_consent, made.call, None, None):
            return hook_answers.ask_first(_EVENT, plan_mode.REASON)
        return {}

    # Asked by the module

    async def at_check(self, check: CheckStarting) -> Json:
        call, context = check.call, self.context
        judged = self._judged.pop(call.id, _Judged(context.facts.permission_mode, 0))
        if not check.hook_denied:  # print mode lists such a call as the model wrote it
            self.turns.calls.note_judged(call.id, call.input)
        is_deferred = await self._was_deferred(check)
        if stop := await self._limits.before_call(check):
            return hook_answers.abort(stop.message)
        if is_deferred:
            reason = self.defer(call, check.main)
            return hook_answers.deny_call(reason) if check.main else hook_answers.deny_and_end_agent(reason)
        if self._holds.ended != judged.holds_ended:  # the mode may be another
            self._judged[call.id] = _Judged(context.facts.permission_mode or judged.mode, self._holds.ended)
            return hook_answers.judge_again()
        if check.decision == "deny":
            return {}
        if denial := await self._denial(call):
            return hook_answers.deny_call(denial)
        needs_consent = check.decision == "ask"
        if judged.mode == "plan" and not needs_consent:
            needs_consent = await context.do(Lookups.plan_mode_needs_consent, call, check.is_read_only, check.by_rule)
        if needs_consent and self.asks_nobody:
            return hook_answers.deny_call(f"Permission to use {call.name} has been denied in don't ask mode.")
        return hook_answers.require_consent(plan_mode.REASON) if needs_consent and check.decision == "allow" else {}

    async def _was_deferred(self, check: CheckStarting) -> bool:
        """If that cannot be told, the session fails."""
        if not (made := self._passing.get(check.call.id)):
            return False  # it is being judged again, or Claude Code runs no hooks for it
        try:
            await self._evidence.await_module(_EVENT)
            self._take_answered()
            count = self._take_ignored()
            if count and self._has_rivals(made):
                raise ClaudeError(_WHICH_CALL)
        except ClaudeError as error:
            self.context.fail(error)
            return False
        finally:
            self._passing.pop(check.call.id, None)
        return bool(count) and not check.hook_denied

    async def _denial(self, call: ToolCall) -> str | None:
        if self.context.call.hides(call.name, call.input):  # a policy has dropped our rule, or it came after the start
            return f"{call.name} is not available in this session."
        return restrictions.REASON if await self.is_restricted(call) else await self._schedules.denial(call)

    async def is_restricted(self, call: ToolCall) -> bool:
        return bool(self.restrictions) and await self.context.do(Lookups.may_forbid, self.restrictions, call)
