"""The list of sessions, and sessions that are damaged, stopped or closed in the middle of things."""

import json
import os
import re
import shutil
import signal
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from pty_claude._testing.model import Reply, use
from tests import releases
from tests.e2e.lasting import AUTO, Window, begin, folder, held, prompts, say, status, touch
from tests.harness import hook, wait_until

ESCAPES = "\x1b]0;title\x07\x1b[2J\x9b31m\r"


def names(rows):
    return [row.split()[0] for row in rows[1:] if row[:1].strip()]  # a note is indented


@pytest.mark.thorough
def test_a_table_on_a_terminal_and_the_old_form_in_a_pipe(box):
    session = begin(box, "[red]review", text="Look at\nthis " + "and that " * 40)["sessionId"]
    box.run("sessions", "close", session)
    reply = say(box, session, "again")
    window = Window(box, "sessions", columns=80)
    assert window.finish() == 0
    head, row = window.display.rows[:2]
    assert head.split() == ["NAME", "FIRST", "PROMPT", "STATE", "TURNS", "COST", "AGE", "FOLDER"]
    assert re.fullmatch(r"\[red\]review +Look at this .*… +idle +2 +(<\$0.01|-) +\d+[sm] +project *", row)
    if releases.can("hooks_module"):
        assert status(box, session)["totalCostUsd"] == reply["totalCostUsd"] == pytest.approx(2 * 0.0005)
    assert re.fullmatch(rf"{session}  idle        [\d-]{{10}}T[\d:]{{8}}Z  {box.project}\n", box.run("sessions").stdout)


@pytest.mark.thorough
def test_the_live_list_has_those_that_need_an_answer_on_top(box):
    box.script(touch("made"))
    begin(box, "asks")
    window, piped = Window(box, "sessions", "--watch"), box.start("sessions", "--watch", "--json")
    window.shows("permission")
    begin(box, "newer")
    window.shows(lambda rows: names(rows) == ["asks", "newer"])
    while [each["name"] for each in piped.read()] != ["asks", "newer"]:
        pass
    say(box, "asks", "--select", "1")
    box.run("sessions", "close", "asks")
    window.shows(lambda rows: names(rows) == ["newer", "asks"])
    window.process.sendintr()
    assert window.finish() == 130


def test_rm_closes_a_session_and_forgets_it(box):
    reply = begin(box, "a", text="REMEMBER-ME")
    assert box.run("sessions", "rm", "a").stdout == f"removed {reply['sessionId']}\n"
    assert (box.json("sessions", "--json"), folder(box, reply).exists()) == ([], False)
    wait_until(lambda: not box.processes())
    assert "session not found" in box.run("sessions", "rm", reply["sessionId"]).stderr
    assert "REMEMBER-ME" in box.transcripts()[0].read_text()
    assert begin(box, "a")["sessionId"] != reply["sessionId"]


def test_damaged_entries_break_nothing(box):
    good, live = begin(box, "good"), begin(box, "live")
    recipe = json.loads((folder(box, good) / "session.json").read_text())
    damages = [
        {"session.json": b'{"version": 1}'},
        {"session.json": b"\xff["},
        {"session.json": {**recipe, "cwd": 5}},
        {"session.json": {**recipe, "createdAt": "never"}},
        {"session.json": recipe},  # and no events
        {"session.json": recipe, "events.jsonl": b'{"seq":1,"type":"user_message"}\n'},
    ]
    damaged = [str(uuid.uuid4()) for _ in damages]
    for session, files in zip(damaged, damages, strict=True):
        for name, content in files.items():
            box.write(f"~/.pty-claude/sessions/{session}/{name}", content)
    box.write("~/.pty-claude/sessions/.DS_Store", "")
    (folder(box, live) / "session.json").write_text("")
    with (folder(box, good) / "events.jsonl").open("a") as events:
        events.write('5\n{"type":"turn_end"\n')
    listed = box.run("sessions", "--json")
    assert [each["name"] for each in json.loads(listed.stdout)] == ["good"]
    assert all(f"sessions rm {session}" in listed.stderr for session in (*damaged, live["sessionId"]))
    assert Window(box, "sessions").finish() == box.run("watch", "good", "--no-follow").returncode == 0
    assert len(box.json("sessions", "close", "--all", "--json")) == 2
    wait_until(lambda: not box.processes())
    assert [box.run("sessions", "rm", session).returncode for session in (*damaged, "live")] == [0] * 7
    assert box.run("sessions").stderr == ""


