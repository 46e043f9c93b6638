"""What a session's files say: its state, its last answer and its events. None of this needs a host."""

from __future__ import annotations

import contextlib
import json
import os
import time

from pty_claude._claude.files import read_object
from pty_claude._errors import PtyClaudeError, SessionNotFoundError
from pty_claude._sessions.client import outside, run_reading
from pty_claude._sessions.store import condition, digest, replies
from pty_claude._sessions.store.prompt_queue import PromptQueue
from pty_claude._sessions.store.registry import NOTHING_PENDING, POLL_S, write_atomically
from pty_claude._sessions.store.runs import RunEntry
from pty_claude._system.clock import seconds_of, timestamp
from pty_claude._system.files.lines import Tail

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import AsyncIterator, Iterator

    from pty_claude._claude.records.runners import Runners
    from pty_claude._codec import Json
    from pty_claude._sessions.store.protocol import LiveFile
    from pty_claude._sessions.store.registry import Entry
    from pty_claude._sessions.store.shapes import Answer, Condition, QueuedPrompt, RunFacts, State, Status, Totals

NO_ANSWER = "session {} has no complete answer yet: its latest turn, if any, is running, has failed or was cancelled"
_HOST_KILLED = "The session's host was killed, or lost in a reboot."
_NO_RUN: RunFacts = {"runId": None, "denials": None, "durationMs": None, "endedAt": None, "exitCode": None}
_BATCH = 500
_LONG_JOURNAL = 1 << 15


def state(entry: Entry | RunEntry, runners: Runners | None = None) -> State:
    """Catch up with turns of other processes, and return the state. See `outside.catch_up` for `runners`."""
    if isinstance(entry, RunEntry):
        return run_reading.state(entry)
    recipe = entry.recipe()
    if runners is None and entry.alive:
        outside.close_host_if_outdated(entry, recipe)
    has_host = entry.alive
    host = entry.host_state() if has_host else NOTHING_PENDING
    runner = None if has_host else outside.catch_up(entry, recipe, runners)
    return {
        "sessionId": entry.id,
        "cwd": recipe["cwd"],
        "alive": has_host or bool(runner),
        "runsElsewhere": bool(runner),
        "turnInProgress": host.get("turnInProgress") or outside.is_working(entry, runner),
        **replies.pending_input_of(host),
        **PromptQueue(entry, has_host).summary(recipe["cwd"]),
        "model": host.get("model"),
        "permissionMode": host.get("permissionMode"),
        "pid": host.get("pid"),
        "createdAt": recipe["createdAt"],
    }


def status(entry: Entry | RunEntry, runners: Runners | None = None) -> Status:
    if isinstance(entry, RunEntry):
        return run_reading.status(entry)
    try:
        found = state(entry, runners)
        seconds_of(found["createdAt"])  # raises if it is no time
        journal = os.stat(entry.journal)
        totals, host = _totals(entry, journal), entry.host_state()
        if found["pid"] and (cost := host.get("totalCostUsd")) is not None:
            totals["totalCostUsd"] = cost
        return {
            **found,
            **totals,
            **_condition(entry, found, host),
            **_NO_RUN,
            "kind": "session",
            "updatedAt": timestamp(journal.st_mtime),
            "name": entry.name,
        }
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise PtyClaudeError(f"{entry.folder} is damaged: {error}") from None


def _condition(entry: Entry, found: State, host: LiveFile) -> Condition:
    """`host` is the last word of the session's latest host, which may have ended."""
    if at_work := condition.of_work(found, host if found["pid"] else NOTHING_PENDING):
        return at_work
    turn = digest.last_turn(entry.journal)
    if not found["alive"]:
        if turn and not turn["stopReason"]:
            return condition.plain("crashed", host, outside.why_cut_short(entry))
        if not outside.has_later_turns(entry):
            if host.get("ending", "unknown") in (None, "crash"):
                return condition.plain("crashed", host, host.get("crash") or _HOST_KILLED)
            if host.get("ending") == "asked":  # whoever closes a session has seen what was wrong with it
                return condition.plain("closed", host)
    return condition.of_failure(turn, host) or condition.plain("idle" if found["alive"] else "closed", host)


