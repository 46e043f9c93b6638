"""Looking at a run, while it runs and afterwards. None of it changes what its caller gets."""

import json
import os
import select
import signal
import subprocess
import termios
import threading

import pytest

from pty_claude._testing.account import Account, usage_limit
from pty_claude._testing.model import Reply, use
from tests.e2e.lasting import Window, begin, held, touch
from tests.e2e.runs.calls import REFUSED, call, reaches, result_of, stored
from tests.harness import LIVE, PATIENCE_S, STREAM, lines, turn, user, wait_until

BLOCKED = Reply(use("Bash", command="until [ -e go-on ]; do sleep 0.05; done"))


def kinds(done):
    return [event["type"] for event in lines(done.stdout) if event["type"] != "assistant_thinking"]


def test_a_run_is_listed_followed_and_found_again_with_none_of_its_words_stored(box):
    box.execute(["git", "init", "-q", "-b", "topic"])
    box.script(touch("denied"), BLOCKED, Reply("THE-ANSWER"))
    running = call(box, "night", "--allowedTools", "Bash(until:*)", "Bash(sleep:*)", "Bash([:*)", prompt="THE-PROMPT")
    box.model.wait_for_requests(2)
    now = reaches(box, "night", "working", currentTool="Bash", denials=1)
    assert (now["kind"], now["firstPrompt"], now["branch"], now["alive"]) == ("run", "THE-PROMPT", "topic", True)
    assert now["totalCostUsd"] > 0 and now["silentSeconds"] >= 0
    assert [each["runId"] for each in box.json("sessions", "--runs", "--json")] == [now["runId"]]
    assert (box.json("sessions", "--json"), box.json("sessions", "close", "--all", "--json")) == ([], [])
    assert (box.run("last", "night").returncode, "THE-PROMPT" in stored(box)) == (1, False)
    watch, wait = box.start("watch", now["sessionId"][:8]), box.start("wait", now["sessionId"])
    watch.until("tool_call")
    box.write("go-on", "")

    result = result_of(running)
    assert (result["result"], "pty_claude_interventions" in result) == ("THE-ANSWER", False)
    assert (watch.until("turn_end")["text"], watch.finish()[:2]) == ("THE-ANSWER", (0, ""))
    assert wait.finish()[:2] == (0, "THE-ANSWER\n")
    assert box.json("sessions", "--runs", "--json") == []
    (after,) = box.json("sessions", "--runs", "--since", "1h", "--json")
    said = [result["session_id"], "done", result["num_turns"], result["total_cost_usd"], 1, 0, None]
    keys = ("sessionId", "state", "turns", "totalCostUsd", "denials", "exitCode", "firstPrompt")
    assert [after[key] for key in keys] == said
    assert box.run("last", result["session_id"]).stdout == "THE-ANSWER\n"
    called = ["tool_call", "tool_result"]
    assert kinds(box.run("watch", "night")) == ["user_message", *called, *called, "assistant_text", "turn_end"]
    assert "THE-" not in stored(box) + box.run("report", "night").stdout

    box.transcripts()[0].unlink()
    assert (box.json("sessions", "--runs", "--since", "1h", "--json"), stored(box)) == ([], "")


@pytest.mark.thorough
def test_each_run_on_a_conversation_has_its_own_words_and_cost(box):
    box.script(Reply("ONE"), Reply("TWO"), Reply("THREE"))
    first = result_of(call(box, "first"))
    second = result_of(call(box, "second", "--resume", first["session_id"]))
    costs = [each["totalCostUsd"] for each in box.json("sessions", "--runs", "--since", "1h", "--json")]
    assert costs == pytest.approx([first["total_cost_usd"]] * 2)
    assert [box.run("last", name).stdout for name in ("first", "second")] == ["ONE\n", "TWO\n"]
    assert kinds(box.run("watch", "second")).count("turn_end") == 1
    assert kinds(box.run("watch", second["session_id"])).count("turn_end") == 2

    refused = box.run("send", "--session", "second", "more")
    assert (refused.returncode, f"prompt --session {first['session_id']}" in refused.stderr) == (1, True)
    box.trust()
    assert box.run("prompt", "--session", first["session_id"], "more").stdout == "THREE\n"
    assert box.json("status", first["session_id"], "--json")["kind"] == "session"


