"""Keep deltas, which come at once, in order with the transcript, which comes a moment later."""

from __future__ import annotations

from collections import deque

from pty_claude._claude.deltas import ReplyStream
from pty_claude._codec import Json
from pty_claude._events import Delta, Turn


class LiveDeltas:
    def __init__(self) -> None:
        self._waiting: deque[tuple[int, Json]] = deque()  # each with the number of replies that go before it
        self._stream = ReplyStream(None)
        self._replies = self._before = 0

    def step(self, index: int, model: str) -> None:
        self._before = self._replies = self._replies if index else 0
        self._stream = ReplyStream(model)

    def feed(self, chunks: list[Json]) -> None:
        for chunk in chunks:
            if chunk["kind"] != "stop":  # an empty reply leaves no record
                self._replies = self._before + 1
            self._waiting.extend((self._before, event) for event in self._stream.feed(chunk))

    def due(self, turn: Turn | None, ending: bool = False) -> list[Delta]:
        due = []
        while self._waiting and turn and (ending or _has_reached(turn, self._waiting[0][0])):
            due.append(Delta(self._waiting.popleft()[1]))
        return due


def _has_reached(turn: Turn, replies: int) -> bool:
    return turn.requested and (len(turn.usage) > replies or (len(turn.usage) == replies and not turn.open_calls))
