"""Flags and variables that only print mode has, and settings that only interactive mode acts on."""

import json
import signal
import threading
import uuid

import pytest

from pty_claude._testing.account import Account
from pty_claude._testing.mcp_server import mcp_server
from pty_claude._testing.model import Reply, use
from tests.harness import JSON, LIVE, STREAM, answer, deltas, hook, lines, named, turn, user, wait_until
from tests.oracle import heard, same, same_live

pytestmark = pytest.mark.since("2.1.332")

PROJECT, USER = ".claude/settings.json", "~/.claude/settings.json"
BASH = "--allowedTools=Bash"


def noting(event, matcher=""):
    command = (
        f"echo {event} {matcher} >> ~/noted; echo export BY_{event}=said-{event} >> ${{CLAUDE_ENV_FILE:-/dev/null}}"
    )
    return {"matcher": matcher, "hooks": [{"type": "command", "command": command}]}


NOTING = {
    "hooks": {
        "Setup": [noting("Setup", "init"), noting("Setup", "maintenance")],
        "SessionStart": [noting("SessionStart")],
        "SessionEnd": [noting("SessionEnd")],
    }
}


def noted(box):
    return box.path("~/noted").read_text().splitlines()


# Setup hooks


@pytest.mark.sample
@pytest.mark.parametrize("flags", [["--maintenance"], ["--init"], ["--init", "--maintenance"], ["--init-only"]])
def test_setup_hooks_run_once_and_first(flags):
    def also(box):
        return noted(box), any("said-Setup" in request for request in box.model.requests)

    script = [Reply(use("Bash", command="printenv BY_Setup"))]
    seen = same("go", BASH, *flags, script=script, files={PROJECT: NOTING}, also=also)
    trigger = "maintenance" if flags == ["--maintenance"] else "init"
    assert seen["also"] == [[f"Setup {trigger}", "SessionStart", "SessionEnd"], flags != ["--init-only"]]


@pytest.mark.thorough
def test_setup_hooks_from_the_flag_before_a_resume():
    def before(box):
        assert box.oracle("first").returncode == 0

    seen = same("go", "--init", "--continue", f"--settings={json.dumps(NOTING)}", before=before, also=noted)
    assert seen["also"] == ["Setup init", "SessionStart", "SessionEnd"]


@pytest.mark.thorough
def test_no_hook_runs_for_the_wrong_trigger_on_a_team_plan(box):
    Account(box, "team")
    box.write(PROJECT, NOTING)
    done = box.run("go", "--maintenance")
    assert (done.returncode, box.path("~/noted").exists(), box.model.requests) == (1, False, [])
    assert "--maintenance cannot be enforced" in done.stderr


@pytest.mark.thorough
def test_a_signal_ends_a_setup_hook(box):
    box.write(PROJECT, hook("Setup", "touch began; sleep 600"))
    running = box.start("go", "--init")
    running.process.stdin.close()
    wait_until(box.path("began").exists)
    running.process.send_signal(signal.SIGTERM)
    assert running.process.wait() == 143
    wait_until(lambda: not box.processes(), "the hook's end")
    assert (box.our_temporary_files(), box.model.requests) == ([], [])


# Other flags


@pytest.mark.thorough
def test_the_advisor_and_the_flags_that_print_mode_passes_over():
    def also(box):
        return [tool.get("model") for tool in box.model.requests[0].body["tools"] if tool["name"] == "advisor"]

    idle = ("--enable-auto-mode", "--teammate-mode=tmux", "--dangerously-load-development-channels=server:a")
    env = {"CLAUDE_CODE_ENABLE_EXPERIMENTAL_ADVISOR_TOOL": "1"}
    seen = same("go", "--advisor=opus", "--model=sonnet", *idle, env=env, before=signed_in, also=also)
    assert len(seen["also"]) == 1


def signed_in(box):
    Account(box)


@pytest.mark.thorough
@pytest.mark.parametrize("is_known", [True, False])
def test_rewinding_files(is_known):
    session, message = str(uuid.uuid4()), named(1, "go")

    def before(box):
        box.script(Reply(use("Write", file_path=str(box.path("made")), content="x")))
        running = box.start(*LIVE, f"--session-id={session}", "--allowedTools=Write", command=[box.claude, "-p"])
        running.send(message)
        running.finish()

    wanted = message["uuid"] if is_known else session
    env = {"CLAUDE_CODE_ENABLE_SDK_FILE_CHECKPOINTING": "1"}
    seen = same(f"--resume={session}", f"--rewind-files={wanted}", env=env, before=before, stderr=True)
    assert (seen["exit"], seen["files"]) == ((0, []) if is_known else (1, ["made"]))


