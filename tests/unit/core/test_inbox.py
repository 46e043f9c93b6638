"""Who gets the keyboard, and when."""

import pytest

from pty_claude._claude.cli.prompt import Prompt
from pty_claude._claude.screen import dialogs
from pty_claude._dialog import Option
from pty_claude._engine.core import commands, inputs
from pty_claude._engine.core.waits import Limit
from pty_claude._errors import ConflictError, UsageError
from pty_claude._values import Allow
from tests.unit.core.rig import BOX, LIVE, RUNS, Rig
from tests.unit.made_up import prompt, reply, said, system

YES_OR_NO = [Option(1, "Yes"), Option(2, "No")]
OFFER = dialogs.read("Try the new fullscreen renderer?", YES_OR_NO)
REQUEST = dialogs.read("Do you want to proceed?", YES_OR_NO)
TYPED = inputs.Person(is_attached=True, has_typed=True)


def keys(rig):
    return [job.name.removeprefix("Keys.") for job in rig.jobs if job.name.startswith("Keys.")]


def entered(rig):
    return [job.arguments[0].text for job in rig.started_jobs("enter_prompt")]


@pytest.mark.parametrize("obstacle", ["busy", "waiting", "no box"])
def test_no_prompt_is_typed_where_a_dialog_could_take_its_keys(obstacle):
    rig = Rig(*LIVE).ready()
    rig.show(box_shown=False) if obstacle == "no box" else rig.status(obstacle)
    rig.submit("go")
    rig.wait(3)
    assert keys(rig) == []
    rig.show(box_shown=True)
    rig.status("idle")
    assert entered(rig) == ["go"]


def test_a_change_of_mode_goes_before_a_prompt_that_waits():
    rig = Rig(*LIVE).ready()
    rig.show(box_shown=False)
    rig.submit("go")
    rig.command(commands.SetMode("plan"))
    rig.tell(BOX)
    assert keys(rig) == ["cycle_to_mode", "enter_prompt"]


def test_a_dialog_waits_for_the_script_that_runs_and_the_prompt_that_it_displaced_goes_again():
    rig = Rig(*LIVE).ready()
    rig.results.update(enter_prompt=RUNS, dismiss=RUNS)
    rig.submit("go")
    rig.show(box_shown=False, dialog=OFFER)
    rig.wait(1)
    assert keys(rig) == ["enter_prompt"]
    rig.finish("enter_prompt", False)
    assert (keys(rig), rig.core.state.prompt_is_unrecorded) == (["enter_prompt", "dismiss"], False)
    rig.tell(BOX)
    rig.finish("dismiss", True)
    assert entered(rig) == ["go", "go"]


def test_a_change_of_mode_leaves_the_keyboard_to_the_dialog_that_it_waits_for():
    rig = Rig(*LIVE, attended=True).in_a_turn()
    rig.status("waiting")
    rig.show(box_shown=False, dialog=REQUEST)
    rig.wait(6)
    assert rig.command(commands.SetMode("plan")).answer is None
    rig.command(commands.Choose(REQUEST.options[0]))
    rig.tell(BOX)
    rig.status("busy")
    assert keys(rig)[1:] == ["choose", "cycle_to_mode"]


def test_an_answer_to_a_dialog_that_an_interrupt_has_closed_presses_no_key():
    rig = Rig(*LIVE, attended=True).in_a_turn(module=False)
    rig.status("waiting")
    rig.show(box_shown=False, dialog=REQUEST)
    rig.wait(6)
    rig.command(commands.Interrupt())
    choice = rig.command(commands.Choose(REQUEST.options[0]))
    rig.tell(BOX)
    rig.record(reply("a"), said("[Request interrupted by user]"))
    rig.status("idle")
    with pytest.raises(ConflictError):
        _ = choice.answer
    assert keys(rig)[1:] == ["press_cancel", "tidy_box"]


def test_an_interrupt_takes_back_what_the_caller_was_asked():
    rig = Rig(*LIVE).in_a_turn()
    rig.results["decide"] = RUNS
    asked = rig.module("permission", tool_name="Bash", tool_input={})
    rig.status("waiting")
    rig.command(commands.Interrupt())
    rig.status("busy")
    assert (asked.answer["decision"]["behavior"], rig.cancelled_jobs) == (
        "deny",
        [rig.started_jobs("decide")[0].number],
    )


@pytest.mark.parametrize("is_dropped", [False, True])
def test_a_message_joins_a_turn_only_while_our_hook_holds_it(is_dropped):
    rig = Rig(*LIVE).in_a_turn()
    rig.request(0)
    rig.submit("more", may_join=True)
    rig.wait(3)
    assert entered(rig) == ["go"]
    paused = rig.settings("batch")
    assert (entered(rig), paused.is_done) == (["go", "more"], False)
    rig.module("queued", dropped=is_dropped)
    assert (paused.answer, [each.text for each in rig.core.state.waiting]) == ({}, ["more"] if is_dropped else [])


