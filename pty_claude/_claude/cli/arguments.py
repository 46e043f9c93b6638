"""Parse a command line by the rules of commander, the library that claude uses."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from pty_claude._claude.cli import flags
from pty_claude._claude.cli.flags import Flag
from pty_claude._errors import UsageError, WordedError
from pty_claude._system.frozen import Frozen


class Arguments(Frozen):
    """Flags in the order given, one entry per value, and the operands."""

    given: tuple[tuple[Flag, str | None], ...] = ()
    operands: tuple[str, ...] = ()

    def has(self, name: str) -> bool:
        return any(flag.name == name for flag, _ in self.given)

    def values(self, name: str) -> list[str]:
        return [value for flag, value in self.given if flag.name == name and value is not None]

    def last(self, name: str) -> str | None:
        values = self.values(name)
        return values[-1] if values else None

    def plus(self, name: str, value: str | None = None) -> Arguments:
        return self.replace(given=(*self.given, (flags.BY_NAME[name], value)))

    def without(self, *names: str) -> Arguments:
        return self.replace(given=tuple(entry for entry in self.given if entry[0].name not in names))

    def with_values_mapped(self, name: str, new: Callable[[str], str]) -> Arguments:
        given = ((flag, new(value) if value and flag.name == name else value) for flag, value in self.given)
        return self.replace(given=tuple(given))

    def forwarded(self) -> list[str]:
        """The flags to pass on, as `--name=value`: claude scans its raw arguments for `-p`, which a value could be."""
        chosen = ((flag, value) for flag, value in self.given if flag.fate == flags.FORWARDED)
        return [flag.name if value is None else f"{flag.name}={value}" for flag, value in chosen]

    def refuse_unsupported(self) -> None:
        for flag, _ in self.given:
            if flag.fate == flags.REFUSED:
                raise UsageError(f"{flag.name} is not supported: {flag.note}")


def _is_option(word: str) -> bool:
    return len(word) > 1 and word[0] == "-"


def parse(argv: Sequence[str], installed: Callable[[], dict[str, Flag]] = dict) -> Arguments:
    """`installed` gives the flags of the installed claude. It is called only for a flag that our table lacks."""
    given: list[tuple[Flag, str | None]] = []
    operands: list[str] = []
    words = list(reversed(argv))
    variadic: Flag | None = None
    while words:
        word = words.pop()
        if word == "--":
            operands += reversed(words)
            break
        if not _is_option(word):
            if variadic:
                given.append((variadic, word))
            else:
                operands.append(word)
            continue
        variadic = None
        long = word.startswith("--") or word in flags.BY_NAME  # one short name has several letters
        name, joined, rest = word.partition("=") if long else (word[:2], word[2:], word[2:])
        flag = flags.BY_NAME.get(name) or installed().get(name)
        if flag is None or (long and joined and not flag.takes_value):
            raise WordedError(f"error: unknown option '{word}'{_suggestion(name)}")
        value = None
        if joined and flag.takes_value:
            value = rest
        elif joined:
            words.append("-" + rest)
        elif flag.needs_value and not words:
            raise WordedError(f"error: option '{flag.usage}' argument missing")
        elif flag.needs_value or (flag.takes_value and words and not _is_option(words[-1])):
            value = words.pop()
            variadic = flag if flag.variadic else None
        if value is not None and flag.choices and value not in flag.choices:
            raise invalid(flag.name, value, f"Allowed choices are {', '.join(flag.choices)}.")
        given.append((flag, value))
    return Arguments(given=tuple(given), operands=tuple(operands))


def invalid(name: str, value: str, why: str) -> WordedError:
    return WordedError(f"error: option '{flags.BY_NAME[name].usage}' argument '{value}' is invalid. {why}")


def _suggestion(name: str) -> str:
    import difflib

    close = difflib.get_close_matches(name, flags.BY_NAME, n=1, cutoff=0.8)
    return f"\n(Did you mean {close[0]}?)" if close else ""
