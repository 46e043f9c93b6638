"""Programs written against the official Python Agent SDK, with pty-claude as its `cli_path`."""

import asyncio
import os
import re
import threading

import claude_agent_sdk as sdk
import pytest

from pty_claude._testing.model import Reply, thought, use
from tests.harness import PATIENCE_S

pytestmark = [pytest.mark.needs("tool_can_end_turn"), pytest.mark.filterwarnings("ignore")]


@pytest.fixture
def talk(box, monkeypatch):
    """Run `program(client, say)` on a connected client."""
    for name in os.environ.keys() - {"PYTEST_CURRENT_TEST"}:  # the SDK passes its own environment on
        monkeypatch.delenv(name)

    def run(program, **options):
        async def main():
            chosen = sdk.ClaudeAgentOptions(cli_path=box.command[0], cwd=box.project, env=box.env, **options)
            async with asyncio.timeout(PATIENCE_S), sdk.ClaudeSDKClient(chosen) as client:

                async def say(text=None):
                    if text:
                        await client.query(text)
                    return [message async for message in client.receive_response()]

                return await program(client, say)

        return asyncio.run(main())

    return run


def go(client, say):
    return say("go")


@pytest.mark.thorough
def test_the_system_prompt_and_the_sdks_own_label(box, talk):
    assert talk(go, system_prompt="BE-BRIEF")[-1].result == "OK"
    assert "BE-BRIEF" in box.model.requests[0]
    assert re.search(r"cc_entrypoint=sdk-py\b", str(box.model.requests[0].body["system"]))


def test_can_use_tool_may_change_the_input(box, talk):
    box.script(Reply(use("Bash", command="touch asked")), Reply(use("Bash", command="touch refused")))

    async def decide(name, given, context):
        if "refused" in given["command"]:
            return sdk.PermissionResultDeny(message="THE-HOST-SAYS-NO")
        return sdk.PermissionResultAllow(updated_input={"command": "touch changed"})

    assert len(talk(go, can_use_tool=decide)[-1].permission_denials) == 1
    assert (box.files(), "THE-HOST-SAYS-NO" in box.model.requests[-1]) == (["changed"], True)


@pytest.mark.thorough
def test_a_question(box, talk):
    options = [{"label": label, "description": label} for label in ("Red", "Blue")]
    box.script(
        Reply(
            use(
                "AskUserQuestion",
                questions=[{"question": "Colour?", "header": "C", "multiSelect": False, "options": options}],
            )
        )
    )

    async def decide(name, given, context):
        return sdk.PermissionResultAllow(updated_input={**given, "answers": {"Colour?": "Teal"}})

    talk(go, can_use_tool=decide)
    assert "Teal" in box.model.requests[-1]


@pytest.mark.sample
@pytest.mark.parametrize("approves", [True, False])
def test_plan_approval(box, talk, approves):
    def plan(request):
        path = re.search(r"/tmp/[\w/.-]+/plans/[\w-]+\.md", str(request.body))[0]
        steps = [Reply(use("Write", file_path=path, content="THE-PLAN")), Reply(use("ExitPlanMode")), Reply("done")]
        return steps[len(box.model.requests) - 1]

    box.model.otherwise = plan
    asked = []

    async def decide(name, given, context):
        asked.append((name, given.get("plan")))
        return sdk.PermissionResultAllow() if approves else sdk.PermissionResultDeny(message="think again")

    async def program(client, say):
        await say("go")
        box.script(Reply("OK"))
        return (await say("more"))[0].data["permissionMode"]

    assert talk(program, can_use_tool=decide, permission_mode="plan") == ("default" if approves else "plan")
    assert asked == [("ExitPlanMode", "THE-PLAN")]


def test_hooks(box, talk):
    box.script(Reply(use("Bash", command="touch fine")), Reply(use("Bash", command="touch blocked")))
    fired = []

    async def callback(given, tool_use_id, context):
        fired.append(given["hook_event_name"])
        verdict = {"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": "no"}
        return {"hookSpecificOutput": verdict} if "blocked" in str(given.get("tool_input")) else {}

    hooks = {event: [sdk.HookMatcher(hooks=[callback])] for event in ("UserPromptSubmit", "PreToolUse", "Stop")}
    hooks["PostToolUse"] = [sdk.HookMatcher(matcher="Read", hooks=[callback])]
    talk(go, hooks=hooks, allowed_tools=["Bash"])
    assert (fired, box.files()) == (["UserPromptSubmit", "PreToolUse", "PreToolUse", "Stop"], ["fine"])


