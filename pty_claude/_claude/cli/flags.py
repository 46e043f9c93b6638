"""Every flag, hidden ones too, and what becomes of it."""

CONSUMED = "consumed"  # a flag of claude's whose job we do
FORWARDED = "forwarded"
REFUSED = "refused"
OURS = "ours"


class Flag:
    """One row of the table. `usage` is spelled as in claude's help, which also gives its arity."""

    def __init__(self, usage: str, fate: str, note: str = "", choices: str = "", hidden: bool = False) -> None:
        words = usage.replace(",", "").split()
        self.usage = usage
        self.names = [word for word in words if word.startswith("-")]
        self.name = next(name for name in self.names if name.startswith("--"))
        value = "" if words[-1] in self.names else words[-1]
        self.needs_value = value.startswith("<")
        self.takes_value = bool(value)
        self.variadic = "..." in value
        self.fate = fate
        self.note = note
        self.choices = choices.split()
        self.hidden = hidden


_ELSEWHERE = "it moves the session out of this process"
_IGNORED = "interactive Claude Code ignores it"
DISTRUST = "interactive Claude Code cannot start in a folder and go on distrusting it"

TABLE = (
    Flag("--cwd <dir>", OURS, "Run in this folder."),
    Flag("--timeout <ms>", OURS, "End the whole run after this long, with exit code 124."),
    Flag("--no-output-timeout <ms>", OURS, "The same, after this long with no message, delta or tool result."),
    Flag("--claude-bin <path>", OURS, "The real claude. Default: $PTY_CLAUDE_REAL_BIN, then PATH."),
    Flag("--image <path>", OURS, "Attach a PNG, JPEG, GIF or WebP file. Repeatable."),
    Flag("--debug-report <path>", OURS, "Save the run's screens and timeline for a bug report."),
    Flag("-h, --help", CONSUMED),
    Flag("-v, --version", CONSUMED),
    Flag("-p, --print", CONSUMED),
    Flag("--verbose", CONSUMED),
    Flag("--output-format <format>", CONSUMED, choices="text json stream-json"),
    Flag("--input-format <format>", CONSUMED, choices="text stream-json"),
    Flag("--include-partial-messages", CONSUMED),
    Flag("--include-hook-events", CONSUMED),
    Flag("--forward-subagent-text", CONSUMED),
    Flag("--replay-user-messages", CONSUMED),
    Flag("--json-schema <schema>", CONSUMED),
    Flag("--max-turns <turns>", CONSUMED, hidden=True),
    Flag("--max-budget-usd <amount>", CONSUMED),
    Flag("--permission-prompt-tool <tool>", CONSUMED, hidden=True),
    Flag("--permission-prompts <target>", CONSUMED, choices="host none"),
    Flag("--prompt-suggestions [value]", CONSUMED, choices="true false 1 0 yes no on off"),
    Flag("--exclude-dynamic-system-prompt-sections", CONSUMED),
    Flag("--plan-mode-instructions <instructions>", CONSUMED, hidden=True),
    Flag("--settings <file-or-json>", CONSUMED),
    Flag("--mcp-config <configs...>", CONSUMED),
    Flag("--betas <betas...>", CONSUMED),
    Flag("-c, --continue", CONSUMED),
    Flag("-r, --resume [value]", CONSUMED),
    Flag("--fork-session", CONSUMED),
    Flag("--resume-session-at <id>", CONSUMED, hidden=True),
    Flag("--resume-drops-turn <id>", CONSUMED, hidden=True),
    Flag("--session-mirror", CONSUMED, hidden=True),
    Flag("--no-session-persistence", CONSUMED),
    Flag("--await-initialize", CONSUMED, hidden=True),
    Flag("--initialize-fields <names>", CONSUMED, hidden=True),
    Flag("--managed-settings-in-initialize", CONSUMED, hidden=True),
    Flag("--add-dir <directories...>", FORWARDED),
    Flag("--agent <agent>", FORWARDED),
    Flag("--agents <json-or-file>", FORWARDED),
    Flag("--allow-dangerously-skip-permissions", FORWARDED),
    Flag("--allowedTools, --allowed-tools <tools...>", FORWARDED),
    Flag("--append-system-prompt <prompt>", FORWARDED),
    Flag("--append-system-prompt-file <file>", FORWARDED, hidden=True),
    Flag("--autocompact <auto|tokens>", FORWARDED),
    Flag("--bare", FORWARDED),
    Flag("--brief", FORWARDED),
    Flag("--channels <servers...>", FORWARDED, hidden=True),
    Flag("--chrome", FORWARDED),
    Flag("--dangerously-skip-permissions", FORWARDED),
    Flag("-d, --debug [filter]", FORWARDED),
    Flag("--debug-file <path>", FORWARDED),
    Flag("--debug-to-stderr", FORWARDED, hidden=True),
    Flag("--disable-slash-commands", FORWARDED),
    Flag("--disallowedTools, --disallowed-tools <tools...>", FORWARDED),
    Flag("--effort <level>", FORWARDED),
    Flag("--fallback-model <model>", FORWARDED),
    Flag("--file <specs...>", FORWARDED),
    Flag("--ide", FORWARDED),
    Flag("--managed-settings <json>", FORWARDED, hidden=True),
    Flag("--max-thinking-tokens <tokens>", FORWARDED, hidden=True),
    Flag("--model <model>", FORWARDED),
    Flag("-n, --name <name>", FORWARDED),
    Flag("--no-chrome", FORWARDED),
    Flag("--permission-mode <mode>", FORWARDED),
    Flag("--plugin-dir <path>", FORWARDED),
    Flag("--plugin-dir-no-mcp <path>", FORWARDED, hidden=True),
    Flag("--plugin-url <url>", FORWARDED),
    Flag("--project-config-root <dir>", FORWARDED, hidden=True),
    Flag("--restricted", FORWARDED),
    Flag("--safe-mode", FORWARDED),
    Flag("--session-id <uuid>", FORWARDED),
    Flag("--setting-sources <sources>", FORWARDED),
    Flag("--strict-mcp-config", FORWARDED),
    Flag("--system-prompt <prompt>", FORWARDED),
    Flag("--system-prompt-file <file>", FORWARDED, hidden=True),
    Flag("--system-prompt-snapshot <on|off>", FORWARDED),
    Flag("--thinking <mode>", FORWARDED, hidden=True),
    Flag("--thinking-display <display>", FORWARDED, hidden=True),
    Flag("--tools <tools...>", FORWARDED),
    Flag("-w, --worktree [name]", FORWARDED),
    Flag("--allow-account-switch", REFUSED, _IGNORED),
    Flag("--ax-screen-reader", REFUSED, "it changes the screen that pty-claude reads"),
    Flag("--bg, --background", REFUSED, _ELSEWHERE),
    Flag("--cloud [description|session_id|url]", REFUSED, _ELSEWHERE),
    Flag("--desktop", REFUSED, _ELSEWHERE),
    Flag("--environment <environment_id>", REFUSED, _ELSEWHERE),
    Flag("--from-pr [value]", REFUSED, "it opens a picker; use --resume with the session id"),
    Flag("--ignore-persisted-trust", REFUSED, DISTRUST, hidden=True),
    Flag("--remote-control [name]", REFUSED, _ELSEWHERE),
    Flag("--remote-control-session-name-prefix <prefix>", REFUSED, _ELSEWHERE),
    Flag("--sdk-url <url>", REFUSED, "it switches print mode on", hidden=True),
    Flag("--task-budget <tokens>", REFUSED, _IGNORED, hidden=True),
    Flag("--teleport [session]", REFUSED, _ELSEWHERE),
    Flag("--tmux", REFUSED, _ELSEWHERE),
)

BY_NAME = {name: flag for flag in TABLE for name in flag.names}

SUBCOMMANDS = frozenset(
    "accept-program agents attach auth auto-mode doctor gateway import install kill logs mcp plugin plugins purge "
    "remote-control respawn rm setup-token stop ultrareview update upgrade".split()
)


def from_help(text: str) -> dict[str, Flag]:
    """The flags that a `claude --help` lists, by each of their names."""
    import re

    entry = r"^  (-[\w-]+(?:, -[\w-]+)*(?: [<\[]\S+[>\]])?)(.*(?:\n {3,}.*)*)"
    found = {}
    for usage, description in re.findall(entry, text.partition("\nCommands:")[0], re.MULTILINE):
        if "--" in usage:
            unwrapped = " ".join(description.split())
            print_only = re.search(r"only works with --(print|output-format|input-format)", unwrapped)
            flag = Flag(usage, REFUSED, "it only works in print mode") if print_only else Flag(usage, FORWARDED)
            found.update(dict.fromkeys(flag.names, flag))
    return found


def subcommands_from_help(text: str) -> set[str]:
    lines = text.partition("\nCommands:")[2].splitlines()
    return {name for line in lines if line[:2] == "  " and line[2:3].strip() for name in line.split()[0].split("|")}
