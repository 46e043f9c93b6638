"""A success is one that print mode would report, of the model and the session that were meant."""

import json
import threading

import pytest

from pty_claude._testing.model import Reply, thought, use
from tests.e2e.ways import each_way, each_way_with_module
from tests.harness import JSON, LIVE, STREAM, hook, picked, request, turn, user
from tests.oracle import essence, same, same_live

pytestmark = pytest.mark.since("2.1.358")

BASH = "--allowedTools=Bash"
USER = "~/.claude/settings.json"
TOUCH = use("Bash", command="touch made")
STOP = """echo '{"continue": false, "stopReason": "enough"}'"""
ENDINGS = {
    "paused": [Reply("Part one.", stop_reason="pause_turn")],
    "paused with no words": [Reply(stop_reason="pause_turn")],
    "empty": [Reply(always=True)],
    "empty after a tool": [Reply("Looking.", TOUCH), Reply(always=True)],
    "only a thought": [Reply(thought("Hm."), always=True)],
    "a thought after words": [Reply("Words.", thought("Hm."))],
    "a stop sequence": [Reply("Words.", stop_reason="stop_sequence")],
}


@pytest.mark.sample("paused-json-with_module")
@each_way_with_module
@pytest.mark.parametrize("form", [(), JSON], ids=["text", "json"])
@pytest.mark.parametrize("ending", ENDINGS)
def test_a_reply_that_ends_oddly(box, way, form, ending):
    """Nothing records an empty reply's tokens, so those are not compared."""
    way(box)
    seen = []
    for run in (box.oracle, box.run):
        box.model.script[:] = ENDINGS[ending]
        done = run("go", BASH, *form)
        said = {**essence(json.loads(done.stdout)), "tokens": None} if form else done.stdout
        seen.append((done.returncode, said))
    assert seen[1] == seen[0]


@pytest.mark.sample("PreToolUse-with_module")
@each_way
@pytest.mark.parametrize("event", ["UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolBatch", "Stop"])
def test_a_hook_stops_the_turn(way, event):
    script = [Reply("First I will look.", use("Bash", command="touch a"), use("Bash", command="touch b"))]
    seen = same("go", BASH, *JSON, files={USER: hook(event, STOP)}, script=script, before=way)
    assert seen["requests"] == {"UserPromptSubmit": 0, "Stop": 2}.get(event, 1)


def unjudged(box):
    """Auto mode's classifier gets no verdict from the scripted model."""
    box.script(Reply(use("Bash", command="sh -c 'touch made'")))


@pytest.mark.thorough
@pytest.mark.parametrize("form", [(), JSON], ids=["text", "json"])
def test_auto_mode_fails(box, form):
    seen = []
    for run in (box.oracle, box.run):
        unjudged(box)
        done = run("go", "--permission-mode=auto", *form)
        seen.append([done.returncode, box.files(), form and picked([json.loads(done.stdout)], "is_error", "subtype")])
    assert (seen[1], seen[1][:2]) == (seen[0], [1, []])


@pytest.mark.thorough
@pytest.mark.parametrize("form", [JSON, STREAM], ids=["json", "stream"])
def test_a_message_id_that_a_gateway_repeats_joins_nothing(form):
    script = [Reply("One.", TOUCH, id="msg_1"), Reply("Two.", TOUCH, id="msg_1"), Reply("Three.", id="msg_1")]
    result = same("go", BASH, *form, script=script)["out"][-1]
    assert (result["result"], result["num_turns"]) == ("Three.", 3)


@pytest.mark.thorough
def test_nor_does_it_join_turns():
    def scenario(box, start):
        box.script(*(Reply(text, id="msg_1") for text in ("One.", "Two.", "Three.")))
        running = start()
        return [(result := turn(running, "go"))["result"] + str(result["usage"]["output_tokens"]) for _ in range(3)]

    assert same_live(scenario) == ["One.12", "Two.12", "Three.12"]


