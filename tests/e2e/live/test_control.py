"""The control requests that change a live run, and the options that only print mode has."""

import json
import os
import sys
import threading

import pytest

from pty_claude._testing.account import Account
from pty_claude._testing.mcp_server import mcp_server
from pty_claude._testing.model import Reply, use
from tests.e2e.setups.test_dialogs import ASKING_SERVER
from tests.harness import LIVE, STREAM, answer, control, hook, message_id, named, notices, picked, request, turn, user
from tests.oracle import same_live

pytestmark = pytest.mark.since("2.1.332")
ASKS = "--permission-prompt-tool=stdio"
BASH = "--allowedTools=Bash"
TOUCH = use("Bash", command="touch made")
SLEEP = use("Bash", command="echo $$ > pid; exec sleep 300", run_in_background=True)


def done(running, subtype, **fields):
    answered = request(running, subtype, **fields)
    assert answered["subtype"] == "success", answered
    return answered.get("response")


def refused(running, subtype, **fields):
    answered = request(running, subtype, **fields)
    assert answered["subtype"] == "error"
    return answered["error"]


def sent(box, key):
    return [each.body.get(key) for each in box.model.requests]


def servers(**named):
    return f"--mcp-config={json.dumps({'mcpServers': named})}"


@pytest.mark.thorough
@pytest.mark.parametrize("flags", [(), ("--no-session-persistence",), ("--session-id", message_id(7))])
def test_a_resume_keeps_the_session_its_cost_and_the_users_settings(box, flags):
    consents = box.consents()
    running = box.start(*LIVE, "--model=claude-haiku-4-5", *flags)
    done(running, "set_max_thinking_tokens", max_thinking_tokens=2000)
    results = [turn(running, "FIRST")]
    done(running, "set_max_thinking_tokens", max_thinking_tokens=0)
    results.append(turn(running, "second"))
    assert [(each or {}).get("budget_tokens") for each in sent(box, "thinking")] == [2000, None]
    assert ("FIRST" in box.model.requests[1], results[0]["session_id"]) == (True, results[1]["session_id"])
    assert results[1]["total_cost_usd"] == pytest.approx(2 * results[0]["total_cost_usd"])
    assert running.finish()[0] == 0
    assert (box.consents(), len(box.transcripts())) == (consents, 0 if "--no-session-persistence" in flags else 1)
    assert (box.processes(), box.our_temporary_files()) == ([], [])


def test_a_budget_holds_across_a_resume(box):
    running = box.start(*LIVE, "--max-budget-usd=0.0009")
    assert turn(running, "one")["subtype"] == "success"
    done(running, "reload_skills")
    assert turn(running, "two")["subtype"] == "error_max_budget_usd"


@pytest.mark.thorough
def test_a_change_during_a_turn_comes_between_it_and_the_next(box):
    box.script(Reply("One.", gate=(gate := threading.Event())))
    running = box.start(*LIVE, "--model=sonnet")
    running.send(user("one"))
    box.model.wait_for_requests()
    running.send(control("set_model"), user("two"))
    gate.set()
    assert [running.until(kind)["type"] for kind in ("result", "control_response", "result")]
    assert ["sonnet" in each for each in sent(box, "model")] == [True, False]


def test_a_restriction_holds_for_the_rest_of_the_turn_before_its_resume(box):
    box.script(Reply(TOUCH, use("mcp__helper__echo", text="it"), gate=(gate := threading.Event())))
    running = box.start(
        *LIVE, ASKS, "--permission-mode=acceptEdits", servers(helper=mcp_server()), "--allowedTools=mcp__helper"
    )
    running.send(user("go"))
    box.model.wait_for_requests()
    done(running, "mcp_toggle", serverName="helper", enabled=False)
    running.send(control("set_permission_mode", mode="dontAsk"))
    done(running, "list_models")
    gate.set()
    running.until("result")
    assert running.until("control_response")["response"]["subtype"] == "success"
    assert (box.files(), "echoed it" in box.model.requests[-1]) == ([], False)


