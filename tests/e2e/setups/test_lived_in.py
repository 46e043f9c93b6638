"""Set-ups that interactive Claude Code treats otherwise than print mode."""

import json
import os
import signal
import subprocess
import time

import pytest

from pty_claude._testing.account import Account
from pty_claude._testing.model import Reply, thought, use
from tests import machine
from tests.harness import JSON, LIVE, STREAM, deltas, hook, lines, turn
from tests.oracle import heard, prompts, same

pytestmark = pytest.mark.since("2.1.332")

USER = "~/.claude/settings.json"
BASH = "--allowedTools=Bash"
ECHO = use("Bash", command="echo hi")


def says(event, **output):
    return hook(event, f"printf %s '{json.dumps({'hookSpecificOutput': {'hookEventName': event, **output}})}'")


def plain(box):
    pass


def on_a_team(box):
    Account(box, "team")


def without_the_module(box):
    Account(box).set_flags(tengu_plugin_hooks_modules=False)


# Forked skills

FORKED = {
    ".claude/skills/audit/SKILL.md": "---\nname: audit\ndescription: audits\ncontext: fork\n---\nAUDIT $ARGUMENTS"
}


def offers_background(box):
    return ["run_in_background" in request for request in box.model.requests]


@pytest.mark.thorough
@pytest.mark.parametrize("output", [(), STREAM], ids=["text", "stream"])
def test_a_forked_skills_findings_are_the_answer(output):
    script = [Reply(ECHO), Reply("the findings", linger=3)]
    assert same("/audit src", *output, script=script, files=FORKED, also=offers_background)["requests"] == 2


def test_a_forked_skill_that_the_model_calls():
    script = [Reply(use("Skill", skill="audit")), Reply(ECHO), Reply("the findings"), Reply("done")]
    seen = same("go", "--allowedTools=Skill", *STREAM, script=script, files=FORKED, also=heard("the findings"))
    assert seen["also"] == [True]


@pytest.mark.thorough
def test_forked_skills_on_a_team():
    assert same("/audit", script=[Reply("the findings")], files=FORKED, before=on_a_team)["out"] == "the findings\n"
    script = [Reply(use("Skill", skill="audit")), Reply("the findings"), Reply("done")]
    assert same("go", "--allowedTools=Skill", script=script, files=FORKED, before=on_a_team)["requests"] == 3


@pytest.mark.thorough
def test_without_the_module_the_model_sums_a_forked_skill_up(box):
    without_the_module(box)
    box.write(*next(iter(FORKED.items())))
    box.script(Reply("the findings", linger=1), Reply("summed up"))
    assert (box.run("/audit").stdout, "the findings" in box.model.requests[1]) == ("summed up\n", True)


@pytest.mark.thorough
def test_code_review():
    def before(box):
        box.execute(["sh", "-c", "git init -q && git -c user.name=a -c user.email=a@b commit -q --allow-empty -m a"])
        box.files = list  # the repository's differ

    assert same("/code-review", script=[Reply("the findings")], before=before)["out"] == "the findings\n"


# What goes before the first prompt

AGENT = {
    ".claude/agents/opener.md": "---\nname: opener\ndescription: opens\ninitialPrompt: First of all, go\n---\nHelp."
}
FIRST = {USER: says("SessionStart", initialUserMessage="from the hook\nin two lines")}
everywhere = pytest.mark.parametrize("before", [plain, on_a_team, without_the_module])


@pytest.mark.thorough
@everywhere
def test_an_agents_opening_words_join_the_prompt(before):
    assert same("go", "--agent=opener", files=AGENT, before=before, also=prompts)["also"] == ["First of all, go\n\ngo"]


@pytest.mark.thorough
@pytest.mark.parametrize("settings", [{}, {"disableAllHooks": True}], ids=["hooks", "no hooks"])
def test_an_agent_that_the_settings_name(settings):
    files = {**AGENT, USER: {"agent": "opener", **settings}}
    assert same("go", *STREAM, files=files, also=prompts)["requests"] == 1


@pytest.mark.thorough
def test_an_agents_opening_words_wait_for_a_live_prompt(box):
    box.write(*next(iter(AGENT.items())))
    running = box.start(*LIVE, "--agent=opener")
    assert [turn(running, words)["result"] for words in ("one", "two")] == ["OK", "OK"]
    assert prompts(box) == ["First of all, go\n\none", "two"]


@pytest.mark.thorough
@everywhere
def test_a_hooks_first_message_has_a_turn(before):
    seen = same("go", script=[Reply("one"), Reply("two")], files=FIRST, before=before, also=prompts)
    assert seen["also"] == ["from the hook\nin two lines", "go"]


