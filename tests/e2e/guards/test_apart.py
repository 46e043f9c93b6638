"""Work in a copy of the process."""

import asyncio
import itertools
import os
import sys

import psutil
import pytest

from pty_claude._errors import UsageError
from pty_claude._system.processes.apart import last_result


def result_of(work):
    return asyncio.run(last_result(work, 1, "nothing"))


def test_the_last_result_counts():
    assert result_of(lambda: ["first", "x" * 1_000_000, None]) is None
    assert result_of(list) == "nothing"


def test_an_error_is_raised_here():
    def work():
        yield "first"
        raise UsageError("why")

    with pytest.raises(UsageError, match="why"):
        result_of(work)


@pytest.mark.parametrize(
    "ending",
    [
        lambda: sum(itertools.count()),
        lambda: os.kill(os.getpid(), 9),
        pytest.param(lambda: bytes(2 << 30), marks=pytest.mark.skipif(sys.platform != "linux", reason="no such limit")),
    ],
    ids=["never ends", "dies", "takes too much memory"],
)
def test_work_that_is_stopped_leaves_what_it_had(ending):
    def work():
        yield "first"
        ending()
        yield "second"

    assert result_of(work) == "first"


def test_the_copy_holds_none_of_our_files(tmp_path):
    with open(tmp_path / "held", "w"):
        assert result_of(lambda: [psutil.Process().open_files()]) == []


def test_a_wait_that_is_cancelled_ends_the_copy():
    async def cancel():
        before = psutil.Process().children()
        waiting = asyncio.create_task(last_result(lambda: [sum(itertools.count())], 60, None))
        await asyncio.sleep(0)
        (copy,) = set(psutil.Process().children()) - set(before)
        waiting.cancel()
        await asyncio.wait([waiting])
        return copy

    assert not asyncio.run(cancel()).is_running()
