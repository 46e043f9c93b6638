"""A home or a temporary folder whose disk is full, from the start or from the middle of a call."""

import json
import subprocess
import sys
import threading

import pytest

from pty_claude._testing.model import USAGE, Reply, thought, use
from tests import faults
from tests.e2e import ways
from tests.harness import JSON, LIVE, STREAM, by_block, deltas, hook, lines, turn, wait_until
from tests.machine import needs_namespaces

pytestmark = needs_namespaces
needs_module = pytest.mark.needs("hooks_module")
BASH = "--allowedTools=Bash"
LONG = "word " * 2000 + "end"  # more than the room in a file's last block


def fills_at(box, event, *folders):
    """Has a hook at that event fill those folders' disks."""
    fill = faults.on_small_disks(box, *folders or [box.path("~/.claude")])
    box.write(".claude/settings.json", hook(event, fill))


def tells_of_the_loss(box, stderr):
    return f"under {box.home}/.claude because the disk is full (ENOSPC)" in stderr


def conversation(events):
    said = (event for event in by_block(events) if event["type"] in ("assistant", "user"))
    blocks = (block for event in said for block in event["message"]["content"])
    return [block.get("text") or block["type"] for block in blocks]


@pytest.mark.sample("PreToolUse")
@needs_module
@pytest.mark.parametrize("event", ["UserPromptSubmit", "PreToolUse", "PostToolUse"])
def test_the_turn_is_told_whole(box, event):
    fills_at(box, event)
    box.script(
        Reply(LONG, use("Bash", command="echo one")),
        Reply(use("Write", file_path="denied", content=LONG)),
        Reply(thought("hm"), LONG),
    )
    done = box.run("-p", "go", BASH, *STREAM)
    *events, result, loss = lines(done.stdout)
    assert conversation(events) == ["thinking", LONG, *["tool_use", "tool_result", "thinking"] * 2, LONG]
    assert (done.returncode, result["result"], result["num_turns"], result["stop_reason"]) == (0, LONG, 3, "end_turn")
    assert result["usage"]["output_tokens"] == 3 * USAGE["output_tokens"]
    assert result["total_cost_usd"] > 0
    assert [denial["tool_name"] for denial in result["permission_denials"]] == ["Write"]
    assert events[-1]["message"]["id"] is None
    assert (loss["subtype"], tells_of_the_loss(box, done.stderr)) == ("session_writes_lost", True)


@pytest.mark.sample("False-stream")
@needs_module
@pytest.mark.since("2.1.358")
@pytest.mark.parametrize("flags", [[], STREAM, ["--no-session-persistence"]], ids=["text", "stream", "unsaved"])
@pytest.mark.parametrize("from_the_start", [False, True])
def test_the_loss_is_told_as_in_print_mode(box, from_the_start, flags):
    fills_at(box, "PostToolUse")
    faults.on_small_disks(box, box.path("~/.claude"), full=from_the_start)
    told = []
    for run in (box.oracle, box.run):
        box.script(Reply(use("Bash", command="true")), Reply(LONG))
        done = run("go", BASH, *flags)
        last = lines(done.stdout)[-1] if flags == STREAM else {}
        told.append((done.returncode, done.stderr, (sorted(last), last["error_code"]) if last else done.stdout))
    assert told[0] == told[1]


@pytest.mark.thorough
@needs_module
@pytest.mark.parametrize("answer", [LONG, "é" * 600_000], ids=["long", "huge"])
def test_a_plain_first_answer(box, answer):
    fills_at(box, "UserPromptSubmit")
    box.script(Reply(answer))
    done = box.run("-p", "go")
    assert (done.returncode, done.stdout == answer + "\n") == (1, True)


@pytest.mark.thorough
@needs_module
def test_later_turns_with_their_deltas_and_after_there_is_room_again(box):
    fills_at(box, "PreToolUse")
    box.script(
        Reply(use("Bash", command="true")),
        Reply(LONG),
        Reply("second"),
        Reply(status=401, when="fail"),
        Reply(status=401, when="fail"),
    )
    running = box.start("-p", *LIVE, BASH, "--include-partial-messages")
    assert [turn(running, text)["result"] for text in ("go", "more")] == [LONG, "second"]
    assert "".join(deltas(running.seen, "text")) == LONG + "second"
    assert turn(running, "fail")["terminal_reason"] == "api_error"
    box.path(f"/proc/{running.process.pid}/root{box.home}/.claude/filler").unlink()
    assert [turn(running, text)["result"] for text in ("again", "last")] == ["OK", "OK"]
    assert conversation(running.seen).count("OK") == 2
    assert running.finish()[0] == 0


@pytest.mark.thorough
@needs_module
def test_a_disk_that_was_full_only_for_a_moment(box):
    fill = faults.on_small_disks(box, box.path("~/.claude"))
    hooks = hook("PostToolUse", fill)["hooks"] | hook("Stop", "sleep 0.3; rm ~/.claude/filler")["hooks"]
    box.write(".claude/settings.json", {"hooks": hooks})
    box.script(Reply(use("Bash", command="true")), Reply(LONG))
    assert box.run("-p", "go", BASH).stdout == LONG + "\n"