@pytest.mark.thorough
def test_a_run_that_keeps_no_session_can_be_followed_and_leaves_no_record(box):
    gate = held(box, "THE-ANSWER")
    running = call(box, "brief", "--no-session-persistence")
    reaches(box, "brief", "working")
    watch = box.start("watch", "brief")
    watch.until("user_message")
    gate.set()
    assert result_of(running)["result"] == watch.until("turn_end")["text"] == "THE-ANSWER"
    assert watch.finish()[:2] == (0, "")
    assert [path for path in box.path("~/.pty-claude").rglob("*") if path.name != "running"] == []


@pytest.mark.thorough
def test_a_name_means_the_run_that_has_just_been_started_and_not_an_earlier_one(box):
    box.script(Reply("FIRST"), Reply("SECOND", wait=1))
    script = ["sh", "-c", '"$@" -p go --name job </dev/null >/dev/null & "$@" wait job', "sh", *box.command]
    assert [box.execute(script).stdout for _ in range(2)] == ["FIRST\n", "SECOND\n"]


def kill_claude(box, running):
    os.kill(box.claude_pid(), signal.SIGKILL)


ENDINGS = {
    "claude killed": (kill_claude, "crashed", "killed by SIGKILL", 1),
    "we are killed": (lambda box, running: running.process.kill(), "crashed", "pty-claude was killed", None),
    "SIGTERM": (lambda box, running: running.process.terminate(), "cancelled", None, 143),
    "timeout": (lambda box, running: running.process.send_signal(signal.SIGALRM), "failed", "timed out", 124),
}


@pytest.mark.sample("claude killed")
@pytest.mark.parametrize(("end", "state", "cause", "code"), ENDINGS.values(), ids=ENDINGS)
def test_a_run_that_is_cut_short_says_how(box, end, state, cause, code):
    held(box)
    running = call(box, "job", "--timeout", "600000", prompt="THE-PROMPT")
    box.model.wait_for_requests()
    reaches(box, "job", "working", firstPrompt="THE-PROMPT")
    assert "THE-PROMPT" in json.dumps(json.loads(box.run("report", "job").stdout)["screens"])
    watch = box.start("watch", "job")
    watch.until("user_message")
    end(box, running)
    running.finish()
    found = reaches(box, "job", state, alive=False, exitCode=code)
    assert cause in found["cause"] if cause else found["cause"] is None
    assert watch.finish()[0] == 0
    assert box.json("status", "job", "--json")["state"] == state
    waited = json.loads(box.run("wait", "job", "--json").stdout)
    assert waited["stopReason"] == ("cancelled" if state == "cancelled" else "error")
    report = json.loads(box.run("report", "job").stdout)
    assert (report["version"], report["status"]["state"], bool(report["timeline"])) == (1, state, True)
    assert "THE-PROMPT" not in stored(box)


@pytest.mark.thorough
def test_an_error_a_limit_and_max_turns_are_told_apart(box):
    Account(box)
    box.script(REFUSED, usage_limit("five_hour", 2_000_000_000), touch("a"))
    for name, prompt in (("error", "FAIL"), ("limit", "go"), ("turns", "go")):
        result_of(call(box, name, "--max-turns", "1", prompt=prompt), code=1)
    assert "400" in reaches(box, "error", "failed")["cause"]
    assert reaches(box, "limit", "limited")["resetsAt"] == 2_000_000_000
    assert "--max-turns" in reaches(box, "turns", "failed")["cause"]
    assert json.loads(box.run("wait", "turns", "--json").stdout)["stopReason"] == "max_turns"


@pytest.mark.thorough
def test_a_call_with_many_prompts_is_idle_between_them(box):
    box.script(Reply("ONE"), REFUSED, Reply("THREE"))
    running = box.start("-p", "--name", "chat", *LIVE)
    turn(running, "first")
    reaches(box, "chat", "idle")
    assert (box.run("wait", "chat").stdout, box.run("last", "chat").stdout) == ("ONE\n", "ONE\n")
    turn(running, "FAIL")
    reaches(box, "chat", "failed", alive=True)
    box.model.script.remove(REFUSED)
    running.send({**user("third"), "uuid": "00000003-0000-4000-8000-000000000000"})
    running.until("result")
    running.process.terminate()
    running.finish()
    reaches(box, "chat", "done", turns=3)
    assert box.run("last", "chat").stdout == "THREE\n"


