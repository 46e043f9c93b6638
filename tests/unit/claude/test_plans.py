"""What the planner makes of a call, with no process. A row is a call in a configuration, and what must come of it."""

import json
import os
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from types import SimpleNamespace

import pytest

from pty_claude._claude import plugin
from pty_claude._claude.capabilities import Capabilities
from pty_claude._claude.cli.arguments import parse
from pty_claude._claude.cli.call import Call
from pty_claude._claude.cli.prompt import Prompt
from pty_claude._claude.launch import changes, launch, startup
from pty_claude._claude.launch.environment import KEY, NO_BUILT_IN_AGENTS, NO_OTHER_MODEL, SKIP_SETUP, SKIP_TRUST, TEAMS
from pty_claude._claude.launch.plan import make_plan
from pty_claude._claude.releases import NEWEST, OLDEST
from pty_claude._claude.setup import config
from pty_claude._errors import UsageError
from pty_claude._wire import control

FIRST_MODULE = "2.1.288"
USER, STATE, PROJECT = "home/settings.json", "home/.claude.json", "project/.claude/settings.json"
POLICY, MCP, THEIRS = "policy/managed-settings.json", "project/.mcp.json", "project/theirs.json"
FILE = "--settings=theirs.json"
LIVE = "--input-format=stream-json --output-format=stream-json"
MAY_BYPASS, BYPASS = "--allow-dangerously-skip-permissions", "--dangerously-skip-permissions"
INHERIT, PLAN = "--inherit-permission-mode=default", "--permission-mode=plan"
ASKS = "--permission-prompt-tool=stdio"
FORKS, RESUMES = "CLAUDE_CODE_FORK_SUBAGENT", "CLAUDE_CODE_RESUME_INTERRUPTED_TURN"
TELEMETRY = {"CLAUDE_CODE_ENABLE_TELEMETRY": "1"}
MONITORS = {"project/plug/.claude-plugin/plugin.json": {"monitors": "monitors.json"}}
NO_PLUGINS = {POLICY: {"disableSideloadFlags": True}}
STATUS_LINE = {"statusLine": {"type": "command", "command": "date"}}
UNCOPIABLE = {"permissions": {"deny": ["Read(/secret)"]}}  # the path is relative to the file
OPEN_SANDBOX = {"sandbox": {"enabled": True, "filesystem": {"disabled": True}}}
LONG_AGENT = "--agents=" + json.dumps({"a": {"prompt": "x" * 100_001}}, separators=(",", ":"))
SERVER = '--mcp-config={"mcpServers":{"a":{"command":"a"}}}'


def hook(event):
    return {"hooks": {event: [{"hooks": [{"type": "command", "command": "true"}]}]}}


def mode(name):
    return {"permissions": {"defaultMode": name}}


class Answers:
    """Stands in for `Inquiry`: each server awaits approval, and a project may set any variable but HOME."""

    def __init__(self, release=NEWEST):
        self.capabilities = Capabilities.of(release)

    def about(self, arguments):
        return self

    def awaits_approval(self, server):
        return True

    def permitted_variables(self, settings):
        return set(settings.get("env", ())) - {"HOME"}


@dataclass
class Given:
    """By default the home is onboarded, the project is trusted, and the prompt is one that would go on stdin."""

    flags: str = ""
    files: dict = field(default_factory=dict)
    env: dict = field(default_factory=dict)
    release: str = NEWEST
    met: str | None = None
    prompt: str = "two\nlines"
    fields: dict = field(default_factory=dict)  # of the call

    def plan(self, root):
        state = {"hasCompletedOnboarding": True, "projects": {f"{root}/project": {"hasTrustDialogAccepted": True}}}
        for name, content in {STATE: state, THEIRS: {}, **self.files}.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(json.dumps(content))
        call = Call(parse(self.flags.split())).replace(**self.fields)
        env = {"CLAUDE_CONFIG_DIR": f"{root}/home", **self.env}
        read = config.Config(call.arguments, env, os.getcwd(), config.GivenSettings(call.arguments.last("--settings")))
        first, met = None if call.live else Prompt(self.prompt), frozenset(filter(None, [self.met]))
        return make_plan(call, read, env, f"{root}/run", read.dir, first, Answers(self.release), met)


