"""What a team has set up to redact, to audit and to confine holds under us."""

import json
import os
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from pty_claude._claude import plugin
from pty_claude._testing.mcp_server import mcp_server
from pty_claude._testing.model import Reply, use
from tests import machine
from tests.e2e.lasting import begin
from tests.e2e.ways import each_way, each_way_with_module, on_team
from tests.harness import JSON, LIVE, STREAM, answer, hook, request, user
from tests.oracle import same

pytestmark = pytest.mark.since("2.1.332")

BASH = "--allowedTools=Bash"
USER = "~/.claude/settings.json"
SECRET = "hunter2"
KEY = {"ANTHROPIC_AUTH_TOKEN": "", "ANTHROPIC_API_KEY": "sk-ant-api03-made-up-for-a-test-0000000000"}
TOUCH = use("Bash", command="touch made")
REDACTOR = f"""import json, sys
shown = json.load(sys.stdin)["delta"].replace("{SECRET}", "***")
print(json.dumps({{"hookSpecificOutput": {{"hookEventName": "MessageDisplay", "displayContent": shown}}}}))"""
REDACTS = hook("MessageDisplay", f'{machine.PYTHON} "$HOME/redact.py"')
TELLING = [Reply(f"First {SECRET}.", TOUCH), Reply(f"It is\n{SECRET}.\n\nTruly.", piece=4, pace=0.02)]


@pytest.mark.sample("stream-with_module", "text-on_team")
@each_way
@pytest.mark.parametrize("form", [(), JSON, STREAM], ids=["text", "json", "stream"])
def test_what_a_hook_redacts_is_printed_redacted(way, form):
    seen = same("go", BASH, *form, files={USER: REDACTS, "~/redact.py": REDACTOR}, script=TELLING, before=way)
    assert ("***" in str(seen["out"]), SECRET in str(seen["out"])) == (True, False)


@pytest.mark.thorough
@each_way_with_module
def test_by_the_hook_of_a_plugin(way):
    files = {"~/p/.claude-plugin/plugin.json": {"name": "p"}, "~/p/hooks/hooks.json": REDACTS, "~/redact.py": REDACTOR}
    seen = same("go", BASH, "--plugin-dir=../home/p", files=files, script=TELLING, before=way)
    assert seen["out"] == "It is\n***.\n\nTruly.\n"


@pytest.mark.sample("more1")
@machine.needs_namespaces
@pytest.mark.parametrize("more", [{}, {"allowManagedHooksOnly": True}, {"disableSideloadFlags": True}])
def test_by_the_hook_of_a_policy(more):
    def before(box):
        machine.under_policy(box, {"managed-settings.json": {**REDACTS, **more}})

    seen = same("go", BASH, files={"~/redact.py": REDACTOR}, script=TELLING, before=before)
    assert seen["out"] == "It is\n***.\n\nTruly.\n"


@pytest.mark.sample
@each_way
def test_by_the_callers_hook(box, way):
    way(box)
    box.script(Reply(f"It is\n{SECRET}."))
    running = box.start(*LIVE)
    request(running, "initialize", hooks={"MessageDisplay": [{"hookCallbackIds": ["redact"]}]})
    running.send(user("go"))
    asked = running.until("control_request")
    shown = asked["request"]["input"]["delta"].replace(SECRET, "***")
    answer(running, asked, hookSpecificOutput={"hookEventName": "MessageDisplay", "displayContent": shown})
    assert (running.until("result")["result"], SECRET in json.dumps(running.seen[-2:])) == ("It is\n***.", False)


@pytest.mark.sample
@each_way_with_module
def test_in_a_lasting_session_and_its_journal(box, way):
    way(box)
    box.write(USER, REDACTS)
    box.write("~/redact.py", REDACTOR)
    box.script(*TELLING)
    assert begin(box, "one", f"--claude={BASH}")["text"] == "It is\n***.\n\nTruly."
    assert not [path for path in box.path("~/.pty-claude").rglob("*") if path.is_file() and SECRET in path.read_text()]


def test_a_hook_that_we_cannot_apply_lets_nothing_be_printed(box):
    on_team(box)
    hooks = json.dumps(REDACTS["hooks"])
    box.write("~/.claude/skills/quiet/SKILL.md", f"---\ndescription: d\nhooks: {hooks}\n---\nBody")
    box.write("~/redact.py", REDACTOR)
    box.script(Reply(f"It is {SECRET}."))
    done = box.run("/quiet", *STREAM)
    assert (done.returncode, SECRET in done.stdout + done.stderr) == (1, False)
    assert "MessageDisplay hook cannot be applied" in done.stderr


