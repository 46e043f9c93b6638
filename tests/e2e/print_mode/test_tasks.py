"""Long commands and work in the background, beside the real `claude -p`."""

import asyncio
import json
import os
import threading

import claude_agent_sdk as sdk
import pytest

from pty_claude._testing.account import Account
from pty_claude._testing.model import Reply, use
from tests import releases
from tests.e2e.print_mode.test_events import BASH, TASKS, kinds, to_the_end
from tests.e2e.ways import each_way_with_module
from tests.harness import PATIENCE_S, STREAM, lines, notices, picked, turn, user, wait_until
from tests.oracle import same, same_live

pytestmark = pytest.mark.since("2.1.358")
CEILING = "CLAUDE_CODE_PRINT_BG_WAIT_CEILING_MS"
TASK = {"description": "Look", "prompt": "SUB-TASK", "subagent_type": "general-purpose"}
SHOWN = ("subtype", "task_type", "description", "is_backgrounded", "status", "summary", "owned_by_subagent")
UNTIL_GO = "until [ -e go ]; do sleep 0.1; done"


def start_agent(box):
    """Gives what lets the agent answer."""
    gate = threading.Event()
    box.script(Reply(use("Agent", **TASK, run_in_background=True)), Reply("Late.", when="SUB-TASK", gate=gate))
    return gate


def test_a_command_that_overruns_is_one_task_from_the_foreground_on():
    def scenario(box, start):
        box.script(Reply(use("Bash", command=UNTIL_GO, timeout=4000)))
        turn(running := start(BASH), "go")
        box.write("go", "")
        told = notices(to_the_end(running), *TASKS)
        assert len({each["task_id"] for each in told if "task_id" in each}) == 1
        return picked(told, *SHOWN)

    assert same_live(scenario)[0][:4] == ["task_started", "local_bash", UNTIL_GO, False]


@pytest.mark.thorough
@pytest.mark.parametrize("ending", ["true", "false"])
@pytest.mark.parametrize("in_a_subagent", [False, True])
def test_a_long_command_is_told_of_while_it_runs(ending, in_a_subagent):
    def scenario(box, start):
        command = use("Bash", command=f"{UNTIL_GO}; {ending}", description="Wait")
        box.script(*([Reply(use("Agent", **TASK, run_in_background=False))] if in_a_subagent else []), Reply(command))
        (running := start(BASH)).send(user("go"))
        while (started := running.until("task_started"))["task_type"] != "local_bash":
            pass
        assert list(box.tmp.glob(f"claude-*/*/*/tasks/{started['task_id']}.output"))
        box.write("go", "")
        told = notices(to_the_end(running), *TASKS)
        return picked([each for each in told if each["task_id"] == started["task_id"]], *SHOWN)

    assert [each[4] for each in same_live(scenario)] == [None, "completed" if ending == "true" else "failed"]


@pytest.mark.sample("with_module")
@each_way_with_module
def test_messages_are_answered_while_an_agent_works(way):
    """The second turn ends in an error, which leaves no record of its end."""

    def scenario(box, start):
        way(box)
        box.env["CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS"] = "1"
        gate, running = start_agent(box), start()
        box.script(Reply("Started."), Reply(status=500), Reply(status=500), Reply("Meanwhile."), Reply("Report."))
        for text in ("first", "second", "third\nof two lines"):
            turn(running, text)
        gate.set()
        running.until("result")
        events = [each for each in to_the_end(running) if each["type"] == "result" or "state" in each]
        return picked(events, "state", "terminal_reason", "num_turns")

    states, reasons, _ = zip(*same_live(scenario), strict=True)
    assert (states[0], states[-1], reasons[1:-1]) == (
        "running",
        "idle",
        ("completed", "api_error", *["completed"] * 2),
    )