def test_a_change_is_refused_where_it_would_lose_something(box):
    box.script(Reply(SLEEP), Reply("Started."), Reply(TOUCH))
    running = box.start(*LIVE, ASKS)
    running.send(user("go"))
    asked = running.until("control_request")
    assert "awaits an answer" in refused(running, "set_permission_mode", mode="dontAsk")
    answer(running, asked, behavior="allow")
    running.until("result")
    assert "background tasks" in refused(running, "reload_skills")
    done(running, "stop_task", task_id=notices(running.seen, "task_started")[0]["task_id"])
    running.send(user("more"))
    rule = {"type": "addRules", "behavior": "deny", "destination": "session", "rules": [{"toolName": "Write"}]}
    answer(running, running.until("control_request"), behavior="allow", updatedPermissions=[rule])
    running.until("result")
    assert "lose a permission or a restriction" in refused(running, "reload_skills")


@pytest.mark.thorough
@pytest.mark.parametrize("mode", ["dontAsk", "plan", "acceptEdits", "auto"])
def test_a_mode_holds_and_outlasts_a_resume(mode):
    def scenario(box, start):
        running = start(ASKS)
        turn(running, "one")
        done(running, "set_permission_mode", mode=mode)
        done(running, "reload_plugins")
        turn(running, "two")
        done(running, "set_permission_mode", mode="default")
        turn(running, "three")
        assert "not launched" in refused(running, "set_permission_mode", mode="bypassPermissions")
        return picked(notices(running.seen, "init", "status"), "subtype", "permissionMode")

    assert ["init", mode] in same_live(scenario)


def test_a_run_that_has_left_bypass_mode_does_not_return_to_it_by_a_resume(box):
    box.env["IS_SANDBOX"] = "1"
    box.script(Reply("One."), Reply(TOUCH))
    running = box.start(*LIVE, "--dangerously-skip-permissions")
    turn(running, "one")
    done(running, "set_permission_mode", mode="default")
    done(running, "reload_skills")
    assert (len(turn(running, "two")["permission_denials"]), box.files()) == (1, [])
    done(running, "set_permission_mode", mode="bypassPermissions")


@pytest.mark.thorough
def test_settings_apply_and_can_be_taken_away():
    def scenario(box, start):
        running, seen = start(BASH, "--settings", json.dumps({"env": {"KEPT": "kept"}})), []
        for settings in ({"permissions": {"deny": ["Bash(echo *)"]}, "effortLevel": "low"}, {"permissions": None}):
            done(running, "apply_flag_settings", settings=settings)
            box.script(Reply(use("Bash", command="echo was-$KEPT")))
            seen.append([len(turn(running, "go")["permission_denials"]), "was-kept" in box.model.requests[-1]])
        assert "permissions" in refused(running, "apply_flag_settings", settings={"permissions": 5, "model": "haiku"})
        done(running, "apply_flag_settings", settings={"effortLevel": None})
        turn(running, "go")
        return seen, sent(box, "output_config"), sent(box, "model")

    assert same_live(scenario)[0] == [[1, False], [0, True]]


def test_settings_are_not_merged_into_a_file(box):
    running = box.start(*LIVE, "--settings", str(box.write("~/mine.json", {})))
    assert "--settings file" in refused(running, "apply_flag_settings", settings={"language": "French"})
    done(running, "apply_flag_settings", settings={"effortLevel": "low", "ultracode": False})
    assert "never edits" in refused(running, "update_settings", source="userSettings", settings={})


@pytest.mark.thorough
@pytest.mark.parametrize("kind", ["command", "agent"])
def test_a_task_is_stopped(kind):
    def scenario(box, start):
        task = {
            "description": "Look",
            "prompt": "SUB-TASK",
            "subagent_type": "general-purpose",
            "run_in_background": True,
        }
        box.script(
            Reply(SLEEP if kind == "command" else use("Agent", **task)), Reply(when="SUB-TASK", gate=threading.Event())
        )
        running = start(BASH)
        running.send(user("go"))
        started = running.until("task_started")
        while running.until("assistant")["message"]["content"][0].get("text") != "OK":
            pass
        done(running, "stop_task", task_id=started["task_id"])
        done(running, "stop_task", task_id="no-such-task")
        running.send(user("AFTERWARDS"))
        assert running.finish()[0] == 0
        told = json.dumps(box.model.requests[-1].body["messages"]).count(started["task_id"]) > 2
        return picked(notices(running.seen, "task_notification"), "status"), told, box.processes()

    assert same_live(scenario) == [[["stopped"]], True, []]


