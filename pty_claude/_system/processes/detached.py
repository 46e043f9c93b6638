"""Start a program a little later, as nobody's child and with none of our descriptors but those named."""

import fcntl
import os
import select
import signal

from pty_claude._system.processes.descriptors import restore_limit


def start_when_we_exit(argv: list[str], at_the_latest: float, standard: list[int], kept: int, until_then: int) -> None:
    """Call this before there are threads. The program gets `standard` as 0, 1 and 2, and `kept` as 3.

    `until_then` holds a lock, which is given up as the program starts.
    """
    exited, _ = os.pipe()  # we keep the other end open for as long as we live
    if middle := os.fork():
        os.close(exited)
        os.waitpid(middle, 0)
        return
    try:
        os.setsid()
        if os.fork() == 0:
            _keep_only([*standard, kept, exited, until_then])
            select.select([4], [], [], at_the_latest)
            fcntl.flock(5, fcntl.LOCK_UN)
            os.closerange(4, 6)
            restore_limit()
            os.execv(argv[0], argv)
    finally:
        os._exit(0)


def _keep_only(descriptors: list[int]) -> None:
    """Reset the signals, renumber these descriptors as 0, 1 and so on, and close all others."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGALRM):
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    aside = [fcntl.fcntl(each, fcntl.F_DUPFD, len(descriptors)) for each in descriptors]
    for place, each in enumerate(aside):
        os.dup2(each, place)
    os.closerange(len(descriptors), max(map(int, os.listdir("/dev/fd"))) + 1)
