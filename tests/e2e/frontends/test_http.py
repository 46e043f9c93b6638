"""What the daemon does."""

import contextlib
import signal
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import httpx
import jsonschema
import pytest

from pty_claude._frontends.http import app
from pty_claude._sessions.store.journal import Journal
from pty_claude._sessions.store.registry import Entry
from pty_claude._testing.model import FIRST_THOUGHT, Reply, use
from tests.e2e.http_daemon import Daemon, messages, refusal, through
from tests.harness import PATIENCE_S, lines, wait_until

EVENT_STREAM = {"Accept": "text/event-stream"}


@pytest.fixture
def daemon(box):
    with Daemon(box) as made:
        yield made


def test_the_document_describes_the_real_routes(daemon):
    document = daemon.get("/openapi.json").json()
    documented = {(path, method.upper()) for path, methods in document["paths"].items() for method in methods}
    assert documented == {(route.path, method) for route in app.create("t", [], 1).routes for method in route.methods}
    for schema in document["components"]["schemas"].values():
        jsonschema.Draft202012Validator.check_schema(schema)


def test_bodies_are_those_of_the_commands(box, daemon):
    box.script(Reply("one"), Reply("one"))
    name = str(uuid.uuid4())
    created = daemon.post("/sessions", json={"sessionId": name, "autoAcceptStartupPrompts": True})
    session = f"/sessions/{name}"
    assert (created.status_code, created.json()["alive"], created.json()["cwd"]) == (201, True, str(box.project))
    code, said = refusal(daemon.get(f"{session}/last"))
    assert (code, said.startswith(f"session {name} has no complete answer yet")) == (404, True)
    reply = daemon.prompt(session, "héllo\n\tthere")
    assert (reply["text"], box.model.requests[0].prompt) == ("one", "héllo\n\tthere")
    again = box.json("prompt", "--json", "--session", name, "again")
    assert {**reply, "totalCostUsd": again["totalCostUsd"]} == again
    assert daemon.get(f"{session}/last").json() == box.json("last", name, "--json")
    assert daemon.post(f"{session}/interrupt").json() == box.json("interrupt", name, "--json")
    assert daemon.delete(session).json() == {"sessionId": name, "closed": True}
    assert daemon.delete(session).json() == box.json("sessions", "close", name, "--json")
    assert daemon.get(f"{session}/status").json() == box.json("status", name, "--json")
    assert daemon.get("/sessions").json() == box.json("sessions", "--json")
    with daemon.watch(session, follow="false") as events:
        assert list(events) == lines(box.run("watch", name, "--no-follow").stdout)


@pytest.mark.thorough
def test_new_session_fields(box, daemon):
    box.write("sub/file", "")
    box.script(Reply(use("Bash", command="touch made")))
    elsewhere = daemon.create(start=False)
    session = daemon.create(
        cwd=str(box.path("sub")),
        model="haiku",
        permissionMode="acceptEdits",
        claudeArgs=["--append-system-prompt", "TWO WORDS"],
        debug=True,
    )
    reply = daemon.prompt(session, "go")
    assert box.path("sub/made").exists()
    assert "haiku" in box.model.requests[0].body["model"]
    assert "TWO WORDS" in box.model.requests[0]
    assert box.path(f"~/.pty-claude{session}/claude.log").exists()
    assert [each["sessionId"] for each in daemon.get("/sessions", params={"cwd": "sub"}).json()] == [reply["sessionId"]]
    assert not daemon.get(f"{elsewhere}/status").json()["alive"]


@pytest.mark.thorough
def test_an_idle_session_closes_and_resumes(box, daemon):
    session = daemon.create(idleTimeout=0.3, start=False)
    daemon.prompt(session, "REMEMBER-ME")
    wait_until(lambda: not daemon.get(f"{session}/status").json()["alive"])
    assert daemon.prompt(session, "again")["text"] == "OK"
    assert "REMEMBER-ME" in box.model.requests[-1]


def test_a_permission_is_selected(box, daemon):
    box.script(Reply(use("Bash", command="touch made")), Reply("done"))
    session = daemon.create()
    nothing_pending = (409, "no input is pending, so there is nothing to select")
    assert refusal(daemon.post(f"{session}/prompt", json={"select": 1})) == nothing_pending
    assert daemon.prompt(session, "go")["pendingInput"] == "permission"
    for route, headers in (("prompt", {}), ("send", {}), ("prompt", EVENT_STREAM)):
        status, said = refusal(daemon.post(f"{session}/{route}", json={"text": "more"}, headers=headers))
        assert (status, said[:16]) == (409, "input is pending")
    assert daemon.post(f"{session}/prompt", json={"select": 9}).status_code == 400
    assert box.files() == []
    assert daemon.prompt(session, select=1)["text"] == "done"
    assert box.files() == ["made"]


@pytest.mark.thorough
def test_a_startup_dialog_is_in_the_new_sessions_status(daemon):
    created = daemon.post("/sessions").json()
    session = f"/sessions/{created['sessionId']}"
    assert created["pendingInput"] == "question"
    daemon.prompt(session, select=next(each["number"] for each in created["options"] if "Yes" in each["label"]))
    assert daemon.prompt(session, "go")["text"] == "OK"


