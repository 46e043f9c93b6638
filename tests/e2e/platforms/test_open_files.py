"""A low limit on open files."""

import subprocess
import sys
import threading

import psutil
import pytest

from pty_claude._testing.model import Reply, use
from tests.harness import JSON, wait_until

BASH = "--allowedTools=Bash"


def limit(box, option, files):
    box.prefix = ["sh", "-c", f'ulimit {option} {files} && exec "$@"', "sh"]


@pytest.mark.sample("32")
@pytest.mark.parametrize("files", [8, 20, 32])
def test_a_limit_that_is_too_low_is_refused_before_anything_is_paid(box, files):
    limit(box, "-n", files)
    done = box.run("-p", "go")
    assert (done.returncode, box.model.requests, box.our_temporary_files()) == (1, [], [])
    assert f"`ulimit -n` is {files}, and 43 are needed" in done.stderr


@pytest.mark.thorough
def test_the_lowest_limit_that_is_not_refused_will_do(box):
    limit(box, "-n", 43)
    box.script(Reply(*[use("Bash", command="echo a")] * 3), Reply("done"))
    assert box.json("-p", "go", BASH, *JSON)["result"] == "done"


def test_a_soft_limit_is_raised_only_for_us(box):
    limit(box, "-Sn", 20)
    wrapper = box.write("../bin/wrapper", f'#!/bin/sh\nulimit -Sn > limit\nexec {box.claude} "$@"\n')
    wrapper.chmod(0o755)
    assert box.run("-p", "go", f"--claude-bin={wrapper}").stdout == "OK\n"
    assert box.path("limit").read_text() == "20\n"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can change another process's limit")
def test_running_out_in_the_middle_ends_the_call(box):
    box.script(Reply(use("Bash", command="touch ran"), gate=(gate := threading.Event())))
    running = box.start("-p", "go", BASH, stdin=subprocess.DEVNULL)
    wait_until(lambda: box.model.requests, "the request")
    psutil.Process(running.process.pid).rlimit(psutil.RLIMIT_NOFILE, (3, 3))
    gate.set()
    code, _, err = running.finish()
    assert (code, "Traceback" in err) == (1, False)
    assert "too many files are open: `ulimit -n` is 3" in err
