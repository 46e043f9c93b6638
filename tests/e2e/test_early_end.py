"""A turn that ends on the hooks module's word is told as if the transcript had told it."""

import json

import pytest

from pty_claude._testing.model import Reply, thought, use
from tests.harness import LIVE, Box, lines, turn

pytestmark = pytest.mark.since("2.1.358")

BASH = "--allowedTools=Bash"
REPLIES = [["first"], ["one", "two"], [thought("hm"), "three"], ["x" * 70_000], ["é \u2028"], ["last"]]
VARYING = {"uuid", "session_id", "timestamp", "written_at", "id", "cwd", "api_message_id"}


def steady(value):
    """Every key, and the values that are the same in each run."""
    if isinstance(value, dict):
        return {
            key: type(each) if key in VARYING or key.endswith("_ms") else steady(each) for key, each in value.items()
        }
    return list(map(steady, value)) if isinstance(value, list) else value


def talk(box, *flags):
    """Gives the events, and how many turns ended early."""
    box.script(*(Reply(*blocks, headers={"request-id": "req_1"}) for blocks in REPLIES))
    running = box.start(*LIVE, *flags, "--debug-report=../report.json")
    for _ in REPLIES:
        turn(running, "go")
    assert running.finish() == (0, "", "")
    timeline = json.loads(box.path("../report.json").read_text())["timeline"]
    return running.seen, sum(each["source"] == "module" for each in timeline)


@pytest.mark.parametrize("flags", [(), ("--include-hook-events", "--replay-user-messages")])
def test_the_events_are_those_that_the_transcript_gives(box, flags):
    events, _ = talk(box, *flags)
    with Box() as waiting:
        waiting.env["CLAUDE_CODE_EAGER_FLUSH"] = "1"
        expected, early = talk(waiting, *flags)
    assert early == 0
    assert steady(events) == steady(expected)
    recorded = {
        each["uuid"]: each["message"] for each in lines(box.transcripts()[0].read_text()) if "requestRef" in each
    }
    said = [each for each in events if each["type"] == "assistant"]
    assert [each["message"] for each in said] == [
        {**each["message"], **recorded[each["uuid"]]} for each in said if each["uuid"] in recorded
    ]


def test_a_result_needs_no_write_of_the_transcript(box):
    """After the first turn, Claude Code writes to a file that we no longer read."""
    running = box.start(*LIVE)
    turn(running, "go")
    (path,) = box.transcripts()
    written = path.read_bytes()
    path.unlink()
    path.write_bytes(written)
    box.script(Reply("early"))
    assert turn(running, "again")["result"] == "early"
    assert running.seen[-2]["message"]["id"].startswith("msg_")


def test_no_body_is_recorded_for_a_user_with_telemetry(box):
    box.env["CLAUDE_CODE_ENABLE_TELEMETRY"] = "1"
    assert talk(box)[1] == 0


def test_neither_tools_nor_hooks_see_the_variable_for_bodies(box):
    show = "echo ${OTEL_LOG_RAW_API_BODIES-unset} >> ../seen"
    box.write("~/.claude/settings.json", {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": show}]}]}})
    running = box.start(*LIVE, BASH)
    for _ in range(2):
        box.script(Reply(use("Bash", command=f"sh -c '{show}'")))
        turn(running, "go")
    assert box.path("../seen").read_text().split() == ["unset"] * 4
