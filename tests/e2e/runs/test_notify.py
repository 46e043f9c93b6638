"""PTY_CLAUDE_NOTIFY, and the states of a lasting session that it tells of."""

import os
import shlex
import signal
import time

import pytest

from pty_claude._testing.account import Account, usage_limit
from pty_claude._testing.model import Reply
from tests.e2e.lasting import AUTO, begin, held, prompts, say, status, touch
from tests.e2e.runs.calls import REFUSED, actions, call, reaches, result_of
from tests.harness import lines, picked, wait_until

pytestmark = pytest.mark.since("2.1.358")


@pytest.fixture
def told(box):
    """Waits for that many notifications, and gives each one's event and state."""
    log = box.write("~/told", "")
    box.env["PTY_CLAUDE_NOTIFY"] = f"cat >>{log}"

    def wait_for(count):
        wait_until(lambda: log.read_text().count("\n") >= count, f"{count} notifications")
        wait_for.last = lines(log.read_text())[-1]
        return [tuple(each) for each in picked(lines(log.read_text()), "event", "state")]

    return wait_for


def test_the_command_can_answer_the_run_and_neither_its_slowness_nor_its_failure_harms_it(box, told):
    answer = f"{shlex.join(box.command)} send --session job --select 1 </dev/null"
    box.env["PTY_CLAUDE_NOTIFY"] += f"; echo noise $PTY_CLAUDE_NOTIFY >&2; {answer} && exec sleep 600; exit 7"
    box.script(touch("made"), Reply("DONE"))
    code, out, err = call(box, "job", "--on-input", "wait", output=()).finish()
    assert (code, out, "noise" in err, box.files()) == (0, "DONE\n", False, ["made"])
    assert told(2) == [("needs_input", "permission"), ("ended", "done")]
    assert (told.last["name"], told.last["alive"], told.last["exitCode"]) == ("job", False, 0)
    failure = box.path("~/.pty-claude/notify-failure.txt")
    assert "exited with code 7\nnoise\n" in wait_until(lambda: failure.exists() and failure.read_text())


@pytest.mark.thorough
def test_a_run_that_fails_or_is_killed_is_told_of_once(box, told):
    box.script(REFUSED)
    result_of(call(box, "failing", prompt="FAIL"), code=1)
    assert told(1) == [("failed", "failed")]
    held(box)
    running = call(box, "killed")
    reaches(box, "killed", "working")
    running.process.kill()
    running.finish()
    assert (told(2)[1:], told.last["name"]) == ([("failed", "crashed")], "killed")


@pytest.mark.thorough
def test_a_run_sleeps_through_a_limit_by_the_variable(box, told):
    Account(box)
    box.env["PTY_CLAUDE_WAIT_FOR_RESET"] = "1"
    box.script(usage_limit("five_hour", resets_at := int(time.time()) + 15), Reply("AFTERWARDS"))
    running = call(box, "job", "--no-output-timeout", "8000")
    assert (told(1), told.last["resetsAt"] >= resets_at, told.last["alive"]) == ([("limited", "limited")], True, True)
    result = result_of(running)
    assert (result["result"], result["is_error"], actions(result)) == ("AFTERWARDS", False, [])
    assert (told(2)[1:], len(box.transcripts()), box.run("last", "job").stdout) == (
        [("ended", "done")],
        1,
        "AFTERWARDS\n",
    )


@pytest.mark.thorough
def test_a_sessions_queue_sleeps_through_a_limit_once_it_is_told_to(box, told):
    Account(box)
    box.script(usage_limit("five_hour", 2_000_000_000))
    assert box.run("prompt", AUTO, "--name", "s", "first").returncode == 1
    assert (told(1), status(box, "s")["resetsAt"]) == ([("limited", "limited")], 2_000_000_000)
    box.script(usage_limit("five_hour", int(time.time()) + 10), Reply("ONE"), Reply("TWO"))
    say(box, "s", "--wait-for-reset", "first", verb="send")
    say(box, "s", "--queue", "second", verb="send")
    reaches(box, "s", "limited", queued=1, queuePaused=False)
    assert (box.run("wait", "s").stdout, prompts(box)[-1]) == ("TWO\n", "second")
    assert told(3)[1:] == [("limited", "limited"), ("ended", "idle")]


def test_a_session_tells_a_success_a_failure_and_a_crash_apart(box, told):
    box.script(touch("made"), Reply("DONE"), REFUSED)
    begin(box, "s")
    say(box, "s", "--select", "1")
    assert (told(2), status(box, "s")["cause"]) == ([("needs_input", "permission"), ("ended", "idle")], None)
    box.run("prompt", "--session", "s", "FAIL")
    assert (told(3)[2:], "400" in status(box, "s")["cause"]) == ([("failed", "failed")], True)
    os.kill(box.claude_pid(), signal.SIGKILL)
    assert "killed by SIGKILL" in reaches(box, "s", "crashed", alive=False)["cause"]
    assert (told(4)[3:], "SIGKILL" in box.json("report", "s")["failure"]) == ([("failed", "crashed")], True)


@pytest.mark.thorough
def test_a_killed_host_is_a_crash_and_a_close_is_none(box, told):
    begin(box, "s")
    told(1)
    os.kill(status(box, "s")["pid"], signal.SIGKILL)
    assert (told(2)[1:], "killed" in reaches(box, "s", "crashed")["cause"]) == ([("failed", "crashed")], True)
    say(box, "s", "again")
    assert (told(3)[2:], status(box, "s")["state"]) == ([("ended", "idle")], "idle")
    box.run("sessions", "close", "s")
    wait_until(lambda: not box.processes())
    assert (len(told(3)), status(box, "s")["state"]) == (3, "closed")
