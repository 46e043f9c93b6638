"""pty-claude as a process: its callers, its signals, its failures, and what it leaves behind."""

import functools
import json
import os
import re
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import ptyprocess
import pytest

from pty_claude import __version__
from pty_claude._testing.model import Reply, use
from tests import releases
from tests.harness import JSON, STREAM, lines, wait_until

SLOW_TOOL = Reply(use("Bash", command="touch began; sleep 600"))


def leaves_nothing(box):
    wait_until(lambda: not box.processes(), "the last process to end")
    return box.our_temporary_files() == []


def in_a_tool(box, *flags, on_hangup=signal.SIG_DFL):
    box.script(SLOW_TOOL)
    inherit = functools.partial(signal.signal, signal.SIGHUP, on_hangup)  # the tests themselves may run under nohup
    running = box.start("go", "--allowedTools=Bash", *flags, stdin=subprocess.DEVNULL, preexec_fn=inherit)
    wait_until(box.path("began").exists)
    return running


def stand_in(box, script):
    """Something other than Claude Code, for failures that the real one cannot be made to show."""
    path = box.write("~/stand-in", f'#!/bin/sh\n[ "$1" = --version ] && exec claude "$@"\n{script}\n')
    path.chmod(0o755)
    return f"--claude-bin={path}"


@pytest.mark.thorough
def test_claude_code_may_answer_before_we_are_up(box):
    box.write("~/.claude/settings.json", {"disableAllHooks": True})  # or the hooks module would wait for us
    stops_us = stand_in(box, 'kill -STOP $PPID; exec claude "$@"')
    running = box.start("two\nlines", stops_us, stdin=subprocess.DEVNULL)
    wait_until(lambda: any('"type":"assistant"' in path.read_text() for path in box.transcripts()))
    running.process.send_signal(signal.SIGCONT)
    assert running.finish() == (0, "OK\n", "")


HELD_UP = """
import os, time, ptyprocess
def spawn(*arguments, spawn=ptyprocess.PtyProcess.spawn, **options):
    child = spawn(*arguments, **options)
    print("started", file=open("starts", "a"))
    while not os.path.exists(os.path.expanduser(f"~/.claude/sessions/{child.pid}.json")):
        time.sleep(0.01)
    return child
ptyprocess.PtyProcess.spawn = spawn
"""


def test_its_own_status_file_is_not_taken_for_a_strangers(box):
    box.env["PYTHONPATH"] = str(box.write("~/held-up/sitecustomize.py", HELD_UP).parent)
    assert (box.run("go").stdout, box.path("starts").read_text()) == ("OK\n", "started\n")


@pytest.mark.thorough
def test_a_killed_run_does_not_count_against_the_users_renderer(box):
    in_a_tool(box)
    os.kill(box.claude_pid(), signal.SIGKILL)
    assert leaves_nothing(box)
    assert [key for key in json.loads(box.path("~/.claude.json").read_text()) if key.startswith("fullscreenBoot")] == []


@pytest.mark.parametrize(
    ("number", "code", "subtypes"),
    [(signal.SIGINT, 0, ["error_during_execution"]), (signal.SIGTERM, 143, []), (signal.SIGHUP, 129, [])],
)
def test_signals(box, number, code, subtypes):
    running = in_a_tool(box, *JSON)
    running.process.send_signal(number)
    exit_code, out, err = running.finish()
    assert (exit_code, [result["subtype"] for result in lines(out)], err) == (code, subtypes, "")
    assert leaves_nothing(box)


def test_under_nohup_a_hangup_is_ignored(box):
    running = in_a_tool(box, on_hangup=signal.SIG_IGN)
    running.process.send_signal(signal.SIGHUP)
    running.process.send_signal(signal.SIGTERM)
    assert (running.finish()[0], leaves_nothing(box)) == (143, True)


def test_nothing_is_left_after_sigkill(box):
    running = in_a_tool(box)
    running.process.kill()
    running.finish()
    wait_until(lambda: leaves_nothing(box))


