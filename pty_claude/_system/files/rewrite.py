"""Change the lines of a file that other processes append to, all at once and with none lost."""

import contextlib
import fcntl
import os
import signal
import sys
import time
from collections.abc import Callable
from typing import BinaryIO

from pty_claude._system.files.locks import lock_if_possible

_WRITER_S = 2.0  # an appender has the file open for a moment only
_ABANDONED_S = 2 * _WRITER_S  # a draft that has not grown for so long was left by a process that was killed
_OPENER_S = 0.05  # how long a process may wait for the processor in the middle of its `open`
_POLL_S = 0.002


def rewrite(path: str, changed: Callable[[bytes], bytes]) -> None:
    """Pass each line through `changed`. A reader sees the old file or the new one. An empty result is removed.

    Raises OSError, with the file as it was, if the new one cannot be written or another process keeps the old open.
    """
    path = os.path.realpath(path)
    draft = os.path.join(os.path.dirname(path), f".{os.path.basename(path)}.pty-claude")
    folder = os.open(os.path.dirname(path), os.O_RDONLY)
    try:
        lock_if_possible(folder, fcntl.LOCK_EX)  # against another rewrite
        _claim(draft)
        with contextlib.ExitStack() as opened:
            try:
                old = opened.enter_context(open(path, "rb"))
                with open(draft, "rb") as unwritten:  # NFS refuses a lease as if there were a writer, and this has none
                    has_leases = _gets_a_lease(unwritten, if_unsupported=False)
                _replace(path, old, draft, changed, has_leases)
            except BaseException:
                with contextlib.suppress(FileNotFoundError):
                    os.unlink(draft)
                raise
            _carry_over(old, path, changed, has_leases)
            # An `open` that has found the old file by its name is no writer until it returns, so no lease shows it.
            time.sleep(_OPENER_S)
            _carry_over(old, path, changed, has_leases)
    finally:
        os.close(folder)


def _carry_over(old: BinaryIO, path: str, changed: Callable[[bytes], bytes], has_leases: bool) -> None:
    """Append the lines that went to the old file, from writers that opened it just before it was replaced."""
    _wait_for_writers(old, has_leases)
    if late := b"".join(map(changed, old)):
        with open(path, "ab", buffering=0, opener=_open_privately) as new:
            new.write(late)


def _claim(draft: str) -> None:
    """Create the draft once no other rewrite has it. A folder's lock is only local, and may not exist."""
    seen, seen_at = None, time.monotonic()
    while True:
        with contextlib.suppress(FileExistsError):
            os.close(_open_privately(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL))
            return
        with contextlib.suppress(FileNotFoundError):
            found = os.lstat(draft)
            if (state := (found.st_ino, found.st_size, found.st_mtime_ns)) != seen:
                seen, seen_at = state, time.monotonic()
            elif time.monotonic() - seen_at > _ABANDONED_S:
                os.unlink(draft)
        time.sleep(_POLL_S)


def _open_privately(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _replace(path: str, old: BinaryIO, draft: str, changed: Callable[[bytes], bytes], has_leases: bool) -> None:
    with open(draft, "wb", opener=_open_privately) as new:
        while (line := old.readline()).endswith(b"\n"):
            new.write(changed(line))
        old.seek(-len(line), os.SEEK_CUR)  # its writer may be in the middle of it
        new.flush()
        os.fsync(new.fileno())
        if not _wait_for_writers(old, has_leases):
            raise BlockingIOError(f"another process keeps {path} open for writing")
        new.writelines(map(changed, old))
    before = os.fstat(old.fileno())
    if not os.path.getsize(draft):
        os.unlink(path)
        os.unlink(draft)
        return
    os.chmod(draft, before.st_mode)
    with contextlib.suppress(PermissionError):  # only root can be working on another user's file
        os.chown(draft, before.st_uid, before.st_gid)
    os.utime(draft, ns=(before.st_atime_ns, before.st_mtime_ns))
    os.replace(draft, path)


def _wait_for_writers(file: BinaryIO, has_leases: bool) -> bool:
    """False if a writer keeps the file open. Without leases we cannot tell, so writers just get a moment."""
    if not has_leases:
        time.sleep(10 * _POLL_S)
        return True
    deadline = time.monotonic() + _WRITER_S
    while not _gets_a_lease(file):
        if time.monotonic() > deadline:
            return False
        time.sleep(_POLL_S)
    return True


def _gets_a_lease(file: BinaryIO, if_unsupported: bool = True) -> bool:
    """Linux grants a lease only on a file that nobody has open for writing."""
    if sys.platform != "linux":
        return if_unsupported
    try:
        fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # the usual signal for a broken lease would end us
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    except BlockingIOError:
        return False
    except OSError:  # a file system without leases, or another user's file
        return if_unsupported
    return True
