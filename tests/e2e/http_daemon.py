"""A real `pty-claude serve` in a box. Every response that it gives a test is held to the OpenAPI document."""

import contextlib
import json
import re
import select

import httpx
import jsonschema

from pty_claude._frontends.http.routes import DOCUMENT
from tests.harness import PATIENCE_S


class Daemon(httpx.Client):
    def __init__(self, box, *flags):
        self.running = box.start("serve", "--port", "0", *flags)
        self.process = self.running.process
        assert select.select([self.process.stdout], [], [], PATIENCE_S)[0], "the daemon printed no address"
        self.greeting = self.process.stdout.readline().decode()
        assert self.greeting, self.process.stderr.read().decode()
        self.port = int(re.search(r":(\d+) ", self.greeting)[1])
        self.address = f"127.0.0.1:{self.port}"
        self.token = box.env.get("PTY_CLAUDE_TOKEN") or box.path("~/.pty-claude/token").read_text().strip()
        super().__init__(
            base_url=f"http://{self.address}",
            headers={"Authorization": f"Bearer {self.token}"},
            timeout=2 * PATIENCE_S,
            limits=httpx.Limits(max_keepalive_connections=0),  # the daemon may close an idle one as we reuse it
            trust_env=False,
            event_hooks={"response": [_is_documented]},
        )

    def __exit__(self, *_):
        super().__exit__()
        if self.process.poll() is None:
            assert "Traceback" not in self.stop()

    def stop(self):
        """Gives its stderr."""
        self.process.terminate()
        return self.running.finish()[2]

    def create(self, **fields):
        """Gives the new session's path."""
        response = self.post("/sessions", json={"autoAcceptStartupPrompts": True, **fields})
        assert response.status_code == 201, response.text
        return f"/sessions/{response.json()['sessionId']}"

    def prompt(self, session, text=None, **fields):
        response = self.post(f"{session}/prompt", json={"text": text, **fields})
        assert response.status_code == 200, response.text
        return response.json()

    @contextlib.contextmanager
    def watch(self, session, after=None, **query):
        headers = {} if after is None else {"Last-Event-ID": str(after)}
        with self.stream("GET", f"{session}/watch", headers=headers, params=query) as response:
            assert response.status_code == 200
            yield (_numbered(message) for message in messages(response))


def messages(response):
    fields = {}
    for line in response.iter_lines():
        if line and not line.startswith(":"):
            name, _, value = line.partition(": ")
            fields[name] = json.loads(value) if name == "data" else value
        elif fields:
            yield fields
            fields = {}


def through(kind, events):
    """The events up to and with the next of that type."""
    seen = [next(events)]
    while seen[-1]["type"] != kind:
        seen.append(next(events))
    return seen


def refusal(response):
    return response.status_code, response.json()["error"]


def _numbered(message):
    assert message["id"] == str(message["data"]["seq"])
    return message["data"]


def _is_documented(response):
    path = re.sub(r"^/sessions/[^/]+", "/sessions/{id}", response.request.url.path)
    operation = DOCUMENT["paths"].get(path, {}).get(response.request.method.lower())
    media_type = response.headers["content-type"].partition(";")[0]
    schema = DOCUMENT["components"]["schemas"]["Error"]
    if operation:
        schema = operation["responses"][str(response.status_code)]["content"][media_type]["schema"]
    if media_type != "text/event-stream":
        jsonschema.validate(json.loads(response.read()), {**schema, "components": DOCUMENT["components"]})
