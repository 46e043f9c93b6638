"""A wall clock that is set while a call runs, or between calls."""

import json
import subprocess

import pytest

from pty_claude._testing.model import Reply, use
from tests import faults
from tests.harness import JSON, LIVE, STREAM, hook, lines, notices, turn

pytestmark = faults.needs_preloading
HOUR = 3600
either_way = pytest.mark.parametrize("seconds", [-HOUR, HOUR])
BASH = "--allowedTools=Bash"


@pytest.fixture
def clock(box):
    return faults.Clock(box)


def durations(value, key=""):
    if isinstance(value, dict):
        return [each for name, inner in value.items() for each in durations(inner, name)]
    if isinstance(value, list):
        return [each for inner in value for each in durations(inner)]
    return [value] if key.endswith("_ms") and value is not None else []


def said(events):
    blocks = (block for event in events if event["type"] == "assistant" for block in event["message"]["content"])
    return [block["text"] for block in blocks if block["type"] == "text"]


@pytest.mark.thorough
@either_way
def test_in_the_middle_of_a_turn(box, clock, seconds):
    box.script(Reply("first", use("Bash", command=clock.command(seconds))), Reply("done"))
    events = lines(box.run("-p", "go", BASH, *STREAM).stdout)
    assert (said(events), events[-1]["result"], events[-1]["num_turns"]) == (["first", "done"], "done", 2)


def test_during_a_request_no_duration_is_negative(box, clock):
    class SetsTheClock:
        def wait(self, _):
            clock.set(-HOUR)
            return True

    box.script(Reply("done", gate=SetsTheClock()), Reply("again"))
    running = box.start("-p", *LIVE)
    assert [turn(running, "go")["result"], turn(running, "more")["result"]] == ["done", "again"]
    assert min(durations(running.seen)) >= 0


@pytest.mark.thorough
def test_as_claude_code_starts(box, clock):
    box.write("../bin/wrapper", f'#!/bin/sh\n{clock.command(-HOUR)}\nexec {box.claude} "$@"\n').chmod(0o755)
    assert box.run("-p", "go", f"--claude-bin={box.bin}/wrapper").stdout == "OK\n"


@pytest.mark.thorough
@pytest.mark.parametrize("flags", [[], ["--fork-session"]])
def test_a_resume_does_not_take_a_history_from_the_future_for_news(box, clock, flags):
    box.script(Reply("old"), Reply("new"))
    clock.set(HOUR)
    box.json("-p", "go", *JSON)
    clock.set(0)
    events = lines(box.run("-p", "go", "--continue", *flags, *STREAM).stdout)
    assert (said(events), events[-1]["result"]) == (["new"], "new")


@pytest.mark.thorough
def test_a_stop_hook_is_still_heard(box, clock):
    once = f"[ -e asked ] && exit; touch asked; {clock.command(-HOUR)}; echo more >&2; exit 2"
    box.write("~/.claude/settings.json", hook("Stop", once))
    box.script(Reply("first"), Reply("second"))
    result = box.json("-p", "go", *JSON)
    assert (result["result"], result["num_turns"]) == ("second", 2)


@pytest.mark.thorough
@pytest.mark.parametrize("before", [0, HOUR])
def test_a_subagents_steps_are_told(box, clock, before):
    clock.set(before)
    box.script(
        Reply(use("Agent", description="d", prompt="subtask", run_in_background=False)),
        Reply(use("Bash", command=clock.command(-HOUR)), when="subtask"),
        Reply(use("Bash", command="echo later")),
        Reply("found"),
        Reply("done"),
    )
    events = lines(box.run("-p", "go", BASH, *STREAM).stdout)
    steps = [event["message"]["content"][0]["type"] for event in events if event.get("parent_tool_use_id")]
    assert steps == ["text", "tool_use", "tool_result", "tool_use", "tool_result"]
    assert notices(events, "task_progress")
    assert min(durations(events)) >= 0


@pytest.mark.thorough
def test_a_hooks_events_do_not_wait_for_the_clock_to_catch_up(box, clock):
    box.write("~/.claude/settings.json", hook("PreToolUse", clock.command(-HOUR)))
    box.script(Reply(use("Bash", command="true")), Reply("done"))
    running = box.start("-p", *LIVE, BASH, "--include-hook-events")
    turn(running, "go")
    assert notices(running.seen, "hook_response")


@pytest.mark.thorough
@pytest.mark.parametrize("before", [0, HOUR])
def test_prompts_stay_out_of_the_input_history(box, clock, before):
    box.write("~/.claude/settings.json", {"disableAllHooks": True})
    clock.set(before)
    running = box.start("-p", *LIVE)
    turn(running, "one")
    clock.set(before - 60)
    turn(running, "two")
    assert running.finish()[0] == 0
    history = box.path("~/.claude/history.jsonl")
    assert not history.exists() or [json.loads(line) for line in history.read_text().splitlines()] == []


@pytest.mark.thorough
@either_way
def test_a_lasting_session(box, clock, seconds):
    box.trust()
    box.script(Reply("one"), Reply("two"), Reply("three"))
    assert box.run("prompt", "--name", "n", "go").stdout == "one\n"
    clock.set(seconds)
    assert box.run("prompt", "--session", "n", "go").stdout == "two\n"
    box.run("sessions", "close", "n")
    clock.set(2 * seconds)
    assert box.run("prompt", "--session", "n", "go").stdout == "three\n"


@pytest.mark.since("2.1.358")
def test_a_wakeup_that_the_clock_has_jumped_over_still_comes(box, clock):
    wakeup = use("ScheduleWakeup", delaySeconds=600, reason="to look", prompt="look", noop=False)
    box.script(Reply(wakeup), Reply("asleep"), Reply("awake"))
    running = box.start("-p", "go", *STREAM, stdin=subprocess.DEVNULL)
    assert running.until("result")["result"] == "asleep"
    clock.set(HOUR)
    assert running.until("result")["result"] == "awake"
