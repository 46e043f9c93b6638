import asyncio
import pickle
import threading

import pytest

import pty_claude
from pty_claude._testing.account import SOON, Account, usage_limit
from pty_claude._testing.model import USAGE, Reply, use
from tests.e2e.lasting import held, question, touch
from tests.harness import PNG, wait_until

TWO_CALLS = [Reply(use("Bash", command="touch yes")), Reply(use("Bash", command="touch no")), Reply("done")]


@pytest.fixture
def where(box):
    return {"cwd": box.project, "env": box.env}


@pytest.mark.thorough
def test_ask(box, where):
    answer = pty_claude.ask("-p two\nlines", model="haiku", claude_args=["--allowedTools", "Read"], **where)
    assert (answer.text, answer.result["num_turns"], answer.session_id) == ("OK", 1, box.transcripts()[0].stem)
    assert asyncio.run(pty_claude.ask_async("go", **where)).text == "OK"
    assert box.model.requests[0].prompt == "-p two\nlines"


def test_ask_raises(box, where):
    box.script(Reply(status=400, when="FAIL", always=True), Reply(gate=threading.Event(), when="SLOW"))
    with pytest.raises(pty_claude.ClaudeError, match="API Error: 400"):
        pty_claude.ask("FAIL", **where)
    with pytest.raises(TimeoutError):
        pty_claude.ask("SLOW", timeout=0.5, **where)
    with pytest.raises(pty_claude.UsageError, match="unknown option"):
        pty_claude.ask("go", claude_args=["--nope"], **where)
    with pytest.raises(pty_claude.ClaudeError, match="claude not found"):
        pty_claude.ask("go", claude_args=["--claude-bin=/nope"], **where)


def test_cancelling_ends_claude(box, where):
    async def program():
        asking = asyncio.create_task(pty_claude.ask_async("go", **where))
        await asyncio.to_thread(box.model.wait_for_requests)
        asking.cancel()
        await asyncio.wait([asking])

    box.script(Reply(gate=threading.Event()))
    asyncio.run(program())
    assert box.our_temporary_files() == []
    wait_until(lambda: not box.processes())


def test_a_session_with_a_permission_callback(box, where):
    box.script(*TWO_CALLS)
    allows = lambda request: "yes" in request.tool_input["command"]  # noqa: E731
    with pty_claude.Session(auto_accept_startup_prompts=True, on_permission=allows, **where) as session:
        assert session.prompt("look", images=[box.write("~/a.png", PNG)]) == pty_claude.Reply("done", "end_turn", None)
        assert (box.files(), session.last(), session.status().alive) == (["yes"], "done", True)
        assert [event.type for event in session.watch(follow=False)].count("permission_request") == 2
        assert [status.session_id for status in pty_claude.list_sessions(box.project, env=box.env)] == [session.id]
    assert not session.status().alive
    assert "image" in [block["type"] for block in box.model.requests[0].newest]
    with pty_claude.Session(session.id, env=box.env) as again:
        assert again.prompt("more").text == "OK"


def test_a_late_verdict_does_not_land_on_the_next_request(box, where):
    def allows_too_late(request):
        pty_claude.Session(session.id, env=box.env).select(1)
        return True

    box.script(Reply(use("Bash", command="touch first")), Reply(use("Bash", command="touch second")))
    with pty_claude.Session(auto_accept_startup_prompts=True, on_permission=allows_too_late, **where) as session:
        with pytest.raises(pty_claude.ConflictError, match="has been answered"):
            session.prompt("go")
        assert box.files() == ["first"]


@pytest.mark.thorough
def test_a_session_without_one(box, where):
    box.script(TWO_CALLS[0], Reply("done"), Reply(gate=threading.Event()), Reply(status=400, always=True))
    with pty_claude.Session(auto_accept_startup_prompts=True, **where) as session:
        assert session.prompt("go").pending_input.tool_name == "Bash"
        with pytest.raises(pty_claude.ConflictError):
            session.prompt("more")
        assert session.select(1).text == "done"
        session.send("slow")
        box.model.wait_for_requests(3)
        assert session.interrupt()
        with pytest.raises(pty_claude.ClaudeError, match="API Error"):
            session.prompt("fail")
    with pytest.raises(pty_claude.SessionNotFoundError):
        pty_claude.Session("nope", env=box.env)