def test_a_name_that_a_running_session_has(box):
    box.script(Reply("slow", when="FIRST", gate=(gate := threading.Event())))
    first = box.start("FIRST", "--name=job", "--no-session-persistence")
    first.process.stdin.close()
    box.model.wait_for_requests()
    session = box.json("second", "--name=job", *JSON)["session_id"]
    box.json("third", f"--resume={session}", *JSON)
    gate.set()
    first.process.wait()
    assert json.loads(box.oracle("last", "--resume=job", *JSON).stdout)["session_id"] == session


# Variables


def test_variables_that_ask_for_events(box):
    box.env.update(CLAUDE_CODE_FORWARD_SUBAGENT_TEXT="1", CLAUDE_CODE_INCLUDE_PARTIAL_MESSAGES="1")
    agent = use("Agent", description="d", prompt="SUB-TASK", run_in_background=False)
    box.script(Reply(agent), Reply("its words", when="SUB-TASK"), Reply("done"))
    events = lines(box.run("go", *STREAM).stdout)
    nested = [event["message"]["content"][-1] for event in events if event.get("parent_tool_use_id")]
    assert (nested[-1]["text"], "".join(deltas(events, "text"))) == ("its words", "done")


@pytest.mark.thorough
@pytest.mark.parametrize(("wait_ms", "start_s", "is_there"), [("0", 8, False), ("25000", 8, True)])
def test_the_callers_wait_for_servers(wait_ms, start_s, is_there):
    servers = {"mcpServers": {"slow": mcp_server(start_s)}}
    flags, files = ([], {".mcp.json": servers}) if is_there else ([f"--mcp-config={json.dumps(servers)}"], {})
    env = {"CLAUDE_CODE_MCP_STARTUP_WAIT_MS": wait_ms}
    assert same("go", *flags, files=files, env=env, also=heard("mcp__slow__echo"))["also"] == [is_there]


@pytest.mark.thorough
def test_the_variables_for_a_debug_log():
    def before(box):
        box.env.update(DEBUG="1", CLAUDE_CODE_DEBUG_LOGS_DIR=f"{box.home}/log")

    assert same("go", before=before, also=lambda box: "[DEBUG]" in box.path("~/log").read_text())["also"]


# What only interactive mode does


@pytest.mark.sample
@pytest.mark.parametrize("is_asked_for", [False, True])
def test_fast_mode_needs_the_flag(is_asked_for):
    def also(box):
        return [box.model.requests[0].body.get(key) for key in ("speed", "model")]

    flags = ['--settings={"fastMode": true}', "--model=claude-opus-5-5"] if is_asked_for else []
    env = {"CLAUDE_CODE_SKIP_FAST_MODE_ORG_CHECK": "1"}
    seen = same("go", *flags, files={USER: {"fastMode": True}}, env=env, before=signed_in, also=also)
    assert seen["also"][0] == ("fast" if is_asked_for else None)


@pytest.mark.thorough
def test_a_question_waits_for_its_answer():
    options = [{"label": label, "description": label} for label in ("red", "blue")]
    questions = [{"question": "Which?", "header": "Colour", "options": options, "multiSelect": False}]

    def scenario(box, start):
        box.env["CLAUDE_AFK_TIMEOUT_MS"] = "0"
        box.script(Reply(use("AskUserQuestion", questions=questions)))
        running = start("--permission-prompt-tool=stdio")
        running.send(user("go"))
        asked = running.until("control_request")
        threading.Event().wait(3)  # a person thinks
        answer(running, asked, behavior="allow", updatedInput={"questions": questions, "answers": {"Which?": "teal"}})
        running.until("result")
        return "teal" in box.model.requests[-1]

    assert same_live(scenario)


@pytest.mark.thorough
def test_a_refusal_ends_the_turn_where_the_model_is_not_to_be_switched():
    def scenario(box, start):
        Account(box)
        box.write(USER, {"switchModelsOnFlag": False})
        box.script(Reply("withdrawn", stop_reason="refusal", always=True))
        running = start("--model=claude-opus-5")
        refused = turn(running, "go")
        box.model.script.clear()
        answered = turn(running, "something else")
        return refused["is_error"], answered["result"], sorted({each.body["model"] for each in box.model.requests})

    assert same_live(scenario) == [True, "OK", ["claude-opus-5"]]
