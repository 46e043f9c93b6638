"""Lead each command of the front end to the part that carries it out."""

from collections.abc import Callable
from typing import Any

from pty_claude._claude import plugin
from pty_claude._claude.cli.call import tool_prefix
from pty_claude._claude.cli.prompt import Prompt
from pty_claude._engine.core import commands
from pty_claude._engine.core.context import Context, Part
from pty_claude._engine.core.gate.gate import Gate
from pty_claude._engine.core.inbox.inbox import Inbox
from pty_claude._engine.core.lifecycle import Lifecycle
from pty_claude._engine.core.outputs import Errands, Lookups
from pty_claude._engine.core.resumption import Resumption
from pty_claude._engine.core.scheduler import expect, sleep, until, within
from pty_claude._engine.core.state import State
from pty_claude._engine.core.waits import Delay, Limit, Patience
from pty_claude._errors import ClaudeError

_BY_THE_MODULE = (
    commands.SetModel,
    commands.SetEffort,
    commands.DescribeContext,
    commands.DescribeUsage,
    commands.CallServer,
)


class Requests(Part):
    def __init__(
        self, context: Context, gate: Gate, inbox: Inbox, lifecycle: Lifecycle, state: Callable[[], State]
    ) -> None:
        super().__init__(context)
        self._gate, self._inbox, self._lifecycle, self._state = gate, inbox, lifecycle, state
        self._answers = inbox.typist.answers
        self.resumption = Resumption(context, gate, inbox, lifecycle)
        self._stands_by = context.call.stands_by
        if self._stands_by:
            context.start(self._stand_by())

    async def carry_out(self, command: commands.Command[Any]) -> object:
        context, inbox = self.context, self._inbox
        match command:
            case commands.Interrupt(stops_agents):
                await until(lambda: self.turns.running or not inbox.prompts.waiting or context.dialog)
                if stops_agents:
                    await inbox.interrupts.stop_agents()
                await inbox.interrupts.stop_turn()
            case commands.MakeWay():
                await inbox.interrupts.make_way()
            case commands.WaitForReset():
                self.turns.waits_for_reset = True
            case commands.Choose():
                await inbox.dialogs.choose(command)
            case commands.Restrict():
                self._gate.calls.restrictions, self._gate.calls.asks_nobody = command.restrictions, command.asks_nobody
            case commands.Resume(change):
                await self.resumption.make(change)
            case commands.Renew(first):
                await self._renew(first)
            case commands.TakeUp(first, report):
                await self._take_up(first, report)
            case _:
                async with self.resumption.same_process():
                    return await self._ask_the_process(command)
        return None

    async def _ask_the_process(self, command: commands.Command[Any]) -> object:
        context, module = self.context, self.module
        if isinstance(command, _BY_THE_MODULE):
            await self._answers.await_late_module()
        if isinstance(command, commands.Describe | commands.DescribeServers) and command.asks_again:
            await self._lifecycle.describe_again()
        match command:
            case commands.StopTask(task_id):
                await self._inbox.interrupts.stop_task(task_id)
            case commands.SetModel(model, only_checks):
                await self._gate.model_switch.check(model)
                if not only_checks:
                    module.model = None if model == "default" else module.confirm(model, "changing the model")
            case commands.SetEffort(effort):
                module.effort = effort and module.confirm(effort, "changing the effort")
            case commands.SetMode(mode):
                await self._inbox.mode_switch.to(mode)
            case commands.HideServer(name, is_hidden):
                return await self._hide_server(name, is_hidden)
            case commands.TakeUpTools() if context.is_ready:  # a start describes the session itself
                await sleep(Delay.TOOLS_HANDOVER)
                await self._lifecycle.describe_again()
            case commands.CallServer(server, tool, arguments):
                return await module.order("call", None, server=server, tool=tool, arguments=arguments)
            case commands.DescribeUsage():
                return await self._answers.usage()
            case commands.Describe():
                return self._state()
            case commands.DescribeServers(only):
                settled = {name for name, state in context.facts.servers.items() if state in ("failed", "connected")}
                wanted = (settled & {only} if only else settled) - {plugin.OUR_SERVER}
                await within(Patience.SERVER_DETAILS, lambda: wanted <= context.log.about_servers.keys())
                return context.facts, dict(context.log.about_servers)
            case commands.DescribeContext(detail):
                return dict(await module.order("context", detail=detail))
            case commands.RewindFiles(prompt_id, is_dry_run):
                return await context.do(Errands.rewind_files, prompt_id, is_dry_run)
        return None

    async def _hide_server(self, name: str, is_hidden: bool) -> bool:
        context, off = self.context, self.context.call.servers_off
        never_started = context.started.call.servers_off
        if name in never_started or not (self.module.runs and context.capabilities.module_hides_tools):
            return False
        context.call = context.call.replace(servers_off=off | {name} if is_hidden else off - {name})
        prefixes = {each: tool_prefix(each) for each in context.call.servers_off - never_started}
        await self._lifecycle.describe_again("hide servers", prefixes=prefixes)
        return True

    # A standby

    async def _stand_by(self) -> None:
        with self._gate.holds.taken_for("a standby's call"):
            await until(lambda: not self._stands_by)

    async def _renew(self, first: Prompt | None) -> None:
        """Only a new conversation reads memory files and git's status again."""
        context = self.context
        await context.do(Lookups.prepare_renewal)
        if first and not self._inbox.prompts.can_enter(first):
            raise ClaudeError("the prompt can go in only at a start")
        await expect(Limit.STANDBY_AT_ITS_BOX, lambda: self.turns.activity.is_idle and context.screen.box_shown)
        if not self._state().is_unused:
            raise Limit.STANDBY_AT_ITS_BOX.error()
        if not self.module.runs:
            raise ClaudeError("the standby has lost its hooks module")
        if server := await self.module.order("renew", Limit.STANDBY_RENEWAL, servers=context.facts.servers):
            raise ClaudeError(f"the standby's MCP server {server} is not as a new one might be")

    async def _take_up(self, first: Prompt | None, report: str | None) -> None:
        self._stands_by = False
        self.module.need = None if self.module.need == plugin.STANDBY else self.module.need
        try:
            await self.context.do(Lookups.end_standby, report)
        except OSError as error:
            self.context.fail(error)
        if first and not self.context.scheduler.failure:
            self._inbox.prompts.add(first)
