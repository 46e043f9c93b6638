"""The official ACP client, as an editor, on `pty-claude acp`."""

import asyncio
import base64
import contextlib
import json
import os
import re
import signal
import subprocess
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import acp
import pytest
from acp import RequestError, schema

from pty_claude._testing.mcp_server import mcp_server, result_of
from pty_claude._testing.model import USAGE, Reply, thought, use
from tests.harness import JSON, PATIENCE_S, PNG, hook, lines, wait_until

TOUCH = Reply("I need a file.", use("Bash", command="touch made"), linger=0.05)


class Editor:
    """`choose` takes a permission request and gives an option's id, or None for "cancelled"."""

    def __init__(self, box):
        self.box, self.updates, self.asked, self.said = box, [], [], {}
        self.choose = of_kind("reject_once")

    async def session_update(self, session_id, update, **_):
        self.updates.append(update)
        if update.session_update == "agent_message_chunk":
            self.said[session_id] = self.said.get(session_id, "") + update.content.text

    async def request_permission(self, session_id, tool_call, options, **_):
        self.asked.append((tool_call, options))
        chosen = await self.choose(options)
        outcome = schema.AllowedOutcome(option_id=chosen) if chosen else schema.DeniedOutcome()
        return schema.RequestPermissionResponse(outcome=outcome)

    async def new(self, **options):
        made = await self.agent.new_session(**{"cwd": str(self.box.project), "mcp_servers": [], **options})
        self.id = made.session_id
        return made

    async def load(self, session_id, **options):
        self.id = session_id
        given = {"cwd": str(self.box.project), "mcp_servers": [], **options}
        return await self.agent.load_session(session_id=session_id, **given)

    async def say(self, *blocks):
        prompt = [schema.TextContentBlock(text=block) if isinstance(block, str) else block for block in blocks]
        return (await self.agent.prompt(session_id=self.id, prompt=prompt)).stop_reason

    def of(self, kind):
        return [update for update in self.updates if update.session_update == kind]

    def chunks(self, kind="agent_message"):
        return [update.content.text for update in self.of(f"{kind}_chunk")]

    @property
    def text(self):
        return self.said.get(self.id, "")


def embedded(**resource):
    return schema.EmbeddedResourceContentBlock(resource=resource)


def of_kind(kind):
    async def choose(options):
        return next(option.option_id for option in options if option.kind == kind)

    return choose


def named(*names):
    left = list(names)

    async def choose(options):
        name = left.pop(0)
        return next(option.option_id for option in options if re.search(name, option.name))

    return choose


async def never(_):
    await asyncio.Event().wait()


async def until(holds):
    return await asyncio.to_thread(wait_until, holds)


@contextlib.asynccontextmanager
async def opened(box, *flags):
    editor, pipe = Editor(box), subprocess.PIPE
    with open(box.root / "stderr", "w+") as stderr:
        process = editor.process = await asyncio.create_subprocess_exec(
            *box.command, "acp", *flags, stdin=pipe, stdout=pipe, stderr=stderr, env=box.env, cwd=box.home
        )
        editor.agent = acp.connect_to_agent(editor, process.stdin, process.stdout)
        try:
            editor.hello = await editor.agent.initialize(protocol_version=acp.PROTOCOL_VERSION)
            yield editor
        finally:
            process.stdin.close()
            await process.wait()
            await editor.agent.close()
        stderr.seek(0)
        assert (process.returncode, stderr.read()) == (0, "")


def drive(box, program, *flags):
    async def main():
        async with asyncio.timeout(2 * PATIENCE_S), opened(box, *flags) as editor:
            await program(editor)
        return editor

    return asyncio.run(main())


def one_turn(box, choose=None, *flags, ends="end_turn"):
    async def program(editor):
        editor.choose = choose or editor.choose
        await editor.new()
        assert await editor.say("go") == ends

    return drive(box, program, *flags)


async def refusal(call):
    with pytest.raises(RequestError) as raised:
        await call
    return raised.value.code, str(raised.value)


def test_a_conversation_records_no_consent(box):
    async def program(editor):
        await editor.new()
        assert [await editor.say("first"), await editor.say("!two\n\tlines")] == ["end_turn"] * 2
        await editor.agent.close_session(session_id=editor.id)

    before = box.consents()
    box.script(Reply(thought("hmm"), "one"), Reply("one", thinks=False))
    editor = drive(box, program)
    assert (editor.text, editor.chunks("agent_thought"), editor.chunks("user_message")) == ("oneone", ["hmm"], [])
    assert [request.prompt for request in box.model.requests] == ["first", "!two\n\tlines"]
    assert editor.hello.agent_capabilities.load_session
    assert box.consents() == before
    wait_until(lambda: not box.processes())


