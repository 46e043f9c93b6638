"""stream-json on stdin, as raw frames."""

import json
import os
import signal
import socket
import stat
import threading

import pytest

from pty_claude._testing.mcp_server import mcp_server
from pty_claude._testing.model import USAGE, Reply, use
from tests.harness import LIVE, answer, hook, interrupt, lines, request, turn, user, wait_until
from tests.oracle import prompts, same

ASKS = ("--permission-prompt-tool", "stdio")
TOUCH = Reply(use("Bash", command="touch made"), linger=0.05)


def line(content):
    return json.dumps(user(content)) + "\n"


@pytest.mark.sample("stdin1")
@pytest.mark.since("2.1.240")
@pytest.mark.parametrize(
    "stdin",
    [line("go"), '\ufeff{"type":"keep_alive"}\r\n\r\n  \n' + line([{"type": "text", "text": "go"}]).strip(), ""],
)
def test_input_as_programs_write_it(stdin):
    assert same(*LIVE, stdin=stdin, also=prompts)["also"] == ["go"] * bool(stdin)


@pytest.mark.thorough
@pytest.mark.needs("hooks_module")
def test_replay():
    assert ["user", False, ["text", "go"]] in same(
        *LIVE, "--replay-user-messages", stdin=line([{"type": "text", "text": "go"}])
    )["out"]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ("{oops", "Expecting property name"),
        ('{"type": "user", "message": {"role": "assistant", "content": "x"}}', "Expected message role 'user'"),
        ("[" * 100_000, "nested more than 200"),
        ('{"a":' * 300 + "1" + "}" * 300, "nested more than 200"),
        ("x" * (65 << 20), "longer than 64 MiB"),
    ],
    ids=["json", "role", "very deep", "deep", "long"],
)
def test_a_bad_line_is_named(box, bad, cause):
    done = box.run(*LIVE, stdin="\n" + bad)
    assert (done.returncode, done.stdout, box.model.requests) == (1, "", [])
    assert "input line 2: " in done.stderr
    assert cause in done.stderr


@pytest.mark.thorough
def test_a_bad_line_later_ends_the_run(box):
    running = box.start(*LIVE)
    turn(running, "go")
    running.process.stdin.write(b"{oops\n")
    running.process.stdin.flush()
    assert running.process.wait(60) == 1
    assert "input line 2" in running.finish()[2]


def test_turns_share_one_claude_and_have_their_own_usage(box):
    running = box.start(*LIVE)
    first, pid = turn(running, "FIRST-WORDS"), box.claude_pid()
    second = turn(running, "more")
    assert (box.claude_pid(), running.finish()) == (pid, (0, "", ""))
    assert [event["type"] for event in running.seen] == ["system", "assistant", "assistant", "result"] * 2
    assert first["usage"]["input_tokens"] == second["usage"]["input_tokens"] == USAGE["input_tokens"]
    assert "FIRST-WORDS" in box.model.requests[1]


@pytest.mark.thorough
@pytest.mark.needs("hooks_module")
def test_running_cost(box):
    def costs(running):
        results = [turn(running, text) for text in "ab"]
        running.finish()
        models = [use for result in results for use in result["modelUsage"].values()]
        return [result["total_cost_usd"] for result in results], [
            (use["inputTokens"], use["costUSD"]) for use in models
        ]

    assert costs(box.start(*LIVE)) == costs(box.start("-p", *LIVE, command=[box.claude]))


def test_messages_that_come_during_a_turn_are_queued_and_joined(box):
    gate = threading.Event()
    box.script(Reply("one", gate=gate), Reply("two"))
    running = box.start(*LIVE)
    running.send(user("first"))
    box.model.wait_for_requests()
    running.send(user("second"))
    running.send(user("third"))
    assert request(running, "no_such_request")["subtype"] == "error"  # so both have been read
    gate.set()
    code, rest, _ = running.finish()
    assert (code, [event["result"] for event in lines(rest) if event["type"] == "result"]) == (0, ["one", "two"])
    assert prompts(box) == ["first", "second\nthird"]


@pytest.mark.thorough
def test_files_and_sockets_as_stdio(box):
    with box.write("~/in", line("from a file")).open() as stdin, box.path("~/out").open("w") as stdout:
        assert box.start(*LIVE, stdin=stdin, stdout=stdout).process.wait(60) == 0
    ours, theirs = socket.socketpair()
    theirs.setblocking(False)
    box.start(*LIVE, stdin=theirs, stdout=theirs)
    theirs.close()
    ours.sendall(line("from a socket").encode())
    ours.shutdown(socket.SHUT_WR)
    with ours, ours.makefile() as output:
        assert lines(output.read())[-1]["result"] == lines(box.path("~/out").read_text())[-1]["result"] == "OK"
    assert prompts(box) == ["from a file", "from a socket"]


def test_a_reader_that_does_not_read_stalls_nothing(box):
    box.script(*[Reply("many words\n" * 30_000, use("Bash", command="echo hi"))] * 2, TOUCH)
    running = box.start(*LIVE, "--allowedTools=Bash", "--include-partial-messages")
    running.send(user("go"))
    wait_until(box.path("made").exists)
    assert running.until("result")["result"] == "OK"


def test_the_bridge_is_closed_to_other_users(box):
    running = box.start(*LIVE)
    turn(running, "go")
    (folder,) = box.our_temporary_files()
    assert (stat.S_IMODE(folder.stat().st_mode), (folder / "bridge").is_socket()) == (0o700, True)


