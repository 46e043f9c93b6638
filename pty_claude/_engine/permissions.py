"""Get each permission request decided: by the front end, by a --permission-prompt-tool, or at its dialog."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from dataclasses import replace

from pty_claude._claude.cli.call import Call
from pty_claude._claude.hooks import hook_answers
from pty_claude._claude.plugin import SCHEMA_TOOL
from pty_claude._engine.evidence import Evidence
from pty_claude._engine.frontend import Frontend
from pty_claude._engine.module import Module
from pty_claude._engine.observations import CallDenied, CallUnchecked, Observation, StopRequested
from pty_claude._engine.turns import Turns
from pty_claude._errors import ClaudeError
from pty_claude._system.conditions import Conditions
from pty_claude._values import INTERRUPTED, Allow, Decision, Deny, PermissionRequest, Stop

_RECORD_LAG_S = 1.0
_REST_OF_REPLY_S = 60.0
_EVENT = "PermissionRequest"


class Permissions:
    def __init__(
        self,
        call: Call,
        cwd: str,
        turns: Turns,
        observe: Callable[[Observation], None],
        module: Module,
        frontend: Frontend,
        evidence: Evidence,
        conditions: Conditions,
    ) -> None:
        self._evidence = evidence
        self._prompt_tool, self._is_watched = call.prompt_tool, bool(call.prompt_tool or call.attended)
        self._cwd, self._turns, self._observe = cwd, turns, observe
        self._module, self._frontend, self._conditions = module, frontend, conditions
        self._with_hooks = 0  # requests that the module has passed to the hooks, the user's first
        self._deciding: set[asyncio.Task[Decision | None]] = set()
        self._checked: list[PermissionRequest] = []  # told in advance by the module, with their ids and reasons
        self._at_dialog: list[PermissionRequest] = []
        self._theirs = 0  # how many decisions of the user's hooks have been matched with their requests
        self.were_changed = False  # by an answer, for this process alone
        self.auto_mode_failed = False  # its check cannot be made, so each call that needs it gets a dialog and no hook

    @property
    def are_pending(self) -> bool:
        """Whether a hook is still deciding. Its dialog is on the screen meanwhile, and must be left alone."""
        return bool(self._with_hooks or self._deciding)

    @property
    def at_dialog(self) -> PermissionRequest | None:
        """The oldest request that was left to its dialog. A person who is attached may have answered some."""
        return next((each for each in self._at_dialog if not self._turns.has_result(each.call_id)), None)

    def answered_at_dialog(self, request: PermissionRequest) -> None:
        self._at_dialog = [each for each in self._at_dialog if each != request]

    def deny_at_dialog(self) -> None:
        """Call this as we answer a dialog that no hook has told of."""
        if self.auto_mode_failed:
            self._observe(CallUnchecked(self._checked.pop(0).tool if self._checked else None))

    def expect(self, request: PermissionRequest) -> None:
        self._checked.append(request)

    @property
    def module_will_ask(self) -> bool:
        """It is running the hooks for a request, ours among them, and comes to us itself if none of them decides."""
        return bool(self._with_hooks)

    def hooks_began(self) -> None:
        self._with_hooks += 1

    def hooks_ended(self) -> None:
        self._with_hooks = max(0, self._with_hooks - 1)

    def forget_hooks(self) -> None:
        """A hook that was cut short could not say that it had ended."""
        self._with_hooks = 0
        self._checked.clear()

    def start_over(self) -> None:
        """For another process, which has another log."""
        self._theirs, self.auto_mode_failed = 0, False

    def new_turn(self) -> None:
        self._at_dialog.clear()

    def withdraw(self) -> None:
        for task in self._deciding:
            task.cancel()

    async def decide(self, request: PermissionRequest, by_module: bool) -> Decision | None:
        """None leaves the request to its dialog."""
        deciding = asyncio.create_task(self._ask(self._completed(request), by_module))
        self._deciding.add(deciding)
        try:
            await asyncio.wait([deciding])
        finally:
            deciding.cancel()  # if the hook has hung up
            self._deciding.discard(deciding)
        decision = Deny(INTERRUPTED.message) if deciding.cancelled() else deciding.result()
        if isinstance(decision, Allow):
            self.were_changed |= hook_answers.changes_session(decision)
        if isinstance(decision, Deny):
            self._observe(CallDenied(decision.message))
            if decision.interrupts:
                self._observe(StopRequested(Stop("interrupted", decision.message)))
        return decision

    def _completed(self, request: PermissionRequest) -> PermissionRequest:
        for checked in reversed(self._checked):
            if (checked.tool, checked.input) == (request.tool, request.input):
                self._checked.remove(checked)
                return replace(request, call_id=checked.call_id, reason=checked.reason, reason_kind=checked.reason_kind)
        return request

    async def _their_hook_decides(self) -> bool:
        """Where the module has not put the user's hooks first, they run beside ours, and the first decision wins."""
        await self._evidence.await_their_hooks(_EVENT)
        decided = sum(count for (event, _), count in self._evidence.log.decisions.items() if event == _EVENT)
        is_theirs, self._theirs = decided > self._theirs, decided
        return is_theirs

    async def _ask(self, request: PermissionRequest, by_module: bool) -> Decision | None:
        turns = self._turns
        if not by_module and await self._their_hook_decides():
            return None
        if request.tool == SCHEMA_TOOL:  # it only hands over the answer, and print mode lets it through in every mode
            return Allow()
        if self._is_watched:  # whoever decides should have seen the call first
            if not request.agent_id:  # a call is judged once it is written, but recorded when its reply ends
                await self._conditions.pause(_REST_OF_REPLY_S, lambda: not self._module.is_replying(main=True))
            await self._conditions.pause(_RECORD_LAG_S, lambda: turns.has_recorded(turns.call_id(request, self._cwd)))
        named = replace(request, call_id=turns.call_id(request, self._cwd))
        if self._prompt_tool and self._prompt_tool != "stdio":
            return await self._ask_prompt_tool(self._prompt_tool, named)
        decision = await self._frontend.decide(named)
        if decision is None:
            self._at_dialog.append(named)
        return decision

    async def _ask_prompt_tool(self, name: str, request: PermissionRequest) -> Decision:
        try:
            result = await self._module.order("call", None, **hook_answers.prompt_tool_call(name, request))
            return hook_answers.prompt_tool_decision(result)
        except (ClaudeError, ValueError, LookupError) as error:
            problem = f"The --permission-prompt-tool {name} gave no usable answer: {error}"
            self._frontend.warn(problem)
            return Deny(problem)