def write(box, name, content):
    return Reply(use("Write", file_path=str(box.path(name)), content=content))


def edit_twice(box, start):
    box.env["CLAUDE_CODE_ENABLE_SDK_FILE_CHECKPOINTING"] = "true"
    box.write("old.txt", "1\n2\n")
    box.script(write(box, "new.txt", "first\n"), Reply("One."), Reply(use("Read", file_path=str(box.path("old.txt")))))
    box.script(write(box, "old.txt", "3\n"), write(box, "new.txt", "second\n"))
    running = start("--permission-mode=acceptEdits")
    for number in (1, 2):
        running.send(named(number, "go"))
        session = running.until("result")["session_id"]
    return running, session


@pytest.mark.thorough
@pytest.mark.parametrize("resumed", [False, True])
def test_files_are_rewound_to_a_message(resumed):
    def scenario(box, start):
        (running, session), seen = edit_twice(box, start), []
        if resumed:
            running.finish()
            running = start("--resume", session)
        for number in (2, 1):
            preview = done(running, "rewind_files", user_message_id=message_id(number), dry_run=True)
            answered = done(running, "rewind_files", user_message_id=message_id(number))
            seen.append([{**preview, "filesChanged": sorted(preview["filesChanged"])}, answered])
            seen.append({name: box.path(name).read_text() for name in box.files()})
        return seen, done(running, "rewind_files", user_message_id=message_id(9), dry_run=True)

    assert same_live(scenario)[0][1::2] == [{"new.txt": "first\n", "old.txt": "1\n2\n"}, {"old.txt": "1\n2\n"}]


def test_a_rewind_does_not_write_through_a_link(box):
    running, _ = edit_twice(box, lambda *flags: box.start(*LIVE, *flags))
    box.path("old.txt").unlink()
    os.symlink(box.write("~/precious", "kept"), box.path("old.txt"))
    assert done(running, "rewind_files", user_message_id=message_id(1))["skippedLinks"] == 1
    assert box.path("~/precious").read_text() == "kept"


@pytest.mark.thorough
@pytest.mark.since("2.1.358")
def test_servers_are_listed_toggled_and_set():
    def scenario(box, start):
        running, seen = (
            start(servers(helper=mcp_server(), bad={"command": "/nowhere"}), "--allowedTools=mcp__helper", "mcp__late"),
            [],
        )

        def look():
            box.script(Reply(use("mcp__helper__echo", text=f"{len(seen)}")))
            turn(running, "go")
            listed = done(running, "mcp_status")["mcpServers"]
            states = sorted(picked(listed, "name", "status", "error", "serverInfo"))
            seen.append([states, f"echoed {len(seen)}" in box.model.requests[-1]])

        look()
        for enabled in (False, True):
            done(running, "mcp_toggle", serverName="helper", enabled=enabled)
            look()
        seen.append([refused(running, "mcp_reconnect", serverName=name) for name in ("bad", "unknown")])
        for wanted in ({"late": mcp_server(), "dead": {"command": "/nowhere"}, "odd": {"args": []}}, {}):
            seen.append(done(running, "mcp_set_servers", servers=wanted))
            look()
        return seen

    assert [each[1] for each in same_live(scenario)[:3]] == [True, False, True]


