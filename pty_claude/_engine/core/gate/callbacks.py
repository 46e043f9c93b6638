"""The caller's hooks: pass each on, and answer in its place where print mode would."""

from pty_claude._claude import hook_events, plugin
from pty_claude._claude.hooks import hook_answers
from pty_claude._claude.hooks.hook_calls import CallersHook
from pty_claude._codec import Json
from pty_claude._engine.core.context import Context, Part
from pty_claude._engine.core.gate.questions import Questions
from pty_claude._engine.core.gate.tool_calls import CallGuard
from pty_claude._engine.core.outputs import Errands
from pty_claude._errors import PtyClaudeError


class Callbacks(Part):
    """The hooks that an SDK registers, and an MCP server's questions to its user."""

    def __init__(self, context: Context, questions: Questions, calls: CallGuard) -> None:
        super().__init__(context)
        self._questions, self._calls = questions, calls
        matchers = (matcher for listed in context.call.hooks.values() for matcher in listed)
        self._matchers = {name: matcher for matcher in matchers for name in matcher["hookCallbackIds"]}

    async def get_input(self, request: Json) -> Json:
        asked = await self._questions.ask(self.context.do(Errands.get_input, request))
        return hook_answers.give_input(asked.result() if asked else {})

    async def answer(self, hook: CallersHook) -> Json:
        answer = await self._ask(hook)
        return hook_answers.as_output(answer, hook.event) if hook_events.has(hook.event, "prints") else answer

    async def _ask(self, hook: CallersHook) -> Json:
        matcher = self._matchers[hook.callback_id]
        if not (asked := await self._questions.ask(self.context.do(Errands.call_hook, hook), matcher["timeout"])):
            blocks = hook_events.has(hook.event, "needs-answer") or plugin.blocks_on_failure(matcher)
            return hook_events.refusal(hook.event, f"The {hook.event} hook did not respond in time.") if blocks else {}
        if failed := self.context.scheduler.failure:  # which must not pass for the hook's own failure, and a go-ahead
            raise failed
        try:
            # In a callback's answer, unlike a command's, this only says that there is no verdict.
            answer = {} if asked.result().get("async") is True else asked.result()
            failure = None if hook_answers.is_well_formed(answer, hook.event) else "its answer is invalid"
        except PtyClaudeError as error:
            answer, failure = {}, str(error)
        if failure and plugin.blocks_on_failure(matcher):
            return hook_events.refusal(hook.event, f'The hook failed, and its onFailure is "block": {failure}')
        if failure:
            return {}
        if hook.call and hook.event == "PreToolUse" and hook_answers.defers(answer):
            reason = self._calls.defer(hook.call, main=not hook.payload.get("agent_id"))
            return hook_answers.refuse_call_and_end_turn(reason)
        return {**answer, "decision": None} if hook_events.has(hook.event, "no-verdict") else answer
