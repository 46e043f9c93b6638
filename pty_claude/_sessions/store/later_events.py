"""Add to a journal the events of the rows that its transcript has gained."""

import contextlib
import os
import time

from pty_claude._claude.records import stored
from pty_claude._codec import Json
from pty_claude._engine.replay import Replay
from pty_claude._events import Event, TurnEnded, TurnStarted
from pty_claude._sessions.store import digest
from pty_claude._sessions.store.journal import Journal, from_engine
from pty_claude._sessions.store.registry import Entry
from pty_claude._system.clock import timestamp


class _NewEvents:
    """Buffers events in the journal. A replay ends a turn again that the journal has ended, and that is left out."""

    def __init__(self, journal: Journal, is_in_a_turn: bool, skips_to_next_turn: bool) -> None:
        self._journal, self._is_in_a_turn, self.skips = journal, is_in_a_turn, skips_to_next_turn

    def add(self, events: list[Event], at: str) -> None:
        for event in events:
            self.skips &= not isinstance(event, TurnStarted)
            if self.skips or (isinstance(event, TurnEnded) and not self._is_in_a_turn):
                continue
            for each in from_engine(event):
                self._journal.buffer({"time": at, **each})
                self._is_in_a_turn = not isinstance(event, TurnEnded)


def append_to_journal(entry: Entry, transcript: str, place: Json, is_idle: bool) -> Json:
    """Add the events after `place`, and return the next place: the ids of the last `row` and of its `turn`'s first.

    With no place, as after a host, the journal is taken to hold all that is older than its last turn.
    """
    start = stored.place_of(transcript, place["turn"]) if place.get("turn") else None
    known_row = place["row"] if start is not None and stored.place_of(transcript, place["row"]) is not None else None
    known_until = "" if known_row else _time_of_last_turn(entry)
    follows_a_host = not place.get("row") and os.path.exists(entry.path("host.log"))
    with contextlib.closing(Journal.of(entry)) as journal:
        if follows_a_host:
            journal.end_open_turn(digest.HOST_LOST)
        replay, news = (
            Replay(),
            _NewEvents(journal, digest.is_in_a_turn(entry.journal), skips_to_next_turn=follows_a_host),
        )
        is_new, at, turn_id, row_id = False, timestamp(time.time()), None, None
        for row in stored.rows_of(transcript, start or 0 if known_row else 0):
            events, at, row_id = replay.take(row), row.time or at, row.id
            turn_id = row.id if any(isinstance(each, TurnStarted) for each in events) else turn_id
            is_new = is_new or (not known_row and (row.time or "") > known_until)
            news.add(events if is_new else [], at)
            is_new = is_new or row.id == known_row
        news.add(replay.end(is_idle), at)
        journal.flush()  # at once, so that a signal leaves all or none
    return {} if news.skips else {"turn": turn_id, "row": row_id}


def _time_of_last_turn(entry: Entry) -> str:
    """The latest time of any turn's event. That need not be the last event's, if the clock was set back."""
    kinds = ("user_message", "assistant_text", "tool_call", "tool_result", "turn_end")
    return max((str(event["time"]) for event in digest.newest_first(entry.journal, *kinds)), default="")