@pytest.mark.thorough
def test_without_the_module_the_error_names_the_disk(box):
    box.write(".claude/settings.json", {"disableAllHooks": True})
    fill = faults.on_small_disks(box, box.path("~/.claude"))
    box.script(Reply(use("Bash", command=f"sleep 0.3; sh {box.write('fill', fill)}")), Reply(LONG))
    result = json.loads(box.run("-p", "go", BASH, *JSON).stdout)
    assert result["is_error"]
    assert f"the disk at {box.home}/.claude is full" in result["errors"][0]
    assert f"{box.home}/.claude/projects/" in result["errors"][0]


def test_with_no_room_anywhere_the_error_names_the_disk(box):
    faults.on_small_disks(box, box.tmp, full=True)
    no_other_place = f"import pty_claude._system.files.run_folder as r; r._is_fit = lambda each: each == '{box.tmp}'"
    done = box.execute([sys.executable, "-c", f"{no_other_place}; from pty_claude._cli import main; main()", "go"])
    assert (done.returncode, done.stdout) == (1, "")
    assert f"the disk at {box.tmp} is full" in done.stderr


def test_a_temporary_folder_that_is_full_from_the_start(box):
    faults.on_small_disks(box, box.tmp, full=True)
    done = box.run("-p", "go")
    assert (done.returncode, done.stdout, done.stderr) == (0, "OK\n", "")


@pytest.mark.thorough
@needs_module
@pytest.mark.parametrize("folders", [["../tmp"], ["../tmp", "~/.claude"]], ids=["alone", "with the home"])
@pytest.mark.parametrize("event", ["UserPromptSubmit", "PostToolUse"])
def test_a_temporary_folder_that_fills_up(box, event, folders):
    fills_at(box, event, *map(box.path, folders))
    box.script(Reply(use("Read", file_path=str(box.write("file", "text")))), Reply(LONG))
    done = box.run("-p", "go", *STREAM)
    assert (done.returncode, [event["result"] for event in lines(done.stdout) if "result" in event]) == (0, [LONG]), (
        done.stderr
    )


@pytest.mark.thorough
@needs_module
@pytest.mark.parametrize("way", [ways.with_module, ways.on_team])
def test_what_a_display_hook_hides_stays_hidden(box, way):
    way(box)
    fill = faults.on_small_disks(box, box.path("~/.claude/projects"))
    hides = hook("MessageDisplay", ways.says("MessageDisplay", displayContent="hidden"))
    box.write(".claude/settings.json", {"hooks": hook("UserPromptSubmit", fill)["hooks"] | hides["hooks"]})
    box.script(Reply(LONG))
    assert box.run("-p", "go").stdout == "hidden\n"


@pytest.mark.thorough
@needs_module
def test_a_limit_and_a_schema_still_hold(box):
    fills_at(box, "UserPromptSubmit")
    box.script(Reply(LONG, use("mcp__pty-claude__StructuredOutput", a=1)))
    assert json.loads(box.run("-p", "go", '--json-schema={"type":"object"}', *JSON).stdout)["structured_output"] == {
        "a": 1
    }
    box.script(Reply(LONG, use("Bash", command="true"), always=True))
    result = json.loads(box.run("-p", "go", BASH, "--max-turns=2", *JSON).stdout)
    assert (result["subtype"], result["num_turns"]) == ("error_max_turns", 3)


@pytest.mark.thorough
@needs_module
def test_a_subagents_turn_and_a_background_commands(box):
    fills_at(box, "UserPromptSubmit")
    agent = use("Agent", description="d", prompt="subtask", run_in_background=False)
    box.script(Reply(LONG, agent), Reply("found", when="subtask"))
    box.script(Reply(use("Bash", command="sleep 3", run_in_background=True)), Reply("started"), Reply("ended"))
    events = lines(box.run("-p", "go", BASH, *STREAM).stdout)
    assert [event["result"] for event in events if event["type"] == "result"] == ["started", "ended"]


@pytest.mark.thorough
@needs_module
def test_a_background_agent_is_waited_for(box):
    fills_at(box, "UserPromptSubmit")
    box.script(Reply(LONG, use("Agent", description="d", prompt="subtask", run_in_background=True)))
    box.script(Reply("found", when="subtask", gate=(gate := threading.Event())), Reply("started"), Reply("ended"))
    running = box.start("-p", "go", *STREAM, stdin=subprocess.DEVNULL)
    while running.until("assistant")["message"]["content"][0].get("text") != "started":
        pass
    gate.set()
    assert [running.until("result")["result"] for _ in range(2)] == ["started", "ended"]


@pytest.mark.thorough
@needs_module
def test_a_lasting_session_answers_and_warns(box):
    fills_at(box, "UserPromptSubmit")
    box.trust()
    box.script(Reply(LONG))
    done = box.run("prompt", "go")
    assert (done.returncode, done.stdout) == (0, LONG + "\n")
    (journal,) = box.home.glob(".pty-claude/sessions/*/events.jsonl")
    wait_until(lambda: tells_of_the_loss(box, journal.read_text()), "the warning")
