"""What the caller's control requests become, and how they are answered: docs/reference/sdk.md."""

import json

import pytest

from pty_claude._engine.session import commands
from pty_claude._errors import UsageError
from pty_claude._values import Deny, PermissionRequest, ToolCall

BASH = PermissionRequest("Bash", {"command": "make"}, "call")
NO_BASH = {"permissions": {"deny": ["Bash"]}}
DEADLOCK = "this can be changed only between turns, and the turn awaits an answer of yours"


def orders(live):
    """The commands sent, less those that go with every change. A resume is given as its type."""
    kept = (each for each in live.engine.commands if not isinstance(each, commands.Restrict | commands.Describe))
    return [commands.Resume if isinstance(each, commands.Resume) else each for each in kept]


def flag(live, name):
    return live.engine.call.arguments.last(name)


def is_forbidden(live, tool):
    restrictions = live.engine.sent(commands.Restrict)[-1].restrictions
    return any(each.may_forbid(ToolCall("call", tool, {}), ".") for each in restrictions)


def begin_turn(live):
    live.say("go")
    live.engine.begin_turn()


@pytest.mark.parametrize(
    ("subtype", "fields", "command"),
    [
        ("set_model", {"model": "opus"}, commands.SetModel("opus")),
        ("set_permission_mode", {"mode": "plan"}, commands.SetMode("plan")),
        ("set_permission_mode", {"mode": "manual"}, commands.SetMode("default")),
        ("apply_flag_settings", {"settings": {"model": "opus"}}, commands.SetModel("opus")),
        ("apply_flag_settings", {"settings": {"effortLevel": "low"}}, commands.SetEffort("low")),
        ("stop_task", {"task_id": "task"}, commands.StopTask("task")),
        ("rewind_files", {"user_message_id": "a"}, commands.RewindFiles("a", is_dry_run=False)),
        ("rewind_files", {"user_message_id": "a", "dry_run": True}, commands.RewindFiles("a", is_dry_run=True)),
        ("get_context_usage", {}, commands.DescribeContext("full")),
        ("get_context_usage", {"detail": "summary"}, commands.DescribeContext("summary")),
        ("mcp_status", {}, commands.DescribeServers(asks_again=True)),
    ],
)
def test_a_request_that_takes_no_resume(live, subtype, fields, command):
    live.engine.answers = {commands.RewindFiles: {}, commands.DescribeContext: {}}
    assert isinstance(live.ask(subtype, **fields), dict)
    assert orders(live) == [command]


@pytest.mark.parametrize(
    ("subtype", "fields", "name", "value"),
    [
        ("set_max_thinking_tokens", {"max_thinking_tokens": 2000}, "--max-thinking-tokens", "2000"),
        ("set_max_thinking_tokens", {"max_thinking_tokens": 0}, "--thinking", "disabled"),
        ("apply_flag_settings", {"settings": NO_BASH}, "--settings", json.dumps(NO_BASH)),
        ("apply_flag_settings", {"settings": {"agent": "reviewer"}}, "--agent", "reviewer"),
        ("reload_plugins", {"add_plugins": [{"path": "plugin"}]}, "--plugin-dir", "plugin"),
    ],
)
def test_a_request_that_takes_a_resume_is_answered_when_the_change_holds(live, subtype, fields, name, value):
    live.engine.hold(commands.Resume)
    change = live.request(subtype, **fields)
    assert live.answer_to(change) is None
    live.engine.release(commands.Resume)
    assert isinstance(live.answer_to(change), dict)
    assert flag(live, name) == value


@pytest.mark.parametrize(
    ("subtype", "fields", "error"),
    [
        ("unheard_of", {}, "Unsupported or malformed control request: unheard_of"),
        ("stop_task", {"task_id": 1}, "Unsupported or malformed control request: stop_task"),
        ("update_settings", {}, "never edits your settings"),
        ("set_model", {"model": "opus", "unknown": 1}, "unknown is not supported"),
        ("initialize", {"title": "Another"}, "initialize must be the first line"),
        ("set_permission_mode", {"mode": "wild"}, "there is no permission mode wild"),
        ("set_permission_mode", {"mode": "bypassPermissions"}, "was not launched with"),
        ("apply_flag_settings", {"settings": {"effortLevel": "wild"}}, "effortLevel one of"),
        ("mcp_toggle", {"serverName": "absent", "enabled": False}, "Server not found: absent"),
    ],
)
def test_a_refusal_changes_nothing_and_the_conversation_goes_on(live, subtype, fields, error):
    assert error in live.ask(subtype, **fields)
    live.say("next")
    assert (orders(live), live.waiting) == ([], ["next"])


