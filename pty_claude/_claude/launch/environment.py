"""The variables that we change for Claude Code. docs/configuration.md lists each with its side effect."""

from collections.abc import Mapping

from pty_claude._claude.cli.call import Call
from pty_claude._claude.plugin import quote
from pty_claude._claude.setup.config import Config, truthy
from pty_claude._system.frozen import Frozen
from pty_claude._system.terminal.child import MARK

Changes = dict[str, str | None]  # None removes the variable

KEY = "ANTHROPIC_API_KEY"
KEY_DESCRIPTOR = "CLAUDE_CODE_API_KEY_FILE_DESCRIPTOR"
SKIP_TRUST = "CLAUDE_CODE_SANDBOXED"
SKIP_SETUP = "IS_DEMO"
SHELL_START = "CLAUDE_ENV_FILE"  # its text runs before each command of the Bash tool
TEAMS = "CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS"
# The hooks module sets these for moments, during which another agent's command could start.
_PASSING: Changes = {
    "ANTHROPIC_LOG": "debug",
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
    "CLAUDE_CODE_SKIP_PROMPT_HISTORY": "1",
}
NO_SCHEDULES = "CLAUDE_CODE_DISABLE_CRON"
NO_OTHER_MODEL = "CLAUDE_CODE_DISABLE_MODEL_ACCESS_FALLBACK"
NO_BUILT_IN_AGENTS = "CLAUDE_AGENT_SDK_DISABLE_BUILTIN_AGENTS"  # only print mode reads it
LOG_LEVEL = "CLAUDE_CODE_DEBUG_LOG_LEVEL"
# Set by an enclosing Claude Code. They suppress the transcript, and ours sets them anew for its own children.
_INHERITED = ("CLAUDECODE", "CLAUDE_CODE_CHILD_SESSION")


class Variables(Frozen):
    """Our changes, by when they are made. The `env` of any settings undoes those that were made at the start."""

    at_start: Changes
    in_settings: dict[str, str]
    by_module: dict[str, str]  # where our settings cannot have an `env`, or stronger ones would beat it