@pytest.mark.thorough
def test_send_and_interrupt(box, daemon):
    box.script(Reply("never", gate=threading.Event()), Reply("after"))
    session = daemon.create()
    assert daemon.post(f"{session}/send", json={"text": "go"}).json()["stopReason"] is None
    box.model.wait_for_requests()
    assert daemon.get(f"{session}/status").json()["turnInProgress"]
    assert daemon.post(f"{session}/interrupt").json()["interrupted"]
    with daemon.watch(session) as events:
        assert through("turn_end", events)[-1]["stopReason"] == "cancelled"
    assert daemon.prompt(session, "next")["text"] == "after"


def test_a_prompt_streams_its_progress(box, daemon):
    gate = threading.Event()
    box.script(Reply("the answer", gate=gate))
    with daemon.stream("POST", f"{daemon.create()}/prompt", json={"text": "go"}, headers=EVENT_STREAM) as response:
        stream = messages(response)
        assert next(stream)["data"]["type"] == "user_message"
        gate.set()
        *rest, reply = stream
    assert "".join(each["data"]["text"] for each in rest if each["event"] == "delta") == FIRST_THOUGHT + "the answer"
    assert (reply["event"], reply["data"]["text"]) == ("reply", "the answer")


def test_last_event_id_resumes_with_no_gap_and_no_repeat(box, daemon):
    gate = threading.Event()
    box.script(Reply(use("Bash", command="echo hi")), Reply("done", gate=gate))
    session = daemon.create()
    with daemon.watch(session) as events:
        daemon.post(f"{session}/send", json={"text": "go"})
        seen = through("tool_call", events)
    box.model.wait_for_requests(2)  # events come while nobody reads
    with daemon.watch(session, after=seen[-1]["seq"]) as events:
        gate.set()
        seen += through("turn_end", events)
    assert [event["seq"] for event in seen] == [1, 2, 3, 4, 5, 6, 7]
    for after in range(len(seen) + 2):
        with daemon.watch(session, after=after, follow="false") as events:
            assert list(events) == seen[after:]


@pytest.mark.thorough
def test_stalled_readers_hold_up_nobody(box, daemon):
    session, count = daemon.create(start=False), 300
    with contextlib.closing(Journal.of(Entry(session.rpartition("/")[2], box.env))) as journal:
        for _ in range(count):  # far more than the sockets' buffers take
            journal.append({"type": "system", "text": "x" * 100_000})
    with contextlib.ExitStack() as stack:
        stalled = [stack.enter_context(daemon.watch(session)) for _ in range(45)]  # starlette's pool has 40 threads
        with daemon.watch(session, after=count) as events:
            assert daemon.prompt(session, "go")["text"] == "OK"
            end = through("turn_end", events)[-1]
        assert [event["seq"] for event in through("turn_end", stalled[0])] == list(range(1, end["seq"] + 1))


@pytest.mark.thorough
def test_sessions_outlive_a_killed_daemon(box):
    gate = threading.Event()
    box.script(Reply("one", gate=gate), Reply("two"))
    with Daemon(box) as first, ThreadPoolExecutor() as pool:
        session = first.create()
        pid = first.get(f"{session}/status").json()["pid"]
        waiting = pool.submit(first.prompt, session, "go")
        box.model.wait_for_requests()
        first.process.kill()
        first.running.finish()
        assert isinstance(waiting.exception(PATIENCE_S), httpx.TransportError)
    with Daemon(box, "--port", str(first.port), "--max-sessions", "1") as second:
        assert second.token == first.token
        assert second.post("/sessions").status_code == 429
        gate.set()
        with second.watch(session) as events:
            assert through("turn_end", events)[-1]["text"] == "one"
        assert second.prompt(session, "again")["text"] == "two"
        assert second.get(f"{session}/status").json()["pid"] == pid


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_daemon_with_a_reader_and_a_prompt_open(box, daemon, number):
    box.script(Reply("never", gate=threading.Event()))
    session = daemon.create()
    with daemon.watch(session), daemon.stream("POST", f"{session}/prompt", json={"text": "go"}, headers=EVENT_STREAM):
        daemon.process.send_signal(number)
        assert daemon.running.finish() == (0, "", "")
    assert box.json("sessions", "--json")[0]["turnInProgress"]


@pytest.mark.thorough
def test_eight_sessions_at_once_each_get_their_own_answer(box, daemon):
    gate = threading.Event()
    box.model.otherwise = lambda request: Reply(f"to {request.prompt}", gate=gate)
    with ThreadPoolExecutor(8) as pool:
        sessions = list(pool.map(lambda _: daemon.create(), range(8)))
        replies = pool.map(lambda session: daemon.prompt(session, f"I am {session}"), sessions)
        box.model.wait_for_requests(8)  # all eight turns run before any may end
        gate.set()
        assert [reply["text"] for reply in replies] == [f"to I am {session}" for session in sessions]
    assert len(set(sessions)) == 8
