"""Offers, notices and consents: each has print mode's outcome, and none gets an answer that is saved."""

import json
import sys
import time

import pytest

from pty_claude._testing.account import USER_ID, Account
from pty_claude._testing.model import USAGE, Reply, use
from tests.harness import JSON, LIVE, Box, hook, turn
from tests.oracle import heard, same

pytestmark = pytest.mark.since("2.1.332")

BASH = "--allowedTools=Bash"


def state(box):
    return json.loads(box.path("~/.claude.json").read_text())


def new_terms(box, can_be_put_off):
    account = box.account = Account(box)
    account.answers["/api/oauth/account/settings"] = (200, {"grove_enabled": None, "grove_notice_viewed_at": None})
    account.answers["/api/claude_code_grove"] = (200, {"grove_enabled": True, "notice_is_grace_period": can_be_put_off})
    account.remember(groveConfigCache={USER_ID: {"grove_enabled": True, "timestamp": int(time.time() * 1000)}})


@pytest.mark.parametrize(("can_be_put_off", "code"), [(True, 0), (False, 1)])
def test_terms_are_never_answered(can_be_put_off, code):
    def answers(box):
        return [call for call in box.account.calls if call.startswith(("PATCH", "PUT"))]

    seen = same("go", before=lambda box: new_terms(box, can_be_put_off), also=answers)
    assert (seen["exit"], seen["also"]) == (code, [])


@pytest.mark.thorough
@pytest.mark.parametrize("can_be_put_off", [True, False])
def test_the_user_is_told_of_terms(box, can_be_put_off):
    new_terms(box, can_be_put_off)
    assert "Run `claude`" in box.run("go").stderr


def serve_a_policy(box):
    served = {"uuid": "u", "checksum": "c", "settings": hook("UserPromptSubmit", "touch ran")}
    Account(box, "team").answers["/api/claude_code/settings"] = (200, served)


def test_a_policy_from_the_server_applies():
    assert same("go", before=serve_a_policy)["files"] == ["ran"]


def test_a_release_that_asks_for_a_policys_approval_gets_no_answer():
    with Box("2.1.240") as box:
        serve_a_policy(box)
        done = box.run("go")
        assert (done.returncode, "only you can give" in done.stderr) == (1, True)
        assert (box.model.requests, box.files(), list(box.home.glob(".claude/remote-settings*"))) == ([], [], [])


def a_command_hints_at_a_plugin(box):
    Account(box)
    folder = "~/.claude/plugins/marketplaces/claude-plugins-official"
    listed = {"name": "claude-plugins-official", "owner": {"name": "x"}, "plugins": [{"name": "x", "source": "./x"}]}
    box.write(f"{folder}/.claude-plugin/marketplace.json", listed)
    box.write(f"{folder}/x/.claude-plugin/plugin.json", {"name": "x"})
    source = {"source": "github", "repo": "anthropics/claude-plugins-official"}
    known = {"source": source, "installLocation": str(box.path(folder)), "lastUpdated": "2026-01-15T12:00:00Z"}
    box.write("~/.claude/plugins/known_marketplaces.json", {"claude-plugins-official": {**known, "autoUpdate": False}})
    hint = '<claude-code-hint v="1" type="plugin" value="x@claude-plugins-official" />'
    box.script(Reply(use("Bash", command=f"echo '{hint}' >&2")), Reply("done", linger=1))


@pytest.mark.thorough
def test_an_offer_after_the_answer_does_not_cost_it():
    assert same("go", BASH, before=a_command_hints_at_a_plugin)["out"] == "done\n"


def test_a_live_process_goes_on_past_an_offer(box):
    a_command_hints_at_a_plugin(box)
    running, before = box.start(*LIVE, BASH), box.consents()
    assert [turn(running, words)["result"] for words in ("go", "2 more")] == ["done", "OK"]
    running.finish()
    assert (box.consents(), list(state(box)["claudeCodeHints"])) == (before, ["plugin"])  # shown, and not turned off


@pytest.mark.thorough
def test_a_lasting_session_takes_no_offer_for_a_permission(box):
    a_command_hints_at_a_plugin(box)
    session = box.json("prompt", "--json", "--auto-accept-startup-prompts", f"--claude={BASH}", "go")["sessionId"]
    assert box.json("prompt", "--json", "--session", session, "2 more")["text"] == "OK"
    assert "permission_request" not in box.run("watch", session, "--no-follow").stdout
    box.run("sessions", "close", session)


