"""A run's status, from its record and from what it has published."""

from __future__ import annotations

import time

from pty_claude._sessions.store import condition, replies
from pty_claude._sessions.store.registry import NOTHING_PENDING
from pty_claude._system.clock import seconds_of, timestamp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pty_claude._sessions.store.protocol import LiveFile, RunRecord
    from pty_claude._sessions.store.shapes import State, Status


def state(record: RunRecord, host: LiveFile | None) -> State:
    """`host` is None once the run has ended. It lacks its keys where the run's temporary folder is out of reach."""
    live = host or NOTHING_PENDING
    return {
        "sessionId": record["sessionId"],
        "cwd": record["cwd"],
        "alive": host is not None,
        "runsElsewhere": False,
        "turnInProgress": live.get("turnInProgress", host is not None),
        **(replies.pending_input_of(host) if host else NOTHING_PENDING),
        "queued": live.get("queued", 0),
        "queuePaused": False,
        "model": record["model"],
        "permissionMode": record["permissionMode"],
        "pid": live.get("pid"),
        "createdAt": record["startedAt"],
    }


def status(record: RunRecord, host: LiveFile | None) -> Status:
    found, live = state(record, host), host or NOTHING_PENDING
    at_rest = condition.plain(record["state"] or "idle", record, record["cause"], record["resetsAt"])
    age_ms = None if host is None else max(0, round((time.time() - seconds_of(record["startedAt"])) * 1000))
    return {
        **found,
        **(condition.of_work(found, live) or at_rest),
        "kind": "run",
        "runId": record["runId"],
        "name": record["name"],
        "firstPrompt": live.get("firstPrompt"),
        "promptedAt": record["promptedAt"],
        "updatedAt": max(record["updatedAt"], timestamp(live["heardAt"]) if "heardAt" in live else ""),
        "turns": record["turns"],
        "totalCostUsd": record["costUsd"],
        "denials": record["denials"],
        "durationMs": record["durationMs"] if host is None else age_ms,
        "endedAt": record["endedAt"],
        "exitCode": record["exitCode"],
    }
