"""Lead each call of the hooks module or a settings hook to the part that takes it.

Both are installed. While the module runs it goes first, and a settings hook acts only where the module has not.
"""

from pty_claude._claude.hooks import hook_answers
from pty_claude._claude.hooks import hook_calls as calls
from pty_claude._claude.hooks.chunks import End, without_words
from pty_claude._claude.hooks.description import described
from pty_claude._claude.records import usage
from pty_claude._codec import Json
from pty_claude._engine.core.context import Context, Part
from pty_claude._engine.core.gate.gate import Gate
from pty_claude._engine.core.inbox.inbox import Inbox
from pty_claude._engine.core.inputs import HookCalled
from pty_claude._engine.core.outputs import Lookups
from pty_claude._engine.core.scheduler import within
from pty_claude._engine.core.timeline.timeline import Timeline
from pty_claude._engine.core.waits import Patience


class Hooks(Part):
    def __init__(self, context: Context, gate: Gate, timeline: Timeline, inbox: Inbox) -> None:
        super().__init__(context)
        self._gate, self._timeline, self._inbox = gate, timeline, inbox
        self._module_saw_this_round = False

    async def answer(self, called: HookCalled) -> Json:
        if isinstance(called.call, calls.AnswerGiven):
            return {"complaint": await self._gate.limits.take_answer(called.call.value)}
        if not called.by_module:
            self.context.settings_hooks_run = True
            return await self._answer_settings_hook(called.call)
        self._gate.evidence.note_mark(called.mark)
        return await self._answer_module(called.call)

    async def _answer_module(self, call: calls.HookCall) -> Json:
        module, gate = self.module, self._gate
        match call:
            case calls.ModuleAlive(load):
                await module.hold_line(load)
            case calls.OrderWanted(load):
                return await module.next_order(load)
            case calls.KeyWanted():
                return hook_answers.give_key(self.context.plan.startup.withheld_key)
            case _ if module.is_broken:
                pass
            case calls.ModuleFailed(cause):
                module.mark_broken(cause)
            case calls.ModuleLoaded(load):
                module.mark_loaded(load)
            case _ if not module.runs:
                pass  # the last words of a copy that was unloaded
            case calls.ModuleReady(cost=None) | calls.RequestEnded(cost=None) if self.context.call.budget:
                module.mark_broken("it reports no cost")
            case calls.PromptEntering(text):
                await gate.evidence.await_module("SessionStart")
                return {} if self._inbox.first_prompt.admit(text) else hook_answers.hold_prompt(to_module=True)
            case calls.PromptSubmitted(text):
                restored, sent = self._inbox.prompts.restored(text), self.turns.sent
                return hook_answers.about_prompt(restored, is_ours=bool(sent), title=sent.title if sent else None)
            case calls.RequestStarting():
                return await self._start_request(call)
            case calls.ToolsEnded():
                await self._inbox.typist.join_turn()
            case calls.CheckStarting():
                return await gate.calls.at_check(call)
            case calls.PermissionWanted(request):
                return await gate.permissions.answer(request, by_module=True)
            case _:
                self._take_report(call)
        return {}

    def _take_report(self, call: calls.HookCall) -> None:
        context, gate = self.context, self._gate
        match call:
            case calls.ModuleReady(description, cost):
                context.facts = described(context.facts, description)
                context.spending.paid(cost)
                self.module.is_ready = True
            case calls.OrderDone():
                self.module.order_done(call)
            case calls.PromptQueued(dropped):
                self._inbox.typist.was_queued = not dropped
            case calls.HooksHeard():
                gate.display.are_heard = True
            case calls.DisplayBegan():
                gate.display.running += 1
            case calls.DisplayEnded(shown):
                gate.display.running -= 1
                gate.display.outputs += shown
            case calls.ReplyGrew(chunks):
                # Print mode streams the words as they are, but a lasting session's clients show deltas as the answer.
                hides_words = context.call.attended and gate.display.exist
                self._timeline.deltas.feed(map(without_words, chunks) if hides_words else chunks)
            case calls.RequestEnded():
                self.module.reply_ended(call.main)
                gate.limits.after_request(call)
                if call.main:
                    self._timeline.deltas.feed([End()])  # in case the response has failed, and had no end of its own
                    self.turns.note_first_words(call.content_at)
                    self.turns.last_stop_reason = call.stop_reason
            case calls.CheckAsks(request):
                gate.permissions.checked.append(request)
            case calls.DecidingBegan():
                gate.permissions.with_hooks += 1
            case calls.DecidingEnded():
                gate.permissions.with_hooks = max(0, gate.permissions.with_hooks - 1)
            case calls.RowsCopied(copies):
                self._timeline.copies.hear(copies, context.now)
            case calls.TurnCompleted():
                self._complete_turn(call)

    async def _start_request(self, request: calls.RequestStarting) -> Json:
        module, gate, turns, deltas = self.module, self._gate, self.turns, self._timeline.deltas
        gate.display.controls = request.controls or gate.display.controls
        self._module_saw_this_round |= request.main
        module.has_seen_a_request = True
        model = module.model if request.main or await self._inherits_model(request) else None
        if request.main and request.first and not deltas.is_recovering:
            await within(Patience.END_OF_LAST_TURN, lambda: deltas.is_recovering or not deltas.are_a_turn_ahead)
            if (queued := turns.sent) and turns.current and turns.stop:
                # It was to join a turn that has been stopped, and that stop must not fall on its own.
                await within(Patience.END_OF_LAST_TURN, lambda: turns.sent is not queued)
            if not turns.running:
                turns.restart_round_count()
                gate.begin_turn()
        if request.main and not turns.asks_model:
            return hook_answers.ask_nothing()
        pauses_schedules = await gate.schedules.must_pause()
        stop = await gate.limits.before_request(request)
        if request.main:
            deltas.begin_reply(request.first, model or request.model)
        if stop:
            return hook_answers.abort(stop.message)
        module.reply_began(request.main)
        effort = module.effort if request.main else None
        return hook_answers.ask_with(model, effort, gate.display.claude_runs_some, pauses_schedules)

    async def _inherits_model(self, request: calls.RequestStarting) -> bool:
        """Whether it opens a subagent that is to have the model that was set."""
        if not self.module.model or request.heir is None:
            return False
        return not await self.context.do(Lookups.agent_names_a_model, request.heir)

    def _complete_turn(self, turn: calls.TurnCompleted) -> None:
        context = self.context
        context.spending.paid(turn.cost)
        for request in turn.priced:
            context.spending.note_price(request)
            limits = usage.with_limit(context.facts.model_limits, request.model, contextWindow=request.window)
            context.learn(model_limits=limits)
        self.module.turn_completed()
        self._gate.calls.turn_completed()
        self._timeline.deltas.turn_completed()
        self.turns.note_cost_report()
        if not self.turns.tasks:
            self._gate.permissions.forget_hooks()

    async def _answer_settings_hook(self, call: calls.HookCall) -> Json:
        gate = self._gate
        match call:
            case calls.SettingsChanged():
                return await gate.limits.before_new_settings()
            case calls.PromptEntering(text):
                with gate.evidence.inside_our_hook("UserPromptSubmit"):
                    await gate.evidence.await_our_hook("UserPromptSubmit")
                return {} if self._inbox.first_prompt.admit(text) else hook_answers.hold_prompt(to_module=False)
            case calls.CallMade():
                return await gate.calls.at_hooks(call)
            case calls.ModelSwitching():
                return gate.model_switch.at_hooks()
            case calls.SkillCalled(name):
                return gate.calls.before_skill(name)
            case calls.PermissionWanted(request):
                return await gate.permissions.answer(request, by_module=False)
            case calls.ToolsEnded(main=True):
                if not self._module_saw_this_round:
                    self.module.mark_request_missed()
                self._module_saw_this_round = False
                if not (verdict := gate.limits.after_tools()):
                    await self._inbox.typist.join_turn()
                return verdict
            case calls.InputWanted(request):
                return await gate.callbacks.get_input(request)
            case calls.ModelStopped():
                return gate.limits.at_stop()
            case calls.CallersHook():
                return await gate.callbacks.answer(call)
        return {}
