"""Start-up dialogs, permissions, and the user's own configuration."""

import json
import os
import re
import subprocess

import pytest

from pty_claude._testing.mcp_server import mcp_server
from pty_claude._testing.model import Reply, use
from tests.harness import JSON, STREAM, hook, lines
from tests.oracle import heard, same

TOUCH = [Reply(use("Bash", command="touch made")), Reply("done")]
KEY = {"ANTHROPIC_AUTH_TOKEN": "", "ANTHROPIC_API_KEY": "sk-ant-api03-made-up-for-a-test-0000000000"}
USER, PROJECT = "~/.claude/settings.json", ".claude/settings.json"


def test_the_status_line_is_not_run():
    settings = {"statusLine": {"type": "command", "command": "touch painted"}}
    replies = [Reply(use("Bash", command="sleep 2")), Reply("done")]
    seen = same("go", "--allowedTools=Bash", files={USER: settings}, script=replies, also=lambda box: box.files())
    assert seen["also"] == []


def test_no_copy_of_an_edited_file_is_kept():
    replies = [
        Reply(use("Read", file_path="a.txt")),
        Reply(use("Write", file_path="a.txt", content="new")),
        Reply("ok"),
    ]

    def left(box):
        return [box.path("a.txt").read_text(), len(list(box.home.glob(".claude/file-history/*/*")))]

    assert same("go", "--allowedTools=Write", files={"a.txt": "old"}, script=replies, also=left)["also"] == ["new", 0]


def decides(behavior):
    answer = {
        "hookSpecificOutput": {
            "hookEventName": "PermissionRequest",
            "decision": {"behavior": behavior, "message": "no"},
        }
    }
    return hook("PermissionRequest", f"sleep 0.4; echo '{json.dumps(answer)}'")


@pytest.mark.sample("onboarding with hooks", "key", "broken", "warning", "import", "server", "no history")
@pytest.mark.parametrize(
    "scenario",
    [
        {"files": {"~/.claude.json": {}}},
        {"files": {"~/.claude.json": {}, PROJECT: {"env": {"WORD": "said"}, **hook("Stop", "touch hook-$WORD")}}},
        {"env": KEY, "also": lambda box: box.model.requests[0].headers["x-api-key"]},
        {"files": {USER: {"env": KEY}}, "also": lambda box: box.model.requests[0].headers["x-api-key"]},
        {"files": {PROJECT: "{oops"}},
        {"files": {PROJECT: {"permissions": {"allow": ["bash("]}}}},
        {
            "files": {"CLAUDE.md": "OWN-RULES @~/outside.md", "~/outside.md": "OUTSIDE"},
            "also": heard("OWN-RULES", "OUTSIDE"),
        },
        {"files": {".mcp.json": {"mcpServers": {"helper": mcp_server()}}}, "also": heard("mcp__helper__echo")},
        {"env": {"CLAUDECODE": "1", "CLAUDE_CODE_CHILD_SESSION": "1"}},
        {"env": {"CLAUDE_CODE_SKIP_PROMPT_HISTORY": "1"}, "also": lambda box: len(box.transcripts())},
    ],
    ids=[
        "onboarding",
        "onboarding with hooks",
        "key",
        "key in settings",
        "broken",
        "warning",
        "import",
        "server",
        "nested",
        "no history",
    ],
)
def test_no_dialog_blocks_and_none_is_answered(scenario):
    seen = same("go", **scenario)
    assert (seen["out"], seen["consents kept"]) == ("OK\n", True)


@pytest.mark.sample("flags2-*", "flags5-*")
@pytest.mark.parametrize(
    ("flags", "files", "made"),
    [
        ((), {}, False),
        pytest.param(("--allowedTools", "Bash(touch:*)"), {}, True, marks=pytest.mark.since("2.1.240")),
        (("--allowedTools=Bash", "--disallowedTools=Bash(touch:*)"), {}, False),
        (("--permission-mode", "acceptEdits"), {}, True),
        (("--permission-mode", "dontAsk"), {}, False),
        (("--dangerously-skip-permissions",), {}, True),
        (("--allow-dangerously-skip-permissions",), {}, False),
        (("--settings", '{"permissions": {"allow": ["Bash"]}}'), {}, True),
        (("--settings", "mine.json"), {"mine.json": {"permissions": {"allow": ["Bash"]}}}, True),
        ((), {USER: {"permissions": {"defaultMode": "acceptEdits"}}}, True),
        ((), {USER: {"disableAllHooks": True}}, False),
        ((), {USER: hook("PreToolUse", "exit 2")}, False),
        pytest.param((), {USER: decides("deny")}, False, marks=pytest.mark.needs("marks_denials")),
    ],
)
def test_permissions(flags, files, made):
    seen = same("go", *JSON, *flags, script=TOUCH, files=files, env={"IS_SANDBOX": "1"})
    assert ("made" in seen["files"]) == made


