import asyncio
import threading

import pytest

import pty_claude
from pty_claude._testing.model import Reply, use
from tests.harness import PNG, wait_until

TWO_CALLS = [Reply(use("Bash", command="touch yes")), Reply(use("Bash", command="touch no")), Reply("done")]


@pytest.fixture
def where(box):
    return {"cwd": box.project, "env": box.env}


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
