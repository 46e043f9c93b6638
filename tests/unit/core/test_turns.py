"""The states of a turn, driven with made-up rows and a made-up clock."""

import pytest

from pty_claude._claude.cli.prompt import GO_ON, GO_ON_AFTER_DENIAL, Prompt
from pty_claude._claude.records import transcript
from pty_claude._claude.records.status import Activity
from pty_claude._engine.core.turns.turns import Turns
from pty_claude._engine.core.waits import Delay, Limit, Patience
from pty_claude._values import INTERRUPTED, Facts, Stop
from tests.unit.core.rig import Rig
from tests.unit.made_up import attachment, newest, note, prompt, record, reply, result, said, system, use

COMMAND = "<command-name>/mine</command-name>"
CLOSED = system("turn_duration")
LIMIT = Stop("max_turns")
SETTLED_S, QUIET_S, REPLY_LAG_S = Delay.SHORT_QUIET.seconds, Delay.LONG_QUIET.seconds, Limit.REPLY_RECORD.seconds
LATE_WAKEUP_S = Patience.WAKEUP.seconds


def fed(*told, text="go"):
    """Turns that have been told of our prompt, of those records, stops and prompts, and that Claude Code is idle."""
    turns = Turns(newest())
    for each in (Prompt(text), *told):
        if isinstance(each, Prompt):
            turns.note_sent(each, 0)
        elif isinstance(each, Stop):
            turns.request_stop(each)
        else:
            turns.take_row(transcript.row_of(each), 0)
    turns.note_activity(Activity.IDLE, True, 0)
    return turns


def end_of(turns, module_runs=False):
    """How long the quiet must last for the turn to end, and the turn."""
    for now in (0, SETTLED_S, QUIET_S, REPLY_LAG_S):
        if ended := turns.end_if_quiet(now, module_runs):
            return now, ended[0].turn
    raise AssertionError("the turn never ends")


@pytest.mark.parametrize(
    ("records", "quiet_s", "stop"),
    [
        ([reply("done"), CLOSED], 0, None),
        ([reply("done")], QUIET_S, None),
        ([record("api-request"), CLOSED], 0, None),
        ([CLOSED], SETTLED_S, None),
        ([reply("API Error", isApiErrorMessage=True)], 0, None),
        ([record("api-request"), said("[Request interrupted by user]")], 0, "interrupted"),
        ([system("informational", preventContinuation=True, content="blocked")], 0, None),
        ([reply(use()), result(), attachment("hook_stopped_continuation")], SETTLED_S, None),
        ([reply(use()), result(), LIMIT], SETTLED_S, "max_turns"),
        ([reply(use()), LIMIT], QUIET_S, "max_turns"),
        ([], REPLY_LAG_S, "failed"),
        ([record("api-request")], REPLY_LAG_S, "failed"),
        ([reply(use()), result()], REPLY_LAG_S, "failed"),
        ([reply("done"), note("Stop hook feedback: more")], REPLY_LAG_S, "failed"),
        ([record("api-request"), system("turn_duration", parentUuid="a row that never came")], REPLY_LAG_S, "failed"),
    ],
    ids=[
        "closed",
        "answered",
        "an empty reply",
        "an empty reply, where requests are not recorded",
        "an API error",
        "interrupted",
        "a blocked prompt",
        "stopped by a hook",
        "stopped by us",
        "stopped by us while a tool runs",
        "no request",
        "no reply",
        "no reply to a tool",
        "no reply to a blocked stop",
        "closed, with a gap where the reply should be",
    ],
)
def test_when_and_how_a_turn_ends(records, quiet_s, stop):
    took, turn = end_of(fed(prompt(), *records))
    assert (took, turn.stop and turn.stop.kind) == (quiet_s, stop)


@pytest.mark.parametrize(
    ("records", "quiet_s", "text"),
    [
        ([], QUIET_S, ""),
        ([said("<local-command-stdout>printed</local-command-stdout>")], SETTLED_S, "printed"),
        ([said(COMMAND), note("its prompt"), reply("done"), CLOSED], 0, "done"),
    ],
    ids=["silent", "printed", "recorded twice, and asks the model"],
)
def test_a_command_needs_no_reply(records, quiet_s, text):
    turns = fed(said(COMMAND), *records, text="/mine")
    took, turn = end_of(turns)
    assert (took, turn.text, turn.stop, turns.ended) == (quiet_s, text, None, 1)


