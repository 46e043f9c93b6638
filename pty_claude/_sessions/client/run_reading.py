"""Follow a run through its files: its journal while it runs, and Claude Code's transcript once it has ended."""

from __future__ import annotations

import contextlib

from pty_claude._sessions.store import digest, run_status, runs
from pty_claude._system.files.lines import Tail

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from typing import Any

    from pty_claude._codec import Json
    from pty_claude._sessions.store.runs import RunEntry
    from pty_claude._sessions.store.shapes import State, Status

_NO_RECORD = "The run has ended, and has left no record."


def state(run: RunEntry) -> State:
    run.refresh()
    return run_status.state(run.record, run.host_state() if run.is_running else None)


def status(run: RunEntry) -> Status:
    host = run.host_state()  # first, since the record is never older than the state
    run.refresh()
    return run_status.status(run.record, host if run.is_running else None)


def _with_outcome(turn: Json | None, outcome: Mapping[str, Any]) -> Json:
    """The run's last `turn_end`. How the run has ended overrules what its events or its transcript suggest."""
    reason = outcome["stopReason"]
    end = {"type": "turn_end", "text": "", "usage": None, **(turn or {}), "stopReason": reason}
    if reason == "error":
        end["text"] = outcome["cause"] or end["text"]
    if outcome["resetsAt"]:
        end["resetsAt"] = outcome["resetsAt"]
    return {"totalCostUsd": None, **end} if outcome["costUsd"] is None else {**end, "totalCostUsd": outcome["costUsd"]}


class RunReader:
    """Reads a run's events from its start. It keeps the journal open, so the run's end takes none of them away."""

    def __init__(self, run: RunEntry) -> None:
        self._run = run
        self._tail: Tail | None = None
        self._events: Iterator[Json] = iter(())
        self._seq, self._is_replayed = 0, False
        self._outcome: Mapping[str, Any] | None = None
        self.turn: Json | None = None  # as `digest.last_turn` has it, of the events so far
        self._open()

    def _open(self) -> None:
        with contextlib.suppress(OSError):  # it has just been removed, or is another container's
            if self._run.is_running and not self._tail:
                self._tail = Tail(self._run.journal)

    def close(self) -> None:
        if self._tail:
            self._tail.close()

    def next(self) -> Json | None:
        """The next event, or None if there is none yet. Refresh the run before, to get its last ones."""
        if not (event := next(self._events, None)):
            self._events = self._news()
            event = next(self._events, None)
        if event:
            self._seq, self.turn = event["seq"], digest.turn_after(event) or self.turn
        return event

    def _news(self) -> Iterator[Json]:
        run = self._run
        self._open()
        if self._tail:
            for event in filter(None, map(digest.event_in, self._tail.lines())):
                if event["type"] == runs.END_EVENT:
                    self._outcome = event
                else:
                    yield event
        if run.is_running or self._is_replayed:
            return
        self._is_replayed = True
        if not self._tail and not run.has_left_no_record:
            yield from self._replayed()
        elif not self.turn or self.turn["stopReason"] != self.outcome["stopReason"]:
            yield from self._ending(None)

    def _replayed(self) -> Iterator[Json]:
        from pty_claude._sessions.store import run_replay  # it imports the engine, which takes time

        end = None  # kept back, in case it is the last
        for event in run_replay.events(self._run.record, self._run.stands_for_conversation):
            if end:
                yield self._numbered(end)
            if not (end := event if event["type"] == "turn_end" else None):
                yield self._numbered(event)
        yield from self._ending(end)

    def _ending(self, end: Json | None) -> Iterator[Json]:
        if self.outcome["stopReason"]:  # or else it has had no turn
            so_far = {"text": self.turn["text"]} if self.turn else None
            yield self._numbered(_with_outcome(end or so_far, self.outcome))

    def _numbered(self, event: Json) -> Json:
        record = self._run.record
        at = event.get("time") or record["updatedAt"]
        return {"seq": self._seq + 1, "sessionId": record["sessionId"], **event, "time": at}

    @property
    def outcome(self) -> Mapping[str, Any]:
        """How the run has ended. One that leaves no record says so in its journal, unless it is killed."""
        if not self._run.has_left_no_record:
            return self._run.record
        lost = {"stopReason": "error", "cause": runs.KILLED if self._tail else _NO_RECORD}
        return self._outcome or {**dict.fromkeys(runs.OUTCOME), **lost}

    def last_turn(self) -> Json | None:
        """Read on to the latest turn."""
        while self.next():
            pass
        is_over = self.turn and not self._run.is_running and self.turn["stopReason"]
        return _with_outcome(self.turn, self.outcome) if is_over and self.outcome["stopReason"] else self.turn
