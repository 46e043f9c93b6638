"""The link to our plugin: each call from the hooks module or a settings hook goes to whoever answers it."""

from __future__ import annotations

from collections.abc import Callable

from pty_claude._claude import hook_answers, hook_calls
from pty_claude._claude.call import Call
from pty_claude._claude.capabilities import Capabilities
from pty_claude._claude.plugin import OUR_SERVER
from pty_claude._codec import Json
from pty_claude._engine.deltas import Deltas
from pty_claude._engine.frontend import Frontend
from pty_claude._engine.guards import Guards
from pty_claude._engine.module import Module
from pty_claude._engine.observations import CallAnnounced, CostReported, Observation
from pty_claude._engine.permissions import Permissions
from pty_claude._engine.turns import Turns
from pty_claude._system.conditions import Conditions

_LONGEST_RESTORED = 600_000  # characters; the module can read an answer of 4 MiB


class Link:
    def __init__(
        self,
        call: Call,
        cwd: str,
        capabilities: Capabilities,
        turns: Turns,
        observe: Callable[[Observation], None],
        learn: Callable[[Json], None],
        frontend: Frontend,
        conditions: Conditions,
    ) -> None:
        """`observe` tells `turns`, and `learn` takes the module's description of the session."""
        self._turns, self._observe, self._learn, self._frontend = turns, observe, learn, frontend
        self._capabilities, self._serves_schema = capabilities, call.schema is not None
        self.module = Module(capabilities, conditions)
        self.guards = Guards(call, turns, observe, self.module, conditions)
        self.permissions = Permissions(call, cwd, turns, observe, self.module, frontend, conditions)
        self.deltas = Deltas(call.deltas, turns, capabilities)

    def new_turn(self) -> None:
        self.guards.new_turn()
        self.permissions.new_turn()

    async def on_server(self, server: str, message: Json) -> Json | None:
        if server == OUR_SERVER and self._serves_schema:
            return self.guards.serve_schema(message)
        return await self._frontend.call_server(server, message)

    async def on_module(self, channel: str, said: Json) -> Json:
        module, guards = self.module, self.guards
        match call := hook_calls.from_module(channel, said):
            case hook_calls.ModuleLoaded():
                module.loaded()
            case hook_calls.ModuleReady():
                self._learn(call.description)
                guards.paid(call.cost)
                module.became_ready()
            case hook_calls.OrderWanted():
                return await module.next_order()
            case hook_calls.OrderDone():
                module.order_done(call)
            case hook_calls.PromptSubmitted():
                return self._restore_prompt()
            case hook_calls.RequestStarting():
                return await self._start_request(call)
            case hook_calls.ReplyGrew():
                self.deltas.feed(call.chunks)
            case hook_calls.RequestEnded():
                module.reply_ended(call.main)
                guards.after_request(call)
            case hook_calls.CheckStarting():
                stop = await guards.before_check(call)
                return hook_answers.abort(stop.message) if stop else {}
            case hook_calls.DecidingBegan():
                self.permissions.hooks_began()
            case hook_calls.PermissionWanted():
                return await self._decide(call)
            case hook_calls.DecidingEnded():
                self.permissions.hooks_ended()
            case hook_calls.TurnCompleted():
                guards.paid(call.cost)
                module.turn_completed()
                self._observe(CostReported())
                if not self._turns.has_background_tasks:
                    self.permissions.forget_hooks()
        return {}

    async def on_settings_hook(self, channel: str, said: Json) -> Json:
        match call := hook_calls.from_settings_hook(channel, said):
            case hook_calls.SessionStarted():
                self._capabilities.saw_settings_hook()
            case hook_calls.CallMade():
                self._observe(CallAnnounced(call.call))
            case hook_calls.SkillCalled():
                return self.guards.before_skill(call.name)
            case hook_calls.PermissionWanted():
                return await self._decide(call)
            case hook_calls.ToolsEnded():
                return self.guards.after_tools(call)
            case hook_calls.ModelStopped():
                return self.guards.at_stop()
            case hook_calls.CallersHook():
                return await self._frontend.call_hook(call)
        return {}

    def _restore_prompt(self) -> Json:
        """Put back what the input box has changed."""
        text = self._turns.sent.text if self._turns.sent else ""
        return hook_answers.restore_prompt(text) if text.strip() and len(text) <= _LONGEST_RESTORED else {}

    async def _start_request(self, request: hook_calls.RequestStarting) -> Json:
        model = self.module.model if request.main else None
        if request.main and request.first and not self._turns.running:
            self.new_turn()
        stop = await self.guards.before_request(request)
        if request.main:
            self.deltas.begin_reply(request.first, model or request.model)
        if stop:
            return hook_answers.abort(stop.message)
        self.module.reply_began(request.main)
        return hook_answers.use_model(model)

    async def _decide(self, wanted: hook_calls.PermissionWanted) -> Json:
        decision = await self.permissions.decide(wanted.request)
        return hook_answers.decided(wanted.request, decision, wanted.by_module) if decision else {}