@pytest.mark.sample("json-flags0-*", "json-flags3-*", "json-flags8-*")
@pytest.mark.needs("hooks_module")
@pytest.mark.parametrize(
    ("flags", "files", "made"),
    [
        ((), {PROJECT: {"permissions": {"allow": ["Bash"]}}}, False),
        ((), {PROJECT: {"permissions": {"defaultMode": "bypassPermissions"}}}, False),
        ((), {PROJECT: {"permissions": {"defaultMode": "auto"}}}, False),
        ((), {USER: decides("allow")}, True),
        (
            ("--plugin-dir", "p"),
            {"p/.claude-plugin/plugin.json": {"name": "p"}, "p/hooks/hooks.json": decides("allow")},
            True,
        ),
        (("--settings", '{"model": 3, "permissions": {"allow": ["Bash"]}}'), {}, False),
        (("--safe-mode",), {}, False),
        (("--bare",), {}, False),
        (("--managed-settings", '{"permissions": {"deny": ["Bash"]}}', "--allowedTools=Bash"), {}, False),
        (("--restricted", "--allowedTools=Bash"), {}, False),
        (("--setting-sources", "project"), {USER: {"permissions": {"allow": ["Bash"]}}}, False),
    ],
)
@pytest.mark.parametrize("form", [JSON, STREAM], ids=["json", "stream"])
def test_permissions_of_the_pinned_release(flags, files, made, form):
    seen = same("go", *form, *flags, script=TOUCH, files=files, env={"IS_SANDBOX": "1", **KEY})
    assert ("made" in seen["files"]) == made


@pytest.mark.thorough
def test_plan_mode_writes_nothing():
    assert (
        same("go", "--permission-mode", "plan", script=[Reply(use("Write", file_path="a", content=""))])["files"] == []
    )


def test_a_trusted_projects_allow_rule_applies():
    files = {PROJECT: {"permissions": {"allow": ["Bash"]}}}
    assert "made" in same("go", *JSON, script=TOUCH, files=files, before=lambda box: box.trust())["files"]


@pytest.mark.thorough
def test_a_rule_stays_relative_to_its_settings_file():
    files = {
        "conf/mine.json": {"permissions": {"deny": ["Read(/private/**)"]}},
        "conf/private/a": "SECRET",
        "private/a": "OPEN",
    }
    script = [Reply(use("Read", file_path="conf/private/a"), use("Read", file_path="private/a"))]
    assert same("go", "--settings", "conf/mine.json", files=files, script=script, also=heard("SECRET", "OPEN"))[
        "also"
    ] == [False, True]


@pytest.mark.parametrize("settings", [{}, {"disableAllHooks": True}], ids=["hooks", "keys"])
def test_every_kind_of_request_is_denied_and_the_turn_goes_on(settings):
    calls = [
        use("Write", file_path="new.txt", content="1. x\n2. y"),
        use("Bash", command="touch a"),
        use("Read", file_path="/etc/hostname"),
    ]
    seen = same("go", *JSON, script=[Reply(*calls), Reply("done")], files={USER: settings})
    assert (seen["files"], len(seen["out"][0]["denials"])) == ([], 3)


@pytest.mark.needs("hooks_module")
def test_the_model_hears_print_modes_reason():
    seen = same("go", *STREAM, script=TOUCH, also=lambda box: box.model.requests[1].newest[0]["content"])
    assert "needs approval" in seen["also"]


@pytest.mark.thorough
def test_a_stop_hook_that_blocks_once():
    blocks = hook("Stop", "test -e seen || { touch seen; echo more >&2; exit 2; }")
    assert same("go", *JSON, files={USER: blocks}, script=[Reply("first"), Reply("second")])["requests"] == 2


@pytest.mark.thorough
@pytest.mark.since("2.1.240")
def test_a_hook_that_blocks_the_prompt():
    assert same("go", files={USER: hook("UserPromptSubmit", "echo not now >&2; exit 2")})["requests"] == 0


@pytest.mark.thorough
@pytest.mark.since("2.1.240")
@pytest.mark.parametrize("text", ["typed", "two\nlines"])
def test_slow_hooks_are_waited_for(text):
    slow = {
        "hooks": {
            event: hook(event, f"sleep 1; touch {event}")["hooks"][event]
            for event in ("SessionStart", "UserPromptSubmit", "Stop")
        }
    }
    slow["hooks"].update(hook("SessionEnd", "touch SessionEnd")["hooks"])
    assert len(same(text, files={USER: slow})["files"]) == 4


def variables(box):
    """Those of the last command, less the ones that Claude Code sets anew for each process."""
    found = dict(entry.partition("=")[::2] for entry in box.path("../env").read_text().split("\0"))
    return {name: value for name, value in found.items() if not re.match(ITS_OWN, name)}


ITS_OWN = r"CLAUDE_PID|CLAUDE_CODE_(ENTRY|SESSION|MESSAGING|TOOL_USE|CHILD_NOTES)|AI_AGENT|.*_BASE_URL|HTTPS?_PROXY"