@pytest.mark.thorough
@pytest.mark.needs("hooks_module")
def test_chunks_come_while_the_model_writes(box):
    async def program(editor):
        await editor.new()
        turn = asyncio.create_task(editor.say("go"))
        await until(lambda: editor.text == "abcd")
        gate.set()
        await turn

    gate = threading.Event()
    box.script(Reply(thought("hmmm"), "abcdef", piece=2, gate=gate, gate_after=5))
    editor = drive(box, program)
    assert (editor.chunks("agent_thought"), editor.chunks()) == (["hm", "mm"], ["ab", "cd", "ef"])


@pytest.mark.thorough
def test_images_and_file_references(box):
    async def program(editor):
        await editor.new()
        await editor.say(
            "Compare",
            schema.ResourceContentBlock(name="linked", uri=box.write("a file.txt", "LINKED-WORDS").as_uri() + "#L1"),
            schema.ResourceContentBlock(name="page", uri="https://example.invalid/page"),
            embedded(uri=box.write("b.py", "SAVED-WORDS").as_uri(), text="BUFFER-WORDS"),
            schema.ImageContentBlock(data=png, mime_type="image/png"),
            embedded(uri="file:///c.png", blob=png, mimeType="image/png"),
        )

    png = base64.b64encode(PNG).decode()
    drive(box, program)
    request = box.model.requests[0]
    assert [words in request for words in ("LINKED-WORDS", "BUFFER-WORDS", "SAVED-WORDS")] == [True, True, False]
    assert "[page](https://example.invalid/page)" in request
    assert [block["type"] for block in request.newest].count("image") == 2


def test_tool_calls_have_kinds_locations_and_diffs(box):
    path = str(box.write("a.txt", "old\n"))
    box.script(
        Reply(use("Read", file_path=path, offset=1)),
        Reply(use("Edit", file_path=path, old_string="old", new_string="new")),
        Reply(use("Write", file_path=path, content="whole\n")),
        Reply(use("Bash", command="echo out; false")),
        Reply(use("Edit", file_path=path, old_string=7)),
    )
    editor = one_turn(box, of_kind("allow_once"))
    calls, results = editor.of("tool_call"), editor.of("tool_call_update")
    assert [call.kind for call in calls] == ["read", "edit", "edit", "execute", "edit"]
    assert (calls[0].locations[0].path, calls[0].locations[0].line) == (path, 1)
    assert calls[3].title == "Bash echo out; false"
    assert [result.tool_call_id for result in results] == [call.tool_call_id for call in calls]
    assert [result.status for result in results] == ["completed"] * 3 + ["failed"] * 2
    assert (results[1].content, "out" in results[3].content[0].content.text) == (None, True)
    shown = [calls[1], *(call for call, _ in editor.asked[:2])]
    diffs = [(each.content[0].path, each.content[0].old_text, each.content[0].new_text) for each in shown]
    assert diffs == [(path, "old", "new"), (path, "old", "new"), (path, "new\n", "whole\n")]
    assert box.path("a.txt").read_text() == "whole\n"


@pytest.mark.thorough
def test_each_permission_is_asked_and_a_refusal_lets_the_turn_go_on(box):
    before = box.consents()
    box.script(Reply(use("Bash", command="touch yes"), use("Bash", command="touch no")), TOUCH, Reply("done"))
    editor = one_turn(box, named("^Yes$", "^No", "^No"))
    assert [call.raw_input["command"] for call, _ in editor.asked] == ["touch yes", "touch no", "touch made"]
    assert [call.tool_call_id for call, _ in editor.asked] == [call.tool_call_id for call in editor.of("tool_call")]
    assert [option.kind for option in editor.asked[0][1]] == ["allow_once", "allow_always", "reject_once"]
    assert [result.status for result in editor.of("tool_call_update")] == ["completed", "failed", "failed"]
    assert (editor.text, box.files(), box.consents()) == ("I need a file.done", ["yes"], before)


@pytest.mark.thorough
def test_a_permission_names_its_call_before_the_transcript_does(box):
    box.script(Reply("I need a file.", use("Bash", command="touch made"), linger=2), Reply("done"))
    editor = one_turn(box, named("^Yes$"))
    [(asked, _)], [call] = editor.asked, editor.of("tool_call")
    assert (asked.tool_call_id, box.files()) == (call.tool_call_id, ["made"])


