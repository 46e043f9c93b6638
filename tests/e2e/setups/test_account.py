"""A subscriber, on the made-up account: what the model is sent, usage limits, the login, and the Team plan."""

import json
import re
import socket

import pytest

from pty_claude._testing.account import SOON, Account, usage_headers, usage_limit
from pty_claude._testing.mcp_server import mcp_server
from pty_claude._testing.model import Reply, use
from tests import releases
from tests.harness import JSON, LIVE, STREAM, Box, answer, hook, lines, turn, user, wait_until
from tests.oracle import same

pytestmark = pytest.mark.since("2.1.332")

BASH = "--allowedTools=Bash"
ECHO, TOUCH = use("Bash", command="echo hi"), use("Bash", command="touch made")
IN_DAYS = SOON + 3 * 24 * 3600
plans = pytest.mark.parametrize("plan", ["max", "team"])


def signed_in(plan="max", **state):
    return lambda box: Account(box, plan).remember(**state)


# What the model is sent


def first_request(command, plan, arguments):
    with Box() as box:
        Account(box, plan).remember(claudeInChromeDefaultEnabled=True, hasCompletedClaudeInChromeOnboarding=True)
        box.write("~/.claude/skills/mine/SKILL.md", "---\nname: mine\ndescription: the user's own\n---\nSteps")
        box.write(".mcp.json", {"mcpServers": {"helper": mcp_server()}})
        assert command(box)("-p", "go", *arguments).returncode == 0
        (request,) = box.model.requests
        return json.loads(json.dumps(request.body).replace(str(box.root), "")), len(box.model.probes)


@pytest.mark.sample("stream-max")
@pytest.mark.parametrize("plan", ["max", pytest.param("team", marks=pytest.mark.since("2.1.341"))])
@pytest.mark.parametrize("arguments", [(), STREAM], ids=["text", "stream"])
def test_the_whole_request_is_print_modes(plan, arguments):
    theirs, _ = first_request(lambda box: lambda *words: box.execute([box.claude, *words]), plan, arguments)
    ours, probes = first_request(lambda box: box.run, plan, arguments)
    assert probes <= 3
    assert len(json.dumps(ours)) < 1.02 * len(json.dumps(theirs))
    their_tools, our_tools = ({tool["name"]: tool for tool in each.pop("tools")} for each in (theirs, ours))
    assert our_tools.keys() == their_tools.keys()
    for name, tool in our_tools.items():
        assert len(json.dumps(tool)) <= 1.05 * len(json.dumps(their_tools[name])), name
    for request in (theirs, ours):  # identity and the system prompt are interactive mode's
        del request["system"], request["metadata"]
    assert ours == theirs
    assert "mcp__helper__echo" in json.dumps(ours)


def test_the_browser_is_there_when_it_is_asked_for():
    def also(box):
        return "claude-in-chrome" in box.model.requests[0], "InChromeOnboarding" in box.path(
            "~/.claude.json"
        ).read_text()

    assert same("go", "--chrome", before=signed_in(), also=also)["also"] == [True, False]


# Usage limits


@pytest.mark.sample("team")
@plans
def test_each_change_of_the_limits_has_its_event(plan):
    def reply(status, used, window="five_hour"):
        return Reply(ECHO, headers=usage_headers(status, window, used))

    script = [reply("allowed", 0.2), reply("allowed", 0.201), reply("allowed_warning", 0.92)]
    script += [reply("allowed_warning", 0.8, "seven_day"), reply("allowed", 0.01), usage_limit("five_hour")]
    out = same("go", *STREAM, script=script, before=signed_in(plan))["out"]
    statuses = [each[1]["status"] for each in out[:-1] if each[0] == "limits"]
    assert statuses == ["allowed", *["allowed_warning"] * 3, "rejected"]


@pytest.mark.thorough
def test_usage_beyond_the_plan_has_its_event():
    headers = {**usage_headers("rejected", "five_hour", 1), "anthropic-ratelimit-unified-overage-status": "allowed"}
    out = same("go", *STREAM, script=[Reply("paid for", headers=headers)], before=signed_in())["out"]
    assert out[-2][1]["isUsingOverage"]


def test_the_logged_headers_bring_no_login_into_the_log(box):
    Account(box)
    box.script(Reply(use("Bash", command="printenv ANTHROPIC_LOG > seen; true")))
    box.run("go", BASH, *STREAM, "--debug-file=log")
    assert "ratelimit-unified" in box.path("log").read_text()
    assert ("sk-ant-oat01" in box.path("log").read_text(), box.path("seen").read_text()) == (False, "")


@pytest.mark.thorough
def test_a_refusal_has_its_event_without_the_module(box):
    Account(box).set_flags(tengu_plugin_hooks_modules=False)
    box.script(usage_limit("seven_day", IN_DAYS))
    (info,) = (e["rate_limit_info"] for e in lines(box.run("go", *STREAM).stdout) if e["type"] == "rate_limit_event")
    assert (info["status"], info["rateLimitType"], info["resetsAt"]) == ("rejected", "seven_day", IN_DAYS)


LIMITS = {"five_hour": usage_limit("five_hour"), "weekly": usage_limit("seven_day", IN_DAYS)}
limits = pytest.mark.parametrize("limit", LIMITS.values(), ids=LIMITS)


@pytest.mark.sample
@limits
def test_a_limit_ends_the_run(limit):
    seen = same("go", *JSON, script=[Reply(ECHO), limit], before=signed_in())
    (result,) = seen["out"]
    assert (seen["exit"], "resets" in result["result"]) == (1, True)
    if releases.at_least("2.1.358"):  # `same` leaves the status out before that
        assert result["api_error_status"] == 429


