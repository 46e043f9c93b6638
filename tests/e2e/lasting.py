"""What the tests of lasting sessions share."""

import os
import select
import threading

import ptyprocess

from pty_claude._system.terminal.display import Display
from pty_claude._testing.model import Reply, use
from tests.harness import wait_until

AUTO = "--auto-accept-startup-prompts"


def touch(name):
    return Reply(use("Bash", command=f"touch {name}"))


def question(text, many=False):
    options = [{"label": label, "description": f"about {label}"} for label in ("Red", "Blue")]
    return {"question": text, "header": "Pick", "multiSelect": many, "options": options}


def held(box, text="slow answer", when=""):
    """Script a reply that comes once the returned event is set."""
    box.script(Reply(text, gate=(gate := threading.Event()), when=when))
    return gate


def begin(box, name, *flags, verb="prompt", text="go"):
    return box.json(verb, "--json", AUTO, "--name", name, *flags, text)


def say(box, session, *words, verb="prompt"):
    return box.json(verb, "--json", "--session", session, *words)


def status(box, session):
    return box.json("status", session, "--json")


def folder(box, reply):
    return box.path(f"~/.pty-claude/sessions/{reply['sessionId']}")


def prompts(box):
    return [request.prompt for request in box.model.requests]


class Window:
    """A real terminal that runs a command, by default one of ours."""

    def __init__(self, box, *arguments, columns=100, command=None, rows=30):
        env = {"TERM": "xterm-256color", **box.env}
        self.process = ptyprocess.PtyProcess.spawn(
            [*map(str, command or box.command), *arguments], env=env, cwd=box.project, dimensions=(rows, columns)
        )
        self.display, self.written, self._has_ended = Display(rows, columns), b"", False

    def _read(self):
        while not self._has_ended and select.select([self.process.fd], [], [], 0)[0]:
            try:
                data = os.read(self.process.fd, 1 << 16)
            except OSError:
                data = b""
            self._has_ended, self.written = not data, self.written + data
            self.display.feed(data)
        return self._has_ended

    def shows(self, holds):
        def look():
            self._read()
            return holds in self.display.text if isinstance(holds, str) else holds(self.display.rows)

        return wait_until(look, f"{holds} on the screen")

    def finish(self):
        """Gives the exit code."""
        wait_until(self._read, "the command's end")
        return self.process.wait()
