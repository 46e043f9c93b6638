"""The bug report of a session or a run, in the format of --debug-report."""

from collections import deque

from pty_claude._claude import files
from pty_claude._claude.records import history, stored, transcript
from pty_claude._claude.setup.config import config_dir
from pty_claude._codec import Json
from pty_claude._sessions.client import connection, reading, run_actions
from pty_claude._sessions.store import runs
from pty_claude._sessions.store.registry import LAST_REPORT, Entry
from pty_claude._sessions.store.runs import RunEntry
from pty_claude._sessions.store.shapes import Status
from pty_claude._system.clock import seconds_of

_FORMAT = 1
_MOST_ROWS = 2000
_OF_THE_STATUS = ("kind", "state", "turns", "denials", "durationMs", "exitCode", "silentSeconds", "model")
_ONLY_A_HOST_KNOWS = ("platform", "flags", "hooks", "moduleLoss", "standby")


def of(entry: Entry | RunEntry) -> Json:
    """From its host if that lives, or else the one that its host has left, or else from its transcript."""
    report = _from_its_host(entry)
    status = reading.status(entry)  # which finds the record of a run that has just ended
    if not report:
        report = entry.stored_report() if isinstance(entry, RunEntry) else files.read_object(entry.path(LAST_REPORT))
    figures = {key: value for key, value in status.items() if key in _OF_THE_STATUS}
    return {**(report or _from_the_transcript(entry, status)), "status": figures}


def _from_its_host(entry: Entry | RunEntry) -> Json | None:
    try:
        if isinstance(entry, RunEntry):
            return (run_actions.ask(entry, {"do": "report"}) or {}).get("report")
        return connection.control(entry, {"do": "report"}, start=False, patience=connection.ASKING_S).get("report")
    except connection.UnreachableError:  # which may be the very fault to report
        return None


def _from_the_transcript(entry: Entry | RunEntry, status: Status) -> Json:
    """For a host that is stuck, was killed, or saw nothing wrong. It has the types of the last rows, and no screens."""
    if isinstance(entry, RunEntry):
        paths = [runs.transcript_of(entry.record, each) for each in entry.record["transcripts"]]
    else:
        paths = [history.find(config_dir(entry.env), entry.recipe()["claudeSessionId"], status["cwd"])]
    began, ended = status["createdAt"], status["endedAt"]
    rows = (row for path in filter(None, paths) for row in stored.rows_of(path, 0))
    noted = ((row.time, transcript.label(row)) for row in rows if row.time and began <= row.time <= (ended or row.time))
    timeline = [
        {"ms": round((seconds_of(at) - seconds_of(began)) * 1000), "source": "transcript", "what": what}
        for at, what in deque(noted, _MOST_ROWS)
    ]
    return {
        "version": _FORMAT,
        "ptyClaude": entry.record["ptyClaude"] if isinstance(entry, RunEntry) else None,
        **dict.fromkeys(_ONLY_A_HOST_KNOWS),
        "failure": status["cause"],
        "timeline": timeline,
        "screens": [],
    }