def test_the_same_initialize_gets_a_fresh_answer(live):
    live.engine.set(permission_mode="plan")
    assert live.ask("initialize")["current_permission_mode"] == "plan"
    assert live.engine.commands[0] == commands.Describe(asks_again=True)


def test_a_request_waits_until_claude_code_is_ready(live):
    live.engine.set(ready=False)
    change = live.request("set_model", model="opus")
    assert live.engine.commands == []
    live.engine.set(ready=True)
    assert live.answer_to(change) == {}


@pytest.mark.parametrize(
    ("first", "before"), [("opus", [commands.SetModel("default", only_checks=True), commands.Resume]), ("default", [])]
)
def test_the_default_model_takes_a_resume_unless_the_run_began_with_it(live, first, before):
    live.engine.learn(chosen_model=first)
    assert live.ask("set_model", model=None) == {}
    assert orders(live) == [*before, commands.SetModel("default")]


def test_settings_with_a_fault_are_refused_whole(live):
    live.engine.faults = ["a bad rule"]
    assert "nothing in this request was applied: a bad rule" in live.ask(
        "apply_flag_settings", settings={**NO_BASH, "model": "opus"}
    )
    assert (flag(live, "--settings"), live.engine.sent(commands.SetModel)) == (None, [])


def test_settings_are_refused_beside_a_file(start_live):
    live = start_live("--settings=theirs.json")
    assert "cannot be merged into a --settings file" in live.ask("apply_flag_settings", settings=NO_BASH)
    assert orders(live) == []


def test_only_a_dry_run_answers_that_it_cannot_rewind(live):
    live.engine.answers[commands.RewindFiles] = UsageError("No copies")
    assert live.ask("rewind_files", user_message_id="a", dry_run=True) == {"canRewind": False, "error": "No copies"}
    assert live.ask("rewind_files", user_message_id="a") == "No copies"


# While a resume is due


@pytest.mark.parametrize("outcome", [None, UsageError("It would lose a task")], ids=["done", "refused"])
def test_a_restriction_holds_from_the_request_until_its_answer(live, outcome):
    begin_turn(live)
    live.engine.hold(commands.Resume)
    live.engine.answers[commands.Resume] = outcome
    change = live.request("apply_flag_settings", settings=NO_BASH)
    assert is_forbidden(live, "Bash") and not is_forbidden(live, "Read")
    live.engine.release(commands.Resume)
    assert live.answer_to(change) == (str(outcome) if outcome else {})
    assert not is_forbidden(live, "Bash")


def test_a_change_behind_another_restricts_at_once_and_builds_on_it(live):
    live.engine.hold(commands.Resume)
    live.request("apply_flag_settings", settings={"language": "Welsh"})
    live.request("apply_flag_settings", settings=NO_BASH)
    assert is_forbidden(live, "Bash") and orders(live) == [commands.Resume]
    live.engine.release(commands.Resume)
    assert json.loads(flag(live, "--settings")) == {"language": "Welsh", **NO_BASH}


def test_a_request_during_a_resume_is_answered_by_the_new_process(live):
    live.engine.learn(models=("old",))
    live.engine.hold(commands.Resume, commands.Describe)
    live.request("reload_skills")
    question = live.request("list_models")
    assert live.answer_to(question) is None
    live.engine.learn(models=("new",))
    live.engine.release(commands.Resume)
    live.engine.release(commands.Describe)
    assert [each["value"] for each in live.answer_to(question)["models"]] == ["new"]


@pytest.mark.parametrize(
    ("subtype", "fields"),
    [
        ("reload_skills", {}),
        ("apply_flag_settings", {"settings": NO_BASH}),
        ("set_permission_mode", {"mode": "dontAsk"}),
    ],
)
def test_a_resume_is_refused_while_the_turn_awaits_the_caller(live, subtype, fields):
    begin_turn(live)
    live.engine.ask(live.engine.frontend.decide, BASH)
    assert (live.ask(subtype, **fields), orders(live)) == (DEADLOCK, [])


def test_so_is_a_change_that_would_wait_behind_one(live):
    begin_turn(live)
    live.engine.hold(commands.Resume)
    live.request("apply_flag_settings", settings=NO_BASH)
    live.engine.ask(live.engine.frontend.decide, BASH)
    assert live.ask("set_model", model="opus") == DEADLOCK


def test_a_change_that_takes_no_resume_is_made_while_the_turn_awaits_the_caller(live):
    begin_turn(live)
    live.engine.ask(live.engine.frontend.decide, BASH)
    assert live.ask("set_model", model="opus") == {}


