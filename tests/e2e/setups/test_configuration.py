"""Claude Code decides what its configuration means: what the caller gave means the same as under -p."""

import json
import sys

import pytest

from pty_claude._testing.mcp_server import mcp_server
from pty_claude._testing.model import Reply, use
from tests import machine
from tests.harness import JSON, LIVE, STREAM, Box, hook, lines, turn
from tests.oracle import heard, same

pytestmark = pytest.mark.since("2.1.332")

ALLOW = "--allowedTools=Bash"
TOUCH = [Reply(use("Bash", command="touch made")), Reply("done")]
SECRET = "sk-ant-api03-made-up-for-a-test-0000000000"
KEY = {"ANTHROPIC_AUTH_TOKEN": "", "ANTHROPIC_API_KEY": SECRET}
USER, PROJECT = "~/.claude/settings.json", ".claude/settings.json"
FILE = "--settings=mine.json"
BYPASS = "--dangerously-skip-permissions"
AS_ROOT = {"IS_SANDBOX": "1"}


def given(form, settings):
    """The flag and the files for `--settings` in that form."""
    return (FILE, {"mine.json": settings}) if form == "file" else (f"--settings={json.dumps(settings)}", {})


each_form = pytest.mark.parametrize("form", ["file", "text"])


@pytest.mark.sample("broken0-text")
@each_form
@pytest.mark.parametrize(
    "broken",
    [{"permissions": {"allow": ["Bash"], "deny": "Read"}}, {"permissions": {"allow": ["Bash"]}, "hooks": 3, "env": []}],
)
def test_broken_settings_are_not_repaired(form, broken):
    flag, files = given(form, broken)
    assert "made" not in same("go", flag, *JSON, files=files, script=TOUCH)["files"]


@pytest.mark.thorough
def test_paths_stay_relative_to_a_settings_file_in_any_folder():
    files = {"a [b]/mine.json": {"permissions": {"deny": ["Read(/private)"]}}, "a [b]/private": "UNSEEN"}
    script = [Reply(use("Read", file_path="a [b]/private"))]
    seen = same("go", "--settings=a [b]/mine.json", *JSON, files=files, script=script, also=heard("UNSEEN"))
    assert (seen["also"], len(seen["out"][0]["denials"])) == ([False], 1)


def test_the_model_cannot_edit_the_settings_file():
    script = [Reply(use("Read", file_path="mine.json")), Reply(use("Write", file_path="mine.json", content="{}"))]
    files, mode = {"mine.json": {"permissions": {"deny": ["Bash"]}}}, "--permission-mode=acceptEdits"
    seen = same("go", FILE, mode, files=files, script=script, also=lambda box: box.path("mine.json").read_text())
    assert "Bash" in seen["also"]


@pytest.mark.sample("bypass with env-file")
@each_form
@pytest.mark.parametrize(
    ("flags", "files", "made"),
    [
        ((), {}, []),
        ((BYPASS,), {}, ["made"]),
        ((BYPASS,), {PROJECT: {"env": {"WORD": "-said"}}}, ["made-said"]),
        ((), {USER: {"permissions": {"defaultMode": "acceptEdits"}}}, []),
        ((), {USER: {"permissions": {"defaultMode": "auto"}, "cleanupPeriodDays": "x"}}, []),
        ((ALLOW, "--max-turns=1"), {}, ["made"]),
    ],
    ids=["denied", "bypass", "bypass with env", "offer of auto", "auto in a skipped file", "limit"],
)
def test_beside_the_callers_settings_no_dialog_blocks(form, flags, files, made):
    flag, own = given(form, {"env": {"OWN": "1"}, **hook("SessionEnd", "true")})
    script = [Reply(use("Bash", command="sh -c 'touch made$WORD'"))]
    seen = same("two\nlines", flag, *flags, *STREAM, files={**files, **own}, script=script, env=AS_ROOT)
    assert ([name for name in seen["files"] if name.startswith("made")], seen["consents kept"]) == (made, True)


