"""The events beside a conversation, compared with those of the real `claude -p`."""

import json
import threading

import pytest

from pty_claude._testing.account import Account
from pty_claude._testing.model import Reply, thought, use
from pty_claude._version import VERSION
from tests.harness import LIVE, STREAM, answer, hook, lines, named, notices, picked, request, turn, user
from tests.oracle import same_live

pytestmark = pytest.mark.since("2.1.332")
TASKS = ("task_started", "task_progress", "task_updated", "task_notification", "background_tasks_changed")
BASH = "--allowedTools=Bash"
TOUCH = use("Bash", command="touch made")


def kinds(events):
    """Without print mode's estimates of thinking tokens."""
    found = (event.get("event", {}).get("type") or event.get("subtype") or event["type"] for event in events)
    return [kind for kind in found if kind != "thinking_tokens"]


def to_the_end(running, *frames):
    running.send(*frames)
    code, out, err = running.finish()
    assert code == 0, err
    return running.seen + lines(out)


def test_retries_and_the_fallback():
    def scenario(box, start):
        box.env["CLAUDE_CODE_MAX_RETRIES"] = "4"
        box.script(*(Reply(status=529) for _ in range(3)))
        events = to_the_end(start("--model=opus", "--fallback-model=haiku"), user("go"))
        fields = ("attempt", "max_retries", "error_status", "error", "trigger", "original_model", "fallback_model")
        return kinds(events), picked(notices(events, "api_retry", "model_fallback"), *fields)

    assert same_live(scenario)[0] == ["init", "api_retry", "api_retry", "model_fallback", *["assistant"] * 2, "success"]


@pytest.mark.thorough
@pytest.mark.parametrize(("status", "retries"), [(400, 0), (500, 1)])
def test_a_final_failure_is_no_retry(status, retries):
    def scenario(box, start):
        box.script(Reply(status=status, always=True))
        turn(running := start(), "go")
        return picked(notices(running.seen, "api_retry"), "attempt", "error")

    assert len(same_live(scenario)) == retries


@pytest.mark.sample("a rule")
@pytest.mark.parametrize(
    ("flags", "count"),
    [
        ((), 1),
        (("--disallowedTools=Bash(touch *)",), 1),
        (("--permission-mode=dontAsk",), 1),
        (("--settings", json.dumps(hook("PreToolUse", "exit 2"))), 0),
    ],
    ids=["nobody to ask", "a rule", "the mode", "a hook"],
)
def test_denials(flags, count):
    def scenario(box, start):
        box.script(Reply(TOUCH))
        events = to_the_end(start(*flags), user("go"))
        return picked(notices(events, "permission_denied"), "tool_name", "message", "decision_reason_type"), kinds(
            events
        )

    assert len(same_live(scenario)[0]) == count


@pytest.mark.sample("flags1")
@pytest.mark.parametrize("flags", [(), ("--include-hook-events",)])
def test_hooks(flags):
    def scenario(box, start):
        commands = {
            "SessionStart": "printf hello",
            "UserPromptSubmit": "printf '{}'",
            "PreToolUse": "printf 'no\\ngood' >&2; exit 1",
            "PostToolUse": "printf out; printf err >&2",
            "Stop": "true\ntrue",
        }
        box.write(
            "~/.claude/settings.json",
            {"hooks": {name: hook(name, text)["hooks"][name] for name, text in commands.items()}},
        )
        box.script(Reply(use("Bash", command="true")))
        events = to_the_end(start(BASH, "--max-turns=5", *flags), user("go"))
        started, ended = notices(events, "hook_started"), notices(events, "hook_response")
        assert picked(started, "hook_id", "hook_name") == picked(ended, "hook_id", "hook_name")
        return picked(ended, "hook_name", "hook_event", "stdout", "stderr", "exit_code", "outcome"), kinds(events)

    assert len(same_live(scenario)[0]) == (5 if flags else 1)


def of_tasks(events):
    fields = (
        "subtype",
        "task_type",
        "subagent_type",
        "is_backgrounded",
        "status",
        "summary",
        "last_tool_name",
        "prompt",
    )
    told = notices(events, *TASKS)
    assert len({each["task_id"] for each in told if "task_id" in each}) == 1
    counts = [each["usage"]["tool_uses"] for each in told if "usage" in each]
    origins = [each.get("origin", {}).get("kind") for each in events if each["type"] == "result"]
    return picked(told, *fields), [len(each["tasks"]) for each in told if "tasks" in each], counts, origins


