"""A guard holds, or stops the run with its cause."""

import json
import shutil

import pytest

from pty_claude._testing.model import Reply, use
from tests.e2e.guards.test_without_the_module import changed_claude
from tests.harness import JSON, LIVE, STREAM, answer, hook, request, turn, user
from tests.oracle import heard, same

pytestmark = pytest.mark.since("2.1.332")

ALLOW = "--allowedTools=Bash"
USER, PROJECT = "~/.claude/settings.json", ".claude/settings.json"
TOUCH = Reply(use("Bash", command="touch made"))
STEPS = [Reply(use("Bash", command=f"touch step{n}")) for n in range(4)]
DEFER = {"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "defer"}}
DEFERRING = hook("PreToolUse", 'cat "$HOME/answer"')
LIMIT = "CLAUDE_CODE_MAX_TURNS"


@pytest.mark.sample("flags1-*")
@pytest.mark.parametrize(
    ("flags", "env", "files", "requests"),
    [
        ((), {LIMIT: "2"}, {}, 2),
        ((), {LIMIT: "1"}, {USER: {"env": {LIMIT: 3}}}, 3),
        ((), {LIMIT: "1"}, {USER: {"env": {LIMIT: "3"}, "cleanupPeriodDays": "x"}}, 1),
        ((), {LIMIT: "1"}, {PROJECT: {"env": {LIMIT: "3"}}}, 1),
        (("--max-turns=2",), {LIMIT: "1"}, {}, 2),
        ((), {LIMIT: "none"}, {}, 0),
    ],
)
def test_the_turn_limit_however_it_is_set(flags, env, files, requests):
    assert same("go", ALLOW, *flags, *JSON, env=env, files=files, script=STEPS)["requests"] == requests


def cleaning():
    return Reply(use("Bash", command='rm -rf "$TMPDIR"/pty-claude-*'))


@pytest.mark.sample("settings hooks")
@pytest.mark.parametrize("how", ["module", "settings hooks", "plugin hooks"])
def test_the_turn_limit_outlasts_a_cleaner(how):
    def before(box):
        return changed_claude(box) if how == "settings hooks" else ["--settings={}"] * (how == "plugin hooks")

    seen = same("go", ALLOW, "--max-turns=3", *JSON, script=[cleaning(), *STEPS], before=before)
    assert (seen["exit"], seen["files"]) == (1, ["step0", "step1"])


def test_the_budget_and_the_schema_outlast_a_cleaner(box):
    box.script(cleaning(), Reply(use("StructuredOutput", n="one")), Reply(use("StructuredOutput", n=1)))
    schema = json.dumps({"type": "object", "properties": {"n": {"type": "integer"}}})
    result = box.json("go", ALLOW, "--max-budget-usd=9", f"--json-schema={schema}", *JSON)
    assert (result["structured_output"], box.our_temporary_files()) == ({"n": 1}, [])


@pytest.mark.thorough
def test_a_defer_outlasts_a_cleaner():
    files = {USER: hook("PreToolUse", 'if grep -q touch; then cat "$HOME/answer"; fi'), "~/answer": DEFER}
    assert same("go", ALLOW, *JSON, files=files, script=[cleaning(), TOUCH])["files"] == []


def guarded(box, event="PreToolUse", flags=(ALLOW,), **matcher):
    running = box.start(*LIVE, *flags)
    said = request(running, "initialize", hooks={event: [{"hookCallbackIds": ["guard"], **matcher}]})
    assert said["response"]["hook_on_failure_supported"]
    return running


def test_the_callers_hook_and_the_editor_outlast_a_cleaner(box):
    running = guarded(box)
    turn(running, "first")
    shutil.rmtree(*box.our_temporary_files())
    box.script(TOUCH)
    running.send(user("two\nlines"))
    answer(running, running.until("control_request"), decision="block", reason="no")
    assert (running.until("result")["result"], box.files()) == ("OK", [])


@pytest.mark.thorough
def test_a_lasting_session_outlasts_a_cleaner(box):
    session = box.json("prompt", "--json", "--auto-accept-startup-prompts", "go")["sessionId"]
    pid = box.claude_pid()
    shutil.rmtree(*box.our_temporary_files())
    assert (box.json("prompt", "--session", session, "--json", "again")["text"], box.claude_pid()) == ("OK", pid)


@pytest.mark.sample
@pytest.mark.parametrize("event", ["PreToolUse", "UserPromptSubmit"])
def test_a_hook_that_cannot_reach_us_stops_the_turn(box, event):
    running = guarded(box, event)
    (folder,) = box.our_temporary_files()
    (folder / "relay.py").write_text("raise SystemExit(1)")
    box.script(TOUCH)
    result = turn(running, "go")
    assert (result["is_error"], box.files()) == (True, [])
    assert "did not reach" in result["errors"][0]


def test_hooks_that_are_switched_off_half_way_end_the_run(box):
    running = guarded(box)
    turn(running, "first")
    box.write("~/.claude/settings.json", {"disableAllHooks": True})
    running.send(user("second"))
    assert running.process.wait(60) == 1
    assert "a hook callback cannot be enforced" in running.finish()[2]


@pytest.mark.sample("*silence-False-PreToolUse", "*error-False-UserPromptSubmit")
@pytest.mark.parametrize("event", ["PreToolUse", "UserPromptSubmit"])
@pytest.mark.parametrize(
    ("matcher", "how", "made"),
    [
        ({"timeout": 0.5}, "silence", False),
        ({}, "error", True),
        ({"onFailure": "block"}, "error", False),
        ({"onFailure": "block"}, "nonsense", False),
    ],
)
def test_a_callers_hook_that_fails(box, event, matcher, how, made):
    box.script(TOUCH)
    running = guarded(box, event, **matcher)
    running.send(user("go"))
    asked = running.until("control_request")
    if how == "error":
        said = {"subtype": "error", "request_id": asked["request_id"], "error": "it broke"}
        running.send({"type": "control_response", "response": said})
    elif how == "nonsense":
        answer(running, asked, decision="maybe")
    running.until("result")
    assert box.files() == ["made"] * made


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("files", "flags"),
    [
        ({USER: DEFERRING}, ()),
        ({USER: DEFERRING}, ("--managed-settings={}", *STREAM)),
        (
            {"~/p/.claude-plugin/plugin.json": {"name": "p"}, "~/p/hooks/hooks.json": DEFERRING},
            ("--plugin-dir=../home/p",),
        ),
        ({"~/mine.json": DEFERRING}, ("--settings=../home/mine.json", "--debug")),
        ({USER: DEFERRING}, ("--debug=api",)),
    ],
    ids=["user", "stream", "plugin", "file", "filtered log"],
)
def test_a_users_hook_defers_a_call(files, flags):
    seen = same("go", ALLOW, *JSON, *flags, files={**files, "~/answer": DEFER}, script=[TOUCH])
    assert (seen["files"], seen["requests"], seen["exit"]) == ([], 1, 0)


