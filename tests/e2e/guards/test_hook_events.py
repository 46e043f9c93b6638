"""A caller's hook blocks at every event at which print mode's does."""

import pytest

from pty_claude._testing.model import Reply, use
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


def answered_turn(running, text, answers):
    """Gives the result, and the events whose callbacks were called. Each callback has its event's name."""
    running.send(user(text))
    called = []
    while (event := running.read())["type"] != "result":
        if event["type"] == "control_request":
            called.append(event["request"]["callback_id"])
            answer(running, event, **answers[called[-1]])
    return event, called


def listening(start, answers, *flags):
    running = start(*flags)
    request(running, "initialize", hooks={event: [{"hookCallbackIds": [event]}] for event in answers})
    return running


def results_of_tools(box):
    blocks = (block for each in box.model.requests for block in each.newest if block["type"] == "tool_result")
    return [bool(block.get("is_error")) for block in blocks]


@pytest.mark.sample("a path")
@pytest.mark.parametrize("given", ["a path", "nothing", "a block"])
def test_a_worktree_is_where_the_callback_says(given):
    def scenario(box, start):
        (tree := box.project / "tree é").mkdir()
        path = {"hookSpecificOutput": {"hookEventName": "WorktreeCreate", "worktreePath": str(tree)}}
        block = {"decision": "block", "reason": "no"}
        answers = {"WorktreeCreate": {"a path": path, "nothing": {}, "a block": block}[given], "WorktreeRemove": block}
        box.script(Reply(use("EnterWorktree", name="n")), TOUCH)
        box.script(Reply(use("ExitWorktree", action="remove", discard_changes=True)))
        running = listening(start, answers, "--allowedTools=Bash,EnterWorktree,ExitWorktree")
        _, called = answered_turn(running, "go", answers)
        running.finish()
        return box.files(), called, results_of_tools(box), "Exited and removed" in box.model.requests[-1]

    assert same_live(scenario)[0] == ["tree é/made" if given == "a path" else "made"]


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("said", "instructions"),
    [
        ({}, [[]]),
        ({"systemMessage": "Keep the names"}, [["Keep the names"]]),
        ({"async": True, "decision": "block", "systemMessage": "Keep the names"}, [[]]),
        ({"decision": "block", "reason": "not now"}, []),
    ],
    ids=["empty", "a message", "async", "a block"],
)
def test_only_a_callbacks_message_instructs_a_compaction(said, instructions):
    def scenario(box, start):
        running = listening(start, answers := {"PreCompact": said})
        turn(running, "first")
        box.script(Reply("<summary>so far</summary>"))
        result, _ = answered_turn(running, "/compact", answers)
        running.finish()
        asked = [each.prompt.partition("Additional Instructions:\n")[2] for each in box.model.requests[1:]]
        return [each.splitlines()[:1] for each in asked], result["result"].endswith(": not now")

    assert same_live(scenario) == [instructions, not instructions]


@pytest.mark.thorough
def test_the_model_is_told_that_a_callback_has_blocked():
    def scenario(box, start):
        box.script(TOUCH)
        answers = {"PostToolUse": {"decision": "block", "reason": "not so"}}
        answered_turn(running := listening(start, answers, "--allowedTools=Bash"), "go", answers)
        running.finish()
        return 'from command: "callback": not so' in box.model.requests[-1]

    assert same_live(scenario)
