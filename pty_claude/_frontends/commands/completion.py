"""`completion bash|zsh|fish`: print a shell's script, and tell that script what can come next.

A script calls `completion SHELL -- WORDS`. The answer's first line is `words`, `files` or `folders`, and each later
line is a candidate. No shell evaluates one: zsh and fish quote it themselves, and for bash we do.
"""

import argparse
import contextlib
import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from pty_claude._claude.cli import flags
from pty_claude._errors import PtyClaudeError
from pty_claude._frontends.commands import habits, options, wording
from pty_claude._sessions.client import catalog
from pty_claude._sessions.client.local import Local
from pty_claude._sessions.store import recipe

_SHELLS = ("bash", "zsh", "fish")
_ABOUT = """Print the script that completes commands, flags and the names of sessions and runs.

  bash, in ~/.bashrc:                    eval "$(pty-claude completion bash)"
  zsh, in ~/.zshrc:                      eval "$(pty-claude completion zsh)"
  fish, in ~/.config/fish/config.fish:   pty-claude completion fish | source
"""
# The commands of other front ends, whose parsers we may not import. A test holds this to their --help.
OTHER_COMMANDS = {
    "standby": ("list", "stop", "--json"),
    "serve": ("--host", "--port", "--max-sessions", "--allow-host"),
    "doctor": ("--claude-bin",),
    "completion": _SHELLS,
}
# Choices that the flag table leaves to Claude Code to check.
SUGGESTIONS = {
    "--permission-mode": ("acceptEdits", "auto", "bypassPermissions", "manual", "dontAsk", "plan"),
    "--effort": ("low", "medium", "high", "xhigh", "max"),
    "--model": ("fable", "opus", "sonnet", "haiku"),
    "--fallback-model": ("fable", "opus", "sonnet", "haiku"),
    "--system-prompt-snapshot": ("on", "off"),
}


class Offer(NamedTuple):
    """What can stand at the cursor. The shell itself finds `files` and `folders`."""

    kind: str = "words"
    words: Iterable[str] = ()


def main(argv: list[str]) -> int:
    if argv[2:3] == ["--"] and len(argv) > 4:
        found = _for_bash(argv[3], argv[4]) if argv[1] == "bash" else offer(argv[4:-1], argv[-1])
        with open(1, "wb", closefd=False) as output:
            output.write(b"".join(os.fsencode(line) + b"\n" for line in (found.kind, *found.words)))
        return 0
    formatter = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser("pty-claude completion", description=_ABOUT, formatter_class=formatter)
    parser.add_argument("shell", choices=_SHELLS)
    name = f"pty-claude.{parser.parse_args(argv[1:]).shell}"
    with open(os.path.join(os.path.dirname(__file__), "shells", name), encoding="utf-8") as script:
        print(script.read(), end="")
    return 0


def offer(before: list[str], current: str) -> Offer:
    """`before` are the words between the program's name and the one at the cursor. Candidates are whole words."""
    if not before and not current.startswith("-"):
        return Offer(words=[*habits.COMMANDS, "help", "version", "ls", "stop", "rm", "logs"])
    if before == ["help"]:
        return Offer(words=habits.COMMANDS)
    if "--" in before:
        return Offer()
    is_command = before and not {"-p", "--print"} & set(before)
    verb, *rest = ((is_command and habits.command_line([*before, "--help"])) or ["", *before, ""])[:-1] or [""]
    if verb in OTHER_COMMANDS:
        if rest[-1:] == ["--claude-bin"]:
            return Offer("files")
        is_flag = current.startswith("-")
        words = [word for word in OTHER_COMMANDS[verb] if word.startswith("-") == is_flag and (is_flag or not rest)]
        return Offer(words=[*words, "--help"] if is_flag else words)
    own = options.own_flags(options.parser_for(verb)) if verb not in ("", "acp") else {}
    claudes = {name: flag for name, flag in flags.BY_NAME.items() if _takes(verb, flag)}
    name, is_joined, _ = current.partition("=")
    if current.startswith("--") and is_joined:
        found = _values(name, own, claudes, rest)
        return Offer(found.kind, [f"{name}={word}" for word in found.words])
    if current.startswith("-"):
        return Offer(words={**own, **claudes})
    takes_value = {name: flag.takes_value for name, flag in claudes.items()}
    takes_value |= {name: action.nargs != 0 for name, action in own.items()}
    if rest and takes_value.get(rest[-1]):
        return _values(rest[-1], own, claudes, rest)
    pairs = zip(["", *rest], rest, strict=False)
    operands = [word for previous, word in pairs if not (word.startswith("-") or takes_value.get(previous))]
    return _operand(verb, operands, rest)


