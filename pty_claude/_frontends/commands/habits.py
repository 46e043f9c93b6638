"""Tell a command from a prompt, on a command line that has no -p.

A prompt costs money, so the words that other programs have taught people lead to our command or to a hint.
"""

from __future__ import annotations

from collections.abc import Sequence

# Each command, and the module of the front end that has it.
COMMANDS = {
    **dict.fromkeys(("prompt", "send", "sessions", "status", "watch", "attach"), "commands.main"),
    **dict.fromkeys(("wait", "last", "interrupt", "retry", "queue", "report"), "commands.main"),
    "standby": "print_mode.standby.command",
    "serve": "http.main",
    "acp": "acp.main",
    "doctor": "doctor",
    "completion": "commands.completion",
}
# Other names for them.
SHORTHANDS = {
    **dict.fromkeys(("ls", "list", "ps", "session"), ("sessions",)),
    **dict.fromkeys(("stop", "kill", "close"), ("sessions", "close")),
    "rm": ("sessions", "rm"),
    "runs": ("sessions", "--runs"),
    "logs": ("watch", "--pretty", "--no-follow"),
}
_LISTS = ("ls", "list", "ps")
# These are also everyday prompts, so they are commands only before a word that no prompt is followed by.
_WITH_AN_ID = ("wait", "retry", "queue", "report")
_OWN_OPTIONS = "--any --json --connect --on-input --wait-for-reset --session --drop --clear --help -h".split()
_STANDBY_ACTIONS = ("list", "stop", "--help", "-h")

_LIST, _WATCH = "pty-claude sessions", "pty-claude watch ID"
# What is meant by a word that is no command of ours.
_MEANT = {
    **dict.fromkeys(("jobs", "stat", "top"), _LIST),
    **dict.fromkeys(("log", "tail"), _WATCH),
    **dict.fromkeys(("daemon", "server"), "pty-claude serve"),
    **dict.fromkeys(("commands", "man"), "pty-claude help"),
    **{word: f"claude auth {word}" for word in ("login", "logout")},
    "respawn": "pty-claude sessions close ID",
}
# The same for words that make a prompt when they stand alone. Of several words, only the first would be sent.
_MEANT_BEFORE_A_WORD = {
    **dict.fromkeys(("run", "start", "new", "create", "exec", "ask", "chat"), "pty-claude prompt TEXT"),
    **dict.fromkeys(("resume", "continue", "reply"), "pty-claude prompt --session ID TEXT"),
    **dict.fromkeys(("answer", "select", "approve", "allow", "deny"), "pty-claude prompt --session ID --select N"),
    **dict.fromkeys(("show", "info", "inspect", "get", "describe", "state"), "pty-claude status ID"),
    **dict.fromkeys(("follow", "events", "history"), _WATCH),
    **dict.fromkeys(("open", "view", "take", "join", "connect"), "pty-claude attach ID"),
    **dict.fromkeys(("cancel", "abort", "pause"), "pty-claude interrupt ID"),
    **dict.fromkeys(("end", "quit", "exit", "restart"), "pty-claude sessions close ID"),
    **dict.fromkeys(("remove", "delete", "del", "forget"), "pty-claude sessions rm ID"),
    **dict.fromkeys(("result", "output", "cat"), "pty-claude last ID"),
    "rename": "pty-claude prompt --session ID --name NAME TEXT",
    "standby": "pty-claude standby list",
}
# Words that are one slip away from a command, and more likely meant as they are.
_NO_SLIPS = frozenset(
    "attack chose clone closed closer closet clove complexion deport heap held hell helm hemp kiln kilo kilt lags lash "
    "lass least legs lest lift lint lisp lit logo logos loss lost lots lows lust resort retort retro sand sed seed "
    "sent served servo shop slop spend states statue step stomp stoop stow swerve waist want wart watt "
    "witch writ".split()
)
_CLAUDES_BACKGROUND_COMMANDS = ("attach", "kill", "logs", "respawn", "rm", "stop")


