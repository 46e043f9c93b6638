"""The runs that `make fixtures` records as tapes."""

import json
import re
import sys
import threading
from pathlib import Path

from pty_claude._testing.account import Account, usage_limit
from pty_claude._testing.model import Reply, thought, use
from tests import releases
from tests.e2e.ways import says
from tests.harness import JSON, LIVE, STREAM, Box, answer, hook, interrupt, request, turn, user

DELTAS = "--include-partial-messages"
AGENT = use("Agent", description="d", prompt="SUB-TASK", subagent_type="general-purpose", run_in_background=False)
RUNS = {}


def taped(needs=None):
    return lambda run: RUNS.setdefault(run.__name__, (run, needs))


def slowly(*blocks, **options):
    """As a real model does, it streams in pieces, and ends a moment after its last."""
    return Reply(*blocks, piece=8, pace=0.03, linger=0.1, **options)


def bash(command, **more):
    return use("Bash", command=command, **more)


@taped()
def plain_answer(box):
    box.script(slowly("The answer."))
    box.run("go", *JSON)


@taped()
def several_tools(box):
    calls = [bash("sleep 0.2"), use("Read", file_path="missing"), bash("touch made")]
    box.script(slowly(thought("Hmm."), "Looking.", *calls), slowly("Finished."))
    box.run("go", "--allowedTools=Bash(sleep:*)", *STREAM, DELTAS)


@taped()
def retry_and_error(box):
    box.script(Reply(status=500), slowly(bash("echo hi")), Reply(status=400, always=True))
    box.run("go", *STREAM)


@taped()
def subagent(box):
    box.script(slowly(AGENT), slowly(bash("echo hi"), when="SUB-TASK"), Reply("Sub answer."), slowly("Done."))
    box.run("go", *STREAM)


@taped()
def background_command(box):
    box.script(Reply(bash("sleep 1", run_in_background=True)), slowly("Started."), slowly("Ended."))
    box.run("go", "--allowedTools=Bash(sleep:*)", *STREAM, DELTAS)


@taped()
def max_turns(box):
    box.script(*[slowly(bash("echo hi"))] * 3)
    box.run("go", "--max-turns=2", *STREAM)


@taped("hooks_module")
def budget(box):
    box.script(*[slowly(bash("echo hi"))] * 3)
    box.run("go", "--max-budget-usd=0.0007", *STREAM)


@taped("tool_can_end_turn")
def schema(box):
    tool = "mcp__pty-claude__StructuredOutput"
    box.script(Reply(use(tool, n="one")), Reply(use(tool, n=1)))
    box.run("go", "--json-schema", json.dumps({"type": "object", "properties": {"n": {"type": "integer"}}}), *JSON)


@taped()
def defer(box):
    deferring = f"if grep -q later; then {says('PreToolUse', permissionDecision='defer')}; fi"
    box.write("~/.claude/settings.json", hook("PreToolUse", deferring))
    box.script(slowly(bash("touch first"), bash("touch later")))
    box.run("go", "--allowedTools=Bash", *JSON)


@taped("hooks_module")
def dropped_connection(box):
    box.script(Reply("Whole.", "Never finished.", piece=8, cut_after=2), slowly("The rest."))
    box.run("go", *STREAM, DELTAS)


@taped("hooks_module")
def limit_of_a_plan(box):
    Account(box, "max")
    box.script(usage_limit("five_hour"))
    box.run("go", *STREAM)


@taped()
def permission_and_interrupt(box):
    box.script(slowly(bash("touch made")), Reply("Made."), Reply(gate=threading.Event()), slowly("Again."))
    running = box.start(*LIVE, "--permission-prompt-tool=stdio")
    running.send(user("go"))
    answer(running, running.until("control_request"), behavior="allow")
    running.until("result")
    running.send(user("wait"))
    box.model.wait_for_requests(3)
    interrupt(running)
    turn(running, "again")
    running.finish()


@taped("hooks_module")
def steering_mode_and_resume(box):
    box.script(Reply(bash("sleep 1")), slowly("Both."), slowly("Resumed."))
    running = box.start(*LIVE, "--allowedTools=Bash(sleep:*)")
    running.send(user("go"))
    running.until("assistant")
    running.send(user("and this"))
    running.until("result")
    request(running, "set_permission_mode", mode="acceptEdits")
    request(running, "reload_skills")
    turn(running, "again")
    running.finish()


def record(folder):
    folder.mkdir(parents=True)
    for name, (run, needs) in RUNS.items():
        if needs and not releases.can(needs):
            continue
        with Box() as box:
            tape = box.path("~/tape")
            box.command = [sys.executable, "-P", str(Path(__file__).with_name("taping.py")), str(tape), "-p"]
            run(box)
            # A text that was cut short can end in the middle of the sandbox's name.
            text = re.sub(rf"{re.escape(str(box.root.parent))}/sandbox-\w*", "/sandbox", tape.read_text())
            (folder / f"{name}.jsonl").write_text(text.replace(re.sub(r"\W|_", "-", str(box.root)), "-sandbox"))
