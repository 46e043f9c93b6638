"""Do work that may never end, or may crash, in a copy of this process that has limits on its time and memory."""

import asyncio
import contextlib
import io
import os
import pickle
import resource
import signal
import socket
import warnings
from collections.abc import Callable, Iterable
from typing import NoReturn, TypeVar

T = TypeVar("T")
U = TypeVar("U")

_MOST_MEMORY = 1 << 30
_RESULTS = 3  # the copy's one descriptor beside the standard three


async def last_result(work: Callable[[], Iterable[T]], seconds: int, otherwise: U) -> T | U:
    """The last thing that `work` yields before it ends or is stopped. What it raises is raised here.

    The seconds are the processor's, so a busy machine gets the same result as an idle one.
    """
    ours, theirs = socket.socketpair()
    with ours:
        # Python warns that another thread may hold a lock. The copy only computes, and needs none.
        with theirs, warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            if (pid := os.fork()) == 0:
                _work_and_exit(work, seconds, theirs.fileno())
        received = await _receive(ours, pid)
    last: T | U = otherwise
    with contextlib.suppress(EOFError, pickle.UnpicklingError):  # it may have been stopped in the middle of one
        while not isinstance(result := pickle.load(received), Exception):
            last = result
        raise result
    return last


async def _receive(source: socket.socket, pid: int) -> io.BytesIO:
    pieces = []
    source.setblocking(False)
    try:
        while piece := await asyncio.get_running_loop().sock_recv(source, 1 << 16):
            pieces.append(piece)
    finally:
        with contextlib.suppress(ChildProcessError):  # the engine reaps every child, and may have been first
            if os.waitpid(pid, os.WNOHANG)[0] == 0:
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)
    return io.BytesIO(b"".join(pieces))


def _work_and_exit(work: Callable[[], Iterable[object]], seconds: int, results: int) -> NoReturn:
    try:
        _detach(results)
        limits = {resource.RLIMIT_CPU: seconds, resource.RLIMIT_DATA: _MOST_MEMORY, resource.RLIMIT_CORE: 0}
        for kind, most in limits.items():
            with contextlib.suppress(ValueError):  # a lower limit stays, and a Mac takes none on memory
                resource.setrlimit(kind, (most, most))
        with open(_RESULTS, "wb") as file:
            try:
                for result in work():
                    pickle.dump(result, file)
                    file.flush()
            except MemoryError:
                pass
            except Exception as error:
                pickle.dump(error, file)
    finally:
        os._exit(0)


def _detach(results: int) -> None:
    """Give up the original's session, signals, locks and pipes. Whoever waits for those must not wait for the copy."""
    os.setsid()
    signal.set_wakeup_fd(-1)
    os.dup2(results, _RESULTS)
    nothing = os.open(os.devnull, os.O_RDWR)
    for standard in range(_RESULTS):
        os.dup2(nothing, standard)
    os.closerange(_RESULTS + 1, max(map(int, os.listdir("/dev/fd"))) + 1)