@pytest.mark.sample("True")
@pytest.mark.parametrize("background", [False, True])
def test_a_subagent(background):
    def scenario(box, start):
        task = {"description": "Look", "prompt": "SUB-TASK", "subagent_type": "general-purpose"}
        box.script(Reply(use("Agent", **task, run_in_background=background)))
        box.script(Reply(use("Bash", command="sleep 1; echo looked"), when="SUB-TASK"), Reply("Found.", when="looked"))
        return of_tasks(to_the_end(start(BASH), user("go")))

    assert "task_progress" in [each[0] for each in same_live(scenario)[0]]


@pytest.mark.thorough
@pytest.mark.parametrize("code", [0, 3])
def test_a_background_command(code):
    def scenario(box, start):
        box.script(Reply(use("Bash", command=f"sleep 1; exit {code}", run_in_background=True)))
        return of_tasks(to_the_end(start(BASH), user("go")))

    assert same_live(scenario)[1:] == [[1, 0], [], [None, "task-notification"]]


def test_the_state_of_the_session():
    def scenario(box, start):
        box.env["CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS"] = "1"
        box.script(Reply(TOUCH))
        running = start("--permission-prompt-tool=stdio")
        running.send(user("go"))
        answer(running, running.until("control_request"), behavior="deny", message="no")
        running.until("result")
        assert running.until("session_state_changed")["state"] == "idle"
        events = to_the_end(running, user("more"))
        return [each.get("state") or each["type"] for each in events if "state" in each or each["type"] == "result"]

    assert same_live(scenario) == [
        "running",
        "requires_action",
        "running",
        "result",
        "idle",
        "running",
        "result",
        "idle",
    ]


def test_clear_and_compact():
    def scenario(box, start):
        running = start()
        first = turn(running, "go")
        turn(running, "/compact")
        running.send(named(1, "/clear"))
        reset, last = running.until("conversation_reset"), running.until("result")
        ids = [reset["session_id"] == first["session_id"], last["session_id"] == first["session_id"]]
        statuses = picked(notices(running.seen, "status"), "status", "compact_result")
        return statuses, ids, reset["trigger"], reset["user_message_uuid"], last["local_command"], last["result_index"]

    assert same_live(scenario)[:2] == [[["compacting", None], [None, "success"]], [True, False]]


def test_a_replys_events_come_in_print_modes_order():
    def scenario(box, start):
        box.script(Reply("Hello.", thinks=False))
        events = to_the_end(start("--include-partial-messages"), user("go"))
        said = next(each["message"] for each in events if each["type"] == "assistant")
        streamed = [each for each in events if each["type"] == "stream_event"]
        return kinds(events), streamed[-1]["api_message_id"] == said["id"]

    assert same_live(scenario)[1]


def test_a_slow_reply_streams_at_once_and_ends_after_its_messages(box):
    box.script(Reply("One two.", piece=4, gate=(gate := threading.Event()), gate_after=1))
    running = box.start(*LIVE, "--include-partial-messages")
    running.send(user("go"))
    opening = running.until("stream_event")["event"]["message"]
    while "delta" not in running.until("stream_event")["event"]:
        pass
    assert (opening["id"], opening["usage"]) == (None, {})
    gate.set()
    running.until("result")
    assert kinds(running.seen)[-5:] == ["assistant", "content_block_stop", "message_delta", "message_stop", "success"]
    assert {each["api_message_id"] for each in running.seen[-4:-1]} == {running.seen[-5]["message"]["id"]}


@pytest.mark.thorough
def test_blocks_whose_words_have_gone_out_share_one_message(box):
    box.script(
        Reply(thought("Hm."), "Said.", use("Bash", command="true"), gate=(gate := threading.Event()), gate_after=3)
    )
    running = box.start(*LIVE, "--include-partial-messages")
    running.send(user("go"))
    while "text" not in running.until("stream_event")["event"].get("delta", {}):
        pass
    gate.set()
    events = to_the_end(running)
    said = [[block["type"] for block in each["message"]["content"]] for each in events if each["type"] == "assistant"]
    assert said == [["thinking", "text"], ["tool_use"], ["thinking", "text"]]


