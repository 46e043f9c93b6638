"""The limit on open files. Most reads that run into it fail silently, so it is checked before the work begins."""

import errno
import os
import resource

from pty_claude._errors import UsageError

_NEEDED = 40  # beside those that are open. Each hook that runs takes one more for a moment
_AMPLE = 256
_GIVEN = resource.getrlimit(resource.RLIMIT_NOFILE)


def ensure_enough() -> None:
    """Raise a low limit on open files as far as we may, or refuse."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY:
        return
    in_use = len(os.listdir("/dev/fd")) - 1
    wanted = in_use + _AMPLE if hard == resource.RLIM_INFINITY else min(hard, in_use + _AMPLE)
    if wanted < in_use + _NEEDED:
        raise UsageError(f"too few open files are allowed: `ulimit -n` is {hard}, and {in_use + _NEEDED} are needed")
    if wanted > soft:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def restore_limit() -> None:
    """Go back to the limit that our caller gave us. Call this in a child."""
    if resource.getrlimit(resource.RLIMIT_NOFILE) != _GIVEN:
        resource.setrlimit(resource.RLIMIT_NOFILE, _GIVEN)


def exhaustion(error: object) -> OSError | None:
    """That error in plain words, if it says that no descriptor is left."""
    if not (isinstance(error, OSError) and error.errno in (errno.EMFILE, errno.ENFILE)):
        return None
    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return OSError(f"too many files are open: `ulimit -n` is {limit}") if error.errno == errno.EMFILE else error
