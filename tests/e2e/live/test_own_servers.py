"""An MCP server in the caller's process that speaks first."""

import pytest

from pty_claude._testing.model import Reply, use
from tests.harness import answer, control, request, user
from tests.oracle import same_live

pytestmark = pytest.mark.since("2.1.358")

RAN = {"content": [{"type": "text", "text": "ran"}]}


class Server:
    """Plays the caller and its server `own`. The tool `grow` adds another, and `wait` never answers."""

    def __init__(self, start):
        self.running, self.tools, self.heard = start("--allowedTools=mcp__own"), ["grow", "wait"], []
        self.running.send(control("initialize", sdkMcpServers=["own"]))

    def say(self, method, **fields):
        message = {"jsonrpc": "2.0", "method": method, **fields}
        self.running.send(control("mcp_message", server_name="own", message=message))

    def offer(self, *tools):
        self.tools = list(tools)
        self.say("notifications/tools/list_changed")

    def _result_of(self, message):
        if message["method"] == "initialize":
            about = {"capabilities": {"tools": {"listChanged": True}}, "serverInfo": {"name": "own", "version": "1"}}
            return {"protocolVersion": message["params"]["protocolVersion"], **about}
        if message["method"] == "tools/list":
            about = {"inputSchema": {"type": "object"}, "_meta": {"anthropic/alwaysLoad": True}}
            return {"tools": [{"name": name, **about} for name in self.tools]}
        if message["params"]["name"] == "wait":
            self.running.send(control("interrupt"))
            return None
        if message["params"]["name"] == "grow":
            for method in ("ping", "roots/list", "elicitation/create", "sampling/createMessage"):
                self.say(method, id=method)
            token = message["params"]["_meta"]["progressToken"]
            self.say("notifications/progress", params={"progressToken": token, "progress": 1})
            self.say("notifications/message", params={"level": "info", "data": "working"})
            self.offer(*self.tools, "grown")
        return RAN

    def turn(self, text):
        self.running.send(user(text))
        while (event := self.running.read())["type"] != "result":
            if event["type"] == "control_request":
                self.heard.append(message := event["request"]["message"])
                if not {"id", "method"} <= message.keys():
                    answer(self.running, event, mcp_response={"jsonrpc": "2.0", "id": 0, "result": {}})
                elif result := self._result_of(message):
                    answer(self.running, event, mcp_response={"jsonrpc": "2.0", "id": message["id"], "result": result})


def failures(box):
    blocks = (block for each in box.model.requests for block in each.newest if block["type"] == "tool_result")
    return [bool(block.get("is_error")) for block in blocks]


def test_it_gets_print_modes_answers_and_its_new_tools_work_at_once():
    def scenario(box, start):
        box.script(Reply(use("mcp__own__grow")), Reply(use("mcp__own__grown")), Reply("one"))
        box.script(Reply(use("mcp__own__late")), Reply(use("mcp__own__grown")))
        server = Server(start)
        server.turn("first")
        server.offer("late")
        server.turn("second")
        server.running.finish()
        answers = {each["id"]: each.get("result", each.get("error")) for each in server.heard if "method" not in each}
        return server.heard[0]["method"], server.heard[0]["params"]["capabilities"], answers, failures(box)

    _, offered, answers, failed = same_live(scenario)
    assert (offered, answers["ping"], answers["roots/list"]["code"]) == ({}, {}, -32601)
    assert failed == [False, False, False, True]


@pytest.mark.thorough
def test_a_call_that_was_cancelled_needs_no_answer():
    def scenario(box, start):
        box.script(Reply(use("mcp__own__wait")))
        server = Server(start)
        server.turn("first")
        server.turn("second")
        status = request(server.running, "mcp_status")["response"]["mcpServers"][0]["status"]
        server.running.finish()
        kinds = {each["type"] for each in server.running.seen}
        return [each.get("method") for each in server.heard][-2:], "control_cancel_request" in kinds, status

    assert same_live(scenario) == [["tools/call", "notifications/cancelled"], False, "connected"]
