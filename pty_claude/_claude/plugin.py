"""The names and the configuration by which Claude Code reaches our plugin files."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pty_claude._claude.call import Call
    from pty_claude._codec import Json

FILES = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "_plugin")
OUR_SERVER = "pty-claude"
SCHEMA_TOOL = f"mcp__{OUR_SERVER}__StructuredOutput"
OF_THE_MODULE = ("hooks_module", "module_calls_servers")  # abilities that a call may need, and that go with it
_A_WEEK = 7 * 24 * 3600  # a hook must have a time limit, and a caller may take as long as it likes to answer


def quote(word: str) -> str:
    return "'" + word.replace("'", "'\\''") + "'"


def relay(socket: str, channel: str) -> list[str]:
    """The command that joins its stdin and stdout to a channel of the bridge."""
    return [sys.executable, "-IS", os.path.join(FILES, "relay.py"), socket, channel]


def needs(call: Call) -> dict[str, str | None]:
    """What in the call cannot be done without hooks, each with the ability that Claude Code must have for it."""
    by_tool = call.prompt_tool not in (None, "stdio")
    all_needs = {
        "--max-turns": (call.max_turns, "batch_hook"),
        "--json-schema": (call.schema is not None, "batch_hook"),
        "--max-budget-usd": (call.budget, "hooks_module"),
        "--permission-prompt-tool": (call.prompt_tool, "module_calls_servers" if by_tool else None),
        "a hook callback": (call.hooks, None),
        "a list of skills": (call.skills is not None, None),
    }
    return {what: ability for what, (asked, ability) in all_needs.items() if asked}


def need_for_module(call: Call) -> str | None:
    return next((what for what, ability in needs(call).items() if ability in OF_THE_MODULE), None)


def settings_hooks(call: Call, socket: str) -> dict[str, list[Json]]:
    """They are there even beside the module, which can fail to load, be unloaded or be passed by."""
    hooks: dict[str, list[Json]] = {}

    def add(
        event: str, channel: str, matcher: str | None = None, timeout: float | None = None, otherwise: str = ""
    ) -> None:
        """`otherwise` is the hook's answer if the bridge cannot be reached."""
        command = " ".join(map(quote, relay(socket, f"hook {channel}")))
        if otherwise:
            command += f" || echo {quote(otherwise)}"
        entry: Json = {"hooks": [{"type": "command", "command": command, "timeout": timeout or _A_WEEK}]}
        hooks.setdefault(event, []).append({"matcher": matcher, **entry} if matcher else entry)

    add("PermissionRequest", "permission")
    if call.attended or call.prompt_tool:
        add("PreToolUse", "call")
    if needs(call):
        add("SessionStart", "hello")
    if call.max_turns or call.budget or call.schema is not None:
        add("PostToolBatch", "batch", otherwise='{"continue": false}')
        add("Stop", "stop")
    if call.skills is not None:
        add("PreToolUse", "skill", "Skill")
    for event, matchers in call.hooks.items():
        for matcher in matchers:
            for callback in matcher["hookCallbackIds"]:
                add(event, f"callback {callback}", matcher.get("matcher"), matcher.get("timeout"))
    return hooks
