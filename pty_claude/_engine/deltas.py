"""A reply's deltas, in order with the transcript: live from the hooks module, or else a whole block at a time."""

from __future__ import annotations

from collections import deque

from pty_claude._claude.capabilities import Capabilities
from pty_claude._claude.deltas import Chunk, ReplyStream, WholeBlocks, is_reply
from pty_claude._engine.turns import Turns
from pty_claude._events import Delta, Event, Message, TurnEnded


class Deltas:
    def __init__(self, wanted: bool, turns: Turns, capabilities: Capabilities) -> None:
        self._wanted, self._turns, self._capabilities = wanted, turns, capabilities
        self._waiting: deque[tuple[int, Delta]] = deque()  # each with the number of replies that go before it
        self._live = ReplyStream(None)
        self._replies_before = 0  # the live one, in its turn
        self._live_turn_is_over = False
        self._blocks: WholeBlocks | None = None

    def begin_reply(self, first: bool, model: str) -> None:
        self._replies_before = 0 if first else self._replies_before + self._live.has_content
        self._live, self._live_turn_is_over = ReplyStream(model), False

    def feed(self, chunks: list[Chunk]) -> None:
        self._waiting.extend((self._replies_before, delta) for chunk in chunks for delta in self._live.feed(chunk))

    def turn_completed(self) -> None:
        self._live_turn_is_over = True

    def due(self) -> list[Delta]:
        """Live deltas come at once, and the rows that go before them a moment later."""
        due = []
        while self._waiting and self._has_reached(self._waiting[0][0]):
            due.append(self._waiting.popleft()[1])
        return due

    def _has_reached(self, replies: int) -> bool:
        turn = self._turns.current
        if not turn or (self._capabilities.records_requests and not turn.requested):
            return False
        return len(turn.usage) > replies or (len(turn.usage) == replies and not self._turns.has_open_calls)

    def before(self, event: Event) -> list[Delta]:
        """Those that must not come later than this event."""
        if isinstance(event, TurnEnded):
            if self._live_turn_is_over or not self._capabilities.module_runs:  # else the next turn has begun
                self.begin_reply(first=True, model="")
            rest = [delta for _, delta in self._waiting]
            self._waiting.clear()
            return rest + self._close_blocks()
        if not (self._wanted and isinstance(event, Message)) or event.parent:
            return []
        if self._blocks and self._blocks.continues_with(event):
            return self._blocks.feed(event)
        deltas = self._close_blocks()
        if is_reply(event) and not self._capabilities.module_runs:
            self._blocks = self._blocks_for(event)
            deltas += self.due() + self._blocks.feed(event) if self._blocks else []
        return deltas

    def _blocks_for(self, reply: Message) -> WholeBlocks | None:
        """None if the module gave all of this reply before it went."""
        turn, live = self._turns.current, self._live
        replies_before = len(turn.usage) - 1 if turn else 0
        if replies_before == self._replies_before and live.is_open:
            return WholeBlocks(reply, live)
        return WholeBlocks(reply, None) if replies_before >= self._replies_before + live.has_content else None

    def _close_blocks(self) -> list[Delta]:
        blocks, self._blocks = self._blocks, None
        return blocks.close() if blocks else []
