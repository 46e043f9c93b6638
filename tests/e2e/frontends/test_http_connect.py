"""The session commands with --connect."""

import os
import select
import threading
import uuid

import pytest

from pty_claude._testing.model import Reply, use
from tests.e2e.http_daemon import Daemon
from tests.harness import PATIENCE_S, lines

TOUCH = Reply(use("Bash", command="touch made"))


@pytest.fixture
def daemon(box):
    """Afterwards the box's commands have an empty registry of their own, so all that they show is the daemon's."""
    box.env["PTY_CLAUDE_TOKEN"] = "secret"
    with Daemon(box) as made:
        box.env.update(HOME=str(box.root / "client"), NO_PROXY="")  # and HTTP_PROXY refuses everything
        made.connect = ("--connect", made.address)
        yield made


def start(box, daemon, verb="prompt", *flags):
    return box.json(verb, *daemon.connect, "--json", "--auto-accept-startup-prompts", *flags, "go")["sessionId"]


@pytest.mark.thorough
def test_prompt_status_last_and_sessions(box, daemon):
    box.write("sub/file", "")
    box.script(TOUCH, Reply("done"))
    flags = ("--cwd", "sub", "--model", "haiku", "--claude", "--append-system-prompt MARK", "--idle-timeout", "0")
    name = start(box, daemon, "prompt", *flags, "--debug", "--permission-mode", "default")
    assert ("haiku" in box.model.requests[0].body["model"], "MARK" in box.model.requests[0]) == (True, True)
    assert box.json("status", name, *daemon.connect, "--json") == daemon.get(f"/sessions/{name}/status").json()
    assert "has no complete answer yet" in box.run("last", name, *daemon.connect).stderr
    assert "input is pending" in box.run("prompt", *daemon.connect, "--session", name, "more").stderr
    assert box.run("prompt", *daemon.connect, "--session", name, "--select", "1").stdout == "done\n"
    assert box.path("sub/made").exists()
    assert box.run("last", name, *daemon.connect).stdout == "done\n"
    assert name in box.run("sessions", *daemon.connect).stdout
    assert box.json("sessions", "--json") == box.json("sessions", *daemon.connect, "--json", "--cwd", ".") == []
    assert box.run("sessions", "close", "--cwd", "sub", *daemon.connect).stdout == f"closed {name}\n"
    assert box.run("sessions", "close", name, *daemon.connect).stdout == f"already closed {name}\n"


def test_send_watch_and_interrupt(box, daemon):
    box.script(Reply("never", gate=threading.Event()))
    name = start(box, daemon, "send")
    following, one_turn = (box.start("watch", name, *daemon.connect, *flags) for flags in ([], ["--no-follow"]))
    one_turn.until("user_message")
    box.model.wait_for_requests()
    assert box.run("interrupt", name, *daemon.connect).stdout == "interrupted\n"
    assert one_turn.until("turn_end") == following.until("turn_end")
    assert one_turn.finish() == (0, "", "")
    assert lines(box.run("watch", name, *daemon.connect, "--no-follow").stdout) == following.seen
    daemon.stop()
    code, _, said = following.finish()
    assert (code, "lost the daemon" in said) == (1, True)


@pytest.mark.thorough
def test_attach_reads_lines(box, daemon):
    box.script(Reply("one"), TOUCH, Reply("done"))
    said = box.run("attach", start(box, daemon), *daemon.connect, stdin="make it\n1\n").stdout
    assert ("1. Yes" in said, said.endswith("done\n"), box.files()) == (True, True, ["made"])


@pytest.mark.thorough
def test_a_prompt_waits_behind_a_startup_dialog(box, daemon):
    asked = box.json("prompt", *daemon.connect, "--json", "the words")
    yes = next(str(option["number"]) for option in asked["options"] if "Yes" in option["label"])
    assert box.run("prompt", *daemon.connect, "--session", asked["sessionId"], "--select", yes).stdout == "OK\n"
    assert box.model.requests[0].prompt == "the words"


@pytest.mark.thorough
def test_progress_shows_on_a_terminal(box, daemon):
    box.script(Reply(use("Bash", command="echo hi")), Reply("done"))
    ours, theirs = os.openpty()
    with open(ours, "rb", 0) as terminal, open(theirs, "wb") as stderr:
        process = box.start("prompt", *daemon.connect, "--auto-accept-startup-prompts", "go", stderr=stderr).process
        shown = b""
        while "● Bash".encode() not in shown:
            assert select.select([terminal], [], [], PATIENCE_S)[0], shown
            shown += terminal.read(1 << 16)
        assert (process.communicate(timeout=PATIENCE_S)[0], process.returncode) == (b"done\n", 0)


def test_refusals_name_their_cause(box, daemon):
    for words, cause in (
        (["last", str(uuid.UUID(int=7))], "session not found"),
        (["watch", str(uuid.UUID(int=7))], "session not found"),
        (["status", "../../etc"], "session not found"),
        (["prompt", "--cwd", "nowhere", "go"], "no such folder"),
        (["prompt", "--claude", "--print --verbose", "go"], "no meaning in a lasting session"),
        (["prompt", "--backend", "tmux", "go"], "cannot go with --connect"),
    ):
        done = box.run(*words, *daemon.connect)
        assert (done.returncode, cause in done.stderr) == (1, True), done.stderr
    assert daemon.get("/sessions").json() == []
    assert "larger than" in box.run("prompt", *daemon.connect, stdin="x" * (9 << 20)).stderr
    for address in ("", "127.0.0.1", f"http://{daemon.address}", "127.0.0.1:65536"):
        assert "takes HOST:PORT" in box.run("sessions", "--connect", address).stderr
    assert "does not answer as" in box.run("sessions", "--connect", box.model.url.removeprefix("http://")).stderr
    box.env["PTY_CLAUDE_TOKEN"] = "wrong"
    assert "we sent the one in PTY_CLAUDE_TOKEN" in box.run("sessions", *daemon.connect).stderr
    unreachable = box.env["HTTP_PROXY"].removeprefix("http://")  # the box's own closed port
    assert "cannot reach a daemon" in box.run("sessions", "--connect", unreachable).stderr
    del box.env["PTY_CLAUDE_TOKEN"]
    assert "no token: set PTY_CLAUDE_TOKEN" in box.run("sessions", *daemon.connect).stderr


@pytest.mark.thorough
def test_the_generated_token_is_found(box):
    with Daemon(box) as daemon:
        assert box.json("sessions", "--json", "--connect", daemon.address) == []