@pytest.mark.thorough
def test_an_async_session(box, where):
    async def allows(request):
        return "yes" in request.tool_input["command"]

    async def program():
        async with pty_claude.AsyncSession(auto_accept_startup_prompts=True, on_permission=allows, **where) as session:
            asking = asyncio.create_task(session.prompt("go"))
            async for event in session.watch():
                if event.type == "turn_end":
                    break
            return (await asking).text, await session.last(), await session.interrupt(), (await session.status()).alive

    box.script(*TWO_CALLS)
    assert asyncio.run(program()) == ("done", "done", False, True)
    assert box.files() == ["yes"]


SCHEMA = {"type": "object", "properties": {"count": {"type": "integer"}}, "required": ["count"]}


def counts(request):
    return Reply(use(next(tool for tool in request.tools if "Structured" in tool), count=3))


def test_ask_takes_a_schema_and_images(box, where):
    box.model.otherwise = counts
    answer = pty_claude.ask("count", schema=SCHEMA, images=[box.write("~/a.png", PNG)], **where)
    assert (answer.structured_output, answer.usage["input_tokens"]) == ({"count": 3}, USAGE["input_tokens"])
    assert answer.total_cost_usd == answer.result["total_cost_usd"]
    assert "image" in [block["type"] for block in box.model.requests[0].newest]
    with pytest.raises(pty_claude.UsageError, match="list of paths"):
        pty_claude.ask("count", images="a.png", **where)


@pytest.mark.needs("hooks_module")
def test_ask_streams_while_the_model_writes(box, where):
    box.script(Reply("one two three", piece=4, gate=(gate := threading.Event()), gate_after=1))
    stream, pieces = pty_claude.ask_stream("go", **where), []
    for event in stream:
        if event.text:
            pieces.append(event.text)
            gate.set()
    assert (pieces[0], "".join(pieces), stream.answer.text, event.type) == ("one ", *["one two three"] * 2, "result")
    with pytest.raises(pty_claude.UsageError, match="only once"):
        list(stream)


@pytest.mark.thorough
def test_a_stream_is_async_too_and_raises(box, where):
    async def program(prompt):
        return "".join([event.text async for event in pty_claude.ask_stream(prompt, **where)])

    box.script(Reply(status=400, when="FAIL", always=True))
    assert asyncio.run(program("go")) == "OK"
    with pytest.raises(pty_claude.ClaudeError) as raised:
        asyncio.run(program("FAIL"))
    assert (raised.value.status, raised.value.resets_at) == (400, None)


@pytest.mark.thorough
def test_leaving_a_stream_ends_claude(box, where):
    box.script(Reply("a long reply", piece=4, gate=threading.Event(), gate_after=1))
    for event in (stream := pty_claude.ask_stream("go", **where)):
        assert event.type == "system"
        break
    assert box.our_temporary_files() == []
    wait_until(lambda: not box.processes())
    with pytest.raises(pty_claude.UsageError, match="read to its end"):
        _ = stream.answer


@pytest.mark.sample
@pytest.mark.since("2.1.358")
@pytest.mark.parametrize("how", ["ask", "unsaved", "stream", "session"])
def test_a_usage_limit_says_when_it_resets(box, where, how):
    Account(box)
    box.script(Reply(use("Bash", command="echo hi")), usage_limit("five_hour"))
    calls = {
        "ask": lambda: pty_claude.ask("go", **where),
        "unsaved": lambda: pty_claude.ask("go", claude_args=["--no-session-persistence"], **where),
        "stream": lambda: list(pty_claude.ask_stream("go", **where)),
        "session": lambda: pty_claude.Session(auto_accept_startup_prompts=True, **where).prompt("go"),
    }
    with pytest.raises(pty_claude.ClaudeError) as raised:
        calls[how]()
    error = pickle.loads(pickle.dumps(raised.value))  # as from a pool of processes
    assert (error.status, error.resets_at.timestamp(), error.total_cost_usd > 0) == (429, SOON, True)
    assert how == "unsaved" or error.session_id == box.transcripts()[0].stem


