"""One table of all that Claude Code has a name for, and of what becomes of each name under pty-claude.

The table has a file for each kind of name, so that a call reads only the kinds that it needs. A line has up to four
cells with tabs between them, which are the fields of `Row`. A line that starts with `#` is a comment, and the first
comment of a file says what its `action` cells can be.
"""

import os
from functools import cache

from pty_claude._system.frozen import Frozen

SAME = "same"  # interactive Claude Code treats it as print mode does
DONE = "done"  # the modes differ, and pty-claude makes up for that
REFUSED = "refused"  # an input ends in an error or a warning that names it, and an output is absent


class Row(Frozen):
    """What becomes of one name."""

    name: str
    fate: str
    action: str = ""  # what the code does about it
    note: str = ""  # for a person: why it is refused, or how it differs

    def __init__(self, name: str, fate: str, action: str = "", note: str = "") -> None:
        # Many are made before Claude Code is spawned, and this is several times as quick as `Frozen`'s way.
        vars(self).update(name=name, fate=fate, action=action, note=note)

    def does(self, word: str) -> bool:
        """Whether the action has that word."""
        return word in words(self.action)

    def argument(self, word: str) -> str | None:
        """What follows `word:` in the action, if that is there."""
        return words(self.action).get(word)


@cache
def words(action: str) -> dict[str, str | None]:
    """The words of an action, each with what follows its colon."""
    return {word: rest if colon else None for word, colon, rest in (each.partition(":") for each in action.split())}


def _lines(kind: str, left_out: str = "\n") -> list[str]:
    with open(os.path.join(os.path.dirname(__file__), f"{kind}.tsv"), encoding="utf-8") as file:
        return [line for line in file.read().split("\n") if left_out not in line and line and line[0] != "#"]


def cells(kind: str) -> list[list[str]]:
    """The cells of each row, for code that makes objects of its own from all of them as the program starts."""
    return [line.split("\t") for line in _lines(kind)]


@cache
def rows(kind: str) -> dict[str, Row]:
    """The rows of that kind, by name."""
    return {row.name: row for row in (Row(*each) for each in cells(kind))}


def actions_of(kind: str, name: str) -> dict[str, str | None]:
    """The words of that name's action. Empty if the table lacks the name."""
    row = rows(kind).get(name)
    return words(row.action if row else "")


@cache
def acted_on(kind: str) -> tuple[Row, ...]:
    """The rows that have an action. Where few of many have one, this is much quicker than `rows`."""
    found = (Row(*line.split("\t")) for line in _lines(kind, left_out="\t\t"))
    return tuple(row for row in found if row.action)


@cache
def having(kind: str, word: str) -> tuple[Row, ...]:
    """The rows whose action has that word, with or without an argument."""
    return tuple(row for row in acted_on(kind) if word in row.action and row.does(word))


def names(kind: str, *actions: str) -> frozenset[str]:
    """The names of that kind that have any of those actions. A cell may have several, with spaces between them."""
    return frozenset(row.name for action in actions for row in having(kind, action))
