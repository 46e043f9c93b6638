"""What each row waits for, and when the module's copies stand in for the transcript."""

import itertools

import pytest

from pty_claude._claude.cli.prompt import GO_ON
from pty_claude._claude.log.entries import Entry, Kind
from pty_claude._claude.log.rate_limits import Reading
from pty_claude._claude.records import transcript
from pty_claude._claude.records.subagents import Subagent
from pty_claude._engine.core import inputs
from pty_claude._engine.core.timeline.timeline import Awaited
from pty_claude._events import LimitsChanged, Message
from tests.unit.core.rig import LIVE, RUNS, Rig
from tests.unit.made_up import note, prompt, reply, result, said, system, use

HELPER = Subagent("a", "call")
INFO = {"status": "rejected", "isUsingOverage": False}
WINDOWS = {"unifiedWindows": {"five_hour": {"utilization": 1}}}
END = {"ended": {"usage": {"output_tokens": 3, "model": "m"}, "stopReason": "end_turn"}}


def told(rig):
    return [event.record for event in rig.events if isinstance(event, Message)]


def words(rig):
    return [block.text for event in rig.events if isinstance(event, Message) for block in event.blocks]


def sent(*flags, module=True, **fields):
    rig = Rig(*flags, **fields).ready(module)
    rig.submit("go")
    rig.status("busy")
    rig.request(0)
    return rig


@pytest.mark.parametrize("late", range(5))
@pytest.mark.parametrize("cut", range(5))
def test_rows_that_overtake_the_first_prompt_are_put_behind_it(late, cut):
    first, *rest = prompt(), reply(use()), result(), reply("done"), note("Stop hook feedback: more")
    written, rig = [*rest[:late], first, *rest[late:]], sent(module=False)
    rig.record(*written[:cut])
    rig.record(*written[cut:])
    assert told(rig) == rest


def test_a_prompt_that_a_plugin_has_changed_waits_for_the_modules_word():
    rig = sent()
    rig.record(prompt("REDACTED"), answer := reply("done"))
    assert (rig.core.timeline.awaited, told(rig)) == (Awaited.REWRITE, [])
    rig.module("prompt", text="REDACTED")
    assert told(rig) == [answer]


def test_a_subagents_result_waits_for_its_last_steps():
    rig, asking, answer = sent(), reply(use(name="Agent")), reply("sub answer")
    rig.record(prompt(), asking, outcome := result(toolUseResult={"status": "completed", "agentId": "a"}))
    assert (rig.core.timeline.awaited, told(rig)) == (Awaited.SUBAGENT, [asking])
    rig.record(answer, subagent=HELPER)
    assert told(rig) == [asking, answer, outcome]


def test_a_subagents_rows_wait_for_the_call_that_started_it():
    rig = sent()
    rig.record(prompt())
    rig.record(task := said("task"), subagent=HELPER)
    rig.record(asking := reply(use(name="Agent")))
    assert (told(rig), rig.events[-1].parent) == ([asking, task], "call")


def refused_by_a_limit():
    rig = sent(*LIVE, '--settings={"env": {"CLAUDE_CODE_OAUTH_TOKEN": "made-up"}}')
    rig.record(prompt(), reply("limit", isApiErrorMessage=True, apiErrorParams={"rate_limit_info": INFO}))
    return rig


def test_a_limits_refusal_waits_for_a_log_that_is_behind():
    rig = refused_by_a_limit()
    assert (rig.core.timeline.awaited, told(rig)) == (Awaited.LIMIT_HEADERS, [])
    rig.tell(inputs.Logged([Entry(Kind.LIMITS, "", (Reading("2026-01-01T00:00:00.000Z", INFO | WINDOWS),))]))
    assert (rig.events[-2], words(rig)) == (LimitsChanged(INFO | WINDOWS), ["limit"])


def test_nothing_waits_once_claude_code_has_exited():
    rig = refused_by_a_limit()
    rig.tell(inputs.Closing(), inputs.Closed(None, None))
    assert (words(rig), rig.ended[0].usage_limit) == (["limit"], INFO)