@pytest.mark.sample
@pytest.mark.parametrize("audited", [False, True])
@pytest.mark.parametrize("flags", [(), ("--model=opus",)])
def test_no_other_model_answers_for_one_that_a_cloud_account_lacks(box, flags, audited):
    for name in ("ANTHROPIC_BASE_URL", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"):
        del box.env[name]
    box.env.update(CLAUDE_CODE_USE_VERTEX="1", CLAUDE_CODE_SKIP_VERTEX_AUTH="1", METADATA_SERVER_DETECTION="none")
    box.env.update(ANTHROPIC_VERTEX_BASE_URL=box.model.url, ANTHROPIC_VERTEX_PROJECT_ID="x", CLOUD_ML_REGION="us")
    box.env.update({"CLAUDE_CODE_ENABLE_TELEMETRY": "1"} if audited else {})
    reply_to = box.model.reply_to
    box.model.reply_to = lambda asked: reply_to(asked) if "sonnet" in asked.body["model"] else Reply(status=404)
    for run in (box.oracle, box.run):
        done = run("go", *flags, *JSON)
        assert (done.returncode, json.loads(done.stdout)["api_error_status"], box.model.requests) == (1, 404, [])


@pytest.mark.thorough
def test_continue_finds_a_conversation_under_another_folder_name(box):
    box.write("~/tenant/.claude.json", {"hasCompletedOnboarding": True})
    box.env.update(CLAUDE_CONFIG_DIR=str(box.home / "tenant"), CLAUDE_CODE_PROJECT_DIR_NAME="work")
    first = box.json("FIRST-WORDS", *JSON)
    assert box.json("go on", "--continue", *JSON)["session_id"] == first["session_id"]
    assert "FIRST-WORDS" in box.model.requests[-1]


@pytest.mark.thorough
def test_a_resume_beside_an_idle_process_continues_that_session(box):
    idle = box.start(*LIVE)
    session = turn(idle, "first")["session_id"]
    done = box.run("SECOND-WORDS", "--resume", session, *JSON)
    assert (json.loads(done.stdout)["session_id"], done.stderr, idle.finish()[0]) == (session, "", 0)
    box.json("third", "--resume", session, *JSON)
    assert "SECOND-WORDS" in box.model.requests[-1]


@pytest.mark.thorough
def test_a_resume_beside_a_working_process_says_that_it_forks(box):
    box.script(Reply("One."), Reply(gate=threading.Event()))
    working = box.start(*LIVE)
    session = turn(working, "first")["session_id"]
    working.send(user("second"))
    box.model.wait_for_requests(2)
    done = box.run("third", "--resume", session, *JSON)
    assert (json.loads(done.stdout)["session_id"] != session, "goes on in a copy" in done.stderr) == (True, True)


@pytest.mark.thorough
@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"hooks": {"Stop": [{"hookCallbackIds": ["a"]}]}, "mcpServers": {"gone": {"command": "/nowhere"}}},
        {"plugins": [{"type": "local", "path": "../home/p"}], "settings": {"language": "French"}},
    ],
    ids=["none", "hooks and servers", "plugins and settings"],
)
def test_initialize_says_what_was_applied(fields):
    def scenario(box, start):
        box.write("~/p/.claude-plugin/plugin.json", {"name": "p"})
        running = start("--await-initialize", *["--initialize-fields=settings"] * ("settings" in fields))
        said = request(running, "initialize", **fields)["response"]
        return {key: value for key, value in said.items() if key.endswith("_applied")}

    assert len(same_live(scenario)) == len(fields)


def test_what_claude_code_has_passed_over_is_not_called_applied(box):
    plugins, settings = [{"type": "local", "path": "/nowhere"}], {"cleanupPeriodDays": "30", "language": "French"}
    said = request(box.start(*LIVE), "initialize", plugins=plugins, settings=settings)["response"]
    assert (said["plugins_applied"], said["settings_applied"]) == (False, False)