def _takes(verb: str, flag: flags.Flag) -> bool:
    if verb in ("prompt", "send", "acp"):
        return recipe.takes(flag)
    return not verb and flag.fate != flags.REFUSED


def _values(name: str, own: dict[str, argparse.Action], claudes: dict[str, flags.Flag], rest: list[str]) -> Offer:
    if action := own.get(name):
        choices, placeholder = action.choices, str(action.metavar).lower()
    elif flag := claudes.get(name):
        choices, placeholder = flag.choices, flag.usage.split()[-1]
    else:
        return Offer()
    if placeholder == "id":
        return _names(rest)
    if "dir" in placeholder:
        return Offer("folders")
    if re.search(r"file|path|configs", placeholder):
        return Offer("files")
    return Offer(words=choices or SUGGESTIONS.get(name, ()))


def _operand(verb: str, earlier: list[str], rest: list[str]) -> Offer:
    if verb == "sessions":
        return Offer(words=("close", "rm", "list")) if not earlier else _names(rest) if len(earlier) == 1 else Offer()
    if verb == "report" and len(earlier) == 1:
        return Offer("files")
    if verb == "wait" or not (earlier or verb in ("", "prompt", "send", "acp")):
        return _names(rest)
    return Offer()


def _names(rest: list[str]) -> Offer:
    """Each session and running run, by its name if it has one that no other has."""
    if not any(word.startswith("--connect") for word in rest):  # a key press must not wait for a network
        with contextlib.suppress(PtyClaudeError, OSError):
            found: dict[str, None] = {}
            statuses = sorted(Local().statuses(None, runs=True), key=lambda each: each["kind"] == "run")
            for status, its_id in zip(statuses, wording.ids(statuses), strict=True):
                name = status["name"] or ""
                is_usable = catalog.can_name_a_session(name) and name not in found
                found[name if is_usable else its_id] = None
            return Offer(words=found)
    return Offer()


def _for_bash(line: str, replaced: str) -> Offer:
    """Bash gives the raw line up to the cursor, and the end of it that it will replace with a candidate as it is."""
    (_, *before, current), _ = _split(line if re.search(r"\S\s", line) else f"{line} ")
    kept, quote = _split(line.removesuffix(replaced))
    found = offer(before, current)
    return Offer(
        found.kind, [_quoted(word[len(kept[-1]) :], quote) for word in found.words if word.startswith(current)]
    )


def _split(line: str) -> tuple[list[str], str]:
    """The words of a line that may be unfinished, and the quote that is open at its end. Nothing is expanded."""
    words, quote, has_begun, characters = [""], "", False, iter(line)
    for character in characters:
        if character.isspace() and character.isascii() and not quote:
            if has_begun:
                words.append("")
            has_begun = False
            continue
        has_begun = True
        if character == "\\" and quote != "'":
            escaped = next(characters, "")
            words[-1] += escaped if not quote or escaped in '"$`\\' else f"\\{escaped}"
        elif character == quote or (not quote and character in "'\""):
            quote = "" if quote else character
        else:
            words[-1] += character
    return words, quote


def _quoted(text: str, quote: str) -> str:
    """The text as bash must see it after that open quote, or after none."""
    if not quote:
        return re.sub(r"[^\w@%+=:,./\x80-\U0010ffff-]", r"\\\g<0>", text)
    inside = text.replace("'", r"'\''")
    if quote == '"':  # here a backslash before `!` would stay
        inside = re.sub(r'["$`\\]', r"\\\g<0>", text).replace("!", r'"\!"')
    # Readline takes a quote at either end for the one that opens or closes the word.
    return (quote if inside.startswith(quote) else "") + inside + (quote if inside.endswith(quote) else "")