def test_a_server_that_is_toggled_off_does_not_run_and_nothing_is_saved(box):
    box.write(
        ".mcp.json", {"mcpServers": {"own": {"command": "sh", "args": ["-c", "echo >> starts; exec cat >/dev/null"]}}}
    )
    box.env["MCP_TIMEOUT"] = "500"
    running = box.start(*LIVE)
    done(running, "mcp_status")
    starts = box.path("starts").read_text()
    done(running, "mcp_toggle", serverName="own", enabled=False)
    turn(running, "go")
    assert picked(done(running, "mcp_status")["mcpServers"], "name", "status") == [["own", "disabled"]]
    running.finish()
    assert (box.path("starts").read_text(), '"own"' in box.path("~/.claude.json").read_text()) == (starts, False)


@pytest.mark.sample
@pytest.mark.parametrize("said", [{"action": "accept", "content": {"name": "x"}}, {"action": "decline"}])
def test_a_server_asks_the_caller_for_input(said):
    def scenario(box, start):
        form = {"message": "Who?", "requestedSchema": {"type": "object", "properties": {"name": {"type": "string"}}}}
        server = {
            "command": sys.executable,
            "args": [str(box.write("~/form.py", ASKING_SERVER)), json.dumps(form)],
        }
        box.script(Reply(use("mcp__form__fill")))
        running = start(servers(form=server), "--allowedTools=mcp__form__fill")
        done(running, "initialize")
        running.send(user("go"))
        for _ in range(2):
            answer(running, asked := running.until("control_request"), **said)
        told = running.until("user")["message"]["content"][0]["content"]
        return picked([asked["request"]], "subtype", "mcp_server_name", "message", "requested_schema"), told

    assert said["action"] in str(same_live(scenario)[1])


@pytest.mark.sample
@pytest.mark.parametrize("plan", [None, "team"])
def test_only_the_named_skills_are_listed_and_the_plan_has_the_callers_workflow(plan):
    def scenario(box, start):
        if plan:
            Account(box, plan)
        for name in ("kept", "other"):
            box.write(
                f".claude/skills/{name}/SKILL.md", f"---\ndescription: |\n  MARK-{name}\n  - a: TAIL-{name}\n---\nBody"
            )
        box.write(".claude/skills/l-hidden/SKILL.md", "---\ndescription: MARK-hidden\nuser-invocable: false\n---\nBody")
        running = start("--permission-mode=plan", ASKS)
        done(running, "initialize", skills=["kept"], planModeInstructions="MY-WORKFLOW", appendSystemPrompt="APPENDED")
        turn(running, "go")
        marks = ["MARK-kept", "TAIL-kept", "MY-WORKFLOW", "APPENDED", "Plan mode is active", "Call ExitPlanMode"]
        marks += ["MARK-other", "TAIL-other", "MARK-hidden", "- dataviz"] + ["Explore the code before you plan"] * (
            not plan
        )
        return [mark in box.model.requests[0] for mark in marks]

    seen = same_live(scenario)
    assert (all(seen[:6]), any(seen[6:])) == (True, False)


@pytest.mark.thorough
def test_a_prompt_is_sent_once_though_a_plans_workflow_needs_a_second_start(box):
    Account(box, "team")
    assert box.run("two\nlines", "--permission-mode=plan", "--plan-mode-instructions=MY-WORKFLOW").stdout == "OK\n"
    assert ["MY-WORKFLOW" in each for each in box.model.requests] == [True]


@pytest.mark.thorough
@pytest.mark.parametrize("plan", [None, "team"])
def test_a_very_large_agent_keeps_its_prompt_name_and_hooks(box, plan):
    if plan:
        Account(box, plan)
    agents = {name: {"description": name, "prompt": f"{name}-START {'é ' * 60_000}{name}-END"} for name in ("a", "b")}
    agents["a"].update(hook("PreToolUse", "touch hooked; exit 2"))
    box.script(Reply(use("Agent", description="d", prompt="SUB-TASK", subagent_type="a", run_in_background=False)))
    box.script(Reply(TOUCH, when="SUB-TASK"))
    ran = box.run("go", *STREAM, BASH, "--agents", str(box.write("~/agents.json", agents)), "--agent=b")
    assert ran.returncode == 0, ran.stderr
    assert [["a-END" in each, "b-END" in each] for each in box.model.requests[:2]] == [[False, True], [True, False]]
    assert box.files() == ["hooked"]
