"""The events of a run that has ended, from its part of Claude Code's transcript."""

from collections.abc import Iterator

from pty_claude._claude.records import stored
from pty_claude._codec import Json
from pty_claude._engine.replay import Replay
from pty_claude._events import Event, TurnStarted
from pty_claude._sessions.store import runs
from pty_claude._sessions.store.journal import from_engine
from pty_claude._sessions.store.protocol import RunRecord, TranscriptPart


def events(record: RunRecord, with_earlier_turns: bool) -> Iterator[Json]:
    """They have their `time`, but no `seq`."""
    for part in record["transcripts"]:
        if path := runs.transcript_of(record, part):
            yield from _of_part(path, {**part, "first": 0} if with_earlier_turns else part)


def _of_part(path: str, part: TranscriptPart) -> Iterator[Json]:
    is_ours = False
    for event, at in _replayed(path):
        if isinstance(event, TurnStarted):
            is_ours = part["first"] <= event.turn.times.get("prompt", 0) <= part["last"]
        if is_ours:
            yield from ({"time": at, **each} for each in from_engine(event))


def _replayed(path: str) -> Iterator[tuple[Event, str | None]]:
    replay, at = Replay(), None
    for row in stored.rows_of(path, 0):
        at = row.time or at
        yield from ((event, at) for event in replay.take(row))
    yield from ((event, at) for event in replay.end(is_idle=True))
