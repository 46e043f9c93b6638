"""What the daemon refuses, and how it keeps its token."""

import os
import signal
import stat
import sys
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from pty_claude._frontends.http.openapi import LARGEST_BODY
from pty_claude._frontends.http.routes import DOCUMENT
from pty_claude._testing.model import Reply, use
from tests.e2e.http_daemon import Daemon, refusal
from tests.harness import Box, hook, wait_until

UNKNOWN = str(uuid.UUID(int=7))
ROUTES = [(method, path) for path, methods in DOCUMENT["paths"].items() for method in methods]


@pytest.fixture(scope="module")
def shared():
    """For requests that change nothing."""
    with Box() as box, Daemon(box, "--allow-host", "Named.test") as daemon:
        yield daemon


@pytest.mark.parametrize(("method", "path"), [*ROUTES, ("get", "/nowhere")])
def test_every_request_needs_the_token(shared, method, path):
    request = shared.build_request(method, path.format(id=UNKNOWN))
    del request.headers["Authorization"]
    response = shared.send(request)
    assert (response.status_code, response.headers["www-authenticate"]) == (401, "Bearer")


@pytest.mark.parametrize("form", ["Bearer", "Bearer wrong", "Bearer {}x", "Basic {}", "{}", "Bearer é"])
def test_a_wrong_token(shared, form):
    assert shared.get("/sessions", headers={"Authorization": form.format(shared.token).encode()}).status_code == 401


@pytest.mark.parametrize(
    ("header", "value", "status"),
    [
        ("Origin", "http://foreign.test", 403),
        ("Origin", "null", 403),
        ("Origin", "http://127.0.0.1:1", 403),
        ("Origin", "http://127.0.0.1:{}", 200),
        ("Host", "foreign.test:{}", 403),
        ("Host", "localhost.foreign.test", 403),
        ("Host", "localhost:{}", 200),
        ("Host", "[::1]:1", 200),
        ("Host", "named.test", 200),
    ],
)
def test_origin_and_host(shared, header, value, status):
    response = shared.get("/sessions", headers={header: value.format(shared.port)})
    assert response.status_code == status
    assert status == 200 or header in response.json()["error"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"{", "not JSON"),
        (b'{"model": "\xff"}', "not JSON"),
        (b'{"idleTimeout": NaN}', "not JSON"),
        pytest.param(b"[" * 1020 + b"]" * 1020, "nested too deeply", id="nested"),
        (b"[]", 'body: [] is not of type "object"'),
        (b'{"cwd": 1}', "body.cwd: 1 is not of type"),
        (b'{"cwd": "a\\u0000"}', "NUL"),
        (b'{"cwd": "nowhere"}', "no such folder"),
        (b'{"colour": null}', "'colour' was unexpected"),
        (b'{"sessionId": "../token"}', 'is not a "uuid"'),
        (b'{"sessionId": ""}', 'is not a "uuid"'),
        (b'{"model": ""}', "body.model"),
        (b'{"idleTimeout": -1}', "body.idleTimeout"),
        (b'{"autoAcceptStartupPrompts": "yes"}', '"boolean"'),
        (b'{"claudeArgs": "--bare"}', 'body.claudeArgs: "--bare" is not of type'),
        (b'{"claudeArgs": [1]}', "body.claudeArgs[0]"),
        (b'{"claudeArgs": ["--no-such-flag"]}', "unknown option"),
        (b'{"claudeArgs": ["--print"]}', "no meaning in a lasting session"),
        (b'{"permissionMode": "nope"}', "Allowed choices"),
    ],
)
def test_a_bad_new_session_leaves_nothing(shared, body, cause):
    status, said = refusal(shared.post("/sessions", content=body))
    assert status == 400
    assert cause in said
    wait_until(lambda: shared.get("/sessions").json() == [])