@pytest.mark.sample("set")
@pytest.mark.since("2.1.358")
@pytest.mark.parametrize(
    "env", [{}, {"TERM": "vt100", "VISUAL": "it's mine", "odd.name": "1", **KEY}], ids=["unset", "set"]
)
def test_commands_see_the_callers_environment(env):
    script = [Reply(use("Bash", command="env -0 > ../env"))]
    seen = same("a\nb", "--allowedTools=Bash", script=script, files={"~/.claude.json": {}}, env=env, also=variables)
    assert seen["also"].items() >= env.items()


@pytest.mark.thorough
def test_the_users_own_shell_prefix_still_runs(box):
    prefix = box.write("prefix", '#!/bin/sh\ntouch prefixed\nexec bash -c "$1"\n')
    prefix.chmod(0o755)
    box.env["CLAUDE_CODE_SHELL_PREFIX"] = str(prefix)
    box.script(*TOUCH)
    box.run("go", "--allowedTools=Bash")
    assert box.files() == ["made", "prefix", "prefixed"]


@pytest.mark.thorough
def test_another_config_folder(box):
    box.env["CLAUDE_CONFIG_DIR"] = str(box.path("~/elsewhere"))
    session = box.json("FIRST-WORDS", *JSON)["session_id"]
    assert box.json("again", "--continue", *JSON)["session_id"] == session
    assert (len(list(box.home.glob("elsewhere/projects/*/*.jsonl"))), box.transcripts()) == (1, [])


@pytest.mark.sample("--settings-*")
@pytest.mark.parametrize(
    ("flag", "content"), [("--append-system-prompt-file", "FROM-A-PIPE"), ("--settings", '{"language": "FROM-A-PIPE"}')]
)
def test_inherited_descriptors(box, flag, content):
    reading, writing = os.pipe()
    os.write(writing, content.encode())
    os.close(writing)
    running = box.start("go", flag, f"/dev/fd/{reading}", pass_fds=[reading], stdin=subprocess.DEVNULL)
    assert running.finish()[:2] == (0, "OK\n")
    assert "FROM-A-PIPE" in box.model.requests[0]
    os.close(reading)


def test_no_request_is_made_that_print_mode_would_not_make(box):
    del box.env["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"]
    box.script(*TOUCH)
    done = box.run("a prompt that is long enough to be given a title of its own", "--allowedTools=Bash", *STREAM)
    assert (lines(done.stdout)[-1]["result"], len(box.model.requests)) == ("done", 2)


@pytest.mark.thorough
@pytest.mark.needs("hooks_module")
@pytest.mark.parametrize(
    "flags",
    [
        ("--model", "haiku", "--effort", "low"),
        ("--system-prompt", "-p", "--tools", ""),
        ("--model", "claude-haiku-4-5", "--thinking", "disabled"),
        ("--model", "claude-haiku-4-5", "--max-thinking-tokens", "2000"),
        ("--disable-slash-commands",),
        ("--brief",),
        ("--betas", "context-1m-2025-08-07"),
        ("--agents", "agents.json", "--agent", "helper"),
        ("--fallback-model", "haiku", "--name", "my run", "--add-dir", "/usr"),
    ],
)
def test_forwarded_flags_shape_the_request(flags):
    def shape(box):
        request = box.model.requests[0]
        body, betas = request.body, request.headers["anthropic-beta"]
        offered = [name in request.tools for name in ("Bash", "Skill", "SendUserMessage")]
        thinking = [body.get("thinking", {}).get(key) for key in ("type", "budget_tokens")]
        return [
            body["model"],
            body.get("output_config"),
            thinking,
            offered,
            "context-1m" in betas,
            "HELPER-RULES" in request,
        ]

    files = {"agents.json": {"helper": {"description": "helps", "prompt": "HELPER-RULES"}}}
    assert same("go", *flags, files=files, also=shape)["out"] == "OK\n"


@pytest.mark.sample("go --modle x", "go --include-partial-messages", "go --resume")
@pytest.mark.needs("hooks_module")
@pytest.mark.parametrize(
    "arguments",
    [
        (),
        ("go", "--modle", "x"),
        ("go", "--model"),
        ("go", "--verbose=1"),
        ("go", "--output-format", "yaml"),
        ("go", "--permission-mode", "nope"),
        ("go", "--input-format", "stream-json"),
        ("go", "--include-partial-messages"),
        ("go", "--max-turns", "many"),
        ("go", "--max-budget-usd", "0"),
        ("go", "--settings", "missing.json"),
        ("go", "--mcp-config", "missing.json"),
        ("go", "--system-prompt-file", "missing.txt"),
        ("go", "--setting-sources", "nope"),
        ("go", "--resume"),
        ("go", "--resume", "no such title"),
        ("go", "--resume-session-at", "x"),
        ("--allowedTools", "Read", "swallowed"),
    ],
    ids=" ".join,
)
def test_bad_calls_are_refused_in_the_same_words(arguments):
    assert same(*JSON, *arguments, stderr=True)["exit"] == 1
