"""PraisonAI is imported only in a child process, which has the box's home and no way out but the scripted model."""

import json
import sys
import threading
import uuid

import pytest

from pty_claude._testing.model import Reply, thought, use
from tests.harness import PNG, lines, wait_until

PROGRAM = """
import asyncio, contextlib, dataclasses, json, sys
from praisonai.cli_backends import resolve_cli_backend
from praisonaiagents.cli_backend.protocols import CliBackendProtocol, CliSessionBinding as Session

def say(value):
    print(json.dumps(value, default=dataclasses.asdict), flush=True)

def ours(**overrides):
    return resolve_cli_backend("pty-claude", overrides)

async def told():
    await asyncio.to_thread(sys.stdin.readline)

async def main():
{}

asyncio.run(main())
"""


def start(box, *statements):
    box.env.update(DO_NOT_TRACK="1", PRAISONAI_TELEMETRY_DISABLED="1", LITELLM_LOCAL_MODEL_COST_MAP="True")
    program = PROGRAM.format("\n".join(f"    {statement}" for statement in statements))
    return box.start(command=[sys.executable, "-c", program])


def run(box, *statements):
    """What the statements `say`."""
    code, out, err = start(box, *statements).finish()
    assert code == 0, err
    return lines(out)


@pytest.mark.thorough
def test_we_are_the_command_of_its_own_backend(box):
    # Its default configuration clears ANTHROPIC_BASE_URL, and then applies `env`.
    overrides = {"command": box.command[0], "env": {"ANTHROPIC_BASE_URL": box.model.url}}
    session = str(uuid.uuid4())
    box.write("a.png", PNG)
    box.script(Reply("one"), Reply("two"))
    first, second = run(
        box,
        f"backend = resolve_cli_backend('claude-code', {overrides})",
        f"say(await backend.execute('FIRST', session=Session('{session}'), system_prompt='TERSE', images=['a.png']))",
        f"say(await backend.execute('second', session=Session('{session}', is_resume=True), model='sonnet'))",
    )
    results = [lines(each["content"])[-1] for each in (first, second)]
    assert [(each["result"], each["session_id"]) for each in results] == [("one", session), ("two", session)]
    one, two = box.model.requests
    assert "TERSE" in one
    assert "image" in [block["type"] for block in one.newest]
    assert ("FIRST" in two, two.body["model"]) == (True, "claude-sonnet-4-5")


def test_execute_gives_the_answer_and_grants_nothing(box):
    box.write("a.png", PNG)
    box.write("sub/file", "")
    box.script(Reply("Let me.", use("Bash", command="touch denied")), Reply("long " * 30_000))
    box.script(Reply(use("Bash", command="touch allowed")))
    conforms, answer, _ = run(
        box,
        "say([isinstance(ours(), CliBackendProtocol), ours().capabilities().streaming_deltas])",
        "backend = ours(model_aliases={'small': 'claude-haiku-4-5'})",
        "say(await backend.execute('-p é\\nmore', images=['a.png'], system_prompt='TERSE', model='small'))",
        "say(await ours(args=['--allowedTools', 'Bash']).execute('go', cwd='sub', images=['a.png']))",
    )
    assert conforms == [True, True]
    assert (answer["content"].strip(), answer["error"]) == (("long " * 30_000).strip(), None)
    assert answer["session_id"] in [path.stem for path in box.transcripts()]
    assert len(answer["metadata"]["permission_denials"]) == 1
    assert box.files() == ["a.png", "sub/allowed", "sub/file"]
    request = box.model.requests[0]
    assert ("-p é\nmore" in request, "TERSE" in request, request.body["model"]) == (True, True, "claude-haiku-4-5")
    assert "image" in [block["type"] for block in request.newest]


@pytest.mark.needs("hooks_module")
def test_stream_gives_deltas_while_the_model_writes(box):
    gate = threading.Event()
    box.script(Reply(thought("hmm"), use("Bash", command="echo hi")))
    box.script(Reply("abcdef", thinks=False, piece=2, gate=gate, gate_after=2))
    running = start(box, "async for delta in ours().stream('go'): say(delta)")
    early = [running.read() for _ in range(4)]
    gate.set()
    deltas = early + lines(running.finish()[1])
    expected = [("thinking", "hmm"), ("tool_call", "Bash"), ("text", "ab"), ("text", "cd"), ("text", "ef")]
    assert [(delta["type"], delta["content"]) for delta in deltas] == expected
    assert deltas[1]["metadata"]["input"] == {"command": "echo hi"}
    assert deltas[0]["metadata"]["session_id"] == box.transcripts()[0].stem


@pytest.mark.thorough
@pytest.mark.parametrize("name", ["cron_7", str(uuid.UUID(int=7))])
def test_sessions(box, name):
    turns = (("ONE", False), ("TWO", True), ("AFRESH", False), ("MORE", True))
    calls = (f"say(await ours().execute('{text}', session=Session('{name}', is_resume={on})))" for text, on in turns)
    ids = [result["session_id"] for result in run(box, *calls)]
    assert ids[0] == ids[1] != ids[2] == ids[3]
    assert name in ("cron_7", ids[0])
    remembered = [[text for text, _ in turns if text in words(request)] for request in box.model.requests]
    assert remembered == [["ONE"], ["ONE", "TWO"], ["AFRESH"], ["AFRESH", "MORE"]]


