"""The runs on disk. A run is one call of print mode or of an SDK.

While it runs it has a folder in `running/`, with the `lock` that it holds and its record, `run.json`. At its end the
record moves to `runs/DAY/ID.json`. No record has a word of the conversation. Whatever has, which is the run's
`live.json` and its journal, lies in its temporary folder and goes with that.
"""

from __future__ import annotations

import contextlib
import json
import os
import time

from pty_claude._claude import files
from pty_claude._codec import loads
from pty_claude._errors import PtyClaudeError
from pty_claude._sessions.store import registry
from pty_claude._sessions.store.registry import NOTHING_PENDING, HostFolder, read_versioned, write_atomically
from pty_claude._system.clock import timestamp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping

    from pty_claude._codec import Json
    from pty_claude._sessions.store.protocol import LiveFile, Ports, RunRecord, TranscriptPart

FORMAT = 1
JOURNAL = "events.jsonl"
END_EVENT = "run_end"  # the journal's last, for readers of a run that leaves no record. `watch` does not show it
OUTCOME = ("stopReason", "cause", "resetsAt", "costUsd")  # its keys, which are also the record's
KILLED = "pty-claude was killed in the middle of the run, or lost in a reboot."
_RECORD = "run.json"
_REPORT = ".report"
_DAY = len("2000-01-01")
_WITHOUT_TRANSCRIPT_S = 30 * 86400  # as long as Claude Code keeps a transcript by default
_UNRECORDED_S = 60
_CHECKED_BY_A_RUN = 8
_USUAL_LENGTH = 4096
_KEYS = frozenset(
    "ptyClaude runId sessionId name cwd folder isKept transcripts startedAt updatedAt promptedAt endedAt durationMs "
    "exitCode state cause resetsAt stopReason turns denials costUsd model permissionMode branch worktree".split()
)


def _read(path: str) -> RunRecord | None:
    """A list reads thousands, so this takes the quickest way, and the usual one only for a long or a damaged one."""
    try:
        file = os.open(path, os.O_RDONLY)
        try:
            record: RunRecord = loads(os.read(file, _USUAL_LENGTH))
        finally:
            os.close(file)
        if record["version"] == FORMAT and record.keys() >= _KEYS:
            return record
    except (OSError, ValueError, LookupError, TypeError):
        pass
    if (stored := read_versioned(path, FORMAT)) and not stored.keys() >= _KEYS:
        raise PtyClaudeError(f"{path} is damaged")
    return stored or None  # type: ignore[return-value]


class RunFolder(HostFolder):
    """A run's folder in `running/`."""

    def __init__(self, run_id: str, env: Mapping[str, str]) -> None:
        super().__init__(os.path.join(registry.root(env), "running", run_id))
        self.id, self.env = run_id, env

    def claim(self) -> int:
        """Make the folder, and give the descriptor that holds its lock."""
        os.makedirs(os.path.join(registry.home(self.env), "running"), 0o700, exist_ok=True)
        os.mkdir(self.folder, 0o700)
        try:
            while (lock := self.lock("lock")) is None:  # somebody is just looking at it
                time.sleep(registry.POLL_S / 10)
        except OSError:
            self.remove()
            raise
        return lock

    def save(self, record: RunRecord) -> None:
        write_atomically(self.path(_RECORD), json.dumps(record).encode(), durable=False)

    def file_away(self, record: RunRecord, report: Json | None = None) -> None:
        """Store the record of a run that has ended, if it is to be kept, and remove the folder. Hold the lock."""
        try:
            if record["isKept"]:
                path = path_of(record, self.env)
                os.makedirs(os.path.dirname(os.path.dirname(path)), 0o700, exist_ok=True)
                os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
                write_atomically(path, json.dumps(record).encode(), durable=False)
                if report:
                    write_atomically(path + _REPORT, json.dumps(report).encode(), durable=False)
        finally:
            self.remove()

    def remove(self) -> None:
        with contextlib.suppress(OSError):
            registry.remove_if_present(self.path(_RECORD))  # first, or a reader would take the run for killed
            for path in files.entries(self.folder):
                os.unlink(path)
            os.rmdir(self.folder)

    def record_if_running(self) -> RunRecord | None:
        """The record, if the run lives and has one. That of a run that was killed is filed away here."""
        if self.alive:
            return _read(self.path(_RECORD))
        with contextlib.suppress(OSError):
            if not os.path.exists(self.path(_RECORD)):  # it is just starting, or was killed before it had one
                if time.time() - os.path.getmtime(self.folder) > _UNRECORDED_S:
                    self.remove()
            elif (lock := self.lock("lock")) is None:  # another client is just filing it
                return _read(self.path(_RECORD))
            else:
                self._file_as_killed(lock)
        return None

    def _file_as_killed(self, lock: int) -> None:
        try:
            if record := _read(self.path(_RECORD)):  # or else it has ended well since we last looked
                self.file_away({**record, "state": "crashed", "cause": KILLED, "resetsAt": None, "stopReason": "error"})
        finally:
            os.close(lock)


