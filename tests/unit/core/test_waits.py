"""Each deadline of the core, run out: when it ends, and that its end means what the table says."""

import re

import pytest

from pty_claude._claude.cli.prompt import Prompt
from pty_claude._engine.core import commands, inputs
from pty_claude._engine.core.waits import Delay, Limit, Patience
from pty_claude._events import Notice
from tests.releases import ROOT
from tests.unit.core import test_deltas
from tests.unit.core.rig import LIVE, RUNS, Rig, call, check
from tests.unit.core.test_inbox import REQUEST, TYPED, YES_OR_NO, dialogs, entered, keys
from tests.unit.core.test_timeline import END, Copying, refused_by_a_limit, sent, words
from tests.unit.core.test_tool_calls import HOOKED
from tests.unit.made_up import prompt, reply, result, system, use

ENGINE = ROOT / "pty_claude/_engine"
SERVER = '--mcp-config={"mcpServers": {"a": {"command": "a"}}}'
FAILING, PATIENT = {}, {}


def fails(limit, after=0):
    """The function stalls a rig, and may also give the command that is to fail in the session's place."""
    return lambda stall: FAILING.setdefault(limit, (stall, limit.seconds + after))


def goes_on(patience, after=0):
    """The function stalls a rig, and gives it with the condition that shows the substitute."""
    return lambda stall: PATIENT.setdefault(patience, (stall, patience.seconds + after))


def with_plan(rig, **changes):
    rig.core.context.plan = rig.core.context.plan.replace(**changes)
    return rig


@fails(Limit.OUR_HOOKS)
def _():
    return Rig("--max-turns=1").show_box(), None


@fails(Limit.LOG)
def _():
    rig = Rig(HOOKED).in_a_turn()
    rig.settings("call", **call())
    check(rig, mark=["first", 7])
    return rig, None


@fails(Limit.END_OF_USERS_HOOKS, after=600)
def _():
    rig = Rig().in_a_turn(module=False)
    return rig, rig.settings("call", theirs=1, **call())


@fails(Limit.MODULE_RELOAD)
def _():
    rig = Rig("--max-budget-usd=1").ready()
    rig.unload()
    return rig, None


@fails(Limit.ORDER)
def _():
    rig = Rig().ready()
    return rig, rig.command(commands.DescribeContext("full"))


def standby():
    rig = Rig(stands_by=True).ready()
    rig.results["prepare_renewal"] = None
    rig.tell(inputs.Transcript())
    return rig


@fails(Limit.STANDBY_RENEWAL)
def _():
    rig = standby()
    return rig, rig.command(commands.Renew(None))


@fails(Limit.STANDBY_AT_ITS_BOX)
def _():
    rig = standby()
    rig.status("busy")
    return rig, rig.command(commands.Renew(None))


@fails(Limit.PROMPT_RECORD)
def _():
    return Rig(first=Prompt("go")).ready(), None


@fails(Limit.HELD_PROMPT)
def _():
    rig = Rig(first=Prompt("go")).ready()
    rig.log("hooks module a@inline loaded (worker); events: session.start")
    return rig, None


@fails(Limit.TURN_STOP)
def _():
    rig = Rig().in_a_turn()
    return rig, rig.command(commands.Interrupt())


def at_screen(**shown):
    rig = Rig()
    rig.tell(inputs.Screen(**shown))
    return rig, None


fails(Limit.END_OF_UNKNOWN_DIALOG)(lambda: at_screen(dialog=dialogs.read("Something new", YES_OR_NO)))
fails(Limit.END_OF_UNKNOWN_SCREEN)(lambda: at_screen(letters="SomethingNew"))
fails(Limit.END_OF_BLANK_SCREEN)(at_screen)


@pytest.mark.parametrize("limit", FAILING, ids=lambda limit: limit.name)
def test_a_limit_ends_in_its_error(limit):
    stall, seconds = FAILING[limit]
    rig, asked = stall()
    step = max(0.1, seconds / 50)
    waited = rig.wait(2 * seconds + 1, lambda: rig.failure or (asked and asked.is_done), step)
    error = rig.failure or rig.answers[asked.number].error
    assert seconds <= waited + 1e-6 <= seconds + max(1.3, 2 * step)
    assert (type(error), bool(re.fullmatch(limit.meaning.replace("{}", ".+"), str(error)))) == (limit.kind, True)
    assert [name for name in keys(rig) if name not in ("enter_prompt", "press_cancel", "tidy_box")] == []


def starting(*flags, module=True, **mode):
    rig = Rig(*flags)
    with_plan(rig, mode=rig.launch.plan.mode.replace(**mode)).show_box()
    if module:
        rig.load()
    return rig, lambda: rig.core.state.ready


goes_on(Patience.AUTO_MODE_OFFER)(lambda: starting(awaits_offer=True))
goes_on(Patience.MODULE)(lambda: starting(module=False))


@goes_on(Patience.MODE_IN_FOOTER)
def _():
    rig, _ = starting(proved_by=("acceptEdits",))
    rig.results["start_again"] = RUNS
    return rig, lambda: rig.started_jobs("start_again") and not rig.core.state.ready


