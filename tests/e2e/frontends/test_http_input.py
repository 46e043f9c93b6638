"""Names, waiting and the fields of a prompt, over HTTP and through --connect."""

import base64

import pytest

from pty_claude._testing.model import Reply
from tests.e2e.http_daemon import Daemon, refusal
from tests.e2e.lasting import AUTO, Window, held, prompts, touch
from tests.harness import PNG

ONE, TWO = "abc00000-0000-4000-8000-000000000001", "abd00000-0000-4000-8000-000000000002"


@pytest.fixture
def daemon(box):
    with Daemon(box) as made:
        yield made


def test_names_and_prefixes(box, daemon):
    daemon.create(sessionId=ONE, name="a é?", start=False)
    daemon.create(sessionId=TWO, name="abc", start=False)
    found = [daemon.get(f"/sessions/{each}/status").json()["sessionId"] for each in ("a%20%C3%A9%3F", "abc0", "abc")]
    assert found == [ONE, ONE, TWO]  # a name goes before a prefix
    assert refusal(daemon.get("/sessions/ab/status")) == (400, f"ab is ambiguous: it fits the sessions {ONE}, {TWO}")
    assert daemon.post("/sessions", json={"name": "abc"}).status_code == 409
    assert daemon.get("/sessions?latest=true").json() == []
    daemon.prompt("/sessions/abc", "go")
    assert [each["sessionId"] for each in daemon.get("/sessions?latest=true").json()] == [TWO]
    assert box.run("sessions", "rm", "a é?", "--connect", daemon.address).stdout == f"removed {ONE}\n"
    assert daemon.delete("/sessions/abc?remove=true").json() == {"sessionId": TWO, "removed": True}
    assert daemon.get("/sessions").json() == []


@pytest.mark.thorough
def test_the_fields_of_a_prompt(box, daemon):
    session, gate = daemon.create(), held(box)
    image = base64.b64encode(PNG).decode()
    slow = {"text": "slow", "images": [image], "model": "haiku", "timeoutMs": 100, "onInput": None}
    assert daemon.post(f"{session}/prompt", json=slow).status_code == 504
    assert daemon.post(f"{session}/send", json={"text": "queued", "queue": True}).status_code == 200
    assert daemon.post(f"{session}/wait", json={"timeoutMs": 50}).status_code == 504
    box.script(touch("first"), touch("second"), Reply("done"))
    gate.set()
    asked = daemon.post(f"{session}/wait").json()
    answer = {"select": 1, "requestId": asked["requestId"]}
    assert "touch second" in refusal(daemon.post(f"{session}/prompt", json={**answer, "onInput": "fail"}))[1]
    assert daemon.post(f"{session}/prompt", json=answer).status_code == 409
    (reply,) = daemon.post("/wait", json={"sessions": [asked["sessionId"]], "onInput": "deny"}).json()
    assert (reply["text"], box.files()) == ("done", ["first"])
    first = box.model.requests[0]
    assert ("haiku" in first.body["model"], "image" in [block["type"] for block in first.newest]) == (True, True)
    for bad in ({"images": ["AAAA"]}, {"text": "x", "requestId": "1"}, {"text": "x", "queue": True}):
        assert daemon.post(f"{session}/prompt", json=bad).status_code == 400


@pytest.mark.thorough
def test_the_commands_through_a_daemon(box, daemon):
    def run(*words, **options):
        return box.run(words[0], "--connect", daemon.address, *words[1:], **options)

    gate = held(box)
    assert run("prompt", AUTO, "--name", "a", "--stdin", "--timeout", "100", "go", stdin="on").returncode == 124
    assert Window(box, "prompt", "--connect", daemon.address, "-c", "--timeout=100", "streamed").finish() == 124
    assert run("send", "--session", "a", "--queue", "queued").returncode == 0
    assert run("wait", "a", "--timeout", "50").returncode == 124
    box.script(Reply("second"), touch("never"), Reply("done"))
    gate.set()
    assert run("wait", "--any", "a", "--on-input", "fail").returncode == 3
    assert run("wait", "a", "--on-input", "deny").stdout == "done\n"
    assert prompts(box)[:3] == ["go\non", "streamed", "queued"]
    Window(box, "sessions", "--connect", daemon.address).shows("go on")
