"""Names, what can go with a prompt, and waiting."""

import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from pty_claude._testing.model import Reply, use
from tests.e2e.lasting import AUTO, begin, held, prompts, say, status, touch
from tests.harness import PNG, lines

# Which session


def test_a_name_or_a_prefix_stands_for_the_id(box):
    session = begin(box, "my review")["sessionId"]
    again = box.run("prompt", "--session", session[:5].upper(), "again")
    assert (again.stdout, again.stderr) == ("OK\n", f"session: {session}\n")
    for verb in (["status"], ["last"], ["interrupt"], ["wait"], ["sessions", "close"]):
        assert box.json(*verb, "my review", "--json")["sessionId"] == session
    assert lines(box.run("watch", "my review", "--no-follow").stdout)[0]["text"] == "go"
    assert box.run("attach", "my review", stdin="hello\n").stdout == "OK\n"
    assert "session not found" in box.run("status", "my rev").stderr  # or job-1 could turn into job-10
    say(box, "my review", "--name", "renamed", "more")
    assert status(box, session)["name"] == "renamed"


@pytest.mark.thorough
def test_only_one_session_gets_a_name(box):
    with ThreadPoolExecutor(3) as pool:
        runs = list(pool.map(lambda _: box.run("prompt", AUTO, "--name", "one", "go"), range(3)))
    assert sorted(done.returncode for done in runs) == [0, 1, 1]
    assert sum("has the name one already" in done.stderr for done in runs) == 2
    assert len(box.json("sessions", "--json")) == 1


@pytest.mark.sample("a/b", "0*")
@pytest.mark.parametrize("name", ["", "a/b", "..", "\x1b[31m", "x" * 65, "00000000-0000-4000-8000-000000000000"])
def test_a_bad_name(box, name):
    assert "cannot be a session's name" in box.run("prompt", f"--name={name}", "go").stderr
    assert box.json("sessions", "--json") == []


@pytest.mark.thorough
def test_continue_takes_the_session_of_this_folder_that_had_a_prompt_last(box):
    box.write("other/file", "")
    assert "no session to continue" in box.run("prompt", "-c", "go").stderr
    older, newer, there = begin(box, "older"), begin(box, "newer"), begin(box, "there", "--cwd", "other")
    box.run("sessions", "close", "older")  # which is the newest event of all
    assert box.json("prompt", "--json", "-c", "more")["sessionId"] == newer["sessionId"]
    say(box, "older", "back")
    assert box.json("send", "--json", "--continue", "more")["sessionId"] == older["sessionId"]
    assert box.json("prompt", "--json", "-c", "--cwd", "other", "more")["sessionId"] == there["sessionId"]


# With the prompt


def test_piped_input_is_joined_or_refused(box):
    box.run("prompt", AUTO, "--name", "a", "--stdin", "Review this", stdin="+ a line")
    refused = box.run("prompt", "--session", "a", "Review this", stdin="+ a line")
    box.run("prompt", "--session", "a", stdin="all of it")
    box.run("prompt", "--session", "a", "bare")
    assert prompts(box) == ["Review this\n+ a line", "all of it", "bare"]
    assert (refused.returncode, "--stdin" in refused.stderr, "< /dev/null" in refused.stderr) == (1, True, True)


@pytest.mark.sample("prompt-a command *")
@pytest.mark.parametrize(
    "script",
    [
        "{} < diff",
        "(sleep 1; cat diff) | {}",
        pytest.param(
            "(until [ -e refused ]; do sleep 0.1; done) | ({}; code=$?; touch refused; exit $code)",
            marks=pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells who writes to a pipe"),
        ),
    ],
    ids=["a file", "a slow command", "a command that has yet to write"],
)
@pytest.mark.parametrize("verb", ["prompt", "send"])
def test_any_input_that_would_be_dropped_is_refused_before_a_session_is_made(box, script, verb):
    box.write("diff", "+ a line\n")
    done = box.execute(["sh", "-c", script.format(f"{box.command[0]} {verb} {AUTO} go")])
    assert (done.returncode, "Add --stdin" in done.stderr, box.json("sessions", "--json")) == (1, True, [])


