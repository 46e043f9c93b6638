"""The status file, in which a running Claude Code says which session it has and whether it is busy."""

import contextlib
import os
import re
from dataclasses import dataclass, replace
from enum import Enum

from pty_claude._claude.files import entries, read_object
from pty_claude._codec import Json
from pty_claude._system.clock import Moment, awake

_REWRITE_S = 3.0


class Activity(Enum):
    """What Claude Code says that it is doing."""

    STARTING = "starting"
    BUSY = "busy"
    WAITING = "waiting"  # at a dialog
    IDLE = "idle"
    IDLE_BESIDE_A_COMMAND = "shell"  # that runs in the background

    @property
    def is_idle(self) -> bool:
        return self in (Activity.IDLE, Activity.IDLE_BESIDE_A_COMMAND)

    @property
    def is_occupied(self) -> bool:
        return self in (Activity.BUSY, Activity.WAITING)


@dataclass(frozen=True)
class Status:
    """The content of a status file."""

    pid: int | None
    session_id: str | None
    version: str | None
    activity: Activity | None
    at_own_dialog: bool = False  # one that no tool call waits behind
    started_at: int | None = None  # which tells its process from any other with that pid

    @property
    def may_be_at_own_dialog(self) -> bool:
        return self.at_own_dialog or not self.activity


def status_of(written: Json) -> Status:
    activity = next((each for each in Activity if each.value == written.get("status")), None)
    at_own_dialog = written.get("waitingFor") == "dialog open"
    pid, session_id, version, started_at = map(written.get, ("pid", "sessionId", "version", "startedAt"))
    return Status(pid, session_id, version, activity, at_own_dialog, started_at)


class StatusFile:
    """Follows our child's status file. Its name is only a hint, since containers that share a home have equal pids."""

    def __init__(self, config_dir: str, pid: int, began: Moment, session_id: str | None) -> None:
        """`session_id` is the one that ours must start with, where that is known."""
        self.folder = os.path.join(config_dir, "sessions")
        self._pid, self._began, self._session_id = pid, began, session_id
        self._path = os.path.join(self.folder, f"{pid}.json")
        self._started: object = None  # when its writer did, which outlasts a change of session
        self._empty_since: float | None = None
        self.last: Status | None = None

    @property
    def is_gone(self) -> bool:
        """Whether the file was there and has been removed, which is the first step of Claude Code's exit."""
        return bool(self.last) and not os.path.exists(self._path)

    def _may_be_ours(self, written: Json) -> bool:
        namespace = re.search(r"pid:\[\d+\]", str(written.get("pidDomain")))
        with contextlib.suppress(OSError):
            if namespace:
                return namespace[0] == os.readlink("/proc/self/ns/pid")
        return self._session_id in (None, written.get("sessionId"))

    def read(self, search: bool) -> Status | None:
        """Read the file anew. `search` also looks for a claude that a wrapper started, whose pid is not our child's."""
        written = read_object(self._path)  # empty while it is being rewritten
        self._empty_since = None if written else self._empty_since or awake()
        stays_empty = self._empty_since and awake() - self._empty_since > _REWRITE_S  # as on a full disk
        started = written.get("startedAt", 0)
        if not self.last and started >= self._began.earliest() * 1000 - 1 and self._may_be_ours(written):
            self._started = started
        if started == self._started:
            self.last = status_of(written)
        elif self.last and (written or stays_empty or not os.path.exists(self._path)):
            self.last = replace(self.last, activity=None)  # what it last said must not stand for ever
        elif search and not self.last:
            for path in entries(self.folder):
                with contextlib.suppress(OSError, ValueError):
                    if os.getsid(int(os.path.basename(path).removesuffix(".json"))) == self._pid:
                        self._path = path
        return self.last
