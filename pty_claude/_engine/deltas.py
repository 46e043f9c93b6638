"""A reply's deltas, in order with the transcript: live from the hooks module, or else a whole block at a time."""

from __future__ import annotations

from collections import deque

from pty_claude._claude.capabilities import Capabilities
from pty_claude._claude.deltas import ReplyStream, WholeBlocks
from pty_claude._codec import Json
from pty_claude._engine.turns import Turns
from pty_claude._events import Delta, Event, Message, TurnEnded


class Deltas:
    def __init__(self, wanted: bool, turns: Turns, capabilities: Capabilities) -> None:
        self._wanted, self._turns, self._capabilities = wanted, turns, capabilities
        self._waiting: deque[tuple[int, Delta]] = deque()  # each with the number of replies that go before it
        self._stream = ReplyStream(None)
        self._replies_before = 0
        self._blocks = WholeBlocks()

    def begin_reply(self, first: bool, model: str) -> None:
        self._replies_before = 0 if first else self._replies_before + self._stream.has_content
        self._stream = ReplyStream(model)

    def feed(self, chunks: list[Json]) -> None:
        self._waiting.extend((self._replies_before, delta) for chunk in chunks for delta in self._stream.feed(chunk))

    def due(self) -> list[Delta]:
        """Live deltas come at once, and the rows that go before them a moment later."""
        due = []
        while self._waiting and self._has_reached(self._waiting[0][0]):
            due.append(self._waiting.popleft()[1])
        return due

    def _has_reached(self, replies: int) -> bool:
        turn = self._turns.current
        if not (turn and turn.requested):
            return False
        return len(turn.usage) > replies or (len(turn.usage) == replies and not self._turns.has_open_calls)

    def before(self, event: Event) -> list[Delta]:
        """Those that must not come later than this event."""
        if isinstance(event, TurnEnded):
            rest = [delta for _, delta in self._waiting]
            self._waiting.clear()
            return rest + self._blocks.close()
        if isinstance(event, Message) and not event.parent and self._wanted and not self._capabilities.module_runs:
            return self._blocks.feed(event)
        return []