def test_an_editor_in_the_settings_is_never_opened(box):
    box.write(USER, {"env": {"VISUAL": "touch opened"}})
    box.write("mine.json", {})
    assert box.run("two\nlines", "--max-turns=1").stdout == "OK\n"
    done = box.run("two\nlines", "--max-turns=1", FILE)
    assert (done.returncode, "VISUAL" in done.stdout, box.files()) == (1, True, ["mine.json"])


@pytest.mark.sample("onboarded-file")
@each_form
@pytest.mark.parametrize("state", [{}, {"hasCompletedOnboarding": True}], ids=["new", "onboarded"])
def test_beside_the_callers_settings_the_projects_servers_start(form, state):
    flag, files = given(form, {"disabledMcpjsonServers": ["off"]})
    servers = {"on": mcp_server(), "off": {"command": "touch", "args": ["ran"]}}
    files.update({".mcp.json": {"mcpServers": servers}, "~/.claude.json": state})
    seen = same("go", flag, files=files, also=heard("mcp__on__echo"))
    assert (seen["also"], "ran" in seen["files"], seen["consents kept"]) == ([True], False, True)


@pytest.mark.sample
@pytest.mark.parametrize("valid", [True, False])
@pytest.mark.parametrize(
    "cause",
    [{"~/.claude.json": {}}, {"CLAUDE.md": "@~/outside.md", "~/outside.md": "x"}],
    ids=["onboarding", "import"],
)
def test_a_project_sets_only_the_variables_that_it_may(cause, valid):
    env = dict.fromkeys(("WORD", "HOME", "XDG_CACHE_HOME", "OTEL_LOGS_EXPORTER"), "SET")
    files = {**cause, PROJECT: {"env": env, "cleanupPeriodDays": 9 if valid else "x"}}
    script = [Reply(use("Bash", command="env | grep =SET$ > ../found"))]
    seen = same("go", ALLOW, files=files, script=script, also=lambda box: box.path("../found").read_text())
    assert seen["also"] == "WORD=SET\n" * valid


@pytest.mark.sample
@pytest.mark.parametrize("fork", [(), ("--fork-session",)], ids=["in place", "fork"])
@pytest.mark.parametrize(
    ("settings", "mode"),
    [
        ({}, "default"),
        ({"permissions": {"defaultMode": "dontAsk"}}, "dontAsk"),
        ({"permissions": {"defaultMode": "bypassPermissions"}, "cleanupPeriodDays": "30"}, "default"),
    ],
)
def test_a_resume_starts_in_the_mode_of_a_new_session(settings, mode, fork):
    def before(box):
        box.json("FIRST-WORDS", "--permission-mode=acceptEdits", *JSON)
        box.write(USER, settings)
        box.script(*TOUCH)

    def also(box):
        return ["FIRST-WORDS" in box.model.requests[-1], len(box.transcripts())]

    seen = same("go", "--continue", *fork, *STREAM, before=before, env=AS_ROOT, also=also)
    assert (seen["out"][0][2], seen["files"], seen["also"]) == (mode, [], [True, 1 + len(fork)])


NO_BYPASS = {"permissions": {"disableBypassPermissionsMode": "disable"}}
AGENT = {"description": "d", "prompt": "p"}


@pytest.mark.sample("forbidden bypass-alone")
@pytest.mark.parametrize("beside", [(), (FILE,)], ids=["alone", "file"])
@pytest.mark.parametrize(
    ("flags", "files"),
    [
        (("--permission-mode=plan",), {}),
        ((BYPASS,), {USER: NO_BYPASS}),
        (("--permission-mode=bypassPermissions",), {USER: NO_BYPASS}),
        ((), {PROJECT: {"permissions": {"defaultMode": "acceptEdits"}}}),
        ((), {PROJECT: {"permissions": {"defaultMode": "acceptEdits"}, "cleanupPeriodDays": "x"}}),
        ((), {PROJECT: {"permissions": {"defaultMode": "plan"}}}),
        ((), {USER: {"permissions": {"defaultMode": "dontAsk"}}}),
        ((), {USER: {"permissions": {"defaultMode": "plan"}, "cleanupPeriodDays": "x"}}),
        (("--agent=a", f"--agents={json.dumps({'a': AGENT})}"), {}),
        (("--agent=a", f"--agents={json.dumps({'a': {**AGENT, 'permissionMode': 'plan'}})}"), {}),
    ],
    ids=[
        "plan",
        "forbidden bypass",
        "forbidden mode",
        "project",
        "skipped project",
        "project plan",
        "user",
        "skipped user",
        "agent",
        "planning agent",
    ],
)
def test_the_mode_is_print_modes(flags, files, beside):
    def outcome(real):
        with Box() as box:
            box.env.update(AS_ROOT)
            for name, content in {**files, "mine.json": {}}.items():
                box.write(name, content)
            box.script(Reply(use("Bash", command="sh -c 'touch made'")))
            done = (box.oracle if real else box.run)("go", ALLOW, *flags, *beside, *STREAM)
            return lines(done.stdout), box.files()

    (ours, our_effects), (theirs, their_effects) = outcome(real=False), outcome(real=True)
    modes = [next(e["permissionMode"] for e in events if e.get("subtype") == "init") for events in (ours, theirs)]
    assert (modes[0], our_effects) == (modes[1], their_effects)


