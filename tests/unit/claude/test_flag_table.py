"""docs/compatibility.md is held to the flag table and to the fields that we print."""

import re

import pytest

from pty_claude._claude import surface
from pty_claude._claude.cli import flags
from pty_claude._values import Cost, Facts, Stop, ToolCall, Turn
from pty_claude._wire import print_output
from tests import releases

PAGE = (releases.ROOT / "docs/compatibility.md").read_text()


def listed(heading):
    """What stands in backticks in the first column of a section's table."""
    section = PAGE.partition(f"# {heading}\n")[2].partition("\n#")[0]
    return sorted(name for cell in re.findall(r"^\|(.*?)\|", section, re.M) for name in re.findall("`(.*?)`", cell))


@pytest.mark.parametrize("fate", [flags.CONSUMED, flags.FORWARDED, flags.REFUSED, flags.OURS])
def test_the_page_lists_each_flag_under_its_fate(fate):
    heading = "Our own flags" if fate == flags.OURS else f"{fate.title()} flags"
    of_that_fate = {name: flag for name, flag in flags.BY_NAME.items() if flag.fate == fate}
    needed = {name for name, flag in of_that_fate.items() if not (flag.hidden and fate == flags.REFUSED)}
    assert needed <= set(listed(heading)) <= of_that_fate.keys()


def test_the_manual_lists_each_variable_and_setting_that_we_add():
    added = surface.names("variables", "unset", "inherited").union(
        row.name
        for row in (*surface.acted_on("variables"), *surface.acted_on("settings"))
        if any(map(row.argument, ("set", "default", "passing", "force")))
    )
    mentioned = set(re.findall(r"`(\w+)`", (releases.ROOT / "docs/configuration.md").read_text()))
    assert {"TERM", "statusLine"} <= added <= mentioned


def test_the_page_lists_each_variable_that_is_refused():
    assert surface.names("variables", "refuse") <= set(listed("Variables and settings"))


def test_the_page_lists_each_field_of_the_result():
    call = ToolCall("id", "Bash", {})
    times = dict.fromkeys(("prompt", "request", "content", "block"), 1)
    full = Turn(0, ticket=[{"uuid": "id"}], command="clear", structured={}, origin={}, times=times)
    turns = (full, Turn(0, stop=Stop("failed")), Turn(0, stop=Stop("deferred", call=call)))
    assert listed("The result") == sorted({key for turn in turns for key in print_output.result(turn, Facts(), Cost())})


def test_the_page_lists_each_field_of_init():
    facts = Facts(
        commands=[], agents=[], skills=[], plugins=[], output_style="default", plugin_errors=({},), server_errors=({},)
    )
    assert listed("The init event") == sorted(print_output.init(facts, "none"))
