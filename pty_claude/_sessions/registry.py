"""The sessions on disk. Reading needs no host, so it works on ended sessions too.

Each session is a folder: `session.json` (how to start it), `events.jsonl` (what happened), `lock` (held by its host)
and `live.json` (the host's state, which counts only while the lock is held, so a killed host leaves no ghost).
"""

from __future__ import annotations

import fcntl
import json
import os
import time

from pty_claude._claude import history
from pty_claude._claude.files import read_object
from pty_claude._errors import PtyClaudeError, SessionNotFoundError
from pty_claude._system.clock import timestamp
from pty_claude._system.lines import Tail
from pty_claude._system.spelling import canonical

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

    from pty_claude._codec import Json

FORMAT = 1  # of a session's whole folder
POLL_S = 0.03
NOTHING_PENDING: Json = {"pendingInput": "none", "question": None, "options": [], "toolCall": None}


def _root(env: Mapping[str, str]) -> str:
    home = env.get("PTY_CLAUDE_HOME") or os.path.join(env.get("HOME") or os.path.expanduser("~"), ".pty-claude")
    return os.path.abspath(home)


def home(env: Mapping[str, str] = os.environ) -> str:
    """The registry's folder, made if need be."""
    os.makedirs(_root(env), 0o700, exist_ok=True)
    return _root(env)


def write_atomically(path: str, data: bytes, durable: bool = True) -> None:
    partial = f"{path}.{os.getpid()}.partial"
    with open(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
        file.write(data)
        if durable:
            file.flush()
            os.fsync(file.fileno())
    os.replace(partial, path)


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
        except FileNotFoundError:
            pass
        return False

    def live(self) -> Json:
        return read_object(self.path("live.json"))


class Entry(HostFolder):
    """One session. `env` is that of whoever uses it: it names the registry, and a host that we start gets it."""

    def __init__(self, session_id: str, env: Mapping[str, str] = os.environ) -> None:
        super().__init__(os.path.join(_root(env), "sessions", session_id))
        self.id, self.env = session_id, env

    def create(self, recipe: Json) -> None:
        """Raises FileExistsError if the id is taken."""
        os.makedirs(os.path.join(home(self.env), "sessions"), 0o700, exist_ok=True)
        os.mkdir(self.folder, 0o700)
        write_atomically(self.path("events.jsonl"), b"", durable=False)
        self.save(
            {
                "version": FORMAT,
                "sessionId": self.id,
                "claudeSessionId": self.id,
                "createdAt": timestamp(time.time()),
                **recipe,
            }
        )

    def save(self, recipe: Json) -> None:
        write_atomically(self.path("session.json"), json.dumps(recipe, indent=1).encode())

    def recipe(self) -> Json:
        recipe = read_object(self.path("session.json"))
        if not os.path.exists(self.path("session.json")):
            raise SessionNotFoundError(f"session not found: {self.id}")
        if recipe.get("version") != FORMAT:
            problem = (
                f"has format {recipe['version']}; update pty-claude to open it" if "version" in recipe else "is damaged"
            )
            raise PtyClaudeError(f"{self.path('session.json')} {problem}")
        return recipe

    def status(self) -> Json:
        recipe, alive = self.recipe(), self.alive
        live = self.live() if alive else {}
        return {
            "sessionId": self.id,
            "cwd": recipe["cwd"],
            "alive": alive,
            "turnInProgress": live.get("turnInProgress", False),
            **{key: live.get(key, nothing) for key, nothing in NOTHING_PENDING.items()},
            "model": live.get("model"),
            "permissionMode": live.get("permissionMode"),
            "pid": live.get("pid"),
            "createdAt": recipe["createdAt"],
            "updatedAt": timestamp(os.path.getmtime(self.path("events.jsonl"))),
        }

    def last(self) -> Json | None:
        """The last complete answer: not of a turn that failed or was cancelled."""
        answer = None
        for event in history.records_with(self.path("events.jsonl"), b'"type":"turn_end"'):
            if event["type"] == "turn_end" and event["stopReason"] not in ("error", "cancelled") and event["text"]:
                answer = event
        return answer and {
            "sessionId": self.id,
            "cwd": self.recipe()["cwd"],
            **{k: answer[k] for k in ("stopReason", "text", "time")},
        }

    def poll(self, after: int = 0, follow: bool = True) -> Iterator[Json | None]:
        """The events with a `seq` above `after`, and then new ones. It never sleeps: None means that there is none yet.

        Without `follow` it stops at the next turn's end, or after the replay if no turn is running.
        """
        tail, replaying = Tail(self.path("events.jsonl")), True
        try:
            while True:
                # Read before the events, since the host records a turn's end before it says that none runs.
                running = follow or (self.alive and self.live().get("turnInProgress"))
                for event in _parsed(tail.lines()):
                    if event["seq"] > after:
                        yield event
                    if event["type"] == "turn_end" and not (follow or replaying):
                        return
                if not running:
                    return
                replaying = False
                yield None
        finally:
            tail.close()

    def events(self, after: int = 0, follow: bool = True) -> Iterator[Json]:
        for event in self.poll(after, follow):
            if event:
                yield event
            else:
                time.sleep(POLL_S)


def _parsed(lines: Iterator[bytes]) -> Iterator[Json]:
    for line in lines:
        try:
            yield json.loads(line)
        except ValueError:
            continue  # a host was killed in the middle of it


def statuses(cwd: str | None = None, env: Mapping[str, str] = os.environ) -> list[Json]:
    """Of every session that this release can read, the newest first."""
    folder, found = os.path.join(_root(env), "sessions"), []
    for name in os.listdir(folder) if os.path.isdir(folder) else ():
        try:
            found.append(Entry(name, env).status())
        except (PtyClaudeError, OSError):
            continue  # asking for it by id gives the reason
    wanted = None if cwd is None else canonical(os.path.realpath(cwd))
    chosen = (status for status in found if wanted in (None, canonical(status["cwd"])))
    return sorted(chosen, key=lambda status: str(status["updatedAt"]), reverse=True)