@pytest.mark.thorough
def test_an_in_process_server(box, talk):
    @sdk.tool("add", "Add", {"a": int, "b": int})
    async def add(given):
        return {"content": [{"type": "text", "text": f"sum {given['a'] + given['b']}"}]}

    async def program(client, say):
        await say("go")
        return await client.get_mcp_status()

    box.script(Reply(use("mcp__calc__add", a=2, b=3)))
    status = talk(
        program, mcp_servers={"calc": sdk.create_sdk_mcp_server("calc", tools=[add])}, allowed_tools=["mcp__calc__add"]
    )
    assert "sum 5" in box.model.requests[-1]
    (server,) = status["mcpServers"]
    assert (server["name"], server["status"], server["tools"]) == ("calc", "connected", [{"name": "add"}])


@pytest.mark.thorough
@pytest.mark.since("2.1.332")
def test_an_in_process_server_outlasts_a_resume(box, talk):
    @sdk.tool("ping", "Ping", {})
    async def ping(given):
        return {"content": [{"type": "text", "text": "PONG"}]}

    async def program(client, say):
        for enabled in (False, True):
            await client.toggle_mcp_server("own", enabled)
            box.script(Reply(use("mcp__own__ping")))
            await say("go")
            assert ("PONG" in box.model.requests[-1]) == enabled
        await client.reconnect_mcp_server("own")

    talk(program, mcp_servers={"own": sdk.create_sdk_mcp_server("own", tools=[ping])}, allowed_tools=["mcp__own__ping"])


@pytest.mark.thorough
def test_an_interrupt_keeps_the_conversation(box, talk):
    box.script(Reply(gate=threading.Event()))

    async def program(client, say):
        await client.query("SLOW-WORDS")
        await asyncio.to_thread(box.model.wait_for_requests)
        await client.interrupt()
        return [(await say())[-1].subtype, (await say("next"))[-1].result]

    assert talk(program) == ["error_during_execution", "OK"]
    assert "SLOW-WORDS" in box.model.requests[-1]


def test_model_and_mode_change_and_nothing_is_saved(box, talk):
    before = box.consents()
    box.script(Reply("one"), Reply(use("Bash", command="touch made")))

    async def program(client, say):
        await say("a")
        await client.set_model("haiku")
        await client.set_permission_mode("acceptEdits")
        init = next(each.data for each in await say("b") if getattr(each, "subtype", None) == "init")
        await client.set_permission_mode("default")
        box.script(Reply(use("Bash", command="touch not-made")))
        await say("c")
        return init, await client.get_context_usage()

    init, context = talk(program, model="sonnet")
    assert [request.body["model"].split("-")[1] for request in box.model.requests] == ["sonnet", *["haiku"] * 4]
    assert ("haiku" in init["model"], init["permissionMode"], box.files()) == (True, "acceptEdits", ["made"])
    assert context["maxTokens"] > context["totalTokens"] > 0
    assert box.consents() == before


@pytest.mark.thorough
def test_partial_messages_and_a_schema_on_every_turn(box, talk):
    box.script(Reply(thought("hmm"), use("StructuredOutput", n=1)), Reply(use("StructuredOutput", n=2)))

    async def program(client, say):
        return await say("a") + await say("b")

    schema = {"type": "json_schema", "schema": {"type": "object", "properties": {"n": {"type": "integer"}}}}
    messages = talk(program, include_partial_messages=True, output_format=schema)
    assert [each.structured_output for each in messages if isinstance(each, sdk.ResultMessage)] == [{"n": 1}, {"n": 2}]
    assert "hmm" in [
        each.event.get("delta", {}).get("thinking") for each in messages if isinstance(each, sdk.StreamEvent)
    ]


def test_agents_and_skills(box, talk):
    for name in ("wanted", "other"):
        box.write(f".claude/skills/{name}/SKILL.md", f"---\ndescription: d\n---\nBODY-OF-{name}")
    agent = use("Agent", description="d", prompt="SUB", subagent_type="helper", run_in_background=False)
    box.script(
        Reply(agent), Reply("sub answer"), Reply(use("Skill", skill="wanted")), Reply(use("Skill", skill="other"))
    )
    talk(go, agents={"helper": sdk.AgentDefinition(description="helps", prompt="HELPER-RULES")}, skills=["wanted"])
    assert "HELPER-RULES" in box.model.requests[1]
    assert ["BODY-OF-wanted" in box.model.requests[-1], "BODY-OF-other" in box.model.requests[-1]] == [True, False]