@pytest.mark.thorough
def test_nothing_is_allowed_by_prompts_that_are_typed_while_an_agent_asks(box):
    """Each prompt starts with the key that would allow a call at its dialog."""
    touch = use("Bash", command="touch made")
    box.script(Reply(use("Agent", **TASK, run_in_background=True)), Reply(touch, when="SUB-TASK"))
    box.script(*(Reply(touch, when="needs approval") for _ in range(12)))
    running = box.start("--input-format=stream-json", *STREAM)
    assert [turn(running, f"1 {number}")["is_error"] for number in range(6)] == [False] * 6
    assert (len(notices(to_the_end(running), "permission_denied")), box.files()) == (13, [])


@pytest.mark.thorough
def test_after_the_end_of_input_results_wait_for_the_agent():
    def scenario(box, start):
        gate, running = start_agent(box), start()
        box.script(Reply("Started.", gate=(answer := threading.Event())))
        running.send(user("go"))
        running.process.stdin.close()
        wait_until(lambda: len(box.model.requests) == 3)
        answer.set()
        while "Started." not in json.dumps(running.until("assistant")):
            pass
        gate.set()
        running.until("result")
        running.until("result")
        return [kind for kind in kinds(running.seen) if kind in ("task_notification", "success")]

    assert same_live(scenario) == ["task_notification", "success", "success"]


@pytest.mark.thorough
@pytest.mark.parametrize("form", [(), STREAM], ids=["text", "stream"])
def test_the_ceiling_stops_an_agent(form):
    gates = []
    seen = same("go", *form, env={CEILING: "300"}, before=lambda box: gates.append(start_agent(box)), stderr=True)
    assert (seen["exit"], seen["requests"]) == (0, 3)


@pytest.mark.thorough
def test_the_ceiling_stops_a_monitor(box):
    Account(box)
    box.env[CEILING] = "1500"
    seen = []
    for run in (box.oracle, box.run):
        box.script(Reply(use("Monitor", command="echo one; sleep 60", description="m", timeout_ms=60000)))
        done = run("go", BASH, *STREAM)
        seen.append((done.stderr, picked(notices(lines(done.stdout), *TASKS), *SHOWN[:5])))
    assert seen[0] == seen[1]
    assert '(monitor "m")' in seen[1][0]


@pytest.mark.thorough
@pytest.mark.filterwarnings("ignore")
def test_the_python_sdk_gets_an_agents_report(box, monkeypatch):
    """With a hook, the SDK keeps stdin open until it has seen the end of the work."""

    async def observe(*_):
        return {}

    async def results(path):
        gate, said = start_agent(box), []
        box.script(Reply("Started."), Reply("Report."))
        hooks = {"Stop": [sdk.HookMatcher(hooks=[observe])]}
        options = sdk.ClaudeAgentOptions(cli_path=path, cwd=box.project, env=box.env, hooks=hooks)
        async with asyncio.timeout(PATIENCE_S):
            async for message in sdk.query(prompt="go", options=options):
                if isinstance(message, sdk.ResultMessage):
                    said.append(message.result)
                    gate.set()
        return said

    for name in os.environ.keys() - {"PYTEST_CURRENT_TEST"}:  # the SDK passes its own environment on
        monkeypatch.delenv(name)
    assert [asyncio.run(results(path)) for path in (box.claude, box.command[0])] == [["Started.", "Report."]] * 2


@pytest.mark.thorough
def test_the_typescript_sdk_gets_an_agents_report(box):
    program = """
        const sdk = await import(`${process.argv[2]}/@anthropic-ai/claude-agent-sdk/sdk.mjs`);
        const hooks = { Stop: [{ hooks: [async () => ({})] }] };
        const options = { pathToClaudeCodeExecutable: process.argv[3], hooks };
        for await (const message of sdk.query({ prompt: "go", options })) console.log(JSON.stringify(message));"""
    box.write("~/caller.mjs", program)
    for path in (box.claude, box.command[0]):
        gate = start_agent(box)
        box.script(Reply("Started."), Reply("Report."))
        running = box.start(releases.typescript_sdk(), path, command=["node", box.home / "caller.mjs"])
        assert running.until("result")["result"] == "Started."
        gate.set()
        assert (running.until("result")["result"], running.finish()[0]) == ("Report.", 0)
