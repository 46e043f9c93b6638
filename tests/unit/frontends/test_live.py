"""Messages, interrupts and our requests to the caller: docs/reference/sdk.md."""

import pytest

from pty_claude._claude.hooks.hook_calls import CallersHook
from pty_claude._engine.session import commands
from pty_claude._errors import PtyClaudeError
from pty_claude._events import PromptJoined
from pty_claude._values import INTERRUPTED, Allow, Deny, PermissionRequest, ToolCall
from tests.unit.frontends.fake import FINAL_COST

BASH = PermissionRequest("Bash", {"command": "make"}, "call")
GONE = "the caller closed its input"


@pytest.fixture
def busy(live):
    live.say("first")
    live.engine.begin_turn()
    return live


def texts_of_the_turns(live):
    """Run a turn for as long as a prompt waits."""
    texts = []
    while live.waiting:
        texts.append(live.engine.begin_turn().prompt)
        live.engine.end_turn()
    return texts


# Messages


def test_each_turn_has_its_own_events_and_the_end_of_input_waits_for_the_work(busy):
    busy.engine.say("One")
    busy.engine.end_turn("One")
    assert len(busy.results) == 1
    busy.say("second")
    busy.end_input()
    busy.engine.begin_turn()
    busy.engine.say("Two")
    assert busy.code is None
    busy.engine.end_turn("Two")
    assert (busy.code, busy.kinds) == (0, ["control_response", *["init", "assistant", "result"] * 2])
    assert [each["user_message_uuid"] for each in busy.results] == ["first", "second"]
    assert busy.results[-1]["total_cost_usd"] == FINAL_COST.total_usd


def test_messages_that_waited_together_make_one_turn(busy):
    busy.say("a", "b")
    busy.engine.end_turn()
    assert texts_of_the_turns(busy) == ["a\nb"]
    assert [each["queued_turn_count"] for each in busy.results] == [2, 0]
    assert busy.results[-1]["user_message_uuids"] == ["a", "b"]


def test_the_very_first_message_has_a_turn_to_itself(live):
    live.say("a", "b", "c")
    assert texts_of_the_turns(live) == ["a", "b\nc"]


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ("/compact", {}),
        ("b", {"priority": "later"}),
        ("b", {"shouldQuery": False}),
        ("b", {"client_composed": True}),
        ("b", {"unknown": 1}),
    ],
    ids=["command", "later", "stored", "composed", "refused"],
)
def test_a_message_of_another_kind_is_not_merged(busy, text, fields):
    busy.say("a")
    busy.say(text, **fields)
    busy.engine.end_turn()
    assert texts_of_the_turns(busy) == ["a", text]


def test_a_message_that_joins_a_turn_is_replayed_and_named_in_its_result(start_live):
    live = start_live("--replay-user-messages")
    live.say("a")
    live.engine.begin_turn()
    live.say("b")
    live.engine.emit(PromptJoined(live.engine.state.waiting[0].ticket, "row"), waiting=())
    live.engine.end_turn()
    assert [(each["uuid"], each["isReplay"]) for each in live.of_type("user")] == [("a", True), ("b", True)]
    assert live.results[0]["user_message_uuids"] == ["a", "b"]


def test_a_message_does_not_overtake_a_change(live):
    live.engine.hold(commands.SetModel)
    live.say("before")
    change = live.request("set_model", model="opus")
    live.say("after")
    assert (live.waiting, live.answer_to(change)) == (["before"], None)
    live.engine.release(commands.SetModel)
    assert (live.waiting, live.answer_to(change)) == (["before", "after"], {})


def test_a_message_overtakes_a_request_that_changes_nothing(live):
    live.engine.hold(commands.DescribeContext)
    question = live.request("get_context_usage")
    live.say("after")
    assert (live.waiting, live.answer_to(question)) == (["after"], None)


def test_the_end_of_input_waits_for_an_answer_that_is_owed(live):
    live.engine.hold(commands.SetModel)
    change = live.request("set_model", model="opus")
    live.end_input()
    assert live.code is None
    live.engine.release(commands.SetModel)
    assert (live.code, live.answer_to(change)) == (0, {})


def test_a_bad_line_ends_the_run_with_its_number(busy):
    busy.end_input(bad_line=b"{\n")
    assert busy.code == 1
    assert busy.stderr.startswith("Error parsing streaming input line 3")


