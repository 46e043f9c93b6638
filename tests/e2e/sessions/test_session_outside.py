"""A conversation that another process runs, or has added to."""

import asyncio
import json
import subprocess

import pytest

import pty_claude
from pty_claude._testing.model import Reply, use
from tests.e2e.frontends.test_acp import drive, until
from tests.e2e.lasting import AUTO, begin, folder, held, prompts, say, status
from tests.harness import JSON, LIVE, lines, turn, wait_until
from tests.machine import CONTAINER, needs_namespaces

pytestmark = pytest.mark.since("2.1.358")


def in_mid_turn(box, runner="claude -p"):
    """Gives the process, its session, and the event that lets it answer."""
    box.trust()
    box.script(Reply("Let me look.", use("Bash", command="echo hi")))
    gate = held(box, "the answer")
    unlisted = ["env", f"PTY_CLAUDE_HOME={box.root}/other-registry", *box.command]  # or else it would be a run
    running = box.start(
        "-p", "go", command=[box.claude] if runner == "claude -p" else unlisted, stdin=subprocess.DEVNULL
    )
    box.model.wait_for_requests(2)
    wait_until(lambda: any("tool_result" in path.read_text() for path in box.transcripts()))
    return running, box.transcripts()[0].stem, gate


def events(box, session, *types):
    seen = lines(box.run("watch", session, "--no-follow").stdout)
    assert [event["seq"] for event in seen] == list(range(1, len(seen) + 1))
    return [event.get("stopReason") or event["text"] for event in seen if event["type"] in types]


@pytest.mark.sample
@pytest.mark.parametrize("runner", ["claude -p", "pty-claude -p"])
def test_a_turn_that_runs_elsewhere_is_followed_to_its_real_end(box, runner):
    running, session, gate = in_mid_turn(box, runner)
    found = status(box, session)
    assert (found["alive"], found["runsElsewhere"], found["turnInProgress"], found["turns"]) == (True, True, True, 0)
    assert (box.run("wait", session, "--timeout", "200").returncode, box.run("last", session).returncode) == (124, 1)
    assert "working" in box.run("sessions").stdout
    for refused in (["prompt", "--session", session, "more"], ["interrupt", session]):
        assert "another process is in the middle of a turn" in box.run(*refused).stderr
    assert box.json("sessions", "close", "--all", "--json") == []
    assert "another process runs" in box.run("sessions", "close", session).stdout
    waiting, watching = box.start("wait", session), box.start("watch", session, "--no-follow")
    watching.until("tool_result")
    gate.set()
    assert (waiting.finish()[:2], watching.until("turn_end")["text"]) == ((0, "the answer\n"), "the answer")
    assert running.finish()[0] == 0
    assert (box.run("last", session).stdout, status(box, session)["alive"]) == ("the answer\n", False)
    assert events(box, session, "assistant_text", "turn_end") == ["Let me look.", "the answer", "end_turn"]


@pytest.mark.thorough
def test_a_runner_that_is_killed_leaves_a_failure_and_no_answer(box):
    running, session, _ = in_mid_turn(box)
    waiting = box.start("wait", session)
    running.process.kill()  # and not reaped, as by a parent that is busy
    code, out, _ = waiting.finish()
    assert (code, "stopped before the model had answered" in out, box.run("last", session).returncode) == (1, True, 1)
    running.finish()
    box.oracle("again", "--resume", session)
    assert events(box, session, "assistant_text", "turn_end") == ["Let me look.", "error", "OK", "end_turn"]


@pytest.mark.thorough
def test_its_turn_can_be_retried(box):
    running, session, _ = in_mid_turn(box)
    running.process.kill()
    running.finish()
    assert (box.run("retry", session).stdout, "was cut short" in prompts(box)[-1]) == ("OK\n", True)


@pytest.mark.thorough
def test_each_turn_of_a_process_that_stays_is_taken_in(box):
    box.model.otherwise = lambda request: Reply(f"to {request.prompt}")
    running = box.start("-p", *LIVE, command=[box.claude])
    session = pty_claude.Session(turn(running, "one")["session_id"], env=box.env)
    assert session.wait().text == "to one"
    turn(running, "two")
    assert (session.wait().text, session.last(), session.status().runs_elsewhere) == ("to two", "to two", True)
    assert events(box, session.id, "user_message", "turn_end") == ["one", "end_turn", "two", "end_turn"]


@pytest.mark.thorough
@pytest.mark.parametrize("alive", [True, False])
def test_a_session_of_ours_takes_in_turns_that_were_added_elsewhere(box, alive):
    box.model.otherwise = lambda request: Reply(f"to {request.prompt}")
    session = begin(box, "a", text="one")["sessionId"]
    wait_until(lambda: "to one" in box.transcripts()[0].read_text())
    if not alive:
        box.run("sessions", "close", "a")
    box.oracle("two", "--resume", session)
    assert box.run("last", "a").stdout == "to two\n"
    say(box, "a", "three")
    assert "to two" in box.model.requests[-1]
    box.run("sessions", "close", "a")
    box.oracle("four", "--resume", session)
    assert box.json("sessions", "--json")[0]["turns"] == 4
    assert events(box, "a", "assistant_text") == ["to one", "to two", "to three", "to four"]


@pytest.mark.thorough
def test_a_structured_answer_ends_its_turn(box):
    box.script(Reply(use("StructuredOutput", count=3)))
    session = json.loads(box.oracle("go", "--json-schema", '{"type": "object"}', *JSON).stdout)["session_id"]
    reply = box.json("wait", session, "--json")
    assert (reply["stopReason"], reply["structuredOutput"]) == ("end_turn", {"count": 3})


@pytest.mark.thorough
def test_an_editor_loads_the_conversation_as_it_now_is(box):
    box.model.otherwise = lambda request: Reply(f"to {request.prompt}.")
    session = json.loads(box.oracle("one", *JSON).stdout)["session_id"]
    assert drive(box, lambda editor: editor.load(session)).text == "to one."
    box.oracle("two", "--resume", session)  # beside the idle host that the editor has left
    assert drive(box, lambda editor: editor.load(session)).text == "to one.to two."


@pytest.mark.thorough
def test_an_editor_follows_a_turn_that_runs_elsewhere(box):
    async def program(editor):
        await editor.load(session)
        assert editor.text == "Let me look."
        gate.set()
        await until(lambda: editor.text == "Let me look.the answer")
        await asyncio.to_thread(running.finish)
        assert await editor.say("more") == "end_turn"

    running, session, gate = in_mid_turn(box)
    assert drive(box, program).text == "Let me look.the answerOK"


@pytest.mark.thorough
@needs_namespaces
def test_a_session_that_died_with_its_container_is_not_taken_for_another_process(box):
    held(box, "never")
    inside = [*CONTAINER, *box.command]
    container = box.start("prompt", AUTO, "--name=a", "go", command=inside, stdin=subprocess.DEVNULL)
    box.model.wait_for_requests(1)
    (left,) = box.home.glob(".claude/sessions/*.json")
    wait_until(lambda: '"busy"' in left.read_text() and box.transcripts())
    wait_until(lambda: "user_message" in (folder(box, status(box, "a")) / "events.jsonl").read_text())
    container.process.kill()
    container.finish()
    wait_until(lambda: not box.processes())
    assert (left.exists(), status(box, "a")["alive"], box.run("wait", "a").returncode) == (True, False, 1)
    assert box.json("retry", "a", "--json")["text"] == "OK"
    for _ in range(2):
        box.run("sessions", "close", "a")
        assert not status(box, "a")["alive"]
        assert say(box, "a", "more")["text"] == "OK"
