"""A prompt that was acknowledged is sent once or reported, whatever fails."""

import asyncio
import json
import os
import signal
import threading

import pytest

import pty_claude
from pty_claude._testing.account import SOON, Account, usage_limit
from pty_claude._testing.model import Reply, use
from tests.e2e.http_daemon import Daemon, refusal
from tests.e2e.lasting import AUTO, begin, folder, held, prompts, say, status
from tests.harness import PNG, hook, lines, wait_until


def enqueue(box, *texts):
    return [say(box, "a", "--queue", text, verb="send") for text in texts][-1]


def queued(box):
    return [(each["text"], each["state"]) for each in box.json("queue", "a", "--json")]


def unsent(box):
    events = lines(box.run("watch", "a", "--no-follow").stdout)
    return [event["unsentPrompt"] for event in events if "unsentPrompt" in event]


def fail_with_a_queue(box):
    """Gives the reply that fails each request until it is taken out of the script."""
    box.script(failure := Reply(status=400, always=True, when="migrate", gate=(gate := threading.Event())))
    begin(box, "a", verb="send", text="migrate")
    enqueue(box, "changelog", "release")
    gate.set()
    done = box.run("wait", "a")
    assert (done.returncode, "API Error: 400" in done.stdout, "paused, with 2 unsent" in done.stderr) == (1, True, True)
    box.model.script.remove(failure)


def distinct(box):
    """Claude Code repeats a request that fails."""
    return list(dict.fromkeys(prompts(box)))


def test_a_failed_turn_pauses_the_queue_until_it_is_retried(box):
    fail_with_a_queue(box)
    assert queued(box) == [("migrate", "failed"), ("changelog", "paused"), ("release", "paused")]
    found = status(box, "a")
    assert (found["queued"], found["queuePaused"], found["turnInProgress"]) == (2, True, False)
    assert (box.run("last", "a").returncode, distinct(box)) == (1, ["migrate"])
    box.model.otherwise, before = lambda request: Reply(f"to {request.prompt}"), len(box.model.requests)
    assert box.run("retry", "a").stdout == "to migrate\n"
    assert (box.run("wait", "a").stdout, prompts(box)[before:]) == ("to release\n", ["migrate", "changelog", "release"])
    assert (queued(box), list((folder(box, found) / "prompts").iterdir())) == ([], [])
    assert "nothing to retry" in box.run("retry", "a").stderr


@pytest.mark.thorough
def test_a_prompt_that_is_queued_after_the_failure_is_held_too(box):
    box.script(Reply(status=400, always=True, when="migrate"))
    box.run("prompt", AUTO, "--name", "a", "migrate")
    assert enqueue(box, "changelog")["queuePaused"]
    assert (box.run("wait", "a").returncode, distinct(box)) == (1, ["migrate"])


@pytest.mark.thorough
def test_a_plain_prompt_passes_the_pause_and_does_not_lift_it(box):
    fail_with_a_queue(box)
    asked = box.run("prompt", "--session", "a", "why did it fail?")
    assert (asked.returncode, asked.stdout, "paused" in asked.stderr) == (0, "OK\n", True)
    done = box.run("wait", "a")
    assert (done.returncode, done.stdout.startswith("The queue is paused. API Error: 400")) == (1, True)
    assert [state for _, state in queued(box)] == ["failed", "paused", "paused"]


@pytest.mark.thorough
def test_a_plain_prompt_settles_a_failure_that_holds_up_nothing(box):
    box.script(Reply(status=400, always=True, when="migrate"))
    box.run("prompt", AUTO, "--name", "a", "migrate")
    box.model.script.clear()
    say(box, "a", "do it by hand")
    assert (box.run("wait", "a").returncode, queued(box)) == (0, [])


@pytest.mark.thorough
def test_a_client_that_waits_behind_the_failure_is_told(box):
    box.script(Reply(status=400, always=True, gate=(gate := threading.Event())))
    begin(box, "a", verb="send", text="migrate")
    behind = box.start("prompt", "--session", "a", "changelog")
    behind.process.stdin.close()
    wait_until(lambda: status(box, "a")["queued"])
    gate.set()
    assert (behind.process.wait(), b"was not sent" in behind.process.stderr.read()) == (1, True)
    assert (queued(box)[-1], distinct(box)) == (("changelog", "paused"), ["migrate"])


