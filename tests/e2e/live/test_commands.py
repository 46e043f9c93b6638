"""Slash commands and control requests that tell of the session, and messages with no content."""

import re

import pytest

from pty_claude._testing.account import Account
from pty_claude._testing.mcp_server import mcp_server
from pty_claude._testing.model import Reply, use
from tests.harness import JSON, LIVE, hook, request, turn, user, wait_until
from tests.oracle import prompts, same_live

pytestmark = pytest.mark.since("2.1.358")


def figures(text):
    return [line for line in text.splitlines() if re.match(r"Estimated cost| +claude-", line)]


def test_commands_tell_of_the_session_and_change_it_for_the_run():
    def scenario(box, start):
        box.write("~/servers.json", {"mcpServers": {"helper": mcp_server(), "dead": {"command": "/nowhere"}}})
        before, running = box.consents(), start(f"--mcp-config={box.home}/servers.json")
        texts = ("go", "/cost", "/mcp", "/model sonnet", "/effort low", "/effort none", "/config", "/model", "again")
        results = {text: turn(running, text) for text in texts}
        called = request(running, "mcp_call", tool="mcp__helper__echo", arguments={"text": "it"})["response"]
        spent = request(running, "get_usage")["response"]["session"]
        seen = {
            "outcomes": [[each["is_error"], each["num_turns"]] for each in results.values()],
            "cost": figures(results["/cost"]["result"]),
            "cost by request": figures(request(running, "get_session_cost")["response"]["text"]),
            "usage": [spent["total_cost_usd"], sorted(spent["model_usage"])],
            "servers": results["/mcp"]["result"].partition(".")[0],
            "version": request(running, "get_binary_version")["response"]["version"],
            "called": called,
            "asked": [[each.body["model"], each.body["output_config"]] for each in box.model.requests],
        }
        running.finish()
        return {**seen, "settings kept": box.consents() == before}

    seen = same_live(scenario)
    assert (len(seen["cost"]), seen["asked"][1][1]["effort"], seen["settings kept"]) == (2, "low", True)


@pytest.mark.thorough
def test_commands_that_claude_code_answers():
    def scenario(_, start):
        running = start()
        texts = ("go", "/agents", "/output-style", "/effort status", "/name mine", "/recap")
        said = [turn(running, text)["result"] for text in texts]
        running.finish()
        return said

    assert same_live(scenario)[-1] == "OK"


@pytest.mark.thorough
def test_the_cost_of_a_resumed_session_is_only_its_total(box):
    first = box.json("go", *JSON)
    said = box.json("/cost", "--resume", first["session_id"], *JSON)
    assert said["result"].split("\n\n")[0] == f"Estimated cost:        ${first['total_cost_usd']:.4f}"
    assert (said["session_id"], len(box.model.requests)) == (first["session_id"], 1)


@pytest.mark.thorough
def test_a_plans_limits_are_known_after_a_reply(box):
    Account(box)
    running = box.start(*LIVE)
    assert "only once the model has replied" in turn(running, "/usage")["result"]
    turn(running, "go")
    assert "Current session: 10% used · resets " in turn(running, "/usage")["result"]
    usage = request(running, "get_usage")["response"]
    assert (usage["subscription_type"], usage["rate_limits"]["five_hour"]["utilization"]) == ("max", 10)


@pytest.mark.thorough
@pytest.mark.parametrize("settings", [{"availableModels": ["opus"]}, hook("PreModelSwitch", "true")])
def test_a_single_run_makes_no_switch_that_it_cannot_check(box, settings):
    box.write("~/.claude/settings.json", settings)
    before = box.consents()
    assert (box.run("/model haiku").returncode, box.consents()) == (1, before)


@pytest.mark.thorough
def test_end_session_stops_the_work():
    def scenario(box, start):
        box.script(Reply(use("Bash", command="touch begun; sleep 30; touch ended")))
        running = start("--allowedTools=Bash")
        running.send(user("go"))
        wait_until(box.files)
        said = request(running, "end_session")["subtype"]
        running.process.wait(25)
        running.finish()
        return said, box.files(), len(box.model.requests)

    assert same_live(scenario) == ["success", ["begun"], 1]


@pytest.mark.thorough
@pytest.mark.parametrize("name", [".claude/commands/greet.md", ".claude/skills/greet/SKILL.md"])
def test_a_commands_arguments_reach_the_model_unchanged(name):
    def scenario(box, start):
        box.write(name, "---\ndescription: greets\n---\nGREET <$ARGUMENTS>")
        running = start()
        for given in ("one\rtwo", "a\r\nb\x1b[0m \\u0041\n", "plain\nlines"):
            assert turn(running, f"/greet {given}")["result"] == "OK"
        running.finish()
        return [each.partition("GREET ")[2] for each in prompts(box)]

    assert same_live(scenario)[0].startswith("<one\rtwo>")


def text(words):
    return {"type": "text", "text": words}


def test_messages_with_no_content_or_with_carriage_returns():
    def scenario(box, start):
        running = start()
        contents = ("one\rtwo", "", " \n", [], None, [text(" "), text("words")], "\ra\r\nb\r")
        results = [turn(running, content) for content in contents]
        running.finish()
        return [[each["is_error"], each["result"]] for each in results], prompts(box)

    assert same_live(scenario)[1] == ["one\rtwo", *["(no content)"] * 3, "words", "\ra\r\nb\r"]
