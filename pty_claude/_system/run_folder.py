"""A private temporary folder that a later run clears away if its owner was killed."""

from __future__ import annotations

import contextlib
import fcntl
import os
import struct
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_PREFIX = "pty-claude-run-"
_DISCARD = "discard"
_WAS_LOCKED = "locked"
_LOCK = "hhqqi4x"  # struct flock
_LONGEST_PARENT = 60  # a socket's whole path has about 100 bytes


def _parent() -> str:
    """The path ends up in a socket address and in $VISUAL, which is split at spaces."""
    chosen = os.path.abspath(os.environ.get("TMPDIR") or "/tmp")
    plain = chosen.isascii() and all(c.isalnum() or c in "/._-+" for c in chosen)
    return chosen if plain and len(chosen) <= _LONGEST_PARENT and os.access(chosen, os.W_OK) else "/tmp"


def try_lock(path: str, flags: int = os.O_RDONLY) -> int | None:
    """A descriptor that holds the path's lock, or None if another process has it."""
    descriptor = os.open(path, flags, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor


def claim_number(folder: str, number: int) -> bool:
    """Hold that number until we exit. False if another process holds it, in whichever container it sees the folder.

    It is a lock on that byte of the folder, so nothing is written. Only Linux has these locks, and containers.
    """
    if sys.platform != "linux":
        return True
    with contextlib.suppress(OSError):  # a read-only home, or a file system with no locks
        os.makedirs(folder, 0o700, exist_ok=True)
        descriptor = os.open(folder, os.O_RDONLY)
        fcntl.fcntl(descriptor, fcntl.F_OFD_SETLK, struct.pack(_LOCK, fcntl.F_RDLCK, 0, number, 1, 0))
        other = fcntl.fcntl(descriptor, fcntl.F_OFD_GETLK, struct.pack(_LOCK, fcntl.F_WRLCK, 0, number, 1, 0))
        if struct.unpack(_LOCK, other)[0] != fcntl.F_UNLCK:
            os.close(descriptor)
            return False
    return True


class RunFolder:
    def __init__(self) -> None:
        self.path = os.path.join(_parent(), f"{_PREFIX}{os.getpid()}-{os.urandom(4).hex()}")
        os.mkdir(self.path, 0o700)
        self._lock = try_lock(self.path)
        self._kept: dict[str, bytes] = {}
        self.keep(_WAS_LOCKED, b"")

    def write(self, name: str, data: bytes) -> str:
        path = os.path.join(self.path, name)
        os.makedirs(self.path, 0o700, exist_ok=True)  # a cleaner may have taken it
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "wb") as file:
            file.write(data)
        return path

    def keep(self, name: str, data: bytes) -> None:
        """Write a file that `restore` puts back, and that a kill never leaves half written."""
        self._kept[name] = data
        os.replace(self.write(f"{name}.new", data), os.path.join(self.path, name))

    def missing(self) -> list[str]:
        return [name for name in self._kept if not os.path.exists(os.path.join(self.path, name))]

    def restore(self) -> None:
        """Undo the work of a cleaner of temporary files."""
        missing = self.missing()
        if not missing:
            return
        os.makedirs(self.path, 0o700, exist_ok=True)
        if os.path.islink(self.path) or os.stat(self.path).st_uid != os.getuid():
            raise PermissionError(f"{self.path} was removed, and somebody else has taken its place")
        os.chmod(self.path, 0o700)
        if (lock := try_lock(self.path)) is not None:
            self._lock = lock
        for name in missing:
            self.write(name, self._kept[name])

    def discard_too(self, *paths: str) -> None:
        """Have these removed with the folder, by whichever run does that."""
        self.keep(_DISCARD, self._kept.get(_DISCARD, b"") + b"".join(os.fsencode(path) + b"\0" for path in paths))

    def remove(self) -> None:
        with contextlib.suppress(OSError):
            self.restore()  # for the list of what goes with it
        _remove(self.path)

    def others(self) -> list[str]:
        """The folders of this user's other runs, whether or not those have ended."""
        found = []
        for entry in os.scandir(os.path.dirname(self.path)):
            if entry.name.startswith(_PREFIX) and entry.path != self.path:
                with contextlib.suppress(OSError):  # it has just been removed
                    if entry.is_dir(follow_symlinks=False) and entry.stat().st_uid == os.getuid():
                        found.append(entry.path)
        return found


def clear_if_abandoned(folder: str, finish: Callable[[str], bool]) -> None:
    """Remove the folder of a run that is gone, once `finish` has done that run's remaining work and said so."""
    with contextlib.suppress(OSError, ValueError):  # another run has cleared it, or the name is not one of ours
        if not _may_be_new(folder) and (lock := try_lock(folder)) is not None:
            try:
                if finish(folder):
                    _remove(folder)
            finally:
                os.close(lock)


def owner_of(folder: str) -> int:
    return int(folder.split("-")[-2])


def _may_be_new(folder: str) -> bool:
    """Whether its run may be about to lock it. The pid alone says little, since it may be a container's."""
    return not os.path.exists(os.path.join(folder, _WAS_LOCKED)) and exists(owner_of(folder))


def exists(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    return True


def delete(path: str) -> None:
    """A file or a whole folder, if it is there."""
    import shutil  # a call on a standby would notice it

    if os.path.isfile(path):
        os.unlink(path)
    else:
        shutil.rmtree(path, ignore_errors=True)


def _remove(folder: str) -> None:
    listing = os.path.join(folder, _DISCARD)
    if os.path.exists(listing):
        with open(listing, "rb") as file:
            for path in map(os.fsdecode, file.read().split(b"\0")[:-1]):
                delete(path)
    delete(folder)
