"""What the tests of standbys share."""

import json
import os
import re
import subprocess

from tests.harness import JSON, wait_until

REPORT = "--debug-report=../report.json"
ARE_WANTED = os.environ.get("PTY_CLAUDE_STANDBY") == "1"  # by whoever runs the soak


def switch_on(box):
    box.env["PTY_CLAUDE_STANDBY"] = "1"
    # A slow first call would make this id after the standby began.
    if "userID" not in box.path("~/.claude.json").read_text():
        box.remember(userID="a" * 64)


def listed(box):
    return box.json("standby", "list", "--json")


def ready(box, count=1):
    """The standbys, once that many wait and none is starting."""

    def look():
        found = listed(box)
        return len(found) >= count and all(each["state"] == "ready" for each in found) and [found]

    return wait_until(look, f"{count} standbys")[0]


def leave_one(box, *flags):
    switch_on(box)
    done = box.run("-p", "before", *flags)
    assert done.returncode == 0, done.stderr
    return ready(box)[-1]


def verdict(box):
    """What the last call with REPORT says of its standby."""
    return json.loads(box.path("../report.json").read_text())["standby"].replace(str(box.root), "")


def without_ids(value):
    random = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|cch=\w+|plans/[\w-]+|pty-claude-run-[\w-]+"
    return json.loads(re.sub(random, "id", json.dumps(value)))


def as_cold(box, *flags, prompt="go"):
    """Make a call that may take a standby, and demand the request of a cold one. Gives the report's verdict."""
    sent = []
    for setting in ("1", "0"):
        box.env["PTY_CLAUDE_STANDBY"] = setting
        asked = len(box.model.requests)
        done = box.run("-p", prompt, *flags, *[REPORT] * (setting == "1"))
        first = box.model.requests[asked]
        sent.append((done.returncode, done.stderr, first.headers.get("authorization"), without_ids(first.body)))
    assert sent[0] == sent[1]
    switch_on(box)
    return verdict(box)


def git(box, *words):
    command = ["git", "-c", "user.name=A", "-c", "user.email=a@example.com", *words]
    subprocess.run(command, cwd=box.project, env=box.env, check=True, capture_output=True)


def answer(box, *flags, prompt="go"):
    return box.json("-p", prompt, *JSON, *flags, REPORT)