@pytest.mark.sample
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_claude_that_dies_in_mid_turn(box, number):
    running = in_a_tool(box, *JSON)
    os.kill(box.claude_pid(), number)
    code, out, err = running.finish()
    assert (code, json.loads(out)["is_error"]) == (1, True)
    assert "in the middle of a turn" in err
    assert leaves_nothing(box)


@pytest.mark.sample("json---timeout", "stream---no-output-timeout")
@pytest.mark.parametrize("flag", ["--timeout", "--no-output-timeout"])
@pytest.mark.parametrize("form", [JSON, STREAM], ids=["json", "stream"])
def test_timeouts(box, flag, form):
    box.script(Reply(gate=threading.Event()))
    done = box.run("go", flag, "1500", *form)
    results = [event for event in lines(done.stdout) if event["type"] == "result"]
    assert (done.returncode, [result["is_error"] for result in results]) == (124, [True])
    assert flag in done.stderr
    assert leaves_nothing(box)


def test_the_timeout_covers_waiting_for_stdin(box):
    running = box.start("--timeout", "300", *JSON)
    running.process.stdin.write(b"never ends")
    running.process.stdin.flush()
    assert running.read()["is_error"]
    assert running.process.wait() == 124


@pytest.mark.thorough
def test_stdin_that_stays_silent(box):
    running = box.start("go")
    assert running.process.stdout.read() == b"OK\n"
    assert "no stdin data received" in running.finish()[2]


def test_a_closed_stdout_does_not_stop_the_work(box):
    box.script(Reply(use("Bash", command="touch made")))
    reading, writing = os.pipe()
    os.close(reading)
    process = box.start("go", "--allowedTools=Bash", *STREAM, stdin=subprocess.DEVNULL, stdout=writing).process
    os.close(writing)
    assert (process.stderr.read(), process.wait(), box.files()) == (b"", 0, ["made"])


@pytest.mark.thorough
def test_runs_at_once_get_their_own_answers(box):
    box.script(*(Reply(f"answer {n}") for n in range(4)))
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: box.json("the same words", *JSON), range(4)))
    assert sorted(result["result"] for result in results) == [f"answer {n}" for n in range(4)]
    assert leaves_nothing(box)


@pytest.mark.thorough
def test_a_node_caller(box):
    program = """
    const { execFile } = require("node:child_process");
    const child = execFile(process.argv[1], ["-p", "--output-format", "json"], (error, out, err) =>
      console.log(JSON.stringify([error, JSON.parse(out).result, err])));
    child.stdin.end("from node");"""
    assert json.loads(box.execute(["node", "-e", program, *box.command]).stdout) == [None, "OK", ""]
    assert box.model.requests[0].prompt == "from node"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--claude-bin", "/no/such/claude"], "claude not found"),
        (["--cwd", "nowhere"], "--cwd nowhere: No such file"),
        (["--timeout", "soon"], "milliseconds"),
        (["--teleport"], "--teleport is not supported"),
        (["--claude-bin", releases.COMMAND[0]], "is pty-claude itself"),
    ],
)
def test_what_cannot_run_says_why(box, flags, cause):
    done = box.run("go", *flags)
    assert (done.returncode, done.stdout) == (1, "")
    assert cause in done.stderr


@pytest.mark.thorough
def test_no_claude_on_path(box):
    box.claude.unlink()
    box.env["PATH"] = str(box.bin)
    assert "claude not found on PATH" in box.run("go").stderr
    box.env["PTY_CLAUDE_REAL_BIN"] = releases.claude()
    assert box.run("go").stdout == "OK\n"


@pytest.mark.parametrize(
    "shown", ["Your trial has ended. Press Enter", "Limit reached\\n ❯ 1. Upgrade your plan\\n   2. Wait\\033[A"]
)
def test_an_unknown_screen_gets_no_key(box, shown):
    done = box.run("go", stand_in(box, f"stty -icanon; printf '{shown}'; head -c1 > pressed"))
    assert (done.returncode, box.path("pressed").read_text()) == (1, "")
    assert "does not recognise" in done.stderr
    assert shown[:13] in done.stderr
    assert leaves_nothing(box)


