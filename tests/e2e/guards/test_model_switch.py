"""`set_model` obeys what print mode's obeys, and saves nothing."""

import pytest

from pty_claude._testing.model import Reply, use
from tests.e2e.lasting import begin, say
from tests.e2e.ways import each_way_with_module, says
from tests.harness import LIVE, answer, control, hook, request, turn
from tests.oracle import same_live

pytestmark = pytest.mark.since("2.1.358")

USER = "~/.claude/settings.json"


def families(box):
    return [each.body["model"].split("-")[1] for each in box.model.requests]


def switching(settings, model, way=lambda box: None):
    def scenario(box, start):
        way(box)
        box.write(USER, settings)
        consents, running = box.consents(), start("--model=haiku")
        turn(running, "one")
        said = request(running, "set_model", model=model)
        turn(running, "two")
        running.finish()
        return said["subtype"], families(box), box.consents() == consents

    return same_live(scenario)


@pytest.mark.sample("deny-with_module")
@each_way_with_module
@pytest.mark.parametrize(
    ("command", "allowed"),
    [
        ("true", True),
        (says("PreModelSwitch", permissionDecision="allow"), True),
        (says("PreModelSwitch", permissionDecision="deny", permissionDecisionReason="no"), False),
        (says("PreModelSwitch", permissionDecision="ask"), False),
        ("sleep 1; exit 2", False),
    ],
    ids=["silent", "allow", "deny", "ask", "exit 2"],
)
def test_the_users_hook_decides(way, command, allowed):
    wanted = ["success", ["haiku", "opus"], True] if allowed else ["error", ["haiku", "haiku"], True]
    assert switching(hook("PreModelSwitch", command), "opus", way) == wanted


@pytest.mark.thorough
@pytest.mark.parametrize("decision", ["allow", "deny"])
def test_the_callers_hook_decides(decision):
    def scenario(box, start):
        running = start("--model=haiku")
        request(running, "initialize", hooks={"PreModelSwitch": [{"hookCallbackIds": ["guard"]}]})
        running.send(control("set_model", model="sonnet"))
        asked = running.until("control_request")
        answer(running, asked, hookSpecificOutput={"hookEventName": "PreModelSwitch", "permissionDecision": decision})
        said = running.until("control_response")["response"]["subtype"]
        turn(running, "go")
        return said, families(box), asked["request"]["input"]["to_model"], box.path(USER).exists()

    assert same_live(scenario)[1] == ["sonnet" if decision == "allow" else "haiku"]


def test_a_switch_that_the_hook_cannot_be_asked_about_is_refused(box):
    box.write(USER, hook("PreModelSwitch", "true"))
    running = box.start(*LIVE, "--model=haiku")
    assert "PreModelSwitch" in request(running, "set_model", model="claude-opus-4-5")["error"]
    turn(running, "go")
    assert families(box) == ["haiku"]


@pytest.mark.sample("*-opus-False")
@pytest.mark.parametrize(
    ("settings", "model", "allowed"),
    [
        ({"availableModels": ["haiku", "sonnet"]}, "sonnet", True),
        ({"availableModels": ["haiku", "sonnet"]}, "claude-sonnet-4-5", True),
        ({"availableModels": ["haiku", "sonnet"]}, "opus", False),
        ({"availableModels": ["haiku", "sonnet"]}, "claude-opus-4-5", False),
        ({"availableModels": ["haiku", "claude-opus-4-5"]}, "claude-opus-4-5-20251101", True),
        ({"availableModels": ["haiku", "claude-opus-4-5"]}, "claude-opus-4-6", False),
    ],
)
def test_the_allowlist_decides(settings, model, allowed):
    assert switching(settings, model)[0] == ("success" if allowed else "error")


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("agent", "asks", "family"),
    [("general-purpose", {}, "haiku"), ("general-purpose", {"model": "opus"}, "opus"), ("pinned", {}, "opus")],
)
def test_a_subagent_follows_unless_it_has_a_model_of_its_own(agent, asks, family):
    def scenario(box, start):
        box.write("~/.claude/agents/pinned.md", "---\nname: pinned\ndescription: d\nmodel: opus\n---\nBody")
        call = use("Agent", description="d", prompt="SUB-TASK", subagent_type=agent, run_in_background=False, **asks)
        box.script(Reply(call), Reply(use("Bash", command="true"), when="SUB-TASK"))
        running = start("--model=opus")
        request(running, "set_model", model="haiku")
        turn(running, "go")
        return families(box)

    assert same_live(scenario) == ["haiku", family, family, "haiku"]


@pytest.mark.thorough
def test_a_lasting_session_obeys_the_hook_too(box):
    box.write(USER, hook("PreModelSwitch", "echo not today >&2; exit 2"))
    begin(box, "one", "--model=haiku")
    done = box.run("prompt", "--session=one", "--model=opus", "go on")
    assert (done.returncode != 0, "not today" in done.stderr) == (True, True), done.stderr
    say(box, "one", "again")
    assert families(box) == ["haiku", "haiku"]
