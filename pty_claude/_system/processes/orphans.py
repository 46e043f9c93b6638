"""Find and end processes that are not our children. psutil is slow to import, so import this only when there is work.

psutil sends no signal to a process whose pid has passed to another since it was found.
"""

import contextlib
import os
import signal
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import psutil

_OUT_OF_REACH = (psutil.Error, OSError)  # it has just ended, or is another user's


class _Seen(NamedTuple):
    """A process, with the parent and the session that it had when we looked."""

    process: psutil.Process
    parent: int
    session: int


def _others() -> Iterator[_Seen]:
    """Every process outside our own session. What is inside it is the caller's, since the child has left it."""
    for pid in psutil.pids():
        with contextlib.suppress(*_OUT_OF_REACH):
            process = psutil.Process(pid)
            if (session := os.getsid(pid)) != os.getsid(0):
                yield _Seen(process, process.ppid(), session)


def _signal(processes: Iterable[psutil.Process], number: int) -> list[psutil.Process]:
    """Send the signal to each process, and return those that it reached."""
    reached = []
    for process in processes:
        with contextlib.suppress(*_OUT_OF_REACH):
            process.send_signal(number)
            reached.append(process)
    return reached


def kill_adopted() -> None:
    """Kill our children until none is left. As a subreaper we inherit the children of each one that we kill."""
    while killed := _signal((each.process for each in _others() if each.parent == os.getpid()), signal.SIGKILL):
        for process in killed:
            os.waitpid(process.pid, 0)


def signal_holders(path: str, words: list[str], numbers: Iterable[int]) -> bool:
    """Signal the processes that have that file open and those words among their arguments. False if there is none."""
    path, found = os.path.realpath(path), []
    for pid in psutil.pids():
        with contextlib.suppress(*_OUT_OF_REACH):
            process = psutil.Process(pid)
            if set(words) <= set(process.cmdline()) and any(each.path == path for each in process.open_files()):
                found.append(process)
    for number in numbers:
        _signal(found, number)
    return bool(found)


def _leads_with(seen: _Seen, mark: str) -> bool:
    """Whether it leads a session and has the mark in its arguments. A Mac hides the environment of its own shells."""
    with contextlib.suppress(*_OUT_OF_REACH):
        return seen.process.pid == seen.session and any(mark in word for word in seen.process.cmdline())
    return False


def family(session: int | None, mark: str) -> set[psutil.Process]:
    """All that descend from that session or a marked one. Only birth enters a session, so orphans are found too."""
    others = list(_others())
    sessions = {session, *(each.session for each in others if _leads_with(each, mark))}
    while True:
        members = {each.process.pid: each.process for each in others if each.session in sessions}
        begun = {each.session for each in others if each.parent in members}
        if begun <= sessions:
            return set(members.values())
        sessions |= begun


def young_strays() -> set[psutil.Process]:
    """The members of each session that has lost its leader, and has only processes that are younger than we are."""
    others, born = list(_others()), psutil.Process().create_time()
    explained = {0, *(each.process.pid for each in others)}
    for each in others:
        with contextlib.suppress(*_OUT_OF_REACH):
            if each.process.create_time() < born:
                explained.add(each.session)
    return {each.process for each in others if each.session not in explained}


def kill_family(session: int | None, mark: str) -> None:
    """Kill that session, those whose leader has `mark` in its arguments, and all that have sprung from them."""
    stopped: set[psutil.Process] = set()
    try:
        # All are stopped before any dies, or one that was born meanwhile would lose the parent that shows it as ours.
        while more := _signal(family(session, mark) - stopped, signal.SIGSTOP):
            stopped.update(more)
    finally:
        _signal(stopped, signal.SIGKILL)