@pytest.mark.parametrize(
    "told",
    [
        said("Unknown command: /nosuch"),
        system("informational", content="Unknown command: /nosuch"),
    ],
    ids=["2.1.126", "2.1.193"],
)
def test_a_command_that_does_not_exist_comes_back_to_be_sent_as_text(told):
    turns = fed(told, text="/nosuch thing")
    assert (turns.returned.text, turns.current) == ("/nosuch thing", None)


def test_a_prompt_may_begin_like_the_word_of_an_unknown_command():
    text = "Unknown command: /nosuch"
    assert end_of(fed(prompt(text), reply("done"), CLOSED, text=text))[1].text == "done"


def test_only_its_record_ends_a_turn_while_claude_code_is_busy():
    turns = fed(prompt(), reply("done"))
    turns.note_activity(Activity.BUSY, True, 0)
    assert turns.end_if_quiet(3600, False) == []
    turns.take_row(transcript.row_of(CLOSED), 3600)
    assert [event.turn.text for event in turns.end_if_quiet(3600, False)] == ["done"]


@pytest.mark.parametrize(("is_reported", "quiet_s"), [(True, 0), (False, QUIET_S)])
def test_the_end_waits_for_the_modules_cost_but_not_for_ever(is_reported, quiet_s):
    turns = fed(prompt(), reply("done"), CLOSED)
    if is_reported:
        turns.note_cost_report()
    took, turn = end_of(turns, module_runs=True)
    assert (took, turn.stop) == (quiet_s, None)


@pytest.mark.parametrize("module", [True, False], ids=["by the module", "by the log"])
def test_a_turn_whose_status_file_is_lost_lasts_as_long_as_its_work(module):
    rig = Rig().in_a_turn(module)
    rig.request(0) if module else rig.log("[engine] turn 1 start")
    rig.status(None)
    rig.wait(600, step=5)
    assert rig.ended == []
    rig.module("complete", cost=0) if module else rig.log("[engine] turn 1 end (turns=1)")
    assert round(rig.wait(600, until=lambda: rig.ended)) == Delay.QUIET_WITHOUT_STATUS.seconds
    assert rig.ended[0].stop == Stop("failed", Limit.REPLY_RECORD.meaning)


@pytest.mark.parametrize("ending", ["exit", "next turn"])
def test_what_comes_in_a_replys_place_is_an_error(ending):
    turns = fed(prompt(), reply(use()), result())
    notice = transcript.row_of(said("<task-notification>"))
    ended, *_ = turns.end_at_exit(None, 0) if ending == "exit" else turns.take_row(notice, 0)
    assert ended.turn.stop == Stop("failed", Limit.REPLY_RECORD.meaning)


def test_an_interrupt_that_comes_too_late_leaves_the_answer():
    _, turn = end_of(fed(prompt(), reply("done"), INTERRUPTED, CLOSED))
    assert (turn.text, turn.stop) == ("done", None)


def test_a_stop_between_turns_spares_the_next():
    turns = Turns(newest())
    turns.request_stop(INTERRUPTED)
    turns.note_sent(Prompt("go"), 0)
    assert turns.stop is None


@pytest.mark.parametrize(("notes", "stop"), [([], None), (["Stop hook feedback: more"], LIMIT)])
def test_the_last_round_is_an_error_only_if_a_hook_wanted_more(notes, stop):
    turns = fed(prompt(), reply("done"), *map(note, notes), attachment("hook_stopped_continuation"))
    turns.notes.stop_if_blocked = LIMIT
    assert end_of(turns)[1].stop == stop


def test_a_note_that_is_written_after_the_reply_to_it_asks_for_no_other():
    asked, attached, answer = prompt(), note("[Image: source: a.png]"), reply("done")
    _, turn = end_of(fed(asked, answer, attached, system("turn_duration")))
    assert (turn.text, turn.stop, turn.rounds) == ("done", None, end_of(fed(asked, answer, CLOSED))[1].rounds)


