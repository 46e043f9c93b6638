"""The table has each kind of event, field of `init`, and reason for an ending that the release under test has."""

import re

import pytest

from pty_claude._claude import surface
from tests.e2e.surface.test_protocol_names import lacking, of_the_sdk
from tests.harness import STREAM, lines, notices

API_TYPES = "../sdk/resources/beta/messages/messages.d.ts"  # of the API's own package, which the SDK brings along


def declaration(types, name):
    """What stands after `type NAME =`, without comments."""
    found = re.search(rf"(?s)type {name} = (\{{\n.*?\n\}}|[^;]*);", types)[1]
    return re.sub(r"(?s)/\*\*.*?\*/", "", found)


def words_in(union):
    return re.findall(r"'(\w+)'", union)


def kinds_of(types, name):
    """Each kind of event that the type allows, as the table names it."""
    declared = declaration(types, name.removeprefix("coreTypes."))
    if not declared.startswith("{"):
        return [kind for member in declared.split(" | ") for kind in kinds_of(types, member)]
    (kind,) = words_in(re.search(r"(?m)^    type: (.*);", declared)[1])
    subtypes = re.search(r"(?m)^    subtype: (.*);", declared)
    return [f"{kind}/{each}" for each in words_in(subtypes[1])] if subtypes else [kind]


def test_each_kind_of_event_is_listed(box):
    kinds = kinds_of(of_the_sdk(box, "sdk.d.ts"), "StdoutMessage")
    assert {"assistant", "system/init", "result/error_max_turns", "keep_alive"} <= set(kinds)
    assert lacking("events", kinds) == []


def test_each_reason_is_listed(box):
    assert lacking("terminal_reasons", words_in(declaration(of_the_sdk(box, "sdk.d.ts"), "TerminalReason"))) == []
    assert lacking("stop_reasons", words_in(declaration(of_the_sdk(box, API_TYPES), "BetaStopReason"))) == []


def test_each_field_of_init_is_listed(box):
    """Print mode has more of them than its type declares."""
    declared = re.findall(r"(?m)^    (\w+)\??:", declaration(of_the_sdk(box, "sdk.d.ts"), "SDKSystemMessage"))
    (printed,) = notices(lines(box.oracle("go", *STREAM).stdout), "init")
    assert "plugin_errors" in declared
    assert lacking("init_fields", [*declared, *printed]) == []


@pytest.mark.thorough
@pytest.mark.since("2.1.358")
def test_we_print_each_field_that_the_table_promises(box):
    servers = '{"mcpServers": {"bad": {"type": "none-such"}}}'
    (printed,) = notices(lines(box.run("go", *STREAM, "--plugin-dir=lost", f"--mcp-config={servers}").stdout), "init")
    assert printed.keys() == {name for name, row in surface.rows("init_fields").items() if row.fate == surface.DONE}