@pytest.mark.since("2.1.358")
def test_viewers_have_no_keys_and_hold_nothing_up(box):
    words = "".join(f"line {number} of a long answer\n" for number in range(1500))
    box.script(Reply("EARLY-WORDS", use("Read", file_path="none")), Reply(words, gate=(gate := threading.Event())))
    running = call(box, "job")
    reaches(box, "job", "working")
    looking, stalled, absent = (Window(box, "attach", "job", *flags) for flags in ([], [], ["--take"]))
    for window in (looking, stalled, absent):
        window.shows("EARLY-WORDS")
    stalled.process.kill(signal.SIGSTOP)
    absent.process.kill(signal.SIGSTOP)
    looking.process.write(b"stop it\r\x1b")
    second = Window(box, "attach", "job", "--take")
    assert (second.finish(), "somebody else" in second.display.text) == (1, True)
    gate.set()
    result = result_of(running)
    assert (result["result"], "pty_claude_interventions" in result, len(box.model.requests)) == (words, False, 2)
    assert (looking.finish(), "has ended" in looking.display.text) == (0, True)


@pytest.mark.thorough
def test_a_session_keeps_its_name_and_two_runs_with_one_name_are_ambiguous(box):
    session = begin(box, "job")
    gates = [held(box) for _ in range(3)]
    calls = [call(box, name) for name in ("job", "twin", "twin")]
    wait_until(lambda: len(box.json("sessions", "--runs", "--json")) == 4)
    assert box.json("status", "job", "--json")["sessionId"] == session["sessionId"]
    assert "ambiguous" in box.run("status", "twin").stderr
    for gate in gates:
        gate.set()
    assert [result_of(each)["result"] for each in calls] == ["slow answer"] * 3


@pytest.mark.thorough
def test_a_run_goes_on_unlisted_where_the_registry_cannot_be_written_unless_it_is_to_be_answered(box):
    box.env["PTY_CLAUDE_HOME"] = str(box.write("file", "") / "registry")
    done = box.run("-p", "go")
    assert (done.returncode, done.stdout, done.stderr) == (0, "OK\n", "")
    refused = box.run("-p", "go", "--on-input", "wait")
    assert (refused.returncode, "PTY_CLAUDE_HOME" in refused.stderr, len(box.model.requests)) == (1, True, 1)


def test_one_line_on_a_terminal_shows_the_work_and_leaves_no_trace(box):
    box.script(BLOCKED, Reply("THE-ANSWER"))
    script = ["/bin/sh", "-c", 'printf "Answer: "; exec "$@"', "sh", *box.command]
    window = Window(box, "-p", "go", "--allowedTools", "Bash", command=script)
    window.shows(lambda rows: rows[0].startswith("Answer: Bash · 0:") and "pty-claude attach" in rows[0])
    box.write("go-on", "")
    assert (window.finish(), window.display.text) == (0, "Answer: THE-ANSWER")


@pytest.mark.thorough
def test_the_line_stays_beside_a_stream_into_a_file_and_a_stopped_run_can_be_reported(box):
    box.script(Reply("word " * 5000, piece=5, pace=0.05))
    ours, theirs = os.openpty()
    with open(box.root / "events", "w") as events, open(ours, "rb", buffering=0) as terminal:
        flags = (*STREAM, "--include-partial-messages", "--name", "job")
        running = box.start("-p", "go", *flags, stdin=subprocess.DEVNULL, stdout=events, stderr=theirs)
        os.close(theirs)
        wait_until(lambda: "text_delta" in (box.root / "events").read_text())
        termios.tcflush(terminal, termios.TCIFLUSH)
        shown = b""
        while shown.count(b"pty-claude attach") < 2:
            assert select.select([terminal], [], [], PATIENCE_S)[0], shown
            shown += terminal.read(1000)
        running.process.send_signal(signal.SIGSTOP)
        report = box.json("report", "job")
        assert (report["status"]["state"], report["timeline"][0]["source"]) == ("working", "transcript")
        running.process.kill()
        running.process.wait()