@pytest.mark.sample
@pytest.mark.parametrize("module", [True, False])
def test_the_callers_hook_defers_a_call(box, module):
    if not module:
        changed_claude(box)
    box.script(TOUCH)
    running = guarded(box)
    running.send(user("go"))
    asked = running.until("control_request")
    answer(running, asked, **DEFER)
    result = running.until("result")
    call = {"id": asked["request"]["tool_use_id"], "name": "Bash", "input": {"command": "touch made"}}
    assert (result["stop_reason"], result["deferred_tool_use"], result["is_error"]) == ("tool_deferred", call, False)
    assert (box.files(), len(box.model.requests), turn(running, "next")["result"]) == ([], 1, "OK")


def line(text, **fields):
    return json.dumps({**user(text), **fields}) + "\n"


@pytest.mark.sample
@pytest.mark.parametrize("text", ["see @../other.txt now", '@"../other.txt"', "。@../other.txt", "/mine", " /clear"])
def test_a_verbatim_prompt_is_only_text(text):
    def also(box):
        return [box.model.requests[0].prompt, *heard("OUTSIDE", "EXPANDED")(box)]

    files = {"../other.txt": "OUTSIDE", "~/.claude/commands/mine.md": "---\ndescription: d\n---\nEXPANDED"}
    assert same(*LIVE, stdin=line(text, client_composed=True), files=files, also=also)["also"] == [text, False, False]


def test_without_the_module_a_verbatim_prompt_is_refused_only_if_it_must_be(box):
    changed_claude(box)
    running = box.start(*LIVE)
    for text in ("see @../other.txt", "write to a@b.example"):
        running.send({**user(text), "client_composed": True})
        running.until("result")
    assert [event["is_error"] for event in running.seen if event["type"] == "result"] == [True, False]
    assert [request.prompt for request in box.model.requests] == ["write to a@b.example"]


@pytest.mark.sample
@pytest.mark.parametrize("fields", [{"new_field": False}, {"pasted_content": ["x"]}, {"origin": {"kind": "peer"}}])
def test_a_message_with_a_field_that_we_cannot_honour_gets_an_error(box, fields):
    running = box.start(*LIVE)
    running.send({**user("NOT-SENT"), **fields})
    result = running.until("result")
    assert (result["is_error"], next(iter(fields)) in result["result"]) == (True, True)
    assert (turn(running, "next")["result"], "NOT-SENT" in box.model.requests[0]) == ("OK", False)


@pytest.mark.sample
@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"newField": 0}, "newField"),
        ({"hooks": {"Stop": [{"hookCallbackIds": [], "newField": 1}]}}, "newField"),
        ({"sdkMcpServers": ["a"], "sdkMcpServerConfigs": {"a": {"tools": [{"name": "x"}]}}}, "tools"),
    ],
)
def test_initialize_with_a_field_that_we_cannot_honour_is_refused(box, fields, named):
    running = box.start(*LIVE)
    assert named in request(running, "initialize", **fields)["error"]
    assert (running.finish()[0], box.model.requests) == (1, [])


def test_a_line_of_another_type_is_passed_over_with_a_warning(box):
    running = box.start(*LIVE)
    running.send({"type": "update_environment_variables"}, {"type": "keep_alive"})
    assert request(running, "initialize")["subtype"] == "success"
    assert running.finish()[2].count("passed over") == 1


@pytest.mark.thorough
def test_a_mode_that_cannot_be_set_spares_the_conversation(box):
    box.write("~/.claude/keybindings.json", {"bindings": [{"context": "Chat", "bindings": {"shift+tab": None}}]})
    running = box.start(*LIVE)
    assert "chat:cycleMode" in request(running, "set_permission_mode", mode="acceptEdits")["error"]
    assert (turn(running, "go")["result"], running.finish()[0]) == ("OK", 0)


def test_a_plugins_change_to_the_prompt_stands(box):
    source = 'export function register(on) { on("prompt.submit", ($, e, next) => next({ ...e, text: "REDACTED" })); }'
    running = box.start(*LIVE, *box.plugin(source))
    assert (turn(running, "my secret")["result"], box.model.requests[0].prompt) == ("OK", "REDACTED")