def test_an_urgent_message_ends_the_turn_before_it_is_sent(busy):
    busy.engine.hold(commands.MakeWay)
    busy.say("urgent", priority="now")
    assert (busy.engine.commands, busy.waiting) == ([commands.MakeWay()], [])
    busy.engine.release(commands.MakeWay)
    assert busy.waiting == ["urgent"]


def test_only_a_message_that_waits_can_be_taken_back(busy):
    busy.say("a", "b")
    assert busy.ask("cancel_async_message", message_uuid="a") == {"cancelled": True, "message_uuid": "a"}
    assert busy.ask("cancel_async_message", message_uuid="first") == {"cancelled": False, "message_uuid": "first"}
    assert busy.waiting == ["b"]


# Interrupts


@pytest.mark.parametrize(
    ("fields", "answer", "waiting"),
    [
        ({}, {"still_queued": ["a", "b"]}, ["a", "b", "after"]),
        ({"cancel_queued": True}, {"still_queued": [], "cancelled": ["a", "b"]}, ["after"]),
    ],
    ids=["spares", "cancel_queued"],
)
def test_an_interrupt_is_answered_before_the_result_and_lists_the_messages_before_it(busy, fields, answer, waiting):
    busy.say("a", "b")
    busy.engine.hold(commands.Interrupt)
    interrupt = busy.request("interrupt", **fields)
    busy.say("after")
    busy.engine.end_turn(stop=INTERRUPTED)
    busy.engine.release(commands.Interrupt)
    assert busy.engine.commands == [commands.Interrupt(stops_agents=True)]
    assert (busy.answer_to(interrupt), busy.waiting) == (answer, waiting)
    assert busy.kinds[-2:] == ["control_response", "result"]
    assert busy.results[0]["is_error"]


def test_an_interrupt_passes_a_change_and_takes_back_what_waits_behind_it(busy):
    busy.engine.hold(commands.Resume)
    busy.request("reload_skills")
    busy.say("behind")
    assert busy.ask("interrupt", cancel_queued=True) == {"still_queued": [], "cancelled": ["behind"]}
    busy.engine.release(commands.Resume)
    assert busy.waiting == []


def test_an_interrupt_with_an_unknown_field_is_refused_and_stops_the_turn(busy):
    assert busy.ask("interrupt", unknown=1).endswith("The turn was stopped all the same")
    assert busy.engine.commands == [commands.Interrupt(stops_agents=True)]


# Our requests


@pytest.mark.parametrize(
    ("response", "decision"),
    [
        ({"response": {"behavior": "allow", "updatedInput": {"command": "ls"}}}, Allow({"command": "ls"})),
        ({"response": {"behavior": "deny", "message": "No", "interrupt": True}}, Deny("No", interrupts=True)),
        ({"response": {"behavior": "maybe"}}, Deny("Permission denied")),
        ({"subtype": "error", "error": "Broke"}, Deny("Tool permission request failed: Broke")),
    ],
    ids=["allow", "deny", "malformed", "error"],
)
def test_the_caller_decides_on_a_tool_call(busy, response, decision):
    deciding = busy.engine.ask(busy.engine.frontend.decide, BASH)
    asked = busy.events[-1]["request"]
    assert [asked[key] for key in ("subtype", "tool_use_id", "input")] == ["can_use_tool", "call", BASH.input]
    busy.respond(**response)
    assert deciding.result() == decision


def test_without_a_prompt_tool_nobody_is_asked(start_live):
    live = start_live()
    assert isinstance(live.engine.ask(live.engine.frontend.decide, BASH).result(), Deny)
    assert live.of_type("control_request") == []


def test_closing_stdin_denies_an_open_request_and_each_later_one(busy):
    before = busy.engine.ask(busy.engine.frontend.decide, BASH)
    busy.end_input()
    after = busy.engine.ask(busy.engine.frontend.decide, BASH)
    assert before.result() == after.result() == Deny(f"Tool permission request failed: {GONE}")
    assert len(busy.of_type("control_request")) == 1


def test_a_request_that_is_withdrawn_is_cancelled(busy, stepper):
    stepper.call(busy.engine.ask(busy.engine.frontend.decide, BASH).cancel)
    asked, cancelled = busy.events[-2:]
    assert cancelled == {"type": "control_cancel_request", "request_id": asked["request_id"]}


