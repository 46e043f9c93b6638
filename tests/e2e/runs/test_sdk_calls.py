"""A call of each Agent SDK, and a person who looks after it from a shell in tmux."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from pty_claude._testing.model import Reply, use
from tests import releases
from tests.e2e.lasting import touch
from tests.harness import wait_until

pytestmark = [pytest.mark.since("2.1.358"), pytest.mark.skipif(not shutil.which("tmux"), reason="it needs tmux")]

CALLERS = {
    "python": lambda: [sys.executable, Path(__file__).with_name("python_sdk_caller.py")],
    "typescript": lambda: ["node", Path(__file__).with_name("typescript_sdk_caller.mjs"), releases.typescript_sdk()],
}


class Pane:
    """A shell in a tmux server of the box's own."""

    def __init__(self, box, name):
        self._box, self._name = box, name
        self._tmux("new-session", "-d", "-s", name, "-x", "130", "-y", "36", "PS1='ready> ' sh")
        self.shows("ready>")

    def _tmux(self, *words):
        done = self._box.execute(["tmux", "-u", "-S", self._box.root / "tmux", *words])
        assert done.returncode == 0, done.stderr
        return done.stdout

    def press(self, key):
        self._tmux("send-keys", "-t", self._name, key)

    def enter(self, line):
        self._tmux("send-keys", "-t", self._name, "-l", line)
        self.shows(line)
        self.press("Enter")

    def shows(self, *texts):
        def look():
            screen = self._tmux("capture-pane", "-p", "-t", self._name)
            return all(text in screen for text in texts)

        wait_until(look, f"{texts} in the pane {self._name}")


@pytest.mark.sample
@pytest.mark.parametrize("caller", CALLERS.values(), ids=CALLERS)
def test_it_is_listed_watched_answered_taken_over_and_handed_back(box, caller):
    (box.bin / "pty-claude").symlink_to(box.command[0])
    box.env["PTY_CLAUDE_ON_INPUT"] = "wait"
    box.write("~/.claude/settings.json", {"permissions": {"allow": ["Bash(sleep:*)"]}})
    box.script(touch("made"), Reply("WRONG-WAY", use("Bash", command="sleep 600")), Reply("RIGHT-WAY"))
    listing, watching, acting = (Pane(box, name) for name in ("listing", "watching", "acting"))
    listing.enter("pty-claude sessions --watch")
    running = box.start(*box.command, command=caller(), stdin=subprocess.DEVNULL)

    listing.shows("permission")
    handle = box.json("sessions", "--runs", "--json")[0]["sessionId"][:8]
    listing.shows(handle)
    watching.enter(f"pty-claude watch --pretty {handle}")
    watching.shows("touch made", "Do you want to proceed?")
    acting.enter(f"pty-claude send --session {handle} --select 1")
    watching.shows("sleep 600")
    listing.shows("working", "Bash")

    acting.enter(f"pty-claude attach --take {handle}")
    acting.shows("WRONG-WAY", "─" * 130)
    acting.press("Escape")
    acting.shows("Interrupted")
    acting.enter("do it my way")
    acting.shows("RIGHT-WAY")
    watching.shows("> do it my way", "RIGHT-WAY")
    assert running.process.poll() is None
    acting.press("C-]")
    acting.shows("Detached", "ready>")

    code, out, err = running.finish()
    assert (code, box.files()) == (0, ["made"]), err
    assert json.loads(out) == {"results": [["RIGHT-WAY", False]], "actions": ["answer", "keyboard", "prompt"]}
    assert box.json("status", handle, "--json")["state"] == "done"