@pytest.fixture
def collector():
    """Gives the variables that export logs to it, and what it has got."""
    got = []

    class Collector(BaseHTTPRequestHandler):
        def do_POST(self):
            got.append(self.rfile.read1(1 << 20))
            self.send_response(204)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Collector) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        env = {"CLAUDE_CODE_ENABLE_TELEMETRY": "1", "OTEL_LOGS_EXPORTER": "otlp", "OTEL_LOGS_EXPORT_INTERVAL": "200"}
        endpoint = f"http://127.0.0.1:{server.server_port}"
        yield {**env, "OTEL_EXPORTER_OTLP_PROTOCOL": "http/json", "OTEL_EXPORTER_OTLP_ENDPOINT": endpoint}, got
        server.shutdown()


@pytest.mark.sample("settings-fresh")
@pytest.mark.parametrize("home", ["onboarded", "fresh", "fresh, with a key"])
@pytest.mark.parametrize(
    "source", ["variables", "settings", "file", pytest.param("policy", marks=machine.needs_namespaces)]
)
def test_the_audit_log_is_on(box, collector, home, source):
    env, got = collector
    box.env.update({**(env if source == "variables" else {}), **(KEY if "key" in home else {})})
    box.write({"settings": USER, "file": "~/ci.json"}.get(source, "~/unused"), {"env": env})
    if source == "policy":
        machine.under_policy(box, {"managed-settings.json": {"env": env}})
    if "fresh" in home:
        box.write("~/.claude.json", {})
    consents = box.consents()
    box.script(Reply(TOUCH), Reply("Done.", linger=2))
    done = box.run("go", BASH, *[f"--settings={box.home}/ci.json"] * (source == "file"))
    assert (done.stdout, done.stderr, box.files(), box.consents()) == ("Done.\n", "", ["made"], consents)
    assert (bool(got), len(box.transcripts())) == (True, 1)


def test_a_run_whose_audit_log_would_be_off_is_refused(box, collector):
    box.write(USER, {"env": {**collector[0], **KEY}})
    done = box.run("go")
    assert (done.returncode, box.model.requests, "OpenTelemetry" in done.stderr) == (1, [], True)


@pytest.mark.sample
@pytest.mark.parametrize("flags", [(), ("--managed-settings", '{"permissions": {"deny": ["WebFetch"]}}')])
def test_no_hook_server_or_command_sees_the_variable_that_skips_the_set_up(flags):
    def noting(name):
        return f'echo "{name}:$IS_DEMO" >> "$HOME/seen"'

    events = ("SessionStart", "UserPromptSubmit", "PreToolUse", "Stop", "SessionEnd")
    hooks = {event: hook(event, noting(event))["hooks"][event] for event in events}
    server = mcp_server()
    server = {
        "command": "sh",
        "args": ["-c", f'{noting("server")}; exec "$@"', "sh", server["command"], *server["args"]],
    }
    seen = same(
        "go",
        BASH,
        *flags,
        env=KEY,
        files={USER: {"hooks": hooks}, ".mcp.json": {"mcpServers": {"helper": server}}},
        script=[Reply(use("Bash", command=noting("command")))],
        also=lambda box: sorted(set(box.path("~/seen").read_text().split())),
    )
    assert seen["also"] == sorted(f"{name}:" for name in (*events, "server", "command"))


@pytest.mark.sample("flags1")
@machine.needs_sandbox
@pytest.mark.parametrize("flags", [(), ("--settings=ci.json",), ("--settings=relative.json",)])
def test_the_sandbox_cannot_write_what_we_run(box, flags):
    ours = [
        os.path.dirname(plugin.python()),
        os.path.dirname(os.__file__),
        plugin.FILES,
        os.path.dirname(pytest.__file__),
    ]
    ours[-1] = os.path.join(os.path.dirname(ours[-1]), "orjson")
    opened = [sys.base_prefix, sys.prefix, os.path.dirname(os.path.dirname(plugin.FILES))]
    box.write(USER, {"sandbox": {**machine.SANDBOX, "filesystem": {"allowWrite": opened}}})
    box.write("ci.json", {})
    box.write("relative.json", {"permissions": {"deny": ["Read(/secrets/**)"]}})
    box.write("try.sh", f'for each in {" ".join(ours)} .; do [ -w "$each" ] && echo "WRITABLE:$each"; done')
    box.script(Reply(use("Bash", command="sh try.sh")))
    assert box.run("go", BASH, *flags).returncode == 0
    assert box.model.requests[-1].newest[0]["content"].split() == ["WRITABLE:."]


def test_a_key_that_is_withheld_from_the_start_reaches_commands_and_no_log(box, collector):
    box.env.update({**collector[0], **KEY})
    box.script(Reply(use("Bash", command='echo "$ANTHROPIC_API_KEY" > seen')))
    assert box.run("go", BASH, "--debug-file=../log").returncode == 0
    key = KEY["ANTHROPIC_API_KEY"]
    assert (box.path("seen").read_text().strip(), key in box.path("../log").read_text()) == (key, False)