@goes_on(Patience.MODULE_AFTER_HOOKS)
def _():
    rig, is_ready = starting("--max-turns=1", module=False)
    rig.wait(3)
    rig.settings("hello")
    return rig, is_ready


@goes_on(Patience.LATE_MODULE, after=4 * 2 - Patience.MODULE.seconds)
def _():
    rig = Rig()
    rig.wait(2)
    asked = rig.ready(module=False).command(commands.SetEffort("low"))
    return rig, lambda: asked.is_done and "hooks module" in str(rig.answers[asked.number].error)


@goes_on(Patience.MODULE_OF_A_RESUME, after=Patience.MODULE.seconds)
def _():
    rig = Rig().ready()
    rig.tell(rig.core.context.started)
    return rig.show_box(), lambda: rig.core.state.ready


@goes_on(Patience.SERVERS, after=30 + Patience.SERVERS.seconds)
def _():
    rig = Rig(SERVER, release="2.1.240").show_box()
    return rig, lambda: rig.core.state.facts.servers == {"a": "pending"}


@goes_on(Patience.SERVERS_TOOLS)
def _():
    rig = Rig(SERVER, release="2.1.240").show_box()
    rig.log('MCP server "a": Connection established')
    return rig, lambda: rig.core.state.facts.servers == {"a": "connected"}


@goes_on(Patience.SERVER_DETAILS)
def _():
    rig = Rig().ready()
    rig.core.context.learn(servers={"a": "failed"})
    asked = rig.command(commands.DescribeServers())
    return rig, lambda: asked.is_done and asked.answer[1] == {}


@goes_on(Patience.HELD_PROMPT_RECORD)
def _():
    rig = Rig("--agent=a").ready()
    rig.submit("go")
    for text in ("its opening words", "go"):
        assert "drop" in rig.module("entering", text=text).answer
    return rig, lambda: entered(rig) == ["go", "its opening words\n\ngo"]


@goes_on(Patience.REWRITTEN_PROMPT)
def _():
    rig = sent()
    rig.record(prompt("theirs"), prompt())
    return rig, lambda: rig.core.state.turn and rig.core.state.turn.prompt == "go"


@goes_on(Patience.SUBAGENTS_LAST_ROWS)
def _():
    rig = sent()
    rig.record(prompt(), result(toolUseResult={"status": "completed", "agentId": "a"}))
    return rig, lambda: words(rig) == ["done"]


@goes_on(Patience.REST_OF_REPLY)
def _():
    rig, (chunks, rows, _) = test_deltas.streaming(), test_deltas.with_tools()
    rig.module("chunks", chunks=chunks)
    rig.record(*rows[:3])
    return rig, lambda: test_deltas.shown(rig) == "(a<a><x>)<done>"


@goes_on(Patience.LIMIT_HEADERS)
def _():
    rig = refused_by_a_limit()
    return rig, lambda: words(rig) == ["limit"]


@goes_on(Patience.ROWS_BEFORE_A_NOTICE)
def _():
    rig = Rig(*LIVE).in_a_turn()
    rig.log("API error (attempt 1/11): 500", "[engine] yield system/api_error")
    return rig, lambda: any(isinstance(event, Notice) and event.subtype == "api_retry" for event in rig.events)


@goes_on(Patience.COPIED_ROW)
def _():
    module = Copying()
    module.copy(prompt())
    return module.rig, lambda: module.rig.core.state.turn


@goes_on(Patience.ROW_OF_AN_IDLE_TURN)
def _():
    rig = sent()
    rig.status("idle")
    return rig, lambda: rig.started_jobs("lack_of_room")


@goes_on(Patience.COPIED_ANSWER)
def _():
    module = Copying(disk_is_full=False)
    module.rig.record(asked := prompt())
    module.copy(asked, reply("done"), END)
    module.rig.status("idle")
    return module.rig, lambda: words(module.rig) == ["done"]


@goes_on(Patience.DISPLAY_HOOKS)
def _():
    rig = sent(HOOKED.replace("PreToolUse", "MessageDisplay"))
    rig.results["run_display_hook"] = "***"
    rig.log("Getting matching hook commands for MessageDisplay", "Matched 1 unique hooks")
    rig.module("heard")
    rig.module("stepped", main=True, cost=0)
    rig.record(prompt(), reply("secret"))
    return rig, lambda: words(rig) == ["***"]


@goes_on(Patience.END_OF_LAST_TURN)
def _():
    rig = Rig(*LIVE, "--include-partial-messages").in_a_turn()
    rig.module("complete", cost=0)
    asked = rig.request(0)
    return rig, lambda: asked.is_done and "model" in asked.answer


@goes_on(Patience.WAKEUP)
def _():
    rig = Rig().in_a_turn(module=False)
    scheduled = result(toolUseResult={"scheduledFor": 1000, "clampedDelaySeconds": 600})
    rig.record(reply(use(name="ScheduleWakeup")), scheduled, reply("asleep"), system("turn_duration"))
    rig.status("idle")
    return rig, lambda: rig.core.state.at_rest