@pytest.mark.thorough
@pytest.mark.since("2.1.358")
def test_each_result_of_a_live_run_has_its_timings_and_models():
    def scenario(box, start):
        running = start()
        results = [turn(running, "one")]
        request(running, "set_model", model="haiku")
        results.append(turn(running, "two"))
        for each in results:
            assert 0 <= each["time_to_request_ms"] <= each["ttft_ms"] <= each["duration_ms"] + 1
            assert each["duration_api_ms"] > 0
        fields = ("inputTokens", "outputTokens", "costUSD", "contextWindow", "maxOutputTokens")
        return [{name: picked([used], *fields) for name, used in each["modelUsage"].items()} for each in results]

    assert len(same_live(scenario)[1]) == 2


@pytest.mark.thorough
@pytest.mark.parametrize("login", ["token", "key", "helper", "max", "team"])
def test_what_is_known_of_the_login(login):
    def scenario(box, start):
        if login in ("max", "team"):
            Account(box, login)
        elif login != "token":
            del box.env["ANTHROPIC_AUTH_TOKEN"]
            box.env.update({"ANTHROPIC_API_KEY": "sk-ant-made-up"} if login == "key" else {})
            box.write("~/.claude/settings.json", {"apiKeyHelper": "echo sk-made-up"} if login == "helper" else {})
        running = start()
        answered = request(running, "initialize")["response"]
        turn(running, "go")
        return (
            answered["account"],
            picked(answered["models"], "value"),
            notices(running.seen, "init")[0]["apiKeySource"],
        )

    assert same_live(scenario)[0]["apiProvider"] == "firstParty"


def test_what_is_known_before_the_first_prompt():
    def scenario(box, start):
        box.write(".claude/skills/mine/SKILL.md", "---\ndescription: Mine\nargument-hint: <file>\n---\nBody")
        box.write(".claude/agents/filed.md", "---\nname: filed\ndescription: Filed\n---\nBody")
        box.write("~/.claude/output-styles/terse.md", "---\nname: Terse\n---\nBe terse.")
        box.write("~/.claude/settings.json", {"outputStyle": "Terse"})
        box.write("~/p/.claude-plugin/plugin.json", {"name": "p"})
        running = start(f"--plugin-dir={box.home}/p")
        said = request(running, "initialize", agents={"given": {"description": "Given", "prompt": "p"}})["response"]
        turn(running, "go")
        init, agents = notices(running.seen, "init")[0], {each["name"]: each for each in said["agents"]}
        return {
            "hint": [each["argumentHint"] for each in said["commands"] if each["name"] in ("mine", "compact")].count(
                "<file>"
            ),
            "agents": [agents["given"], "filed" in agents, sorted(init["agents"])],
            "styles": [said["output_style"], sorted(said["available_output_styles"]), init["output_style"]],
            "default": [said["models"][0][key] for key in ("value", "resolvedModel", "displayName")],
            "plugins": [each for each in init["plugins"] if each["path"] != "builtin"],
        }

    assert same_live(scenario)["hint"] == 1


def test_init_says_that_it_is_ours_and_a_cosmetic_flag_only_warns(box):
    done = box.run("go", *STREAM, "--prompt-suggestions", "--exclude-dynamic-system-prompt-sections")
    assert (done.returncode, lines(done.stdout)[0]["pty_claude_version"]) == (0, VERSION)
    assert done.stderr.count("Warning") == 2


@pytest.mark.sample("a path outside")
@pytest.mark.parametrize(
    "call",
    [use("Bash", command="touch made", description="Make it"), use("Read", file_path="/etc/hosts")],
    ids=["a command", "a path outside"],
)
def test_the_fields_of_a_permission_request(call):
    def scenario(box, start):
        box.script(Reply(call))
        running = start("--permission-prompt-tool=stdio")
        running.send(user("go"))
        asked = running.until("control_request")["request"]
        return picked([asked], "display_name", "description", "blocked_path", "decision_reason_type")

    assert any(same_live(scenario)[0][2:])
