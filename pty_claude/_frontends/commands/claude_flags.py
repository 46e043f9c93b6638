"""Take claude's own flags out of the command line of `prompt` and `send`.

claude lets `--allowedTools` take every word that follows, and `-w` the next one, so either can swallow a prompt. Here a
word that cannot be their value is the prompt, and a line that can be read in two ways is refused.
"""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Mapping

from pty_claude._claude.cli import flags
from pty_claude._errors import UsageError

_ADVICE = "Put the prompt first, or after --"
_INSTEAD = {"--resume": "--session ID", "--output-format": "--json", "--debug-report": "`pty-claude report ID`"}
_TOOL_LISTS = ("--allowedTools", "--disallowedTools", "--tools")
_TOOL = r"(?:[A-Z][\w*]*|mcp__[\w*.-]*|\*|default)"


def split(words: list[str], own: Mapping[str, bool]) -> tuple[list[str], list[str]]:
    """The command's own words, and claude's flags as `--name=value`. `own` says which of our flags take a value."""
    end = words.index("--") if "--" in words else len(words)
    groups: list[list[str]] = [[""]]  # each flag, with the words up to the next one
    for word in words[:end]:
        if _name(word) and not (len(groups[-1]) == 1 and _takes_any_word(groups[-1][0], own)):
            groups.append([word])
        else:
            groups[-1].append(word)
    has_text = bool(words[end + 1 :]) or any(len(rest) > _most_values(word, own) for word, *rest in groups)
    ours, claudes = [], []
    for word, *rest in groups:
        if not (flag := _claudes(word, own)):
            ours += [word, *rest] if word else rest
        elif flag.name == "--name":  # argparse would take a prompt that starts with `-n ` for that flag
            ours += [f"--name={word[2:]}" if word[2:] else "--name", *rest]
        else:
            _check(flag)
            values, text = _values(flag, word, rest, has_text)
            claudes += [f"{flag.name}={value}" for value in values] or [flag.name]
            ours += text
    return [*ours, *words[end:]], claudes


def what_took_it(claudes: list[str]) -> str:
    """To add to the error about an empty prompt, if one of claude's flags may have taken it for a value."""
    for name, _, value in (word.partition("=") for word in reversed(claudes)):
        if value and (flags.BY_NAME[name].variadic or not flags.BY_NAME[name].needs_value):
            return f": {name} has taken {value!r} for its value. {_ADVICE}"
    return ""


def _name(word: str) -> str:
    """The flag that the word starts with. Empty for a value or a text, such as `- first item`."""
    if not re.fullmatch(r"--?[A-Za-z][^\s=]*(=.*)?", word, re.DOTALL):
        return ""
    return word.partition("=")[0] if word.startswith("--") or word in flags.BY_NAME else word[:2]


def _claudes(word: str, own: Mapping[str, bool]) -> flags.Flag | None:
    return None if _name(word) in own else flags.BY_NAME.get(_name(word))


def _takes_any_word(word: str, own: Mapping[str, bool]) -> bool:
    """Whether the next word is this one's value, even if it looks like a flag."""
    flag = _claudes(word, own)
    return word == "--claude" or bool(flag and flag.needs_value and word == _name(word))


def _most_values(word: str, own: Mapping[str, bool]) -> float:
    """How many of the following words claude's rules would give to this one."""
    if word != _name(word):
        return 0
    if flag := _claudes(word, own):
        return float("inf") if flag.variadic else flag.takes_value
    return own.get(word, False)


def _check(flag: flags.Flag) -> None:
    from pty_claude._sessions.store import recipe

    if flag.fate == flags.REFUSED:
        raise UsageError(f"{flag.name} is not supported: {flag.note}")
    if not recipe.takes(flag):
        instead = f"; use {_INSTEAD[flag.name]}" if flag.name in _INSTEAD else ""
        raise UsageError(f"{flag.name} has no meaning in a lasting session{instead}")


def _values(flag: flags.Flag, word: str, rest: list[str], has_text: bool) -> tuple[list[str], list[str]]:
    """The flag's values, and the words after it that are the prompt. `has_text` is whether one stands elsewhere."""
    name = _name(word)
    if word != name:
        if not flag.takes_value:
            raise UsageError(f"{name} takes no value")
        return [word[len(name) + name.startswith("--") :]], rest
    if flag.needs_value and not rest:
        raise UsageError(f"{name} needs a value")
    if not flag.takes_value or not rest:
        return [], rest
    if not flag.needs_value:  # a worktree's name, or a filter
        if not _is_one_word(rest[0]):
            return [], rest
        if len(rest) > 2:
            raise UsageError(f"{rest[0]!r} could be the value of {name} or the prompt's first word. {_ADVICE}")
    if not flag.variadic:
        return rest[:1], rest[1:]
    values = [rest[0], *itertools.takewhile(lambda each: _can_be_listed(flag, each), rest[1:])]
    text = rest[len(values) :]
    if has_text and all(map(_is_one_word, text)):
        return rest, []
    # In `--allowedTools Read Fix it`, "Fix" looks like a tool.
    if has_text or len(text) > 1 or (text and len(values) > 1 and _is_one_word(text[0])):
        raise UsageError(f"it is not clear which words after {name} are its values. {_ADVICE}")
    return values, text


def _is_one_word(text: str) -> bool:
    return len(text.split()) <= 1


def _can_be_listed(flag: flags.Flag, word: str) -> bool:
    """Whether the word looks like one more value of a flag that takes several."""
    if flag.name in _TOOL_LISTS:
        without_rules = re.sub(r"(?<=\w)\([^()]*+(?:\([^()]*+\)[^()]*+)*+\)", "", word)
        return all(re.fullmatch(_TOOL, each) for each in without_rules.replace(",", " ").split())
    if flag.name in ("--add-dir", "--mcp-config"):
        return os.path.exists(word) or word.lstrip().startswith("{") or (_is_one_word(word) and "/" in word[1:])
    return _is_one_word(word) and not word.isalpha()  # such as a beta's name, or `file_id:path`
