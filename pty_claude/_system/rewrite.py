"""Change the lines of a file that other processes append to, all at once and with none lost."""

from __future__ import annotations

import contextlib
import fcntl
import os
import signal
import sys
import time
from collections.abc import Callable
from typing import BinaryIO

_WRITER_S = 2.0  # an appender has the file open for a moment only
_POLL_S = 0.002


def rewrite(path: str, changed: Callable[[bytes], bytes]) -> None:
    """A reader sees the old file or the new one. A file that would be empty is removed.

    Raises OSError, with the file as it was, if the new one cannot be written or another process keeps the old open.
    """
    path = os.path.realpath(path)
    draft = os.path.join(os.path.dirname(path), f".{os.path.basename(path)}.pty-claude")
    folder = os.open(os.path.dirname(path), os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)  # against another rewrite
        with open(path, "rb") as old:
            _replace(path, old, draft, changed)
            # Whoever opened the file just before it was replaced has written to the old one.
            _writers_have_left(old)
            if late := b"".join(map(changed, old)):
                with open(path, "ab", buffering=0, opener=_privately) as new:
                    new.write(late)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(draft)
        os.close(folder)


def _privately(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _replace(path: str, old: BinaryIO, draft: str, changed: Callable[[bytes], bytes]) -> None:
    with open(draft, "wb", opener=_privately) as new:
        while (line := old.readline()).endswith(b"\n"):
            new.write(changed(line))
        old.seek(-len(line), os.SEEK_CUR)  # its writer may be in the middle of it
        new.flush()
        os.fsync(new.fileno())
        if not _writers_have_left(old):
            raise BlockingIOError(f"another process keeps {path} open for writing")
        new.writelines(map(changed, old))
    before = os.fstat(old.fileno())
    if not os.path.getsize(draft):
        os.unlink(path)
        return
    os.chmod(draft, before.st_mode)
    with contextlib.suppress(PermissionError):  # only root can be working on another user's file
        os.chown(draft, before.st_uid, before.st_gid)
    os.utime(draft, ns=(before.st_atime_ns, before.st_mtime_ns))
    os.replace(draft, path)


def _writers_have_left(file: BinaryIO) -> bool:
    deadline = time.monotonic() + _WRITER_S
    while _has_a_writer(file):
        if time.monotonic() > deadline:
            return False
        time.sleep(_POLL_S)
    return True


def _has_a_writer(file: BinaryIO) -> bool:
    """Linux grants a lease only on a file that nobody has open for writing. Elsewhere, appenders get a moment."""
    if sys.platform == "linux":
        try:
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # the usual signal for a broken lease would end us
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_UNLCK)
            return False
        except BlockingIOError:
            return True
        except OSError:
            pass  # a file system without leases
    time.sleep(10 * _POLL_S)
    return False
