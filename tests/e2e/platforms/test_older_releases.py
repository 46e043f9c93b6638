"""What an older release cannot do is refused before anything is paid for. These run whatever the pinned release is."""

import json
import subprocess
import threading

import pytest

from pty_claude._claude.releases import FIRST, OLDEST
from pty_claude._testing.model import Reply, use
from tests.e2e.ways import says
from tests.harness import JSON, STREAM, Box, deltas, hook
from tests.oracle import prompts


@pytest.mark.sample("2.1.126")
@pytest.mark.parametrize("version", ["2.1.240", OLDEST])
def test_the_main_job(version):
    with Box(version) as box:
        box.script(Reply(use("Bash", command="touch made")), Reply("done"))
        result = box.json("go", *JSON)
        assert (result["result"], len(result["permission_denials"]), result["total_cost_usd"]) == ("done", 1, None)
        assert (len(box.model.requests), box.files()) == (2, [])


@pytest.mark.thorough
@pytest.mark.parametrize("version", ["2.1.240", OLDEST])
def test_a_hooks_first_message_has_its_turn(version):
    output = {"hookSpecificOutput": {"hookEventName": "SessionStart", "initialUserMessage": "first"}}
    with Box(version) as box:
        box.write("~/answer", json.dumps(output, indent=2))
        box.write("~/.claude/settings.json", hook("SessionStart", 'cat "$HOME/answer"'))
        assert (box.run("go").returncode, prompts(box)) == (0, ["first", "go"])


@pytest.mark.thorough
@pytest.mark.parametrize("version", ["2.1.288", "2.1.240", OLDEST])
def test_a_deferred_call_does_not_run_and_others_do(version):
    deferring = f"if grep -q later; then sleep 0.3; {says('PreToolUse', permissionDecision='defer')}; fi"
    with Box(version) as box:
        box.write("~/.claude/settings.json", hook("PreToolUse", deferring))
        box.script(Reply(*(use("Glob", pattern=name) for name in "abc")))
        box.script(Reply(use("Bash", command="touch first"), use("Bash", command="touch later")))
        result = box.json("go", "--allowedTools=Bash", *JSON)
        assert (result["stop_reason"], box.files(), len(box.model.requests)) == ("tool_deferred", ["first"], 2)


@pytest.mark.thorough
def test_output_tokens_are_whole_although_the_reply_ends_late():
    with Box(OLDEST) as box:
        box.script(Reply(use("Bash", command="echo hi"), linger=3), Reply("done"))
        usage = box.json("go", *JSON)["usage"]
        assert (usage["input_tokens"], usage["output_tokens"]) == (100, 24)


@pytest.mark.sample("2.1.240-*", "2.1.96-arguments1-*", "2.1.126-arguments3-*")
@pytest.mark.parametrize(
    ("version", "arguments", "cause"),
    [
        ("2.1.240", ["go", "--max-budget-usd=1"], "cannot be enforced on Claude Code 2.1.240"),
        ("2.1.96", ["go"], "needs 2.1.126 or later. Run `claude update`"),
        ("2.1.96", ["prompt", "go"], "needs 2.1.126 or later. Run `claude update`"),
        (OLDEST, ["go", "--resume=elsewhere.jsonl"], "can resume only a whole session"),
        (OLDEST, ["/clear"], "does not say which session"),
    ],
)
def test_refusals(version, arguments, cause):
    with Box(version) as box:
        box.write("elsewhere.jsonl", "")
        done = box.run(*arguments)
        assert (done.returncode, box.model.requests) == (1, [])
        assert cause in done.stderr + done.stdout


@pytest.mark.thorough
def test_with_the_first_module_a_budget_holds_inside_a_subagent():
    with Box(FIRST["hooks_module"]) as box:
        price = box.json("go", *JSON)["total_cost_usd"]
        steps = [Reply(use("Bash", command=f"touch step{n}")) for n in range(3)]
        box.script(Reply(use("Agent", description="d", prompt="SUB", run_in_background=False)), *steps)
        result = json.loads(box.run("go", "--allowedTools=Bash", f"--max-budget-usd={2.5 * price}", *JSON).stdout)
        assert (result["subtype"], len(box.model.requests), box.files()) == ("error_max_budget_usd", 4, ["step0"])


@pytest.mark.thorough
def test_with_the_first_module_deltas_come_while_the_model_writes():
    with Box(FIRST["hooks_module"]) as box:
        gate = threading.Event()
        box.script(Reply("abcd", piece=2, gate=gate, gate_after=1))
        running = box.start("go", *STREAM, "--include-partial-messages", stdin=subprocess.DEVNULL)
        while deltas(running.seen, "text") != ["ab"]:
            running.read()
        gate.set()
        assert (running.until("result")["result"], running.seen[0]["subtype"]) == ("abcd", "init")
        assert running.finish()[0] == 0