@pytest.mark.parametrize(
    ("body", "start"),
    [
        ({"claudeArgs": [1] * 100_000}, 'body.claudeArgs[0]: 1 is not of type "string"'),
        ({"claudeArgs": [*["a"] * 100_000, "\0"]}, "body.claudeArgs[100000]: it must not hold a NUL"),
        ({"cwd": [1] * 100_000}, "body.cwd: [1,1,"),
        (dict.fromkeys(map(str, range(100_000))), "body: Additional properties are not allowed ('0' was"),
        ({"cwd": [[]] * 2_000_000}, "the body has more than 250,000 values"),
        ({"cwd": ["\\", '"'] * 600_000}, "the body has more than 250,000 values"),
        ({"name": '\\",[{' * 300_000, "cwd": 1}, "body.cwd: 1 is not of type"),
    ],
    ids=[
        "all wrong",
        "the last wrong",
        "a long value",
        "unknown fields",
        "lists",
        "strings",
        "punctuation in a string",
    ],
)
def test_a_large_body_is_refused_for_its_first_fault(shared, body, start):
    status, said = refusal(shared.post("/sessions", json=body))
    assert (status, said[: len(start)], len(said) < 400) == (400, start, True)


def test_bad_input_to_a_session(box):
    with Daemon(box) as daemon:
        session = daemon.create(start=False)
        for response, status, cause in (
            (daemon.post(f"{session}/prompt"), 400, "the prompt is empty"),
            (daemon.post(f"{session}/send", json={"text": " "}), 400, "the prompt is empty"),
            (daemon.post(f"{session}/prompt", json={"text": ["x" * 9999]}), 400, "is not of type"),
            (daemon.post(f"{session}/prompt", json={"select": True}), 400, "body.select"),
            (daemon.post(f"{session}/prompt", json={"prompt": "x"}), 400, "'prompt' was unexpected"),
            (daemon.post(f"{session}/interrupt", json={"text": "x"}), 400, "takes no body"),
            (daemon.get(f"{session}/watch", params={"follow": "no"}), 400, "query.follow"),
            (daemon.get(f"{session}/watch", params={"after": 1}), 400, "'after' was unexpected"),
            (daemon.get(f"{session}/watch", headers={"Last-Event-ID": "-1"}), 400, "Last-Event-ID"),
            (daemon.post(f"{session}/prompt", json={"select": 1}), 409, "nothing to select"),
            (daemon.post("/sessions", json={"sessionId": session.rpartition("/")[2]}), 409, "exists already"),
        ):
            assert (response.status_code, cause in response.text, len(response.text) < 500) == (status, True, True)
        assert not daemon.get(f"{session}/status").json()["alive"]


@pytest.mark.parametrize(("method", "path"), [route for route in ROUTES if "{id}" in route[1]])
def test_an_unknown_session(shared, method, path):
    for name in (UNKNOWN, "not-a-uuid"):
        assert refusal(shared.request(method, path.format(id=name))) == (404, f"session not found: {name}")


@pytest.mark.parametrize("path", ["/", "/sessions/", f"/sessions/{UNKNOWN}/nothing"])
def test_an_unknown_route(shared, path):
    assert refusal(shared.get(path)) == (404, f"no such route: {path}; /openapi.json lists them")


def test_a_wrong_method(shared):
    response = shared.put("/sessions")
    assert (response.status_code, set(response.headers["allow"].split(", "))) == (405, {"GET", "POST"})


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize(("size", "status"), [(LARGEST_BODY, 404), (LARGEST_BODY + 1, 413)])
def test_the_size_of_a_body(shared, chunked, size, status):
    body = b'{"text": "x"}'.ljust(size)
    response = shared.post(f"/sessions/{UNKNOWN}/prompt", content=iter([body]) if chunked else body)
    assert ("transfer-encoding" in response.request.headers, response.status_code) == (chunked, status)


def test_the_limit_holds_for_new_and_woken_sessions_at_once(box):
    with Daemon(box, "--max-sessions", "2") as daemon, ThreadPoolExecutor(6) as pool:
        closed = [daemon.create(start=False) for _ in range(3)]
        requests = [(f"{session}/prompt", {"text": "go"}) for session in closed]
        requests += [("/sessions", {"autoAcceptStartupPrompts": True})] * 3
        responses = list(pool.map(lambda request: daemon.post(request[0], json=request[1]), requests))
        assert [response.status_code for response in responses].count(429) == 4
        states = {f"/sessions/{each['sessionId']}": each["alive"] for each in daemon.get("/sessions").json()}
        one, other = (session for session, alive in states.items() if alive)
        asleep = next(session for session in closed if not states[session])
        status, said = refusal(daemon.post(f"{asleep}/send", json={"text": "go"}))
        assert (status, "limit of 2 live sessions" in said) == (429, True)
        assert daemon.prompt(one, "go")["text"] == "OK"
        daemon.delete(other)
        assert daemon.prompt(asleep, "go")["text"] == "OK"