def _totals(entry: Entry, journal: os.stat_result) -> Totals:
    """A long journal's totals are cached in `totals.json`, so that a list of sessions need not read it again."""
    if journal.st_size < _LONG_JOURNAL:
        return digest.totals(entry.journal)
    path, stamp = entry.path("totals.json"), {"version": 1, "size": journal.st_size, "changed": journal.st_mtime_ns}
    if not stamp.items() <= (kept := read_object(path)).items():
        kept = {**stamp, "totals": digest.totals(entry.journal)}
        with contextlib.suppress(OSError):  # a registry that cannot be written is only slower to list
            write_atomically(path, json.dumps(kept).encode(), durable=False)
    totals: Totals = kept["totals"]
    return totals


def last(entry: Entry | RunEntry) -> Answer | None:
    """The answer of the latest turn, if that is complete. A prompt that has yet to start is later than any answer."""
    found = state(entry)
    if found["turnInProgress"]:
        return None
    if isinstance(entry, RunEntry):
        with contextlib.closing(run_reading.RunReader(entry)) as reader:
            turn = reader.last_turn()
    else:
        turn = None if PromptQueue(entry).in_state("waiting", "running") else digest.last_turn(entry.journal)
    if not (turn and turn["text"]) or turn["stopReason"] in (None, "cancelled", *replies.FAILED):
        return None
    reason, text, ended_at = turn["stopReason"], turn["text"], turn["time"]
    return {"sessionId": found["sessionId"], "cwd": found["cwd"], "stopReason": reason, "text": text, "time": ended_at}


def queued(entry: Entry) -> list[QueuedPrompt]:
    entry.recipe()  # raises if there is no such session
    return PromptQueue(entry, entry.alive).listing()


class JournalReader:
    """Reads a journal from its start. Each reader has its own place, so one that stalls holds up nobody."""

    def __init__(self, entry: Entry) -> None:
        self._tail = Tail(entry.journal, stays_open=False)
        self._events: Iterator[Json] = iter(())

    def next(self) -> Json | None:
        """The next event, or None if there is none yet."""
        if not (event := next(self._events, None)):
            self._events = filter(None, map(digest.event_in, self._tail.lines()))
        return event or next(self._events, None)

    def close(self) -> None:
        self._tail.close()


def batches(entry: Entry | RunEntry, after: int = 0, follow: bool = True) -> Iterator[list[Json]]:
    """The events with a `seq` above `after`, and then new ones. It never sleeps: an empty batch means none yet.

    Without `follow` it stops at the next turn's end, or after the replay if no turn is running.
    It always stops at a run's end.
    """
    reader = run_reading.RunReader(entry) if isinstance(entry, RunEntry) else JournalReader(entry)
    with contextlib.closing(reader):
        yield from _batches(entry, reader, after, follow)


def _batches(
    entry: Entry | RunEntry, reader: JournalReader | run_reading.RunReader, after: int, follow: bool
) -> Iterator[list[Json]]:
    replaying = True
    while True:
        # Read before the events, since a turn's end is recorded before the state says that none runs.
        running, batch = _is_in_a_turn(entry) or follow, []
        running = running and (entry.is_running if isinstance(entry, RunEntry) else True)
        while event := reader.next():
            if event["seq"] > after:
                batch.append(event)
            if event["type"] == "turn_end" and not (follow or replaying):
                running = False
                break
            if len(batch) == _BATCH:
                yield batch
                batch = []
        if batch:
            yield batch
        if not running:
            return
        replaying = False
        yield []


def _is_in_a_turn(entry: Entry | RunEntry) -> bool:
    with contextlib.suppress(SessionNotFoundError, FileNotFoundError):  # removed under a reader, who keeps its events
        return state(entry)["turnInProgress"]
    return False


def events(entry: Entry | RunEntry, after: int = 0, follow: bool = True) -> Iterator[Json]:
    for batch in batches(entry, after, follow):
        yield from batch
        if not batch:
            time.sleep(POLL_S)


async def batches_async(entry: Entry | RunEntry, after: int = 0, follow: bool = True) -> AsyncIterator[list[Json]]:
    """`batches` for asyncio, with a sleep after an empty one. A thread reads, so as not to hold up the event loop."""
    import asyncio

    from pty_claude._system.threads import in_thread

    source = batches(entry, after, follow)
    while (batch := await in_thread(lambda: next(source, None))) is not None:
        yield batch
        if not batch:
            await asyncio.sleep(POLL_S)
