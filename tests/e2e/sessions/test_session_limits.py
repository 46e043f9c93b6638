"""What a session refuses to take, waits that nobody wants any more, and a registry on a disk that misbehaves."""

import asyncio
import json
import os
import socket
import subprocess
import threading

import pytest

import pty_claude
from pty_claude._sessions.client import actions as client
from pty_claude._sessions.store import prompt_queue, registry
from pty_claude._testing.model import Reply, use
from tests.e2e.http_daemon import Daemon, refusal
from tests.e2e.lasting import AUTO, begin, folder, prompts, say, status, touch
from tests.e2e.print_mode.test_input_limits import capped, sparse  # noqa: F401
from tests.faults import needs_preloading, on_nfs, on_small_disks
from tests.harness import PNG, wait_until
from tests.machine import needs_namespaces


@pytest.mark.sample
@pytest.mark.parametrize("words", [["prompt", "--stdin", "go"], ["prompt"], ["send"]], ids=" ".join)
@pytest.mark.parametrize("source", ["file", "device"])
def test_stdin_without_end(capped, words, source):  # noqa: F811
    with open(capped.path(sparse(capped, "huge")) if source == "file" else "/dev/zero") as stdin:
        code, _, said = capped.start(*words, stdin=stdin).finish()
    assert (code, said) == (1, "pty-claude: the text on stdin is larger than the limit of 10 MiB\n")
    assert capped.json("sessions", "--json") == []


@pytest.mark.sample
@pytest.mark.parametrize(
    "flag",
    [
        "--settings=pipe",
        "--mcp-config=pipe",
        "--agents=pipe",
        "--system-prompt-file=/dev/stdin",
        "--append-system-prompt-file=pipe",
    ],
)
def test_a_pipe_cannot_be_read_at_each_start(box, flag):
    os.mkfifo(box.path("pipe"))
    done = box.run("prompt", AUTO, f"--claude={flag}", "go")
    assert (done.returncode, "must be a regular file" in done.stderr) == (1, True)
    assert box.json("sessions", "--json") == []


@pytest.mark.thorough
def test_a_line_without_end_for_attach(box):
    begin(box, "a")
    with open("/dev/zero") as stdin:
        assert "limit of 10 MiB" in box.start("attach", "a", stdin=stdin).finish()[2]


def test_many_images_are_refused_before_all_are_read(capped):  # noqa: F811
    os.truncate(capped.write("large.png", PNG), 20 << 20)
    capped.write("small.png", PNG)
    assert "limit of 48 MiB" in capped.run("prompt", "go", *["--image=large.png"] * 50).stderr
    assert "at most 100 images" in capped.run("prompt", "go", *["--image=small.png"] * 101).stderr


