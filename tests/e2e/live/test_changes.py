"""A change to a live run keeps all that the conversation had, or is refused."""

import json
import threading

import pytest

from pty_claude._testing.mcp_server import mcp_server
from pty_claude._testing.model import Reply, use
from tests.e2e.ways import each_way, each_way_with_module, says, without_module
from tests.harness import LIVE, control, hook, request, turn, user
from tests.oracle import same_live

pytestmark = pytest.mark.since("2.1.332")

BASH = "--allowedTools=Bash"
USER = "~/.claude/settings.json"


def bash(command):
    return Reply(use("Bash", command=command))


def after_a_cd(box, running):
    """Gives the answer to the change, and the file that `rm` has spared."""
    for name in ("out.txt", "it's built/out.txt"):
        box.write(name, "")
    box.script(bash('cd "it\'s built"'), Reply("One."), bash("rm -f out.txt"))
    turn(running, "one")
    said = request(running, "reload_skills")["subtype"]
    turn(running, "two")
    return said, box.files()


@pytest.mark.sample
@each_way_with_module
def test_the_shell_stays_in_its_folder(way):
    def scenario(box, start):
        way(box)
        return after_a_cd(box, start(BASH))

    assert same_live(scenario) == ["success", ["out.txt"]]


@pytest.mark.sample("<lambda>")
@pytest.mark.parametrize("obstacle", [without_module, lambda box: box.write(USER, hook("PreToolUse", "true"))])
def test_where_the_shell_could_not_follow_the_change_is_refused(box, obstacle):
    obstacle(box)
    assert after_a_cd(box, box.start(*LIVE, BASH)) == ("error", ["out.txt"])


@pytest.mark.sample
@each_way
def test_a_skills_hooks_are_not_lost(box, way):
    way(box)
    hooks = json.dumps(hook("PreToolUse", "exit 2")["hooks"])
    box.write("~/.claude/skills/careful/SKILL.md", f"---\ndescription: d\nhooks: {hooks}\n---\nBody")
    running = box.start(*LIVE, BASH)
    turn(running, "/careful")
    assert "the skill careful" in request(running, "reload_skills")["error"]
    box.script(bash("touch made"))
    turn(running, "two")
    assert box.files() == []


@pytest.mark.sample
@each_way
def test_a_hooks_rule_for_the_session_is_not_lost(box, way):
    way(box)
    rule = {"type": "addRules", "behavior": "deny", "destination": "session", "rules": [{"toolName": "Bash"}]}
    decision = {"behavior": "allow", "updatedPermissions": [rule]}
    box.write(USER, hook("PermissionRequest", says("PermissionRequest", decision=decision)))
    box.script(bash("touch first"), Reply("One."), bash("touch second"))
    running = box.start(*LIVE)
    turn(running, "one")
    assert "for this session" in request(running, "reload_skills")["error"]
    turn(running, "two")
    assert box.files() == ["first"]


@pytest.mark.thorough
def test_the_rules_of_flags_and_an_ordinary_tool_call_are_no_obstacle(box):
    box.script(bash("touch made"))
    running = box.start(*LIVE, BASH, "--disallowedTools=Write", f"--add-dir={box.home}")
    turn(running, "one")
    assert request(running, "reload_skills")["subtype"] == "success"


@pytest.mark.needs("module_hides_tools")
def test_a_server_is_toggled_without_a_restart(box):
    running = box.start(*LIVE, f"--mcp-config={json.dumps({'mcpServers': {'helper': mcp_server()}})}")
    turn(running, "first")
    pid, offered = box.claude_pid(), []
    for enabled in (False, True):
        assert request(running, "mcp_toggle", serverName="helper", enabled=enabled)["subtype"] == "success"
        turn(running, "go")
        offered.append("mcp__helper__echo" in [each for each in running.seen if "tools" in each][-1]["tools"])
    assert (offered, box.claude_pid()) == ([False, True], pid)
    assert ["tools are no longer available" in each for each in box.model.requests[:2]] == [False, True]


@pytest.mark.sample
@each_way
@pytest.mark.parametrize(
    ("settings", "made"),
    [
        ({"permissions": {"deny": ["Bash(touch:*)"]}}, ["written"]),
        ({"permissions": {"ask": ["Bash"]}}, ["written"]),
        ({"permissions": {"deny": ["Edit(written)"]}}, ["touched"]),
        (hook("PreToolUse", "exit 2"), []),
        ({"language": "French"}, ["touched", "written"]),
    ],
    ids=["deny", "ask", "path", "hook", "no restriction"],
)
def test_a_new_restriction_holds_from_the_next_call(box, way, settings, made):
    way(box)
    calls = use("Bash", command="touch touched"), use("Write", file_path="written", content="")
    box.script(Reply(*calls, gate=(gate := threading.Event())))
    running = box.start(*LIVE, "--permission-mode=acceptEdits")
    running.send(user("go"))
    box.model.wait_for_requests()
    running.send(control("apply_flag_settings", settings=settings))
    request(running, "list_models")
    gate.set()
    running.until("result")
    assert (running.until("control_response")["response"]["subtype"], box.files()) == ("success", made)
