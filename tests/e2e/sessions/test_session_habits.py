"""What people type out of habit, and claude's own flags on `prompt`."""

import json
import signal
import subprocess

import pytest

from pty_claude._testing.model import Reply, use
from tests.e2e.lasting import AUTO, begin, held, prompts, say, status, touch
from tests.harness import wait_until


def names_in_claudes_list(box):
    return [each["name"] for each in json.loads(box.execute([box.claude, "agents", "--json"]).stdout)]


def make_repository(box):
    box.trust()
    box.execute(["sh", "-c", "git init -q . && git -c user.name=a -c user.email=a@b commit -q --allow-empty -m first"])


def folder_of_its_shell(box, session):
    box.script(Reply(use("Bash", command="pwd")))
    say(box, session, "where?")
    events = map(json.loads, box.run("watch", session, "--no-follow").stdout.splitlines())
    return [each["text"] for each in events if each["type"] == "tool_result"][-1]


@pytest.mark.since("2.1.288")
def test_a_named_job_in_a_worktree_is_listed_stopped_and_resumed_there(box):
    make_repository(box)
    box.script(touch("made"))
    session = box.json("prompt", "--json", "-n", "my job", "--allowedTools", "Bash", "-w", "Make it")["sessionId"]
    (tree,) = box.path(".claude/worktrees").iterdir()
    assert (tree / "made").exists()
    assert names_in_claudes_list(box) == ["my job"]
    assert box.run("ls").stdout == box.run("session", "list").stdout == box.run("sessions").stdout != ""
    assert "> Make it" in box.run("logs", "my job").stdout
    assert box.run("stop", "my job").stdout == f"closed {session}\n"
    assert folder_of_its_shell(box, "my job") == str(tree)
    assert (list(tree.parent.iterdir()), names_in_claudes_list(box)) == ([tree], ["my job"])
    assert box.run("rm", "my job").stdout == f"removed {session}\n"


@pytest.mark.thorough
@pytest.mark.since("2.1.288")
def test_a_worktree_outlasts_a_clear_but_is_not_entered_again_once_it_was_left(box):
    make_repository(box)
    begin(box, "a", "-w", "--allowedTools=ExitWorktree")
    (tree,) = box.path(".claude/worktrees").iterdir()
    say(box, "a", "/clear")
    box.run("stop", "a")
    assert folder_of_its_shell(box, "a") == str(tree)
    box.script(Reply(use("ExitWorktree", action="keep")))
    say(box, "a", "leave")
    box.run("stop", "a")
    assert folder_of_its_shell(box, "a") == str(box.project)


def test_no_habit_reaches_the_model_or_another_programs_sessions(box):
    assert box.run("help").stdout == box.run("--help").stdout
    assert "--allowedTools" in box.run("help", "prompt").stdout
    for line in ("sesions", "list the files", "stop"):
        done = box.run(*line.split())
        assert (done.returncode, "add -p" in done.stderr) == (2, True)
    done = box.run("stop", "theirs")
    assert (done.returncode, "session not found: theirs" in done.stderr, "`claude stop`" in done.stderr) == (
        1,
        True,
        True,
    )
    assert box.model.requests == []


def interrupted(running):
    running.process.send_signal(signal.SIGINT)
    code, out, err = running.finish()
    assert (code, out) == (130, "")
    return err


def test_ctrl_c_says_what_goes_on(box):
    gate = held(box)
    first = box.start("prompt", AUTO, "--name", "a", "go", stdin=subprocess.DEVNULL)
    box.model.wait_for_requests()
    session = status(box, "a")["sessionId"]
    said = interrupted(first)
    assert all(each in said for each in ("The job goes on", f"pty-claude wait {session}", f"interrupt {session}"))
    second = box.start("prompt", "--session", "a", "later", stdin=subprocess.DEVNULL)
    waiting = wait_until(lambda: box.json("queue", "a", "--json")[1:])[0]
    assert f"pty-claude queue {session} --drop {waiting['id']}" in interrupted(second)
    gate.set()
    assert (box.run("wait", "a").returncode, prompts(box)) == (0, ["go", "later"])


@pytest.mark.thorough
def test_ctrl_c_does_not_say_so_of_a_prompt_that_was_not_sent(box):
    held(box)
    begin(box, "a", verb="send")
    running = box.start("prompt", "--session", "a", "--model", "haiku", "later", stdin=subprocess.DEVNULL)
    running.process.stderr.readline()  # the session's id
    said = interrupted(running)
    assert ("goes on" in said, "neither running nor queued" in said) == (False, True)


@pytest.mark.thorough
@pytest.mark.needs("hooks_module")
def test_a_new_name_reaches_a_claude_code_that_runs(box):
    session = box.json("prompt", "--json", AUTO, "go")["sessionId"]
    for name in ("first", "second one"):
        say(box, session, "--name", name, "again")
        wait_until(lambda name=name: names_in_claudes_list(box) == [name], f"the name {name}")
