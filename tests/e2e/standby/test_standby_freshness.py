"""Whatever changes while a standby waits, the model gets the request of a cold start."""

import json
import os
import signal
import sys

import psutil
import pytest

from pty_claude._testing.account import Account
from pty_claude._testing.mcp_server import mcp_server
from pty_claude._testing.model import Reply, use
from tests import machine
from tests.harness import JSON, STREAM, hook, lines, wait_until
from tests.standbys import REPORT, answer, as_cold, git, leave_one, listed, ready, switch_on, verdict

pytestmark = pytest.mark.since("2.1.358")


def described(name, words):
    return f"---\nname: {name}\ndescription: {words}\n---\n{words}"


def memory_of(box):
    return f"~/.claude/projects/{box.transcripts()[0].parent.name}/memory/MEMORY.md"


def in_a_repository(box):
    box.write("code.py", "pass")
    git(box, "init", "-q")
    git(box, "add", ".")
    git(box, "commit", "-qm", "first")


def lived_in(box):
    box.write("CLAUDE.md", "old words")
    box.write(".claude/rules/style.md", "old rule")
    box.write(".claude/skills/mine/SKILL.md", described("mine", "old skill"))
    box.write("~/.claude/agents/helper.md", described("helper", "old agent"))


def replace_the_program(box):
    real = box.claude.resolve()
    box.claude.unlink()
    box.claude.write_text(f'#!/bin/sh\nexec {real} "$@"\n')
    box.claude.chmod(0o755)


READ_ANEW = {
    "the project's memory": lambda box: box.write("CLAUDE.md", "NEWS"),
    "a new local memory": lambda box: box.write("CLAUDE.local.md", "NEWS"),
    "a parent's memory": lambda box: box.write("../CLAUDE.md", "NEWS"),
    "the user's memory": lambda box: box.write("~/.claude/CLAUDE.md", "NEWS"),
    "the model's own memory": lambda box: box.write(memory_of(box), "NEWS"),
    "a rule": lambda box: box.write(".claude/rules/deep/other.md", "NEWS"),
}
START_ANEW = {
    "/project/.claude/settings.json": lambda box: box.write(".claude/settings.json", {"language": "NEWS"}),
    "~/.claude/settings.json": lambda box: box.write("~/.claude/settings.json", {"language": "NEWS"}),
    "/project/.claude/skills/mine/SKILL.md": lambda box: box.write(
        ".claude/skills/mine/SKILL.md", described("mine", "NEWS")
    ),
    "~/.claude/agents/helper.md": lambda box: box.write("~/.claude/agents/helper.md", described("helper", "NEWS")),
    "/project/.claude/commands/new.md": lambda box: box.write(".claude/commands/new.md", "NEWS"),
    "/project/.mcp.json": lambda box: box.write(".mcp.json", {"mcpServers": {"NEWS": mcp_server()}}),
    "mcpServers in .claude.json": lambda box: box.remember(mcpServers={"NEWS": mcp_server()}),
}


@pytest.mark.sample
@pytest.mark.parametrize("change", READ_ANEW)
def test_memory_is_read_anew(box, change):
    lived_in(box)
    leave_one(box)
    READ_ANEW[change](box)
    assert as_cold(box) == "used"
    assert "NEWS" in box.model.requests[-2]


@pytest.mark.thorough
def test_a_file_that_memory_imports_may_appear_later(box):
    box.write("CLAUDE.md", "See @notes/more.md")
    leave_one(box)
    box.write("notes/more.md", "NEWS")
    assert as_cold(box) == "used"
    assert "NEWS" in box.model.requests[-2]


@pytest.mark.thorough
@pytest.mark.parametrize("changed", START_ANEW)
def test_a_change_of_the_setup_means_a_cold_start(box, changed):
    lived_in(box)
    leave_one(box)
    START_ANEW[changed](box)
    assert as_cold(box) == f"not used: {changed} has changed"
    assert "NEWS" in box.model.requests[-2]
    ready(box)
    assert as_cold(box) == "used"


@pytest.mark.thorough
def test_it_has_the_device_id_that_is_stored_now(box):
    leave_one(box)
    box.remember(userID="b" * 64)
    assert as_cold(box) == "not used: userID in .claude.json has changed"


@pytest.mark.thorough
def test_gits_status_is_read_anew_and_another_branch_means_a_cold_start(box):
    in_a_repository(box)
    leave_one(box)
    box.write("NEWS.txt", "")
    assert as_cold(box) == "used"
    assert "?? NEWS.txt" in box.model.requests[-2]
    ready(box)
    git(box, "add", ".")
    git(box, "commit", "-qm", "the second")
    assert as_cold(box) == "used"
    assert "the second" in box.model.requests[-2]
    ready(box)
    git(box, "switch", "-qc", "side")
    assert as_cold(box) == "not used: the repository at /project has changed"


