"""What a process hands down to its children, beside its arguments and environment."""

import contextlib
import os
import resource
import sys

_OF_STATUS = (b"Cap", b"NoNewPrivs", b"Seccomp", b"Cpus_allowed:")


def inherited_descriptors() -> list[int]:
    """The descriptors that our caller left open for us. Python marks its own as not inheritable."""
    found = []
    for descriptor in map(int, os.listdir("/dev/fd")):
        with contextlib.suppress(OSError):  # the listing's own descriptor
            if descriptor > 2 and os.get_inheritable(descriptor):
                found.append(descriptor)
    return found


def confinement() -> list[object]:
    """The user, the limits and, on Linux, the container. It is for comparing two processes."""
    mask = os.umask(0o077)
    os.umask(mask)
    root = os.stat("/")
    user = os.getuid(), os.geteuid(), os.getgid(), os.getegid(), os.getgroups()
    limits = [resource.getrlimit(kind) for name, kind in vars(resource).items() if name.startswith("RLIMIT_")]
    machine = os.uname().nodename, root.st_dev, root.st_ino  # several can share a home
    found: list[object] = [user, mask, os.getpriority(os.PRIO_PROCESS, 0), limits, machine]
    for name in ("cgroup", "attr/current", "status"):
        with contextlib.suppress(OSError), open(f"/proc/self/{name}", "rb") as file:
            found += [line for line in file if name != "status" or line.startswith(_OF_STATUS)]
    for name in ("cgroup", "ipc", "mnt", "net", "pid", "user", "uts"):
        with contextlib.suppress(OSError):
            found.append(os.readlink(f"/proc/self/ns/{name}"))
    return found


def can_look_into(pid: int) -> bool:
    """Whether the process is under all of our Landlock rules. Those cannot be read, but they hide any that is not."""
    try:
        if sys.platform == "linux":
            os.readlink(f"/proc/{pid}/cwd")
    except OSError:
        return False
    return True


def is_in_a_macs_sandbox() -> bool:
    """Whether we are in a macOS sandbox. Nothing tells one such sandbox from another."""
    if sys.platform != "darwin":
        return False
    import ctypes

    check = getattr(ctypes.CDLL(None), "sandbox_check", None)
    return bool(check and check(os.getpid(), None, 0))
