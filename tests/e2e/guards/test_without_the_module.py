"""The hooks module is absent, out of date, unloaded or passed by, and settings hooks do all that they can."""

import json
import shlex
import sys
import threading

import pytest

from pty_claude._testing.mcp_server import mcp_server
from pty_claude._testing.model import Reply, use
from tests.harness import JSON, LIVE, STREAM, answer, deltas, hook, interrupt, lines, request, turn, user, wait_until
from tests.oracle import same

pytestmark = pytest.mark.needs("hooks_module")

ALLOW = "--allowedTools=Bash"
ASKS = ("--permission-prompt-tool", "stdio")
TOUCH = Reply(use("Bash", command="touch made"))
STEPS = [Reply(use("Bash", command=f"touch step{n}")) for n in range(5)]
# Any managed settings seat the built-in plugin that passes `classic.*` by, as a Team plan does.
PASSED_BY = "--managed-settings", '{"permissions": {"deny": ["WebFetch"]}}'

# What a newer Claude Code might do to the interface, as its effect on the module's source.
CHANGES = {
    "an event is gone": ('"turn.complete"', '"turn.finished"'),
    "a call is gone": ("$.command.list()", "$.command.list().nope.list()"),
    "a field is gone": ("index: e.index, model: e.model", "index: e.index"),
    "an event never fires": ('on("turn.step", async', 'on("turn.step", { model: "none" }, async'),
}
_CHANGER = """
import os, pathlib, sys
old, new, claude, *arguments = sys.argv[1:]
for folder in (word.partition("=")[2] for word in arguments if word.startswith("--plugin-dir=")):
    sources = {path: path.read_text() for path in pathlib.Path(folder).glob("hooks/*.js")}
    assert not sources or any(old in text for text in sources.values())
    for path, text in sources.items():
        path.write_text(text.replace(old, new))
os.execv(claude, [claude, *arguments])
"""
each_change = pytest.mark.parametrize("change", CHANGES)


def changed_claude(box, change="an event is gone"):
    """From here on, `claude` is the real one behind a script that changes the module."""
    real = str(box.claude.resolve())
    box.claude.unlink()
    command = shlex.join([sys.executable, "-c", _CHANGER, *CHANGES[change], real])
    box.claude.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    box.claude.chmod(0o755)


def watching_claude(box):
    """From here on, Claude Code reloads a plugin whose files change."""
    real = shlex.quote(str(box.claude.resolve()))
    box.claude.unlink()
    box.claude.write_text(f'#!/bin/sh\nunset CLAUDE_CODE_PLUGIN_DIR_WATCH\nexec {real} "$@"\n')
    box.claude.chmod(0o755)


def unload(box):
    (folder,) = box.our_temporary_files()
    (folder / "hooks/register.js").write_text("export function register() {}")


def unloaded(box, *flags):
    """A live run that has had one turn with the module."""
    watching_claude(box)
    running = box.start(*LIVE, *flags)
    turn(running, "go")
    unload(box)
    wait_until(lambda: request(running, "get_context_usage")["subtype"] == "error", "the module to go")
    return running


def allow_once(box, running):
    box.script(TOUCH)
    running.send(user("touch it"))
    answer(running, running.until("control_request"), behavior="allow")
    assert (running.until("result")["permission_denials"], box.files()) == ([], ["made"])
    *_, call = (
        block for e in running.seen if e["type"] == "assistant" for block in e["message"]["content"] if "id" in block
    )
    assert [e["request"]["tool_use_id"] for e in running.seen if e["type"] == "control_request"] == [call["id"]]


@pytest.mark.sample
@each_change
def test_the_main_job_and_its_deltas(box, change):
    changed_claude(box, change)
    box.script(Reply("Trying.", use("Bash", command="touch made")), Reply("done", piece=2))
    done = box.run("go", *STREAM, "--include-partial-messages", "--debug-report=../report.json")
    events, report = lines(done.stdout), json.loads(box.path("../report.json").read_text())
    assert (done.stderr, events[-1]["result"], len(events[-1]["permission_denials"]), box.files()) == (
        "",
        "done",
        1,
        [],
    )
    assert deltas(events, "text") == ["Trying.", "done"]
    assert (report["hooks"], bool(report["moduleLoss"])) == ("settings", True)


@pytest.mark.sample("a field is gone")
@each_change
def test_max_turns(change):
    seen = same("go", ALLOW, "--max-turns=2", *JSON, script=STEPS, before=lambda box: changed_claude(box, change))
    assert (seen["exit"], seen["requests"]) == (1, 2)


