"""A turn that sleeps through a usage limit, on a made-up clock."""

import pytest

from pty_claude._claude.cli.prompt import GO_ON_AFTER_LIMIT
from pty_claude._claude.records import transcript
from pty_claude._engine.core import commands, inputs
from pty_claude._engine.core.waits import Delay
from pty_claude._engine.replay import Replay
from pty_claude._events import LimitsChanged, Message, PromptJoined, TurnEnded, TurnStarted
from pty_claude._values import INTERRUPTED, Stop
from tests.unit.core.rig import UNIX_TIME, Rig
from tests.unit.made_up import prompt, reply, request, result, said, system, use

WAIT = "--wait-for-reset"
HOUR = 3600
RESET = UNIX_TIME + HOUR
MARGIN_S = Delay.AFTER_RESET.seconds


def refusal(resets_at=RESET):
    info = {"status": "rejected", "resetsAt": resets_at}
    error = reply("limit", isApiErrorMessage=True, apiErrorStatus=429, apiErrorParams={"rate_limit_info": info})
    error["message"]["model"] = transcript.SYNTHETIC
    return error


def refuse(rig, resets_at=RESET):
    rig.record(refusal(resets_at))
    rig.status("idle")
    return rig


def asleep(*flags):
    rig = Rig(WAIT, *flags).in_a_turn(module=False)
    rig.record(reply(use(), "first"), result(toolDenialKind="permission-rule"), request())
    return refuse(rig)


def entered(rig):
    return [job.arguments[0].text for job in rig.started_jobs("enter_prompt")]


def errors(rig):
    return [event.blocks[0].text for event in rig.events if isinstance(event, Message) and event.is_api_error]


def wake(rig):
    """Gives how long it has slept."""
    before, began = len(entered(rig)), rig.now
    rig.now = rig.core.state.limited_until - UNIX_TIME - 1
    rig.wait(10, until=lambda: len(entered(rig)) > before)
    rig.status("busy")
    rig.record(prompt(entered(rig)[-1]), request())
    return rig.now - began


def answer(rig):
    rig.record(reply("done", "last"), system("turn_duration"))


def test_it_goes_on_as_the_same_turn_just_after_the_reset_and_before_any_queued_prompt():
    rig = asleep()
    rig.submit("queued", may_join=True)
    assert (rig.core.state.limited_until, type(rig.events[-1]), rig.ended) == (RESET, LimitsChanged, [])
    assert rig.core.deadline == rig.now + Delay.SLEEPING_TICK.seconds
    wake(rig)
    assert (HOUR + MARGIN_S <= rig.now <= HOUR + MARGIN_S + 2, rig.core.state.limited_until) == (True, None)
    answer(rig)
    rig.status("idle")
    (turn,) = rig.ended
    assert (turn.text, turn.rounds, len(turn.usage), len(turn.denials)) == ("done", 2, 2, 1)
    assert (turn.api_error, turn.api_error_status, turn.usage_limit, turn.stop) == (False, None, None, None)
    assert (entered(rig), errors(rig)) == (["go", GO_ON_AFTER_LIMIT, "queued"], [])


def test_a_suspend_counts_as_sleep():
    rig = asleep()
    rig.core.receive(inputs.TimePassed(), inputs.Instant(rig.now + 1, RESET + MARGIN_S))
    assert rig.core.state.limited_until is None


def test_a_limit_that_stays_is_asked_ever_more_seldom():
    rig = asleep()
    wake(rig)
    pauses = [wake(refuse(rig)) - MARGIN_S for _ in range(8)]
    assert pauses == pytest.approx([30, 60, 120, 240, 480, 960, 1800, 1800], abs=2)
    rig.record(reply(use("later")), result("later"), request())
    assert wake(refuse(rig)) - MARGIN_S == pytest.approx(30, abs=2)


@pytest.mark.parametrize(("flags", "resets_at"), [((), RESET), ((WAIT,), None), ((WAIT,), "soon")])
def test_it_fails_without_the_flag_or_a_known_reset(flags, resets_at):
    (turn,) = refuse(Rig(*flags).in_a_turn(module=False), resets_at).ended
    assert (turn.api_error_status, turn.text) == (429, "limit")


def test_a_command_turns_it_on():
    rig = Rig().in_a_turn(module=False)
    assert rig.command(commands.WaitForReset()).is_done
    assert refuse(rig).core.state.limited_until == RESET


@pytest.mark.parametrize("stop", [INTERRUPTED, Stop("failed", "timed out")], ids=["interrupt", "close"])
def test_an_end_of_the_sleep_is_told_at_once_with_the_limit(stop):
    rig = asleep()
    if stop is INTERRUPTED:
        rig.command(commands.Interrupt())
    else:
        rig.tell(inputs.Closing(), inputs.Closed(stop, None))
    (turn,) = rig.ended
    assert (turn.stop, turn.usage_limit["resetsAt"], errors(rig)) == (stop, RESET, ["limit"])
    assert (rig.core.state.limited_until, sum(isinstance(each, LimitsChanged) for each in rig.events)) == (None, 1)


def test_what_wakes_the_model_early_is_part_of_the_turn():
    rig = asleep()
    rig.show(person=inputs.Person(has_typed=True))
    rig.record(said("<command-name>/status</command-name>"), said("<local-command-stdout>ok</local-command-stdout>"))
    assert rig.core.state.limited_until == RESET
    rig.record(said("<task-notification><task-id>a</task-id></task-notification>"), request())
    assert (rig.core.state.limited_until, refuse(rig).core.state.limited_until) == (None, RESET)
    rig.record(theirs := prompt("try now"), request())
    answer(rig)
    assert ([turn.text for turn in rig.ended], PromptJoined(None, theirs["uuid"]) in rig.events) == (["done"], True)


def test_it_does_not_go_on_in_another_conversation():
    rig = asleep()
    rig.tell(inputs.Transcript("/other.jsonl"))
    rig.wait(2 * HOUR, step=60)
    assert ([turn.api_error_status for turn in rig.ended], entered(rig)) == ([429], ["go"])


@pytest.mark.parametrize(("next_prompt", "texts"), [(GO_ON_AFTER_LIMIT, ["done"]), ("again", ["limit", "done"])])
def test_a_transcript_is_read_as_it_was_run(next_prompt, texts):
    replay = Replay()
    records = [prompt(), refusal(), prompt(next_prompt), reply("done"), system("turn_duration")]
    events = [event for record in records for event in replay.take(transcript.row_of(record))] + replay.end(True)
    assert [event.turn.text for event in events if isinstance(event, TurnEnded)] == texts
    assert sum(isinstance(event, TurnStarted) for event in events) == len(texts)
