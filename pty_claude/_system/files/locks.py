"""Locks on files and folders, also where those lie on a file server. Each lasts as long as its descriptor."""

import contextlib
import errno
import fcntl
import os
import struct
import sys

_FLOCK = "hhqqi4x"  # struct flock
_UNSUPPORTED = (errno.ENOLCK, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP)
_FAR_BYTE = 1 << 30


class NoLocksError(OSError):
    """The file system has no locks, as NFS without its lock service."""


def try_lock(path: str, flags: int = os.O_RDONLY) -> int | None:
    """A descriptor that holds the path's lock, or None if another process has it. May raise `NoLocksError`."""
    descriptor = os.open(path, flags, 0o600)
    try:
        if _lock(descriptor):
            return descriptor
    except OSError as error:
        os.close(descriptor)
        if error.errno in _UNSUPPORTED:
            raise NoLocksError(f"cannot lock {path}: its file system has no locks") from None
        raise OSError(error.errno, error.strerror, path) from None
    os.close(descriptor)
    return None


def _lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError as error:
        if error.errno != errno.EBADF:
            raise
        # NFS gives that lock only to a writer. But the file may be read-only, and `rewrite` waits for its writers.
        return _claim_byte(descriptor, _FAR_BYTE)
    return True


def _claim_byte(descriptor: int, offset: int) -> bool:
    """Take a shared lock on that byte, and say whether it is the only one. Two that come at once may both fail."""
    if sys.platform != "linux":
        raise OSError(errno.ENOLCK, os.strerror(errno.ENOLCK))
    try:
        fcntl.fcntl(descriptor, fcntl.F_OFD_SETLK, struct.pack(_FLOCK, fcntl.F_RDLCK, 0, offset, 1, 0))
    except (BlockingIOError, PermissionError):
        return False
    other = fcntl.fcntl(descriptor, fcntl.F_OFD_GETLK, struct.pack(_FLOCK, fcntl.F_WRLCK, 0, offset, 1, 0))
    return bool(struct.unpack(_FLOCK, other)[0] == fcntl.F_UNLCK)


def lock_if_possible(descriptor: int, operation: int) -> None:
    """`flock`, for work that must also be done where the file system gives no such lock."""
    try:
        fcntl.flock(descriptor, operation)
    except OSError as error:
        if error.errno not in (*_UNSUPPORTED, errno.EBADF):
            raise


def claim_number(folder: str, number: int) -> bool:
    """Hold that number until we exit. False if another process holds it, in whichever container it sees the folder.

    It is a lock on that byte of the folder, so nothing is written. Only Linux has these locks, and containers.
    """
    if sys.platform != "linux":
        return True
    with contextlib.suppress(OSError):  # a read-only home, or a file system with no locks
        os.makedirs(folder, 0o700, exist_ok=True)
        descriptor = os.open(folder, os.O_RDONLY)
        if not _claim_byte(descriptor, number):
            os.close(descriptor)
            return False
    return True