@pytest.mark.thorough
def test_a_transcript_that_never_appears(box):
    done = box.run("go", stand_in(box, 'CLAUDE_CODE_SKIP_PROMPT_HISTORY=1 exec claude "$@"'))
    assert (done.returncode, box.transcripts()) == (1, [])
    assert re.search("no transcript appeared|the prompt never appeared", done.stderr)


def test_a_corrupt_configuration_is_left_alone(box):
    box.write("~/.claude.json", "{oops")
    done = box.run("go")
    assert (done.returncode, box.path("~/.claude.json").read_text()) == (1, "{oops")
    assert "onfiguration" in done.stderr


def test_a_wrapper_that_does_not_exec_and_print_mode_is_never_passed(box):
    wrapper = stand_in(box, 'printf "%s\\n" "$@" > ~/arguments; claude "$@"; exit $?')
    done = box.run("-pc", "--print", "SECRET-WORDS", wrapper)
    assert (done.stdout, done.stderr) == ("OK\n", "")
    passed = box.path("~/arguments").read_text()
    assert not re.search(r"^(-p|--print|--session-id)|SECRET-WORDS", passed, re.MULTILINE)
    assert leaves_nothing(box)


def test_a_flag_that_is_newer_than_our_table(box):
    newer = """
    [ "$1" = --help ] && exec printf '  --shiny <level>  New\\n  --dull  New (only works\\n     with --print)\\n'
    for word; do shift; [ "$word" = --shiny=3 ] && touch got-it || set -- "$@" "$word"; done
    exec claude "$@" """
    assert box.run("--shiny", "3", "go", stand_in(box, newer)).stdout == "OK\n"
    assert box.files() == ["got-it"]
    assert "--dull is not supported" in box.run("--dull", "go", stand_in(box, newer)).stderr


def test_version_and_help(box):
    assert re.findall(r"\d+\.\d+\.\d+", box.run("--version").stdout) == [releases.VERSION, __version__]
    assert "--no-output-timeout" in box.run("--help").stdout


@pytest.fixture
def linked(box):
    link = box.path("~/first/claude")
    link.parent.mkdir()
    link.symlink_to(box.command[0])
    box.env["PATH"] = f"{link.parent}:{box.env['PATH']}"
    return str(link)


def test_linked_as_claude(box, linked):
    assert box.execute(["claude", "-p", "go"]).stdout == box.execute(["claude", "status"]).stdout == "OK\n"
    assert all('"entrypoint":"cli"' in path.read_text() for path in box.transcripts())
    for words in (["mcp", "list"], ["--debug-file", "/dev/null", "mcp", "add", "--help"], ["--help"]):
        assert box.execute(["claude", *words]).stdout == box.execute([box.claude, *words]).stdout != ""


def test_linked_as_claude_interactive_use_is_handed_over(box, linked):
    terminal = ptyprocess.PtyProcess.spawn([linked, "--model", "haiku"], cwd=box.project, env=box.env)
    shown = b""
    while b"trust" not in shown:
        shown += terminal.read()
    assert psutil.Process(terminal.pid).exe() in (releases.claude(), str((box.bin / "node").resolve()))
    terminal.close()


def test_a_debug_report_has_screens_and_no_secrets(box):
    box.env["MY_TOKEN"] = "hunter-two"
    box.script(Reply("It is hunter-two, or sk-ant-api03-abcdefghijklmnop0123."))
    box.run("go", "--append-system-prompt", "PRIVATE-RULES", "--debug-report", "report.json", *STREAM)
    text = box.path("report.json").read_text()
    assert not re.search("hunter-two|abcdefghijklmnop|PRIVATE-RULES", text)
    assert "Claude Code" in text
    assert "assistant" in [entry["what"] for entry in json.loads(text)["timeline"]]
