"""Sessions that the first release has stored, or still runs, under today's commands."""

import json
import os
import shutil
import signal
import subprocess

import pytest

import pty_claude
from pty_claude._testing.model import USAGE, Reply
from tests.e2e.lasting import AUTO, Window, folder, held, prompts, say, status, touch
from tests.harness import lines, wait_until
from tests.releases import ROOT

FIRST_RELEASE = "93f9d7f"
pytestmark = pytest.mark.needs("hooks_module")


@pytest.fixture
def old(box):
    """Runs a command of that release, and gives its JSON."""
    source = subprocess.run(["git", "archive", FIRST_RELEASE, "pty_claude"], cwd=ROOT, capture_output=True, check=False)
    if source.returncode:
        pytest.skip("needs the repository's history")
    subprocess.run(["tar", "-xf", "-", "-C", box.root], input=source.stdout, check=True)

    def run(*arguments):
        done = box.execute(["env", f"PYTHONPATH={box.root}", *box.command, *arguments, "--json"])
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


def test_a_stored_session_opens_whole(box, old):
    box.script(touch("made"), Reply("done"))
    session = old("prompt", AUTO, "--model=haiku", "REMEMBER-ME")["sessionId"]
    reply = old("prompt", "--session", session, "--select", "1")
    old("sessions", "close", session)
    before, stored = old("status", session), lines((folder(box, reply) / "events.jsonl").read_text())
    assert "requestId" not in before
    now = status(box, session[:8])
    assert (before.items() <= now.items(), now["firstPrompt"], now["turns"]) == (True, "REMEMBER-ME", 1)
    assert lines(box.run("watch", session, "--no-follow").stdout) == stored
    assert box.json("wait", session, "--json")["totalCostUsd"] == now["totalCostUsd"] > 0
    assert box.run("prompt", "-c", "--name", "named", "again").stdout == "OK\n"
    assert ("REMEMBER-ME" in box.model.requests[-1], "haiku" in box.model.requests[-1].body["model"]) == (True, True)
    assert old("last", session)["text"] == "OK"  # and the way back is open


def test_a_running_host_answers_the_new_commands(box, old):
    pid = old("status", old("prompt", AUTO, "go")["sessionId"])["pid"]
    reply = box.json("prompt", "--json", "-c", "--name", "a", "--model", "haiku", "--permission-mode", "default", "hi")
    assert (reply["usage"]["output_tokens"], reply["totalCostUsd"] > 0) == (USAGE["output_tokens"], True)
    assert "haiku" in box.model.requests[-1].body["model"]

    gate = held(box)
    assert box.run("prompt", "--session", "a", "--timeout", "500", "slow").returncode == 124
    say(box, "a", "--queue", "queued", verb="send")
    gate.set()
    assert (box.run("wait", "a").stdout, prompts(box)[-2:]) == ("OK\n", ["slow", "queued"])

    box.script(touch("first"), touch("second"), touch("third"), Reply("done"))
    answer = ("--select", "1", "--request", say(box, "a", "touch")["requestId"])
    assert say(box, "a", *answer)["requestId"] == status(box, "a")["requestId"] != answer[-1]
    assert "has been answered" in box.run("prompt", "--session", "a", *answer).stderr
    assert (box.run("wait", "a", "--on-input", "deny").stdout, box.files()) == ("done\n", ["first"])

    box.script(touch("fourth"), Reply("denied"))
    assert pty_claude.Session("a", on_input="deny", env=box.env).prompt("try").text == "denied"
    assert "cannot deny by itself" in box.run("send", "--session", "a", "--on-input", "deny", "x").stderr
    Window(box, "sessions").shows("idle")
    assert status(box, "a")["pid"] == pid

    held(box)
    running = box.start("prompt", "--session", "a", "LAST")
    wait_until(lambda: "LAST" in prompts(box))
    box.run("sessions", "rm", "a")
    code, _, said = running.finish()
    assert (code, "was closed" in said) == (1, True)


@pytest.mark.parametrize("mishap", ["stopped", "lost its folder"])
def test_its_host_is_closed_although_it_does_not_answer(box, old, mishap):
    session = old("prompt", AUTO, "go")["sessionId"]
    if mishap == "stopped":
        os.kill(status(box, session)["pid"], signal.SIGSTOP)
    else:
        shutil.rmtree(*box.our_temporary_files())
    assert box.run("sessions", "close", session, timeout=60).stdout == f"closed {session}\n"
    wait_until(lambda: not box.processes())
