"""A tool call's way from its hooks to its verdict, in the orders that a real run seldom shows."""

import pytest

from pty_claude._claude.setup.restrictions import Restriction
from pty_claude._engine.core import commands, inputs
from pty_claude._errors import ClaudeError
from tests.unit.core.rig import LIVE, RUNS, Rig, call, check

IGNORED = "PreToolUse hook for Bash returned permissionDecision=defer in interactive mode; ignoring"
ANSWERED = "Hook PreToolUse (theirs) returned permissionDecision: defer"
ENDED = "Hooks: PreToolUse:Bash [theirs] finished with status 0 (3ms)"
HOOKED = '--settings={"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "theirs"}]}]}}'


def stop_of(rig):
    return rig.core.context.turns.stop


@pytest.mark.parametrize("deferred", ["first", "second"])
def test_a_defer_lands_on_its_own_call(deferred):
    rig = Rig().in_a_turn()
    rig.settings("call", **call("first"))
    second = rig.settings("call", **call("second"))
    assert not second.is_done
    denied = []
    for name in ("first", "second"):
        rig.log(*[IGNORED] if name == deferred else [])
        denied += [name] if "deny" in check(rig, name).answer else []
        assert second.is_done
    assert (denied, stop_of(rig).call.id) == ([deferred], deferred)


def test_a_defer_between_two_calls_that_overlap_ends_the_run():
    rig = Rig().in_a_turn()
    rig.settings("call", **call("slow"))
    quick = rig.settings("call", **call("quick"))
    rig.wait(30, until=lambda: quick.is_done)
    rig.log(IGNORED)
    assert ["stop" in check(rig, name).answer for name in ("quick", "slow")] == [True, True]
    assert "which of several calls" in str(rig.failure)


def test_a_defer_gives_way_to_another_hooks_denial():
    rig = Rig().in_a_turn()
    rig.settings("call", **call())
    rig.log(IGNORED)
    assert (check(rig, decision="deny", hook="PreToolUse").answer, stop_of(rig)) == ({}, None)


def test_a_subagents_defer_ends_that_subagent_alone():
    rig = Rig().in_a_turn()
    rig.settings("call", **call(), agent_id="helper")
    rig.log(IGNORED)
    assert (check(rig, main=False).answer["endsAgent"], stop_of(rig)) == (True, None)


def test_a_check_waits_for_a_log_that_is_behind():
    rig = Rig().in_a_turn()
    rig.settings("call", **call())
    checking = check(rig, mark=["first", 7])
    assert not checking.is_done
    rig.log(IGNORED, "$.http.fetch (pty-claude): POST http://pty-claude/check/first-7")
    assert "deny" in checking.answer


@pytest.mark.parametrize("flags", [[HOOKED], []], ids=["with hooks", "with none"])
def test_a_log_that_stays_silent_stops_any_call_that_a_hook_could_defer(flags):
    rig = Rig(*flags).in_a_turn()
    rig.settings("call", **call())
    checking = check(rig, mark=["first", 7])
    rig.wait(30, step=1)
    assert ("stop" in checking.answer) == bool(flags)


def test_a_defer_whose_call_we_never_saw_ends_the_run():
    rig = Rig().in_a_turn()
    rig.log(IGNORED)
    assert "`defer` cannot be enforced" in str(rig.failure)


def test_without_the_module_our_hook_waits_for_the_users():
    rig = Rig().in_a_turn(module=False)
    answering = rig.settings("call", theirs=1, **call())
    rig.wait(5)
    assert not answering.is_done
    rig.log(ENDED, ANSWERED)
    rig.wait(1)
    assert (answering.answer["hookSpecificOutput"]["permissionDecision"], stop_of(rig).kind) == ("deny", "deferred")


def test_a_hidden_tool_is_denied_where_a_policy_drops_our_rule():
    rig = Rig("--permission-prompt-tool=mcp__a__judge").in_a_turn()
    assert list(check(rig, tool="mcp__a__judge").answer) == ["deny"]


def test_a_denial_of_claude_codes_is_never_softened():
    rig = Rig("--permission-mode=plan", *LIVE, "--allow-dangerously-skip-permissions").in_a_turn()
    rig.settings("call", **call(), permission_mode="plan")
    assert check(rig, decision="deny").answer == {}


def test_what_a_change_may_forbid_is_denied_until_it_is_applied():
    rig = Rig(*LIVE).in_a_turn()
    rig.command(commands.Restrict((Restriction({}, {"permissions": {"deny": ["Bash"]}}, False),)))
    assert [list(check(rig, tool=tool).answer) for tool in ("Bash", "Read")] == [["deny"], []]
    rig.command(commands.Restrict(asks_nobody=True))
    assert [list(check(rig, decision=decision).answer) for decision in ("allow", "ask")] == [[], ["deny"]]


def test_the_work_waits_for_every_change_of_mode_and_a_verdict_from_before_is_taken_again():
    rig = Rig(*LIVE).in_a_turn()
    rig.results["cycle_to_mode"] = RUNS
    rig.settings("call", **call())
    for mode in ("plan", "default", "acceptEdits"):
        rig.command(commands.SetMode(mode))
    checking = check(rig)
    for count in range(1, 4):
        assert (checking.is_done, len(rig.started_jobs("cycle_to_mode"))) == (False, count)
        rig.finish("cycle_to_mode")
    assert (checking.answer, check(rig).answer) == ({"again": True}, {})


def test_a_change_of_mode_that_came_and_went_during_the_verdict_counts_too():
    rig = Rig(*LIVE, "--allow-dangerously-skip-permissions").in_a_turn()
    rig.settings("call", **call(), permission_mode="bypassPermissions")
    rig.command(commands.SetMode("plan"))
    assert [list(check(rig).answer) for _ in range(2)] == [["again"], ["ask"]]


@pytest.mark.parametrize("end", ["a third mode", "the close"])
def test_held_work_does_not_go_on_when_a_change_of_mode_is_cut_short(end):
    rig = Rig(*LIVE).in_a_turn()
    rig.results["cycle_to_mode"] = RUNS
    rig.command(commands.SetMode("plan"))
    request = rig.request(0)
    (job,) = rig.started_jobs("cycle_to_mode")
    rig.tell(inputs.Closing() if end == "the close" else inputs.JobDone(job.number, error=ClaudeError("stuck")))
    assert (request.is_done and request.answer) == (False if end == "the close" else {"stop": "stuck"})


def test_the_sessions_failure_does_not_pass_for_that_of_a_callers_hook():
    rig = Rig(*LIVE, hooks={"PreToolUse": [{"hookCallbackIds": ["a"], "timeout": 60}]}).in_a_turn()
    rig.results["call_hook"] = RUNS
    asked = rig.settings("callback a", **call(), hook_event_name="PreToolUse")
    rig.tell(inputs.Broke(ClaudeError("gone")))
    with pytest.raises(ClaudeError, match="gone"):
        _ = asked.answer