@pytest.mark.thorough
def test_allow_always_is_claudes_own_option(box):
    box.script(*(Reply(use("Write", file_path=str(box.path(name)), content="x")) for name in "ab"))
    editor = one_turn(box, of_kind("allow_always"))
    assert (len(editor.asked), box.files()) == (1, ["a", "b"])


@pytest.mark.sample("no such option")
@pytest.mark.parametrize("answer", [None, "no such option"])
def test_any_other_answer_grants_nothing(box, answer):
    async def choose(_):
        return answer

    box.script(TOUCH)
    one_turn(box, choose, ends="cancelled")
    assert (box.files(), len(box.model.requests)) == ([], 1)


@pytest.mark.thorough
def test_a_client_that_cannot_ask_grants_nothing(box):
    async def fail(_):
        raise RequestError.method_not_found("session/request_permission")

    async def program(editor):
        editor.choose = fail
        await editor.new()
        assert "did not answer a permission request" in (await refusal(editor.say("go")))[1]
        assert await editor.say("next") == "end_turn"

    box.script(TOUCH)
    drive(box, program)
    assert box.files() == []


@pytest.mark.thorough
def test_a_dialog_that_is_answered_elsewhere_is_withdrawn(box):
    async def program(editor):
        editor.choose = never
        await editor.new()
        turn = asyncio.create_task(editor.say("go"))
        await until(lambda: editor.asked)
        editor.choose = of_kind("reject_once")
        await asyncio.to_thread(box.run, "send", "--session", editor.id, "--select", "1")
        assert await turn == "end_turn"

    box.script(TOUCH, Reply(use("Bash", command="touch other")), Reply("done"))
    assert (drive(box, program).text, box.files()) == ("I need a file.done", ["made"])


def question(text, many=False):
    options = [{"label": label, "description": f"about {label}"} for label in ("Red", "Blue")]
    return {"question": text, "header": "Pick", "multiSelect": many, "options": options}


def test_questions(box):
    async def program(editor):
        editor.choose = named("Red", "Blue", "^(Next|Submit)$", "Submit answers", "None of these")
        await editor.new()
        assert [await editor.say("go"), await editor.say("again")] == ["end_turn", "cancelled"]

    asks = Reply(use("AskUserQuestion", questions=[question("Colour?"), question("Which?", many=True)]))
    box.script(asks, Reply("done"), asks)
    call, options = drive(box, program).asked[0]
    assert (call.title, options[1].name) == ("Colour?", "Blue: about Blue")
    assert not [option for option in options if "Type something" in option.name]
    assert re.search(r"Colour\?.{1,9}Red.*Which\?.{1,9}Blue", json.dumps(box.model.requests[1].newest))


@pytest.mark.thorough
@pytest.mark.needs("hooks_module")
def test_a_plan_is_refused_and_then_approved(box):
    def plan(request):
        path = re.search(r"/tmp/[\w/.-]+/plans/[\w-]+\.md", str(request.body))[0]
        box.model.otherwise = lambda _: Reply("OK")
        box.script(*(Reply(use("ExitPlanMode")) for _ in range(2)), Reply(*TOUCH.blocks, when="approved your plan"))
        return Reply(use("Write", file_path=path, content="THE-PLAN"))

    box.model.otherwise = plan
    editor = one_turn(box, named("Tell Claude", "manually", "^No"), "--permission-mode", "plan")
    call, options = editor.asked[0]
    assert (call.kind, call.content[0].content.text) == ("switch_mode", "THE-PLAN")
    assert [option.kind for option in options] == ["allow_always", "allow_once", "reject_once"]
    assert [result.status for result in editor.of("tool_call_update")] == ["completed", "failed", "completed", "failed"]
    assert [update.current_mode_id for update in editor.of("current_mode_update")] == ["default"]


