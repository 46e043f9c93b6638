"""Whether a folder's disk has room, and words for one that has none."""

import contextlib
import errno
import os

_NO_ROOM: dict[int | None, str] = {errno.ENOSPC: "ENOSPC", errno.EDQUOT: "EDQUOT"}
_LEAST_ROOM = 64 << 10


class DiskFullError(OSError):
    """A write failed for lack of room. The message names the disk and the file."""


def lack_of_room(path: str, least_room: int = _LEAST_ROOM) -> str | None:
    """ENOSPC if the disk that has that path, or would have it, lacks so many bytes. EDQUOT if the user's quota does."""
    folder = _nearest_folder(path)
    try:
        disk = os.statvfs(folder)
        free = disk.f_bavail if os.geteuid() else disk.f_bfree
        if disk.f_blocks and free * disk.f_frsize < least_room:
            return "ENOSPC"
        _write_a_byte(folder)  # only this shows a quota, or a disk with no inodes left
    except OSError as error:
        return _NO_ROOM.get(error.errno)
    return None


def full_disk(path: str) -> str:
    """Words for an error message, which say that the path's disk is full."""
    mount = os.path.realpath(_nearest_folder(path))
    while not os.path.ismount(mount):
        mount = os.path.dirname(mount)
    return f"the disk at {mount} is full or over its quota, so nothing can be written to {path}"


def named(error: OSError, path: str) -> OSError:
    """The error of a failed write, with the disk and the file named if the cause is lack of room."""
    return DiskFullError(full_disk(path)) if error.errno in _NO_ROOM else error


def _nearest_folder(path: str) -> str:
    path = os.path.abspath(path)
    while not os.path.isdir(path):
        path = os.path.dirname(path)
    return path


def _write_a_byte(folder: str) -> None:
    with contextlib.ExitStack() as undo:
        try:
            descriptor = os.open(folder, os.O_WRONLY | getattr(os, "O_TMPFILE", 0), 0o600)
        except OSError:  # only Linux has files with no name, and not on every file system
            path = os.path.join(folder, f".pty-claude-{os.urandom(4).hex()}")
            descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
            undo.callback(os.unlink, path)
        undo.callback(os.close, descriptor)  # NFS tells of a full disk only here
        os.write(descriptor, b"\n")
