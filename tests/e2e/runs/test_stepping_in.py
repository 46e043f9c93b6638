"""A person answers, steers, interrupts or takes over a run. Its caller gets one true result, and is told."""

import json
import shlex
import subprocess
import threading

import pytest

from pty_claude._testing.model import Reply, use
from tests.e2e.http_daemon import Daemon, through
from tests.e2e.lasting import Window, begin, held, prompts, touch
from tests.e2e.runs.calls import DETACH, ESC, actions, call, reaches, result_of, type_into
from tests.harness import LIVE, STREAM, lines, notices, picked, turn, user, wait_until

pytestmark = pytest.mark.since("2.1.358")

WAIT = ("--on-input", "wait")


def option(status, label):
    return str(next(each["number"] for each in status["options"] if each["label"] == label))


def select(box, name, label, verb="prompt"):
    asked = reaches(box, name, "permission")
    return box.json(
        verb, "--json", "--session", name, "--select", option(asked, label), "--request", asked["requestId"]
    )


def test_a_request_waits_for_its_answer_and_no_lets_the_turn_go_on(box):
    box.script(touch("allowed"), touch("refused"), Reply("DONE"))
    running = call(box, "job", *WAIT, "--no-output-timeout", "30000", output=STREAM)
    assert reaches(box, "job", "permission")["toolCall"]["input"] == {"command": "touch allowed"}
    assert "input is pending" in box.run("send", "--session", "job", "hello").stderr
    assert select(box, "job", "Yes")["toolCall"]["input"] == {"command": "touch refused"}
    assert "must name its request" in box.run("prompt", "--session", "job", "--select", "1").stderr
    assert select(box, "job", "No")["text"] == "DONE"
    code, out, err = running.finish()
    *events, result = lines(out)
    assert (code, err, box.files(), result["result"], actions(result)) == (0, "", ["allowed"], "DONE", ["answer"] * 2)
    assert [each["tool_input"]["command"] for each in result["permission_denials"]] == ["touch refused"]
    assert picked(notices(events, "pty_claude_intervention"), "text") == [["Yes"], ["No"]]


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("value", "flags", "code"),
    [("wait", ["--on-input", "deny"], 0), ("wait", ["--permission-prompts", "none"], 0), ("ask", [], 1)],
)
def test_a_flag_beats_the_variable_and_a_wrong_value_is_refused(box, value, flags, code):
    box.env["PTY_CLAUDE_ON_INPUT"] = value
    box.script(touch("a"))
    done = box.run("-p", "go", *flags)
    assert (done.returncode, box.files(), "PTY_CLAUDE_ON_INPUT" in done.stderr) == (code, [], bool(code))


@pytest.mark.thorough
def test_the_timeout_holds_while_a_request_waits_and_silence_does_not_count(box):
    box.script(touch("a"))
    result = result_of(call(box, "job", *WAIT, "--timeout", "12000", "--no-output-timeout", "6000"), code=124)
    assert (result["errors"], box.files()) == (["timed out after 12000 ms (--timeout)"], [])


def test_a_run_is_answered_over_http_but_not_by_its_own_commands(box):
    with Daemon(box) as daemon:
        ours = shlex.join(box.command)
        post = f"""curl -s --noproxy '*' -H 'Authorization: Bearer {daemon.token}' -d '{{"select": 1}}'"""
        tries = [
            f"{ours} prompt --session job --select 1",
            f"{ours} send --queue --session job hello",
            f"{post} http://{daemon.address}/sessions/job/send",
        ]
        # It leaves its parents and its session, as a daemon does.
        box.write("tries.sh", f"until [ -e asked ]; do sleep 0.05; done; ({'; '.join(tries)}) >said 2>&1; touch tried")
        box.script(Reply(use("Bash", command="setsid -f sh tries.sh </dev/null >/dev/null 2>&1")), touch("made"))
        running = call(box, "job", *WAIT)
        select(box, "job", "Yes", verb="send")
        wait_until(lambda: "touch made" in (box.json("status", "job", "--json")["question"] or ""))
        box.write("asked", "")
        wait_until(box.path("tried").exists)
        assert box.path("said").read_text().count("cannot answer or steer") == len(tries)

        (asked,) = daemon.get("/sessions", params={"runs": "true"}).json()
        assert (daemon.get("/sessions").json(), asked["state"], box.path("made").exists()) == ([], "permission", False)
        with daemon.watch("/sessions/job") as events:
            assert daemon.prompt("/sessions/job", select=1, requestId=asked["requestId"])["text"] == "OK"
            assert through("turn_end", events)[-1]["text"] == "OK"
        assert (actions(result_of(running)), box.path("made").exists()) == (["answer"] * 2, True)
        assert daemon.get("/sessions", params={"runs": "true", "since": "0"}).json()[0]["state"] == "done"
        assert daemon.get("/sessions", params={"since": "noon"}).status_code == 400
        assert daemon.get("/sessions/job/queue").status_code == 400


