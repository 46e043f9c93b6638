"""The hooks module and the settings hooks back each other up."""

import asyncio

import pytest

from pty_claude._engine import link
from pty_claude._errors import ClaudeError, UsageError
from pty_claude._system.clock import awake
from tests.unit import made_up
from tests.unit.rig import Rig, in_a_loop

CALL = {"tool_name": "Bash", "tool_input": {"command": "touch made"}}
END_TURN = {"continue": False}


@pytest.fixture(autouse=True)
def no_time_for_a_reload(monkeypatch):
    monkeypatch.setattr(link, "_RELOAD_S", 0)


@in_a_loop
async def test_with_the_module_a_round_is_counted_once():
    rig = Rig("--max-turns=3")
    await rig.load()
    for index in range(3):
        assert ("stop" in await rig.request(index), await rig.settings("batch")) == (False, {})
    assert await rig.request(3) == {"stop": "Reached maximum number of turns (3)"}


@in_a_loop
async def test_without_it_a_settings_hook_counts():
    rig = Rig("--max-turns=3")
    assert await rig.settings("batch", agent_id="a subagent's rounds are its own") == {}
    assert [await rig.settings("batch") for _ in range(3)] == [{}, {}, END_TURN]
    assert rig.turns.stop.kind == "max_turns"


@pytest.mark.parametrize("goes_after", range(1, 6))
@in_a_loop
async def test_the_count_survives_an_unload_at_any_step(goes_after):
    rig, answers = Rig("--max-turns=3"), []
    await rig.load()
    for step in range(6):  # a request, its tools, a request…
        if step == goes_after:
            await rig.unload()
        if step % 2:
            answers.append(await rig.settings("batch"))
        elif step < goes_after:
            await rig.request(step // 2)
    assert (answers, rig.conditions.failure) == ([{}, {}, END_TURN], None)


@in_a_loop
async def test_an_unload_just_before_the_request_that_it_had_to_stop_ends_the_run():
    rig = Rig("--max-turns=1")
    await rig.load()
    await rig.request(0)
    await rig.settings("batch")
    await rig.unload()
    assert (await rig.failure()).startswith("--max-turns cannot be enforced")


@in_a_loop
async def test_a_blocked_stop_is_a_round_even_where_the_module_is_passed_by():
    rig = Rig("--max-turns=1")
    await rig.load()
    await rig.request(0)
    assert await rig.settings("stop") == {}
    assert "stop" in await rig.request(1, goes_on=False)


@in_a_loop
async def test_a_module_that_missed_a_request_is_not_believed_again():
    rig = Rig("--max-turns=1")
    await rig.load()
    assert await rig.settings("batch") == END_TURN
    await rig.load("second")
    assert (rig.link.module.runs, "not told of a request" in rig.link.module.loss) == (False, True)


@pytest.mark.parametrize(
    ("channel", "said"), [("step", {"main": True}), ("new", {}), ("failed", {"error": "TypeError"}), ("chunks", {})]
)
@in_a_loop
async def test_a_changed_interface_is_a_loss_and_no_failure(channel, said):
    rig = Rig()
    await rig.load()
    assert await rig.module(channel, **said) == {}
    await asyncio.sleep(0)
    assert (rig.link.module.runs, rig.conditions.failure) == (False, None)
    assert rig.link.module.loss.startswith("does not fit this Claude Code")


@in_a_loop
async def test_a_budget_counts_from_what_a_resumed_session_brought():
    rig = Rig("--max-budget-usd=1")
    await rig.load(cost=5)
    assert ["stop" in await rig.request(index, cost) for index, cost in enumerate((5, 5.9, 6))] == [False, False, True]


@pytest.mark.parametrize("loss", ["unloaded", "no cost"])
@in_a_loop
async def test_a_budget_does_not_outlive_the_module(loss):
    rig = Rig("--max-budget-usd=1")
    await rig.load()
    await rig.request(0)
    await (rig.unload() if loss == "unloaded" else rig.module("stepped", main=True, cost=None))
    assert await rig.settings("batch") == END_TURN
    assert (await rig.failure()).startswith("--max-budget-usd cannot be enforced")


@in_a_loop
async def test_the_old_copy_of_a_reloaded_module_takes_nothing_with_it():
    rig = Rig("--max-budget-usd=1")
    await rig.load()
    await rig.module("loaded", load="second")
    await rig.unload()
    assert (rig.link.module.runs, rig.link.unmet_need) == (True, None)


@in_a_loop
async def test_an_order_fails_as_soon_as_the_module_goes():
    rig = Rig()
    await rig.load()
    order = asyncio.create_task(rig.link.module.order("context", patience=None))
    assert (await rig.module("order", load="first"))["name"] == "context"
    await rig.unload()
    with pytest.raises(ClaudeError, match="hooks module, which does not run"):
        await order


@in_a_loop
async def test_a_permission_is_asked_once_where_both_hooks_run():
    rig = Rig()
    await rig.load()
    await rig.module("checked", **CALL, tool_use_id="call", reason="why")
    await rig.module("asking")
    assert await rig.settings("permission", **CALL) == {}
    assert (await rig.module("permission", **CALL))["decision"]["behavior"] == "allow"
    assert [(each.call_id, each.reason) for each in rig.asked] == [("call", "why")]


@pytest.mark.parametrize("module", ["absent", "passed by", "unloaded while the hooks ran"])
@in_a_loop
async def test_otherwise_the_settings_hook_asks(module):
    rig = Rig()
    if module != "absent":
        await rig.load()
    if module.startswith("unloaded"):
        await rig.module("asking")
        await rig.unload()
    answer = await rig.settings("permission", **CALL)
    assert (answer["hookSpecificOutput"]["decision"]["behavior"], len(rig.asked)) == ("allow", 1)


@in_a_loop
async def test_on_busy_cores_a_request_for_the_module_waits_for_a_late_one():
    rig = Rig()
    rig.link.module.give_up(may_load_until=awake() + 3600)
    waiting = asyncio.create_task(rig.link.module.wait_if_late())
    await asyncio.sleep(0)
    assert not waiting.done()
    await rig.load()
    await waiting
    rig.link.module.use_model("haiku")
    assert (rig.link.module.model, rig.link.unmet_need) == ("haiku", None)


@in_a_loop
async def test_a_module_that_is_not_merely_late_is_not_waited_for():
    module = Rig().link.module
    module.give_up(may_load_until=awake())
    await module.wait_if_late()
    with pytest.raises(UsageError, match="hooks module"):
        module.use_model("haiku")


@in_a_loop
async def test_a_limit_whose_hooks_have_gone_silent_ends_the_run():
    rig = Rig("--max-turns=1")
    for number in range(3):
        assert not rig.conditions.failure
        rig.record(made_up.reply(made_up.use(str(number))), made_up.result(str(number)))
    assert await rig.failure() == "--max-turns cannot be enforced: Claude Code no longer runs our hooks"