@pytest.mark.thorough
@pytest.mark.since("2.1.358")
def test_a_usage_limit_spares_the_rest_of_the_queue(box):
    Account(box)
    box.script(Reply(use("Bash", command="echo hi"), gate=(gate := threading.Event())), usage_limit("five_hour"))
    begin(box, "a", verb="send", text="migrate")
    enqueue(box, "changelog")
    gate.set()
    reply = json.loads(box.run("wait", "a", "--json").stdout)
    assert (reply["resetsAt"], reply["queued"], "changelog" in prompts(box)) == (SOON, 1, False)


@pytest.mark.thorough
def test_a_limit_of_the_sessions_own_pauses_it_as_well(box):
    box.script(Reply(use("Bash", command="echo hi"), gate=(gate := threading.Event())))
    begin(box, "a", "--claude=--max-turns=1", verb="send")
    enqueue(box, "changelog")
    gate.set()
    assert (box.run("wait", "a").returncode, queued(box)) == (1, [("go", "failed"), ("changelog", "paused")])


@pytest.mark.thorough
def test_an_interrupt_does_not(box):
    held(box)
    begin(box, "a", verb="send")
    box.model.wait_for_requests()
    enqueue(box, "next")
    box.run("interrupt", "a")
    assert (box.run("wait", "a").stdout, prompts(box)) == ("OK\n", ["go", "next"])


@pytest.mark.sample
@pytest.mark.parametrize("mishap", ["host killed", "claude killed", "closed"])
def test_the_queue_outlives_its_host_and_work_that_has_begun_is_not_repeated(box, mishap):
    box.script(Reply(use("Bash", command="echo x >> ran")))
    held(box)
    begin(box, "a", "--claude=--allowedTools=Bash", verb="send", text="migrate")
    box.model.wait_for_requests(2)
    wait_until(lambda: "tool_result" in (folder(box, status(box, "a")) / "events.jsonl").read_text())
    say(box, "a", "--queue", "--image", str(box.write("~/a.png", PNG)), "changelog", verb="send")
    if mishap == "closed":
        box.run("sessions", "close", "a")
    else:
        os.kill(status(box, "a")["pid"] if mishap == "host killed" else box.claude_pid(), signal.SIGKILL)
    assert (box.run("wait", "a").returncode, box.run("last", "a").returncode) == (1, 1)
    assert queued(box) == [("migrate", "failed"), ("changelog", "paused")]
    assert (box.run("retry", "a").returncode, box.run("wait", "a").returncode) == (0, 0)
    carry_on, changelog = box.model.requests[2:]
    assert ("was cut short" in carry_on.prompt, carry_on.prompt.endswith("migrate")) == (True, True)
    assert ("changelog" in changelog.prompt, "image" in [block["type"] for block in changelog.newest]) == (True, True)
    assert (unsent(box), box.path("ran").read_text()) == (["changelog"], "x\n")


@pytest.mark.thorough
@pytest.mark.parametrize("victim", ["host", "claude"])
def test_a_death_while_a_queued_prompt_is_being_entered_fails_the_wait(box, victim):
    stalls = "grep -q second && [ ! -e entering ] && touch entering && sleep 60; true"
    box.write("~/.claude/settings.json", hook("UserPromptSubmit", stalls))
    gate = held(box, "first answer")
    begin(box, "a", verb="send")
    enqueue(box, "second")
    gate.set()
    wait_until(box.path("entering").exists)
    os.kill(status(box, "a")["pid"] if victim == "host" else box.claude_pid(), signal.SIGKILL)
    done = box.run("wait", "a")
    assert done.stdout.startswith("The queue is paused" if victim == "host" else "A prompt was not sent")
    assert (done.returncode, box.run("last", "a").returncode) == (1, 1)
    assert (queued(box), prompts(box)) == ([("second", "failed")], ["go"])
    assert (box.run("retry", "a").stdout, prompts(box), unsent(box)) == ("OK\n", ["go", "second"], ["second"])


