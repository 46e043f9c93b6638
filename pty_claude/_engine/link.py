"""The link to our plugin: each call from the hooks module or a settings hook goes to whoever answers it.

Both are installed. While the module runs it goes first, and a settings hook acts only where the module has not.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable

from pty_claude._claude import plugin
from pty_claude._claude.capabilities import Capabilities
from pty_claude._claude.cli import commands
from pty_claude._claude.cli.prompt import LONGEST_RESTORED
from pty_claude._claude.hooks import hook_answers, hook_calls
from pty_claude._claude.hooks.deltas import is_reply, without_words
from pty_claude._claude.hooks.description import Description
from pty_claude._codec import Json
from pty_claude._engine.call_guard import CallGuard
from pty_claude._engine.callbacks import Callbacks
from pty_claude._engine.deltas import Deltas
from pty_claude._engine.evidence import Evidence, Source
from pty_claude._engine.frontend import Frontend
from pty_claude._engine.guards import Guards
from pty_claude._engine.holds import Hold
from pty_claude._engine.in_force import InForce
from pty_claude._engine.model_switch import ModelSwitch
from pty_claude._engine.module import Module
from pty_claude._engine.observations import ContentBegan, CostReported, Observation, ReplyEnded
from pty_claude._engine.permissions import Permissions
from pty_claude._engine.rescue import Rescue
from pty_claude._engine.rewording import Rewording
from pty_claude._engine.schedules import Schedules
from pty_claude._engine.turns import Turns
from pty_claude._errors import ClaudeError, UsageError
from pty_claude._events import Delta, Event, Message, TurnEnded
from pty_claude._system.clock import awake
from pty_claude._system.conditions import Conditions
from pty_claude._values import ToolCall

_RELOAD_S = 1.0  # a reload unloads the module for a moment
_TURN_LAG_S = 5.0  # the transcript is usually 100 ms behind


class Link:
    def __init__(
        self,
        in_force: InForce,
        cwd: str,
        capabilities: Capabilities,
        turns: Turns,
        observe: Callable[[Observation], None],
        learn: Callable[[Description | hook_calls.Priced], None],
        frontend: Frontend,
        source: Source,
        admits: Callable[[str], bool],
        mode: Callable[[], str | None],
        conditions: Conditions,
    ) -> None:
        """`observe` tells `turns`, and `learn` takes what the module says of the session and its models.

        `admits` says whether a prompt may enter, and `mode` gives the permission mode as we last knew it.
        """
        call = in_force.call()
        self._admits, self._is_attended = admits, call.attended
        self.evidence = evidence = Evidence(source)
        self._turns, self._observe, self._learn, self._frontend = turns, observe, learn, frontend
        self._capabilities, self._serves_schema = capabilities, call.schema is not None
        self._needs_module, self._conditions = plugin.need_for_module(call), conditions
        self._module_saw_request = False  # since the last tools ended
        self._module_saw_any = False
        self._standby: Hold | None = None
        self._reached_servers: set[str] = set()
        self._has_budget = bool(call.budget)
        self.between_rounds: Callable[[], Awaitable[None]] | None = None  # the next request waits for it
        self.queued: bool | None = None  # whether the last prompt that was submitted during a turn has been
        self.module = Module(capabilities, conditions, self._on_loss)
        self.on_prompt: Callable[[str], None] | None = None  # gets the transcript, before a prompt is recorded in it
        self.guards = guards = Guards(in_force, turns, observe, self.module, source, conditions)
        self.schedules = schedules = Schedules(call, source)
        self.calls = CallGuard(in_force, turns, observe, self.module, guards, schedules, evidence, mode, conditions)
        self.model_switch = ModelSwitch(in_force, self.module, evidence)
        self._callbacks = Callbacks(call, frontend, self.calls.defer)
        self.permissions = Permissions(call, cwd, turns, observe, self.module, frontend, evidence, conditions)
        self.deltas = Deltas(call.deltas, turns, self.module)
        self.rescue = Rescue(turns)
        self.rewording = Rewording(call, self.module, evidence, self._callbacks.answer, conditions)

    def _new_turn(self) -> None:
        self.guards.new_turn()
        self.permissions.new_turn()

    def withdraw(self) -> None:
        """Take back what the front end has been asked."""
        self.permissions.withdraw()
        self._callbacks.withdraw()

    def expect_anew(self) -> None:
        """Another Claude Code has been started."""
        self.module.expect_anew()
        self.guards.spending.may_start_over()
        self._reached_servers.clear()
        for part in (self.evidence, self.calls, self.permissions):
            part.start_over()

    def need_module(self, need: str | None) -> None:
        self._needs_module = self._needs_module or need

    def stand_by(self) -> None:
        self._standby = self.guards.holds.take()

    def end_standby(self) -> None:
        if self._standby:
            self._standby.release()
        self._needs_module = None if self._needs_module == plugin.STANDBY else self._needs_module

    def prove_servers(self, relays: set[str]) -> None:
        """A policy can drop the servers that stand for the schema and for the caller's own. Print mode has them."""
        if dropped := relays - self._reached_servers:
            name = min(dropped)
            what = "--json-schema" if name == plugin.OUR_SERVER else f"The in-process MCP server {name}"
            raise UsageError(f"{what} cannot be enforced: Claude Code did not start our server. A policy may forbid it")

    @property
    def unmet_need(self) -> str | None:
        """Why the work must not go on without the module."""
        need = self._needs_module or (self.module.model and "The model that was set")
        need = need or (self.module.effort and "The effort that was set")
        return self.module.unmet(need) if need and not self.module.runs else None

    @property
    def holds_rows(self) -> bool:
        return self.deltas.hold_rows or self.rewording.holds_rows

    def on_event(self, event: Event) -> list[Delta]:
        """Keep in step with the turns. Gives the deltas that go before the event."""
        if isinstance(event, Message) and not event.parent and is_reply(event):
            if not self._module_saw_any:
                self._module_is_deaf()
            if self._turns.current and any(isinstance(block, ToolCall) for block in event.blocks):
                self.guards.reply_calls_tools(len(self._turns.current.usage))
        deltas = self.deltas.before(event)
        if isinstance(event, TurnEnded):
            self._new_turn()
            if event.turn.command in commands.NEW_SESSION:
                self.guards.spending.may_start_over()
        return deltas

    def _module_is_deaf(self) -> None:
        if self.module.runs:
            self.module.broke("it was not told of a request to the model")

    def _on_loss(self) -> None:
        async def fail_unless_reloaded() -> None:
            if not await self._conditions.within(_RELOAD_S, lambda: not self.unmet_need):
                raise ClaudeError(self.unmet_need)

        self.permissions.forget_hooks()
        if self.guards.module_owes_a_stop:
            self._conditions.fail(ClaudeError(self.module.unmet("--max-turns")))
        self._conditions.spawn(fail_unless_reloaded())

    async def on_server(self, server: str, message: Json) -> Json | None:
        self._reached_servers.add(server)
        if server == plugin.OUR_SERVER and self._serves_schema:
            return await self.guards.serve_schema(message)
        return await self._frontend.call_server(server, message)

    async def on_module(self, channel: str, said: Json) -> Json:
        self.evidence.note_mark(hook_calls.mark_of(said))
        return [await self._answer_module(call) for call in hook_calls.from_module(channel, said)][-1]

    async def _answer_module(self, call: hook_calls.HookCall) -> Json:
        module, guards = self.module, self.guards
        match call:
            case hook_calls.ModuleAlive():
                await module.watch(call.load)
            case hook_calls.OrderWanted():
                return await module.next_order(call.load)
            case hook_calls.KeyWanted():
                return hook_answers.give_key(self.evidence.source.plan.startup.withheld_key)
            case _ if module.is_broken:
                pass
            case hook_calls.ModuleFailed():
                module.broke(call.cause)
            case hook_calls.ModuleLoaded():
                module.loaded(call.load)
            case _ if not module.runs:
                pass  # the last words of a copy that was unloaded
            case hook_calls.ModuleReady(cost=None) | hook_calls.RequestEnded(cost=None) if self._has_budget:
                module.broke("it reports no cost")
            case hook_calls.ModuleReady():
                self._learn(call.description)
                guards.spending.paid(call.cost)
                module.became_ready()
            case hook_calls.OrderDone():
                module.order_done(call)
            case hook_calls.PromptSubmitted():
                if call.transcript and self.on_prompt:
                    self.on_prompt(call.transcript)
                return hook_answers.about_prompt(self._restored(call.text), is_ours=bool(self._turns.sent))
            case hook_calls.PromptEntering():
                await self.evidence.await_module("SessionStart")
                return self._admit(call.text, by_module=True)
            case hook_calls.PromptQueued():
                self.queued = not call.dropped
            case hook_calls.HooksHeard():
                self.rewording.hooks_are_heard()
            case hook_calls.DisplayBegan():
                self.rewording.hooks_began()
            case hook_calls.DisplayEnded():
                self.rewording.hooks_ended(call.shown)
            case hook_calls.RequestStarting():
                return await self._start_request(call)
            case hook_calls.ReplyGrew():
                # Print mode streams the words as they are, but a lasting session's clients show deltas as the answer.
                hides_words = self._is_attended and self.rewording.is_needed
                self.deltas.feed(without_words(call.chunks) if hides_words else call.chunks)
            case hook_calls.RequestEnded():
                module.reply_ended(call.main)
                guards.after_request(call)
                if call.main and call.content_at:
                    self._observe(ContentBegan(call.content_at))
                if call.main:
                    self._observe(ReplyEnded(call.stop_reason))
            case hook_calls.CheckStarting():
                return await self.calls.at_check(call)
            case hook_calls.CheckAsks():
                self.permissions.expect(call.request)
            case hook_calls.DecidingBegan():
                self.permissions.hooks_began()
            case hook_calls.PermissionWanted():
                return await self._decide(call)
            case hook_calls.DecidingEnded():
                self.permissions.hooks_ended()
            case hook_calls.RowsCopied():
                self.rescue.hear(call.copies, awake())
            case hook_calls.TurnCompleted():
                self._complete_turn(call)
        return {}

    def _complete_turn(self, turn: hook_calls.TurnCompleted) -> None:
        self.guards.spending.paid(turn.cost)
        for request in turn.priced:
            self.guards.spending.note_price(request)
            self._learn(request)
        self.module.turn_completed()
        self.calls.turn_completed()
        self.deltas.turn_completed()
        if self._turns.asks_model:
            self._observe(CostReported())
        if not self._turns.has_background_tasks:
            self.permissions.forget_hooks()

    def _admit(self, text: str, by_module: bool) -> Json:
        return {} if self._admits(text) else hook_answers.hold_prompt(by_module)

    async def on_settings_hook(self, channel: str, said: Json) -> Json:
        self._capabilities.saw_settings_hook()
        match call := hook_calls.from_settings_hook(channel, said):
            case hook_calls.SettingsChanged():
                return self.guards.before_new_settings()
            case hook_calls.PromptEntering():
                with self.evidence.our_hook("UserPromptSubmit"):
                    await self.evidence.await_dispatch("UserPromptSubmit")
                return self._admit(call.text, by_module=False)
            case hook_calls.CallMade():
                return await self.calls.at_hooks(call)
            case hook_calls.ModelSwitching():
                return self.model_switch.at_hooks()
            case hook_calls.SkillCalled():
                return self.guards.before_skill(call.name)
            case hook_calls.PermissionWanted():
                with self.evidence.our_hook("PermissionRequest"):
                    return {} if self.permissions.module_will_ask else await self._decide(call)
            case hook_calls.ToolsEnded(main=True):
                saw_request, self._module_saw_request = self._module_saw_request, False
                if not saw_request:
                    self._module_is_deaf()
                verdict = self.guards.after_tools()
                if self.between_rounds and not verdict:
                    await self.between_rounds()
                return verdict
            case hook_calls.InputWanted():
                return await self._callbacks.get_input(call.request)
            case hook_calls.ModelStopped():
                return self.guards.at_stop()
            case hook_calls.CallersHook():
                return await self._callbacks.answer(call)
        return {}

    def _restored(self, text: str) -> str | None:
        """Put back what the input box has changed, but not what a plugin of the user's has."""
        sent = self._turns.sent
        whole = sent.preface + sent.text if sent else ""
        if not (sent and whole.strip() and sent.length <= LONGEST_RESTORED) or text == whole:
            return None
        if sent.says_the_same(text):
            return whole
        sent.rewritten.append(text)
        return None

    async def _start_request(self, request: hook_calls.RequestStarting) -> Json:
        model = self.module.model if request.main or self._follows_session(request) else None
        if request.controls:
            self.rewording.learn(request.controls)
        self._module_saw_request |= request.main
        self._module_saw_any = True
        if request.main and request.first:
            await self._conditions.pause(_TURN_LAG_S, lambda: not self.deltas.are_a_turn_ahead)
            if (queued := self._turns.sent) and self._turns.current and self._turns.stop:
                # It was to join a turn that has been stopped, and that stop must not fall on its own.
                await self._conditions.pause(_TURN_LAG_S, lambda: self._turns.sent is not queued)
            if not self._turns.running:
                self._new_turn()
        if request.main and not self._turns.asks_model:
            return hook_answers.ask_nothing()
        stop = await self.guards.before_request(request)
        if request.main:
            self.deltas.begin_reply(request.first, model or request.model)
        if stop:
            return hook_answers.abort(stop.message)
        self.module.reply_began(request.main)
        effort = self.module.effort if request.main else None
        return hook_answers.ask_with(model, effort, self.rewording.claude_runs_hooks, self.schedules.must_pause)

    def _follows_session(self, request: hook_calls.RequestStarting) -> bool:
        """Whether it opens a subagent that is to have the model that was set."""
        config = self.evidence.source.config
        return bool(self.module.model) and request.heir is not None and not config.agent_names_a_model(request.heir)

    async def _decide(self, wanted: hook_calls.PermissionWanted) -> Json:
        decision = await self.permissions.decide(wanted.request, wanted.by_module)
        return hook_answers.decided(wanted.request, decision, wanted.by_module) if decision else {}