@pytest.mark.sample("at a dialog")
@pytest.mark.parametrize("moment", ["at once", "in the reply", "at a dialog"])
def test_cancel(box, moment):
    async def program(editor):
        editor.choose = never
        await editor.new()
        turn = asyncio.create_task(editor.say("SLOW"))
        await until(lambda: {"at once": True, "in the reply": box.model.requests, "at a dialog": editor.asked}[moment])
        if moment == "in the reply":
            for call in (editor.say("too soon"), editor.load(editor.id)):
                assert "has not answered its last prompt" in (await refusal(call))[1]
        await editor.agent.cancel(session_id=editor.id)
        assert await turn == "cancelled"
        box.model.script[:] = [Reply("after")]
        assert await editor.say("next") == "end_turn"

    box.script(TOUCH if moment == "at a dialog" else Reply("a reply", gate=threading.Event(), gate_after=1, piece=2))
    assert drive(box, program).text.endswith("after")
    assert (box.files(), box.model.requests[-1].prompt) == ([], "next")


def test_modes(box):
    async def program(editor):
        modes = (await editor.new()).modes
        assert modes.current_mode_id == "default"
        assert [mode.id for mode in modes.available_modes] == ["default", "acceptEdits", "plan"]
        refused = await refusal(editor.agent.set_session_mode(session_id=editor.id, mode_id="bypassPermissions"))
        assert refused == (-32602, "this session has no mode bypassPermissions, only default, acceptEdits, plan")
        await editor.agent.set_session_mode(session_id=editor.id, mode_id="acceptEdits")
        await editor.say("go")
        changed = await editor.agent.set_config_option(session_id=editor.id, config_id="mode", value="default")
        assert changed.config_options[0].current_value == "default"
        await editor.say("again")

    box.script(TOUCH, Reply("done"), Reply(use("Bash", command="touch asked")))
    editor = drive(box, program)
    assert (len(editor.asked), box.files()) == (1, ["made"])
    assert [update.current_mode_id for update in editor.of("current_mode_update")] == ["acceptEdits", "default"]


@pytest.mark.thorough
def test_bypass_is_offered_only_on_the_users_flag(box):
    async def program(editor):
        assert (await editor.new()).modes.current_mode_id == "default"
        await editor.agent.set_session_mode(session_id=editor.id, mode_id="bypassPermissions")
        await editor.say("go")

    box.env["IS_SANDBOX"] = "1"  # else Claude Code refuses the flag to root
    box.script(TOUCH)
    before = box.consents()
    editor = drive(box, program, "--allow-dangerously-skip-permissions")
    assert (editor.asked, box.files(), box.consents()) == ([], ["made"], before)


@pytest.mark.thorough
@pytest.mark.needs("hooks_module")
def test_the_editor_gets_claude_codes_own_lists_and_the_size_of_the_context(box):
    box.write(".claude/skills/mine/SKILL.md", "---\ndescription: Mine\nargument-hint: <file>\n---\nBody")
    box.write("~/.claude/settings.json", {"availableModels": ["sonnet", "haiku"]})

    async def program(editor):
        models = next(each for each in (await editor.new()).config_options if each.id == "model")
        assert [each.value for each in models.options][:3] == ["default", "sonnet", "haiku"]
        await editor.say("go")
        await until(lambda: editor.of("available_commands_update") and editor.of("usage_update"))
        (listed,), (context,) = editor.of("available_commands_update"), editor.of("usage_update")
        assert [each.input.root.hint for each in listed.available_commands if each.name == "mine"] == ["<file>"]
        assert context.used == sum(USAGE.values()) < context.size

    drive(box, program)


@pytest.mark.thorough
def test_a_missing_login_has_the_protocols_code(box):
    del box.env["ANTHROPIC_AUTH_TOKEN"]

    async def program(editor):
        await editor.new()
        with pytest.raises(RequestError, match="Not logged in") as raised:
            await editor.say("go")
        assert raised.value.code == RequestError.auth_required().code

    drive(box, program)


@pytest.mark.thorough
@pytest.mark.needs("hooks_module")
def test_models(box):
    async def program(editor):
        shown = (await editor.new()).config_options[1]
        assert (shown.category, shown.current_value) == ("model", "claude-sonnet-4-5")
        for value in ("haiku", shown.current_value):
            changed = await editor.agent.set_config_option(session_id=editor.id, config_id="model", value=value)
            assert changed.config_options[1].current_value == value
            await editor.say("go")
        for key, cause in (("model", "has no model nope"), ("colour", "no option colour")):
            call = editor.agent.set_config_option(session_id=editor.id, config_id=key, value="nope")
            assert cause in (await refusal(call))[1]

    before = box.consents()
    drive(box, program, "--model", "claude-sonnet-4-5")
    assert [request.body["model"].split("-")[1] for request in box.model.requests] == ["haiku", "sonnet"]
    assert box.consents() == before