def test_both_at_once():
    assert same("go", "--agent=opener", *STREAM, files={**AGENT, **FIRST}, also=prompts)["requests"] == 2


# Teammates and wakeups


@pytest.mark.sample("beside a file-tmux")
@pytest.mark.parametrize("mode", ["tmux", "in-process"])
@pytest.mark.parametrize("flags", [(), ("--settings=mine.json",)], ids=["our settings", "beside a file"])
def test_teammates_are_ordinary_subagents(mode, flags):
    call = use("Agent", description="d", prompt="SUB", name="mate", run_in_background=False)
    settings = {"env": {"CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS": "1"}, "teammateMode": mode}
    script, files = [Reply(call), Reply("the mate's", when="SUB"), Reply("done")], {USER: settings, "mine.json": {}}

    def before(box):
        box.env["TMUX_TMPDIR"] = str(box.tmp)

    assert same("go", *flags, script=script, files=files, before=before, also=heard("the mate's"))["also"] == [True]


def wakeup(prompt):
    return Reply(use("ScheduleWakeup", delaySeconds=60, reason="to look", prompt=prompt, noop=False))


@pytest.mark.thorough
def test_a_wakeup_is_waited_for(box):
    """It takes a minute at least, so this compares with no oracle."""
    box.write(".claude/commands/look.md", "Look at $ARGUMENTS")
    box.script(wakeup("/look this"), Reply("scheduled"), Reply("woken"))
    done = box.run("go", *STREAM, timeout=240)
    assert [event["result"] for event in lines(done.stdout) if event["type"] == "result"] == ["scheduled", "woken"]


@pytest.mark.sample
@pytest.mark.parametrize(
    "script",
    [
        [wakeup("look"), Reply(use("ScheduleWakeup", stop=True))],
        [Reply(use("CronCreate", cron="0 0 1 1 *", prompt="x"))],
    ],
    ids=["cancelled", "a cron job"],
)
def test_what_is_not_waited_for(script):
    assert same("go", script=script)["out"] == "OK\n"


# What shapes the output

VERBOSE = {
    "user": ({USER: {"verbose": True}}, True),
    "project": ({".claude/settings.json": {"verbose": True}}, True),
    "view mode": ({".claude/settings.local.json": {"viewMode": "verbose"}}, True),
    "global state": ({"~/.claude.json": {"hasCompletedOnboarding": True, "verbose": True}}, True),
    "another view mode": ({USER: {"verbose": True, "viewMode": "focus"}}, False),
    "a file that is skipped": ({USER: {"verbose": True, "permissions": 3}}, False),
}


@pytest.mark.sample
@pytest.mark.parametrize(("files", "is_verbose"), VERBOSE.values(), ids=VERBOSE)
def test_verbose(files, is_verbose):
    assert (len(same("go", *JSON, files=files)["out"]) > 1) == is_verbose


UPPER = """
import json, sys
said = json.load(sys.stdin)["delta"]
print(json.dumps({"hookSpecificOutput": {"hookEventName": "MessageDisplay", "displayContent": f"<{said.upper()}>"}}))
"""
DISPLAY = {"upper.py": UPPER, USER: hook("MessageDisplay", f"{machine.PYTHON} upper.py")}


@pytest.mark.thorough
@pytest.mark.parametrize("output", [(), STREAM, (*STREAM, "--include-partial-messages")], ids=len)
def test_message_display_hooks_shape_the_output(output):
    script = [Reply(thought("hm"), "one\ntwo", "three", ECHO, piece=2), Reply("same"), Reply("unused")]
    out = same("go", *output, script=script, files=DISPLAY, also=heard("one\ntwo"))["out"]
    assert (out[-1]["result"] if output else out.strip()) == "<SAME>"


# A dropped connection


def cut(**options):
    return Reply("finished", "never finished", piece=8, cut_after=2, **options)


@pytest.mark.thorough
@pytest.mark.parametrize("flags", [(), ("--max-turns=1",)], ids=len)
def test_the_model_goes_on_after_a_dropped_connection(flags):
    (result,) = same("go", *JSON, *flags, script=[cut(), Reply("the rest")])["out"]
    assert (result["result"], result["num_turns"]) == ("the rest", 2)


@pytest.mark.thorough
def test_a_connection_that_always_drops():
    assert same("go", *JSON, script=[cut(always=True)])["requests"] == 4


def test_a_live_turn_is_one_turn_across_a_dropped_connection(box):
    box.script(cut(), Reply("the rest"), Reply("next"))
    running = box.start(*LIVE, "--include-partial-messages")
    assert [turn(running, words)["result"] for words in ("go", "more")] == ["the rest", "next"]
    said = [(e["type"], e.get("isSynthetic")) for e in running.seen if e["type"] in ("user", "assistant")]
    assert said == [("assistant", None), ("user", True), ("assistant", None), ("assistant", None)]
    assert "".join(deltas(running.seen, "text")).endswith("the restnext")


