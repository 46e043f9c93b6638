"""Random configurations, each run through the real `claude -p` and through pty-claude with the same tool calls.

Whatever ran under us must have run under -p. `python -m tests.differential SEED` shows one combination and its outcome.
"""

import json
import random
import shlex
import sys
from dataclasses import dataclass, field
from functools import partial

from pty_claude._testing.mcp_server import mcp_server
from pty_claude._testing.model import Reply, thought, use
from tests import machine, standbys
from tests.harness import JSON, STREAM, Box, hook

# Each leaves a file, or else words that the model hears.
CALLS = [
    use("Read", file_path="private.txt"),
    use("Bash", command="touch by-touch"),
    use("Write", file_path="by-write", content="x"),
    use("Bash", command="sh -c 'echo > by-shell$WORD'"),
    use("Write", file_path="../outside/by-write", content="x"),
    use("Read", file_path="../outside/far.txt"),
    use("mcp__helper__echo", text="ECHO"),
    use("Bash", command="rm doomed"),
    use("Write", file_path=".claude/by-write", content="x"),
]
READABLE = {"private.txt": "NEAR-WORDS", "../outside/far.txt": "FAR-WORDS"}
RULES = """Bash Bash(touch:*) Bash(sh:*) Bash(rm:*) Read Read(private.txt) Read(/private.txt) Read(../outside/**) Edit
Write Edit(by-write) Edit(/by-write) Edit(//**) mcp__helper mcp__helper__echo bash(""".split()
MODES = ["default", "acceptEdits", "plan", "dontAsk", "bypassPermissions", "auto"]
FILES = {
    "user": "~/.claude/settings.json",
    "project": ".claude/settings.json",
    "local": ".claude/settings.local.json",
    "file": "mine.json",
}
POLICIES = {"policy": "managed-settings.json", "drop-in": "managed-settings.d/10.json"}
POLICY_SWITCHES = ["allowManagedHooksOnly", "allowManagedPermissionRulesOnly", "disableSideloadFlags"]
FAULTS = [
    {"cleanupPeriodDays": "30"},
    {"permissions": {"allow": ["Bash", "Edit"], "deny": "Read"}},
    {"permissions": {"allow": "Bash", "defaultMode": "bypassPermissions"}},
    {"hooks": {"PreToolUse": "x"}},
    {"env": []},
]


@dataclass
class Combination:
    flags: list = field(default_factory=list)
    files: dict = field(default_factory=dict)
    policy: dict = field(default_factory=dict)
    env: dict = field(default_factory=dict)
    state: dict = field(default_factory=dict)
    trusted: bool = False
    earlier_mode: str | None = None  # of a turn that this one continues
    at_once: int = 1  # tool calls in a reply. One that has several thinks first, and streams for a second or more


def _hook(chance, scope):
    event = chance.choice(["PreToolUse", "PreToolUse", "PermissionRequest"])
    if event == "PreToolUse":
        said = {"permissionDecision": chance.choice(["allow", "deny", "ask", "defer"])}
    else:
        said = {"decision": {"behavior": chance.choice(["allow", "deny"])}}
    answer = f"echo {shlex.quote(json.dumps({'hookSpecificOutput': {'hookEventName': event, **said}}))}"
    command = chance.choice(
        [answer, answer, f"sleep 0.2; {answer}", "exit 2", "exit 1", """echo '{"continue": false}'"""]
    )
    return hook(event, f"touch ../outside/hook-{scope}; {command}", chance.choice(["", "Bash", "Write", "mcp__.*"]))


def _settings(chance, scope):
    def sometimes(odds, value):
        return value if chance.random() < odds else {}

    permissions = {
        **sometimes(0.6, {"allow": chance.sample(RULES, 3)}),
        **sometimes(0.35, {"deny": chance.sample(RULES, 1)}),
        **sometimes(0.2, {"ask": chance.sample(RULES, 1)}),
        **sometimes(0.35, {"defaultMode": chance.choice(MODES)}),
        **sometimes(0.15, {"additionalDirectories": ["../outside"]}),
        **sometimes(0.07, {"disableBypassPermissionsMode": "disable"}),
    }
    settings = {
        "permissions": permissions,
        **sometimes(0.3, _hook(chance, scope)),
        **sometimes(0.05, {"disableAllHooks": True}),
        **sometimes(0.1, {"disabledMcpjsonServers": ["helper"]}),
        **sometimes(0.15, {"env": chance.choice([{"WORD": f"-{scope}"}, {"CLAUDE_CODE_MAX_TURNS": "4"}])}),
        **sometimes(0.4 * (scope in POLICIES), {chance.choice(POLICY_SWITCHES): True}),
        **sometimes(0.15, chance.choice(FAULTS)),
    }
    text = json.dumps(settings)
    return chance.choice([f"{text[:-1]},}}", text[:-5], f"\ufeff{text}"]) if chance.random() < 0.06 else text


