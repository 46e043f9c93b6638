"""Claude Code writes its debug log in the background, so on a slow disk what happened reaches it late."""

import pytest

from pty_claude._testing.account import Account
from pty_claude._testing.model import Reply, use
from tests.harness import JSON, hook, lines
from tests.machine import PYTHON
from tests.oracle import prompts

pytestmark = pytest.mark.since("2.1.332")

TOUCH = Reply(use("Bash", command="touch made"))
# Claude Code logs to another file, and a copy follows half a second behind.
DELAYING = """
import os, sys, time
flag, arguments, claude = "--debug-file=", sys.argv[1:], os.getpid()
log = next((each.removeprefix(flag) for each in arguments if each.startswith(flag)), None)
if log and not os.fork():
    os.closerange(0, 64)
    with open(f"{log}.early", "ab+") as early, open(log, "ab", buffering=0) as late:
        while os.getppid() == claude:
            written = early.read()
            time.sleep(0.5)
            late.write(written)
    os._exit(0)
os.execvp("claude", ["claude", *(f"{each}.early" if each.startswith(flag) else each for each in arguments)])
"""


def run(box, event, output, *flags):
    box.write("~/answer", {"hookSpecificOutput": {"hookEventName": event, **output}})
    box.write("~/.claude/settings.json", hook(event, 'sleep 0.2; cat "$HOME/answer"'))
    return run_delayed(box, *flags)


def run_delayed(box, *flags):
    wrapper = box.write("~/delaying", f"#!{PYTHON}{DELAYING}")
    wrapper.chmod(0o755)
    done = box.run("go", f"--claude-bin={wrapper}", *flags)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.thorough
@pytest.mark.parametrize("flags", [(), ("--max-turns=5",)], ids=["settings hook", "module"])
def test_a_hooks_first_message_has_its_turn(box, flags):
    run(box, "SessionStart", {"initialUserMessage": "first"}, *flags)
    assert prompts(box) == ["first", "go"]


def test_a_deferred_call_does_not_run(box):
    box.script(TOUCH)
    [result] = lines(run(box, "PreToolUse", {"permissionDecision": "defer"}, "--allowedTools=Bash", *JSON))
    assert (result["stop_reason"], box.files()) == ("tool_deferred", [])


@pytest.mark.thorough
def test_the_users_permission_hook_goes_before_ours(box):
    Account(box, "team")
    box.script(TOUCH)
    run(box, "PermissionRequest", {"decision": {"behavior": "allow"}})
    assert box.files() == ["made"]


@pytest.mark.thorough
def test_a_dropped_connection_is_not_taken_for_the_end(box):
    box.script(Reply("finished", "never finished", piece=8, cut_after=2), Reply("the rest"))
    assert run_delayed(box) == "the rest\n"
