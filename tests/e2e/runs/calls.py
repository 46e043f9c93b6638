"""What the tests of runs share."""

import json
import subprocess

from pty_claude._testing.model import Reply
from tests.harness import JSON, wait_until

ENTER, ESC, DETACH = b"\r", b"\x1b", b"\x1d"
REFUSED = Reply(status=400, when="FAIL", always=True)


def call(box, name, *flags, prompt="go", output=JSON):
    """Start a call with one prompt."""
    return box.start("-p", prompt, "--name", name, *output, *flags, stdin=subprocess.DEVNULL)


def result_of(running, code=0):
    got, out, err = running.finish()
    assert got == code, out + err
    return json.loads(out.splitlines()[-1])


def reaches(box, name, state=None, **fields):
    """Wait until the run's status has that state and those values, and give it."""
    wanted = {**fields, **({"state": state} if state else {})}

    def look():
        done = box.run("status", name, "--json")
        found = json.loads(done.stdout) if done.returncode == 0 else {}
        return found if found and wanted.items() <= found.items() else None

    return wait_until(look, f"{name} to have {wanted}")


def actions(result):
    return [each["action"] for each in result.get("pty_claude_interventions", [])]


def stored(box):
    """All that is in the registry, as one text."""
    return "".join(path.read_text() for path in box.path("~/.pty-claude").rglob("*") if path.is_file())


def type_into(window, text):
    window.process.write(text.encode())
    window.shows(text)
    window.process.write(ENTER)
