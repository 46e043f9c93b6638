"""Sessions that earlier releases have stored, or still run, under today's commands."""

import json
import os
import shutil
import signal
import subprocess

import pytest

from pty_claude._testing.model import Reply
from tests.e2e.lasting import AUTO, folder, held, prompts, say, status, touch
from tests.harness import lines, wait_until
from tests.releases import ROOT

RELEASES = ("93f9d7f", "df0df83")
pytestmark = pytest.mark.needs("hooks_module")


@pytest.fixture(params=RELEASES)
def old(box, request):
    """Runs a command of that release, and gives its JSON."""
    source = subprocess.run(["git", "archive", request.param, "pty_claude"], cwd=ROOT, capture_output=True, check=False)
    if source.returncode:
        pytest.skip("needs the repository's history")
    subprocess.run(["tar", "-xf", "-", "-C", box.root], input=source.stdout, check=True)

    def run(*arguments, code=0):
        done = box.execute(["env", f"PYTHONPATH={box.root}", *box.command, *arguments, "--json"])
        assert done.returncode == code, done.stderr
        return json.loads(done.stdout)

    return run


@pytest.mark.sample
def test_a_stored_session_opens_whole(box, old):
    box.script(touch("made"), Reply("done"))
    session = old("prompt", AUTO, "--model=haiku", "REMEMBER-ME")["sessionId"]
    reply = old("prompt", "--session", session, "--select", "1")
    old("sessions", "close", session)
    before, stored = old("status", session), lines((folder(box, reply) / "events.jsonl").read_text())
    now = status(box, session[:8])
    assert (before.items() <= now.items(), now["firstPrompt"], now["turns"]) == (True, "REMEMBER-ME", 1)
    assert lines(box.run("watch", session, "--no-follow").stdout) == stored
    assert box.json("wait", session, "--json")["totalCostUsd"] == now["totalCostUsd"] > 0
    assert box.run("prompt", "-c", "--name", "named", "again").stdout == "OK\n"
    assert ("REMEMBER-ME" in box.model.requests[-1], "haiku" in box.model.requests[-1].body["model"]) == (True, True)
    box.run("sessions", "close", session)
    assert old("last", session)["text"] == "OK"  # and the way back is open


@pytest.mark.thorough
def test_a_turn_that_failed_then_can_be_retried_now(box, old):
    box.script(Reply(status=400, always=True))
    session = old("prompt", AUTO, "migrate", code=1)["sessionId"]
    box.model.script.clear()
    assert (box.run("retry", session).stdout, prompts(box)[-1].endswith("migrate")) == ("OK\n", True)


@pytest.mark.sample("df0df83")
def test_an_idle_host_is_closed_and_the_session_resumes(box, old):
    session = old("prompt", AUTO, "REMEMBER-ME")["sessionId"]
    pid = status(box, session)["pid"]
    assert (box.run("wait", session).stdout, box.run("last", session).stdout) == ("OK\n", "OK\n")
    assert say(box, session, "again")["text"] == "OK"
    assert (status(box, session)["pid"] != pid, "REMEMBER-ME" in box.model.requests[-1]) == (True, True)


@pytest.mark.thorough
def test_a_busy_host_is_left_to_its_work(box, old):
    gate = held(box)
    session = old("send", AUTO, "go")["sessionId"]
    for words in (["prompt", "more"], ["send", "--queue", "more"], ["interrupt"], ["queue", "--clear"]):
        done = box.run(words[0], "--session", session, *words[1:])
        assert (done.returncode, "another release of pty-claude" in done.stderr, "busy" in done.stderr) == (
            1,
            True,
            True,
        )
    gate.set()
    assert box.run("wait", session).stdout == "slow answer\n"
    box.script(touch("never"))
    old("prompt", "--session", session, "ask")
    assert "another release" in box.run("wait", session, "--on-input", "deny").stderr


@pytest.mark.thorough
@pytest.mark.parametrize("mishap", ["stopped", "lost its folder"])
def test_its_host_is_closed_although_it_does_not_answer(box, old, mishap):
    session = old("prompt", AUTO, "go")["sessionId"]
    if mishap == "stopped":
        os.kill(status(box, session)["pid"], signal.SIGSTOP)
    else:
        shutil.rmtree(*box.our_temporary_files())
    assert box.run("sessions", "close", session, timeout=60).stdout == f"closed {session}\n"
    wait_until(lambda: not box.processes())
