"""Bring each Claude Code from its spawn to its first prompt, and replace one that must start another way.

Before the first prompt we must know its permission mode, which of our hooks run, and that its MCP servers are up.
"""

import contextlib
from typing import Any

from pty_claude._claude import plugin
from pty_claude._claude.hooks.description import described, description_of
from pty_claude._claude.launch import startup
from pty_claude._engine.core.context import Context, Part, Phase
from pty_claude._engine.core.gate.gate import Gate
from pty_claude._engine.core.inbox.inbox import Inbox
from pty_claude._engine.core.outputs import Errands, Lookups
from pty_claude._engine.core.scheduler import expect, sleep, until, within
from pty_claude._engine.core.waits import Delay, Limit, Patience, ScreenError
from pty_claude._errors import ClaudeError, UsageError

_MODULE_STARTS = 4  # on busy cores the module is late, but not by this many times what the input box took


class Lifecycle(Part):
    """Runs one task for each process, which ends up entering its prompts."""

    def __init__(self, context: Context, gate: Gate, inbox: Inbox) -> None:
        super().__init__(context)
        self._evidence, self._typist = gate.evidence, inbox.typist
        self.module.need = plugin.need_for_module(context.call)
        self.begin_process()
        context.start(self._restart_when_obstructed())

    def begin_process(self) -> None:
        self._turns_before = self.turns.ended
        self._serving = self.context.start(self._serve())

    # The start

    async def _serve(self) -> None:
        context = self.context
        lists_plugins = context.call.prints_events and context.started.has_plugins
        listing = context.start(context.do(Errands.list_plugins)) if lists_plugins else None
        if not await self._prove_mode():
            await context.do(Lookups.replan, startup.WRONG_MODE, [])
            context.phase = Phase.OBSTRUCTED
            return
        await self._find_hooks()
        servers = await self._await_servers()
        if await self._policy_bypasses_module():
            skills = [*(each.name for each in context.facts.commands or ()), *(context.facts.skills or ())]
            if await context.do(Lookups.replan, startup.PASSED_BY, skills):
                context.phase = Phase.OBSTRUCTED
                return
        if servers:  # the module, if it runs, described the session before their tools came
            with contextlib.suppress(ClaudeError):
                await self.describe_again()
        if (notice := context.screen.substitution) and not self.module.runs:  # the module would have undone it
            raise UsageError(f"Claude Code has chosen another model than print mode would. {notice}")
        if self.module.unmet_need:
            raise UsageError(self.module.unmet_need)
        await until(lambda: not listing or listing.is_done)
        states = {**context.facts.servers, **servers, **dict.fromkeys(context.call.servers_off, "disabled")}
        context.learn(servers=states, **context.log.what_has_loaded(listing.result() if listing else []))
        context.is_ready = True
        self.turns.restart_quiet(context.now)
        while True:
            await self._typist.enter_next(awaits_echo=bool(servers))

    async def _prove_mode(self) -> bool:
        """Wait for the input box. Whether it shows the permission mode that the plan counts on."""
        context, mode = self.context, self.context.plan.mode
        await until(lambda: context.screen.box_shown or self.turns.current)
        if mode.awaits_offer and await within(Patience.AUTO_MODE_OFFER, lambda: not context.screen.box_shown):
            await until(lambda: context.screen.box_shown)
        right = mode.proved_by
        return not right or await within(Patience.MODE_IN_FOOTER, lambda: context.screen.mode in right)

    async def _find_hooks(self) -> None:
        """A refusal cannot be taken back, so a machine that was slow to start gets longer."""
        context, plan, module = self.context, self.context.plan, self.module
        starting_s = min(context.now - context.spawned_at, Delay.LONGEST_START.seconds)

        def is_settled() -> bool:
            return not plan.module or module.runs or bool(module.loss) or context.log.module_failed_to_load

        if module.ran_before:  # so it is late and not absent, and the session's model or folder may depend on it
            await within(Patience.MODULE_OF_A_RESUME, is_settled)
        module.need, shown_at = module.need or plan.needs_module, context.now
        patience_s = Limit.OUR_HOOKS.seconds + 2 * starting_s if plan.needs_module else Patience.MODULE.seconds
        if plan.needs_settings_hooks:
            await expect(Limit.OUR_HOOKS, lambda: context.settings_hooks_run, plan.needs_settings_hooks, 2 * starting_s)
            await within(Patience.MODULE_AFTER_HOOKS, is_settled)
        await within(Patience.MODULE, is_settled, plus=shown_at + patience_s - context.now - Patience.MODULE.seconds)
        if plan.module and not (module.runs or module.loss):
            module.mark_lost("did not load. A policy, your plan or a newer Claude Code may keep it out")
            module.may_load_until = shown_at + (0 if context.log.module_failed_to_load else _MODULE_STARTS * starting_s)

    async def _await_servers(self) -> dict[str, str]:
        """Gives the servers' states, where the module does not."""
        context, plan, module, log = self.context, self.context.plan, self.module, self.context.log
        connecting_s, states = context.started.connecting_s, {}
        longest_s = 2 * connecting_s + Patience.SERVERS.seconds
        await within(Patience.SERVERS, lambda: module.is_ready or not module.runs, plus=longest_s)
        if plan.servers and not (module.is_ready and context.capabilities.module_awaits_servers):
            await within(Patience.SERVERS, lambda: log.no_server_is("pending", plan.named_servers), connecting_s)
            await within(Patience.SERVERS, lambda: log.no_server_is("pending", plan.servers))
            await within(Patience.SERVERS_TOOLS, lambda: log.no_server_is("listing", plan.servers))
            await sleep(Delay.TOOLS_HANDOVER)  # once that timer is due, the echo of our keys shows that it has run
            states = log.server_states(plan.servers)
        if dropped := plan.relays - context.reached_servers:  # by a policy. Print mode has them
            what = "--json-schema" if min(dropped) == plugin.OUR_SERVER else f"The in-process MCP server {min(dropped)}"
            raise UsageError(f"{what} cannot be enforced: Claude Code did not start our server. A policy may forbid it")
        return states

    async def _policy_bypasses_module(self) -> bool:
        """Whether the plan counts on the module to change what the model is told, and it cannot."""
        if self.context.plan.edits_context and self.module.runs:
            await self._evidence.await_module("SessionStart")
        return self.context.plan.edits_context and (self.context.log.policy_bypasses_module or not self.module.runs)

    async def describe_again(self, order: str = "describe", **details: Any) -> None:
        """Give the module an order whose result describes the session."""
        if self.module.runs:
            description = description_of(await self.module.order(order, **details))
            self.context.facts = described(self.context.facts, description)

    # Another process

    async def on_exit(self) -> None:
        context = self.context
        is_starting = not (context.is_ready or self.turns.current)
        if is_starting and await context.do(Lookups.replan_after_exit):
            context.phase = Phase.OBSTRUCTED
            return
        when = "in the middle of a turn" if self.turns.running else "unexpectedly"
        raise await context.do(Lookups.exit_error, when if context.is_ready else "while starting", is_starting)

    async def _restart_when_obstructed(self) -> None:
        context, turns = self.context, self.turns
        while True:
            await until(lambda: context.phase is Phase.OBSTRUCTED)
            if turns.ended > self._turns_before or turns.current or (turns.sent and not context.plan.prompt_on_stdin):
                raise ScreenError("Claude Code showed a start-up dialog after it had our prompt")
            await self.replace_process(resumes=False)

    async def replace_process(self, resumes: bool) -> None:
        self.context.phase, self.context.is_ready, self.module.is_leaving = Phase.REPLACING, False, True
        self._serving.cancel()
        await self.context.do(Errands.start_again, resumes)