def test_python_has_the_same_limits(box):
    session = pty_claude.Session(cwd=box.project, env=box.env)
    with pytest.raises(pty_claude.UsageError, match="limit of 10 MiB"):
        session.prompt("é" * (client.LONGEST_TEXT // 2 + 1))
    os.truncate(image := box.write("large.png", PNG), 64 << 20)
    with pytest.raises(pty_claude.UsageError, match="larger than the limit"):
        session.prompt("go", images=[image])
    assert not session.status().alive


@pytest.mark.sample
@pytest.mark.parametrize("value", ["nan", "inf", "-1", "1e99"])
def test_a_bad_idle_timeout_makes_no_session(box, value):
    done = box.run("prompt", f"--idle-timeout={value}", "go")
    assert (done.returncode, "idle timeout must be" in done.stderr) == (1, True)
    with pytest.raises(pty_claude.UsageError, match="idle timeout must be"):
        pty_claude.Session(idle_timeout=float(value), cwd=box.project, env=box.env)
    assert list(box.home.glob(".pty-claude/sessions/*")) == []


@pytest.mark.thorough
def test_a_full_queue_refuses_one_more(box):
    box.script(Reply(status=400, always=True))
    entry = registry.Entry(json.loads(box.run("prompt", AUTO, "--json", "go").stdout)["sessionId"], box.env)
    for number in range(prompt_queue.MOST_PROMPTS - 1):
        client.prompt(entry, str(number), wait=False, queue=True)
    assert "the queue is full" in box.run("send", "--session", entry.id, "--queue", "one more").stderr
    assert len(box.json("queue", entry.id, "--clear", "--json")) == prompt_queue.MOST_PROMPTS


@pytest.mark.thorough
def test_the_totals_of_a_long_journal_keep_up(box):
    box.script(Reply("word " * 10_000))
    reply = begin(box, "a", text='{"type":"turn_end"}')
    assert (status(box, "a")["turns"], (folder(box, reply) / "totals.json").exists()) == (1, True)
    say(box, "a", "again")
    assert (status(box, "a")["turns"], status(box, "a")["firstPrompt"]) == (2, '{"type":"turn_end"}')


def asks_later(box):
    """Script two requests for permission. The second comes once the returned event is set."""
    box.script(touch("first"), Reply(*touch("second").blocks, gate=(gate := threading.Event())))
    begin(box, "a")
    return gate


def is_left_to_ask(box, gate):
    gate.set()
    asked = box.json("wait", "a", "--json")
    with pytest.raises(subprocess.TimeoutExpired):  # a wait that lived on would deny it, and so end the turn
        box.run("watch", "a", "--no-follow", timeout=2)
    return status(box, "a")["requestId"] == asked["requestId"] is not None


@pytest.mark.thorough
@pytest.mark.parametrize("route", ["/sessions/a/wait", "/wait"])
def test_an_http_wait_ends_when_its_client_goes(box, route):
    gate = asks_later(box)
    body = json.dumps({"onInput": "deny", **({"sessions": ["a"]} if route == "/wait" else {})})
    with Daemon(box) as daemon:
        with socket.create_connection(("127.0.0.1", daemon.port)) as caller:
            head = f"Host: localhost\r\nAuthorization: Bearer {daemon.token}\r\nContent-Length: {len(body)}"
            caller.sendall(f"POST {route} HTTP/1.1\r\n{head}\r\n\r\n{body}".encode())
            box.model.wait_for_requests(2)  # so it has denied the first
        assert refusal(daemon.get("/sessions/a/last"))[0] == 404  # and the daemon has seen the hang-up
        assert is_left_to_ask(box, gate)


@pytest.mark.thorough
def test_cancelling_an_async_wait_ends_it(box):
    async def program():
        waiting = asyncio.create_task(pty_claude.AsyncSession("a", env=box.env).wait())
        await asyncio.sleep(0.2)
        waiting.cancel()
        await asyncio.wait([waiting])

    box.script(Reply(gate=threading.Event()))
    begin(box, "a", verb="send")
    box.model.wait_for_requests()
    before = set(threading.enumerate())
    asyncio.run(program())
    wait_until(lambda: set(threading.enumerate()) <= before, "the wait's threads to end")
    assert prompts(box) == ["go"]


@pytest.mark.thorough
@needs_namespaces
@pytest.mark.needs("hooks_module")
@pytest.mark.parametrize("folders", [[".pty-claude"], [".pty-claude", ".claude"]], ids=" and ".join)
def test_a_registry_that_fills_up_loses_no_paid_answer_and_takes_no_prompt(box, folders):
    box.write("fill", on_small_disks(box, *(box.home / name for name in folders)))
    box.script(Reply(use("Bash", command="sh fill")), Reply("word " * 2000 + "end"))
    ours = box.command[0]
    script = f"""
        {ours} prompt {AUTO} --name a --claude=--allowedTools=Bash go; echo "prompt: $?"
        {ours} wait a > /dev/null; echo "wait: $?"
        {ours} send --session a --queue more; echo "send: $?"
    """
    done = box.execute(["sh", "-c", script])
    assert done.stdout.endswith("word end\nprompt: 0\nwait: 1\nsend: 1\n")
    assert ("No space left" in done.stderr, str(box.home) in done.stderr, "more" in prompts(box)) == (True, True, False)


@pytest.mark.thorough
@needs_preloading
def test_a_registry_on_nfs(box):
    on_nfs(box)
    session = begin(box, "a")["sessionId"]
    box.run("sessions", "close", "a")
    box.oracle("elsewhere", "--resume", session)
    assert (say(box, "a", "--name", "b", "again")["text"], box.json("sessions", "--json")[0]["turns"]) == ("OK", 3)
    assert (box.run("sessions", "rm", "b").returncode, box.json("sessions", "--json")) == (0, [])
