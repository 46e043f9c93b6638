"""The official ACP adapter, unchanged, between an editor and pty-claude."""

import itertools
import threading

import pytest

from pty_claude._testing.model import FIRST_THOUGHT, Reply, thought, use
from tests import releases

pytestmark = [pytest.mark.since("2.1.332"), pytest.mark.thorough]
PACKAGE, VERSION = "@agentclientprotocol/claude-agent-acp", "0.117.1"


class Editor:
    """It allows each call once."""

    def __init__(self, box):
        box.env["CLAUDE_CODE_EXECUTABLE"] = box.command[0]
        adapter = releases.from_npm(PACKAGE, VERSION, "--omit=optional") / PACKAGE / "dist/index.js"
        self.running, self.numbers = box.start(command=["node", adapter]), itertools.count()
        self.where, self.updates, self.asked = {"cwd": str(box.project), "mcpServers": []}, [], []
        self.ask("initialize", protocolVersion=1, clientCapabilities={})

    def send(self, **message):
        self.running.send({"jsonrpc": "2.0", **message})

    def ask(self, method, **params):
        self.send(id=next(self.numbers), method=method, params=params)
        return self.answer()

    def answer(self):
        while "method" in (got := self.running.read()):
            if got["method"] == "session/update":
                self.updates.append(got["params"]["update"])
            elif got["method"] == "session/request_permission":
                self.asked.append(got["params"]["toolCall"]["title"])
                once = next(each["optionId"] for each in got["params"]["options"] if each["kind"] == "allow_once")
                self.send(id=got["id"], result={"outcome": {"outcome": "selected", "optionId": once}})
        assert "error" not in got, got
        return got["result"]

    def new(self):
        made = self.ask("session/new", **self.where)
        self.session = {"sessionId": made["sessionId"]}
        return {option["id"]: option for option in made["configOptions"]}

    def say(self, text):
        return self.ask("session/prompt", **self.session, prompt=[{"type": "text", "text": text}])["stopReason"]

    def of(self, kind):
        return [each for each in self.updates if each["sessionUpdate"] == kind]

    def text(self, kind="agent_message_chunk"):
        return "".join(each["content"]["text"] for each in self.of(kind))


def test_a_session_with_a_permission_a_model_and_a_mode(box):
    box.write(".claude/skills/mine/SKILL.md", "---\ndescription: Mine\nargument-hint: <file>\n---\nBody")
    box.script(Reply(thought("Hm."), "I need it. ", use("Bash", command="touch made"), linger=0.4), Reply("Made. "))
    editor = Editor(box)
    assert {"default", "sonnet"} <= {each["value"] for each in editor.new()["model"]["options"]}
    assert (editor.say("go"), len(editor.asked)) == ("end_turn", 1)
    editor.ask("session/set_config_option", **editor.session, configId="model", value="sonnet")
    editor.ask("session/set_mode", **editor.session, modeId="acceptEdits")
    box.script(Reply(use("Write", file_path=str(box.path("written")), content="x")), Reply("Written."))
    assert (editor.say("more"), len(editor.asked), box.files()[1:]) == ("end_turn", 1, ["made", "written"])
    thoughts = "Hm." + FIRST_THOUGHT * 3
    assert (editor.text(), editor.text("agent_thought_chunk")) == ("I need it. Made. Written.", thoughts)
    assert "sonnet" in box.model.requests[-1].body["model"]
    commands = editor.of("available_commands_update")[-1]["availableCommands"]
    assert [each["input"] for each in commands if each["name"] == "mine"] == [{"hint": "<file>"}]
    assert editor.of("usage_update")[-1]["size"] >= 200_000


def test_a_cancel_and_then_a_load_by_another_adapter(box):
    box.script(Reply("First."), Reply("Never.", gate=threading.Event()), Reply("Third."))
    editor = Editor(box)
    editor.new()
    editor.say("ONE")
    editor.send(
        id="slow", method="session/prompt", params={**editor.session, "prompt": [{"type": "text", "text": "x"}]}
    )
    box.model.wait_for_requests(2)
    editor.send(method="session/cancel", params=editor.session)
    assert (editor.answer()["stopReason"], editor.say("three")) == ("cancelled", "end_turn")
    editor.running.finish()
    again = Editor(box)
    again.session = editor.session
    again.ask("session/load", **again.session, **again.where)
    assert (again.say("four"), again.text()) == ("end_turn", "First.Third.OK")
    assert "ONE" in box.model.requests[-1]