@pytest.mark.thorough
@pytest.mark.parametrize("system", ["linux", "mac"])
def test_a_sessions_own_commands_cannot_answer_it_either(request, system):
    if system == "mac":
        request.getfixturevalue("mac")  # where we cannot adopt an orphan
    box = request.getfixturevalue("box")
    own = f"until [ -e asked ]; do sleep 0.05; done; {shlex.join(box.command)} send --session s --select 1 2>said"
    box.write("own.sh", f"{own}; touch tried")
    box.script(Reply(use("Bash", command="sh own.sh </dev/null >/dev/null 2>&1 &")), touch("made"))
    asked = begin(box, "s", "--claude", "--allowedTools Bash(sh:*)")
    if "touch made" not in asked["question"]:
        box.json("prompt", "--json", "--session", "s", "--select", "1")
    box.write("asked", "")
    wait_until(box.path("tried").exists)
    assert ("cannot answer or steer" in box.path("said").read_text(), box.path("made").exists()) == (True, False)


def test_a_message_joins_the_turn_and_a_late_one_gets_the_next(box):
    first, second = threading.Event(), threading.Event()
    box.script(Reply(use("Read", file_path="none"), gate=first), Reply("ONE", gate=second), Reply("TWO"))
    running = call(box, "job", output=STREAM)
    box.model.wait_for_requests()
    reaches(box, "job", "working")
    assert box.run("send", "--session", "job", "mind the\nTESTS").returncode == 0
    first.set()
    box.model.wait_for_requests(2)
    assert "mind the\nTESTS" in box.model.requests[1]
    late = box.start("prompt", "--session", "job", "and the DOCS", stdin=subprocess.DEVNULL)
    reaches(box, "job", queued=1)
    second.set()
    code, out, _ = running.finish()
    events = lines(out)
    (result,) = [each for each in events if each["type"] == "result"]
    assert (code, result is events[-1], len(notices(events, "init"))) == (0, True, 1)
    assert (result["result"], result["num_turns"], actions(result)) == ("TWO", 3, ["prompt"] * 2)
    assert result["usage"]["output_tokens"] == 3 * 12
    assert (late.finish()[1], box.run("last", "job").stdout) == ("TWO\n", "TWO\n")


@pytest.mark.sample("interrupt")
@pytest.mark.parametrize("command", [["interrupt"], ["sessions", "close"]], ids=["interrupt", "close"])
def test_a_stopped_run_is_no_success(box, command):
    held(box)
    running = call(box, "job")
    box.model.wait_for_requests()
    reaches(box, "job", "working")
    assert box.run(*command, "job").returncode == 0
    result = result_of(running, code=1)
    assert (result["subtype"], actions(result)) == ("error_during_execution", command[-1:])
    reaches(box, "job", "cancelled")


def take(box, name="job"):
    reaches(box, name, alive=True)
    window = Window(box, "attach", name, "--take")
    window.shows(lambda rows: "─" * 100 in rows)
    return window


def hand_back(window):
    window.process.write(DETACH)
    assert (window.finish(), "goes on" in window.display.text) == (0, True)