def changes(call: Call, config: Config, editor: str | None) -> Changes:
    """The variables to change, apart from those with which `startup` keeps dialogs away."""
    wanted: Changes = {
        "TERM": "xterm-256color",  # other terminals get other glyphs
        "CLAUDE_CODE_SKIP_PROMPT_HISTORY": None,  # it would switch the transcript off
        "CLAUDE_CODE_DISABLE_TERMINAL_TITLE": "1",  # the title is a paid request
        "CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION": "false",  # and so is each suggestion
        "CLAUDE_CODE_ENABLE_AWAY_SUMMARY": "false",  # and each summary
        "CLAUDE_CODE_DISABLE_FEEDBACK_SURVEY": "1",  # it would take a prompt's first digit for a rating
        "CLAUDE_CODE_PLUGIN_DIR_WATCH": "0",  # or our hooks would go when a cleaner removes their files
        "CLAUDE_CODE_DISABLE_RESPONSE_COMPARISON": "1",  # a second paid answer, and a dialog to choose one
        "CLAUDE_CODE_DISABLE_MCP_TASKS": "1",  # they add a tool
        LOG_LEVEL: "verbose",  # only this level says when hooks start, and that a failed request will be tried again
        "DISABLE_COST_WARNINGS": "1",
        "DISABLE_EXTRA_USAGE_COMMAND": "1",  # these two take the options that spend money out of a limit's menu
        "DISABLE_UPGRADE_COMMAND": "1",
        "DISABLE_AUTOUPDATER": "1",
        "DISABLE_INSTALLATION_CHECKS": "1",  # they ask the system's package manager, which takes a core for a while
    }
    if not config.has_plugins:  # a thread for hooks modules slows the start and every hook, but guards against theirs
        wanted["CLAUDE_CODE_HOOKS_SAME_THREAD"] = "1"
    if editor:
        wanted["VISUAL"] = editor
    if config.setting("axScreenReader") or "CLAUDE_AX_SCREEN_READER" in config.env:
        wanted["CLAUDE_AX_SCREEN_READER"] = "0"
    if config.has_saved_schedule:  # it would run, and a task that is for one time would be deleted from the file
        wanted[NO_SCHEDULES] = "1"
    if config.env.get("TERM_PROGRAM") == "Apple_Terminal":  # there it asks the real keyboard for Shift at each Enter
        wanted["TERM_PROGRAM"] = None
    if not truthy(config.env.get("CLAUDE_CODE_ARTIFACT")):  # the tool's description doubles a request
        wanted["CLAUDE_CODE_DISABLE_ARTIFACT"] = "1"
    if truthy(config.env.get(TEAMS)):  # print mode makes ordinary subagents of teammates
        wanted[TEAMS] = "0"
    if not config.env.keys() & {"CLAUDE_AUTO_BACKGROUND_TASKS", "CLAUDE_CODE_MCP_AUTO_BACKGROUND_MS"}:
        wanted["CLAUDE_CODE_MCP_AUTO_BACKGROUND_MS"] = "0"  # print mode waits for a slow MCP tool
    if call.hides_thinking and "CLAUDE_CODE_THINKING_DISPLAY_UPDATES" not in config.env:
        wanted["CLAUDE_CODE_THINKING_DISPLAY_UPDATES"] = "0"  # they would overrule --thinking-display
    if call.live or call.resumes:  # or it offers a summary of an old session
        wanted["CLAUDE_CODE_RESUME_THRESHOLD_MINUTES"] = "100000000"
    if call.live or call.attended:  # or older releases offer a new conversation after a long pause
        wanted["CLAUDE_CODE_IDLE_THRESHOLD_MINUTES"] = "100000000"
    if "CLAUDE_CODE_FORK_SUBAGENT" not in config.env:
        wanted["CLAUDE_CODE_FORK_SUBAGENT"] = "0"  # else every subagent goes to the background
    if not (call.attended or config.wants_checkpoints):
        wanted["CLAUDE_CODE_DISABLE_FILE_CHECKPOINTING"] = "1"
    if not call.attended and "CLAUDE_CODE_NO_FLICKER" not in config.env:
        # Left to choose its renderer, it counts killed runs as failed starts and turns the user's fullscreen off.
        # The other renderer would paint every line of a long reply, which takes us 2 s a megabyte to read.
        wanted["CLAUDE_CODE_NO_FLICKER"] = "1"
    if betas := call.arguments.values("--betas"):  # interactive mode ignores the flag
        wanted["ANTHROPIC_BETAS"] = ",".join(filter(None, [config.env.get("ANTHROPIC_BETAS"), *betas]))
    if not call.arguments.has("--ide"):  # in an editor's terminal it would install an extension and connect to it
        wanted.update(CLAUDE_CODE_AUTO_CONNECT_IDE="false", CLAUDE_CODE_IDE_SKIP_AUTO_INSTALL="1")
    return {name: value for name, value in wanted.items() if config.env.get(name) != value}


def way_back(wanted: Changes, theirs: Mapping[str, str]) -> str:
    """Shell code that undoes our changes. A variable that has been hidden or set anew since stays as it is."""
    lines = [] if KEY_DESCRIPTOR in theirs else [f"unset {KEY_DESCRIPTOR}"]
    lines.append(f": {MARK}")  # Claude Code puts this text in each shell's arguments, where a Mac lets us find it
    for name, ours in (*_PASSING.items(), (NO_SCHEDULES, "1"), *wanted.items()):
        if name != KEY:  # a sandbox may have hidden it, and we could not tell
            undo = f"export {name}={quote(theirs[name])}" if name in theirs else f"unset {name}"
            lines.append(f'[ "${{{name}-}}" != {quote(ours or "")} ] || {undo}')
    return "\n".join(lines) + "\n"


def applied(env: Mapping[str, str], wanted: Changes) -> dict[str, str]:
    merged = {**env, **wanted}
    return {name: value for name, value in merged.items() if value is not None and name not in _INHERITED}
