"""Every file of the table of names is well formed, and the rows that the launch applies make sense to it."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest

from pty_claude._claude import surface
from pty_claude._claude.cli import flags
from pty_claude._claude.launch.conditions import CONDITIONS

FILES = sorted(Path(surface.__file__).parent.glob("*.tsv"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_a_file_is_well_formed(path):
    text, rows = path.read_text(), surface.cells(path.stem)
    head = re.match(r"(#.*\n)+", text)
    assert head and rows and text.endswith("\n")
    assert [cells for cells in rows if not 2 <= len(cells) <= 4 or cells != list(map(str.strip, cells))] == []
    assert [name for name, count in Counter(cells[0] for cells in rows).items() if count > 1 or not name] == []
    assert {cells[1] for cells in rows} <= {surface.SAME, surface.DONE, surface.REFUSED}
    actions = {word.partition(":")[0] for row in surface.rows(path.stem).values() for word in row.action.split()}
    assert actions - set(re.findall(r"[\w-]+", head[0])) == set(), "the first comment explains each action"
    assert surface.acted_on(path.stem) == tuple(row for row in surface.rows(path.stem).values() if row.action)


def test_no_two_flags_share_a_name_and_a_refusal_has_its_reason():
    assert sum(len(flag.names) for flag in flags.TABLE) == len(flags.BY_NAME)
    assert [flag.name for flag in flags.TABLE if flag.fate == flags.REFUSED and not flag.note] == []


def test_each_variable_and_setting_has_a_reason_or_grounds_and_a_known_condition():
    rows = [*surface.rows("variables").values(), *surface.rows("settings").values()]
    assert [row.name for row in rows if not row.note or (row.fate != surface.SAME and not row.action)] == []
    assert {row.argument(word) for row in rows for word in ("if", "needed")} - {None} == CONDITIONS.keys()


def test_each_setting_that_we_add_is_json():
    texts = [row.argument(word) for row in surface.acted_on("settings") for word in ("force", "default")]
    assert {type(json.loads(text)) for text in texts if text} == {bool, str, dict}
