"""The flag table is held to the pinned claude's --help."""

import pytest

from pty_claude._claude.cli import flags
from tests import releases
from tests.harness import Box


@pytest.fixture(scope="module")
def help_text():
    with Box(releases.PINNED) as box:
        return box.execute([box.claude, "--help"]).stdout


def test_the_table_has_the_flags_of_the_help_with_their_arity(help_text):
    def shape(flag):
        return flag.takes_value, flag.needs_value, flag.variadic

    shown = {name: shape(flag) for name, flag in flags.from_help(help_text).items()}
    assert shown == {
        name: shape(flag) for name, flag in flags.BY_NAME.items() if flag.fate != "ours" and not flag.hidden
    }


def test_the_table_has_the_subcommands_of_the_help(help_text):
    assert {"mcp", "doctor"} <= flags.subcommands_from_help(help_text) <= flags.SUBCOMMANDS
