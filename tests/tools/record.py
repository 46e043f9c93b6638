"""make fixtures [VERSION=x.y.z]: record screens and transcripts from the real Claude Code, for the replay tests.

Only what we read is kept. Claude Code's system prompts and tool descriptions are not ours to store.
"""

import json
import os
import select
import shutil
import threading
import time

from pty_claude._claude.records import rows, transcript
from pty_claude._system.terminal.child import COLUMNS, ROWS, Child
from pty_claude._system.terminal.display import Display
from pty_claude._testing.model import Reply, thought, use
from tests import releases
from tests.harness import JSON, Box, lines, wait_until

FOLDER = releases.ROOT / "fixtures" / releases.VERSION
TOUCH = Reply(use("Bash", command="touch made"))
OPTIONS = [{"label": label, "description": f"about {label}"} for label in ("Red", "Blue")]
QUESTION = {"question": "Colour?", "header": "Pick", "multiSelect": False, "options": OPTIONS}
AGENT = use("Agent", description="d", prompt="SUB-TASK", subagent_type="general-purpose", run_in_background=False)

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
TRANSCRIPTS = {
    "tool_loop": [Reply(thought("hmm"), "Looking.", use("Bash", command="echo hi")), Reply("finished")],
    "denial": [TOUCH, Reply("refused")],
    "api_error": [Reply(status=400, always=True)],
    "subagent": [
        Reply(AGENT),
        Reply(use("Bash", command="echo hi"), when="SUB-TASK"),
        Reply("sub answer"),
        Reply("done"),
    ],
    "background": [Reply(use("Bash", command="sleep 1", run_in_background=True)), Reply("started"), Reply("ended")],
}
KEPT = """type subtype uuid parentUuid timestamp message content isMeta origin permissionMode toolUseResult agentId
toolDenialKind isApiErrorMessage apiErrorStatus version totalCostUSD totalAPIDuration modelUsage querySource""".split()
KEPT_OF_STATUS = ("pid", "sessionId", "version", "status")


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
        if name == "ready":
            (status,) = box.home.glob(".claude/sessions/*.json")
            kept = {key: value for key, value in json.loads(status.read_text()).items() if key in KEPT_OF_STATUS}
            save(name, "status.json", json.dumps(kept).encode() + b"\n", box)
        child.hang_up()
        child.kill_all()


def slimmed(path):
    """Of an attachment only its place in the chain of rows is kept."""
    records = (record for record in lines(path.read_text()) if transcript.row_of(record))
    wanted = (record for record in records if record["type"] != "api-request-shape")
    return [{key: record[key] for key in KEPT if key in record} for record in wanted]


def without_tool_prose(record):
    """A tool's result may hold Claude Code's instructions to the model. We only pass those through."""
    for block in transcript.content_of(record):
        if block["type"] == "tool_result" and len(json.dumps(block["content"])) > 100:
            block["content"] = "(left out)"
    if isinstance(transcript.row_of(record), rows.TaskNotice):
        record["message"]["content"] = "".join(record["message"]["content"].partition("</task-id>")[:2])
    return record


def record_transcript(name, script):
    with Box() as box:
        box.script(*script)
        box.run("go", "--allowedTools=Bash(sleep:*)", *JSON)
        files = {"transcript.jsonl": box.transcripts()[0]}
        for path in box.home.glob(".claude/projects/*/*/subagents/*.jsonl"):
            files["subagent.jsonl"] = path
            save(name, "subagent.meta.json", path.with_suffix(".meta.json").read_bytes(), box)
        for file, path in files.items():
            save(
                name, file, "".join(json.dumps(without_tool_prose(each)) + "\n" for each in slimmed(path)).encode(), box
            )


if __name__ == "__main__":
    shutil.rmtree(FOLDER, ignore_errors=True)
    for name, scenario in SCREENS.items():
        record_screen(name, *scenario)
    for name, script in TRANSCRIPTS.items():
        record_transcript(name, script)
