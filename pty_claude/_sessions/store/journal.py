"""A session's events, as `watch` shows them."""

import contextlib
import os
import time

from pty_claude._claude.records import history, tools, usage
from pty_claude._codec import Json, dumps, known
from pty_claude._events import Event, Message, TurnEnded, TurnStarted
from pty_claude._sessions.store import digest
from pty_claude._sessions.store.registry import Entry
from pty_claude._system.clock import timestamp
from pty_claude._values import Block, Text, Thought, ToolCall, ToolResult, Turn

_STOP_REASONS = {
    "interrupted": "cancelled",
    "superseded": "cancelled",
    "structured": "end_turn",
    "max_turns": "max_turns",
    "max_budget": "max_budget",
}


def _stop_reason(turn: Turn) -> str:
    if turn.stop:
        return _STOP_REASONS.get(turn.stop.kind, "error")
    if turn.api_error:
        return "error"
    return turn.stop_reason if turn.stop_reason in ("max_tokens", "refusal") else "end_turn"


def ending(turn: Turn, cost: float | None) -> Json:
    """The keys of its `turn_end` event."""
    reason = _stop_reason(turn)
    text = turn.stop.message if turn.stop and reason == "error" else turn.text
    end: Json = {"stopReason": reason, "text": text if turn.structured is None else dumps(turn.structured).decode()}
    end |= {"usage": usage.total(turn.usage.values()), "totalCostUsd": cost, **known(structuredOutput=turn.structured)}
    if reason == "error":
        resets_at = (turn.usage_limit or {}).get("resetsAt")
        end |= known(needsLogin=turn.needs_login or None, apiErrorStatus=turn.api_error_status, resetsAt=resets_at)
    return end


def from_engine(event: Event, cost: float | None = None) -> list[Json]:
    """The journal's events for one event of the engine."""
    if isinstance(event, TurnStarted):
        return [{"type": "system" if event.turn.follows_task else "user_message", "text": event.turn.prompt}]
    if isinstance(event, TurnEnded):
        end = {"type": "turn_end", **ending(event.turn, cost)}
        return [{"type": "error", "text": end["text"]}, end] if end["stopReason"] == "error" else [end]
    if not isinstance(event, Message) or event.is_api_error:
        return []
    nested = {"parentToolCallId": event.parent} if event.parent else {}
    return [{**_block(block, event.from_model), **nested} for block in event.blocks]


def _block(block: Block, from_model: bool) -> Json:
    match block:
        case Thought():
            return {"type": "assistant_thinking", "text": block.text}
        case Text():
            return {"type": "assistant_text" if from_model else "system", "text": block.text}
        case ToolCall():
            return {"type": "tool_call", "id": block.id, "name": tools.tool_name(block.name), "input": block.input}
        case ToolResult():
            return {"type": "tool_result", "id": block.call_id, "text": block.text, "isError": block.is_error}


class Journal:
    """Appends to `events.jsonl`. Only a host may have one, or while there is none, whoever holds `Entry.editing`."""

    def __init__(self, path: str, session_id: str) -> None:
        """A run's journal, which is made at its first `flush`."""
        self._path, self.session_id = path, session_id
        self.seq = 0
        self._file: int | None = None
        self._unwritten = bytearray()

    @classmethod
    def of(cls, entry: Entry) -> "Journal":
        """Go on with a session's journal."""
        history.append(entry.journal, b"")  # ends a line that a killed host has left unfinished
        journal = cls(entry.journal, entry.id)
        journal.seq = next((event["seq"] for event in digest.newest_first(entry.journal)), 0)
        journal.flush()
        return journal

    def append(self, event: Json) -> Json:
        """Number the event and write it. If the disk is full, it waits for the next `flush`."""
        event = self.buffer({"time": timestamp(time.time()), **event})
        with contextlib.suppress(OSError):
            self.flush()
        return event

    def buffer(self, event: Json) -> Json:
        """Number an event that has its `time`, and keep it for the next `flush`."""
        self.seq += 1
        event = {"seq": self.seq, "time": event["time"], "sessionId": self.session_id, **event}
        self._unwritten += dumps(event) + b"\n"
        return event

    def flush(self) -> None:
        if self._file is None:
            self._file = os.open(self._path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        while self._unwritten:
            del self._unwritten[: os.write(self._file, self._unwritten)]

    def end_open_turn(self, why: str) -> None:
        """If the last turn has no end, record it as failed. Call this only when its process is gone."""
        if digest.is_in_a_turn(self._path):
            self.append({"type": "error", "text": why})
            self.append({"type": "turn_end", "stopReason": "error", "text": why, "usage": None, "totalCostUsd": None})

    def close(self) -> None:
        """A later event opens the file again, or makes it anew."""
        file, self._file = self._file, None
        if file is not None:
            os.close(file)
