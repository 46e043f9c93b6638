"""An interrupt stops the work, and only the work that came before it."""

import threading

import pytest

from pty_claude._system.files.run_folder import exists
from pty_claude._testing.model import Reply, use
from tests.harness import LIVE, Box, control, hook, interrupt, request, turn, user, wait_until
from tests.oracle import essence

pytestmark = pytest.mark.since("2.1.332")

ALLOW = "--allowedTools=Bash"
USER = "~/.claude/settings.json"
SLOW = "echo $$ > ~/pid; touch ~/began; exec sleep 600"
ONCE = f"test -e ~/began || {{ {SLOW}; }}"


def still_runs(box):
    return exists(int(box.path("~/pid").read_text())) if box.path("~/pid").exists() else False


def conversation(box):
    """The roles and the kinds or first words of what the last request held."""
    said = []
    for message in box.model.requests[-1].body["messages"]:
        content = message["content"]
        blocks = [{"text": content}] if isinstance(content, str) else content
        words = [(block.get("text") or block["type"]).strip()[:20] for block in blocks]
        said += [[message["role"], word] for word in words if message["role"] != "system" and word[0] != "<"]
    return said


def interrupted(real, script, settings):
    with Box() as box:
        box.write(USER, settings)
        box.script(*script)
        running = box.start("-p", *LIVE, ALLOW, command=[box.claude] if real else None)
        running.send(user("FIRST"))
        wait_until(lambda: box.model.requests if script[0].gate else box.path("~/began").exists())
        result = essence(interrupt(running))
        wait_until(lambda: not still_runs(box), "the command to be killed")
        after = turn(running, "NEXT")["result"]
        assert running.finish()[0] == 0
        return {**result, "tokens": None}, after, conversation(box), len(box.model.requests), box.files()


@pytest.mark.sample("command")
@pytest.mark.parametrize(
    ("script", "settings"),
    [
        ([Reply("never", gate=threading.Event())], {}),
        ([Reply("never", gate=threading.Event())], {"editorMode": "vim"}),
        ([Reply(use("Bash", command=SLOW), use("Bash", command="touch second"))], {}),
        ([Reply(use("Bash", command="touch made"))], hook("PreToolUse", ONCE)),
    ],
    ids=["request", "vim", "command", "hook"],
)
def test_the_work_stops_and_the_model_is_told(script, settings):
    ours = interrupted(False, script, settings)
    assert ours == interrupted(True, script, settings)
    assert ours[2][-2][1].startswith("[Request interrupted")


@pytest.mark.sample("UserPromptSubmit")
@pytest.mark.parametrize("event", ["SessionStart", "UserPromptSubmit", "Stop"])
def test_a_slow_hook_is_not_waited_for(box, event):
    box.write(USER, hook(event, "touch ~/began; until [ -e ~/go ]; do sleep 0.1; done"))
    running = box.start(*LIVE)
    running.send(user("FIRST"))
    wait_until(box.path("~/began").exists)
    assert interrupt(running)["subtype"] == "error_during_execution"
    box.write("~/go", "")
    assert (turn(running, "NEXT")["result"], box.model.requests[-1].prompt) == ("OK", "NEXT")


def test_the_callers_hook_is_withdrawn(box):
    box.script(Reply(use("Bash", command="touch made")))
    running = box.start(*LIVE, ALLOW)
    request(running, "initialize", hooks={"PreToolUse": [{"hookCallbackIds": ["guard"]}]})
    running.send(user("go"))
    asked = running.until("control_request")
    assert (interrupt(running)["is_error"], turn(running, "next")["result"], box.files()) == (True, "OK", [])
    assert {"type": "control_cancel_request", "request_id": asked["request_id"]} in running.seen


@pytest.mark.sample("False")
@pytest.mark.parametrize("first", [True, False])
def test_one_sent_while_idle_spares_the_next_message(box, first):
    running = box.start(*LIVE)
    if not first:
        turn(running, "first")
    box.script(Reply("spared", linger=1))
    running.send(control("interrupt"), user("go"))
    assert running.until("result")["result"] == "spared"


@pytest.mark.thorough
def test_an_open_request_is_interrupted_although_a_change_of_mode_waits_for_it(box):
    box.script(Reply(use("Bash", command="touch made")))
    running = box.start(*LIVE, "--permission-prompt-tool=stdio")
    running.send(user("go"))
    running.until("control_request")
    request(running, "set_permission_mode", mode="plan")
    assert (interrupt(running)["is_error"], turn(running, "next")["result"], box.files()) == (True, "OK", [])


def test_a_background_agent_stops_and_starts_no_turn(box):
    agent = use("Agent", description="d", prompt="SUB", run_in_background=True)
    box.script(Reply(agent), Reply(use("Bash", command=SLOW), when='"SUB"'), Reply("waiting"))
    running = box.start(*LIVE, ALLOW)
    assert turn(running, "go")["result"] == "waiting"
    wait_until(lambda: box.path("~/began").exists() and len(box.model.requests) == 3)
    assert request(running, "interrupt")["subtype"] == "success"
    wait_until(lambda: not still_runs(box), "the agent's command to be killed")
    assert (turn(running, "next")["result"], running.finish()[0], len(box.model.requests)) == ("OK", 0, 4)


def test_queued_messages_can_be_cancelled_too(box):
    box.script(Reply(gate=threading.Event()))
    running = box.start(*LIVE)
    running.send(user("first"))
    box.model.wait_for_requests()
    running.send({**user("queued"), "uuid": "its-id"})
    answered = request(running, "interrupt", cancel_queued=True)["response"]
    assert answered == {"still_queued": [], "cancelled": ["its-id"]}
    assert (running.finish()[0], len(box.model.requests)) == (1, 1)


@pytest.mark.thorough
def test_a_message_that_is_for_now_cuts_the_turn_short(box):
    box.script(Reply(gate=threading.Event()))
    running = box.start(*LIVE)
    running.send(user("first"))
    box.model.wait_for_requests()
    running.send({**user("urgent"), "priority": "now"})
    assert [running.until("result")["terminal_reason"] for _ in range(2)] == ["aborted_streaming", "completed"]
