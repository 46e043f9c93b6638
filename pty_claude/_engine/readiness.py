"""What must be known before the first prompt: which of our hooks run, and that the MCP servers are up."""

from __future__ import annotations

import asyncio

from pty_claude._claude.capabilities import Capabilities
from pty_claude._claude.launch.plan import Plan
from pty_claude._claude.log.debug_log import DebugLog
from pty_claude._engine.link import Link
from pty_claude._engine.module import Module
from pty_claude._engine.program import Program
from pty_claude._errors import UsageError
from pty_claude._system.clock import awake
from pty_claude._system.conditions import Conditions

# From the input box. The module usually loads 0.2 to 0.5 s after it, and the first settings hook runs just after that.
_MODULE_S = 1.8
_MODULE_STARTS = 4  # on busy cores it takes longer, but not this many times as long as the box took
_HOOKS_S = 5.0
_MODULE_AFTER_HOOKS_S = 0.5
_UNNAMED_SERVER_S = 5.0
_LISTING_S = 2.0
_TOOLS_TIMER_S = 0.05


async def find_hooks(
    plan: Plan, starting_s: float, capabilities: Capabilities, link: Link, conditions: Conditions
) -> None:
    """Refuses a call that needs what does not run. `starting_s` is how long the input box took to show."""
    module, shown_at = link.module, awake()
    deadline = shown_at + _MODULE_S
    link.need_module(plan.needs_module)
    if plan.needs_settings_hooks:
        # A refusal cannot be taken back, so a machine that was slow to start gets longer.
        if not await conditions.within(_HOOKS_S + 2 * starting_s, lambda: capabilities.settings_hooks_run):
            cause = "Claude Code did not run our hooks. A policy may forbid them"
            raise UsageError(f"{plan.needs_settings_hooks} cannot be enforced: {cause}")
        deadline = max(deadline, awake() + _MODULE_AFTER_HOOKS_S)
    if plan.needs_module:
        deadline = max(deadline, shown_at + _HOOKS_S + 2 * starting_s)
    if plan.module:
        await conditions.pause(
            deadline - awake(), lambda: module.runs or module.loss or link.evidence.log.module_failed
        )
        if not (module.runs or module.loss):
            may_load_s = 0 if link.evidence.log.module_failed else _MODULE_STARTS * starting_s
            module.give_up(may_load_until=shown_at + may_load_s)


async def is_passed_by(plan: Plan, program: Program, link: Link) -> bool:
    """Whether the plan counts on the module to change what the model is told, and it cannot."""
    module = link.module
    if plan.edits_context and module.runs:
        await link.evidence.await_module("SessionStart")
    return plan.edits_context and (program.log.passes_module_by or not module.runs)


async def await_servers(
    plan: Plan, log: DebugLog, connecting_s: float, capabilities: Capabilities, module: Module, conditions: Conditions
) -> dict[str, str]:
    """`connecting_s` is how long Claude Code gives a server. Gives the servers' states, where the module does not."""
    connecting_s += _UNNAMED_SERVER_S
    await conditions.pause(2 * connecting_s, lambda: module.is_ready or not module.runs)
    if not plan.servers or (module.is_ready and capabilities.module_awaits_servers):
        return {}
    await conditions.pause(connecting_s, lambda: log.have_answered(plan.named_servers))
    await conditions.pause(_UNNAMED_SERVER_S, lambda: log.have_answered(plan.servers))
    await conditions.pause(_LISTING_S, lambda: log.have_listed(plan.servers))
    # A short timer hands the tools over after the log line. Once it is due, the echo of our keys shows that it has run.
    await asyncio.sleep(_TOOLS_TIMER_S)
    return log.states(plan.servers)