@pytest.mark.thorough
def test_the_clients_servers_and_folders(box):
    def server(name):
        config, mark = mcp_server(), schema.EnvVariable(name="MARK", value=str(box.root / name))
        words = ["-c", 'touch "$MARK"; exec "$@"', "sh", config["command"], *config["args"]]
        return schema.McpServerStdio(name=name, command="/bin/sh", args=words, env=[mark])

    async def program(editor):
        editor.choose = of_kind("allow_once")
        await editor.new(mcp_servers=[server("first")], additional_directories=[str(outside.parent)])
        await editor.say("go")
        await editor.load(editor.id, mcp_servers=[server("second")])
        await editor.say("again")

    outside = box.write("~/other/a.txt", "OUTSIDE-WORDS")
    box.script(Reply(use("mcp__first__echo", text="hi"), use("Read", file_path=str(outside))))
    editor = drive(box, program)
    assert [call.title for call, _ in editor.asked] == ["mcp__first__echo"]
    assert ("echoed hi" in box.model.requests[1], "OUTSIDE-WORDS" in box.model.requests[1]) == (True, True)
    assert "mcp__second__echo" in box.model.requests[2]
    assert "mcp__first__echo" not in box.model.requests[2].tools
    assert [(box.root / name).exists() for name in ("first", "second")] == [True, True]


@pytest.mark.thorough
def test_the_clients_http_server_gets_its_headers(box):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["content-length"])))
            keys.add(self.headers["x-key"])
            result = result_of(request["method"], request.get("params"))
            answer = {"result": result} if result else {"error": {"code": -32601, "message": "no such method"}}
            self.send_response(200 if "id" in request else 202)
            self.send_header("content-type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"jsonrpc": "2.0", "id": request.get("id"), **answer}).encode())

    async def program(editor):
        url, header = f"http://127.0.0.1:{server.server_port}/", schema.HttpHeader(name="X-Key", value="the key")
        await editor.new(mcp_servers=[schema.HttpMcpServer(name="web", url=url, headers=[header])])
        await editor.say("go")

    keys = set()
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            drive(box, program)
        finally:
            server.shutdown()
    assert ("mcp__web__echo" in box.model.requests[0], keys) == (True, {"the key"})


@pytest.mark.thorough
def test_sessions_are_listed_and_loaded_with_their_history(box):
    async def first(editor):
        await editor.new()  # never used
        await editor.agent.close_session(session_id=editor.id)
        await editor.new()
        await editor.say("REMEMBER-ME")
        await editor.agent.close_session(session_id=editor.id)

    async def second(editor):
        (listed,) = (await editor.agent.list_sessions(cwd=str(box.project))).sessions
        assert (listed.session_id, listed.title, listed.cwd) == (session, "REMEMBER-ME", str(box.project))
        assert (await editor.agent.list_sessions(cwd=str(box.home))).sessions == []
        assert "works in" in (await refusal(editor.load(session, cwd=str(box.home))))[1]
        assert (await editor.load(session)).modes.current_mode_id == "default"
        kinds = ["user_message_chunk", "agent_thought_chunk", "tool_call", "tool_call_update", "agent_message_chunk"]
        assert [update.session_update for update in editor.updates] == kinds
        await editor.say("again")

    box.script(Reply(thought("hmm"), use("Bash", command="echo hi")), Reply("one", thinks=False), Reply("two"))
    session = drive(box, first).id
    assert drive(box, second).text == "onetwo"
    assert "REMEMBER-ME" in box.model.requests[-1]


@pytest.mark.thorough
def test_a_session_of_print_mode_is_loaded_and_shared_with_the_commands(box):
    async def program(editor):
        await editor.load(session)
        await asyncio.to_thread(box.run, "prompt", "--session", session, "from a terminal")
        await until(lambda: editor.text == "onetwo")
        assert await editor.say("/context") == "end_turn"

    box.script(Reply("one"), Reply("two"))
    session = json.loads(box.oracle("from print mode", *JSON).stdout)["session_id"]
    before = box.consents()
    editor = drive(box, program)
    assert editor.chunks("user_message") == ["from print mode", "from a terminal"]
    assert ("Context" in editor.chunks()[-1], box.consents()) == (True, before)


@pytest.mark.thorough
def test_sessions_at_once_each_get_their_own_answer(box):
    async def program(editor):
        ids = [made.session_id for made in await asyncio.gather(editor.new(), editor.new())]
        prompts = {each: [schema.TextContentBlock(text=each)] for each in ids}
        await asyncio.gather(*(editor.agent.prompt(session_id=each, prompt=prompts[each]) for each in ids))
        assert editor.said == {each: f"to {each}" for each in ids}

    box.model.otherwise = lambda request: Reply(f"to {request.prompt}")
    drive(box, program)


def test_bad_requests_are_errors_with_their_cause(box):
    async def program(editor):
        editor.id = unknown = str(uuid.UUID(int=7))
        for call in (editor.say("go"), editor.load(unknown), editor.load("../../etc")):
            code, message = await refusal(call)
            assert (code, "session not found" in message) == (-32002, True)
        assert await refusal(editor.new(cwd=gone)) == (-32602, f"cwd {gone}: no such folder")
        assert "absolute" in (await refusal(editor.new(cwd="project")))[1]
        await editor.new()
        blocks = {
            "empty": " ",
            "no audio": schema.AudioContentBlock(data="AAAA", mime_type="audio/wav"),
            "not a PNG": schema.ImageContentBlock(data="AAAA", mime_type="image/png"),
            "neither text nor an image": embedded(uri="file:///a.zip", blob="AAAA"),
        }
        for cause, block in blocks.items():
            code, message = await refusal(editor.say(block))
            assert (code, cause in message) == (-32602, True)
        code, message = await refusal(editor.say("FAIL"))
        assert (code, "API Error: 400" in message, editor.text) == (-32603, True, "")

    gone = str(box.path("gone"))
    box.script(Reply(status=400, always=True))
    drive(box, program)


@pytest.mark.thorough
@pytest.mark.parametrize(("flag", "cause"), [("--nope", "unknown option"), ("--claude-bin=/nope", "claude not found")])
def test_a_session_that_cannot_start(box, flag, cause):
    async def program(editor):
        assert cause in (await refusal(editor.new()))[1]
        assert (await editor.agent.list_sessions()).sessions == []

    drive(box, program, flag)


@pytest.mark.thorough
def test_a_limit_is_a_stop_reason(box):
    box.script(Reply(use("Bash", command="echo hi"), always=True))
    one_turn(box, None, "--max-turns", "1", ends="max_turn_requests")


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("reply", "text"),
    [
        (Reply(use("Bash", command="touch made"), linger=0.05), "OK"),
        # Older releases may not record the text until the dialog is over.
        pytest.param(TOUCH, "I need a file.OK", marks=pytest.mark.needs("hooks_module")),
    ],
    ids=["call alone", "text and call"],
)
def test_a_host_that_dies_at_a_dialog_is_an_error(box, reply, text):
    async def program(editor):
        editor.choose = never
        await editor.new()
        turn = asyncio.create_task(editor.say("go"))
        await until(lambda: editor.asked)
        os.kill(box.json("status", editor.id, "--json")["pid"], signal.SIGKILL)
        assert "host ended" in (await refusal(turn))[1]
        await until(lambda: box.processes() == [editor.process.pid])
        assert await editor.say("again") == "end_turn"

    box.script(reply)
    assert (drive(box, program).text, box.files()) == (text, [])


