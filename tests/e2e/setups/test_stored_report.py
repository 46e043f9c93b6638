"""The report that a failed run leaves."""

import json
import os
import signal

from pty_claude._testing.model import Reply, use
from tests.e2e.runs.calls import call, reaches, result_of

WORDS = ("aardvark", "buffalo", "cheetah", "dolphin", "elephant", "flamingo", "giraffe")


def test_it_has_claude_codes_words_and_none_of_the_conversation(box):
    box.write("file", "dolphin")
    earlier = box.json("-p", "aardvark", "--output-format=json")["session_id"]
    box.script(Reply("cheetah", use("Bash", command="cat file")), Reply(use("Bash", command="touch elephant")))
    prompt = "buffalo " + "flamingo" * 30 + "\ngiraffe"
    running = call(box, "job", "--on-input=wait", "--resume", earlier, prompt=prompt)
    reaches(box, "job", "permission")
    os.kill(box.claude_pid(), signal.SIGKILL)
    assert "elephant" in result_of(running, code=1)["errors"][0]
    (stored,) = box.path("~/.pty-claude/runs").rglob("*.report")
    text = stored.read_text()
    assert [word for word in WORDS if word[:5] in text or word[-5:] in text] == []
    report = json.loads(text)
    assert report["failure"].startswith("Claude Code was killed by SIGKILL in the middle of a turn")
    assert ("Do you want to proceed?" in report["failure"], 1 < len(report["screens"]) <= 20) == (True, True)
    assert {"busy", "waiting", "assistant"} <= {each["what"] for each in report["timeline"]}