@pytest.mark.sample("lost its socket")
@pytest.mark.parametrize("mishap", ["stopped", "stopped with claude", "lost its socket", "lost its state"])
def test_a_host_that_does_not_answer_is_closed(box, mishap):
    box.write("~/.claude/settings.json", hook("SessionEnd", "touch ended"))
    reply = begin(box, "a", text="REMEMBER-ME")
    live = folder(box, reply) / "live.json"
    if mishap.startswith("stopped"):
        os.kill(status(box, "a")["pid"], signal.SIGSTOP)
    else:
        os.unlink(live if mishap == "lost its state" else json.loads(live.read_text())["socket"])
    if mishap == "stopped with claude":
        os.kill(box.claude_pid(), signal.SIGSTOP)
    assert box.run("sessions", "close", "--all", timeout=60).stdout == f"closed {reply['sessionId']}\n"
    wait_until(lambda: not box.processes())
    assert mishap == "stopped with claude" or box.files() == ["ended"]
    say(box, "a", "again")
    assert "REMEMBER-ME" in box.model.requests[-1]


@pytest.mark.thorough
def test_a_prompt_that_a_stopped_host_never_took_does_not_run_later(box):
    begin(box, "a")
    os.kill(pid := status(box, "a")["pid"], signal.SIGSTOP)
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda flags: box.run("prompt", "-c", *flags, "lost"), ([], ["--timeout=100"])))
    assert [(done.returncode, "may be stopped" in done.stderr) for done in runs] == [(1, True), (124, True)]
    os.kill(pid, signal.SIGCONT)
    say(box, "a", "again")
    assert prompts(box) == ["go", "again"]


@pytest.mark.thorough
def test_a_host_whose_entry_is_deleted_closes_itself(box):
    shutil.rmtree(folder(box, begin(box, "a", "--idle-timeout", "0")))
    wait_until(lambda: not box.processes())
    assert (box.our_temporary_files(), box.json("sessions", "--json")) == ([], [])


@pytest.mark.thorough
def test_a_session_whose_working_folder_is_gone_is_closed(box):
    box.write("sub/file", "")
    begin(box, "a", "--cwd", "sub")
    shutil.rmtree(box.path("sub"))
    assert box.json("sessions", "close", "a", "--json")["closed"]
    assert "No such file" in box.run("prompt", "--session", "a", "again").stderr


@pytest.mark.thorough
def test_whoever_waits_learns_that_the_session_was_closed(box):
    held(box)
    running = box.start("prompt", AUTO, "--name", "a", "go")
    box.model.wait_for_requests()
    waiting = box.start("wait", "a")
    box.run("sessions", "close", "a")
    code, out, err = running.finish()
    assert (code, out, "was closed before its turn ended" in err) == (1, "", True)
    code, out, _ = waiting.finish()
    assert (code, "was closed before its turn ended" in out) == (1, True)


@pytest.mark.thorough
def test_wait_fails_if_the_host_is_killed(box):
    held(box)
    begin(box, "a", verb="send")
    waiting = box.start("wait", "a")
    os.kill(status(box, "a")["pid"], signal.SIGKILL)
    assert waiting.finish()[:2] == (1, "The session's host ended in the middle of this turn.\n")


def test_escapes_never_reach_a_terminal(box):
    where = box.write("dir\x1b]0;title\x07\x9b31m/file", "").parent
    box.model.otherwise = lambda _: Reply(f"before{ESCAPES}after")
    box.script(Reply(use("Bash", command=r"printf '\033]0;title\007'")))
    window = Window(box, "prompt", AUTO, "--name=a", f"--cwd={where}", "--claude=--allowedTools=Bash", f"go{ESCAPES}on")
    window.finish()
    assert "before\\x1b]0;title" in window.display.text
    written = window.written
    commands = ["sessions", "status a", "last a", "wait a", "wait a --json", "watch a --pretty --no-follow"]
    for command in [*map(str.split, commands), ["prompt", f"--cwd={where}/none", "go"]]:
        (window := Window(box, *command)).finish()
        written += window.written
    assert [each for each in (b"\x1b]", b"\x07", b"\x1b[2J", "\x9b".encode()) if each in written] == []
    assert box.run("last", "a").stdout == f"before{ESCAPES}after\n"
    assert "\x1b" not in box.run("sessions").stdout + box.run("status", "a").stdout