def test_a_row_that_is_read_twice_counts_once():
    answer = reply("done")
    assert end_of(fed(prompt(), answer, answer, CLOSED))[1].text == "done"


def cut_off():
    partial = reply("never finished", isAbortedMidStream=True, isUnmetered=True)
    error = reply("API Error", isApiErrorMessage=True, truncatedAfterOutput=True)
    error["message"]["model"] = transcript.SYNTHETIC
    return [partial, error]


def told_to_go_on():
    return [Prompt(GO_ON), prompt(GO_ON)]


def test_a_turn_goes_on_across_a_dropped_connection():
    assert fed(prompt(), *cut_off()).is_cut_off
    turns = fed(prompt(), *cut_off(), *told_to_go_on(), reply("the rest", "last"), CLOSED)
    _, turn = end_of(turns)
    assert (turn.text, turn.api_error, list(turn.usage), turns.ended) == ("the rest", False, ["last"], 1)


def test_the_fourth_dropped_connection_is_the_turns_error():
    recoveries = [each for _ in range(3) for each in (*cut_off(), *told_to_go_on())]
    turns = fed(prompt(), *recoveries, *cut_off())
    assert (turns.is_cut_off, end_of(turns)[1].api_error) == (False, True)


@pytest.mark.parametrize("is_its_own", [True, False])
def test_a_request_that_is_written_before_the_prompt_counts_if_it_was_sent_after_it(is_its_own):
    earlier, ours, later = record("api-request"), prompt(), record("api-request")
    turn = fed(later if is_its_own else earlier, ours).current
    assert (turn.requested, "request" in turn.times) == (is_its_own, is_its_own)


WAKEUP = 1_000_000  # as a Unix time


def asleep():
    scheduled = result(toolUseResult={"scheduledFor": WAKEUP * 1000, "clampedDelaySeconds": 600})
    return fed(prompt(), reply(use(name="ScheduleWakeup")), scheduled, reply("asleep"), CLOSED).tasks


def test_a_wakeup_in_the_past_is_awaited_until_we_have_seen_that_it_is_due():
    assert asleep().awaits_wakeup(10 * LATE_WAKEUP_S)


@pytest.mark.parametrize("jump", [1, 3600])
def test_a_wakeup_is_given_up_when_it_has_been_due_for_long(jump):
    tasks = asleep()
    tasks.note_clock(WAKEUP + jump, 500)
    tasks.note_clock(WAKEUP + 2 * jump, 510)
    assert [tasks.awaits_wakeup(500 + LATE_WAKEUP_S + more) for more in (-1, 1)] == [True, False]


def test_a_wakeup_is_no_longer_due_when_the_clock_is_set_back():
    tasks = asleep()
    tasks.note_clock(WAKEUP + 1, 0)
    tasks.note_clock(WAKEUP - 3600, 1)
    assert tasks.awaits_wakeup(3600)


def test_the_branch_and_the_worktree_are_those_last_recorded():
    def worktree(entered):
        return {"type": "worktree-state", "worktreeSession": entered}

    def on(branch):
        return said("words", gitBranch=branch)

    entered = worktree({"worktreePath": "/w", "worktreeBranch": "new", "originalBranch": "trunk"})
    facts, seen = Facts(), []
    for each in (on("HEAD"), on("trunk"), entered, on("trunk"), on("other"), entered, worktree(None), on("trunk")):
        facts = transcript.learned(facts, transcript.row_of(each))
        seen.append((facts.branch, facts.worktree))
    assert [branch for branch, _ in seen] == [None, "trunk", "new", "new", "other", "other", None, "trunk"]
    assert [path for _, path in seen] == [None, None, *["/w"] * 4, None, None]


def test_a_transcript_has_one_turn_across_a_no_that_took_no_words():
    denied = [reply(use()), result(toolDenialKind="user-rejected"), said("[Request interrupted by user for tool use]")]
    _, turn = end_of(fed(prompt(), *denied, prompt(GO_ON_AFTER_DENIAL), reply("done"), CLOSED))
    assert (turn.text, turn.stop, turn.rounds, len(turn.denials)) == ("done", None, 2, 1)