@pytest.mark.thorough
def test_a_person_stops_the_work_and_carries_it_on_in_their_own_way(box):
    box.script(Reply("WRONG-WAY", use("Bash", command="sleep 600")), touch("mine"), Reply("RIGHT-WAY"))
    running = call(box, "job", "--allowedTools", "Bash(sleep:*)", output=())
    reaches(box, "job", currentTool="Bash")
    window = take(box)
    window.process.write(ESC)
    window.shows("Interrupted")
    type_into(window, "do it my way")
    window.shows("Do you want to proceed?")
    reaches(box, "job", "permission")
    window.process.write(b"1")
    window.shows("RIGHT-WAY")
    type_into(window, "/status")
    window.shows("Session ID")
    window.process.write(ESC)
    window.shows(lambda rows: "Session ID" not in "".join(rows))
    assert (running.process.poll(), reaches(box, "job", "working")["cause"]) == (None, "A person has the keyboard.")
    hand_back(window)
    code, out, err = running.finish()
    assert (code, out, box.files()) == (0, "RIGHT-WAY\n", ["mine"])
    assert err == "pty-claude: a person stepped into this run, and used its keyboard and sent a message\n"
    assert (reaches(box, "job", "done")["denials"], box.run("last", "job").stdout) == (0, "RIGHT-WAY\n")


@pytest.mark.thorough
def test_a_request_that_is_left_open_at_the_hand_back_is_denied(box):
    box.script(Reply(use("Bash", command="touch a"), gate=(gate := threading.Event())), Reply("DONE"))
    running = call(box, "job")
    window = take(box)
    gate.set()
    reaches(box, "job", "permission")
    hand_back(window)
    result = result_of(running)
    assert (result["result"], len(result["permission_denials"]), box.files()) == ("DONE", 1, [])


@pytest.mark.thorough
def test_a_person_can_end_the_run_with_exit(box):
    gate = held(box, "THE-ANSWER")
    running = call(box, "job")
    window = take(box)
    window.process.write(b"/exi")
    window.shows("/exi")
    gate.set()
    window.shows("THE-ANSWER")
    type_into(window, "t")
    assert (result_of(running)["result"], window.finish()) == ("THE-ANSWER", 0)


@pytest.mark.thorough
def test_a_persons_turn_between_two_of_the_callers_is_not_taken_for_an_answer(box):
    box.script(Reply("ONE"), Reply("FOR-THE-PERSON"), Reply("TWO"))
    running = box.start("-p", "--name", "chat", *LIVE)
    assert actions(turn(running, "first")) == []
    assert box.run("prompt", "--session", "chat", "a word from me").stdout == "FOR-THE-PERSON\n"
    before = len(running.seen)
    second = turn(running, "second")
    assert (second["result"], second["num_turns"], actions(second)) == ("TWO", 1, ["prompt"])
    assert "FOR-THE-PERSON" not in json.dumps(running.seen[before:])
    assert (running.finish()[:2], prompts(box)) == ((0, ""), ["first", "a word from me", "second"])


@pytest.mark.thorough
def test_the_callers_prompt_gets_its_result_although_it_joins_a_persons_turn(box):
    box.script(Reply("ONE"), Reply(use("Read", file_path="none"), gate=(gate := threading.Event())), Reply("BOTH"))
    running = box.start("-p", "--name", "chat", *LIVE)
    turn(running, "first")
    box.run("send", "--session", "chat", "a word from me")
    box.model.wait_for_requests(2)
    running.send(user("second"))
    reaches(box, "chat", queued=1)
    gate.set()
    assert (running.until("result")["result"], running.finish()[:2]) == ("BOTH", (0, ""))


@pytest.mark.thorough
def test_a_call_on_a_standby_is_a_run_too(box):
    box.env.update(PTY_CLAUDE_STANDBY="1", PTY_CLAUDE_ON_INPUT="wait")
    box.run("-p", "warm up")
    wait_until(lambda: "ready" in box.run("standby", "list").stdout)
    assert box.json("sessions", "--runs", "--json") == []
    box.script(touch("made"))
    running = box.start("-p", "go", stdin=subprocess.DEVNULL)
    (asked,) = wait_until(lambda: [each for each in box.json("sessions", "--runs", "--json") if each["options"]])
    assert asked["pid"] != running.process.pid
    assert select(box, asked["sessionId"], "Yes")["text"] == "OK"
    assert (running.finish()[:2], box.files()) == ((0, "OK\n"), ["made"])
