"""Get each permission request decided: by the front end, by a --permission-prompt-tool, or at its dialog."""

from dataclasses import replace

from pty_claude._claude.hooks import hook_answers
from pty_claude._claude.plugin import SCHEMA_TOOL
from pty_claude._codec import Json
from pty_claude._engine.core.context import Context, Part
from pty_claude._engine.core.gate.evidence import Evidence
from pty_claude._engine.core.gate.questions import Questions
from pty_claude._engine.core.outputs import Errands
from pty_claude._engine.core.scheduler import within
from pty_claude._engine.core.waits import Patience
from pty_claude._errors import ClaudeError
from pty_claude._values import INTERRUPTED, Allow, Decision, Deny, PermissionRequest, Stop

_EVENT = "PermissionRequest"


class Permissions(Part):
    """The requests that are open, and who has each."""

    def __init__(self, context: Context, evidence: Evidence, questions: Questions) -> None:
        super().__init__(context)
        self._evidence, self._questions = evidence, questions
        self.with_hooks = 0  # requests that the module has passed to the hooks. It comes to us if none of them decides
        self.checked: list[PermissionRequest] = []  # told in advance by the module, with their ids and reasons
        self.were_changed = False  # by an answer, for this process alone
        self._deciding = 0
        self._at_dialog: list[PermissionRequest] = []
        self.begin_process()

    def begin_process(self) -> None:
        self._users_decisions = 0  # how many of those in the log have been matched with their requests
        self.auto_mode_failed = False  # its check cannot be made, so each call that needs it gets a dialog and no hook

    def begin_turn(self) -> None:
        """The request of an agent in the background outlasts a turn."""
        self._at_dialog = [each for each in self._at_dialog if each.agent_id and self.turns.tasks.has_agents]

    def forget_hooks(self) -> None:
        """A hook that was cut short could not say that it had ended."""
        self.with_hooks = 0
        self.checked.clear()

    @property
    def are_pending(self) -> bool:
        """Whether a hook is still deciding. Its dialog is on the screen meanwhile, and must be left alone."""
        return bool(self.with_hooks or self._deciding)

    @property
    def at_dialog(self) -> PermissionRequest | None:
        """The oldest request that was left to its dialog. A person who is attached may have answered some."""
        return next((each for each in self._at_dialog if not self.turns.calls.is_answered(each.call_id)), None)

    def note_answer_at_dialog(self, request: PermissionRequest | None) -> None:
        self._at_dialog = [each for each in self._at_dialog if each != request]

    def note_denial_at_dialog(self) -> None:
        """Call this before denying at a dialog that no hook has told of."""
        if self.auto_mode_failed:
            self.turns.notes.unchecked.append(self.checked.pop(0).tool if self.checked else None)

    async def answer(self, request: PermissionRequest, by_module: bool) -> Json:
        """An empty answer leaves the request to the module, to a hook of the user's, or to its dialog."""
        if by_module:
            decision = await self._decide(request, by_module)
        else:
            with self._evidence.inside_our_hook(_EVENT):
                decision = None if self.with_hooks else await self._decide(request, by_module)
        return hook_answers.decided(request, decision, by_module) if decision else {}

    async def _decide(self, request: PermissionRequest, by_module: bool) -> Decision | None:
        self._deciding += 1
        try:
            asked = await self._questions.ask(self._ask(self._with_its_check(request), by_module))
        finally:
            self._deciding -= 1
        decision = asked.result() if asked else Deny(INTERRUPTED.message)
        if isinstance(decision, Allow):
            self.were_changed |= hook_answers.changes_session(decision)
        if isinstance(decision, Deny):
            self.turns.calls.note_our_denial(decision.message)
            if decision.interrupts:
                self.turns.request_stop(Stop("interrupted", decision.message))
        return decision

    def _with_its_check(self, request: PermissionRequest) -> PermissionRequest:
        for checked in reversed(self.checked):
            if (checked.tool, checked.input) == (request.tool, request.input):
                self.checked.remove(checked)
                return replace(request, call_id=checked.call_id, reason=checked.reason, reason_kind=checked.reason_kind)
        return request

    async def _await_users_decision(self) -> bool:
        """Whether a hook of the user's has decided. Unless the module has put them first, they run beside ours."""
        await self._evidence.await_users_hooks(_EVENT)
        before, decisions = self._users_decisions, self.context.log.decisions
        self._users_decisions = sum(count for (event, _), count in decisions.items() if event == _EVENT)
        return self._users_decisions > before

    async def _ask(self, request: PermissionRequest, by_module: bool) -> Decision | None:
        call, calls, cwd = self.context.call, self.turns.calls, self.context.started.cwd
        if not by_module and await self._await_users_decision():
            return None
        if request.tool == SCHEMA_TOOL:  # it only hands over the answer, and print mode lets it through in every mode
            return Allow()
        has_person = call.attended or call.waits_for_input or self.context.screen.person.is_attached
        if call.prompt_tool or has_person:  # whoever decides should have seen the call first
            if not request.agent_id:  # a call is judged once it is written, but recorded when its reply ends
                await within(Patience.END_OF_REPLY, lambda: not self.module.is_replying(main=True))
            await within(Patience.CALLS_RECORD, lambda: calls.is_recorded(calls.id_for(request, cwd)))
        named = replace(request, call_id=calls.id_for(request, cwd))
        calls.note_asked(named)
        if call.prompt_tool:
            asking = (
                self._ask_front_end(named)
                if call.prompt_tool == "stdio"
                else self._ask_prompt_tool(call.prompt_tool, named)
            )
            return await self._questions.unless_answered_at_screen(asking, lambda: calls.is_answered(named.call_id))
        return await self._ask_front_end(named)

    async def _ask_front_end(self, request: PermissionRequest) -> Decision | None:
        if (decision := await self.context.do(Errands.decide, request)) is None:
            self._at_dialog.append(request)
        return decision

    async def _ask_prompt_tool(self, name: str, request: PermissionRequest) -> Decision:
        try:
            result = await self.module.order("call", None, **hook_answers.prompt_tool_call(name, request))
            return hook_answers.prompt_tool_decision(result)
        except (ClaudeError, ValueError, LookupError) as error:
            problem = f"The --permission-prompt-tool {name} gave no usable answer: {error}"
            self.context.warn(problem)
            return Deny(problem)
