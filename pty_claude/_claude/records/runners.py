"""The Claude Code processes that have a conversation open, by their status files."""

import contextlib
import functools
import os
import re
import time
from collections.abc import Container

from pty_claude._claude.files import entries, parse_object, read_object
from pty_claude._codec import Json
from pty_claude._system.files.backwards import lines_from_the_end

_CLOCK_SLACK_S = 60.0
_UNSEEN_S = 660.0  # a command may run for ten minutes, during which nothing is written


class Runner:
    """A Claude Code process that has a conversation open."""

    def __init__(self, status: Json, written_at: float) -> None:
        self.pid = status["pid"]
        self.is_busy = status.get("status") in ("busy", "waiting")
        self.quiet_s = abs(time.time() - written_at)  # since it last wrote its status or the transcript


class Runners:
    """Finds the process that runs a session. It reads the status files once, so a long list can share them."""

    def __init__(self, config_dir: str) -> None:
        self._folder = os.path.join(config_dir, "sessions")

    @functools.cached_property
    def _statuses(self) -> dict[str, dict[str, Json]]:
        """The content of each status file, by session and then by path."""
        found: dict[str, dict[str, Json]] = {}
        for path in entries(self._folder):
            if path.endswith(".json") and isinstance((status := read_object(path)).get("pid"), int):
                found.setdefault(str(status.get("sessionId")), {})[path] = status
        return found

    @property
    def starts(self) -> list[object]:
        """The `startedAt` of each status file."""
        return [status.get("startedAt") for of_one in self._statuses.values() for status in of_one.values()]

    def of(self, session_id: str, transcript: str, ended: Container[object]) -> Runner | None:
        """The session's process, a busy one if it has several. `ended` has the `startedAt` of those that are gone."""
        found = []
        for path, status in self._statuses.get(session_id, {}).items():
            is_unseen = _is_in_another_container(status)
            if is_unseen and status.get("startedAt") in ended:
                continue
            with contextlib.suppress(FileNotFoundError):  # it has just exited
                runner = Runner(status, max(map(os.path.getmtime, (path, transcript))))
                if runner.quiet_s < _UNSEEN_S if is_unseen else _still_runs(status):
                    found.append(runner)
        return max(found, key=lambda runner: runner.is_busy, default=None)


def _is_in_another_container(status: Json) -> bool:
    """Whether the process is in another pid namespace. Then only its writing shows that it lives."""
    if not (namespace := re.search(r"pid:\[\d+\]", str(status.get("pidDomain")))):
        return False
    with contextlib.suppress(OSError):
        return namespace[0] != os.readlink("/proc/self/ns/pid")
    return True


def _still_runs(status: Json) -> bool:
    """Whether the status file's writer runs. A killed one leaves its file, and its pid may have passed to another."""
    import psutil

    with contextlib.suppress(psutil.Error, ValueError):
        process = psutil.Process(status["pid"])
        began_in_time = process.create_time() < float(status.get("startedAt", 0)) / 1000 + _CLOCK_SLACK_S
        return began_in_time and process.status() != psutil.STATUS_ZOMBIE
    return False


def last_input_time(transcript: str) -> str:
    """When the conversation last got a prompt or a tool's result, as a timestamp. Empty if it never has."""
    return _last_input_time(transcript, os.path.getsize(transcript))


@functools.lru_cache(64)  # a watcher asks many times a second, and the row may hold an image
def _last_input_time(transcript: str, size: int) -> str:
    line = next(lines_from_the_end(transcript, b'"type":"user"'), b"")
    return str(parse_object(line.decode(errors="replace")).get("timestamp", ""))