@pytest.mark.parametrize("end", ["the hook answers", "the close", "an exit before the hook has begun"])
def test_words_that_a_display_hook_has_not_seen_are_never_told(end):
    rig = sent(*LIVE, hooks={"MessageDisplay": [{"hookCallbackIds": ["a"], "timeout": 60}]})
    rig.results["call_hook"] = RUNS
    rig.record(prompt())
    secret = inputs.Recorded(transcript.row_of(reply("secret")))
    if end.startswith("an exit"):
        rig.tell(inputs.Closing())
    rig.tell(secret)
    rig.status("idle")
    rig.wait(30)
    assert (words(rig), rig.ended) == ([], [])
    if end == "the hook answers":
        rig.finish("call_hook", {"hookSpecificOutput": {"hookEventName": "MessageDisplay", "displayContent": "***"}})
    else:
        rig.tell(inputs.Closing(), inputs.Closed(None, None))
    assert words(rig) == (["***"] if end == "the hook answers" else [""])


@pytest.mark.parametrize("goes_on", [True, False])
def test_a_reply_that_was_cut_off_is_told_only_if_the_model_does_not_go_on(goes_on):
    rig = sent(module=False)
    partial = reply("never finished", isAbortedMidStream=True, isUnmetered=True)
    rig.record(prompt(), partial, reply("API Error", isApiErrorMessage=True, truncatedAfterOutput=True))
    rig.status("idle")
    assert (words(rig), rig.started_jobs("enter_prompt")[-1].arguments[0].text) == ([], GO_ON)
    if goes_on:
        rig.record(prompt(GO_ON), reply("the rest"), system("turn_duration"))
    else:
        rig.tell(inputs.Closing(), inputs.Closed(None, None))
    assert words(rig) == ([GO_ON, "the rest"] if goes_on else ["never finished", "API Error"])


class Copying:
    """The module's side of a turn whose transcript may not be written."""

    def __init__(self, disk_is_full=True):
        self.rig, self.numbers = sent(), itertools.count()
        self.rig.results["lack_of_room"] = "the disk is full" if disk_is_full else None

    def copy(self, *records):
        copies = [record if record is END else self._as_copy(record) for record in records]
        self.rig.module("copies", copies=[{**each, "number": next(self.numbers), "request": 1} for each in copies])

    def _as_copy(self, record):
        message = {"type": record["type"], "content": transcript.content_of(record)}
        door, origin = {"user": "prompt", "assistant": "response"}[record["type"]], {"kind": "composer", "model": "m"}
        return {"uuid": record["uuid"], "door": door, "origin": origin, "message": message, "at": 0}

    def words_after(self, seconds):
        self.rig.wait(seconds)
        return words(self.rig)


def test_a_transcript_that_is_only_late_is_waited_for():
    module = Copying(disk_is_full=False)
    module.rig.record(asked := prompt())
    module.copy(asked, answer := reply("done"), END)
    assert module.words_after(5) == []
    module.rig.record(answer)
    assert told(module.rig) == [answer]


def test_a_row_that_is_written_after_all_is_not_told_twice():
    module = Copying()
    module.copy(asked := prompt(), answer := reply("done"), END)
    assert module.words_after(1) == ["done"]
    module.rig.record(asked, answer)
    assert module.words_after(1) == ["done"]


def test_a_block_waits_for_its_replys_end():
    module = Copying()
    module.copy(prompt(), reply("done"))
    assert (module.words_after(1), module.rig.core.state.turn.prompt) == ([], "go")
    module.copy(END)
    (message,) = (record["message"] for record in told(module.rig))
    assert (message["stop_reason"], message["usage"]) == ("end_turn", {"output_tokens": 3})


def test_a_reply_that_is_half_recorded_keeps_its_id():
    module = Copying()
    module.copy(asked := prompt(), first := reply("a", "the-id"), reply("b"), END)
    module.rig.record(asked, first)
    assert module.words_after(1) == ["a", "b"]
    assert told(module.rig)[1]["message"]["id"] == "the-id"


def test_nothing_is_given_past_a_copy_that_was_lost():
    module = Copying()
    module.copy(prompt())
    next(module.numbers)
    module.copy(reply("the second half"), END)
    assert module.words_after(1) == []


def test_an_earlier_turns_copy_does_not_answer_a_later_one():
    module = Copying()
    module.rig.record(first := prompt())
    module.copy(first, reply("stale"), END)
    module.rig.record(reply("done"), said("<task-notification>"))
    assert module.words_after(1) == ["done"]
