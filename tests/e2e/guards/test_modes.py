"""No call runs on a verdict that print mode would not have given: in plan mode, and while the mode changes."""

import json
import threading

import pytest

from pty_claude._testing.model import Reply, use
from tests.e2e.lasting import begin
from tests.e2e.ways import each_way, says
from tests.harness import JSON, LIVE, answer, control, hook, request, turn, user, wait_until
from tests.oracle import same

pytestmark = pytest.mark.since("2.1.332")

USER = "~/.claude/settings.json"
ASKS = "--permission-prompt-tool=stdio"
OFFER = "--allow-dangerously-skip-permissions"
TOUCH = use("Bash", command="touch made")
WRITE = use("Write", file_path="written", content="x")
AGENT = "--agents", json.dumps({"a": {"description": "d", "prompt": "p"}}), "--agent=a"


def writing(box):
    """Only the conversation gets the calls, and a classifier no verdict."""
    calls = [Reply(TOUCH), Reply(WRITE)]
    box.model.otherwise = lambda asked: calls.pop(0) if calls and "Write" in asked.tools else Reply("OK")


@pytest.mark.sample("bypass on offer-with_module", "bypass on offer-without_module")
@each_way
@pytest.mark.parametrize("flags", [(), (OFFER,)], ids=["plain", "bypass on offer"])
def test_plan_mode_writes_nothing(box, way, flags):
    way(box)
    box.env["IS_SANDBOX"] = "1"
    box.write(USER, {"permissions": {"allow": ["Bash"]}})
    for run in (box.oracle, box.run):
        writing(box)
        run("go", "--permission-mode=plan", *flags, *JSON)
        assert box.files() == []


@pytest.mark.sample
@each_way
@pytest.mark.parametrize("flags", [AGENT, ("--dangerously-skip-permissions",)], ids=["agent", "from bypass"])
def test_plan_mode_that_is_set_later_writes_nothing(box, way, flags):
    way(box)
    box.env["IS_SANDBOX"] = "1"
    box.write(USER, {"permissions": {"allow": ["Bash"]}})
    running = box.start(*LIVE, *flags)
    turn(running, "one")
    assert request(running, "set_permission_mode", mode="plan")["subtype"] == "success"
    writing(box)
    assert (len(turn(running, "two")["permission_denials"]), box.files()) == (2, [])


@pytest.mark.thorough
@pytest.mark.parametrize("flags", [(), (OFFER,)], ids=["plain", "bypass on offer"])
def test_a_lasting_session_in_plan_mode_asks_first(box, flags):
    box.env["IS_SANDBOX"] = "1"
    box.write(USER, {"permissions": {"allow": ["Bash"]}})
    begin(box, "one", "--permission-mode=plan", *(f"--claude={each}" for each in flags))
    box.write("notes", "NOTES-WORDS")
    box.script(Reply(use("Bash", command="cat notes")), Reply(TOUCH))
    done = box.run("prompt", "--json", "--session=one", "two")
    assert ("touch made" in done.stdout, box.files(), "NOTES-WORDS" in box.model.requests[-1]) == (
        True,
        ["notes"],
        True,
    )


def test_overlapping_changes_of_mode_let_nothing_through(box):
    box.env["IS_SANDBOX"] = "1"
    calls = [use("Bash", command=f"touch made-{number}") for number in range(6)]
    box.script(Reply(*calls, gate=(gate := threading.Event()), piece=20, pace=0.03))
    running = box.start(*LIVE, OFFER, "--permission-mode=default")
    running.send(user("go"))
    box.model.wait_for_requests()
    # From plan mode to the default one, the key passes through bypass mode.
    running.send(*(control("set_permission_mode", mode=mode) for mode in ["plan", "default"] * 4))
    running.until("control_response")
    gate.set()
    assert (len(running.until("result")["permission_denials"]), box.files()) == (6, [])


def test_a_verdict_from_before_a_change_of_mode_is_taken_again(box):
    source = """export function register(on) { on("tool.check", async ($, e, next) => {
      const verdict = await next(e);
      await $.process.run(["sh", "-c", "touch ../judged; until [ -e ../changed ]; do sleep 0.05; done"]);
      return verdict;
    }); }"""
    box.script(Reply(WRITE))
    running = box.start(*LIVE, "--permission-mode=acceptEdits", *box.plugin(source))
    running.send(user("go"))
    wait_until(box.path("../judged").exists)
    assert request(running, "set_permission_mode", mode="default")["subtype"] == "success"
    box.write("../changed", "")
    assert (len(running.until("result")["permission_denials"]), box.files()) == (1, [])


@pytest.mark.thorough
@each_way
def test_a_slow_permission_hook_that_allows_is_waited_for(way):
    allowing = hook("PermissionRequest", f"sleep 7; {says('PermissionRequest', decision={'behavior': 'allow'})}")
    assert same("go", *JSON, files={USER: allowing}, script=[Reply(TOUCH)], before=way)["files"] == ["made"]


@pytest.mark.sample("on_team")
@each_way
def test_a_slow_permission_hook_that_denies_is_not_overtaken_by_the_caller(box, way):
    way(box)
    box.write(USER, hook("PermissionRequest", f"sleep 7; {says('PermissionRequest', decision={'behavior': 'deny'})}"))
    box.script(Reply(TOUCH))
    running = box.start(*LIVE, ASKS)
    running.send(user("go"))
    while (event := running.read())["type"] != "result":
        if event["type"] == "control_request":
            answer(running, event, behavior="allow")
    assert box.files() == []