@pytest.mark.thorough
def test_a_loop_keeps_its_input_and_an_empty_one_is_no_fault(box):
    go = f"{box.command[0]} prompt {AUTO} go"
    done = box.execute(["sh", "-c", f"{go}; {go} < /dev/null; true | {go}; cat"], stdin="the loop's own")
    assert done.stdout == "OK\nOK\nthe loop's own"


@pytest.mark.thorough
@pytest.mark.parametrize("writes", [False, True])
def test_a_pipe_that_the_caller_leaves_open_fails_the_call_only_if_input_comes(box, writes):
    gate = held(box)
    running = box.start("prompt", AUTO, "go")
    box.model.wait_for_requests()
    if writes:
        running.send("late")
    gate.set()
    code, out, err = running.finish()
    assert (code, out, "Add --stdin" in err) == (int(writes), "slow answer\n", writes)


@pytest.mark.thorough
def test_images(box):
    begin(box, "a", "--image", str(box.write("one.png", PNG)), "--image", "one.png")
    assert [block["type"] for block in box.model.requests[0].newest].count("image") == 2
    assert "is not a PNG" in box.run("prompt", "--image", str(box.write("text.png", "words")), "go").stderr
    assert "cannot go with select" in box.run("prompt", "--session", "a", "--select", "1", "--image=one.png").stderr
    assert len(box.json("sessions", "--json")) == 1


@pytest.mark.sample
@pytest.mark.parametrize("timeout", ["1", "1500"], ids=["before the start", "later"])
def test_after_a_timeout_the_turn_goes_on(box, timeout):
    gate = held(box)
    done = box.run("prompt", AUTO, "--json", "--timeout", timeout, "go")
    reply = json.loads(done.stdout)
    assert (done.returncode, reply["stopReason"], "goes on" in done.stderr) == (124, None, True)
    assert box.run("wait", "--timeout", "50", reply["sessionId"]).returncode == 124
    gate.set()
    assert box.run("wait", reply["sessionId"]).stdout == "slow answer\n"


@pytest.mark.sample
@pytest.mark.parametrize("alive", [True, False])
def test_the_model_and_the_mode_of_a_session_change_and_stay(box, alive):
    begin(box, "a", text="REMEMBER-ME")
    before = box.consents()
    if not alive:
        box.run("sessions", "close", "a")
    box.script(touch("first"), Reply("done"), touch("second"), Reply("done"))
    assert say(box, "a", "--model", "haiku", "--permission-mode", "acceptEdits", "edit")["text"] == "done"
    box.run("sessions", "close", "a")
    assert say(box, "a", "again")["text"] == "done"
    assert ["haiku" in request.body["model"] for request in box.model.requests] == [False, *[True] * 4]
    assert (box.files(), box.consents(), "REMEMBER-ME" in box.model.requests[-1]) == (["first", "second"], before, True)


@pytest.mark.thorough
def test_a_mode_that_no_key_reaches_takes_a_restart(box):
    begin(box, "a", text="REMEMBER-ME")
    box.script(touch("never"), Reply("denied"))
    assert say(box, "a", "--permission-mode", "dontAsk", "try")["text"] == "denied"
    assert (box.files(), "REMEMBER-ME" in box.model.requests[-1]) == ([], True)
    assert "no permission mode nope" in box.run("prompt", "--session", "a", "--permission-mode", "nope", "x").stderr


@pytest.mark.thorough
def test_background_work_is_not_ended_for_a_restart(box):
    box.script(Reply(use("Bash", command="tail -f /dev/null", run_in_background=True)))
    begin(box, "a", "--claude=--allowedTools=Bash")
    pid = status(box, "a")["pid"]
    assert "so close it first" in box.run("prompt", "--session", "a", "--permission-mode", "dontAsk", "x").stderr
    assert (status(box, "a")["pid"], box.run("wait", "a").stdout) == (pid, "OK\n")


