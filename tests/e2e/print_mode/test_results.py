"""A result's answer, counts, denials and reason, and the errors in `init`, beside the real `claude -p`."""

import json

import pytest

from pty_claude._testing.model import USAGE, Reply, thought, use
from tests.e2e.print_mode.test_events import BASH, TOUCH, kinds, to_the_end
from tests.e2e.ways import each_way, says
from tests.harness import JSON, answer, control, hook, notices, picked, turn, user
from tests.oracle import essence, same, same_live

pytestmark = pytest.mark.since("2.1.358")
USER = "~/.claude/settings.json"
SMALL_WINDOW = {"CLAUDE_CODE_AUTO_COMPACT_WINDOW": "100000"}
SUMMARY = Reply("<summary>So far.</summary>", when="detailed summary", always=True)
REWRITTEN = {"command": "touch other"}
REWRITES = hook("PreToolUse", says("PreToolUse", updatedInput=REWRITTEN), "Bash")


def filling(tokens, **options):
    return Reply(TOUCH, usage={**USAGE, "cache_read_input_tokens": tokens}, **options)


def test_a_turn_with_a_compaction_and_blank_blocks():
    """The compaction counts in `num_turns`, and not towards the limit."""
    script = [SUMMARY, Reply("", TOUCH), filling(150_000), Reply(" ", "One ", "two\n", thought("Hm."), "three", "\n")]

    def scenario(box, start):
        box.script(*script)
        box.env.update(SMALL_WINDOW)
        result = essence(turn(running := start(BASH, "--max-turns=3"), "go"))
        return result, [essence(each) for each in running.seen if each["type"] == "assistant"]

    result, _ = same_live(scenario)
    assert (result["num_turns"], result["result"]) == (4, "One two\n\nthree\n")


REASONS = {
    "blocking_limit": ([Reply(TOUCH), filling(999_000)], {"DISABLE_AUTO_COMPACT": "1"}),
    "rapid_refill_breaker": ([SUMMARY, Reply(TOUCH), filling(150_000, always=True)], SMALL_WINDOW),
    "image_error": ([Reply(status=413)], {}),
    "malformed_tool_use_exhausted": ([Reply("Calling.", stop_reason="tool_use", always=True)], {}),
    "api_error": ([Reply(status=401, always=True)], {}),
}


@pytest.mark.thorough
@pytest.mark.parametrize("reason", REASONS)
def test_the_reason_for_an_error(reason):
    def scenario(box, start):
        box.script(*REASONS[reason][0])
        box.env.update(REASONS[reason][1])
        return picked([turn(start(BASH), "go")], "terminal_reason", "is_error", "result", "num_turns")[0]

    assert same_live(scenario)[:2] == [reason, True]


@pytest.mark.sample("False-with_module")
@each_way
@pytest.mark.parametrize("in_a_subagent", [False, True])
def test_a_denial_has_the_input_that_a_hook_has_written(way, in_a_subagent):
    task = {"description": "Look", "prompt": "Look.", "subagent_type": "general-purpose", "run_in_background": False}
    script = [Reply(use("Agent", **task)), Reply(TOUCH)] if in_a_subagent else [Reply(TOUCH)]
    assert same("go", *JSON, script=script, files={USER: REWRITES}, before=way)["out"][0]["denials"] == [
        ["Bash", REWRITTEN]
    ]


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("verdict", "listed"), [({}, REWRITTEN), ({"permissionDecision": "deny"}, TOUCH["input"])], ids=["passes", "denies"]
)
def test_so_it_has_after_a_hook_of_the_callers(verdict, listed):
    def scenario(box, start):
        box.script(Reply(TOUCH))
        (running := start()).send(control("initialize", hooks={"PreToolUse": [{"hookCallbackIds": ["a"]}]}), user("go"))
        output = {"hookEventName": "PreToolUse", "updatedInput": REWRITTEN, **verdict}
        answer(running, running.until("control_request"), hookSpecificOutput=output)
        return picked(running.until("result")["permission_denials"], "tool_input")

    assert same_live(scenario) == [[listed]]


def test_init_has_what_could_not_be_loaded():
    servers = {"odd": {"type": "none-such"}, "bare": {"url": "http://127.0.0.1:1"}, "empty": {"type": "http"}}

    def scenario(box, start):
        for name in ("hooks", "servers", "sound"):
            box.write(f"{name}/.claude-plugin/plugin.json", {"name": name})
        box.write("hooks/hooks/hooks.json", "{")
        box.write("servers/.mcp.json", {"mcpServers": {"odd": servers["odd"]}})
        plugins = (f"--plugin-dir={name}" for name in ("lost", "hooks", "servers", "sound"))
        events = to_the_end(start(*plugins, f"--mcp-config={json.dumps({'mcpServers': servers})}"), user("go"))
        (init,) = notices(events, "init")
        assert all(each["message"] for each in init["plugin_errors"])
        return init["mcp_server_errors"], sorted(picked(init["plugin_errors"], "plugin", "type", "path"))

    assert list(map(len, same_live(scenario))) == [3, 3]


@pytest.mark.thorough
def test_remarks_and_requests_come_in_print_modes_order():
    """A retry is no new request, and a compaction before the first request follows `init`."""

    def scenario(box, start):
        box.env.update(SMALL_WINDOW, CLAUDE_CODE_MAX_RETRIES="4")
        box.write(USER, hook("UserPromptSubmit", """printf '{"systemMessage": "Hello"}'"""))
        box.script(
            SUMMARY,
            Reply(status=529),
            Reply("Cut off.", cut_after=1, thinks=False),
            Reply("No.", stop_reason="refusal"),
        )
        box.script(Reply("Full.", usage={**USAGE, "cache_read_input_tokens": 150_000}))
        turn(running := start("--include-partial-messages"), "go")
        first = notices(running.seen, "init", "status", "api_retry", "informational")
        turn(running, "more")
        second = notices(running.seen, "init", "status", "api_retry", "informational")[len(first) :]
        return picked(first, "subtype", "status", "content"), kinds(second)[0], sorted(kinds(second))

    assert [each[1] for each in same_live(scenario)[0]].count("requesting") == 2