@pytest.mark.thorough
@pytest.mark.parametrize("blocks", [True, False])
@pytest.mark.parametrize("how", ["absent", "passed by"])
def test_a_blocked_stop_counts_as_a_turn(how, blocks):
    files = {"~/.claude/settings.json": hook("Stop", f"exit {2 * blocks}")}
    before = changed_claude if how == "absent" else lambda box: PASSED_BY
    seen = same("go", ALLOW, "--max-turns=2", *JSON, script=STEPS[:1], files=files, before=before)
    assert (seen["exit"], seen["requests"]) == (int(blocks), 2)


def test_a_schema(box):
    changed_claude(box)
    box.script(Reply("I forgot."), Reply(use("StructuredOutput", n=4)))
    result = box.json("go", '--json-schema={"type": "object"}', *JSON)
    assert (result["structured_output"], len(box.model.requests)) == ({"n": 4}, 2)


@pytest.mark.thorough
def test_a_slow_server_is_waited_for(box):
    changed_claude(box)
    box.write(".mcp.json", {"mcpServers": {"helper": mcp_server(3)}})
    assert box.run("two\nlines").stdout == "OK\n"
    assert "mcp__helper__echo" in box.model.requests[0]


@pytest.mark.sample
@pytest.mark.parametrize("flag", ["--max-budget-usd=1", "--permission-prompt-tool=mcp__a__b"])
@pytest.mark.parametrize("change", ["an event is gone", "a call is gone"])
def test_what_only_the_module_can_do_is_refused_before_any_request(box, change, flag):
    changed_claude(box, change)
    done = box.run("go", flag)
    assert (done.returncode, box.model.requests) == (1, [])
    assert f"{flag.partition('=')[0]} cannot be enforced: it needs pty-claude's hooks module" in done.stderr


def test_a_budget_stops_the_work_once_the_module_proves_deaf(box):
    changed_claude(box, "an event never fires")
    box.script(*STEPS)
    done = box.run("go", ALLOW, "--max-budget-usd=1", *JSON)
    assert (done.returncode, len(box.model.requests)) == (1, 1)
    assert "--max-budget-usd cannot be enforced" in json.loads(done.stdout)["errors"][0]


@pytest.mark.sample("unloaded")
@pytest.mark.parametrize("how", ["absent", "passed by", "unloaded"])
def test_the_caller_is_asked_for_permission_once(box, how):
    if how == "absent":
        changed_claude(box)
    allow_once(
        box, unloaded(box, *ASKS) if how == "unloaded" else box.start(*LIVE, *ASKS, *PASSED_BY * (how == "passed by"))
    )


@pytest.mark.thorough
def test_passed_by_the_model_still_hears_print_modes_reason():
    seen = same("go", *STREAM, *PASSED_BY, script=[TOUCH], also=lambda box: box.model.requests[1].newest[0]["content"])
    assert (seen["files"], "needs approval" in seen["also"]) == ([], True)


@pytest.mark.thorough
def test_after_an_unload_limits_deltas_and_interrupts_go_on(box):
    running = unloaded(box, ALLOW, "--max-turns=2", "--include-partial-messages")
    box.script(*STEPS[:3])
    assert (turn(running, "go")["subtype"], box.files()) == ("error_max_turns", ["step0", "step1"])
    box.model.script[:] = [Reply("whole", piece=2), Reply(gate=threading.Event())]
    assert (turn(running, "go")["result"], deltas(running.seen, "text")) == ("whole", ["OK", "whole"])
    running.send(user("slow"))
    box.model.wait_for_requests(5)
    assert interrupt(running)["is_error"]
    assert turn(running, "go")["result"] == "OK"


@pytest.mark.sample
@pytest.mark.parametrize("need", ["--max-budget-usd", "The model that was set"])
def test_an_unload_ends_a_run_that_cannot_do_without(box, need):
    watching_claude(box)
    running = box.start(*LIVE, *["--max-budget-usd=9"] * need.startswith("--"))
    if not need.startswith("--"):
        assert request(running, "set_model", model="haiku")["subtype"] == "success"
    turn(running, "go")
    unload(box)
    assert running.process.wait(60) == 1
    assert f"{need} cannot be enforced: it needs pty-claude's hooks module, which was unloaded" in running.finish()[2]


@pytest.mark.thorough
def test_doctor_says_what_was_lost(box):
    changed_claude(box)
    done = box.run("doctor", timeout=300)
    verdicts = {line[10:]: line[:10].strip() for line in done.stdout.splitlines() if line.startswith("  ")}
    assert (done.returncode, verdicts["--max-turns"], verdicts["--json-schema"]) == (0, "ok", "ok"), done.stdout
    assert (verdicts["--max-budget-usd"], verdicts["live deltas"]) == ("lost", "lost")
    assert "hooks module did not load" in done.stdout