@pytest.mark.thorough
def test_a_claude_that_cannot_start(box):
    dying = box.write("dying", "#!/bin/sh\necho out of order\nexit 3\n")
    dying.chmod(0o755)
    with Daemon(box, "--max-sessions", "1") as daemon:
        for binary, cause in (("missing", "missing"), *[("dying", "out of order")] * 5):  # it dies before we connect
            status, said = refusal(daemon.post("/sessions", json={"claudeArgs": [f"--claude-bin={box.path(binary)}"]}))
            assert (status, cause in said) == (502, True), said
        wait_until(lambda: daemon.get("/sessions").json() == [])
        assert daemon.prompt(daemon.create(), "go")["text"] == "OK"


@pytest.mark.thorough
def test_a_host_that_dies_in_a_turn(box):
    box.script(Reply("never", gate=threading.Event()))
    with Daemon(box) as daemon, ThreadPoolExecutor() as pool:
        session = daemon.create()
        waiting = pool.submit(daemon.post, f"{session}/prompt", json={"text": "go"})
        box.model.wait_for_requests()
        os.kill(daemon.get(f"{session}/status").json()["pid"], signal.SIGKILL)
        status, said = refusal(waiting.result())
        assert (status, "ended before it answered" in said) == (502, True)


def test_the_generated_token_is_private(box):
    with Daemon(box) as daemon:
        path = box.path("~/.pty-claude/token")
        assert (stat.S_IMODE(path.stat().st_mode), list(path.parent.iterdir())) == (0o600, [path])
        assert (str(path) in daemon.greeting, daemon.token in daemon.greeting) == (True, False)
        assert daemon.stop() == ""
    path.chmod(0o644)
    assert "open to other users" in box.run("serve", "--port", "0").stderr
    path.chmod(0o600)
    path.write_text("")
    assert "must be one word" in box.run("serve", "--port", "0").stderr


def test_the_token_reaches_no_tool_and_no_hook(box):
    box.env.update(PTY_CLAUDE_TOKEN="the-daemons-secret", CONTROL="is-passed-on")
    box.write("~/.claude/settings.json", hook("UserPromptSubmit", "printenv > of-the-hook"))
    box.script(Reply(use("Bash", command="printenv")))
    with Daemon(box) as daemon:
        daemon.prompt(daemon.create(claudeArgs=["--allowedTools", "Bash(printenv)"]), "go")
    for seen in (box.model.requests[1], box.path("of-the-hook").read_text()):
        assert ("is-passed-on" in seen, "the-daemons-secret" in seen) == (True, False)
    assert not box.path("~/.pty-claude/token").exists()


def test_binding_beyond_loopback_warns(box):
    with Daemon(box, "--host", "0.0.0.0") as daemon:
        assert daemon.get("/sessions", headers={"Host": "foreign.test"}).status_code == 403
        assert "no TLS" in daemon.stop()


def test_a_busy_port(box, shared):
    done = box.run("serve", "--port", str(shared.port))
    assert (done.returncode, done.stdout) == (1, "")
    assert f"cannot listen on port {shared.port}" in done.stderr
    assert "already in use" in done.stderr


@pytest.mark.parametrize("flag", ["--port=65536", "--max-sessions=0", "--allow-host=name:80", "--tls"])
def test_a_bad_flag(box, flag):
    done = box.run("serve", flag)
    assert (done.returncode, flag.partition("=")[0] in done.stderr.splitlines()[-1]) == (2, True)


def test_a_missing_extra_gives_the_install_command(box):
    without = "import sys; sys.modules['starlette'] = None; from pty_claude._cli import main; main()"
    done = box.execute([sys.executable, "-c", without, "serve"])
    assert (done.returncode, "starlette" in done.stderr, 'pip install ".[http]"' in done.stderr) == (1, True, True)
