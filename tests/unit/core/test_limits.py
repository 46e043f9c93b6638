"""The hooks module and the settings hooks back each other up."""

import pytest

from pty_claude._claude.hooks.hook_calls import AnswerGiven
from pty_claude._engine.core import commands, inputs
from pty_claude._errors import ClaudeError, UsageError
from tests.unit import made_up
from tests.unit.core.rig import RUNS, Rig

CALL = {"tool_name": "Bash", "tool_input": {"command": "touch made"}}
END_TURN = {"continue": False}


def test_with_the_module_a_round_is_counted_once():
    rig = Rig("--max-turns=3").in_a_turn()
    for index in range(3):
        assert ("stop" in rig.request(index).answer, rig.settings("batch").answer) == (False, {})
    assert rig.request(3).answer == {"stop": "Reached maximum number of turns (3)"}


def test_without_it_a_settings_hook_counts():
    rig = Rig("--max-turns=3").in_a_turn(module=False)
    assert rig.settings("batch", agent_id="a subagent's rounds are its own").answer == {}
    assert [rig.settings("batch").answer for _ in range(3)] == [{}, {}, END_TURN]
    assert rig.core.context.turns.stop.kind == "max_turns"


@pytest.mark.parametrize("goes_after", range(1, 6))
def test_the_count_survives_an_unload_at_any_step(goes_after):
    rig, answers = Rig("--max-turns=3").in_a_turn(), []
    for step in range(6):  # a request, its tools, a request…
        if step == goes_after:
            rig.unload()
        if step % 2:
            answers.append(rig.settings("batch").answer)
        elif step < goes_after:
            rig.request(step // 2)
    assert (answers, rig.failure) == ([{}, {}, END_TURN], None)


def test_an_unload_just_before_the_request_that_it_had_to_stop_ends_the_run():
    rig = Rig("--max-turns=1").in_a_turn()
    rig.request(0)
    rig.settings("batch")
    rig.unload()
    assert str(rig.failure).startswith("--max-turns cannot be enforced")


def test_a_blocked_stop_is_a_round_even_where_the_module_is_passed_by():
    rig = Rig("--max-turns=1").in_a_turn()
    rig.request(0)
    assert rig.settings("stop").answer == {}
    assert "stop" in rig.request(1, goes_on=False).answer


def test_a_module_that_missed_a_request_is_not_believed_again():
    rig = Rig("--max-turns=1").in_a_turn()
    assert rig.settings("batch").answer == END_TURN
    rig.load("second")
    assert (rig.core.context.module.runs, "not told of a request" in rig.core.context.module.loss) == (False, True)


@pytest.mark.parametrize(
    ("channel", "said"), [("step", {"main": True}), ("new", {}), ("failed", {"error": "TypeError"}), ("chunks", {})]
)
def test_a_changed_interface_is_a_loss_and_no_failure(channel, said):
    rig = Rig().in_a_turn()
    assert rig.module(channel, **said).answer == {}
    rig.wait(5)
    assert (rig.core.context.module.runs, rig.failure) == (False, None)
    assert rig.core.context.module.loss.startswith("does not fit this Claude Code")


def test_a_budget_counts_from_what_a_resumed_session_brought():
    rig = Rig("--max-budget-usd=1").in_a_turn(cost=5)
    assert ["stop" in rig.request(index, cost).answer for index, cost in enumerate((5, 5.9, 6))] == [False, False, True]


@pytest.mark.parametrize("loss", ["unloaded", "no cost"])
def test_a_budget_does_not_outlive_the_module(loss):
    rig = Rig("--max-budget-usd=1").in_a_turn()
    rig.request(0)
    rig.unload() if loss == "unloaded" else rig.module("stepped", main=True, cost=None)
    assert rig.settings("batch").answer == END_TURN
    rig.wait(2)
    assert str(rig.failure).startswith("--max-budget-usd cannot be enforced")


def test_the_old_copy_of_a_reloaded_module_takes_nothing_with_it():
    rig = Rig("--max-budget-usd=1").in_a_turn()
    rig.module("loaded", load="second")
    rig.unload()
    rig.wait(2)
    assert (rig.core.context.module.runs, rig.failure) == (True, None)


def test_an_order_fails_as_soon_as_the_module_goes():
    rig = Rig().in_a_turn()
    asked = rig.command(commands.DescribeContext("full"))
    assert rig.module("order", load="first").answer["name"] == "context"
    rig.unload()
    with pytest.raises(ClaudeError, match="hooks module, which does not run"):
        _ = asked.answer


def test_a_permission_is_asked_once_where_both_hooks_run():
    rig = Rig().in_a_turn()
    rig.module("checked", **CALL, tool_use_id="call", reason="why")
    rig.module("asking")
    assert rig.settings("permission", **CALL).answer == {}
    assert rig.module("permission", **CALL).answer["decision"]["behavior"] == "allow"
    assert [(job.arguments[0].call_id, job.arguments[0].reason) for job in rig.started_jobs("decide")] == [
        ("call", "why")
    ]


@pytest.mark.parametrize("module", ["absent", "passed by", "unloaded while the hooks ran"])
def test_otherwise_the_settings_hook_asks(module):
    rig = Rig().in_a_turn(module=module != "absent")
    if module.startswith("unloaded"):
        rig.module("asking")
        rig.unload()
    answer = rig.settings("permission", **CALL).answer
    assert (answer["hookSpecificOutput"]["decision"]["behavior"], len(rig.started_jobs("decide"))) == ("allow", 1)


def test_after_a_slow_start_a_request_for_the_module_waits_for_a_late_one():
    rig = Rig()
    rig.wait(5)
    asked = rig.ready(module=False).command(commands.SetEffort("low"))
    rig.wait(5)
    assert not asked.is_done
    rig.load()
    assert (asked.answer, rig.request(0).answer["effort"]) == (None, "low")


def test_a_module_that_is_not_merely_late_is_not_waited_for():
    with pytest.raises(UsageError, match="hooks module"):
        _ = Rig().ready(module=False).command(commands.SetModel("haiku")).answer


def test_a_limit_whose_hooks_have_gone_silent_ends_the_run():
    rig = Rig("--max-turns=1").in_a_turn(module=False)
    for number in range(3):
        assert not rig.failure
        rig.record(made_up.reply(made_up.use(str(number))), made_up.result(str(number)))
    assert str(rig.failure) == "--max-turns cannot be enforced: Claude Code no longer runs our hooks"


def with_a_schema():
    rig = Rig("--json-schema={}")
    rig.tell(inputs.ServerReached("pty-claude"))
    rig.in_a_turn().request(0)
    return rig


@pytest.mark.parametrize(
    ("complaints", "stop"), [([None], "structured"), (["no"] * 4, None), (["no"] * 5, "schema_retries")]
)
def test_the_turn_stops_at_an_answer_that_fits_or_at_the_last_attempt(complaints, stop):
    rig = with_a_schema()
    for complaint in complaints:
        rig.results["check_answer"] = complaint
        assert rig.hook(AnswerGiven({})).answer == {"complaint": complaint}
    rig.request(1)
    assert getattr(rig.core.context.turns.stop, "kind", None) == stop


def test_an_answer_that_is_judged_after_its_turn_counts_for_no_other():
    rig = with_a_schema()
    rig.results["check_answer"] = RUNS
    rig.hook(AnswerGiven({"late": True}))
    rig.module("complete", cost=0)
    rig.record(made_up.said("[Request interrupted by user]"))
    rig.status("idle")
    rig.submit("again")
    rig.finish("check_answer")
    rig.record(made_up.prompt("again"))
    assert ("stop" in rig.request(0).answer, rig.core.context.turns.notes.structures) == (False, [])
