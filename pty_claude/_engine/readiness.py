"""What must be true before the first prompt: our hooks are in place, and the MCP servers are up."""

from __future__ import annotations

import asyncio
import os

from pty_claude._claude.launch import Launch
from pty_claude._claude.server_log import server_state
from pty_claude._engine.hooks import Hooks
from pty_claude._errors import UsageError
from pty_claude._events import Facts
from pty_claude._system.conditions import Conditions
from pty_claude._system.lines import Tail

_HOOKS_S = 15.0
_UNNAMED_SERVER_S = 5.0
_LISTING_S = 2.0
_TOOLS_TIMER_S = 0.05


async def wait(launch: Launch, hooks: Hooks, facts: Facts, conditions: Conditions) -> None:
    plan = launch.plan
    limit = launch.config.env.get("MCP_TIMEOUT", "")
    connecting_s = (int(limit) / 1000 if limit.isdigit() else 30) + _UNNAMED_SERVER_S
    if plan.module or plan.needs_hooks:
        if await conditions.within(_HOOKS_S, lambda: hooks.loaded or hooks.greeted):
            await conditions.within(2 * connecting_s, lambda: hooks.greeted)  # the module waits for the servers
        if plan.needs_hooks and not hooks.greeted:
            raise UsageError(
                f"{plan.needs_hooks} cannot be enforced: Claude Code did not run our hooks. A policy may forbid them"
            )
    if not plan.server_log or not await conditions.within(
        _UNNAMED_SERVER_S, lambda: os.path.exists(plan.server_log or "")
    ):
        return
    log = Tail(plan.server_log)
    states = dict.fromkeys(sorted(plan.servers), "pending")

    def none_is(state: str, names: set[str]) -> bool:
        states.update(filter(None, map(server_state, log.lines())))
        return all(states[name] != state for name in names)

    await conditions.within(connecting_s, lambda: none_is("pending", plan.named_servers))
    await conditions.within(_UNNAMED_SERVER_S, lambda: none_is("pending", plan.servers))
    await conditions.within(_LISTING_S, lambda: none_is("listing", plan.servers))
    facts.servers.update({name: "connected" if state == "listing" else state for name, state in states.items()})
    log.close()
    # A short timer hands the tools over after the log line. Once it is due, the echo of our keys shows that it has run.
    await asyncio.sleep(_TOOLS_TIMER_S)