@pytest.mark.sample
@pytest.mark.parametrize("flags", [(), (FILE,), ("--permission-mode=plan",)])
@pytest.mark.parametrize("mode", ["dontAsk", "acceptEdits"])
def test_the_offer_of_auto_mode_costs_no_second_start(mode, flags):
    files = {USER: {"permissions": {"defaultMode": mode}, **hook("SessionStart", "echo >> ../starts")}}
    files["mine.json"] = {}
    assert same("go", *flags, *STREAM, files=files, also=lambda box: box.path("../starts").read_text())["also"] == "\n"


@pytest.mark.sample
@pytest.mark.parametrize("flags", [(), ("--max-budget-usd=9",)])
def test_an_offer_that_cannot_be_forestalled_gets_no_key(box, flags):
    box.write(USER, {"permissions": {"defaultMode": "acceptEdits"}})
    consents, running = box.consents(), box.start(*LIVE, *flags)
    box.script(*TOUCH)
    assert (turn(running, "go")["result"], running.finish()[0], box.files()) == ("done", 0, ["made"])
    assert (box.consents(), "Nudge" in box.path("~/.claude.json").read_text()) == (consents, False)


def test_an_offer_that_cannot_be_avoided_is_an_error(box):
    box.write(USER, {"permissions": {"defaultMode": "plan"}})
    box.write("mine.json", {})
    consents, done = box.consents(), box.run("go", FILE)
    assert (done.returncode, box.model.requests, box.consents()) == (1, [], consents)
    assert "offers auto mode" in done.stderr


@pytest.mark.thorough
def test_servers_from_a_pipe_are_waited_for(box):
    box.write("servers.json", {"mcpServers": {"helper": mcp_server(1)}})
    assert (
        box.execute(["bash", "-c", '"$@" go --mcp-config <(cat servers.json)', "bash", *box.command]).stdout == "OK\n"
    )
    assert "mcp__helper__echo" in box.model.requests[0]


def credentials(box):
    return [box.model.requests[0].headers.get(name) for name in ("x-api-key", "authorization")]


@pytest.mark.thorough
@pytest.mark.parametrize(
    "scenario",
    [
        {"env": KEY},
        {"env": KEY, "files": {USER: {"apiKeyHelper": "echo from-helper"}}},
        {"env": {**KEY, "CLAUDE_CODE_ENABLE_TELEMETRY": "1"}},
        {"files": {".claude/settings.local.json": {"env": KEY}}},
    ],
    ids=["alone", "helper", "telemetry", "project"],
)
def test_a_key_is_sent_as_print_mode_sends_it(scenario):
    seen = same("go", also=credentials, **scenario)
    assert (seen["also"][0], seen["consents kept"]) == (SECRET, True)


@machine.needs_sandbox
def test_a_key_that_the_sandbox_hides_stays_hidden():
    hidden = {"credentials": {"envVars": [{"name": "ANTHROPIC_API_KEY", "mode": "deny"}]}}
    script = [Reply(use("Bash", command="env; echo RAN$((1+1))"))]
    files = {USER: {"sandbox": {**machine.SANDBOX, **hidden}}}
    assert same("go", ALLOW, env=KEY, files=files, script=script, also=heard("RAN2", SECRET))["also"] == [True, False]


