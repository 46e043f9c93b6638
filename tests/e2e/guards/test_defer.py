"""A hook's `defer` stops its own call and no other."""

import json

import pytest

from pty_claude._testing.model import Reply, use
from tests import machine
from tests.e2e.ways import each_way, each_way_with_module, says, without_module
from tests.harness import JSON, STREAM, hook, lines
from tests.oracle import same

pytestmark = pytest.mark.since("2.1.332")

ALLOW = "--allowedTools=Bash"
USER = "~/.claude/settings.json"
DEFER = says("PreToolUse", permissionDecision="defer")
DEFERS_SOME = hook("PreToolUse", f"if grep -q later; then sleep 0.2; {DEFER}; fi")
HELPER = use("Agent", description="d", prompt="SUB-TASK", subagent_type="general-purpose", run_in_background=False)


def touch(name):
    return use("Bash", command=f"touch {name}")


def both(box, *arguments, script):
    """What print mode and we each make of it: the files, and the call that was deferred."""
    seen = []
    for run in (box.oracle, box.run):
        box.script(*script)
        done = run("go", *JSON, *arguments)
        assert done.returncode == 0, done.stderr
        seen.append((box.files(), lines(done.stdout)[0].get("deferred_tool_use", {}).get("input")))
        box.model.script.clear()
        for name in box.files():
            box.path(name).unlink()
    return seen


@pytest.mark.sample("a later b-with_module", "a later b-without_module")
@each_way
@pytest.mark.parametrize("names", ["later a b", "a later b", "a b later"])
def test_the_other_calls_of_the_reply_run(box, way, names):
    way(box)
    box.write(USER, DEFERS_SOME)
    theirs, ours = both(box, ALLOW, script=[Reply(*map(touch, names.split()))])
    assert ours == theirs == (["a", "b"], {"command": "touch later"})


@pytest.mark.thorough
@each_way_with_module
def test_calls_that_start_together_while_the_reply_streams(way):
    def read(box):
        """The files whose words reached a transcript."""
        stored = "".join(path.read_text() for path in box.transcripts())
        return [name for name in names if f"WORDS-{name.upper()}" in stored]

    names = ["a", "b", "later", "c"]
    reply = Reply(*(use("Read", file_path=name) for name in names), "More words. " * 500, piece=100, pace=0.02)
    files = {USER: DEFERS_SOME, **{name: f"WORDS-{name.upper()}" for name in names}}
    assert same("go", *JSON, files=files, script=[reply], before=way, also=read)["also"] == ["a", "b", "c"]


def test_without_the_module_none_runs_of_calls_that_cannot_be_told_apart(box):
    without_module(box)
    box.write(USER, DEFERS_SOME)
    box.write("later", "WORDS-LATER")
    box.script(Reply(use("Read", file_path="other"), use("Read", file_path="later"), pace=0, linger=0))
    done = box.run("go")
    assert "WORDS-LATER" not in "".join(path.read_text() for path in box.transcripts())
    assert (done.returncode, "which of several calls" in done.stderr) == (1, True)


@pytest.mark.thorough
@each_way
def test_of_two_deferred_calls_neither_runs(box, way):
    way(box)
    box.write(USER, DEFERS_SOME)
    theirs, ours = both(box, ALLOW, script=[Reply(touch("later-1"), touch("a"), touch("later-2"))])
    assert (ours, ours[0]) == (theirs, ["a"])


@pytest.mark.sample
@each_way
def test_a_subagents_deferred_call_ends_only_that_agent(way):
    script = [Reply(HELPER), Reply(touch("later"), when="SUB-TASK"), Reply(touch("after")), Reply("Done.")]
    seen = same("go", ALLOW, *JSON, files={USER: DEFERS_SOME}, script=script, before=way)
    assert (seen["files"], seen["out"][0]["result"]) == (["after"], "Done.")


@pytest.mark.thorough
@each_way
@pytest.mark.parametrize("flag", ["--debug-file=/dev/null", "--debug-file=../log", "--debug-to-stderr", "--debug"])
def test_wherever_the_debug_log_is_sent(box, way, flag):
    way(box)
    box.write(USER, DEFERS_SOME)
    box.script(Reply(touch("later")))
    assert (box.json("go", ALLOW, flag, *JSON)["stop_reason"], box.files()) == ("tool_deferred", [])


@pytest.mark.sample("settings")
@pytest.mark.parametrize("where", ["variable", "settings"])
def test_whatever_level_the_debug_log_is_given(where):
    level = {"CLAUDE_CODE_DEBUG_LOG_LEVEL": "error"}
    env, files = (level, {USER: DEFERS_SOME}) if where == "variable" else ({}, {USER: {**DEFERS_SOME, "env": level}})
    assert same("go", ALLOW, *JSON, env=env, files=files, script=[Reply(touch("later"))])["files"] == []


@pytest.mark.thorough
def test_by_the_hook_of_a_skill():
    skill = f"---\ndescription: d\nhooks: {json.dumps(DEFERS_SOME['hooks'])}\n---\nBody"
    files = {"~/.claude/skills/careful/SKILL.md": skill}
    assert same("/careful", ALLOW, *JSON, files=files, script=[Reply(touch("later"))])["files"] == []


@pytest.mark.thorough
def test_a_call_that_another_hook_denies_is_denied():
    hooks = {"hooks": {"PreToolUse": [*DEFERS_SOME["hooks"]["PreToolUse"], *hook("X", "exit 2")["hooks"]["X"]]}}
    seen = same("go", ALLOW, *STREAM, files={USER: hooks}, script=[Reply(touch("later"))])
    assert (seen["files"], seen["requests"]) == ([], 2)


@pytest.mark.thorough
def test_a_hook_that_is_an_agent_can_use_tools(box):
    agent = {"type": "agent", "prompt": "JUDGE-THIS"}
    box.write(USER, {"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [agent]}]}})
    box.write("../outside", "")
    box.script(Reply(touch("made"), when="MY-WORK"), Reply(use("Glob", pattern="*"), when="JUDGE-THIS"))
    box.script(Reply(use("StructuredOutput", ok=True)))
    assert (box.json("MY-WORK", ALLOW, *JSON)["result"], box.files()) == ("OK", ["made"])


@machine.needs_namespaces
def test_it_is_refused_where_a_policy_keeps_our_hooks_out(box):
    machine.under_policy(box, {"managed-settings.json": {"allowManagedHooksOnly": True, **DEFERS_SOME}})
    done = box.run("go", ALLOW)
    assert (done.returncode, box.model.requests) == (1, [])
    assert "`defer` cannot be enforced" in done.stderr


def test_a_log_that_stays_silent_lets_no_call_through(box):
    without_module(box)
    box.claude.write_text(box.claude.read_text().replace("exec ", "CLAUDE_CODE_DEBUG_LOG_LEVEL=error exec ", 1))
    box.write(USER, DEFERS_SOME)
    box.script(Reply(touch("later")))
    done = box.run("go", ALLOW)
    assert (done.returncode, box.files()) == (1, [])
    assert "debug log does not show" in done.stderr


@pytest.mark.thorough
def test_the_callers_copy_of_the_log_has_the_hook(box):
    box.write(USER, DEFERS_SOME)
    box.script(Reply(touch("later")), Reply(touch("later")))
    box.run("go", ALLOW, "--debug-file=../log")
    logs = box.path("../log").read_text(), box.run("go", ALLOW, "--debug-to-stderr").stderr
    assert ["returned permissionDecision=defer" in each for each in logs] == [True, True]
