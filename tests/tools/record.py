"""make fixtures [VERSION=x.y.z]: record screens and tapes from the real Claude Code, for the replay tests."""

import json
import os
import select
import shutil
import threading
import time

from pty_claude._system.terminal.child import COLUMNS, ROWS, Child
from pty_claude._system.terminal.display import Display
from pty_claude._testing.model import Reply, use
from tests import releases
from tests.harness import Box, wait_until
from tests.tools import record_tapes

FOLDER = releases.ROOT / "fixtures" / releases.VERSION
TOUCH = Reply(use("Bash", command="touch made"))
OPTIONS = [{"label": label, "description": f"about {label}"} for label in ("Red", "Blue")]
QUESTION = {"question": "Colour?", "header": "Pick", "multiSelect": False, "options": OPTIONS}

# By name: the model's script, files, the text to type (if any), and words that show once the screen is there.
SCREENS = {
    "ready": ([], {}, None, "❯"),
    "busy": ([Reply(gate=threading.Event())], {}, "go", "esc to interrupt"),
    "permission": ([TOUCH], {}, "go", "❯ 1. Yes"),
    "question": ([Reply(use("AskUserQuestion", questions=[QUESTION]))], {}, "go", "❯ 1. Red"),
    "numbered_answer": ([Reply("Do you want to proceed?\n\n❯ 1. Yes\n2. No")], {}, "1. Yes", "2. No"),
    "trust": ([], {"~/.claude.json": {"hasCompletedOnboarding": True}}, None, "No, exit"),
    "settings_error": ([], {".claude/settings.json": "{oops"}, None, "Continue"),
    "imports": ([], {"CLAUDE.md": "@~/outside.md", "~/outside.md": "x"}, None, "Yes, allow"),
}


def save(scenario, name, data, box):
    path = FOLDER / scenario / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data.replace(box.root.name.encode(), b"sandbox-recorded"))  # of the same length


def record_screen(name, script, files, text, words):
    with Box() as box:
        box.trust()
        box.script(*script)
        for file, content in files.items():
            box.write(file, content)
        os.chdir(box.project)
        env = {**box.env, "TERM": "xterm-256color", "CLAUDE_CODE_DISABLE_TERMINAL_TITLE": "1"}
        env["CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL"] = "1"
        settings = {"permissions": {"disableAutoMode": "disable"}, "spinnerTipsEnabled": False}
        child = Child([str(box.claude), f"--settings={json.dumps(settings)}"], env, os.devnull, None, {})
        os.chdir("/")
        display, output = Display(ROWS, COLUMNS), bytearray()

        def shows(wanted):
            while select.select([child.terminal], [], [], 0)[0]:
                output.extend(data := os.read(child.terminal, 1 << 16))
                display.feed(data)
            return wanted in display.text

        if text:
            wait_until(lambda: shows("❯"))
            os.write(child.terminal, text.encode())
            wait_until(lambda: shows(f"❯ {text}"))
            os.write(child.terminal, b"\r")
        wait_until(lambda: shows(words), words)
        time.sleep(0.5)  # for the rest of the frame
        shows("")
        save(name, "terminal.bin", bytes(output), box)
        save(name, "screen.txt", display.text.encode() + b"\n", box)
        child.hang_up()
        child.kill_all()


if __name__ == "__main__":
    shutil.rmtree(FOLDER, ignore_errors=True)
    for name, scenario in SCREENS.items():
        record_screen(name, *scenario)
    record_tapes.record(FOLDER / "tapes")
