"""A standby whose host is stopped, and what its `live.json` says."""

import contextlib
import ctypes
import json
import os
import signal
import subprocess
import sys
import threading

import psutil
import pytest

from pty_claude._testing.model import Reply
from tests import standbys
from tests.harness import JSON, wait_until

pytestmark = pytest.mark.needs("hooks_module")
TIMEOUT = "--timeout=8000"
ENDINGS = [(signal.SIGTERM, 143), (signal.SIGHUP, 129), (signal.SIGINT, 0), (TIMEOUT, 124)]
PTRACE_ATTACH = 16


def flags_for(ending):
    return [*JSON, ending] if ending == TIMEOUT else JSON


def start_a_call(box, ending):
    box.script(Reply("never", when="wait", gate=threading.Event()))
    return box.start("-p", "wait", *flags_for(ending), stdin=subprocess.DEVNULL)


def handed_over(box, ending):
    """The running call and its host's pid."""
    host = standbys.leave_one(box, *flags_for(ending))["pid"]
    running = start_a_call(box, ending)
    wait_until(lambda: len(box.model.requests) == 2, "the request")
    return running, host


def end(running, ending):
    if ending != TIMEOUT:
        running.process.send_signal(ending)
    return running.finish()


def is_gone(pid):
    with contextlib.suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.sample("1-129")
@pytest.mark.parametrize(("ending", "code"), ENDINGS)
def test_after_the_hand_over(box, ending, code):
    running, host = handed_over(box, ending)
    os.kill(host, signal.SIGSTOP)
    exited, out, _ = end(running, ending)
    assert (exited, out.count('"type":"result"')) == (code, int(code < 128))
    wait_until(lambda: is_gone(host), "the host's end")


@pytest.mark.thorough
@pytest.mark.parametrize(("ending", "code"), [ENDINGS[0], ENDINGS[-1]])
@pytest.mark.skipif(sys.platform != "linux", reason="it is held by Linux's ptrace")
def test_a_host_that_cannot_be_woken_is_killed(box, ending, code):
    running, host = handed_over(box, ending)
    threads = [thread.id for thread in psutil.Process(host).threads()]
    if any(ctypes.CDLL(None).ptrace(PTRACE_ATTACH, thread, 0, 0) for thread in threads):
        pytest.skip("ptrace is not allowed")
    assert end(running, ending)[0] == code
    for thread in reversed(threads):
        while os.WIFSTOPPED(status := os.waitpid(thread, 0x40000000)[1]):  # __WALL
            pass
    assert os.waitstatus_to_exitcode(status) == -signal.SIGKILL


@pytest.mark.thorough
@pytest.mark.parametrize(("ending", "code"), ENDINGS)
def test_before_the_hand_over(box, ending, code):
    os.kill(standbys.leave_one(box, *flags_for(ending))["pid"], signal.SIGSTOP)
    running = start_a_call(box, ending)
    wait_until(lambda: psutil.Process(running.process.pid).net_connections("unix"), "the call to the standby")
    assert end(running, ending)[0] == code


@pytest.mark.thorough
def test_it_holds_up_only_one_call(box):
    os.kill(host := standbys.leave_one(box, *JSON)["pid"], signal.SIGSTOP)
    assert (standbys.answer(box)["result"], standbys.verdict(box)) == ("OK", "not used: the standby did not answer")
    wait_until(lambda: is_gone(host), "the host's end")


def test_standby_stop_ends_it(box):
    os.kill(host := standbys.leave_one(box)["pid"], signal.SIGSTOP)
    assert (box.run("standby", "stop").stdout, standbys.listed(box)) == ("stopped 1\n", [])
    wait_until(lambda: is_gone(host), "the host's end")


def test_live_json_names_its_format_while_it_waits_and_after_its_end(box):
    standbys.leave_one(box)
    path = box.path("~/.pty-claude/standby/0/live.json")
    waiting = json.loads(path.read_text())
    box.run("standby", "stop")
    ended = json.loads(path.read_text())
    assert (waiting["state"], waiting["version"], ended["ended"], ended["version"]) == ("ready", 1, "it was stopped", 1)