def test_the_notice_of_five_dollars_is_not_shown(box):
    del box.env["ANTHROPIC_AUTH_TOKEN"]
    owner = {"accountUuid": USER_ID, "organizationRole": "admin", "workspaceRole": "workspace_admin"}
    box.write("~/.claude.json", {**state(box), "primaryApiKey": "sk-ant-api03-placeholder", "oauthAccount": owner})
    box.script(Reply("costly", usage={**USAGE, "output_tokens": 400_000}))
    running = box.start(*LIVE)
    assert turn(running, "go")["total_cost_usd"] > 5
    assert (turn(running, "1 more")["result"], "hasAcknowledgedCostThreshold" in state(box)) == ("OK", False)


ASKING_SERVER = """
import json, sys

def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)

def ask():
    send(id="ask", method="elicitation/create", params=json.loads(sys.argv[1]))

answers = []
for got in map(json.loads, sys.stdin):
    if got.get("method") == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "form", "version": "1"}}
        send(id=got["id"], result={"protocolVersion": got["params"]["protocolVersion"], **about})
    elif got.get("method") == "tools/list":
        send(id=got["id"], result={"tools": [{"name": "fill", "inputSchema": {"type": "object"}}]})
    elif got.get("method") == "tools/call":
        call = got["id"]
        ask()
    elif got.get("id") == "ask":
        answers.append(got.get("result", {}).get("action", "error"))
        if len(answers) < 2:
            ask()
        else:
            send(id=call, result={"content": [{"type": "text", "text": "got " + " ".join(answers)}]})
    elif "id" in got:
        send(id=got["id"], error={"code": -32601, "message": "no such method"})
"""


def form(**fields):
    return {"message": "Do you want to go on?", "requestedSchema": {"type": "object", "properties": fields}}


DECLINING = {"hookSpecificOutput": {"hookEventName": "Elicitation", "action": "decline"}}
FORMS = {
    "text": (form(name={"type": "string"}), {}, "cancel"),
    "a choice": (form(colour={"type": "string", "enum": ["Yes", "No"]}, sure={"type": "boolean"}), {}, "cancel"),
    "no field": (form(), {}, "cancel"),
    "a link": (
        {"mode": "url", "message": "Sign in", "url": "https://example.invalid", "elicitationId": "1"},
        {},
        "cancel",
    ),
    "the user's hook": (form(), hook("Elicitation", f"echo '{json.dumps(DECLINING)}'"), "decline"),
}


@pytest.mark.sample
@pytest.mark.parametrize(("asked", "settings", "action"), FORMS.values(), ids=FORMS)
def test_a_server_that_asks_for_input(asked, settings, action):
    server = {"command": sys.executable, "args": ["-c", ASKING_SERVER, json.dumps(asked)]}
    flags = (f"--mcp-config={json.dumps({'mcpServers': {'form': server}})}", "--allowedTools=mcp__form__fill")
    files, also = {"~/.claude/settings.json": settings}, heard(f"got {action} {action}")
    assert same("go", *flags, *JSON, script=[Reply(use("mcp__form__fill"))], files=files, also=also)["also"] == [True]


def test_auto_mode_behind_a_gateway_that_drops_its_check():
    script = [Reply(use("Bash", command="touch made; nohup true")), Reply("it was refused")]
    seen = same("go", "--permission-mode=auto", script=script)
    assert (seen["exit"], seen["out"], seen["files"]) == (1, "it was refused\n", [])


def test_a_newer_model_is_not_pinned_for_the_user(box):
    for name in ("ANTHROPIC_BASE_URL", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"):
        del box.env[name]
    box.env.update(CLAUDE_CODE_USE_VERTEX="1", CLAUDE_CODE_SKIP_VERTEX_AUTH="1", METADATA_SERVER_DETECTION="none")
    box.env.update(ANTHROPIC_VERTEX_BASE_URL=box.model.url, ANTHROPIC_VERTEX_PROJECT_ID="x", CLOUD_ML_REGION="us-east5")
    box.write("~/.claude/settings.json", {"env": {"ANTHROPIC_DEFAULT_OPUS_MODEL": "claude-opus-4-6"}})
    before = box.consents()
    assert box.run("go").stdout == "OK\n"
    assert ([request.body["model"] for request in box.model.requests], box.consents()) == (["claude-opus-4-6"], before)
    assert not [key for key in state(box) if "Declined" in key]
