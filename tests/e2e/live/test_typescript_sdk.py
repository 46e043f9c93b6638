import json
from pathlib import Path

import pytest

from pty_claude._testing.mcp_server import mcp_server
from pty_claude._testing.model import Reply, use
from tests import releases
from tests.harness import Box, message_id


@pytest.mark.needs("tool_can_end_turn")
def test_a_program_that_uses_most_of_the_sdk(box):
    modules = releases.typescript_sdk()
    box.env["HELPER"] = json.dumps(mcp_server())
    box.script(
        Reply("Adding.", use("mcp__calc__add", a=2, b=3)),
        Reply(use("StructuredOutput", n=5)),
        Reply(use("StructuredOutput", n=6)),
    )
    done = box.execute(["node", Path(__file__).with_name("typescript_sdk_caller.mjs"), modules, *box.command])
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout)
    assert (seen["results"], seen["asked"], seen["deltas"]) == ([{"n": 5}, {"n": 6}], ["mcp__calc__add"], "Adding.")
    assert seen["hooks"] == ["mcp__calc__add", "StructuredOutput", "StructuredOutput"]
    assert ("mcp__helper__echo" in seen["init"]["tools"], "WebSearch" in seen["init"]["tools"]) == (True, False)
    assert "compact" in seen["commands"]
    last = box.model.requests[-1]
    assert all(words in last for words in ("APPENDED-RULES", "sum 5", "cc_entrypoint=sdk-ts"))
    assert "haiku" in last.body["model"]


@pytest.mark.thorough
@pytest.mark.since("2.1.332")
def test_a_session_is_forked_at_a_messages_id_and_restored_from_a_store():
    modules = releases.typescript_sdk()

    def seen_with(executable):
        with Box() as box:
            done = box.execute(
                ["node", Path(__file__).with_name("typescript_sdk_history.mjs"), modules, executable(box)]
            )
            assert done.returncode == 0, done.stderr
            return json.loads(done.stdout), [[text in each for text in ("ONE", "TWO")] for each in box.model.requests]

    ours = seen_with(lambda box: box.command[0])
    assert ours == seen_with(lambda box: box.claude)
    assert (ours[0]["isRejected"], ours[0]["prompts"]) == (True, [message_id(1), message_id(2)])
