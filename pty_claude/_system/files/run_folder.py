"""A private temporary folder that a later run clears away if its owner was killed."""

import contextlib
import itertools
import os
from collections.abc import Callable

from pty_claude._system.files import disks
from pty_claude._system.files.locks import NoLocksError, try_lock

_PREFIX = "pty-claude-run-"
_DISCARD = "discard"
_WAS_LOCKED = "locked"  # it says where the pid in the folder's name is valid
_SPARE_PARENTS = ("/var/tmp", "/dev/shm")
_NO_PROGRAMS = getattr(os, "ST_NOEXEC", 0)  # our editor is a script in the folder
_ROOM = 1 << 20
_LONGEST_PARENT = 60  # a socket's whole path has about 100 bytes


def _parent() -> str:
    """The first fit place that has room. We need some although print mode may not, so a full one is passed over."""
    fit = [folder for folder in (os.path.abspath(os.environ.get("TMPDIR") or "/tmp"), "/tmp") if _is_fit(folder)]
    spare = (folder for folder in _SPARE_PARENTS if _is_fit(folder) and not os.statvfs(folder).f_flag & _NO_PROGRAMS)
    roomy = (folder for folder in itertools.chain(fit, spare) if not disks.lack_of_room(folder, _ROOM))
    return next(roomy, fit[0] if fit else "/tmp")


def _is_fit(folder: str) -> bool:
    """The path ends up in a socket address and in $VISUAL, which is split at spaces."""
    plain = folder.isascii() and all(c.isalnum() or c in "/._-+" for c in folder)
    return plain and len(folder) <= _LONGEST_PARENT and os.access(folder, os.W_OK)


def _our_pid_space() -> bytes:
    """Names this machine, and on Linux the container."""
    namespace = ""
    with contextlib.suppress(OSError):
        namespace = os.readlink("/proc/self/ns/pid")
    return os.fsencode(f"{os.uname().nodename} {namespace}")


class RunFolder:
    """A run's private folder. The run locks it and a file in it, since NFS tells other machines only of the file."""

    def __init__(self) -> None:
        self.path = os.path.join(_parent(), f"{_PREFIX}{os.getpid()}-{os.urandom(4).hex()}")
        self._locks: dict[str, int] = {}
        self._kept: dict[str, bytes] = {}
        self._unwritten: set[str] = set()  # kept files for which there was no room
        try:
            os.mkdir(self.path, 0o700)
            self._lock(self.path)
            self.keep(_WAS_LOCKED, _our_pid_space())
            self._lock(os.path.join(self.path, _WAS_LOCKED))
        except OSError as error:
            delete(self.path)
            raise disks.named(error, self.path) from None

    def _lock(self, path: str) -> None:
        with contextlib.suppress(NoLocksError):
            if (lock := try_lock(path)) is not None:
                self._unlock(path)  # of a file that a cleaner has taken
                self._locks[path] = lock

    def _unlock(self, path: str) -> None:
        if path in self._locks:
            os.close(self._locks.pop(path))

    def write(self, name: str, data: bytes) -> str:
        path = os.path.join(self.path, name)
        try:
            os.makedirs(self.path, 0o700, exist_ok=True)  # a cleaner may have taken it
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(path, "wb") as file:
                file.write(data)
        except OSError as error:
            raise disks.named(error, path) from None
        return path

    def keep(self, name: str, data: bytes) -> None:
        """Write a file that `restore` puts back, and that a kill never leaves half written."""
        self._kept[name] = data
        os.replace(self.write(f"{name}.new", data), os.path.join(self.path, name))
        self._unwritten.discard(name)

    def keep_if_room(self, name: str, data: bytes) -> None:
        """Keep a file that matters only if we are killed, unless the disk is full. The work must not end for it."""
        try:
            self.keep(name, data)
        except disks.DiskFullError:
            if not os.path.exists(os.path.join(self.path, name)):
                self._unwritten.add(name)

    def missing(self) -> list[str]:
        written = (name for name in self._kept if name not in self._unwritten)
        return [name for name in written if not os.path.exists(os.path.join(self.path, name))]

    def restore(self) -> None:
        """Undo the work of a cleaner of temporary files."""
        missing = self.missing()
        if not missing:
            return
        os.makedirs(self.path, 0o700, exist_ok=True)
        if os.path.islink(self.path) or os.stat(self.path).st_uid != os.getuid():
            raise PermissionError(f"{self.path} was removed, and somebody else has taken its place")
        os.chmod(self.path, 0o700)
        self._lock(self.path)
        for name in missing:
            self.write(name, self._kept[name])
        self._lock(os.path.join(self.path, _WAS_LOCKED))

    def discard_too(self, *paths: str) -> None:
        """Have these removed with the folder, by whichever run does that."""
        listed = self._kept.get(_DISCARD, b"") + b"".join(os.fsencode(path) + b"\0" for path in paths)
        self.keep_if_room(_DISCARD, listed)

    def remove(self) -> None:
        self._unlock(os.path.join(self.path, _WAS_LOCKED))  # NFS cannot remove a file that is open
        _remove(self.path, self._kept.get(_DISCARD, b""))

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
    # On an error, another run has cleared it, or the name is not one of ours.
    with contextlib.suppress(OSError, ValueError), contextlib.ExitStack() as held:
        # Its run may be about to lock it. The pid alone says little, since it may be a container's.
        may_be_new = not os.path.exists(os.path.join(folder, _WAS_LOCKED)) and exists(owner_of(folder))
        if not may_be_new and _take_over(folder, held) and finish(folder):
            _remove(folder, _discards_of(folder))


def _take_over(folder: str, held: contextlib.ExitStack) -> bool:
    """Lock the folder. False if its run lives. Without locks only the pid tells, so other machines' are left."""
    mark = os.path.join(folder, _WAS_LOCKED)
    with contextlib.suppress(FileNotFoundError):  # its run was killed before it could write the mark
        try:
            if (lock := try_lock(folder)) is None:
                return False
            held.callback(os.close, lock)
            if (lock := try_lock(mark)) is None:
                return False
            os.close(lock)
        except NoLocksError:
            with open(mark, "rb") as file:
                return file.read() == _our_pid_space() and not runs(owner_of(folder))
    return True


def owner_of(folder: str) -> int:
    return int(folder.split("-")[-2])


def exists(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    return True


def runs(pid: int) -> bool:
    """Whether the process exists and is no zombie. An orphan stays one where nothing reaps it, as in containers."""
    if not exists(pid):
        return False
    import psutil

    with contextlib.suppress(psutil.Error):
        return bool(psutil.Process(pid).status() != psutil.STATUS_ZOMBIE)
    return False


def delete(path: str) -> None:
    """Remove a file or a whole folder, if it is there."""
    import shutil  # a call on a standby would notice it

    if os.path.isfile(path):
        os.unlink(path)
    else:
        shutil.rmtree(path, ignore_errors=True)


def _discards_of(folder: str) -> bytes:
    with contextlib.suppress(FileNotFoundError), open(os.path.join(folder, _DISCARD), "rb") as file:
        return file.read()
    return b""


def _remove(folder: str, discards: bytes) -> None:
    for path in map(os.fsdecode, discards.split(b"\0")[:-1]):
        delete(path)
    delete(folder)
