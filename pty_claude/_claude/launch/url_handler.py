"""Keep Claude Code from registering itself for claude-cli:// links, where we cannot pass the setting against that.

It does not try while a recent note says that its last try failed. Runs that need such a note share one.
"""

import contextlib
import fcntl
import os

from pty_claude._system.files.locks import lock_if_possible

_NOTE = ".deep-link-register-failed"
_OURS = b"Left by pty-claude for as long as one of its runs lasts.\n"


def hold_off(config_dir: str) -> int | None:
    """Leave the note, and return a descriptor to keep open while it is needed. None in a read-only folder."""
    path = os.path.join(config_dir, _NOTE)
    with contextlib.suppress(OSError):
        os.makedirs(config_dir, 0o700, exist_ok=True)
        while True:
            descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
            lock_if_possible(descriptor, fcntl.LOCK_SH)
            if os.fstat(descriptor).st_nlink:  # or else a run that was ending has just removed it
                os.write(descriptor, _OURS)
                return descriptor
            os.close(descriptor)
    return None


def remove_note(config_dir: str) -> None:
    """Remove the note, unless it is Claude Code's own or another run still needs it."""
    with contextlib.suppress(OSError), open(os.path.join(config_dir, _NOTE), "r+b") as note:
        lock_if_possible(note.fileno(), fcntl.LOCK_EX | fcntl.LOCK_NB)
        if note.read() == _OURS and os.fstat(note.fileno()).st_nlink:
            os.unlink(note.name)
