"""The sessions on disk.

Each session is a folder: `session.json` (how to start it), `events.jsonl` (what happened), maybe `name`, `lock` (held
by its host) and `live.json` (the host's state, which counts only while the lock is held, since a host can be killed).
`prompt_queue` and `outside` keep files of their own there.
"""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import time

from pty_claude._claude import files
from pty_claude._claude.cli.call import is_uuid
from pty_claude._errors import PtyClaudeError, SessionNotFoundError
from pty_claude._system.clock import timestamp
from pty_claude._system.files.locks import try_lock

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

    from pty_claude._codec import Json
    from pty_claude._sessions.store.protocol import LiveFile, Ports

FORMAT = 1  # of a session's whole folder
LAST_REPORT = "failure-report.json"  # of a host that has ended with something wrong
POLL_S = 0.03
_LOCK_PATIENCE_S = 60.0
NOTHING_PENDING: LiveFile = {
    "pendingInput": "none",
    "question": None,
    "options": [],
    "toolCall": None,
    "requestId": None,
}
_RECIPE_TYPES = {"version": int, "cwd": str, "createdAt": str, "claudeSessionId": str, "claudeArgs": list}


def root(env: Mapping[str, str]) -> str:
    """The registry's folder, which need not exist."""
    home = env.get("PTY_CLAUDE_HOME") or os.path.join(env.get("HOME") or os.path.expanduser("~"), ".pty-claude")
    return os.path.abspath(home)


def home(env: Mapping[str, str] = os.environ) -> str:
    """The registry's folder, made if need be."""
    os.makedirs(root(env), 0o700, exist_ok=True)
    return root(env)


def write_atomically(path: str, data: bytes, durable: bool = True) -> None:
    partial = f"{path}.{os.urandom(4).hex()}.partial"
    try:
        with open(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        os.replace(partial, path)
    except OSError as error:
        with contextlib.suppress(OSError):
            os.unlink(partial)
        raise OSError(error.errno, error.strerror, path) from None  # a failed write names no file
    if durable:  # or a power cut could take the new name away again
        folder = os.open(os.path.dirname(path), os.O_RDONLY)
        with contextlib.suppress(OSError):  # not every file system can
            os.fsync(folder)
        os.close(folder)


def remove_if_present(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path)


def read_versioned(path: str, version: int) -> Json:
    """Read a JSON object of that format version. It is empty if there is no such file."""
    try:
        with open(path, "rb", buffering=0) as file:
            stored = files.parse_object(file.read().decode("utf-8-sig", "replace"))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except IsADirectoryError:
        stored = {}
    if "version" not in stored:
        raise PtyClaudeError(f"{path} is damaged")
    if stored["version"] != version:
        raise PtyClaudeError(f"{path} has format {stored['version']}; update pty-claude to open it")
    return stored


@contextlib.contextmanager
def locked(path: str) -> Iterator[None]:
    """Wait for a lock that others hold only for a moment, and hold it during the block."""
    deadline = time.monotonic() + _LOCK_PATIENCE_S
    while (lock := try_lock(path, os.O_RDWR | os.O_CREAT)) is None:
        if time.monotonic() > deadline:
            raise PtyClaudeError(f"another pty-claude holds {path} and does not go on; it may be stopped")
        time.sleep(POLL_S / 4)
    try:
        yield
    finally:
        os.close(lock)


class HostFolder:
    """Where a host is found: it holds the `lock`, and `live.json` names its socket."""

    def __init__(self, folder: str) -> None:
        self.folder = folder

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    @property
    def alive(self) -> bool:
        try:
            with open(self.path("lock"), "rb") as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except OSError:  # it has had no host yet, or is damaged
            pass
        return False

    def lock(self, name: str) -> int | None:
        """A descriptor that holds that file's lock, or None if another process has it."""
        return try_lock(self.path(name), os.O_RDWR | os.O_CREAT)

    def live(self) -> Json:
        return files.read_object(self.path("live.json"))

    def publish(self, live: Json) -> None:
        write_atomically(self.path("live.json"), json.dumps(live).encode(), durable=False)


class Entry(HostFolder):
    """One session. `env` is that of whoever uses it: it names the registry, and a host that we start gets it."""

    via: Ports | None = None  # if its user is a daemon's client

    def __init__(self, session_id: str, env: Mapping[str, str] = os.environ) -> None:
        super().__init__(os.path.join(root(env), "sessions", session_id))
        self.id, self.env = session_id, env
        self.journal = self.path("events.jsonl")

    def create(self, recipe: Json) -> None:
        """Make the session's folder. Raises FileExistsError if the id is taken."""
        os.makedirs(os.path.join(home(self.env), "sessions"), 0o700, exist_ok=True)
        os.mkdir(self.folder, 0o700)
        write_atomically(self.journal, b"", durable=False)
        identity = {"version": FORMAT, "sessionId": self.id, "claudeSessionId": self.id}
        self.save({**identity, "createdAt": timestamp(time.time()), **recipe})

    def save(self, recipe: Json) -> None:
        write_atomically(self.path("session.json"), json.dumps(recipe, indent=1).encode())

    @property
    def name(self) -> str | None:
        """The name has a file of its own, since a running host writes `session.json` from its memory."""
        return files.read_text(self.path("name")) or None

    @name.setter
    def name(self, name: str) -> None:
        write_atomically(self.path("name"), name.encode())

    def recipe(self) -> Json:
        path = self.path("session.json")
        if not (recipe := read_versioned(path, FORMAT)):
            raise SessionNotFoundError(f"session not found: {self.id}")
        if not all(isinstance(recipe.get(key), kind) for key, kind in _RECIPE_TYPES.items()):
            raise PtyClaudeError(f"{path} is damaged")
        return recipe

    def host_state(self) -> LiveFile:
        """What the host last published. It is out of date unless the session is `alive`."""
        return {**NOTHING_PENDING, **self.live()}  # type: ignore[typeddict-item]

    def editing(self) -> contextlib.AbstractContextManager[None]:
        """Hold this to change the journal or the queue while the session has no host. A host takes it as it starts."""
        return locked(self.path("edit.lock"))


def entries(env: Mapping[str, str] = os.environ) -> list[Entry]:
    """Every session, damaged ones included."""
    names = map(os.path.basename, files.entries(os.path.join(root(env), "sessions")))
    return [Entry(name, env) for name in sorted(names) if is_uuid(name)]