class RunEntry(RunFolder):
    """One run, as a client finds it. `record` and `is_running` are as of the last `refresh`."""

    via: Ports | None = None  # if its user is a daemon's client
    stands_for_conversation = False  # it was asked for by that id, so the turns of earlier runs count too

    def __init__(self, record: RunRecord, is_running: bool, env: Mapping[str, str]) -> None:
        super().__init__(record["runId"], env)
        self.record, self.is_running = record, is_running
        self.journal = os.path.join(record["folder"], JOURNAL)
        self.has_left_no_record = False

    def refresh(self) -> None:
        if not self.is_running:
            return
        if record := self.record_if_running():
            self.record = record
            return
        stored = (_read(os.path.join(day, f"{self.id}.json")) for day in _days(self.env))
        record = next(filter(None, stored), None)
        self.record, self.is_running, self.has_left_no_record = record or self.record, False, not record

    def live(self) -> Json:
        return files.read_object(os.path.join(self.record["folder"], "live.json")) if self.is_running else {}

    def host_state(self) -> LiveFile:
        return {**NOTHING_PENDING, **self.live()}  # type: ignore[typeddict-item]

    def stored_report(self) -> Json:
        return files.read_object(path_of(self.record, self.env) + _REPORT)

    def forget(self) -> None:
        _forget(path_of(self.record, self.env))


def day_of(record: RunRecord) -> str:
    return record["updatedAt"][:_DAY]


def path_of(record: RunRecord, env: Mapping[str, str]) -> str:
    return os.path.join(registry.root(env), "runs", day_of(record), f"{record['runId']}.json")


def _forget(path: str) -> None:
    registry.remove_if_present(path + _REPORT)
    registry.remove_if_present(path)


def _days(env: Mapping[str, str]) -> list[str]:
    """The folders of records, the newest first."""
    return sorted(files.entries(os.path.join(registry.root(env), "runs")), reverse=True)


def running(env: Mapping[str, str], on_damaged: Callable[[Exception], None] | None = None) -> list[RunEntry]:
    found = []
    for folder in files.entries(os.path.join(registry.root(env), "running")):
        try:
            if record := RunFolder(os.path.basename(folder), env).record_if_running():
                found.append(RunEntry(record, True, env))
        except PtyClaudeError as error:
            if on_damaged:
                on_damaged(error)
    return found


def finished(
    env: Mapping[str, str], since: float = 0, on_damaged: Callable[[Exception], None] | None = None
) -> Iterator[RunRecord]:
    """The records of the runs that have ended since that Unix time, the newest day first. Ask for `running` before."""
    earliest = timestamp(max(since, 0))
    for day in _days(env):
        for path in files.entries(day) if os.path.basename(day) >= earliest[:_DAY] else ():
            if (record := _unless_outdated(path, on_damaged)) and record["updatedAt"] >= earliest:
                yield record


def _unless_outdated(path: str, on_damaged: Callable[[Exception], None] | None) -> RunRecord | None:
    """Read a record, or delete it if its transcripts have gone."""
    try:
        if not (path.endswith(".json") and (record := _read(path))):
            return None
        if record["transcripts"]:
            is_outdated = not any(transcript_of(record, each) for each in record["transcripts"])
        else:
            is_outdated = record["updatedAt"] < timestamp(time.time() - _WITHOUT_TRANSCRIPT_S)
    except (PtyClaudeError, OSError) as error:
        if on_damaged:
            on_damaged(error)
        return None
    if is_outdated:
        with contextlib.suppress(OSError):
            _forget(path)
    return None if is_outdated else record


def transcript_of(record: RunRecord, part: TranscriptPart) -> str | None:
    """Where that transcript is now. Claude Code moves one when it leaves a worktree."""
    if os.access(path := part["path"], os.F_OK):
        return path
    if not record["worktree"]:
        return None
    from pty_claude._claude.records import history

    return history.find(os.path.dirname(os.path.dirname(os.path.dirname(path))), history.session_id_of(path))


def tidy(env: Mapping[str, str]) -> None:
    """Each run does a little of this, so that the registry stays small although nobody lists it."""
    import random

    running(env)
    if days := _days(env)[1:]:  # the newest may be about to get a record
        paths = files.entries(day := random.choice(days))
        for path in random.sample(paths, min(len(paths), _CHECKED_BY_A_RUN)):
            _unless_outdated(path, None)
        with contextlib.suppress(OSError):
            os.rmdir(day)
