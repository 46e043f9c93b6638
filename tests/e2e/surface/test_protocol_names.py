"""The table has each slash command, control request and hook event of the release under test."""

import json
import re

import pytest

from pty_claude._claude import surface
from tests import releases
from tests.harness import LIVE, request

LISTER = """
export function register(on) {
  on("prompt.submit", async ($, e, next) => {
    await $.fs.write("commands.json", JSON.stringify(await $.command.list()));
    return next(e);
  });
}"""


def lacking(kind, names):
    assert names, f"no {kind} were found"
    return sorted(set(names) - surface.rows(kind).keys())


def of_the_sdk(box, name):
    """A file of the SDK that goes with the release. For an earlier one, the pinned SDK has all its names."""
    patch = re.search(r"\d+\.\d+\.(\d+)", box.execute([box.claude, "--version"]).stdout)[1]
    is_newer = int(patch) > int(releases.PINNED.rpartition(".")[2])
    package = "@anthropic-ai/claude-agent-sdk"
    modules = releases.from_npm(package, f"0.3.{patch}", "--omit=optional") if is_newer else releases.typescript_sdk()
    return (modules / package / name).read_text()


def test_each_hook_event_is_listed(box):
    listed = re.search(r"const HOOK_EVENTS: readonly \[(.*)\]", of_the_sdk(box, "sdk.d.ts"))[1]
    assert lacking("hook_events", re.findall(r"'(\w+)'", listed)) == []


def test_each_control_request_is_listed(box):
    """The SDK sends and answers more than its types declare."""
    types, program = of_the_sdk(box, "sdk.d.ts"), of_the_sdk(box, "sdk.mjs")
    members = re.search(r"type SDKControlRequestInner = (.*);", types)[1].split(" | ")
    declared = [re.search(rf"(?s)type {each} = \{{.*?subtype: '(\w+)'", types)[1] for each in members]
    used = set(re.findall(r'(?:\{subtype:|request\.subtype===)"(\w+)"', program)) - {"success", "error", "mirror_error"}
    assert lacking("requests", [*declared, *used]) == []


@pytest.mark.since("2.1.358")
def test_each_command_of_print_mode_is_listed(box):
    running = box.start(*LIVE, command=[box.claude, "-p"])
    listed = request(running, "initialize")["response"]["commands"]
    running.finish()
    names = [name for each in listed for name in (each["name"], *each.get("aliases", ()))]
    assert lacking("commands", names) == []
    assert set(names) & surface.names("commands", "decline") <= {"focus"}  # which answers that it is not available


@pytest.mark.since("2.1.358")
def test_each_interactive_command_is_listed(box):
    assert box.run("go", *box.plugin(LISTER)).returncode == 0
    listed = json.loads(box.path("commands.json").read_text())
    assert lacking("commands", [each["name"] for each in listed]) == []