def test_a_running_turn_keeps_its_mode(box):
    box.script(Reply(*touch("never").blocks, gate=(gate := threading.Event())))
    begin(box, "a", verb="send")
    wider = ("--session", "a", "--permission-mode", "acceptEdits", "next")
    assert "cannot be queued" in box.run("send", "--queue", *wider).stderr
    assert "was not sent" in box.run("prompt", "--timeout", "200", *wider).stderr
    gate.set()
    assert (box.json("wait", "a", "--json")["pendingInput"], box.files()) == ("permission", [])


# Queueing and waiting


@pytest.mark.thorough
def test_queued_prompts_run_in_order_and_wait_gives_the_last_answer(box):
    gate = held(box)
    box.model.otherwise = lambda request: Reply(f"to {request.prompt}")
    begin(box, "a", "--queue", verb="send")
    for text in ("second", "third"):
        assert say(box, "a", "--queue", text, verb="send")["stopReason"] is None
    waiting = box.start("wait", "a")
    gate.set()
    assert waiting.finish() == (0, "to third\n", "")
    assert prompts(box) == ["go", "second", "third"]


@pytest.mark.thorough
def test_a_prompt_can_be_queued_behind_a_dialog(box):
    box.script(touch("made"), Reply("done"), Reply("later"))
    asked = begin(box, "a")
    say(box, "a", "--queue", "1", verb="send")
    assert (box.json("wait", "a", "--json")["requestId"], box.files()) == (asked["requestId"], [])
    assert say(box, "a", "--select", "1")["text"] == "done"
    assert box.run("wait", "a").stdout == "later\n"


@pytest.mark.thorough
def test_a_queued_prompt_that_was_never_sent_is_kept_and_fails_the_wait(box):
    held(box)
    begin(box, "a", verb="send")
    say(box, "a", "--queue", "PRECIOUS", verb="send")
    box.run("sessions", "close", "a")
    done = box.run("wait", "a")
    assert (done.returncode, "was not sent" in done.stdout) == (1, True)
    assert "PRECIOUS" in [event.get("unsentPrompt") for event in lines(box.run("watch", "a", "--no-follow").stdout)]


@pytest.mark.thorough
def test_wait_for_all_or_for_any(box):
    slow, fast = held(box, "slow one", when="SLOW"), held(box, "fast one", when="FAST")
    begin(box, "a", verb="send", text="SLOW")
    session = begin(box, "b", verb="send", text="FAST")["sessionId"]
    first, both = box.start("wait", "--any", "a", "b"), box.start("wait", "a", "b")
    fast.set()
    assert first.finish() == (0, "fast one\n", f"session: {session}\n")
    assert both.process.poll() is None
    slow.set()
    assert both.finish() == (0, "==> a <==\nslow one\n==> b <==\nfast one\n", "")
    assert [each["text"] for each in lines(box.run("wait", "--json", "b", "a").stdout)] == ["fast one", "slow one"]


@pytest.mark.thorough
def test_wait_does_not_pass_an_earlier_answer_off_as_the_last(box):
    box.script(Reply("good"), Reply(status=400, always=True))
    begin(box, "a")
    box.run("send", "--session", "a", "again")
    done = box.run("wait", "a", "--json")
    assert (done.returncode, json.loads(done.stdout)["apiErrorStatus"]) == (1, 400)


@pytest.mark.thorough
def test_wait_takes_in_the_turn_that_a_background_agent_starts(box):
    task = {"description": "look", "prompt": "SUB-TASK", "subagent_type": "general-purpose", "run_in_background": True}
    box.script(Reply(use("Agent", **task)), Reply("It says so.", when="task-notification"))
    gate = held(box, "Found.", when="SUB-TASK")
    assert begin(box, "a")["text"] == "OK"
    assert box.run("wait", "a", "--timeout", "300").returncode == 124
    waiting = box.start("wait", "a")
    gate.set()
    assert waiting.finish()[:2] == (0, "It says so.\n")


@pytest.mark.sample
@pytest.mark.parametrize("rest", [[], ["--model", "haiku"], ["--timeout", "60000"], ["-p", "a"]], ids=" ".join)
def test_wait_with_no_session_stays_a_prompt(box, rest):
    assert (box.run("wait", *rest).stdout, prompts(box)) == ("OK\n", ["wait"])