# A slow start


def slow_module(seconds):
    """Claude Code holds the first prompt meanwhile, with a status file that says idle."""
    start = f'async ($, e, next) => (await $.process.run(["sleep", "{seconds}"]), next(e))'
    return f'export function register(on) {{ on("session.start", {start}); }}'


@pytest.mark.thorough
@pytest.mark.needs("hooks_module")
@pytest.mark.parametrize("prompt", ["typed", "on\nstdin", "/greet", "/unknown"])
def test_a_plugin_that_is_slow_to_start_is_waited_for(prompt):
    files = {"~/.claude/commands/greet.md": "Say hello"}
    assert same(prompt, files=files, before=lambda box: box.plugin(slow_module(15)))["out"] == "OK\n"


@pytest.mark.thorough
@pytest.mark.needs("hooks_module")
def test_a_timeout_ends_the_wait_for_a_plugin(box):
    done = box.run("go", *box.plugin(slow_module(29)), "--timeout=5000")
    assert (done.returncode, box.model.requests) == (124, [])


# The end of a session

SLOW_END = hook("SessionEnd", "sleep 7; touch ended")
SLOW_END["hooks"]["SessionEnd"][0]["hooks"][0]["timeout"] = 30


@pytest.mark.thorough
def test_a_plugins_slow_session_end_hook():
    files = {"../p/.claude-plugin/plugin.json": {"name": "p"}, "../p/hooks/hooks.json": SLOW_END}
    env = {"CLAUDE_CODE_SESSIONEND_HOOKS_TIMEOUT_MS": "30000"}
    assert same("go", "--plugin-dir=../p", files=files, env=env)["files"] == ["ended"]


@pytest.mark.thorough
def test_a_slow_session_end_hook_when_a_session_is_closed(box):
    box.write(USER, SLOW_END)
    session = box.json("prompt", "--json", "--auto-accept-startup-prompts", "go")["sessionId"]
    assert (box.run("sessions", "close", session).returncode, box.files()) == (0, ["ended"])


@pytest.mark.thorough
def test_a_server_gets_its_whole_environment():
    env = {"a-b": "1", "c.d": "2", "DYLD_X": "3"}
    code = f"import os; open('seen', 'w').write(' '.join(os.environ[name] for name in {list(env)}))"
    servers = {"mcpServers": {"s": {"command": machine.PYTHON, "args": ["-c", code], "env": env}}}
    seen = same("go", f"--mcp-config={json.dumps(servers)}", also=lambda box: box.path("seen").read_text())
    assert seen["also"] == "1 2 3"


# The machine


def read_only(box):
    del box.env["CLAUDE_SECURESTORAGE_CONFIG_DIR"]
    box.prefix = ["unshare", "--mount", "sh", "-c", 'mount --bind -o ro "$HOME" "$HOME" && exec "$@"', "sh"]


@machine.needs_namespaces
def test_a_read_only_home():
    def before(box):
        Account(box)
        read_only(box)

    files = {USER: {"permissions": {"allow": ["Bash"], "deny": ["Bash(rm *)"]}}, "~/.claude/CLAUDE.md": "REMEMBER"}
    script = [Reply(use("Bash", command='touch "made$CLAUDE_CONFIG_DIR"')), Reply(use("Bash", command="rm made"))]
    seen = same("go", *STREAM, script=script, files=files, before=before, also=heard("REMEMBER"))
    assert (seen["files"], seen["also"]) == (["made"], [True])


@pytest.mark.thorough
@machine.needs_namespaces
def test_a_session_is_continued_in_a_read_only_home():
    def before(box):
        box.oracle("EARLIER")
        read_only(box)

    assert same("go", "--continue", before=before, also=heard("EARLIER"))["also"] == [True]


@machine.needs_namespaces
def test_a_rule_that_is_relative_to_a_read_only_home_is_refused(box):
    box.write(USER, {"permissions": {"deny": ["Read(/secrets/**)"]}})
    read_only(box)
    done = box.run("go")
    assert (done.returncode, "cannot be written" in done.stderr, box.model.requests) == (1, True, [])


@pytest.mark.thorough
@pytest.mark.parametrize("claude_too", [False, True])
def test_a_start_that_is_suspended(box, claude_too):
    running = box.start("go", "--max-turns=5", stdin=subprocess.DEVNULL)
    pids = [running.process.pid, box.claude_pid()][: 1 + claude_too]
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    time.sleep(15)  # longer than any deadline of the start
    for pid in pids:
        os.kill(pid, signal.SIGCONT)
    assert running.finish() == (0, "OK\n", "")
