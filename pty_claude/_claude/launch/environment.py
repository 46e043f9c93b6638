"""Apply `surface/variables.tsv`. docs/reference/configuration.md lists each variable that we change."""

from collections.abc import Mapping

from pty_claude._claude import surface
from pty_claude._claude.cli.call import Call
from pty_claude._claude.launch import conditions
from pty_claude._claude.plugin import quote
from pty_claude._claude.setup.config import Config
from pty_claude._errors import UsageError
from pty_claude._system.frozen import Frozen
from pty_claude._system.terminal.child import MARK

Changes = dict[str, str | None]  # None removes the variable

KEY = "ANTHROPIC_API_KEY"
KEY_DESCRIPTOR = "CLAUDE_CODE_API_KEY_FILE_DESCRIPTOR"
SKIP_TRUST = "CLAUDE_CODE_SANDBOXED"
SKIP_SETUP = "IS_DEMO"
SHELL_START = "CLAUDE_ENV_FILE"  # its text runs before each command of the Bash tool
TEAMS = "CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS"
FORKS = "CLAUDE_CODE_FORK_SUBAGENT"
NO_OTHER_MODEL = "CLAUDE_CODE_DISABLE_MODEL_ACCESS_FALLBACK"
NO_BUILT_IN_AGENTS = "CLAUDE_AGENT_SDK_DISABLE_BUILTIN_AGENTS"  # only print mode reads it
LOG_LEVEL = "CLAUDE_CODE_DEBUG_LOG_LEVEL"
_OFF = ("", "0", "false", "no", "off")


class Variables(Frozen):
    """Our changes, by when they are made. The `env` of any settings undoes those that were made at the start."""

    at_start: Changes
    in_settings: dict[str, str]
    by_module: dict[str, str]  # where our settings cannot have an `env`, or stronger ones would beat it


def changes(call: Call, config: Config, editor: str) -> Changes:
    """The variables to change, apart from those with which `startup` keeps dialogs away."""
    wanted: Changes = {row.name: value for row, value in conditions.rows_with("variables", "set", call, config)}
    for row, value in conditions.rows_with("variables", "default", call, config):
        if row.name not in config.env:
            wanted[row.name] = value
    for row in surface.having("variables", "unset"):
        if row.name in config.env and conditions.holds(row, call, config):
            wanted[row.name] = None
    wanted["VISUAL"] = editor
    if betas := call.arguments.values("--betas"):  # interactive mode ignores the flag
        wanted["ANTHROPIC_BETAS"] = ",".join(filter(None, [config.env.get("ANTHROPIC_BETAS"), *betas]))
    return {name: value for name, value in wanted.items() if config.env.get(name) != value}


def warnings(call: Call, config: Config) -> list[str]:
    """One for each variable of print mode's that we cannot honour. Raises for one that the call must not go without."""
    found = []
    for row in () if call.attended else surface.acted_on("variables"):
        if config.env.get(row.name, "").lower() not in _OFF and conditions.holds(row, call, config):
            if row.does("refuse"):
                raise UsageError(f"{row.name} is not supported: {row.note}")
            if row.does("warn"):
                found.append(f"Warning: {row.name} is not honoured: {row.note}.")
    return found


def way_back(wanted: Changes, theirs: Mapping[str, str]) -> str:
    """Shell code that undoes our changes. A variable that has been hidden or set anew since stays as it is."""
    lines = [] if KEY_DESCRIPTOR in theirs else [f"unset {KEY_DESCRIPTOR}"]
    lines.append(f": {MARK}")  # Claude Code puts this text in each shell's arguments, where a Mac lets us find it
    passing = [(row.name, row.argument("passing")) for row in surface.having("variables", "passing")]
    for name, ours in (*passing, *wanted.items()):
        if name != KEY:  # a sandbox may have hidden it, and we could not tell
            undo = f"export {name}={quote(theirs[name])}" if name in theirs else f"unset {name}"
            lines.append(f'[ "${{{name}-}}" != {quote(ours or "")} ] || {undo}')
    return "\n".join(lines) + "\n"


def applied(env: Mapping[str, str], wanted: Changes) -> dict[str, str]:
    merged, left_out = {**env, **wanted}, surface.names("variables", "inherited")
    return {name: value for name, value in merged.items() if value is not None and name not in left_out}
