"""The bug report of a session or a run, in the format of --debug-report."""

from pty_claude._claude import files
from pty_claude._codec import Json
from pty_claude._errors import ConflictError
from pty_claude._sessions.client import connection, reading, run_actions
from pty_claude._sessions.store.registry import LAST_REPORT, Entry
from pty_claude._sessions.store.runs import KILLED, RunEntry

_OF_THE_STATUS = ("kind", "state", "turns", "denials", "durationMs", "exitCode", "silentSeconds", "model")


def of(entry: Entry | RunEntry) -> Json:
    """From its host if that lives, or else the one that its host has left."""
    if isinstance(entry, RunEntry):
        reply = run_actions.ask(entry, {"do": "report"}) or {}
    else:
        reply = connection.control(entry, {"do": "report"}, start=False, patience=connection.ASKING_S)
    status = reading.status(entry)
    stored = entry.stored_report if isinstance(entry, RunEntry) else lambda: files.read_object(entry.path(LAST_REPORT))
    if not (report := reply.get("report") or stored()):
        if status["state"] != "crashed":
            raise ConflictError(f"{status['sessionId']} has no report: it has not failed, and no longer runs")
        report = {"version": 1, "failure": status["cause"] or KILLED, "timeline": [], "screens": []}
    return {**report, "status": {key: value for key, value in status.items() if key in _OF_THE_STATUS}}