@goes_on(Patience.LOG_WITHOUT_HOOKS)
def _():
    rig = Rig().in_a_turn()
    rig.settings("call", **call())
    asked = check(rig, mark=["first", 7])
    return rig, lambda: asked.is_done and asked.answer == {}


@goes_on(Patience.OTHER_CALLS_CHECK)
def _():
    rig = Rig().in_a_turn()
    rig.settings("call", **call("slow"))
    asked = rig.settings("call", **call("quick"))
    return rig, lambda: asked.is_done


def asking_the_caller(is_replying):
    rig = Rig(*LIVE, "--permission-prompt-tool=stdio").in_a_turn()
    if is_replying:
        rig.request(0)
    rig.module("permission", **call())
    return rig, lambda: rig.started_jobs("decide")


goes_on(Patience.END_OF_REPLY, after=Patience.CALLS_RECORD.seconds)(lambda: asking_the_caller(is_replying=True))
goes_on(Patience.CALLS_RECORD)(lambda: asking_the_caller(is_replying=False))


@goes_on(Patience.CALLERS_HOOK, after=7)
def _():
    rig = Rig(*LIVE, hooks={"PreToolUse": [{"hookCallbackIds": ["a"], "timeout": 7}]}).in_a_turn()
    rig.results["call_hook"] = RUNS
    asked = rig.settings("callback a", **call(), hook_event_name="PreToolUse")
    return rig, lambda: asked.is_done and rig.cancelled_jobs and "deny" in str(asked.answer)


@goes_on(Patience.CANCEL_KEY)
def _():
    rig = Rig().in_a_turn()
    rig.command(commands.Interrupt())
    asked = rig.request(0)
    return rig, lambda: asked.is_done and "stop" in asked.answer


@goes_on(Patience.HOOK_FOR_A_DIALOG)
def _():
    rig = Rig().in_a_turn()
    rig.results["choose"] = RUNS
    rig.show(box_shown=False, dialog=REQUEST)
    return rig, lambda: [job.arguments[1].label for job in rig.started_jobs("choose")] == ["No"]


@goes_on(Patience.FREE_BOX)
def _():
    rig = sent(*LIVE)
    rig.submit("more", may_join=True)
    asked = rig.settings("batch")
    return rig, lambda: asked.is_done and entered(rig) == ["go"]


@goes_on(Patience.PROMPT_BEFORE_CANCEL)
def _():
    rig = sent()
    rig.command(commands.Interrupt())
    return rig, lambda: rig.started_jobs("press_cancel")


@goes_on(Patience.CANCEL_EFFECT)
def _():
    rig = Rig().in_a_turn()
    rig.command(commands.Interrupt())
    return rig, lambda: len(rig.started_jobs("press_cancel")) == 2


@goes_on(Patience.LIMIT_MENU)
def _():
    rig = refused_by_a_limit()
    rig.module("complete", cost=0)
    rig.status("idle")
    rig.submit("again")
    rig.wait(5, until=lambda: rig.ended)
    return rig, lambda: entered(rig) == ["go", "again"]


def behind_a_draft():
    rig = Rig(*LIVE, attended=True).in_a_turn()
    rig.show(person=TYPED._replace(typed_at=1e9))
    rig.status("waiting")
    return rig, lambda: rig.started_jobs("put_draft_aside")


goes_on(Patience.PAUSE_IN_TYPING)(behind_a_draft)


@goes_on(Patience.DIALOG_BEHIND_A_DRAFT)
def _():
    rig, is_aside = behind_a_draft()
    rig.wait(5, until=is_aside)
    rig.show(person=TYPED._replace(draft_is_aside=True))
    return rig, lambda: rig.started_jobs("put_draft_back")


@pytest.mark.parametrize("patience", PATIENT, ids=lambda patience: patience.name)
def test_where_patience_ends_its_substitute_begins(patience):
    stall, seconds = PATIENT[patience]
    rig, has_gone_on = stall()
    waited = rig.wait(2 * seconds + 1, has_gone_on, step=seconds / 100)
    assert (bool(has_gone_on()), rig.failure) == (True, None)
    assert seconds <= waited + 1e-6 <= 1.03 * seconds + 0.6


def named_in(folder):
    return {
        name
        for path in folder.rglob("*.py")
        for name in re.findall(r"(?:Limit|Patience|Delay)\.[A-Z_]+", path.read_text())
    }


def test_each_row_is_used_and_each_deadline_of_the_core_is_run_out_here():
    assert named_in(ENGINE) == {str(wait) for kind in (Limit, Patience, Delay) for wait in kind}
    deadlines = {name for name in named_in(ENGINE / "core") if not name.startswith("Delay")}
    assert deadlines - {str(wait) for wait in (*FAILING, *PATIENT)} == {"Limit.REPLY_RECORD"}  # test_turns.py has it


def test_no_other_file_of_the_engine_has_a_length_of_time():
    timed = r"\b[A-Z_]+_M?S\b|(sleep|call_later|wait_for)\(\d|timeout=\d"
    assert [path.name for path in ENGINE.rglob("*.py") if re.search(timed, path.read_text())] == []
