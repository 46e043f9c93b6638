import json
import subprocess
import threading

import pytest

from pty_claude._testing.mcp_server import mcp_server
from pty_claude._testing.model import Reply, use
from tests.harness import JSON, STREAM, lines
from tests.oracle import heard, same

ALLOW = "--allowedTools=Bash"


def servers(**named):
    return {"mcpServers": named}


def agent(background=False):
    return Reply(
        use("Agent", description="d", prompt="SUB-TASK", subagent_type="general-purpose", run_in_background=background)
    )


@pytest.mark.sample
@pytest.mark.parametrize("hooks_off", [False, True])
def test_a_slow_server_is_waited_for_and_a_dead_one_is_not(hooks_off):
    config = json.dumps(servers(helper=mcp_server(1), dead={"command": "false"}))
    flags = (
        "--mcp-config",
        config,
        "--allowedTools=mcp__helper__echo",
        "--settings",
        json.dumps({"disableAllHooks": hooks_off}),
    )
    seen = same("go", *flags, *STREAM, script=[Reply(use("mcp__helper__echo", text="it"))], also=heard("echoed it"))
    assert (seen["out"][0][3], seen["also"]) == ([["dead", "failed"], ["helper", "connected"]], [True])


def test_servers_from_every_source(box):
    box.write(".mcp.json", servers(project=mcp_server(0.5), off=mcp_server()))
    box.write("~/.claude.json", {"hasCompletedOnboarding": True, **servers(user=mcp_server(0.5))})
    box.write("~/.claude/settings.json", {"disabledMcpjsonServers": ["off"]})
    init = lines(
        box.run("two\nlines", "--mcp-config", box.write("more.json", servers(flag=mcp_server())), *STREAM).stdout
    )[0]
    assert sorted(each["name"] for each in init["mcp_servers"] if each["status"] == "connected") == [
        "flag",
        "project",
        "user",
    ]
    assert heard("mcp__project__echo", "mcp__user__echo", "mcp__flag__echo", "mcp__off__echo")(box) == [
        True,
        True,
        True,
        False,
    ]


@pytest.mark.thorough
@pytest.mark.needs("module_awaits_servers")
def test_a_plugins_server_is_waited_for(box):
    box.write("p/.claude-plugin/plugin.json", {"name": "p", **servers(helper=mcp_server(1))})
    box.run("go", "--plugin-dir", "p")
    assert "mcp__plugin_p_helper__echo" in box.model.requests[0]


@pytest.mark.thorough
def test_a_server_that_never_answers_does_not_block(box):
    box.write(".mcp.json", servers(mute={"command": "sleep", "args": ["600"]}))
    assert [event["mcp_servers"] for event in lines(box.run("go", *STREAM).stdout)[:1]] == [
        [{"name": "mute", "status": "pending"}]
    ]


@pytest.mark.needs("module_calls_servers")
def test_permission_prompt_tool():
    flags = ("--mcp-config", json.dumps(servers(helper=mcp_server())), "--permission-prompt-tool", "mcp__helper__judge")
    script = [Reply(use("Bash", command="touch fine")), Reply(use("Bash", command="touch other"))]
    seen = same("go", *flags, *JSON, script=script, also=heard("judged unfit", "mcp__helper__judge"))
    assert (seen["files"], seen["also"]) == (["fine"], [True, False])


@pytest.mark.needs("module_calls_servers")
def test_a_missing_permission_prompt_tool_denies(box):
    box.script(Reply(use("Bash", command="touch made")))
    assert "gave no usable answer" in box.run("go", "--permission-prompt-tool", "mcp__no__such").stderr
    assert box.files() == []


@pytest.mark.sample
@pytest.mark.parametrize(
    "flags", [(), pytest.param(("--forward-subagent-text",), marks=pytest.mark.needs("hooks_module"))]
)
def test_a_subagents_events_are_nested(flags):
    script = [
        agent(),
        Reply("Trying.", use("Bash", command="touch made"), when="SUB-TASK"),
        Reply("sub answer"),
        Reply("done"),
    ]
    assert same("go", *STREAM, *flags, script=script)["requests"] == 4


@pytest.mark.thorough
def test_nested_events_name_their_parent(box):
    box.script(agent(), Reply(use("Bash", command="echo hi"), when="SUB-TASK"))
    events = [event for event in lines(box.run("go", *STREAM).stdout) if event["type"] == "assistant"]
    nested = next(place for place, event in enumerate(events) if event["parent_tool_use_id"])
    assert events[nested]["parent_tool_use_id"] == events[nested - 1]["message"]["content"][0]["id"]


@pytest.mark.sample("json")
@pytest.mark.needs("hooks_module")
@pytest.mark.parametrize("form", [(), JSON, STREAM], ids=["text", "json", "stream"])
def test_a_background_command_is_waited_for(form):
    script = [
        Reply(use("Bash", command="sleep 1.5; touch late", run_in_background=True)),
        Reply("started"),
        Reply("ended"),
    ]
    assert same("go", ALLOW, *form, script=script)["files"] == ["late"]


def test_a_background_agent_is_waited_for(box):
    gate = threading.Event()
    box.script(
        agent(background=True), Reply("sub answer", when="SUB-TASK", gate=gate), Reply("started"), Reply("ended")
    )
    running = box.start("go", *STREAM, stdin=subprocess.DEVNULL)
    while running.until("assistant")["message"]["content"][0].get("text") != "started":
        pass
    gate.set()
    code, rest, _ = running.finish()
    assert (code, [event["result"] for event in lines(rest) if event["type"] == "result"]) == (0, ["started", "ended"])


@pytest.mark.thorough
def test_a_background_agent_that_ends_at_once_is_not_lost(box):
    box.script(agent(background=True), Reply("SUB-ANSWER", when="SUB-TASK"))
    assert box.run("go").returncode == 0
    assert "SUB-ANSWER" in box.model.requests[-1]
