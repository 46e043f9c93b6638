"""The environment that Claude Code gets, and the way back to the caller's for its tools and hooks."""

from __future__ import annotations

import os

from pty_claude._claude.config import truthy
from pty_claude._claude.plugin import FILES, quote

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from pty_claude._claude.call import Call
    from pty_claude._claude.config import Config

Changes = dict[str, "str | None"]  # None removes the variable

KEY_VARIABLE = "PTY_CLAUDE_API_KEY"
_PREFIX = "CLAUDE_CODE_SHELL_PREFIX"
# Set by an enclosing Claude Code. They suppress the transcript, and ours sets them anew for its own children.
_INHERITED = ("CLAUDECODE", "CLAUDE_CODE_CHILD_SESSION")


def changes(call: Call, config: Config, editor: str, skip_setup: bool) -> Changes:
    wanted: Changes = {
        "TERM": "xterm-256color",  # other terminals get other glyphs
        "VISUAL": editor,
        "CLAUDE_AX_SCREEN_READER": None,
        "CLAUDE_CODE_SKIP_PROMPT_HISTORY": None,  # it would switch the transcript off
        "CLAUDE_CODE_DISABLE_TERMINAL_TITLE": "1",  # the title is a paid request
        "CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION": "false",  # and so is each suggestion
        "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
        "CLAUDE_CODE_DISABLE_FEEDBACK_SURVEY": "1",  # it would take a prompt's first digit for a rating
        "DISABLE_AUTOUPDATER": "1",
        "DISABLE_INSTALLATION_CHECKS": "1",  # they ask the system's package manager, which takes a core for a while
    }
    if "CLAUDE_CODE_FORK_SUBAGENT" not in config.env:
        wanted["CLAUDE_CODE_FORK_SUBAGENT"] = "0"  # else every subagent goes to the background
    if not call.attended:  # print mode keeps no copies of the files that it edits
        wanted["CLAUDE_CODE_DISABLE_FILE_CHECKPOINTING"] = "1"
    if not call.attended and "CLAUDE_CODE_NO_FLICKER" not in config.env:
        # Left to choose its renderer, it counts killed runs as failed starts and turns the user's fullscreen off.
        # The other renderer would paint every line of a long reply, which takes us 2 s a megabyte to read.
        wanted["CLAUDE_CODE_NO_FLICKER"] = "1"
    if betas := call.arguments.values("--betas"):  # interactive mode ignores the flag
        wanted["ANTHROPIC_BETAS"] = ",".join(filter(None, [config.env.get("ANTHROPIC_BETAS"), *betas]))
    if not call.arguments.has("--ide"):  # in an editor's terminal it would install an extension and connect to it
        wanted.update(CLAUDE_CODE_AUTO_CONNECT_IDE="false", CLAUDE_CODE_IDE_SKIP_AUTO_INSTALL="1")
    if call.skip_startup_dialogs:
        if not config.trusted:
            wanted["CLAUDE_CODE_SANDBOXED"] = "1"  # skips the trust dialog and records no trust
        if skip_setup or not config.onboarded:
            wanted["IS_DEMO"] = "1"
        key = config.env.get("ANTHROPIC_API_KEY")
        if key and not config.key_approved(key):  # a key that a helper hands over needs no approval
            wanted.update({"ANTHROPIC_API_KEY": None, KEY_VARIABLE: key})
    return {name: value for name, value in wanted.items() if config.env.get(name) != value}


def with_way_back(wanted: Changes, config: Config) -> Changes:
    """Add the shell prefix that undoes `wanted` for every tool, hook and MCP server."""
    script = os.path.join(FILES, "restore-env")
    if not os.access(script, os.X_OK) or " -" in script:  # Claude Code splits the prefix there
        return wanted
    wanted = {**wanted, _PREFIX: script}
    scrubbed = truthy(config.env.get("CLAUDE_CODE_SUBPROCESS_ENV_SCRUB"))
    lines = []
    for name, ours in wanted.items():
        theirs = None if scrubbed and name == "ANTHROPIC_API_KEY" else config.env.get(name)
        value = f'"${KEY_VARIABLE}"' if name == "ANTHROPIC_API_KEY" else quote(theirs or "")
        undo = f"unset {name}" if theirs is None else f"export {name}={value}"
        # A server's own `env` may have set the variable since; then it stays.
        lines.append(undo if name == KEY_VARIABLE else f'[ "${name}" != {quote(ours or "")} ] || {undo}')
    return {**wanted, "PTY_CLAUDE_RESTORE": "\n".join(lines)}


def applied(env: Mapping[str, str], wanted: Changes) -> dict[str, str]:
    merged = {**env, **wanted}
    return {name: value for name, value in merged.items() if value is not None and name not in _INHERITED}