@pytest.mark.thorough
def test_another_program_a_new_repository_and_a_changed_file_of_a_flag(box):
    flag = f"--append-system-prompt-file={box.write('../words', 'old')}"
    leave_one(box, flag)
    for changed, change in (
        ("/project/../words", lambda box: box.write("../words", "new")),
        ("the repository at /project", in_a_repository),
        ("Claude Code", replace_the_program),
    ):
        change(box)
        assert as_cold(box, flag) == f"not used: {changed} has changed"
        ready(box)
    assert as_cold(box, flag) == "used"


@pytest.mark.thorough
def test_another_environment_or_other_flags_have_their_own(box):
    leave_one(box)
    box.env["ANTHROPIC_AUTH_TOKEN"] = "another-token"
    assert as_cold(box) == "not used: the standby in this folder differs in its environment"
    assert box.model.requests[-2].headers["authorization"] == "Bearer another-token"
    box.run("standby", "stop")
    leave_one(box)
    assert as_cold(box, "--model=haiku") == "not used: the standby in this folder differs in its flags"
    ready(box, 2)
    assert (as_cold(box), as_cold(box, "--model=haiku")) == ("used", "used")


LANDLOCKING = """
import ctypes, os, struct, sys
call = ctypes.CDLL(None).syscall
rules = call(444, struct.pack("Q", 1 << 11), 8, 0)  # landlock_create_ruleset, against making block devices
if rules < 0 or call(446, rules, 0):  # landlock_restrict_self, which only root may without a further step
    sys.exit(1)
os.close(rules)
os.execvp(sys.argv[1], sys.argv[1:])
"""


@pytest.mark.sample
@pytest.mark.parametrize("confined", ["the call", "the standby"])
def test_a_call_under_other_landlock_rules_never_gets_it(box, confined):
    landlocked = [sys.executable, "-c", LANDLOCKING]
    if sys.platform != "linux" or box.execute([*landlocked, "true"]).returncode:
        pytest.skip("needs Landlock and root")
    box.prefix = landlocked if confined == "the standby" else []
    leave_one(box, *JSON)
    box.prefix = landlocked if confined == "the call" else []
    assert (answer(box)["result"], verdict(box)) == ("OK", "not used: the standby is under other Landlock rules")


def test_another_mask_for_new_files_has_its_own(box):
    box.prefix = ["sh", "-c", 'umask 022; exec "$@"', "sh"]
    leave_one(box)
    box.prefix[2] = 'umask 077; exec "$@"'
    assert as_cold(box) == "not used: the standby in this folder differs in its user, limits or container"


@pytest.mark.thorough
@pytest.mark.parametrize(
    "flags",
    [
        (*STREAM, "--include-partial-messages"),
        ("--permission-mode=plan",),
        ("--dangerously-skip-permissions", "--model=sonnet", "--effort=high"),
        ("--system-prompt=Be brief", "--tools=Read,Bash", "--disallowedTools=Bash(rm *)"),
        ('--agents={"a": {"description": "d", "prompt": "p"}}', "--add-dir=..", "--max-turns=3"),
        ('--json-schema={"type": "object"}', "--no-session-persistence", "--max-budget-usd=1"),
        (f"--mcp-config={json.dumps({'mcpServers': {'helper': mcp_server(0.5)}})}", '--settings={"language": "X"}'),
    ],
    ids=lambda flags: flags[0][2:16],
)
def test_the_flags_outlast_the_new_conversation(box, flags):
    in_a_repository(box)
    box.env["IS_SANDBOX"] = "1"  # root may not bypass permissions otherwise
    if flags[0].startswith("--json-schema"):
        box.model.otherwise = lambda _: Reply(use("StructuredOutput"))
    leave_one(box, *flags)
    assert as_cold(box, *flags) == "used"


@pytest.mark.thorough
@pytest.mark.parametrize("prompt", ["two\n\tlines \x1b[A", "!touch made", "/mine with words", "see @code.py"])
def test_any_prompt_arrives_as_in_a_cold_start(box, prompt):
    lived_in(box)
    in_a_repository(box)
    leave_one(box)
    assert as_cold(box, prompt=prompt) == "used"
    assert "made" not in box.files()


@pytest.mark.thorough
def test_after_a_new_conversation_a_memory_file_is_attached_as_in_print_mode(box):
    lived_in(box)
    in_a_repository(box)
    leave_one(box, *JSON)
    answer(box, prompt="see @CLAUDE.md")
    box.oracle("see @CLAUDE.md")
    assert verdict(box) == "used"
    assert all("Called the Read tool" in request for request in box.model.requests[-2:])


@pytest.mark.thorough
def test_a_prompt_that_the_box_alters_is_put_right_in_an_empty_folder_too(box):
    leave_one(box)
    assert as_cold(box, prompt="two\n\tlines \x1b[A ") == "used"


@pytest.mark.thorough
@pytest.mark.parametrize("plan", ["max", "team"])
def test_signed_in(box, plan):
    in_a_repository(box)
    Account(box, plan)
    box.run("-p", "the account's first start fills its caches")
    leave_one(box, *STREAM)
    box.write("CLAUDE.md", "NEWS")
    assert as_cold(box, *STREAM) == "used"