@pytest.mark.thorough
@pytest.mark.needs("hooks_module")
def test_a_reply_has_usage_cost_and_structured_output(box, where):
    box.model.otherwise = counts
    with pty_claude.Session(auto_accept_startup_prompts=True, schema=SCHEMA, **where) as session:
        first, second = session.prompt("count"), session.prompt("again")
        assert (first.structured_output, second.usage["input_tokens"]) == ({"count": 3}, USAGE["input_tokens"])
        assert 0 < first.total_cost_usd < second.total_cost_usd == session.status().total_cost_usd
        assert session.wait().structured_output == {"count": 3}


@pytest.mark.thorough
def test_a_timeout_a_queue_and_waiting(box, where):
    gate = held(box, when="SLOW")
    slow, fast = (pty_claude.Session(name=name, auto_accept_startup_prompts=True, **where) for name in "ab")
    with pytest.raises(TimeoutError) as raised:
        slow.prompt("SLOW", timeout=0.2)
    assert (raised.value.session_id, isinstance(raised.value, pty_claude.PtyClaudeError)) == (slow.id, False)
    slow.send("queued", queue=True)
    wait_until(lambda: slow.status().first_prompt)
    fast.send("go", model="haiku")
    assert [reply.session_id for reply in pty_claude.wait([slow, fast], any=True)] == [fast.id]
    assert pty_claude.Session.latest(**where).id == pty_claude.Session("b", env=box.env).id == fast.id
    gate.set()
    assert (slow.wait(timeout=60).text, slow.status().turns, slow.status().first_prompt) == ("OK", 2, "SLOW")
    with fast:
        fast.remove()
    assert [status.name for status in pty_claude.list_sessions(env=box.env)] == ["a"]


@pytest.mark.thorough
def test_select_answers_only_what_this_object_has_seen(box, where):
    box.script(touch("first"), touch("second"), Reply("done"))
    session = pty_claude.Session(auto_accept_startup_prompts=True, **where)
    first = session.prompt("go").pending_input
    pty_claude.Session(session.id, env=box.env).select(1)
    with pytest.raises(pty_claude.ConflictError, match="has been answered") as raised:
        session.select(1)
    assert session.status().pending_input.tool_input == {"command": "touch second"}
    with pytest.raises(pty_claude.ConflictError):
        session.select(1, request_id=first.request_id)
    assert (box.files(), raised.value.session_id) == (["first"], session.id)
    assert session.select(1, request_id=session.status().pending_input.request_id).text == "done"


@pytest.mark.thorough
def test_on_input(box, where):
    async def program():
        session = pty_claude.AsyncSession.latest(on_permission=lambda _: True, on_input="deny", **where)
        replies = [await session.wait(), await session.prompt("more", timeout=60)]
        await session.remove()
        return [reply.text for reply in replies]

    asks = Reply(use("AskUserQuestion", questions=[question("Colour?")]))
    box.script(touch("first"), asks, Reply("done"), asks, touch("second"), Reply("done too"))
    with pytest.raises(pty_claude.InputRequiredError) as raised:
        pty_claude.Session(auto_accept_startup_prompts=True, on_input="fail", **where).prompt("go")
    assert raised.value.pending_input.tool_name == "Bash"
    assert (asyncio.run(program()), box.files()) == (["done", "done too"], ["first", "second"])


@pytest.mark.thorough
def test_the_name_of_a_session_that_could_not_start_is_free_at_once(box, where):
    with pytest.raises(pty_claude.UsageError, match="Allowed choices"):
        pty_claude.Session(name="a", permission_mode="nope", **where).prompt("go")
    assert pty_claude.Session(name="a", auto_accept_startup_prompts=True, **where).prompt("go").text == "OK"
