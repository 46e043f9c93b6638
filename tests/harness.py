"""What the end-to-end tests share."""

import base64
import json
import os
import select
import subprocess
import time

from pty_claude._testing.sandbox import Sandbox
from tests import releases

PATIENCE_S = 60
JSON = ("--output-format", "json")
STREAM = ("--output-format", "stream-json", "--verbose")
LIVE = ("--input-format", "stream-json", *STREAM)
PNG = base64.b64decode("iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC")


def wait_until(holds, what="a condition"):
    deadline = time.monotonic() + PATIENCE_S
    while True:
        began = time.monotonic()
        if found := holds():
            return found
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        # A check that starts a process would otherwise take a whole core from what it waits for.
        time.sleep(min(max(time.monotonic() - began, 0.02), 0.2))


def lines(text):
    return [json.loads(line) for line in text.split("\n") if line]


def deltas(events, key):
    return [
        e["event"]["delta"][key] for e in events if e["type"] == "stream_event" and key in e["event"].get("delta", {})
    ]


def by_block(events):
    """With an event for each block, also where a reply was slow enough for its streamed blocks to share one."""
    for event in events:
        blocks = event["message"]["content"] if event["type"] == "assistant" else []
        yield from [{**event, "message": {**event["message"], "content": [block]}} for block in blocks] or [event]


def user(content):
    return {"type": "user", "message": {"role": "user", "content": content}}


def named(number, content, **fields):
    """A message with an id of the caller's."""
    return {**user(content), "uuid": message_id(number), **fields}


def message_id(number):
    return f"{number:08}-0000-4000-8000-000000000000"


def notices(events, *subtypes):
    return [event for event in events if event["type"] == "system" and event["subtype"] in subtypes]


def picked(events, *keys):
    return [[event.get(key) for key in keys] for event in events]


def hook(event, command, matcher=""):
    return {"hooks": {event: [{"matcher": matcher, "hooks": [{"type": "command", "command": command}]}]}}


class Running:
    """A command whose stdin stays open and whose stdout is JSON lines."""

    def __init__(self, process):
        self.process = process
        self.seen = []
        self._held = b""

    def send(self, *frames):
        self.process.stdin.write(b"".join(json.dumps(frame).encode() + b"\n" for frame in frames))
        self.process.stdin.flush()

    def read(self):
        while b"\n" not in self._held:
            assert select.select([self.process.stdout], [], [], PATIENCE_S)[0], f"no more output after {self.seen[-3:]}"
            data = os.read(self.process.stdout.fileno(), 1 << 16)
            assert data, f"the output ended after {self.seen[-3:]}: {self.process.stderr.read().decode()}"
            self._held += data
        line, self._held = self._held.split(b"\n", 1)
        self.seen.append(json.loads(line))
        return self.seen[-1]

    def until(self, kind):
        """The next event of that type or subtype."""
        while kind not in ((event := self.read())["type"], event.get("subtype")):
            pass
        return event

    def finish(self):
        """Close stdin and wait. Gives the exit code, the rest of stdout, and stderr."""
        out, err = self.process.communicate(timeout=PATIENCE_S)
        return self.process.returncode, (self._held + out).decode(), err.decode()


def control(subtype, **fields):
    return {"type": "control_request", "request_id": subtype, "request": {"subtype": subtype, **fields}}


def request(running, subtype, **fields):
    running.send(control(subtype, **fields))
    return running.until("control_response")["response"]


def interrupt(running):
    """Gives the result of the turn that it stops, which follows the answer."""
    assert request(running, "interrupt")["subtype"] == "success"
    return running.until("result")


def answer(running, asked, **response):
    reply = {"subtype": "success", "request_id": asked["request_id"], "response": response}
    running.send({"type": "control_response", "response": reply})


def turn(running, text):
    running.send(user(text))
    return running.until("result")


class Box(Sandbox):
    def __init__(self, version=releases.VERSION):
        super().__init__(releases.claude(version), releases.COMMAND)
        self.prefix = []  # a command that runs every other

    def execute(self, argv, stdin=b"", timeout=90):
        return super().execute([*self.prefix, *argv], stdin, timeout)

    def script(self, *replies):
        self.model.script += replies

    def plugin(self, module):
        """Write a plugin with that source for its hooks module. Gives the flags that load it."""
        self.write("~/p/.claude-plugin/plugin.json", {"name": "p"})
        self.write("~/p/hooks/hooks.json", {"modules": ["./register.js"]})
        self.write("~/p/hooks/register.js", module)
        return [f"--plugin-dir={self.home}/p"]

    def oracle(self, *arguments, stdin=b""):
        """The real `claude -p`."""
        return self.execute([self.claude, "-p", *arguments], stdin)

    def json(self, *arguments, stdin=b""):
        """The output of a pty-claude call that must succeed."""
        done = self.run(*arguments, stdin=stdin)
        assert done.returncode == 0, done.stderr + done.stdout
        return json.loads(done.stdout)

    def start(self, *arguments, command=None, **options):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        argv = [*self.prefix, *(command or self.command), *arguments]
        return Running(subprocess.Popen(argv, env=self.env, cwd=self.project, **pipes))

    def files(self):
        found = (path.relative_to(self.project) for path in self.project.rglob("*") if path.is_file())
        return sorted(map(str, found))

    def transcripts(self):
        return sorted(self.home.glob(".claude/projects/*/*.jsonl"))

    def claude_pid(self):
        return int(wait_until(lambda: next(self.home.glob(".claude/sessions/*.json"), None), "a status file").stem)

    def our_temporary_files(self):
        return list(self.tmp.glob("pty-claude-*"))

    def consents(self):
        """All that answering a dialog could have saved."""
        state = json.loads(self.path("~/.claude.json").read_text())
        marks = (
            "hasTrustDialogAccepted",
            "hasClaudeMdExternalIncludesApproved",
            "hasClaudeMdExternalIncludesWarningShown",
        )
        files = ("~/.claude/settings.json", ".claude/settings.json", ".claude/settings.local.json")
        return {
            "project": [mark for mark in marks for project in state.get("projects", {}).values() if project.get(mark)],
            "keys": [key for keys in state.get("customApiKeyResponses", {}).values() for key in keys],
            "onboarded": bool(state.get("hasCompletedOnboarding")),
            "settings": {name: self.path(name).read_text("latin-1") for name in files if self.path(name).exists()},
        }