def test_a_persons_draft_goes_aside_for_a_prompt_and_comes_back_before_their_held_keys():
    rig = Rig(*LIVE, attended=True).ready()
    rig.results.update(put_draft_back=RUNS, pass_held_key=RUNS)
    rig.show(person=TYPED)
    rig.submit("go")
    rig.show(person=TYPED._replace(draft_is_aside=True, held_keys=1))
    rig.show(person=TYPED._replace(held_keys=1))
    rig.finish("put_draft_back")
    assert keys(rig) == ["close_panels", "put_draft_aside", "enter_prompt", "put_draft_back", "pass_held_key"]


def test_held_keys_never_go_to_a_dialog():
    rig = Rig(*LIVE, attended=True).in_a_turn()
    rig.status("waiting")
    rig.show(box_shown=False, dialog=REQUEST, person=TYPED._replace(held_keys=3))
    rig.wait(60)
    assert keys(rig) == ["enter_prompt"]


def test_a_prompt_behind_a_persons_editor_fails_alone():
    rig = Rig(*LIVE, attended=True).ready()
    rig.show(box_shown=False, letters="vim", person=TYPED)
    rig.submit("go")
    rig.wait(60)
    assert (keys(rig), rig.failure, "does not recognise" in rig.ended[0].stop.message) == ([], None, True)


@pytest.mark.parametrize(
    ("spins_at", "ends_at", "limit"),
    [
        pytest.param(lambda now: False, 11, Limit.PROMPT_RECORD, id="no spinner"),
        pytest.param(lambda now: now <= 30, 41, Limit.PROMPT_RECORD, id="a spinner that goes"),
        pytest.param(lambda now: True, 601, Limit.HELD_PROMPT, id="a spinner that stays"),
        pytest.param(lambda now: now % 3 == 0, 601, Limit.HELD_PROMPT, id="half-painted frames"),
    ],
)
def test_an_unrecorded_prompt_is_waited_for_while_the_spinner_shows(spins_at, ends_at, limit):
    rig = Rig().ready()
    rig.submit("go")
    while not rig.failure:
        rig.now += 1
        rig.show(spinner_shown=spins_at(rig.now))
    assert (rig.now, "held the prompt" in str(rig.failure)) == (ends_at, limit is Limit.HELD_PROMPT)


def test_no_prompt_goes_in_during_a_resume():
    rig = Rig(*LIVE).in_a_turn(module=False)
    rig.results.update(amend=None, start_again=RUNS)
    resumed = rig.command(commands.Resume(lambda call: call))
    assert rig.started_jobs("amend") == []
    rig.record(reply("done"), system("turn_duration"))
    rig.status("idle")
    rig.submit("next")
    described = rig.command(commands.Describe())
    rig.tell(rig.core.context.started)
    rig.finish("start_again")
    assert (entered(rig), described.is_done) == (["go"], False)
    rig.ready(module=False).record(prompt("next"))
    assert (entered(rig), resumed.answer, described.answer.ready) == (["go", "next"], None, True)


@pytest.mark.parametrize("sign", ["the answer", "the log"])
def test_either_sign_of_a_rule_for_the_session_refuses_a_resume(sign):
    rig = Rig(*LIVE).in_a_turn(module=False)
    if sign == "the log":
        rig.log("Getting matching hook commands for PreToolUse", "Matched 1 unique hooks")
        rig.log("Applying permission update: Adding 1 deny rule(s) to destination 'session'")
    else:
        rig.results["decide"] = Allow(rules=[{"type": "addRules", "behavior": "deny", "destination": "session"}])
        assert rig.settings("permission", tool_name="Bash", tool_input={}).answer
    rig.record(reply("done"), system("turn_duration"))
    rig.status("idle")
    resumed = rig.command(commands.Resume(lambda call: call))
    with pytest.raises(UsageError, match="lose a permission or a restriction"):
        _ = resumed.answer


@pytest.mark.parametrize("stays_on_stdin", [True, False])
def test_a_first_prompt_goes_in_once_across_a_restart(stays_on_stdin):
    rig = Rig(first=Prompt("two\nlines"))
    rig.results.update(replan=True, start_again=RUNS)
    rig.show(dialog=dialogs.read("Allow external CLAUDE.md file imports?", YES_OR_NO))
    rig.wait(1)
    started = rig.core.context.started
    rig.tell(started._replace(plan=started.plan.replace(prompt_on_stdin=stays_on_stdin)))
    rig.finish("start_again")
    assert (entered(rig.ready()), keys(rig)[1:]) == ([] if stays_on_stdin else ["two\nlines"], [])
