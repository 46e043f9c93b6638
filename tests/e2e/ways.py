"""The three ways in which our guards reach Claude Code. A test takes one as a function that sets a box up."""

import json
import shlex

import pytest

from pty_claude._testing.account import Account
from tests.e2e.guards.test_without_the_module import changed_claude


def with_module(box):
    pass


def on_team(box):
    """The module loads, but hears of no settings hook."""
    Account(box, "team")


def without_module(box):
    changed_claude(box)


each_way = pytest.mark.parametrize("way", [with_module, on_team, without_module])
each_way_with_module = pytest.mark.parametrize("way", [with_module, on_team])


def says(event, **output):
    """The command of a hook that answers so."""
    return f"echo {shlex.quote(json.dumps({'hookSpecificOutput': {'hookEventName': event, **output}}))}"
