"""Find the run that a user means, and list runs."""

from __future__ import annotations

import itertools
import time

from pty_claude._claude.records.runners import last_input_time
from pty_claude._errors import UsageError
from pty_claude._sessions.client import run_reading
from pty_claude._sessions.store import run_status, runs
from pty_claude._sessions.store.runs import RunEntry

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    from pty_claude._sessions.store.protocol import RunRecord
    from pty_claude._sessions.store.shapes import Status

_STARTING_POLL_S = 0.1


def _is_named(record: RunRecord, wanted: str) -> bool:
    return wanted in (record["name"], record["runId"], record["sessionId"])


def _has_prefix(record: RunRecord, wanted: str) -> bool:
    return record["sessionId"].lower().startswith(wanted.lower()) or record["runId"].startswith(wanted.lower())


def _ambiguous(wanted: str, records: list[RunRecord]) -> UsageError:
    shown = ", ".join(each["runId"] for each in records[:10])
    return UsageError(f"{wanted} is ambiguous: it fits the runs {shown}{' and more' if records[10:] else ''}")


def running(wanted: str, env: Mapping[str, str], by_prefix: bool = False) -> RunEntry | None:
    """The run that has that name or id, or with `by_prefix` an id that starts so."""
    found = [run for run in runs.running(env) if (_has_prefix if by_prefix else _is_named)(run.record, wanted)]
    if len(found) > 1:
        raise _ambiguous(wanted, [run.record for run in found])
    return found[0] if found else None


def finished(wanted: str, env: Mapping[str, str]) -> RunEntry | None:
    """The latest run with that name or id. A start of an id must fit only one conversation."""
    fitting: dict[str, RunRecord] = {}
    for _, records in itertools.groupby(runs.finished(env), runs.day_of):
        found = [record for record in records if _is_named(record, wanted) or _has_prefix(record, wanted)]
        for record in sorted(found, key=lambda record: record["updatedAt"], reverse=True):
            if _is_named(record, wanted):
                return RunEntry(record, False, env)
            fitting.setdefault(record["sessionId"], record)
    if len(fitting) > 1:
        raise _ambiguous(wanted, list(fitting.values()))
    return next((RunEntry(record, False, env) for record in fitting.values()), None)


def find(wanted: str, env: Mapping[str, str]) -> RunEntry | None:
    """A run that is running or just starting, or else one that has ended."""
    if not wanted:
        return None
    if found := running(wanted, env) or running(wanted, env, by_prefix=True):
        return found
    from pty_claude._sessions.client import starting_runs

    deadline = time.monotonic() + starting_runs.LONGEST_START_S
    while not found and time.monotonic() < deadline and starting_runs.has_one_named(wanted, env):
        time.sleep(_STARTING_POLL_S)
        found = running(wanted, env)
    return found or running(wanted, env) or finished(wanted, env)


def is_latest_of_its_conversation(run: RunEntry) -> bool:
    """Whether nothing else, such as a `claude --resume`, has gone on with it since."""
    paths = filter(None, (runs.transcript_of(run.record, each) for each in run.record["transcripts"]))
    return run.record["endedAt"] is None or all(last_input_time(each) <= run.record["updatedAt"] for each in paths)


def statuses(env: Mapping[str, str], since: float | None, on_damaged: Callable[[Exception], None]) -> list[Status]:
    """Those of the running runs, and of those that have ended since that Unix time."""
    seen = map(run_reading.status, runs.running(env, on_damaged))
    found = {status["runId"]: status for status in seen if status["alive"]}
    for record in () if since is None else runs.finished(env, since, on_damaged):
        found[record["runId"]] = run_status.status(record, None)  # it may have ended since it was seen
    return list(found.values())
