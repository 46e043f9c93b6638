"""What a standby goes through before it serves a call. Each step raises if it is unfit."""

from __future__ import annotations

from pty_claude._claude.cli.prompt import Prompt
from pty_claude._engine.module import Module
from pty_claude._engine.program import Program
from pty_claude._engine.turns import Turns
from pty_claude._errors import ClaudeError
from pty_claude._system.conditions import Conditions
from pty_claude._values import Facts

_RENEWAL_S = 5.0


def is_unused(program: Program, turns: Turns) -> bool:
    return not (turns.running or turns.last or program.transcript)


async def check(first: Prompt | None, program: Program, turns: Turns, conditions: Conditions) -> None:
    if first and not program.can_enter(first):
        raise ClaudeError("the prompt can go in only at a start")
    if program.has_exited or program.terminal.child.is_stopped:
        raise ClaudeError("the standby's Claude Code does not run")
    is_at_the_box = await conditions.within(_RENEWAL_S, lambda: turns.activity.is_idle and program.keyboard.box_shown)
    if not (is_at_the_box and is_unused(program, turns)):
        raise ClaudeError("the standby is not at an unused input box")


async def renew(module: Module, facts: Facts) -> None:
    """Only a new conversation reads memory files and git's status again."""
    if not module.runs:
        raise ClaudeError("the standby has lost its hooks module")
    if server := await module.order("renew", patience=_RENEWAL_S, servers=facts.servers):
        raise ClaudeError(f"the standby's MCP server {server} is not as a new one might be")