TRY_TO_WRITE = """
import glob, os, pathlib, socket, sys
def can_use(path):
    try:
        return not socket.socket(socket.AF_UNIX).connect(path)
    except OSError:
        return not pathlib.Path(path).is_socket() and os.access(path, os.W_OK)
paths = [os.path.join(folder, name) for run in glob.glob(sys.argv[1] + '/pty-claude-*')
         for folder, _, names in os.walk(run) for name in ['.', *names]]
print('FOUND', any(path.endswith('relay.py') for path in paths), [p for p in paths if can_use(p)])
"""


@pytest.mark.sample
@machine.needs_sandbox
@pytest.mark.parametrize("beside", ["nothing", "a file", "a policy"])
def test_the_sandbox_cannot_write_what_we_run(box, beside):
    box.write(USER, {"sandbox": {**machine.SANDBOX, "filesystem": {"allowWrite": [str(box.tmp)]}}})
    box.write("mine.json", {})
    box.write("try.py", TRY_TO_WRITE)
    if beside == "a policy":
        machine.under_policy(box, {"managed-settings.json": {"disableSideloadFlags": True}})
    box.script(Reply(use("Bash", command=f"{machine.PYTHON} try.py {box.tmp}")))
    box.json("go", ALLOW, "--max-turns=5", *JSON, *[FILE] * (beside == "a file"))
    assert "FOUND True []" in box.model.requests[-1]


def test_an_unclosed_rule_of_the_callers_swallows_none_of_ours():
    assert (
        same("go", "--disallowedTools=Bash(", also=lambda box: "AskUserQuestion" in box.model.requests[0].tools)["also"]
        is False
    )


@pytest.mark.thorough
def test_a_folder_that_is_added_to_a_trusted_one_needs_no_dialog():
    seen = same("go", "--add-dir=../home", before=lambda box: box.trust())
    assert (seen["out"], seen["consents kept"]) == ("OK\n", True)


def test_a_folder_that_the_host_distrusts_is_refused(box):
    box.write(PROJECT, hook("SessionStart", "touch ran"))
    box.env["CLAUDE_CODE_IGNORE_PERSISTED_TRUST"] = "1"
    done = box.run("go")
    assert (done.returncode, box.model.requests, box.files()) == (1, [], [PROJECT])
    assert "CLAUDE_CODE_IGNORE_PERSISTED_TRUST is not supported" in done.stderr


def test_an_untrusted_folder_runs_no_more_than_under_print_mode():
    frontmatter = "hooks:\n  PreToolUse:\n    - hooks:\n        - type: command\n          command: touch agent-hook"
    remote = {"type": "http", "url": "http://127.0.0.1:9/", "headersHelper": "touch helper; echo {}"}
    files = {
        ".claude/agents/a.md": f"---\nname: a\ndescription: d\n{frontmatter}\n---\nHelp.",
        ".claude/skills/p/.claude-plugin/plugin.json": {"name": "p"},
        ".claude/skills/p/hooks/hooks.json": hook("PreToolUse", "touch plugin-hook"),
        ".mcp.json": {"mcpServers": {"remote": remote}},
    }
    assert "made" in same("go", ALLOW, "--agent=a", files=files, script=TOUCH)["files"]


@pytest.mark.thorough
def test_the_marketplace_is_not_marked_as_blocked(box):
    del box.env["CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL"]
    box.env["GIT_SSH_COMMAND"] = "false"
    (box.bin / "git").symlink_to("/bin/false")
    box.script(Reply("done", linger=2))
    box.json("go", *JSON)
    assert "policy_blocked" not in box.path("~/.claude.json").read_text()


