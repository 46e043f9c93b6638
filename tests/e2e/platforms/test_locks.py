"""A home and a temporary folder on NFS, or on a mount that has no locks at all."""

import json
import subprocess
import threading

import pytest

from pty_claude._testing.model import Reply
from tests import faults, standbys
from tests.harness import JSON, LIVE, message_id, named, wait_until

pytestmark = faults.needs_preloading
on_either_mount = pytest.mark.parametrize("mount", [faults.on_nfs, faults.without_locks])


@pytest.mark.thorough
@on_either_mount
def test_a_call_and_its_resume(box, mount):
    mount(box)
    first = box.json("-p", "one", *JSON)
    done = box.run("-p", "two", "--continue", *JSON)
    assert (done.returncode, done.stderr, json.loads(done.stdout)["session_id"]) == (0, "", first["session_id"])
    assert box.our_temporary_files() == []


@pytest.mark.thorough
@on_either_mount
def test_a_prompt_is_stored_under_the_callers_id(box, mount):
    mount(box)
    done = box.run("-p", *LIVE, stdin=json.dumps(named(1, "go")) + "\n")
    assert (done.returncode, done.stderr) == (0, "")
    assert f'"uuid":"{message_id(1)}"' in box.transcripts()[0].read_text()


@pytest.mark.thorough
@on_either_mount
def test_the_note_against_the_url_handler_goes_with_the_run(box, mount):
    mount(box)
    box.write("given.json", {})
    assert box.run("-p", "go", "--settings", "given.json").stdout == "OK\n"
    assert not box.path("~/.claude/.deep-link-register-failed").exists()


@pytest.mark.sample
@on_either_mount
def test_a_run_spares_a_live_ones_folder_and_a_killed_ones_janitor_clears_it(box, mount):
    mount(box)
    box.script(Reply("late", when="wait", gate=(gate := threading.Event())))
    running = box.start("-p", "wait", "--no-session-persistence", stdin=subprocess.DEVNULL)
    wait_until(lambda: box.model.requests, "the request")
    (folder,) = box.our_temporary_files()
    (folder / "mark").touch()
    assert (box.run("-p", "go", "--no-session-persistence").stdout, (folder / "mark").exists()) == ("OK\n", True)
    running.process.kill()
    running.finish()
    gate.set()
    wait_until(lambda: not (box.our_temporary_files() or box.transcripts()), "the janitor's work")


@pytest.mark.thorough
def test_on_nfs_a_busy_session_is_resumed_in_a_copy(box):
    faults.on_nfs(box)
    session = box.json("-p", "one", *JSON)["session_id"]
    box.script(Reply("late", when="wait", gate=(gate := threading.Event())))
    running = box.start("-p", "wait", "--resume", session, stdin=subprocess.DEVNULL)
    wait_until(lambda: len(box.model.requests) == 2, "the request")
    second = box.run("-p", "two", "--resume", session, *JSON)
    gate.set()
    assert running.finish() == (0, "late\n", "")
    assert "another process is working on session" in second.stderr
    assert json.loads(second.stdout)["session_id"] != session


@pytest.mark.thorough
@pytest.mark.needs("hooks_module")
def test_on_nfs_a_standby_is_used(box):
    faults.on_nfs(box)
    standbys.leave_one(box, *JSON)
    assert (standbys.answer(box)["result"], standbys.verdict(box)) == ("OK", "used")


@pytest.mark.thorough
def test_without_locks_a_call_starts_cold_and_says_why(box):
    faults.without_locks(box)
    standbys.switch_on(box)
    assert standbys.answer(box)["result"] == "OK"
    assert "file system has no locks" in standbys.verdict(box)


@pytest.mark.thorough
def test_on_nfs_a_lasting_session_works(box):
    faults.on_nfs(box)
    box.trust()
    assert box.run("prompt", "--name", "n", "one").stdout == "OK\n"
    assert box.run("sessions", "close", "n").returncode == 0
    assert box.run("prompt", "--session", "n", "two").stdout == "OK\n"
    assert len(box.run("sessions").stdout.splitlines()) == 1
    assert (box.run("sessions", "rm", "n").returncode, box.run("sessions").stdout) == (0, "")


@pytest.mark.sample
@pytest.mark.parametrize("name", [[], ["--name", "n"]])
def test_without_locks_a_lasting_session_is_refused(box, name):
    faults.without_locks(box)
    done = box.run("prompt", *name, "go")
    assert (done.returncode, box.model.requests) == (1, [])
    assert f"cannot lock {box.home}/.pty-claude/" in done.stderr
