"""Nothing starts that print mode would not start."""

import json
import time

import pytest

from pty_claude._claude.releases import FIRST
from pty_claude._testing.account import Account
from pty_claude._testing.model import Reply, use
from tests.e2e.lasting import begin, say
from tests.e2e.ways import each_way
from tests.harness import JSON, LIVE, Box, turn
from tests.oracle import prompts, same

pytestmark = pytest.mark.since("2.1.332")

BASH = "--allowedTools=Bash"
USER, SCHEDULE = "~/.claude/settings.json", ".claude/scheduled_tasks.json"
STATUS_LINE = {"statusLine": {"type": "command", "command": "touch by-status-line"}}
MONITORS = json.dumps([{"name": "m", "description": "d", "command": "touch by-monitor; echo news; sleep 9"}])


def slowly(*blocks, **more):
    """Long enough for what interactive mode does in the background."""
    return Reply(*blocks, linger=4, **more)


def overdue(**fields):
    task = {"id": "0123abcd", "cron": "* * * * *", "prompt": "SAVED-WORK", "createdAt": int(time.time() - 600) * 1000}
    return json.dumps({"tasks": [{**task, **fields}]})


def sleep(seconds):
    return use("Bash", command=f"sleep {seconds}", run_in_background=True)


@pytest.mark.sample
@each_way
@pytest.mark.parametrize("fields", [{"recurring": True}, {}], ids=["recurring", "once"])
def test_a_saved_schedule_neither_runs_nor_changes(way, fields):
    def also(box):
        return any("SAVED-WORK" in each for each in box.model.requests), box.path(SCHEDULE).read_text() == saved

    saved = overdue(**fields)
    seen = same("go", files={SCHEDULE: saved}, script=[slowly("Mine.")], before=way, also=also)
    assert (seen["out"], seen["also"]) == ("Mine.\n", [False, True])


@pytest.mark.thorough
def test_a_schedule_that_a_checkout_brings_does_not_run_between_turns(box):
    box.write("../incoming", overdue(recurring=True))
    box.script(Reply(use("Bash", command="sh ../checkout")), Reply("One."), Reply(sleep(5)), Reply("Two."))
    box.write("../checkout", f"mkdir -p .claude; cp ../incoming {SCHEDULE}")
    running = box.start(*LIVE, BASH)
    assert [turn(running, text)["result"] for text in ("one", "two")] == ["One.", "Two."]
    running.until("result")
    assert (running.finish()[0], any("SAVED-WORK" in each for each in box.model.requests)) == (0, False)


@pytest.mark.thorough
def test_a_lasting_session_runs_no_saved_schedule(box):
    box.write(SCHEDULE, overdue(recurring=True))
    box.script(slowly("One."), slowly("Two."))
    begin(box, "one")
    assert (say(box, "one", "again")["text"], prompts(box)) == ("Two.", ["go", "again"])


def with_monitors(box, plan):
    Account(box, plan).set_flags(tengu_amber_sentinel=True)
    box.write("~/p/.claude-plugin/plugin.json", {"name": "p"})
    box.write("~/p/monitors/monitors.json", MONITORS)
    return [f"--plugin-dir={box.home}/p"]


@pytest.mark.sample("team")
@pytest.mark.parametrize("plan", ["max", "team"])
def test_a_plugins_monitor_does_not_start(plan):
    seen = same("go", script=[slowly("Mine.")], before=lambda box: with_monitors(box, plan))
    assert (seen["out"], seen["files"]) == ("Mine.\n", [])


@pytest.mark.thorough
@pytest.mark.parametrize("plan", ["max", "team"])
def test_the_monitor_of_an_installed_plugin_does_not_start(plan):
    def install(box):
        with_monitors(box, plan)
        listing = {"name": "shop", "owner": {"name": "shop"}, "plugins": [{"name": "p", "source": "./p"}]}
        box.write("~/.claude-plugin/marketplace.json", listing)
        for words in (("marketplace", "add", box.home), ("install", "p@shop")):
            assert box.execute([box.claude, "plugin", *words]).returncode == 0

    seen = same("go", script=[slowly("Mine.")], before=install)
    assert (seen["out"], seen["files"]) == ("Mine.\n", [])


def test_a_release_that_cannot_keep_them_out_refuses_a_plugin_with_monitors():
    with Box(FIRST["hooks_module"]) as box:
        done = box.run("go", *with_monitors(box, "max"))
        assert (done.returncode, box.files(), "monitors of the plugin" in done.stderr) == (1, [], True)


@pytest.mark.sample
@pytest.mark.parametrize("plan", ["max", "team"])
@pytest.mark.parametrize("agent", ["general-purpose", "Explore", "mine"])
def test_built_in_agents_that_a_variable_switches_off(plan, agent):
    call = use("Agent", description="d", prompt="SUB-TASK", subagent_type=agent, run_in_background=False)
    seen = same(
        "go",
        *JSON,
        env={"CLAUDE_AGENT_SDK_DISABLE_BUILTIN_AGENTS": "1"},
        files={"~/.claude/agents/mine.md": "---\nname: mine\ndescription: d\n---\nBody"},
        script=[Reply(call)],
        before=lambda box: Account(box, plan) and None,
    )
    assert seen["requests"] == (3 if agent == "mine" else 2)


@pytest.mark.sample
@pytest.mark.parametrize("flag", ["--settings=ci.json", '--settings={"model": "sonnet"}'], ids=["file", "text"])
@pytest.mark.parametrize("files", [{}, {USER: STATUS_LINE}], ids=["plain", "status line"])
def test_the_callers_settings_start_nothing(flag, files):
    def before(box):
        Account(box)
        box.remember(projects={str(box.project): {"hasTrustDialogAccepted": True}})

    def also(box):
        left = [path.name for mark in ("*.desktop", ".deep-link*") for path in box.home.rglob(mark)]
        return left, prompts(box), json.dumps(box.model.requests[0].body["messages"]).lower().count("ultracode")

    files = {**files, "ci.json": {"model": "sonnet"}}
    seen = same("what is ultracode", flag, files=files, script=[slowly("A word.")], before=before, also=also)
    assert (seen["files"], seen["also"]) == (["ci.json"], [[], ["what is ultracode"], 1])


def test_a_settings_file_that_we_copy_is_still_kept_from_the_model():
    files = {USER: STATUS_LINE, "ci.json": {"model": "sonnet"}}
    script = [Reply(use("Read", file_path="ci.json")), Reply(use("Write", file_path="ci.json", content="{}"))]
    flags = "--settings=ci.json", "--permission-mode=acceptEdits"
    seen = same("go", *flags, files=files, script=script, also=lambda box: box.path("ci.json").read_text())
    assert "sonnet" in seen["also"]


def test_a_settings_file_that_cannot_be_copied_is_refused_beside_a_status_line(box):
    box.write(USER, STATUS_LINE)
    box.write("ci.json", {"permissions": {"deny": ["Read(/secrets/**)"]}})
    done = box.run("go", "--settings=ci.json")
    assert (done.returncode, "your status line would run" in done.stderr, box.files()) == (1, True, ["ci.json"])