@pytest.mark.thorough
@pytest.mark.parametrize("reply", [TOUCH, Reply(gate=threading.Event())], ids=["at a dialog", "in a request"])
def test_stdout_is_protocol_and_eof_ends_the_server_and_its_turn(box, reply):
    def request(number, method, **params):
        server.send({"jsonrpc": "2.0", "id": number, "method": method, "params": params})

    box.script(reply)
    box.write("~/.claude/settings.json", hook("SessionStart", "echo noise; echo noise >&2"))
    server = box.start("acp")
    request(1, "initialize", protocolVersion=1)
    server.read()
    request(2, "session/new", cwd=str(box.project), mcpServers=[])
    session = server.read()["result"]["sessionId"]
    request(3, "session/prompt", sessionId=session, prompt=[{"type": "text", "text": "go"}])
    box.model.wait_for_requests()
    while reply is TOUCH and server.read()["method"] != "session/request_permission":
        pass
    code, out, err = server.finish()
    assert (code, err, {each["jsonrpc"] for each in server.seen + lines(out)}) == (0, "", {"2.0"})
    assert lines(box.run("watch", session, "--no-follow").stdout)[-1]["stopReason"] == "cancelled"
    assert box.files() == []


def test_stdin_must_be_a_stream(box):
    code, _, err = box.start("acp", stdin=subprocess.DEVNULL).finish()
    assert (code, "must be pipes" in err) == (1, True)