@pytest.mark.thorough
@pytest.mark.parametrize("alive", [True, False])
def test_prompts_are_listed_and_dropped(box, alive):
    fail_with_a_queue(box)
    if not alive:
        box.run("sessions", "close", "a")
    failed, changelog, _ = (line.split()[0] for line in box.run("queue", "a").stdout.splitlines())
    assert "has no prompt nope" in box.run("queue", "a", "--drop", failed, "--drop", "nope").stderr
    dropped = box.json("queue", "a", "--drop", failed, "--drop", changelog, "--json")
    assert ([each["text"] for each in dropped], queued(box)) == (["migrate", "changelog"], [("release", "paused")])
    assert (status(box, "a")["alive"], box.run("wait", "a").returncode) == (alive, 1)
    assert (box.run("retry", "a").returncode, distinct(box)) == (0, ["migrate", "release"])


@pytest.mark.thorough
def test_a_waiting_prompt_can_be_dropped_and_a_running_one_cannot(box):
    gate = held(box)
    begin(box, "a", verb="send")
    enqueue(box, "second", "third")
    assert "interrupt its turn" in box.run("queue", "a", "--drop", box.json("queue", "a", "--json")[0]["id"]).stderr
    assert [each["text"] for each in box.json("queue", "a", "--clear", "--json")] == ["second", "third"]
    gate.set()
    assert (box.run("wait", "a").stdout, prompts(box)) == ("slow answer\n", ["go"])


@pytest.mark.thorough
def test_last_is_of_the_latest_turn_alone(box):
    begin(box, "a")
    gate = held(box)
    say(box, "a", "slow", verb="send")
    assert box.run("last", "a").returncode == 1
    box.run("interrupt", "a")
    assert (box.run("last", "a").returncode, pty_claude.Session("a", env=box.env).last()) == (1, None)
    gate.set()
    say(box, "a", "again")
    assert box.run("last", "a").stdout == "OK\n"


def test_a_prompt_that_cannot_be_stored_is_not_acknowledged(box):
    stored = folder(box, begin(box, "a")) / "prompts"
    stored.rmdir()
    stored.write_text("")
    done = box.run("send", "--session", "a", "--queue", "lost")
    assert (done.returncode, "could not be stored" in done.stderr) == (1, True)
    stored.unlink()
    assert (say(box, "a", "again")["text"], prompts(box)) == ("OK", ["go", "again"])


@pytest.mark.thorough
def test_the_queue_in_python(box):
    async def program():
        session = pty_claude.AsyncSession("a", env=box.env)
        dropped = await session.drop((await session.queued())[1].id)
        return dropped[0].text, (await session.retry()).text, (await session.wait()).queued

    fail_with_a_queue(box)
    session = pty_claude.Session("a", env=box.env)
    with pytest.raises(pty_claude.ClaudeError, match="API Error"):
        session.wait()
    assert (session.status().queue_paused, session.queued()[0].state) == (True, "failed")
    assert (asyncio.run(program()), distinct(box)) == (("changelog", "OK", 0), ["migrate", "release"])


@pytest.mark.thorough
def test_the_queue_over_http(box):
    fail_with_a_queue(box)
    with Daemon(box) as daemon:
        assert (daemon.post("/sessions/a/wait").json()["queued"], daemon.get("/sessions/a/last").status_code) == (
            2,
            404,
        )
        assert refusal(daemon.post("/sessions/a/drop")) == (400, "give either `prompts` or `all`")
        changelog = daemon.get("/sessions/a/queue").json()[1]["id"]
        assert "changelog" in box.run("queue", "a", "--drop", changelog, "--connect", daemon.address).stdout
        assert box.run("retry", "a", "--connect", daemon.address).stdout == "OK\n"
        assert (daemon.post("/sessions/a/wait").json()["stopReason"], distinct(box)) == (
            "end_turn",
            ["migrate", "release"],
        )
        assert daemon.post("/sessions/a/retry").status_code == 409


@pytest.mark.thorough
@pytest.mark.parametrize("word", ["retry", "queue"])
def test_the_bare_word_stays_a_prompt(box, word):
    assert (box.run(word).stdout, prompts(box)) == ("OK\n", [word])