# Modes


def test_a_new_mode_is_told_after_its_answer(start_live):
    live = start_live("--allow-dangerously-skip-permissions")
    assert live.ask("set_permission_mode", mode="bypassPermissions") == {"mode": "bypassPermissions"}
    assert orders(live) == [commands.SetMode("bypassPermissions")]
    assert (live.kinds[-1], live.events[-1]["permissionMode"]) == ("status", "bypassPermissions")


def test_dont_ask_holds_for_the_rest_of_the_turn(live):
    begin_turn(live)
    engine = live.engine
    engine.set(permission_mode="acceptEdits")
    engine.hold(commands.Resume)
    change = live.request("set_permission_mode", mode="dontAsk")
    assert orders(live) == [commands.SetMode("default"), commands.Resume]
    assert engine.sent(commands.Restrict)[-1].asks_nobody
    assert isinstance(engine.ask(engine.frontend.decide, BASH).result(), Deny)
    engine.end_turn()
    engine.set(permission_mode="dontAsk")
    engine.release(commands.Resume)
    assert (live.answer_to(change), flag(live, "--permission-mode")) == ({"mode": "dontAsk"}, "dontAsk")
    assert not engine.sent(commands.Restrict)[-1].asks_nobody


def test_a_later_mode_overrides_one_that_awaits_a_resume(live):
    begin_turn(live)
    live.engine.hold(commands.Resume)
    earlier = live.request("set_permission_mode", mode="auto")
    assert live.ask("set_permission_mode", mode="plan") == {"mode": "plan"}
    live.engine.end_turn()
    live.engine.set(permission_mode="plan")
    live.engine.release(commands.Resume)
    assert live.answer_to(earlier) == {"mode": "auto"}
    assert flag(live, "--permission-mode") != "auto"
    assert [event["permissionMode"] for event in live.events if event.get("subtype") == "status"] == ["plan"]


def test_a_mode_that_claude_code_does_not_allow_is_taken_back(live):
    live.engine.set(permission_mode="plan")
    assert "does not allow the permission mode auto" in live.ask("set_permission_mode", mode="auto")
    assert (orders(live), flag(live, "--permission-mode")) == ([commands.Resume] * 2, "plan")
    assert "status" not in live.kinds


# MCP servers


@pytest.fixture
def served(live):
    live.engine.learn(servers={"notes": "connected"})
    return live


@pytest.mark.parametrize("can_hide", [True, False])
def test_a_server_is_switched_off_by_hiding_or_else_by_a_resume(served, can_hide):
    served.engine.answers[commands.HideServer] = can_hide
    served.engine.hold(commands.HideServer)
    toggle = served.request("mcp_toggle", serverName="notes", enabled=False)
    assert is_forbidden(served, "mcp__notes__read") and not is_forbidden(served, "mcp__other__read")
    served.engine.release(commands.HideServer)
    assert served.answer_to(toggle) == {}
    assert orders(served) == [commands.HideServer("notes", is_hidden=True), *([] if can_hide else [commands.Resume])]
    assert served.engine.call.servers_off == (set() if can_hide else {"notes"})


def test_a_server_is_switched_on_only_if_it_is_off(served):
    served.engine.answers[commands.HideServer] = True
    assert (served.ask("mcp_toggle", serverName="notes", enabled=True), orders(served)) == ({}, [])
    served.engine.set(servers_off=frozenset({"notes"}))
    assert "is disabled" in served.ask("mcp_reconnect", serverName="notes")
    assert served.ask("mcp_toggle", serverName="notes", enabled=True) == {}
    assert orders(served) == [commands.HideServer("notes", is_hidden=False)]


def test_a_reconnect_that_fails_gives_the_servers_error(live):
    live.engine.learn(servers={"notes": "failed"})
    live.engine.answers[commands.DescribeServers] = (live.engine.state.facts, {"notes": {"error": "It exited"}})
    assert live.ask("mcp_reconnect", serverName="notes") == "It exited"
    assert orders(live)[0] is commands.Resume


def test_servers_are_set_with_a_resume_only_for_a_difference(served):
    notes = {"notes": {"command": "notes"}}
    answer = served.ask("mcp_set_servers", servers={**notes, "bad": {}})
    assert (answer["added"], list(answer["errors"]), served.engine.call.servers) == (["notes"], ["bad"], notes)
    assert served.ask("mcp_set_servers", servers=notes) == {"added": [], "removed": [], "errors": {}}
    assert served.ask("mcp_set_servers", servers={})["removed"] == ["notes"]
    assert (orders(served), served.engine.call.servers) == ([commands.Resume] * 2, {})
