"""The names and the configuration by which Claude Code reaches our plugin files."""

import json
import os
import sys

from pty_claude._claude import hook_events
from pty_claude._claude.cli.call import Call
from pty_claude._codec import Json

FILES = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "_plugin")
OUR_SERVER = "pty-claude"
SCHEMA_TOOL = f"mcp__{OUR_SERVER}__StructuredOutput"
OF_THE_MODULE = ("hooks_module", "module_calls_servers")  # abilities that a call may need, and that go with it
TASK_STOPPED = "pty-claude has stopped that task."  # why the module drops the notice of its end
PROMPT_HELD = "pty-claude will send this prompt again, in its place."
ONLY_ASKING = "pty-claude only asks whether this switch is allowed."
DEFER = "A hook's `defer`"
STANDBY = "A standby's wait"
UNREACHED = "A guard could not be enforced: a hook of pty-claude's did not reach it"
_A_WEEK = 7 * 24 * 3600  # a hook that runs out of time lets its call through, so it is we who keep the time


def quote(word: str) -> str:
    return "'" + word.replace("'", "'\\''") + "'"


def read(name: str) -> str:
    with open(os.path.join(FILES, name), encoding="utf-8") as file:
        return file.read()


def socket_in(folder: str) -> str:
    return os.path.join(folder, "bridge")


def python() -> str:
    """The interpreter without its virtual environment, which often lies in the project, where the model can write."""
    return os.path.realpath(getattr(sys, "_base_executable", sys.executable))


def relay(folder: str, channel: str) -> list[str]:
    """The command that joins its stdin and stdout to a channel of the bridge."""
    return [python(), "-IS", os.path.join(folder, "relay.py"), socket_in(folder), channel]


def needs(call: Call) -> dict[str, str | None]:
    """What in the call cannot be done without hooks, each with the ability that Claude Code must have for it."""
    by_tool = call.prompt_tool not in (None, "stdio")
    all_needs = {
        "--max-turns": (call.max_turns, None),
        "--json-schema": (call.schema is not None, None),
        "--max-budget-usd": (call.budget, "hooks_module"),
        "--permission-prompt-tool": (call.prompt_tool, "module_calls_servers" if by_tool else None),
        "a hook callback": (call.hooks, None),
        "a list of skills": (call.skills is not None, None),
    }
    return {what: ability for what, (asked, ability) in all_needs.items() if asked}


def need_for_module(call: Call) -> str | None:
    return next((what for what, ability in needs(call).items() if ability in OF_THE_MODULE), None)


def blocks_on_failure(matcher: Json) -> bool:
    return matcher.get("onFailure") not in (None, "continue")


def settings_hook(folder: str, event: str, channel: str, **more: object) -> Json:
    # A folder that was cleaned away is put back at once. Claude Code goes on after a hook that merely fails.
    patience = f"[ -S {quote(socket_in(folder))} ] || /bin/sleep 2"
    relaying = " ".join(map(quote, relay(folder, f"hook {channel}")))
    if hook_events.has(event, "prints"):
        command = f"{patience}; {relaying} --text || exit 2"
    else:
        otherwise = json.dumps({**hook_events.refusal(event, UNREACHED), "continue": False, "stopReason": UNREACHED})
        command = f"{patience}; {relaying} || echo {quote(otherwise)}"
    return {"hooks": [{"type": "command", "command": command, "timeout": _A_WEEK, **more}]}


def settings_hooks(call: Call, folder: str, *, prompt: bool, batch: bool, elicitation: bool) -> dict[str, list[Json]]:
    """Our settings hooks by event. We pass them even with the module, which can fail to load, unload or be bypassed.

    Each keyword asks for a channel that the call alone does not decide on.
    """
    hooks: dict[str, list[Json]] = {}

    def add(event: str, channel: str, matcher: str | None = None, **more: object) -> None:
        entry = settings_hook(folder, event, channel, **more)
        hooks.setdefault(event, []).append({"matcher": matcher, **entry} if matcher else entry)

    add("PermissionRequest", "permission")
    add("PreToolUse", "call")
    if prompt:
        add("UserPromptSubmit", "prompt")
    if needs(call):
        add("SessionStart", "hello")
        add("ConfigChange", "settings")
    counts = call.max_turns or call.budget or call.schema is not None
    if counts or batch:
        add("PostToolBatch", "batch")
    if counts:
        add("Stop", "stop")
    if elicitation:
        add("Elicitation", "elicitation")
    if call.skills is not None:
        add("PreToolUse", "skill", "Skill")
    for event, matchers in call.hooks.items():
        # Claude Code would give a MessageDisplay hook a few lines at a time, so we call those ourselves.
        for matcher in matchers if event != "MessageDisplay" else ():
            more = {"onFailure": "block"} if blocks_on_failure(matcher) else {}
            for callback in matcher["hookCallbackIds"]:
                add(event, f"callback {callback}", matcher.get("matcher"), statusMessage="callback", **more)
    return hooks
