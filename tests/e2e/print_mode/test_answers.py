"""The answer is this run's own, and it arrives."""

import json
import os
import subprocess
import threading

import pytest

from pty_claude._testing.model import Reply, use
from tests import machine
from tests.harness import JSON, LIVE, STREAM, lines, turn, user, wait_until


@machine.needs_namespaces
def test_containers_that_share_a_home(box):
    gate, names = threading.Event(), ["ALPHA", "BETA", "GAMMA"]
    box.script(*(Reply(f"for {name}", when=name, gate=gate) for name in names))
    runs = [box.start(name, command=[*machine.CONTAINER, *box.command], stdin=subprocess.DEVNULL) for name in names]
    box.model.wait_for_requests(len(names))
    gate.set()
    assert [run.finish() for run in runs] == [(0, f"for {name}\n", "") for name in names]


def test_a_status_file_that_another_process_takes_over(box):
    other = box.json("theirs", *JSON)["session_id"]
    running = box.start(*LIVE)
    ours = turn(running, "first")["session_id"]
    (status,) = box.home.glob(".claude/sessions/*.json")
    written = json.loads(status.read_text())
    status.write_text(json.dumps({**written, "sessionId": other, "startedAt": written["startedAt"] + 5}))
    box.script(Reply("ours"))
    result = turn(running, "second")
    assert (result["result"], result["session_id"]) == ("ours", ours)


@pytest.mark.sample("tool")
@pytest.mark.since("2.1.332")
@pytest.mark.parametrize("moment", ["request", "tool"])
def test_a_real_claude_that_resumes_our_session(box, moment):
    gate = threading.Event()
    waiting = Reply(use("Bash", command="touch ~/began; until [ -e ~/go ]; do sleep 0.1; done"))
    box.json("first", *JSON)
    box.script(*[waiting] * (moment == "tool"), Reply("for them", when="THEIRS"), Reply("for us", gate=gate))
    running = box.start("OURS", "--continue", "--allowedTools=Bash", *STREAM, stdin=subprocess.DEVNULL)
    wait_until(lambda: ("tool_use" if moment == "tool" else "OURS") in box.transcripts()[0].read_text())
    box.model.wait_for_requests(2)
    assert box.oracle("THEIRS", "--continue").stdout == "for them\n"
    box.write("~/go", "")
    gate.set()
    code, out, _ = running.finish()
    assert (code, [event["result"] for event in lines(out) if event["type"] == "result"]) == (0, ["for us"])
    assert not any(words in out for words in ("for them", "No response", "call interrupted"))


@pytest.mark.thorough
@pytest.mark.since("2.1.332")
def test_a_real_claude_that_was_in_the_session_before_us(box):
    theirs, ours = threading.Event(), threading.Event()
    box.script(Reply("for them", when="THEIRS", gate=theirs), Reply("for us", gate=ours))
    real = box.start("-p", "THEIRS", command=[box.claude], stdin=subprocess.DEVNULL)
    wait_until(lambda: box.model.requests and any("THEIRS" in path.read_text() for path in box.transcripts()))
    running = box.start("OURS", "--continue", *STREAM, stdin=subprocess.DEVNULL)
    wait_until(lambda: len(box.model.requests) == 2 and "OURS" in box.transcripts()[0].read_text())
    theirs.set()
    assert real.finish()[1] == "for them\n"
    ours.set()
    out = running.finish()[1]
    assert (lines(out)[-1]["result"], "for them" in out) == ("for us", False)


@pytest.mark.thorough
@pytest.mark.since("2.1.332")
def test_a_real_claude_between_our_turns(box):
    running = box.start(*LIVE)
    session = turn(running, "first")["session_id"]
    box.script(Reply("for them"), Reply("for us"))
    box.oracle("same words", "--resume", session)
    assert turn(running, "same words")["result"] == "for us"


@pytest.mark.sample
@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="no device that is always full")
@pytest.mark.parametrize("arguments", [("go",), ("go", *JSON), ("go", *STREAM), LIVE, ("--version",)], ids=str)
def test_a_failed_write_is_an_error(box, arguments):
    with open("/dev/full", "wb") as full:
        running = box.start(*arguments, stdout=full)
    if arguments == LIVE:
        running.send(user("go"))
    else:
        running.process.stdin.close()
    assert running.process.wait(60) == 1
    assert b"No space left on device" in running.process.stderr.read()


@pytest.mark.thorough
def test_a_lasting_session_whose_transcript_is_gone_says_so(box):
    session = box.json("prompt", "--json", "--auto-accept-startup-prompts", "go")["sessionId"]
    box.run("sessions", "close", session)
    box.transcripts()[0].unlink()
    done = box.run("prompt", "--session", session, "again")
    assert (done.returncode, "is gone" in done.stderr, len(box.model.requests)) == (1, True, 1)
    assert "assistant_text" in box.run("watch", session, "--no-follow").stdout
