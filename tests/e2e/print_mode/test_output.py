import subprocess

import pytest

from pty_claude._testing.model import Reply, thought, use
from tests import releases
from tests.harness import JSON, STREAM, lines
from tests.oracle import same

ALLOW = "--allowedTools=Bash"
LOOP = [Reply(thought("hmm"), "Looking.", use("Bash", command="echo hi"), linger=0.05), Reply("finished")]
RESULT_KEYS = """type subtype is_error api_error_status duration_ms duration_api_ms num_turns result stop_reason
session_id total_cost_usd usage modelUsage permission_denials terminal_reason fast_mode_state uuid""".split()


@pytest.mark.sample("text", "json", "stream")
@pytest.mark.parametrize("form", [(), JSON, (*JSON, "--verbose"), STREAM], ids=["text", "json", "array", "stream"])
def test_a_tool_loop_in_every_format(form):
    assert same("go", ALLOW, *form, script=LOOP, stderr=True)["requests"] == 2


@pytest.mark.thorough
@pytest.mark.parametrize(
    "script",
    [
        [Reply("ends in a newline\n")],
        [Reply("\ttabs, 日本語, 👩‍👩‍👧, \u2028 and \x1b[31m")],
        [Reply("two ", "blocks")],
        [Reply(thought("only thinking")), Reply("then text")],
        [Reply("cut", stop_reason="max_tokens"), Reply("rest")],
        [Reply(status=500), Reply("recovered")],
        [Reply("a long line\n" * 20000)],
    ],
    ids=["newline", "odd characters", "blocks", "thinking", "max_tokens", "retry", "long"],
)
@pytest.mark.since("2.1.240")
def test_replies_of_every_shape(script):
    assert same("go", *JSON, script=script)["exit"] == 0


@pytest.mark.thorough
def test_an_empty_reply():
    assert same("go", script=[Reply(always=True)])["out"] == "\n"


@pytest.mark.sample("json")
@pytest.mark.parametrize("form", [(), JSON, STREAM], ids=["text", "json", "stream"])
def test_an_api_error_is_not_hidden(form):
    assert same("go", *form, script=[Reply(status=400, always=True)])["exit"] == 1


@pytest.mark.thorough
@pytest.mark.needs("hooks_module")
def test_not_logged_in():
    assert same("go", *JSON, env={"ANTHROPIC_AUTH_TOKEN": ""})["exit"] == 1


def test_a_result_has_every_field(box):
    result = box.json("go", *JSON)
    assert set(RESULT_KEYS) <= result.keys()
    assert "structured_output" not in result
    assert [path.stem for path in box.transcripts()] == [result["session_id"]]


@pytest.mark.sample
@pytest.mark.needs("records_cost")
@pytest.mark.parametrize("form", [JSON, STREAM], ids=["json", "stream"])
def test_cost_is_what_claude_code_recorded(box, form):
    box.script(*LOOP, *LOOP)
    theirs, ours = lines(box.oracle("go", ALLOW, *form).stdout)[-1], lines(box.run("go", ALLOW, *form).stdout)[-1]
    assert ours["total_cost_usd"] == theirs["total_cost_usd"] > 0
    assert (ours["usage"], ours["fast_mode_state"]) == (theirs["usage"], theirs["fast_mode_state"])
    for model, usage in ours["modelUsage"].items():
        unknown = {("contextWindow", None)} if form == JSON else set()  # only the hooks module has it
        assert usage.items() - theirs["modelUsage"][model].items() <= unknown
    assert ours["duration_api_ms"] > 0


@pytest.mark.needs("hooks_module")
def test_init_agrees(box):
    theirs, ours = (
        lines(box.oracle("go", *STREAM).stdout)[0],
        lines(box.run("go", "--output-format=stream-json").stdout)[0],
    )
    assert [ours[key] for key in ("model", "claude_code_version")] == [
        theirs[key] for key in ("model", "claude_code_version")
    ]
    assert set(theirs["tools"]) <= set(ours["tools"])
    assert not {"AskUserQuestion", "EnterPlanMode", "ExitPlanMode"} & set(ours["tools"])
    assert {"compact", "context"} <= set(ours["slash_commands"])
    assert "general-purpose" in ours["agents"]


@pytest.mark.needs("hooks_module")
def test_a_tool_call_is_shown_while_the_tool_runs(box):
    box.script(Reply(use("Bash", command="until [ -e seen ]; do sleep 0.05; done"), linger=0.1))
    running = box.start("go", ALLOW, *STREAM, stdin=subprocess.DEVNULL)
    _, call = (running.until("assistant")["message"]["content"][0] for _ in ("thought", "call"))
    assert call["name"] == "Bash"
    box.write("seen", "")
    assert running.until("result")["result"] == "OK"
    assert len({event["session_id"] for event in running.seen}) == 1
    assert "pty-claude.flush" in box.transcripts()[0].read_text() or not releases.at_least("2.1.358")