def command_line(argv: list[str]) -> list[str] | None:
    """The command that those words stand for, under its own name. None if they are no command."""
    word, rest = argv[0], argv[1:]
    if word == "help":
        topic = command_line([*rest[:2], "--help"]) if rest and rest[0] not in ("help", "version") else None
        return topic or (["--help"] if rest in ([], ["help"], ["version"], ["--help"], ["-h"]) else None)
    if word == "version":
        return None if rest else ["--version"]
    if word in ("sessions", "session", "runs") and rest and not rest[0].startswith("-"):
        if rest[0] in _LISTS:
            return [*SHORTHANDS.get(word, [word]), *rest[1:]]
        if (inner := command_line(rest)) and COMMANDS.get(inner[0]) == "commands.main":
            return inner  # as in `sessions stop NAME` and `session status NAME`
    if word == "logs" and {"-f", "--follow"} & set(rest):
        return ["watch", "--pretty", *(each for each in rest if each not in ("-f", "--follow"))]
    if word in _LISTS and rest[:1] in (["sessions"], ["runs"]):
        return command_line(rest)
    if word in SHORTHANDS:
        return [*SHORTHANDS[word], *rest]
    if word == "standby":
        return argv if rest and rest[0] in _STANDBY_ACTIONS else None
    if word in _WITH_AN_ID:
        if rest and rest[0].partition("=")[0] == "--timeout":  # a prompt has that too
            rest = rest[1 if "=" in rest[0] else 2 :]
        return argv if rest and (not rest[0].startswith("-") or rest[0].partition("=")[0] in _OWN_OPTIONS) else None
    return argv if word in COMMANDS else None


def hint(operands: Sequence[str], is_first: bool) -> str | None:
    """What to say in place of sending those words as a prompt. None if they are one. `is_first` is on the line."""
    word, has_more = operands[0], len(operands) > 1
    if word == "help" and has_more:
        advice = f"there is no command {operands[1]!r}. `pty-claude help` lists them"
    elif word in ("help", "version"):
        advice = f"`pty-claude {word}` takes no flags" if not has_more else "`pty-claude version` takes no arguments"
    elif word in _WITH_AN_ID and has_more and is_first:
        advice = f"put the ID right after the command, as in `pty-claude {word} ID`"
    elif not is_first and _is_surely_a_command(word, has_more):
        advice = f"a command must come first, as in `pty-claude {word} …`"
    elif meant := _MEANT.get(word) or (has_more and _MEANT_BEFORE_A_WORD.get(word)) or _slipped_from(word):
        advice = f"there is no command {word!r}. Did you mean `{meant}`?"
    else:
        return None
    return f"pty-claude: {advice}\n{aside(word)}"


def aside(word: str) -> str:
    """What else a line that starts with that word may have been meant for."""
    if word in _CLAUDES_BACKGROUND_COMMANDS:
        return f"For a session of `claude --bg`, use `claude {word}`. To send the word as a prompt, add -p."
    return "To send it as a prompt, add -p, and put quotes around several words."


def _is_surely_a_command(word: str, has_more: bool) -> bool:
    """After a flag, a word such as `status` is a prompt unless more words follow it."""
    if has_more:
        return word in COMMANDS or word in SHORTHANDS
    return word in SHORTHANDS or word in ("sessions", "attach")


def _slipped_from(word: str) -> str | None:
    """The command that is one slip of the fingers away."""
    names = [*COMMANDS, "help", "version", *SHORTHANDS]
    if word in _NO_SLIPS or word in names or not (word.isascii() and word.isalpha() and word.islower()):
        return None
    # A short name has too many neighbours, and so has one of middling length once its first letter changes.
    near = (name for name in names if len(name) > 5 or (len(name) > 3 and name[0] == word[0] and name != "runs"))
    name = next((name for name in near if _is_one_slip(word, name)), None)
    return name and f"pty-claude {'sessions' if name == 'session' else name}"


def _is_one_slip(typed: str, name: str) -> bool:
    """Whether one letter was added, left out or changed, or two were swapped."""
    same = next((at for at, (a, b) in enumerate(zip(typed, name, strict=False)) if a != b), min(len(typed), len(name)))
    a, b = typed[same:], name[same:]
    return a[1:] == b or a == b[1:] or a[1:] == b[1:] or (a[:2] == b[1::-1] and a[2:] == b[2:])