@pytest.mark.sample("beside a file-five_hour")
@limits
@pytest.mark.parametrize("settings", [(), ("--settings=mine.json",)], ids=["our settings", "beside a file"])
def test_a_live_process_takes_the_turn_after_a_limit(box, limit, settings):
    account = Account(box)
    box.write("mine.json", {})
    box.script(limit, limit)
    running, before = box.start(*LIVE, *settings), box.consents()
    statuses = [turn(running, words)["api_error_status"] for words in ("one", "2 more", "3 more")]
    assert statuses == [429, 429, None]
    assert [request.prompt.strip() for request in box.model.requests] == ["one", "2 more", "3 more"]
    assert (running.finish()[0], box.consents()) == (0, before)
    assert not [call for call in account.calls if re.search("overage|credits|upgrade", call)]


@pytest.mark.sample
@limits
def test_a_lasting_session_is_never_offered_the_limits_menu(box, limit):
    Account(box)
    box.script(limit)
    reply = json.loads(box.run("prompt", "--json", "--auto-accept-startup-prompts", "go").stdout)
    assert (reply["stopReason"], reply["pendingInput"], "resets" in reply["text"]) == ("error", "none", True)
    session = reply["sessionId"]
    assert box.json("prompt", "--json", "--session", session, "3 more")["text"] == "OK"
    assert "permission_request" not in box.run("watch", session, "--no-follow").stdout
    box.run("sessions", "close", session)


def test_the_wait_for_a_reset_is_cancelled_where_no_setting_of_ours_prevents_it(box):
    Account(box)
    box.write("mine.json", {})
    box.script(usage_limit("five_hour"))
    running = box.start(*LIVE, "--settings=mine.json")
    turn(running, "go")
    wait_until(lambda: "Automatic continue cancelled" in box.transcripts()[0].read_text(), "the cancellation")
    assert (running.finish()[0], len(box.model.requests)) == (1, 1)


def test_our_setting_keeps_that_wait_from_starting(box):
    Account(box)
    box.script(usage_limit("five_hour"))
    running = box.start(*LIVE)
    assert [turn(running, words)["is_error"] for words in ("go", "again")] == [True, False]
    running.finish()
    assert "continue automatically" not in box.transcripts()[0].read_text()


# The login


@pytest.mark.thorough
def test_a_login_that_has_expired():
    def before(box):
        account = Account(box)
        account.expire_in(-3600)
        account.answers["/v1/oauth/token"] = (400, {"error": "invalid_grant"})

    assert same("go", *JSON, before=before)["exit"] == 1


@pytest.mark.thorough
def test_a_login_that_is_turned_down():
    assert same("go", *JSON, script=[Reply(status=401, always=True)], before=signed_in())["exit"] == 1


# The Team plan routes hooks past the module


def deciding(behavior, seconds):
    decision = {"decision": {"behavior": behavior}} if behavior else {}
    output = {"hookSpecificOutput": {"hookEventName": "PermissionRequest", **decision}} if behavior else {}
    return hook("PermissionRequest", f"sleep {seconds}; echo '{json.dumps(output)}'")


@pytest.mark.sample
@pytest.mark.parametrize(("behavior", "files"), [("allow", ["made"]), ("deny", []), (None, [])])
def test_on_a_team_the_users_slow_hook_decides_first(behavior, files):
    settings = {"~/.claude/settings.json": deciding(behavior, 1)}
    assert same("go", *STREAM, script=[Reply(TOUCH)], files=settings, before=signed_in("team"))["files"] == files


@pytest.mark.sample("a silent hook-team")
@plans
@pytest.mark.parametrize("settings", [{}, deciding(None, 0.5)], ids=["no hook", "a silent hook"])
def test_the_caller_is_asked(box, plan, settings):
    Account(box, plan)
    box.write("~/.claude/settings.json", settings)
    box.script(Reply(TOUCH))
    running = box.start(*LIVE, "--permission-prompt-tool=stdio")
    running.send(user("go"))
    asked = running.until("control_request")
    assert asked["request"]["tool_use_id"].startswith("toolu_")
    answer(running, asked, behavior="allow", updatedInput={"command": "touch changed"})
    assert (running.until("result")["is_error"], box.files()) == (False, ["changed"])


@pytest.mark.thorough
def test_on_a_team_the_caller_is_not_asked_what_a_hook_denies(box):
    Account(box, "team")
    box.write("~/.claude/settings.json", deciding("deny", 1))
    box.script(Reply(TOUCH))
    running = box.start(*LIVE, "--permission-prompt-tool=stdio")
    assert len(turn(running, "go")["permission_denials"]) == 1
    assert ("control_request" in [event["type"] for event in running.seen], box.files()) == (False, [])


@pytest.mark.sample("--max-budget-usd=*")
@pytest.mark.parametrize("limit", ["--max-turns=1", "--max-budget-usd=0.000001"])
def test_on_a_team_limits_hold(limit):
    assert same("go", BASH, limit, script=[Reply(ECHO)] * 3, before=signed_in("team"))["requests"] == 1


@pytest.mark.thorough
def test_on_a_team_a_schema_holds():
    script = [Reply("no call"), Reply(use("StructuredOutput", n=1))]
    (result,) = same("go", '--json-schema={"type":"object"}', *JSON, script=script, before=signed_in("team"))["out"]
    assert result["structured_output"] == {"n": 1}


def test_the_mock_forwards_nothing(box):
    Account(box)
    port = int(box.env["HTTPS_PROXY"].rpartition(":")[2])
    with socket.create_connection(("127.0.0.1", port)) as tunnel:
        tunnel.sendall(f"CONNECT {box.model.url.removeprefix('http://')} HTTP/1.1\r\n\r\n".encode())
        assert b" 403 " in tunnel.recv(100)
