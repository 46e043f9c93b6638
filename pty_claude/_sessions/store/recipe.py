"""How a lasting session's Claude Code is started."""

import contextlib
import os
from collections.abc import Mapping

from pty_claude._claude.cli import flags, installed
from pty_claude._claude.cli.call import Call
from pty_claude._codec import Json
from pty_claude._errors import UsageError

IDLE_S = 1800.0
_LONGEST_IDLE_S = 10**9
# Of the flags that we do not just forward, these have a meaning in a lasting session.
_HONOURED = (
    "--settings --mcp-config --betas --max-turns --max-budget-usd --json-schema --claude-bin --wait-for-reset".split()
)


def takes(flag: flags.Flag) -> bool:
    """Whether the flag can be among a session's `claudeArgs`."""
    return flag.name != "--session-id" and (flag.fate == flags.FORWARDED or flag.name in _HONOURED)


def call_for(recipe: Json) -> Call:
    arguments = installed.parse(recipe["claudeArgs"])
    if arguments.operands:
        raise UsageError(f"a session's claude arguments must all be flags, and {arguments.operands[0]!r} is not")
    arguments.refuse_unsupported()
    for flag, _ in arguments.given:
        if not takes(flag):
            raise UsageError(f"{flag.name} has no meaning in a lasting session")
    skips_dialogs = recipe["autoAcceptStartupPrompts"]
    return Call(arguments).replace(live=True, deltas=True, attended=True, skip_startup_dialogs=skips_dialogs)


def with_settings(arguments: list[str], model: str | None, mode: str | None) -> list[str]:
    """Those `claudeArgs`, with another model or mode. Of two like flags the last counts."""
    added = [f"{flag}={value}" for flag, value in (("--model", model), ("--permission-mode", mode)) if value]
    softened = {"--dangerously-skip-permissions": "--allow-dangerously-skip-permissions"} if mode else {}
    return [*(softened.get(word, word) for word in arguments if word not in added), *added]


def variable_waits_for_reset(env: Mapping[str, str] = os.environ) -> bool:
    if (value := env.get("PTY_CLAUDE_WAIT_FOR_RESET")) not in (None, "", "0", "1"):
        raise UsageError(f"PTY_CLAUDE_WAIT_FOR_RESET must be 1 or 0, not {value!r}")
    return value == "1"


def idle_seconds(recipe: Json, env: Mapping[str, str] = os.environ) -> float:
    """0 means never."""
    chosen = recipe.get("idleTimeout")
    text = env.get("PTY_CLAUDE_IDLE_TIMEOUT") or IDLE_S if chosen is None else chosen
    with contextlib.suppress(ValueError, TypeError, OverflowError):
        if 0 <= float(text) < _LONGEST_IDLE_S:
            return float(text)
    raise UsageError(f"the idle timeout must be a number of seconds from 0 to below {_LONGEST_IDLE_S}, not {text!r}")