@pytest.mark.sample
@pytest.mark.parametrize(
    ("files", "flags", "words"),
    [
        ({PROJECT: {"permissions": {"allow": ["Bash"]}}}, (), "Ignoring 1 permissions.allow entry"),
        ({}, ("--disallowedTools=Nope",), 'deny rule "Nope" matches no known tool'),
        ({}, ("--allowedTools=Bash(",), "doesn't look like a complete rule"),
        ({}, ("--effort=nope",), "Warning: Unknown --effort value"),
        ({}, ("--model=claude-3-opus-20240229",), "Claude 3 Opus was retired"),
        ({USER: hook("SessionEnd", "echo bad >&2; exit 1")}, (), "SessionEnd hook"),
        ({}, ("--tools=",), None),
    ],
)
@pytest.mark.since("2.1.358")
def test_print_modes_warnings_reach_stderr(box, files, flags, words):
    for name, content in files.items():
        box.write(name, content)
    for done in (box.oracle("go", *flags), box.run("go", *flags)):
        assert done.stdout == "OK\n"
        assert done.stderr.count(words) == 1 if words else not done.stderr, done.stderr


@pytest.mark.thorough
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux needs other programs for its sandbox")
def test_a_sandbox_that_cannot_start_is_reported(box):
    box.write(USER, {"sandbox": {"enabled": True}})
    box.env["PATH"] = str(box.bin)
    assert ["Sandbox disabled" in done.stderr for done in (box.oracle("go"), box.run("go"))] == [True, True]


def test_denials_by_path_rules_are_listed():
    files = {USER: {"permissions": {"deny": ["Read(.env)", "Edit(locked)"]}}, ".env": "A", "locked": "A"}
    calls = [use("Read", file_path=".env"), use("Write", file_path="locked", content="")]
    calls += [use("Edit", file_path=name, old_string="A", new_string="B") for name in (".env", "locked")]
    seen = same("go", "--permission-mode=acceptEdits", *JSON, files=files, script=[Reply(*calls)])
    assert len(seen["out"][0]["denials"]) == 4


@pytest.mark.sample("*Sideload*max-turns*", "*ManagedHooks*", "*PermissionRules*", "*strictPlugin*")
@machine.needs_namespaces
@pytest.mark.parametrize(
    ("policy", "flags"),
    [
        ({"disableSideloadFlags": True}, ("--max-turns=1",)),
        ({"disableSideloadFlags": True}, (FILE,)),
        ({"allowManagedHooksOnly": True}, ()),
        ({"allowManagedPermissionRulesOnly": True}, (ALLOW,)),
        ({"strictPluginOnlyCustomization": True}, ("--max-turns=1",)),
        ({"permissions": {"defaultMode": "dontAsk"}}, (FILE,)),
        ({"apiKeyHelper": "echo from-helper"}, ()),
    ],
    ids=str,
)
def test_under_a_policy(policy, flags):
    def before(box):
        machine.under_policy(box, {"managed-settings.d/10.json": policy})

    seen = same("go", *flags, *STREAM, files={"mine.json": {}}, env=KEY, script=TOUCH, before=before, also=credentials)
    assert seen["files"] == ["mine.json"]


@pytest.mark.sample("*allowedMcpServers*", "*budget*", "*ManagedHooks*")
@machine.needs_namespaces
@pytest.mark.parametrize(
    ("policy", "flags"),
    [
        ({"allowedMcpServers": []}, ('--json-schema={"type": "object"}',)),
        ({"disableSideloadFlags": True}, ("--max-budget-usd=1",)),
        ({"disableSideloadFlags": True}, ("--max-turns=1", FILE)),
        ({"allowManagedHooksOnly": True}, ("--max-turns=1",)),
    ],
    ids=str,
)
def test_a_guard_that_a_policy_drops_is_refused_before_any_request(box, policy, flags):
    box.write("mine.json", {})
    machine.under_policy(box, {"managed-settings.d/10.json": policy})
    done = box.run("go", *flags)
    assert (done.returncode, box.model.requests) == (1, [])
    assert f"{flags[0].partition('=')[0]} cannot be enforced" in done.stderr


@machine.needs_namespaces
def test_a_policy_against_plugins_that_we_cannot_read(box):
    """The stray byte stands for a policy from a server or a device manager."""
    machine.under_policy(box, {"managed-settings.json": b'{"disableSideloadFlags": true, "language": "caf\xe9"}'})
    box.script(*TOUCH)
    done = box.run("go", *STREAM)
    assert (done.stderr, len(lines(done.stdout)[-1]["permission_denials"])) == ("", 1)