@pytest.mark.thorough
@machine.needs_namespaces
def test_a_caller_in_other_namespaces_never_gets_it(box):
    machine.under_policy(box, {"managed-settings.json": {"language": "NEWS"}})
    inside, box.prefix = box.prefix, ["sh", "-c", 'exec "$@"', "sh"]
    leave_one(box)
    box.prefix = inside
    assert as_cold(box) == "not used: the standby in this folder differs in its user, limits or container"
    assert "NEWS" in box.model.requests[-2]


def test_a_rule_that_came_meanwhile_denies(box):
    leave_one(box, *JSON, "--allowedTools=Bash")
    box.write(".claude/settings.local.json", {"permissions": {"deny": ["Bash(touch *)"]}})
    box.script(Reply(use("Bash", command="touch made")))
    assert len(answer(box, "--allowedTools=Bash")["permission_denials"]) == 1
    assert "made" not in box.files()


@pytest.mark.thorough
def test_a_server_that_has_died_means_a_cold_start(box):
    flag = f"--mcp-config={json.dumps({'mcpServers': {'helper': mcp_server()}})}"
    family = psutil.Process(leave_one(box, *STREAM, flag)["pid"]).children(recursive=True)
    (server,) = (each for each in family if each.cmdline()[1:2] == mcp_server()["args"][:1])
    server.kill()
    wait_until(lambda: not server.is_running(), "Claude Code to reap its server")
    init = lines(box.run("-p", "go", *STREAM, flag, REPORT).stdout)[0]
    assert init["mcp_servers"] == [{"name": "helper", "status": "connected"}]
    assert "MCP server helper" in verdict(box)


@pytest.mark.thorough
@pytest.mark.parametrize("whom", ["host", "claude"])
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
def test_a_dead_or_stopped_standby_means_a_cold_start(box, whom, number):
    host = psutil.Process(leave_one(box, *JSON)["pid"])
    os.kill((host if whom == "host" else host.children()[0]).pid, number)
    assert answer(box)["result"] == "OK"
    assert verdict(box).startswith("not used")
    assert len(box.model.requests) == 2


# What could be noticed of a Claude Code that no call asked for


def with_a_plugin(box, hooks):
    box.write("../plugin/.claude-plugin/plugin.json", {"name": "p"})
    box.write("../plugin/hooks/hooks.json", hooks)
    return [f"--plugin-dir={box.root}/plugin"]


@pytest.mark.sample("plugin-SessionStart")
@pytest.mark.parametrize("event", ["SessionStart", "SessionEnd", "InstructionsLoaded", "UserPromptSubmit", "Stop"])
@pytest.mark.parametrize("holder", ["settings", "plugin"])
def test_hooks_fire_as_often_as_in_print_mode(box, event, holder):
    in_a_repository(box)
    box.write("CLAUDE.md", "words")
    hooks, flags = hook(event, "echo >> ~/fired"), []
    if holder == "plugin":
        flags = with_a_plugin(box, hooks)
    else:
        box.write("~/.claude/settings.json", hooks)
    box.oracle("go", *flags)
    once = len(box.path("~/fired").read_text())
    switch_on(box)
    waits = event in ("UserPromptSubmit", "Stop")
    for _ in range(2):
        answer(box, *flags)
        assert ready(box) if waits else not listed(box)
    assert verdict(box) == "used" if waits else "for no call" in verdict(box)
    box.run("standby", "stop")
    assert len(box.path("~/fired").read_text()) == 3 * once > 0


@pytest.mark.thorough
def test_an_installed_plugin_is_read_too(box):
    box.write("../market/.claude-plugin/marketplace.json", MARKET)
    box.write("../market/p/.claude-plugin/plugin.json", {"name": "p"})
    box.write("../market/p/skills/s/SKILL.md", described("s", "a plugin's skill"))
    for words in (("marketplace", "add", box.root / "market"), ("install", "p@market")):
        assert box.execute([box.claude, "plugin", *words]).returncode == 0
    leave_one(box)
    assert as_cold(box) == "used"
    assert "a plugin's skill" in box.model.requests[-2]
    ready(box)
    box.write("../market/p/hooks/hooks.json", hook("SessionStart", "true"))
    assert as_cold(box) == "not used: the plugin p@market could act for no call"
    assert not listed(box)


MARKET = {"name": "market", "owner": {"name": "tests"}, "plugins": [{"name": "p", "source": "./p"}]}


@pytest.mark.sample("flags3-*")
@pytest.mark.parametrize(
    ("flags", "why"),
    [
        (["--continue"], "--continue names a session"),
        (["--bare"], "--bare keeps out the hooks module, which a standby needs"),
        (["--debug-file=../log"], "--debug-file is about one process from its start"),
        (['--settings={"apiKeyHelper": "echo key"}'], "the setting apiKeyHelper acts at the start"),
    ],
)
def test_some_calls_leave_none(box, flags, why):
    box.run("-p", "before")
    switch_on(box)
    box.run("-p", "go", *flags, REPORT)
    assert (verdict(box), listed(box)) == (f"not used: {why}", [])
