"""A prompt's stdin: read it if it is asked for, and never drop it unnoticed if it is not."""

import contextlib
import fcntl
import os
import select
import stat
import sys
import termios

from pty_claude._errors import UsageError
from pty_claude._sessions.client.actions import LONGEST_TEXT
from pty_claude._system.files.bounded import read_stream

_PATIENCE_S = 3  # as in print mode
_ADVICE = "Add --stdin to send it after the text, or < /dev/null to leave it"


def read() -> str:
    return read_stream(0, LONGEST_TEXT, "the text on stdin").decode(errors="replace")


def refuse_unsent() -> bool:
    """Raise if stdin has input. It is not read, since it may be that of a loop around us.

    Returns True if input may still come: a program that starts us often leaves a pipe open that it never writes to.
    """
    try:
        file = os.fstat(0)
    except OSError:  # it is closed
        return False
    if stat.S_ISREG(file.st_mode):
        has_input = file.st_size > os.lseek(0, 0, os.SEEK_CUR)
    elif not (stat.S_ISFIFO(file.st_mode) or stat.S_ISSOCK(file.st_mode)):
        return False
    elif select.select([0], [], [], _PATIENCE_S)[0]:
        has_input = _holds_input()
    elif not (has_input := _is_a_commands_output(file)):
        return True
    if has_input:
        raise UsageError(f"stdin has input that would not be sent. {_ADVICE}")
    return False


def report_late_input() -> None:
    if _holds_input():
        raise UsageError(f"input came on stdin after the prompt had gone, and was not sent. {_ADVICE}")


def _holds_input() -> bool:
    return any(fcntl.ioctl(0, termios.FIONREAD, bytes(4)))


def _is_a_commands_output(pipe: os.stat_result) -> bool:
    """Whether the pipe is another process's stdout, as in `make | pty-claude prompt …`. Only Linux tells."""
    if sys.platform != "linux" or not stat.S_ISFIFO(pipe.st_mode) or not os.path.isdir("/proc"):
        return False
    for pid in filter(str.isdecimal, os.listdir("/proc")):
        with contextlib.suppress(OSError):  # it has ended, or is another user's
            if os.path.samestat(os.stat(f"/proc/{pid}/fd/1"), pipe):
                return True
    return False