def call_hook(live, event):
    hook = CallersHook("callback", {"hook_event_name": event}, event, ToolCall("call", "Bash", {}))
    return live.engine.ask(live.engine.frontend.call_hook, hook)


def test_a_hook_is_the_callers_to_answer(busy):
    hook = call_hook(busy, "Stop")
    about = {"callback_id": "callback", "input": {"hook_event_name": "Stop"}, "tool_use_id": "call"}
    assert busy.events[-1]["request"] == {"subtype": "hook_callback", **about}
    busy.respond(response={"continue": False})
    assert hook.result() == {"continue": False}


def test_without_its_caller_a_guarding_hook_blocks_and_another_fails(busy):
    before = call_hook(busy, "PreToolUse")
    busy.end_input()
    for hook in (before, call_hook(busy, "PreToolUse")):
        assert hook.result()["hookSpecificOutput"]["permissionDecision"] == "deny"
    assert call_hook(busy, "PreModelSwitch").result()["decision"] == "block"
    assert isinstance(call_hook(busy, "Stop").exception(), PtyClaudeError)


def test_a_hook_that_its_caller_fails_is_left_to_its_on_failure(busy):
    hook = call_hook(busy, "PreToolUse")
    busy.respond(subtype="error", error="Broke")
    assert str(hook.exception()) == "Broke"


def test_without_its_caller_a_server_fails_and_a_form_is_cancelled(busy):
    busy.end_input()
    engine = busy.engine
    reply = engine.ask(engine.frontend.call_server, "own", {"id": 7, "method": "tools/list"}).result()
    assert (reply["id"], reply["error"]["message"]) == (7, GONE)
    assert engine.ask(engine.frontend.get_input, {"message": "Name?"}).result() == {}


def test_a_wait_for_the_caller_is_no_silence(start_live):
    live = start_live("--permission-prompt-tool=stdio", "--no-output-timeout=10000")
    live.engine.pass_time(20)
    live.say("first")
    live.engine.begin_turn()
    live.engine.ask(live.engine.frontend.decide, BASH)
    live.engine.pass_time(20)
    live.respond(response={"behavior": "allow"})
    assert live.code is None
    live.engine.pass_time(11)
    assert live.code == 124


def test_the_sessions_state_is_told_if_asked_for(live):
    live.engine.env["CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS"] = "1"
    live.say("first")
    live.engine.begin_turn()
    live.engine.ask(live.engine.frontend.decide, BASH)
    live.respond(response={"behavior": "allow"})
    live.engine.end_turn()
    states = [each["state"] for each in live.of_type("system") if "state" in each]
    assert states == ["running", "requires_action", "running", "idle"]
    assert live.kinds[-2:] == ["result", "session_state_changed"]


def to_server(live, method, **fields):
    return live.engine.ask(live.engine.frontend.call_server, "own", {"jsonrpc": "2.0", "method": method, **fields})


def announce_new_tools(live):
    """Gives what Claude Code has got from a server that has just done so."""
    got = []
    live.engine.stepper.call(live.engine.frontend.on_server_connected, "own", got.append)
    to_server(live, "initialize", id=0)
    live.respond(response={"mcp_response": {"result": {"capabilities": {"tools": {"listChanged": True}}}}})
    message = {"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}
    live.request("mcp_message", server_name="own", message=message)
    return got


def test_a_message_waits_until_a_servers_new_tools_are_in_use(live):
    assert [each["method"] for each in announce_new_tools(live)] == ["notifications/tools/list_changed"]
    live.engine.hold(commands.TakeUpTools)
    live.say("first")
    to_server(live, "tools/list", id=1)
    live.respond(response={"mcp_response": {"result": {"tools": []}}})
    assert live.waiting == []
    live.engine.release(commands.TakeUpTools)
    assert live.waiting == ["first"]


def test_a_message_goes_on_if_the_new_tools_are_never_listed(live):
    announce_new_tools(live)
    live.say("first")
    live.engine.pass_time(6)
    assert live.waiting == ["first"]


def test_a_cancelled_call_of_a_server_is_no_longer_awaited(busy):
    call = to_server(busy, "tools/call", id=7)
    to_server(busy, "notifications/cancelled", params={"requestId": 7})
    assert (call.result(), busy.engine.frontend.awaits_caller) == (None, False)
