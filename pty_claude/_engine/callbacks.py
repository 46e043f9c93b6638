"""The caller's hooks: pass each on, and answer in its place where print mode would."""

from __future__ import annotations

import asyncio
from collections.abc import Callable

from pty_claude._claude import hook_events, plugin
from pty_claude._claude.cli.call import Call
from pty_claude._claude.hooks import hook_answers
from pty_claude._claude.hooks.hook_calls import CallersHook
from pty_claude._codec import Json
from pty_claude._engine.frontend import Frontend
from pty_claude._errors import PtyClaudeError
from pty_claude._values import ToolCall


class Callbacks:
    def __init__(self, call: Call, frontend: Frontend, defer: Callable[[ToolCall, bool], str]) -> None:
        """`defer` takes a call and whether it is the main thread's."""
        self._frontend, self._defer = frontend, defer
        matchers = (matcher for listed in call.hooks.values() for matcher in listed)
        self._matchers = {name: matcher for matcher in matchers for name in matcher["hookCallbackIds"]}
        self._asking: set[asyncio.Task[Json]] = set()

    def withdraw(self) -> None:
        for task in self._asking:
            task.cancel()

    async def get_input(self, request: Json) -> Json:
        asking = asyncio.create_task(self._frontend.get_input(request))
        return hook_answers.give_input(asking.result() if await self._finished(asking, None) else {})

    async def _finished(self, asking: asyncio.Task[Json], patience: float | None) -> bool:
        """Whether the caller has answered. If not, the question is taken back."""
        self._asking.add(asking)
        try:
            await asyncio.wait([asking], timeout=patience)
        finally:
            self._asking.discard(asking)
            unanswered = asking.cancel() or asking.cancelled()
        return not unanswered

    async def answer(self, hook: CallersHook) -> Json:
        matcher = self._matchers[hook.callback_id]
        asking = asyncio.create_task(self._frontend.call_hook(hook))
        if not await self._finished(asking, matcher["timeout"]):
            blocks = hook.event in hook_events.BLOCKED_BY_SILENCE or plugin.blocks_on_failure(matcher)
            return hook_events.refusal(hook.event, f"The {hook.event} hook did not respond in time.") if blocks else {}
        try:
            answer = asking.result()
            failure = None if hook_answers.is_well_formed(answer, hook.event) else "its answer is invalid"
        except PtyClaudeError as error:
            answer, failure = {}, str(error)
        if failure and plugin.blocks_on_failure(matcher):
            return hook_events.refusal(hook.event, f'The hook failed, and its onFailure is "block": {failure}')
        if hook.call and hook.event == "PreToolUse" and not failure and hook_answers.defers(answer):
            reason = self._defer(hook.call, not hook.payload.get("agent_id"))
            return {**hook_answers.refuse_call(reason), **hook_answers.end_turn()}
        return answer
