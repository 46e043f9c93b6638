"""What we print is held to the types of the TypeScript SDK."""

import json
from pathlib import Path

import pytest

from pty_claude._testing.model import Reply, thought, use
from tests import releases
from tests.harness import hook, request, turn
from tests.oracle import observe_live

pytestmark = pytest.mark.thorough
# What Claude Code has not said by then. docs/reference/compatibility.md has each.
UNKNOWN = {"api_retry.retry_delay_ms"}
NULL_WITHOUT_A_REQUEST = (
    "fast_mode_state",
    "terminal_reason",
    "usage.inference_geo",
    "usage.service_tier",
    "usage.speed",
)
UNKNOWN_IN_A_SLOW_REPLY = "stream_event.event.message."


def conversation(box, start):
    box.env["CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS"] = "1"
    box.write("~/.claude/settings.json", hook("Stop", "true"))
    task = {"description": "Look", "prompt": "SUB-TASK", "subagent_type": "general-purpose", "run_in_background": False}
    box.script(Reply(status=529), Reply(thought("Hm."), use("Bash", command="touch made")), Reply(use("Agent", **task)))
    box.script(Reply(use("Bash", command="true"), when="SUB-TASK"))
    running = start("--include-partial-messages", "--include-hook-events", "--replay-user-messages")
    values = [["SDKControlInitializeResponse", "initialize", request(running, "initialize")["response"]]]
    for text in ("go", "/compact", "/clear"):
        turn(running, text)
    box.script(Reply(use("Bash", command="sleep 0.5", run_in_background=True)))
    turn(running, "go")
    running.until("result")
    events = [each for each in running.seen if each["type"] != "control_response"]
    return values + [["SDKMessage", each.get("subtype") or each["type"], each] for each in events]


def faults(box, values):
    sdk = releases.typescript_sdk()
    paths = [releases.from_npm("typescript", "5.9.3") / "typescript", sdk / "@anthropic-ai/claude-agent-sdk/sdk.d.ts"]
    done = box.execute(["node", Path(__file__).with_name("sdk_types.mjs"), *paths], json.dumps(values))
    assert done.returncode == 0, done.stderr
    return set(json.loads(done.stdout))


@pytest.mark.since("2.1.358")
def test_every_required_field_is_there(box):
    """The scripted model leaves out some of the API's fields, so what `claude -p` lacks too does not count."""
    ours, theirs = observe_live(conversation, ours=True), observe_live(conversation, ours=False)
    assert len({label for _, label, _ in ours}) >= 17
    lacking = faults(box, ours) - faults(box, theirs)
    excused = UNKNOWN | {f"success.{path}" for path in NULL_WITHOUT_A_REQUEST}
    assert {path for path in lacking if not path.startswith(UNKNOWN_IN_A_SLOW_REPLY)} == excused
    assert all(
        value["event"]["message"].keys() >= {"id", "model", "usage", "content"}
        for _, _, value in ours
        if value.get("event", {}).get("type") == "message_start"
    )


def test_the_check_finds_a_missing_field(box):
    lacking = faults(box, [["SDKMessage", "init", {"type": "system", "subtype": "init", "cwd": 5}]])
    assert {"init.cwd", "init.apiKeySource", "init.plugins"} <= lacking
