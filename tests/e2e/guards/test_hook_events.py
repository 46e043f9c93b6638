"""A caller's hook blocks at every event at which print mode's does."""

import re

import pytest

from pty_claude._claude import hook_events
from pty_claude._testing.model import Reply, use
from tests import releases
from tests.harness import answer, request, turn, user
from tests.oracle import same_live

pytestmark = pytest.mark.since("2.1.358")

TOUCH = Reply(use("Bash", command="touch made"))
SKILL = "---\ndescription: d\nallowed-tools: Bash\n---\nEXPANDED !`touch by-skill`"
# For each event, a prompt and the replies that bring it about.
OCCASIONS = {
    "UserPromptSubmit": ("go", []),
    "UserPromptExpansion": ("/mine", []),
    "PreSkillShellCommand": ("/mine", []),
    "PreToolUse": ("go", [TOUCH]),
    "PermissionRequest": ("go", [Reply(use("Write", file_path="made", content=""))]),
    "PostToolUse": ("go", [TOUCH]),
    "PostToolUseFailure": ("go", [Reply(use("Bash", command="false"))]),
    "PostToolBatch": ("go", [TOUCH]),
    "PreCompact": ("/compact", []),
    "TaskCreated": ("go", [Reply(use("TaskCreate", subject="s", description="d"))]),
    "Stop": ("go", []),
}


def test_each_event_of_the_sdks_types_is_sorted_once():
    types = (releases.typescript_sdk() / "@anthropic-ai/claude-agent-sdk/sdk.d.ts").read_text()
    theirs = re.findall(r"'(\w+)'", re.search(r"const HOOK_EVENTS: readonly \[(.*)\]", types)[1])
    assert sorted([*hook_events.BLOCKING, *hook_events.PROLONGING, *hook_events.TELLING]) == sorted(theirs)


@pytest.mark.sample("error that blocks-PreSkillShellCommand", "caller gone-PreToolUse")
@pytest.mark.parametrize("event", OCCASIONS)
@pytest.mark.parametrize(
    ("matcher", "how"),
    [({"timeout": 0.5}, "silence"), ({"onFailure": "block"}, "error"), ({}, "error"), ({}, "gone")],
    ids=["silence", "error that blocks", "error", "caller gone"],
)
def test_a_hook_that_gives_no_answer(event, matcher, how):
    def scenario(box, start):
        box.env["CLAUDE_CODE_ENABLE_TODO_TOOLS"] = "1"
        box.write("~/.claude/skills/mine/SKILL.md", SKILL)
        prompt, script = OCCASIONS[event]
        running = start("--allowedTools=Bash")
        request(running, "initialize", hooks={event: [{"hookCallbackIds": ["guard"], **matcher}]})
        if event == "PreCompact":
            turn(running, "first")
        box.script(*script)
        running.send(user(prompt))
        asked = running.until("control_request")
        if how == "error":
            said = {"subtype": "error", "request_id": asked["request_id"], "error": "it broke"}
            running.send({"type": "control_response", "response": said})
        while how != "gone" and (event_seen := running.read())["type"] != "result":
            if event_seen["type"] == "control_request":
                answer(running, event_seen)
        running.finish()
        results = [block for each in box.model.requests for block in each.newest if block["type"] == "tool_result"]
        return box.files(), len(box.model.requests), [bool(each.get("is_error")) for each in results]

    files, requests, _ = same_live(scenario)
    if how == "error" and event in ("PreToolUse", "PreSkillShellCommand"):
        assert bool(files) != bool(matcher)
    if how == "error" and event.startswith("UserPrompt"):
        assert bool(requests) != bool(matcher)
