"""The secret that the daemon asks of its clients."""

import contextlib
import os
import re

from pty_claude._errors import UsageError
from pty_claude._sessions.store import registry
from pty_claude._system.files.bounded import MIB, read_stream

VARIABLE = "PTY_CLAUDE_TOKEN"


def source() -> str:
    """Where the token comes from: the variable's name if it is set, or else the file's path."""
    return VARIABLE if os.environ.get(VARIABLE) else os.path.join(registry.home(), "token")


def generate() -> None:
    """Make a token unless there is one. It is kept, so that clients outlive a restart of the daemon."""
    import secrets
    import tempfile

    path = source()
    if path == VARIABLE or os.path.exists(path):
        return
    # A link never replaces a file, so two daemons that start at once agree on one whole token.
    with tempfile.NamedTemporaryFile("w", dir=registry.home()) as file, contextlib.suppress(FileExistsError):
        print(secrets.token_urlsafe(32), file=file, flush=True)
        os.link(file.name, path)


def read() -> str:
    where = source()
    token = os.environ[VARIABLE] if where == VARIABLE else _from_file(where)
    if not re.fullmatch(r"[!-~]+", token):
        raise UsageError(f"the token in {where} must be one word of printable ASCII")
    return token


def _from_file(path: str) -> str:
    try:
        with open(path, "rb") as file:
            if os.fstat(file.fileno()).st_mode & 0o077:
                raise UsageError(f"{path} is open to other users; delete it, and `pty-claude serve` makes a new one")
            return read_stream(file.fileno(), MIB, path).decode(errors="replace").strip()
    except FileNotFoundError:
        raise UsageError(f"no token: set {VARIABLE} to the daemon's, since there is no {path}") from None
