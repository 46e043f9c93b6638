"""The table has every flag, variable and settings key of the release under test."""

import re
from pathlib import Path

import pytest

from pty_claude._claude import surface
from pty_claude._claude.capabilities import number_of
from pty_claude._claude.cli import flags
from tests import releases

FLAG = rb"--[a-z][a-z0-9]*(?:-[a-z0-9]+)*"
# Flags that only the main command has. The program's text keeps its other flags near them.
LANDMARKS = rb"--(?:advisor <|task-budget <|maintenance|session-mirror|plan-mode-required|enable-auth-status)"
NEAR = 20_000  # bytes


@pytest.fixture(scope="module")
def sdk():
    """The folder of the SDK that was built with this release. An older one's names would be of no use to us."""
    package, patch = "@anthropic-ai/claude-agent-sdk", number_of(releases.VERSION)[2]
    if releases.at_least(releases.VERSION, releases.PINNED):
        return releases.typescript_sdk() / package
    return releases.from_npm(package, f"0.3.{patch}", "--omit=optional") / package


@pytest.mark.since(releases.PINNED)  # a flag that has been removed since is looked up in the help
def test_the_flags_of_the_help(box):
    shown = flags.from_help(box.execute([box.claude, "--help"]).stdout)
    assert "--model" in shown
    assert sorted(shown.keys() - flags.BY_NAME.keys()) == []


@pytest.mark.thorough
@pytest.mark.since(releases.PINNED)
def test_the_flags_that_the_help_hides(box):
    """The program's text has the flags of many programs, so claude is asked about each that may be its own.

    The text has no gaps between strings. A flag without a value is missed where a small letter happens to follow it.
    """
    text = Path(releases.claude()).read_bytes()
    found = set(re.findall(rb"(%b) [<\[][\w.|= -]+[>\]]" % FLAG, text))
    for landmark in re.finditer(LANDMARKS, text):
        found.update(re.findall(FLAG, text[landmark.start() - NEAR : landmark.start() + NEAR]))
    candidates = {name.decode() for name in found}
    assert {"--max-turns", "--init-only"} <= candidates

    def is_taken(flag):
        """Two flags that it lacks keep it from starting, even if it takes the first for a value."""
        return f"unknown option '{flag}'" not in box.execute([box.claude, "--verbose", flag, "--no-a", "--no-b"]).stderr

    assert (is_taken("--init"), is_taken("--none-such")) == (True, False)
    assert list(filter(is_taken, sorted(candidates - flags.BY_NAME.keys()))) == []


def test_the_variables(sdk):
    """The SDK is built with Claude Code's own register of variables, whose parts each export twenty names or more."""
    source = (sdk / "sdk.mjs").read_text()
    parts = re.findall(r"\{(?:\w+:\(\)=>[\w$]+,?){20,}\}", source)
    found = {name for part in parts for name in re.findall(r"(\w+):\(\)", part)}
    found.update(re.findall(r"process\.env\.((?:CLAUDE|ANTHROPIC)_[A-Z0-9_]+)\b", source))
    assert {"CLAUDE_CODE_MAX_TURNS", "CLAUDE_CODE_FORK_SUBAGENT", "HTTPS_PROXY"} <= found
    assert sorted(found - surface.rows("variables").keys()) == []


def test_the_settings(sdk):
    declared = (sdk / "sdk.d.ts").read_text().partition("export declare interface Settings {")[2].partition("\n}")[0]
    found = set(re.findall(r"(?m)^    ([$\w]+)\??:", declared))
    assert {"model", "hooks"} <= found
    assert sorted(found - surface.rows("settings").keys()) == []
