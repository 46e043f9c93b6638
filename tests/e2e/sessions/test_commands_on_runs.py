"""The commands' side of runs: the list, the history, reports and completion, here and through a daemon."""

import json
import re
import time
from datetime import UTC, datetime, timedelta

import pytest

import pty_claude
from pty_claude._testing.account import Account, usage_limit
from pty_claude._testing.model import Reply
from tests.e2e.http_daemon import Daemon
from tests.e2e.lasting import AUTO, Window, begin, held, status, touch
from tests.e2e.runs.calls import call, reaches, result_of


def test_a_run_is_listed_only_for_those_who_ask_and_is_left_alone(box):
    box.script(touch("denied"))
    gate = held(box)
    running = call(box, "night")
    box.model.wait_for_requests(2)
    run = reaches(box, "night", "working")
    window = Window(box, "sessions", columns=80)
    assert window.finish() == 0
    assert re.search(r"night +\(run\) go +working", window.display.text)
    assert (box.run("sessions").stdout, box.json("sessions", "--json")) == ("", [])
    assert box.run("sessions", "--runs").stdout.split()[:2] == [run["sessionId"], "working"]
    assert box.run("completion", "zsh", "--", "pty-claude", "status", "").stdout == "words\nnight\n"
    assert box.json("sessions", "close", "--all", "--json") == box.json("sessions", "close", "--cwd=.", "--json") == []
    assert "no session to continue" in box.run("prompt", "-c", "more").stderr
    assert "--take" in box.run("attach", "night", stdin="typed\n").stderr

    box.write("report.json", "an older one").chmod(0o644)
    assert "can show the conversation" in box.run("report", "night", "report.json").stderr
    assert box.path("report.json").stat().st_mode & 0o777 == 0o600
    assert json.loads(box.path("report.json").read_text())["status"]["state"] == "working"
    assert box.json("report", "night")["screens"]

    gate.set()
    assert result_of(running)["result"] == "slow answer"
    assert box.run("sessions", "--runs").stdout == ""
    _, row, total = box.run("sessions", "--runs", "--since", "12h").stdout.splitlines()
    assert re.fullmatch(rf"{run['sessionId']}  done +\S+Z +\d+\S+ +2 +(\$[\d.]+|-) +1  night  {box.project}", row)
    assert re.fullmatch(r"Total: 1 run, \S+, 2 turns, .*, 1 denial", total)
    since = datetime.now(UTC) - timedelta(hours=1)
    (found,) = pty_claude.list_sessions(runs=True, since=since, env=box.env)
    assert (found.kind, found.state, found.run_id, found.denials) == ("run", "done", run["runId"], 1)
    assert (found.exit_code, found.ended_at > since, pty_claude.list_sessions(env=box.env)) == (0, True, [])


@pytest.mark.thorough
def test_continuing_a_folders_session_does_not_steer_a_run_that_has_resumed_it(box):
    session = begin(box, "a")["sessionId"]
    box.run("stop", "a")
    gate = held(box)
    running = call(box, "borrower", "--resume", session)
    box.model.wait_for_requests(2)
    assert "is working on session" in box.run("send", "-c", "more").stderr
    assert box.json("sessions", "close", "--all", "--json") == []
    gate.set()
    assert "pty_claude_interventions" not in result_of(running)


@pytest.mark.thorough
def test_a_daemons_run_is_reached_by_any_name(box):
    name = "../ci/job #1?"
    box.script(touch("made"))
    with Daemon(box) as daemon:
        remote = ("--connect", daemon.address)
        running = call(box, name, "--on-input", "wait")
        run = reaches(box, name, "permission")
        assert box.json("status", name, "--json", *remote)["runId"] == run["runId"]
        assert (box.run("sessions", *remote).stdout, len(box.json("sessions", "--runs", "--json", *remote))) == ("", 1)
        assert box.json("report", name, *remote)["status"]["state"] == "permission"
        box.env["PTY_CLAUDE_WAIT_FOR_RESET"] = "1"  # which is not for somebody else's run
        answered = box.run("prompt", "--session", name, "--select", "1", *remote)
        assert (answered.stdout, answered.stderr) == ("OK\n", f"session: {run['sessionId']}\n")
        result_of(running)
        assert box.run("last", name, *remote).stdout == "OK\n"
        assert name in box.run("sessions", "--runs", "--since", "1h", *remote).stdout
        assert "session not found" in box.run("status", "other/name", *remote).stderr


@pytest.mark.thorough
def test_a_run_is_answered_line_by_line_and_on_its_screen(box):
    box.script(touch("made"))
    running = call(box, "a", "--on-input", "wait")
    reaches(box, "a", "permission")
    assert "Answer with: pty-claude prompt --session" in box.run("status", "a").stderr
    window = Window(box, "attach", "a", "--take")
    window.shows("Do you want to proceed?")
    window.process.write(b"\x1d")
    assert window.finish() == 0
    assert box.run("attach", "a", "--take", stdin="1\n").stdout.endswith("OK\n")
    assert (result_of(running)["result"], box.files()) == ("OK", ["made"])


@pytest.mark.thorough
@pytest.mark.since("2.1.332")
@pytest.mark.parametrize("how", ["flag", "variable", "retry", "python", "python's retry", "ask"])
def test_each_way_to_wait_for_a_reset(box, how):
    Account(box)
    where = {"cwd": box.project, "env": box.env}
    if "retry" in how:
        box.script(Reply(status=400))
        assert box.run("prompt", AUTO, "--name", "a", "go").returncode == 1
    box.script(usage_limit("five_hour", int(time.time()) + 3600))
    if how == "ask":
        with pytest.raises(TimeoutError):
            pty_claude.ask("go", wait_for_reset=True, timeout=8, **where)
        return
    if how == "python":
        pty_claude.Session(name="a", auto_accept_startup_prompts=True, **where).send("go", wait_for_reset=True)
    elif how == "python's retry":
        with pytest.raises(TimeoutError):
            pty_claude.Session("a", env=box.env).retry(wait_for_reset=True, timeout=0.1)
    elif how == "retry":
        assert box.run("retry", "--wait-for-reset", "a", "--timeout", "100").returncode == 124
    else:
        box.env["PTY_CLAUDE_WAIT_FOR_RESET"] = "1" if how == "variable" else "0"
        begin(box, "a", *(["--wait-for-reset"] if how == "flag" else []), verb="send")
    assert reaches(box, "a", "limited")["turnInProgress"]
    assert pty_claude.Session("a", env=box.env).status().resets_at.timestamp() == status(box, "a")["resetsAt"]


def test_a_wrong_value_of_the_variable_is_refused(box):
    box.env["PTY_CLAUDE_WAIT_FOR_RESET"] = "maybe"
    assert "must be 1 or 0" in box.run("prompt", "go").stderr
    assert box.json("sessions", "--json") == []