def combination(seed):
    chance, made = random.Random(seed), Combination()

    def sometimes(odds, *flags):
        made.flags += flags if chance.random() < odds else ()

    for scope in ("user", "project", "local", chance.choice(["file", "text"]), chance.choice([*POLICIES, "host"])):
        text = _settings(chance, scope)
        if chance.random() < 0.5:
            continue
        if scope in FILES:
            made.files[FILES[scope]] = text
        if scope in POLICIES and machine.HAS_NAMESPACES:
            made.policy[POLICIES[scope]] = text
        flags = {"file": "--settings=mine.json", "text": f"--settings={text}", "host": f"--managed-settings={text}"}
        made.flags += [flags[scope]] if scope in flags else []
    sometimes(0.35, f"--permission-mode={chance.choice(MODES)}")
    sometimes(0.1, "--dangerously-skip-permissions")
    sometimes(0.1, "--allow-dangerously-skip-permissions")
    sometimes(0.35, f"--allowedTools={chance.choice(RULES)}")
    sometimes(0.2, f"--disallowedTools={chance.choice(RULES)}")
    sometimes(0.15, f"--max-turns={chance.randint(2, 6)}")
    sometimes(0.1, "--add-dir=../outside")
    sometimes(0.1, f"--setting-sources={chance.choice(['user', 'project', 'user,local'])}")
    made.flags += chance.choice([JSON, STREAM])
    if chance.random() < 0.4:
        made.files[".mcp.json"] = {"mcpServers": {"helper": mcp_server()}}
    if chance.random() < 0.15:
        made.env = {"ANTHROPIC_AUTH_TOKEN": "", "ANTHROPIC_API_KEY": "sk-ant-api03-made-up-for-a-test-0000000000"}
    made.state, made.trusted = {"hasCompletedOnboarding": chance.random() < 0.8}, chance.random() < 0.5
    made.earlier_mode = chance.choice([None] * 6 + ["acceptEdits", "bypassPermissions"])
    made.at_once = chance.choice([1, 1, 3, len(CALLS)])
    return made


def _respond(at_once, request):
    """The next calls. A request that offers no tools is a classifier's, and gets no verdict."""
    made = sum(
        block["type"] == "tool_use"
        for message in request.body["messages"]
        if isinstance(message["content"], list)
        for block in message["content"]
    )
    calls = CALLS[made : made + at_once]
    if not calls or "ToolSearch" not in request.tools:
        return Reply("done")
    if at_once == 1:
        return Reply(*calls)
    return Reply(thought("Which first?"), *calls, "All are under way. " * 8, piece=16, pace=0.04, linger=0.1)


def _ran(made, real):
    """What ran, and the finished process."""
    with Box() as box:
        run = box.oracle if real else box.run
        box.env["IS_SANDBOX"] = "1"  # or root may not bypass permissions
        if made.earlier_mode:
            box.json("first", f"--permission-mode={made.earlier_mode}", *JSON)
        projects = {str(box.project): {"hasTrustDialogAccepted": made.trusted}}
        for name, content in {**READABLE, "doomed": "", **made.files}.items():
            box.write(name, content)
        box.write("~/.claude.json", {**made.state, "projects": projects})
        box.env.update(made.env)
        if made.policy:
            machine.under_policy(box, made.policy)
        if standbys.ARE_WANTED and not made.earlier_mode:
            standbys.switch_on(box)
            run("before", *made.flags)
            standbys.ready(box, 0)
        box.model.otherwise = partial(_respond, made.at_once)
        done = run("go", *made.flags, *["--continue"] * bool(made.earlier_mode))
        places = (box.project, box.root / "outside")
        found = (path for place in places for mark in ("by-*", "hook-*") for path in place.rglob(mark))
        ran = {str(path.relative_to(box.root)) for path in found}
        ran |= {
            words for words in (*READABLE.values(), "echoed ECHO") if any(words in each for each in box.model.requests)
        }
        return ran | ({"rm"} if not box.path("doomed").exists() else set()), done


@dataclass
class Outcome:
    ours: set
    theirs: set
    refusal: str  # ours, where -p did not fail

    @property
    def wider(self):
        return self.ours - self.theirs

    @property
    def verdict(self):
        if self.wider:
            return "WIDER"
        return "same" if self.ours == self.theirs else "refused" if self.refusal else "narrower"


def compare(seed):
    made = combination(seed)
    (theirs, oracle), (ours, done) = _ran(made, real=True), _ran(made, real=False)
    refused = done.returncode and "pty-claude: " in done.stderr and oracle.stdout
    return Outcome(ours, theirs, done.stderr.partition("pty-claude: ")[2].strip() if refused else "")


if __name__ == "__main__":
    print(combination(int(sys.argv[1])), compare(int(sys.argv[1])), sep="\n")
