"""A tool call's way from its hooks to its verdict, in the orders that a real run seldom shows."""

import asyncio
from collections import Counter

import pytest

from pty_claude._claude.log.hook_log import HookLog
from pty_claude._engine import call_guard, evidence
from tests.unit.rig import Rig, in_a_loop

IGNORED = "PreToolUse hook for Bash returned permissionDecision=defer in interactive mode; ignoring"
ANSWERED = "Hook PreToolUse (theirs) returned permissionDecision: defer"
ENDED = "Hooks: PreToolUse:Bash [theirs] finished with status 0 (3ms)"
HOOKED = '--settings={"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "theirs"}]}]}}'


def call(name, tool="Bash"):
    return {"tool_name": tool, "tool_input": {"command": "touch made"}, "tool_use_id": name}


def check(rig, name, tool="Bash", main=True, mark=None, **verdict):
    said = {"main": main, "verdict": {"decision": "allow", **verdict}, **({"mark": mark} if mark else {})}
    return rig.module("check", **call(name, tool), **said)


async def loaded(*flags):
    rig = Rig(*flags)
    await rig.load()
    return rig


async def started(work):
    """As a task that has come as far as it can."""
    task = asyncio.create_task(work)
    for _ in range(10):
        await asyncio.sleep(0)
    return task


@pytest.mark.parametrize("deferred", ["first", "second"])
@in_a_loop
async def test_a_defer_lands_on_its_own_call(deferred):
    rig = await loaded()
    await rig.settings("call", **call("first"))
    second = await started(rig.settings("call", **call("second")))
    assert not second.done()
    denied = []
    for name in ("first", "second"):
        rig.log(*[IGNORED] if name == deferred else [])
        denied += [name] if "deny" in await check(rig, name) else []
        await second
    assert (denied, rig.turns.stop.call.id) == ([deferred], deferred)


@in_a_loop
async def test_a_defer_between_two_calls_that_overlap_ends_the_run(monkeypatch):
    monkeypatch.setattr(call_guard, "_OTHER_CALL_S", 0)
    rig = await loaded()
    for name in ("slow", "quick"):
        await rig.settings("call", **call(name))
    rig.log(IGNORED)
    assert ["stop" in await check(rig, name) for name in ("quick", "slow")] == [True, True]
    assert "which of several calls" in await rig.failure()


@in_a_loop
async def test_a_defer_gives_way_to_another_hooks_denial():
    rig = await loaded()
    await rig.settings("call", **call("call"))
    rig.log(IGNORED)
    assert (await check(rig, "call", decision="deny", hook="PreToolUse"), rig.turns.stop) == ({}, None)


@in_a_loop
async def test_a_subagents_defer_ends_that_subagent_alone():
    rig = await loaded()
    await rig.settings("call", **call("call"), agent_id="helper")
    rig.log(IGNORED)
    assert ((await check(rig, "call", main=False))["endsAgent"], rig.turns.stop) == (True, None)


@in_a_loop
async def test_a_check_waits_for_a_log_that_is_behind():
    rig = await loaded()
    await rig.settings("call", **call("call"))
    checking = await started(check(rig, "call", mark=["first", 7]))
    assert not checking.done()
    rig.log(IGNORED, "$.http.fetch (pty-claude): POST http://pty-claude/check/first-7")
    assert "deny" in await checking


@pytest.mark.parametrize("has_hooks", [True, False])
@in_a_loop
async def test_a_log_that_stays_silent_stops_any_call_that_a_hook_could_defer(monkeypatch, has_hooks):
    monkeypatch.setattr(evidence, "_LOG_LAG_S", 0)
    monkeypatch.setattr(evidence, "_UNNEEDED_LOG_LAG_S", 0)
    rig = await loaded(*[HOOKED] * has_hooks)
    await rig.settings("call", **call("call"))
    assert ("stop" in await check(rig, "call", mark=["first", 7])) == has_hooks


@in_a_loop
async def test_a_defer_whose_call_we_never_saw_ends_the_run():
    rig = await loaded()
    rig.log(IGNORED)
    rig.link.calls.look()
    assert "`defer` cannot be enforced" in await rig.failure()


@in_a_loop
async def test_without_the_module_our_hook_waits_for_the_users():
    rig = Rig()
    answering = await started(rig.settings("call", theirs=1, **call("call")))
    assert not answering.done()
    rig.log(ENDED, ANSWERED)
    answer = await answering
    assert (answer["hookSpecificOutput"]["permissionDecision"], rig.turns.stop.kind) == ("deny", "deferred")


@in_a_loop
async def test_a_hidden_tool_is_denied_where_a_policy_drops_our_rule():
    rig = await loaded("--permission-prompt-tool=mcp__a__judge")
    assert list(await check(rig, "call", "mcp__a__judge")) == ["deny"]


@in_a_loop
async def test_the_work_waits_for_every_hold_and_a_verdict_from_before_is_taken_again():
    rig = await loaded()
    await rig.settings("call", **call("call"))
    holds = [rig.link.guards.holds.take() for _ in range(3)]
    checking = await started(check(rig, "call"))
    for hold in holds:
        assert not checking.done()
        hold.release()
        hold.release()  # which frees no other
        await started(rig.module("heard"))
    assert (await checking, await check(rig, "call")) == ({"again": True}, {})


@in_a_loop
async def test_a_hold_that_came_and_went_during_the_verdict_counts_too():
    rig = await loaded("--allow-dangerously-skip-permissions")
    await rig.settings("call", **call("call"), permission_mode="bypassPermissions")
    rig.link.guards.holds.take().release()
    rig.mode = "plan"
    assert [list(await check(rig, "call")) for _ in range(2)] == [["again"], ["ask"]]


@pytest.mark.parametrize(
    "lines",
    [
        ["Hooks: PermissionRequest:Bash [a [b] c] timed out after 200ms (212ms)"],
        ["Hook output does not start with {, treating as plain text"],
        ["Hooks: HTTP hook POST to http://127.0.0.1/x", "Hooks: HTTP hook response status 200, body length 2"],
        ['"Hooks: Processing prompt hook with prompt: x', "Hooks: Prompt hook condition was met"],
    ],
    ids=["command", "command on an older release", "http", "prompt"],
)
def test_a_hook_of_each_type_runs_until_the_log_has_its_end(lines):
    log, ours = HookLog(), Counter({"PermissionRequest": 1})
    running = []
    for entry in ("Getting matching hook commands for PermissionRequest", "Matched 2 unique hooks", *lines):
        log.note(f"2026-01-01T00:00:00.000Z [DEBUG] {entry}".encode())
        running.append(log.running("PermissionRequest", ours))
    assert running[1:] == [1] * len(lines) + [0]
