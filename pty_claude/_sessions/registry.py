"""The sessions on disk. Reading needs no host, so it works on ended sessions too.

Each session is a folder: `session.json` (how to start it), `events.jsonl` (what happened), maybe `name`, `lock` (held
by its host) and `live.json` (the host's state, which counts only while the lock is held, since a host can be killed).
"""

from __future__ import annotations

import fcntl
import json
import os
import time

from pty_claude._claude import files
from pty_claude._claude.call import is_uuid
from pty_claude._errors import PtyClaudeError, SessionNotFoundError
from pty_claude._sessions import digest
from pty_claude._system.clock import seconds_of, timestamp
from pty_claude._system.lines import Tail

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

    from pty_claude._codec import Json

FORMAT = 1  # of a session's whole folder
POLL_S = 0.03
NOTHING_PENDING: Json = {"pendingInput": "none", "question": None, "options": [], "toolCall": None, "requestId": None}
_RECIPE = {"version": int, "cwd": str, "createdAt": str, "claudeSessionId": str, "claudeArgs": list}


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
        except OSError:  # it has had no host yet, or is damaged
            pass
        return False

    def live(self) -> Json:
        return files.read_object(self.path("live.json"))


class Entry(HostFolder):
    """One session. `env` is that of whoever uses it: it names the registry, and a host that we start gets it."""

    def __init__(self, session_id: str, env: Mapping[str, str] = os.environ) -> None:
        super().__init__(os.path.join(_root(env), "sessions", session_id))
        self.id, self.env = session_id, env
        self.journal = self.path("events.jsonl")

    def create(self, recipe: Json) -> None:
        """Raises FileExistsError if the id is taken."""
        os.makedirs(os.path.join(home(self.env), "sessions"), 0o700, exist_ok=True)
        os.mkdir(self.folder, 0o700)
        write_atomically(self.journal, b"", durable=False)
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

    @property
    def name(self) -> str | None:
        """It has a file of its own, since a running host writes `session.json` from its memory."""
        return files.read_text(self.path("name")) or None

    @name.setter
    def name(self, name: str) -> None:
        write_atomically(self.path("name"), name.encode())

    @property
    def has_first_host(self) -> bool:
        """Whether a host of the first release runs it. Such a one ignores the fields that have come since."""
        live = self.live() if self.alive else {}
        return bool(live) and "requestId" not in live

    def recipe(self) -> Json:
        path = self.path("session.json")
        if not os.path.exists(path):
            raise SessionNotFoundError(f"session not found: {self.id}")
        recipe = files.read_object(path) if os.path.isfile(path) else {}
        if recipe.get("version", FORMAT) != FORMAT:
            raise PtyClaudeError(f"{path} has format {recipe['version']}; update pty-claude to open it")
        if not all(isinstance(recipe.get(key), kind) for key, kind in _RECIPE.items()):
            raise PtyClaudeError(f"{path} is damaged")
        return recipe

    def state(self) -> Json:
        """The part of the status that is cheap enough to ask for many times a second."""
        recipe, alive = self.recipe(), self.alive
        live = self.live() if alive else {}
        if live.get("options") and "requestId" not in live:
            live["requestId"] = digest.request_id(self.journal, live)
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
        }

    def status(self) -> Json:
        try:
            state = self.state()
            seconds_of(state["createdAt"])  # raises if it is no time
            updated = timestamp(os.path.getmtime(self.journal))
            return {**state, "updatedAt": updated, "name": self.name, **digest.totals(self.journal)}
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise PtyClaudeError(f"{self.folder} is damaged: {error}") from None

    def last(self) -> Json | None:
        """The last complete answer: not of a turn that failed or was cancelled."""
        answer = None
        for event in digest.events_of(self.journal, "turn_end"):
            if event["stopReason"] not in ("error", "cancelled") and event["text"]:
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
        tail, replaying = Tail(self.journal), True
        try:
            while True:
                # Read before the events, since the host records a turn's end before it says that none runs.
                running = follow or (self.alive and self.live().get("turnInProgress"))
                for event in filter(None, map(digest.event_in, tail.lines())):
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


def entries(env: Mapping[str, str] = os.environ) -> list[Entry]:
    """All, also those that are damaged."""
    names = map(os.path.basename, files.entries(os.path.join(_root(env), "sessions")))
    return [Entry(name, env) for name in sorted(names) if is_uuid(name)]