def words(request):
    blocks = (m["content"] for m in request.body["messages"])
    texts = ([each] if isinstance(each, str) else [block.get("text", "") for block in each] for each in blocks)
    return [text.strip() for each in texts for text in each]


def test_an_agent_holds_a_conversation(box):
    box.script(Reply("one"), Reply("two"))
    answers = run(
        box,
        "from praisonai import Agent",
        "agent = Agent(name='a', instructions='TERSE', cli_backend='pty-claude')",
        "say([await agent.unified_achat('REMEMBER-ME'), await agent.unified_achat('again')])",
    )
    assert answers == [["one", "two"]]
    assert ("REMEMBER-ME" in box.model.requests[1], "TERSE" in box.model.requests[1]) == (True, True)


@pytest.mark.thorough
@pytest.mark.needs("hooks_module")
@pytest.mark.parametrize(("when", "sent"), [("always", [True, True]), ("first", [True, False]), ("never", [False] * 2)])
def test_system_prompt_when(box, when, sent):
    run(
        box,
        f"backend = ours(system_prompt_when='{when}', args=['--system-prompt-snapshot=off'])",
        "for on in (False, True):",
        "    await backend.execute('go', session=Session('s', is_resume=on), system_prompt='TERSE')",
    )
    assert ["TERSE" in request for request in box.model.requests] == sent


def test_the_environment(box):
    box.env.update(CLEARED="theirs", KEPT="theirs")
    box.script(Reply(use("Bash", command='echo "$CLEARED/$KEPT/$ADDED" > seen')))
    run(box, "await ours(clear_env=['CLEARED'], env={'ADDED': 7}, args=['--allowedTools=Bash']).execute('go')")
    assert box.path("seen").read_text() == "/theirs/7\n"


@pytest.mark.thorough
def test_calls_run_side_by_side(box):
    gate = threading.Event()
    box.script(Reply("a", when="AAA", gate=gate), Reply("b", when="BBB", gate=gate))
    running = start(box, "backend = ours()", "say(await asyncio.gather(*map(backend.execute, ['AAA', 'BBB'])))")
    box.model.wait_for_requests(2)
    gate.set()
    assert [result["content"] for result in running.read()] == ["a", "b"]


@pytest.mark.thorough
def test_serialize_holds_across_event_loops_and_cancelled_calls(box):
    events = ("SessionStart", "Stop")
    marks = {event: [{"hooks": [{"type": "command", "command": f"echo {event} >> log"}]}] for event in events}
    box.write("~/.claude/settings.json", {"hooks": marks})
    run(
        box,
        "backend = ours(serialize=True)",
        "first, dropped = (asyncio.create_task(backend.execute(text)) for text in ('first', 'dropped'))",
        "asyncio.get_running_loop().call_soon(dropped.cancel)",
        "await asyncio.gather(first, asyncio.to_thread(asyncio.run, backend.execute('other loop')))",
    )
    assert box.path("log").read_text().split() == [*events, *events]
    assert sorted(request.prompt for request in box.model.requests) == ["first", "other loop"]


@pytest.mark.thorough
def test_failures_are_errors_with_their_cause(box):
    box.script(Reply(status=400, when="FAIL", always=True), Reply(gate=threading.Event(), when="SLOW", always=True))
    causes = {
        "ours().execute('FAIL')": "API Error: 400",
        "ours(timeout_ms=1500).execute('SLOW')": "timed out after 1500 ms",
        "ours(no_output_timeout_ms=1500).execute('SLOW')": "no output for 1500 ms",
        "ours(args=['--nope']).execute('go')": "unknown option",
        "ours(system_prompt_when='soon').execute('go')": "system_prompt_when must be one of",
        "ours().execute('go', images=['gone.png'])": "cannot read the image gone.png",
        "ours().execute('go', session=Session('new', is_resume=True))": "session not found: new",
        "ours().execute('')": "Input must be provided",
    }
    *results, deltas = run(
        box, *(f"say(await {call})" for call in causes), "say([delta async for delta in ours().stream('FAIL')])"
    )
    for result, cause in zip(results, causes.values(), strict=True):
        assert (result["content"], cause in result["error"]) == ("", True), json.dumps(result)
    assert [(delta["type"], "API Error: 400" in delta["content"]) for delta in deltas] == [("error", True)]


@pytest.mark.thorough
@pytest.mark.parametrize(
    "leaving",
    [
        ["call = asyncio.create_task(ours().execute('go'))", "await told()", "call.cancel()"],
        ["async for delta in ours().stream('go'): break", "await told()"],
    ],
    ids=["cancelled", "abandoned"],
)
def test_a_call_that_is_left_leaves_no_process(box, leaving):
    box.script(Reply(use("Bash", command="echo hi")), Reply(gate=threading.Event(), always=True))
    running = start(box, *leaving, "say('left')", "await told()")
    box.model.wait_for_requests()
    running.send("go on")
    assert running.read() == "left"
    wait_until(lambda: box.processes() == [running.process.pid], "Claude Code to end")
    assert box.our_temporary_files() == []
    assert running.finish()[0] == 0