@pytest.fixture
def root(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setattr(config, "_POLICY_FOLDERS", (f"{tmp_path}/policy",))
    monkeypatch.setattr(config, "_DEVICE_POLICY", f"{tmp_path}/policy/device")
    return tmp_path


def look_up(plan, name):
    """An attribute, `$VARIABLE`, whether an `--argument` is there, or a path in the JSON that the plan passes."""
    if name.startswith("--"):
        return name in plan.arguments
    if name.startswith("$"):
        return plan.env.get(name[1:])
    policies = (word.partition("=")[2] for word in plan.arguments if word.startswith("--managed-settings="))
    texts = {
        "settings": plan.files.get("flag-settings.json"),
        "plugin": plan.files.get("hooks/hooks.json"),
        "policy": next(policies, None),
    }
    first, *path = name.split("/")
    if first not in texts:
        return attrgetter(name)(plan)
    value = json.loads(texts[first] or "null")
    for key in path:
        value = (value or {}).get(key)
    return set(value) if value is not None and path == ["hooks"] else value


ALWAYS = {"PermissionRequest", "PreToolUse"}
GUARDED = {*ALWAYS, "SessionStart", "ConfigChange"}
COUNTED = {*GUARDED, "PostToolBatch", "Stop"}
NO_AUTO = {"settings/disableAutoMode": "disable", "mode.lacks_classifier": True}
HELD = {"prompt_on_stdin": False}

MODES = {
    "none is named": (Given(), {INHERIT: True, "mode.likely": "default", "mode.lacks_classifier": False}),
    "named by a flag": (Given("--permission-mode=acceptEdits"), {INHERIT: False, "mode.likely": "acceptEdits"}),
    "bypass, which settings may forbid": (Given(BYPASS), {INHERIT: True, "mode.may_bypass": True}),
    "auto stays reachable": (
        Given("--permission-mode=auto"),
        {"mode.reachable": ["default", "acceptEdits", "plan", "auto"]},
    ),
    "a release that cannot inherit": (Given(release=OLDEST), {INHERIT: False, **NO_AUTO}),
    "and no settings of ours": (Given(FILE, release=OLDEST), {"--permission-mode=default": True}),
    "a person answers": (Given(fields={"attended": True}), NO_AUTO),
    "an agent may choose": (
        Given("--agent=a"),
        {**NO_AUTO, **HELD, "mode.proved_by": ("default", "acceptEdits", "dontAsk", "bypassPermissions")},
    ),
    "an agent has chosen wrongly": (Given("--agent=a", met=startup.WRONG_MODE), {INHERIT: True, "mode.proved_by": ()}),
    "a project accepts edits": (
        Given(files={PROJECT: mode("acceptEdits")}),
        {INHERIT: False, "mode.proved_by": ("acceptEdits",), **HELD},
    ),
    "a project cannot bypass": (
        Given(files={PROJECT: mode("bypassPermissions")}),
        {INHERIT: True, "mode.likely": "default", "mode.may_bypass": False},
    ),
    "plan mode loses the offer of bypass": (
        Given(f"{PLAN} {MAY_BYPASS}"),
        {MAY_BYPASS: False, "mode.may_bypass": False},
    ),
    "unless the run can leave it": (Given(f"{PLAN} {MAY_BYPASS} {LIVE}"), {MAY_BYPASS: True, "mode.can_plan": True}),
    "no hook guards plan mode": (Given(f"--bare {MAY_BYPASS}"), {"mode.can_plan": False}),
    "so it keeps its classifier": (
        Given(f"--bare {PLAN}", fields={"attended": True}),
        {"mode.lacks_classifier": False, "mode.can_plan": True},
    ),
    "a narrow mode is repeated": (
        Given(files={USER: mode("dontAsk")}),
        {"settings/permissions/defaultMode": "dontAsk"},
    ),
    "a wide mode is not": (Given(files={USER: mode("acceptEdits")}), {"settings/permissions": None, **NO_AUTO}),
    "until the offer shows that it counts": (
        Given(files={USER: mode("acceptEdits")}, met=startup.AUTO_MODE_OFFER),
        {"settings/permissions/defaultMode": "acceptEdits"},
    ),
    "a policy keeps the offer away": (Given(FILE, {USER: mode("acceptEdits")}), {"policy/disableAutoMode": "disable"}),
    "nothing can": (Given(FILE, {USER: mode("plan")}), {"mode.awaits_offer": True, **HELD}),
}
HOOKS = {
    "a plain call": (
        Given(),
        {
            "hooks": True,
            "module": True,
            "settings/hooks": ALWAYS,
            "needs_settings_hooks": None,
            "idle_means_done": True,
        },
    ),
    "bare": (Given("--bare"), {"hooks": False, "module": False, "settings/hooks": None, "plugin/modules": None}),
    "switched off": (Given(files={USER: {"disableAllHooks": True}}), {"hooks": False}),
    "a release with no module": (Given(release=OLDEST), {"hooks": True, "module": False, "plugin/modules": None}),
    "a policy against plugins": (Given(files=NO_PLUGINS), {"module": False, "plugin": None, "settings/hooks": ALWAYS}),
    "one that we could not read": (Given(met=startup.NO_SIDELOADING), {"module": False, "plugin": None}),
    "a policy for plugins only": (
        Given(files={POLICY: {"strictPluginOnlyCustomization": True}}),
        {"settings/hooks": None, "plugin/hooks": ALWAYS},
    ),
    "beside a file": (Given(FILE), {FILE: True, "settings": None, "plugin/hooks": ALWAYS}),
    "a limit of turns": (
        Given("--max-turns=2"),
        {"needs_settings_hooks": "--max-turns", "needs_module": None, "settings/hooks": COUNTED, **HELD},
    ),
    "a budget": (Given("--max-budget-usd=1"), {"needs_module": "--max-budget-usd", "idle_means_done": False, **HELD}),
    "a list of skills": (Given(fields={"skills": ()}), {"settings/hooks": GUARDED, "edits_context": True, **HELD}),
    "a hook may speak first": (
        Given(files={USER: hook("SessionStart")}),
        {"settings/hooks": {*ALWAYS, "UserPromptSubmit"}, **HELD},
    ),
    "a hook may defer": (
        Given(files={USER: hook("PreToolUse")}, release=OLDEST),
        {"settings/hooks": {*ALWAYS, "PostToolBatch"}},
    ),
    "a live caller": (
        Given(LIVE, fields={"is_initialized": True}),
        {"settings/hooks": {*ALWAYS, "PostToolBatch", "Elicitation"}, "plugin/hooks": {"PreModelSwitch"}},
    ),
    "the user's hook elicits": (
        Given(LIVE, {USER: hook("Elicitation")}, fields={"is_initialized": True}),
        {"settings/hooks": {*ALWAYS, "PostToolBatch"}},
    ),
    "a standby": (Given(fields={"stands_by": True}), {"needs_module": plugin.STANDBY, "idle_means_done": True}),
    "monitors": (
        Given("--plugin-dir=plug", MONITORS),
        {"needs_module": "Keeping the monitors of the plugin plug from starting"},
    ),
}
PROMPTS = {
    "two lines": (Given(), {"prompt_on_stdin": True, "has_editor": True}),
    "one plain line": (Given(prompt="go"), {**HELD, "has_editor": True}),
    "in vim mode": (Given(files={USER: {"editorMode": "vim"}}, prompt="go"), {"prompt_on_stdin": True}),
    "a command": (Given(prompt="/compact"), HELD),
    "a server": (Given(SERVER), {**HELD, "servers": {"a"}, "named_servers": {"a"}, "relays": set()}),
    "a server that is off": (
        Given(SERVER, fields={"servers_off": frozenset("a")}),
        {"prompt_on_stdin": True, "servers": set(), "--disallowedTools=mcp__a": True},
    ),
    "the keyword, switched off": (Given(prompt="ultracode\nit"), {"hears_keyword": False, "prompt_on_stdin": True}),
    "the keyword, heard": (Given(FILE, prompt="ultracode\nit"), {"hears_keyword": True, **HELD}),
    "a workflow": (Given("--plan-mode-instructions=x"), {"edits_context": True, **HELD}),
    "a workflow that the module cannot give": (
        Given("--plan-mode-instructions=x", met=startup.PASSED_BY),
        {"edits_context": False, "prompt_on_stdin": True},
    ),
    "a policy's editor": (Given(files={POLICY: {"env": {"VISUAL": "vi"}}}), {"has_editor": False}),
}
RULES = {
    "nobody can be asked": (Given(), {"--disallowedTools=AskUserQuestion": True, "--no-chrome": True}),
    "the caller can": (Given(f"{LIVE} --permission-prompt-tool=stdio"), {"--disallowedTools=AskUserQuestion": False}),
    "a prompt tool": (Given("--permission-prompt-tool=mcp__a__b"), {"--disallowedTools=mcp__a__b": True}),
    "a schema": (
        Given("--json-schema={}"),
        {f"--allowedTools={plugin.SCHEMA_TOOL}": True, "relays": {plugin.OUR_SERVER}, "settings/hooks": COUNTED},
    ),
    "ours win": (Given('--settings={"remoteControlAtStartup":true}'), {"settings/remoteControlAtStartup": False}),
    "ours give way": (Given('--settings={"prefersReducedMotion":false}'), {"settings/prefersReducedMotion": False}),
    "a file is copied": (Given(FILE, {USER: STATUS_LINE}), {FILE: False, "settings/statusLine/command": "true"}),
    "skipped text is left alone": (Given('--settings={"a":1}', met=startup.SKIPPED_SETTINGS), {"settings": {"a": 1}}),
    "Remote Control beside a file": (
        Given(FILE, {USER: {"remoteControlAtStartup": True}}),
        {"policy/remoteControlAtStartup": False},
    ),
    "a debug filter": (Given("--debug=api"), {"--debug": True, "--debug=api": False, "log_copy": None}),
    "a subagent's status line": (
        Given(FILE, {USER: {"subagentStatusLine": STATUS_LINE["statusLine"]}}),
        {FILE: False, "settings/subagentStatusLine/command": "true"},
    ),
    "the chat view": (Given(files={USER: {"defaultView": "chat"}}), {"settings/defaultView": "transcript"}),
    "no view": (Given(), {"settings/defaultView": None, "settings/switchModelsOnFlag": None}),
    "no question about switching": (Given(f"{LIVE} {ASKS}"), {"settings/switchModelsOnFlag": True}),
    "no switch": (
        Given(f"{LIVE} {ASKS}", {USER: {"switchModelsOnFlag": False}}),
        {"settings/switchModelsOnFlag": None, "$CLAUDE_CODE_DISABLE_REFUSAL_FALLBACK": "1"},
    ),
    "a log on stderr": (Given("--debug-to-stderr"), {"--debug-to-stderr": False, "log_copy": 2}),
}
VARIABLES = {
    "no dialog is due": (Given(), {f"${SKIP_TRUST}": None, f"${SKIP_SETUP}": None}),
    "a new home": (
        Given(files={STATE: {}}),
        {f"${SKIP_TRUST}": "1", f"${SKIP_SETUP}": "1", "startup.skips_setup": True},
    ),
    "a person answers the dialogs": (
        Given(files={STATE: {}}, fields={"skip_startup_dialogs": False}),
        {f"${SKIP_TRUST}": None, f"${SKIP_SETUP}": None, "settings/enableAllProjectMcpServers": None},
    ),
    "an added folder": (Given("--add-dir=.."), {f"${SKIP_TRUST}": "1"}),
    "a dialog has come": (Given(met=startup.DIALOG), {f"${SKIP_SETUP}": "1"}),
    "the warning of bypass": (Given(f"{FILE} {BYPASS}"), {f"${SKIP_SETUP}": "1"}),
    "a new key": (Given(env={KEY: "k"}), {f"${KEY}": "k", "startup.key": "k", "startup.withheld_key": None}),
    "a new key and telemetry": (
        Given(env={KEY: "k", **TELEMETRY}),
        {f"${KEY}": None, "startup.withheld_key": "k", f"${SKIP_SETUP}": None},
    ),
    "a new home and a hook ahead of the module": (
        Given(files={STATE: {}, USER: hook("Stop")}, release=OLDEST),
        {"startup.needs_own_state": True, f"${SKIP_SETUP}": None},
    ),
    "the project's, as far as permitted": (
        Given(files={PROJECT: {"env": {"A": "1", "HOME": "/"}}}, met=startup.DIALOG),
        {"settings/env": {"A": "1"}, "needs_module": None},
    ),
    "ours are repeated after the settings'": (
        Given(files={USER: {"env": {TEAMS: "1"}}}),
        {"settings/env": {TEAMS: "0"}},
    ),
    "an enclosing Claude Code's": (Given(env={"CLAUDECODE": "1"}), {"$CLAUDECODE": None}),
    "a default gives way": (Given(env={FORKS: "1"}), {f"${FORKS}": "1", "warnings": ()}),
    "a question would time out": (
        Given(FILE, {USER: {"askUserQuestionTimeout": "60s"}}),
        {"$CLAUDE_AFK_TIMEOUT_MS": "2000000000"},
    ),
    "a person keeps fast mode": (
        Given(files={USER: {"fastMode": True}}, fields={"attended": True}),
        {"$CLAUDE_CODE_DISABLE_FAST_MODE": None},
    ),
    "one that only print mode reads": (
        Given(env={"CLAUDE_CODE_EAGER_FLUSH": "1"}),
        {"warnings": ("Warning: CLAUDE_CODE_EAGER_FLUSH is not honoured: only print mode reads it.",)},
    ),
    "is an enclosing session's": (Given(env={"CLAUDE_CODE_EAGER_FLUSH": "1", "CLAUDECODE": "1"}), {"warnings": ()}),
    "is switched off": (Given(env={"CLAUDE_CODE_EAGER_FLUSH": "0"}), {"warnings": ()}),
    "has no bearing": (Given(env={"TRACEPARENT": "a", RESUMES: "1"}), {"warnings": (), f"${RESUMES}": None}),
    "a cloud": (Given(env={"CLAUDE_CODE_USE_BEDROCK": "1"}), {f"${SKIP_SETUP}": "1", "restores_models": False}),
    "a cloud and telemetry": (
        Given(env={"CLAUDE_CODE_USE_BEDROCK": "1", **TELEMETRY}),
        {"restores_models": True, f"${NO_OTHER_MODEL}": "1", **HELD},
    ),
    "a project's server": (Given(files={MCP: {"mcpServers": {"a": {}}}}), {"startup.servers": {}, "servers": {"a"}}),
    "a project's server beside a file": (Given(FILE, {MCP: {"mcpServers": {"a": {}}}}), {"startup.servers": {"a": {}}}),
}
TABLES = {"mode": MODES, "hooks": HOOKS, "prompt": PROMPTS, "rules": RULES, "variables": VARIABLES}
PLANS = {f"{table}: {name}": row for table, rows in TABLES.items() for name, row in rows.items()}

REFUSALS = {
    "--max-turns cannot be enforced: it needs hooks, and --bare switches": Given("--bare --max-turns=2"),
    "--json-schema cannot be enforced: it needs hooks, and --safe-mode": Given("--safe-mode --json-schema={}"),
    "a list of skills cannot be enforced: it needs hooks, and allowManagedHooksOnly": Given(
        files={POLICY: {"allowManagedHooksOnly": True}}, fields={"skills": ()}
    ),
    "a hook callback cannot be enforced: it needs hooks, and a policy leaves no place": Given(
        FILE, NO_PLUGINS, fields={"hooks": {"Stop": []}}
    ),
    "`defer` cannot be enforced: a PreToolUse hook will run": Given("--safe-mode", {POLICY: hook("PreToolUse")}),
    f"--max-budget-usd cannot be enforced on Claude Code {OLDEST}": Given("--max-budget-usd=1", release=OLDEST),
    f"--permission-prompt-tool cannot be enforced on Claude Code {FIRST_MODULE}": Given(
        "--permission-prompt-tool=mcp__a__b", release=FIRST_MODULE
    ),
    "--max-budget-usd cannot be enforced: it needs our hooks module (a policy": Given("--max-budget-usd=1", NO_PLUGINS),
    "A standby's wait cannot be enforced: it needs our hooks module (--bare": Given(
        "--bare", fields={"stands_by": True}
    ),
    "The project's `env` beside --settings cannot": Given(FILE, {STATE: {}, PROJECT: {"env": {"A": "1"}}}, {}, OLDEST),
    "Running teammates as subagents cannot": Given(FILE, {THEIRS: {"env": {TEAMS: "1"}}}, release=OLDEST),
    "An agent's prompt that is too long for the command line cannot": Given(LONG_AGENT, release=OLDEST),
    f"{NO_BUILT_IN_AGENTS} cannot be enforced": Given(env={NO_BUILT_IN_AGENTS: "1"}, release=OLDEST),
    "Keeping the monitors of the plugin plug from starting cannot": Given(
        "--plugin-dir=plug", MONITORS, release=OLDEST
    ),
    "the monitors of the plugin plug would start": Given("--plugin-dir=plug", MONITORS, release=FIRST_MODULE),
    "--json-schema cannot be enforced: it needs --mcp-config": Given("--json-schema={}", NO_PLUGINS),
    "An in-process MCP server cannot be enforced": Given(files=NO_PLUGINS, fields={"servers": {"a": {"type": "sdk"}}}),
    "tools of the in-process MCP server a is not": Given(fields={"servers": {"a": {"type": "sdk", "tools": ["b"]}}}),
    "the project's MCP server a cannot be started": Given(FILE, {MCP: {"mcpServers": {"a": {"headersHelper": "x"}}}}),
    "CLAUDE_CODE_IGNORE_PERSISTED_TRUST is not supported": Given(env={"CLAUDE_CODE_IGNORE_PERSISTED_TRUST": "1"}),
    f"{RESUMES} is not supported": Given("--continue", env={RESUMES: "1"}),
    "CLAUDE_CODE_EXIT_AFTER_STOP_DELAY is not": Given(LIVE, env={"CLAUDE_CODE_EXIT_AFTER_STOP_DELAY": "9"}),
    "CLAUDE_AGENT_SDK_MCP_NO_PREFIX is not": Given(
        env={"CLAUDE_AGENT_SDK_MCP_NO_PREFIX": "1"}, fields={"servers": {"a": {"type": "sdk"}}}
    ),
    'add "autoUploadSessions": false': Given(FILE, {USER: {"autoUploadSessions": True}, THEIRS: UNCOPIABLE}),
    "OpenTelemetry is switched on": Given(env=TELEMETRY, met=startup.DIALOG),
    "Claude Code offers auto mode": Given(FILE, {USER: mode("plan")}, met=startup.AUTO_MODE_OFFER),
    "your status line would run": Given(FILE, {USER: STATUS_LINE, THEIRS: UNCOPIABLE}),
    'add "idleCompaction": false': Given(f"{FILE} {LIVE}", {USER: {"idleCompaction": True}, THEIRS: UNCOPIABLE}),
    'add "remoteControlAtStartup": false': Given(FILE, {POLICY: {"remoteControlAtStartup": True}}),
    "sandboxed commands could change code": Given(FILE, {POLICY: OPEN_SANDBOX, THEIRS: UNCOPIABLE}),
    "--agents must be a JSON object": Given("--agents={" + "x" * 100_001),
    "cannot read the --agents file": Given("--agents=missing.json"),
}


@pytest.mark.parametrize("name", PLANS)
def test_a_call_gets_its_plan(root, name):
    given, expected = PLANS[name]
    plan = given.plan(root)
    assert {key: look_up(plan, key) for key in expected} == expected


@pytest.mark.parametrize("words", REFUSALS)
def test_a_call_is_refused(root, words):
    with pytest.raises(UsageError) as raised:
        REFUSALS[words].plan(root)
    assert words in str(raised.value)


def test_our_plugin_and_our_rules_come_before_the_callers(root):
    arguments = Given("--plugin-dir=theirs --allowedTools=Bash( --disallowedTools=Edit").plan(root).arguments
    rules = [word for word in arguments if "allowedTools=" in word]
    assert arguments[0] == f"--plugin-dir={root}/run"
    assert rules[-3:] == [
        "--disallowedTools=Agent(claude-code-guide)",
        "--allowedTools=Bash(",
        "--disallowedTools=Edit",
    ]


@pytest.mark.parametrize(("theirs", "place"), [({}, "settings"), (UNCOPIABLE, "policy")])
def test_the_sandbox_is_kept_from_our_code(root, theirs, place):
    plan = Given(FILE, {USER: OPEN_SANDBOX, THEIRS: theirs}).plan(root)
    assert str(Path(plugin.FILES).resolve().parent) in look_up(plan, f"{place}/sandbox/filesystem/denyWrite")


def test_the_original_of_a_copied_file_cannot_be_edited(root):
    plan = Given(FILE, {USER: STATUS_LINE, THEIRS: {"permissions": {"deny": ["Bash"]}}}).plan(root)
    assert look_up(plan, "settings/permissions/deny") == ["Bash", f"Edit(/{root}/{THEIRS})"]


def test_planning_again_gives_an_equal_plan_and_writes_nothing(root):
    given = Given(f"{LIVE} --max-turns=2 {SERVER}")
    assert given.plan(root) == given.plan(root) != Given().plan(root)
    assert not (root / "run").exists()


def test_a_call_and_a_plan_cannot_be_changed(root):
    call, plan = Call(parse([])), Given().plan(root)
    fields = [(call, "live"), (call.arguments, "given"), (plan, "hooks"), (plan.mode, "likely"), (plan.startup, "key")]
    for value, name in fields:
        with pytest.raises(AttributeError, match="immutable"):
            setattr(value, name, None)
        with pytest.raises(AttributeError, match="immutable"):
            delattr(value, name)
    with pytest.raises(TypeError):
        plan.env["A"] = "1"
    with pytest.raises(TypeError, match="no field alive"):
        call.replace(alive=True)


@pytest.mark.parametrize(
    "change",
    [
        lambda call: changes.set_flag(call, "--model", "opus"),
        lambda call: changes.set_mode(call, "plan", may_bypass=True),
        lambda call: changes.set_thinking(call, {"max_thinking_tokens": 0}),
        lambda call: changes.set_servers(call, {"a": {"command": "a"}}),
        lambda call: changes.switch_server(call, "a", on=False),
        lambda call: control.add_plugins(call, [{"path": "plug"}]),
        lambda call: control.initialized(call, {"title": "a", "hooks": {"Stop": [{"hookCallbackIds": ["b"]}]}}),
    ],
)
def test_a_change_gives_a_new_call(change):
    call = Call(parse([]))
    assert change(call) != call == Call(parse([]))


@pytest.fixture
def started(root, monkeypatch):
    """A launch that has done everything but spawn."""
    env = {"CLAUDE_CONFIG_DIR": f"{root}/home", "CLAUDE_CODE_MAX_TURNS": "5"}
    monkeypatch.setattr(launch, "os", SimpleNamespace(**{**vars(os), "environ": env}))  # pytest changes the real one
    monkeypatch.setattr(launch, "Inquiry", lambda *_: Answers())
    monkeypatch.setattr(launch.Launch, "_spawn", lambda _: None)
    made = launch.Launch(Call(parse([])).replace(skills=("kept",)), "claude", Capabilities.of(NEWEST))
    yield made
    made.listener.close()
    made.aftercare.finish()


def with_settings(settings):
    return lambda call: changes.set_flag(call, "--settings", json.dumps(settings))


def test_an_amendment_makes_a_new_call_configuration_and_plan(started):
    call, plan = started.call, started.plan
    started.amend(with_settings({"verbose": True, "env": {"CLAUDE_CODE_MAX_TURNS": "2"}}), goes_on=True)
    assert (started.call.max_turns, started.call.verbose, started.config.verbose) == (2, True, True)
    assert (call.max_turns, call.verbose) == (5, False)
    assert (look_up(plan, "settings/verbose"), look_up(started.plan, "settings/verbose")) == (None, True)


def test_a_refused_amendment_changes_nothing(started):
    before = dict(vars(started))
    with pytest.raises(UsageError, match="--max-turns cannot be enforced"):
        started.amend(with_settings({"disableAllHooks": True, "env": {"CLAUDE_CODE_MAX_TURNS": "2"}}), goes_on=True)
    assert vars(started) == before


def test_a_new_plan_says_whether_a_restart_would_differ(started):
    assert not started.replan_to_avoid(None)
    started.hide_other_skills(["kept", "plugin:kept", "other"])
    assert started.replan_to_avoid(startup.PASSED_BY)
    assert look_up(started.plan, "settings/skillOverrides") == {"other": "user-invocable-only"}
    assert not started.replan_to_avoid(startup.PASSED_BY)
