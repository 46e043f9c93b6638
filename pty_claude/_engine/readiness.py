"""What must be true before the first prompt: our hooks are in place, and the MCP servers are up."""

from __future__ import annotations

import asyncio
import os

from pty_claude._claude.capabilities import Capabilities
from pty_claude._claude.plan import Plan
from pty_claude._claude.server_log import ServerLog
from pty_claude._engine.module import Module
from pty_claude._errors import UsageError
from pty_claude._system.conditions import Conditions

_HOOKS_S = 15.0
_UNNAMED_SERVER_S = 5.0
_LISTING_S = 2.0
_TOOLS_TIMER_S = 0.05


async def wait(
    plan: Plan, connecting_s: float, capabilities: Capabilities, module: Module, conditions: Conditions
) -> dict[str, str]:
    """`connecting_s` is how long Claude Code gives a server. Gives the servers' states, where the module does not."""
    connecting_s += _UNNAMED_SERVER_S
    if plan.module or plan.needs_hooks:
        await conditions.pause(_HOOKS_S, lambda: module.runs or capabilities.settings_hooks_run)
        await conditions.pause(2 * connecting_s, lambda: module.is_ready or not module.runs)
        if plan.needs_hooks and not (module.is_ready or capabilities.settings_hooks_run):
            raise UsageError(
                f"{plan.needs_hooks} cannot be enforced: Claude Code did not run our hooks. A policy may forbid them"
            )
    path = plan.server_log
    if not path or not await conditions.within(_UNNAMED_SERVER_S, lambda: os.path.exists(path)):
        return {}
    log = ServerLog(path, plan.servers)
    await conditions.pause(connecting_s, lambda: log.have_answered(plan.named_servers))
    await conditions.pause(_UNNAMED_SERVER_S, lambda: log.have_answered(plan.servers))
    await conditions.pause(_LISTING_S, lambda: log.have_listed(plan.servers))
    # A short timer hands the tools over after the log line. Once it is due, the echo of our keys shows that it has run.
    await asyncio.sleep(_TOOLS_TIMER_S)
    return log.close()