def test_a_caller_that_goes_away_denies(box):
    box.script(TOUCH)
    running = box.start(*LIVE, *ASKS)
    running.send(user("go"))
    running.until("control_request")
    code, rest, _ = running.finish()
    assert (code, len(lines(rest)[-1]["permission_denials"]), box.files()) == (0, 1, [])


@pytest.mark.sample("response2")
@pytest.mark.parametrize("response", [{}, {"behavior": "maybe"}, {"behavior": "allow", "updatedInput": "rm"}])
def test_a_malformed_answer_denies(box, response):
    box.script(TOUCH)
    running = box.start(*LIVE, *ASKS)
    running.send(user("go"))
    answer(running, running.until("control_request"), **response)
    assert (len(running.until("result")["permission_denials"]), box.files()) == (1, [])


@pytest.mark.sample
@pytest.mark.needs("hooks_module")
@pytest.mark.parametrize("linger", [0.05, 2])
def test_a_request_follows_the_call_that_it_is_about(box, linger):
    box.script(Reply(use("Bash", command="touch made"), linger=linger))
    running = box.start(*LIVE, *ASKS)
    running.send(user("go"))
    asked = running.until("control_request")
    assert asked["request"]["tool_use_id"] == running.seen[-2]["message"]["content"][0]["id"]
    answer(running, asked, behavior="deny", message="stop there", interrupt=True)
    assert (running.until("result")["subtype"], len(box.model.requests)) == ("error_during_execution", 1)
    assert turn(running, "next")["result"] == "OK"


@pytest.mark.thorough
@pytest.mark.needs("hooks_module")
def test_an_interrupt_ends_a_reply_whose_first_call_wants_permission(box):
    box.write("~/.claude/settings.json", hook("PermissionRequest", "touch ~/asked"))
    box.script(Reply(use("Bash", command="touch made"), "and more", piece=99, gate=threading.Event(), gate_after=2))
    running = box.start(*LIVE, *ASKS)
    running.send(user("go"))
    wait_until(box.path("~/asked").exists)
    assert interrupt(running)["is_error"]
    assert (turn(running, "next")["result"], box.files()) == ("OK", [])


@pytest.mark.sample("while asking")
@pytest.mark.parametrize("moment", ["at once", "while asking"])
def test_interrupt(box, moment):
    box.script(Reply(gate=threading.Event(), when="SLOW") if moment == "at once" else TOUCH)
    running = box.start(*LIVE, *ASKS)
    running.send(user("SLOW"))
    if moment == "while asking":
        running.until("control_request")
    assert interrupt(running)["subtype"] == "error_during_execution"
    kinds = [event["type"] for event in running.seen]
    assert ("control_cancel_request" in kinds) == (moment == "while asking")
    box.model.script.clear()
    assert (turn(running, "next")["result"], box.files()) == ("OK", [])
    assert request(running, "interrupt")["subtype"] == "success"


@pytest.mark.needs("hooks_module")
def test_the_mode_can_change_while_a_request_is_open(box):
    box.script(TOUCH, Reply(use("Bash", command="touch second")))
    running = box.start(*LIVE, *ASKS)
    running.send(user("go"))
    asked = running.until("control_request")
    assert request(running, "set_permission_mode", mode="acceptEdits")["subtype"] == "success"
    answer(running, asked, behavior="deny", message="no")
    assert (running.until("result")["result"], box.files()) == ("OK", ["second"])


@pytest.mark.sample("set_permission_mode-fields1")
@pytest.mark.parametrize(
    ("subtype", "fields"),
    [
        ("rewind_files", {}),
        ("set_permission_mode", {"mode": "bypassPermissions"}),
        ("set_permission_mode", {}),
        ("initialize", {}),
    ],
)
def test_what_cannot_be_done_gets_an_error_and_the_run_goes_on(box, subtype, fields):
    running = box.start(*LIVE)
    turn(running, "go")
    assert request(running, subtype, **fields)["subtype"] == "error"
    assert turn(running, "more")["result"] == "OK"


@pytest.mark.sample
@pytest.mark.parametrize(
    "fields", [{"toolAliases": {"a": "b"}}, {"hooks": {"Stop": [{}]}}, {"settings": "missing.json"}]
)
def test_an_initialize_that_cannot_be_applied_is_answered(box, fields):
    running = box.start(*LIVE)
    assert request(running, "initialize", **fields)["subtype"] == "error"
    assert (running.finish()[0], box.model.requests) == (1, [])


def test_mcp_status(box):
    running = box.start(*LIVE, "--mcp-config", json.dumps({"mcpServers": {"helper": mcp_server(0.3)}}))
    (server,) = request(running, "mcp_status")["response"]["mcpServers"]
    assert (server["name"], server["status"]) == ("helper", "connected")


def test_sigterm_with_stdin_open(box):
    running = box.start(*LIVE)
    turn(running, "go")
    os.kill(running.process.pid, signal.SIGTERM)
    assert running.process.wait(60) == 143
    wait_until(lambda: not box.processes())


@pytest.mark.since("2.1.240")
def test_blocked_prompts_in_quick_succession(box):
    """Each comes back to the input box, and a second Ctrl+C that clears it too soon would end Claude Code."""
    box.write("~/.claude/settings.json", hook("UserPromptSubmit", "! grep -q forbidden || exit 2"))
    running = box.start(*LIVE)
    results = [turn(running, words)["result"] for words in ("forbidden 1", "forbidden 2", "forbidden 3", "fine")]
    assert (results[-1], [request.prompt for request in box.model.requests]) == ("OK", ["fine"])
