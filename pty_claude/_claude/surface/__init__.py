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


@cache
def rows(kind: str) -> dict[str, Row]:
    """The rows of that kind, by name."""
    with open(os.path.join(os.path.dirname(__file__), f"{kind}.tsv"), encoding="utf-8") as file:
        lines = [line.split("\t") for line in file.read().splitlines() if line and not line.startswith("#")]
    return {cells[0]: Row(*cells) for cells in lines}


def names(kind: str, *actions: str) -> frozenset[str]:
    """The names of that kind that have any of those actions. A cell may have several, with spaces between them."""
    return frozenset(name for name, row in rows(kind).items() if not set(actions).isdisjoint(row.action.split()))
