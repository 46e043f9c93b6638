"""Read what a session's journal adds up to. Most of its bytes are tool calls and results, which are never parsed."""

from __future__ import annotations

import functools
import os
import re

from pty_claude._claude.files import parse_object

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from pty_claude._codec import Json

HOST_LOST = "The session's host ended in the middle of this turn."
_TYPE = re.compile(rb'"type": ?"(\w+)"')  # an event's own comes before any other
_PROMPT_LENGTH = 200


def event_in(line: bytes) -> Json | None:
    """None if the line is damaged, as when a host was killed in the middle of it."""
    event = parse_object(line.decode(errors="replace"))
    return event if isinstance(event.get("seq"), int) and "type" in event else None


def events_of(path: str, *types: str) -> Iterator[Json]:
    with open(path, "rb") as file:
        for line in file:
            found = _TYPE.search(line)
            if found and found[1].decode() in types and line.endswith(b"\n") and (event := event_in(line)):
                yield event


def totals(path: str) -> Json:
    file = os.stat(path)
    return _totals(path, file.st_size, file.st_mtime_ns)


@functools.lru_cache(4096)  # a live list asks twice a second, and most journals have not changed
def _totals(path: str, *version: int) -> Json:
    first, prompted_at, turns, cost = None, None, 0, None
    for event in events_of(path, "user_message", "turn_end"):
        if event["type"] == "user_message":
            first, prompted_at = event["text"][:_PROMPT_LENGTH] if first is None else first, str(event["time"])
        else:
            turns, cost = turns + 1, cost if event.get("totalCostUsd") is None else float(event["totalCostUsd"])
    return {"firstPrompt": first, "promptedAt": prompted_at, "turns": turns, "totalCostUsd": cost}


def last_turn(path: str) -> Json | None:
    """Its `turn_end`, or a stand-in with no `stopReason` if it has none yet. A prompt that was never sent counts."""
    turn: Json | None = None
    for event in events_of(path, "user_message", "assistant_text", "turn_end", "error"):
        if event["type"] == "turn_end":
            turn = event
        elif "unsentPrompt" in event:
            turn = {"stopReason": "error", "text": event["text"]}
        elif event["type"] != "error" and "parentToolCallId" not in event:
            turn = {"stopReason": None, "text": event["text"] if event["type"] == "assistant_text" else ""}
    return turn


def request_id(path: str, pending: Json) -> str | None:
    """The id of that pending input, for a host of the first release, which gives it only in the journal."""
    asked = events_of(path, "permission_request")
    ids = [
        each["id"] for each in asked if all(each[key] == pending[key] for key in ("question", "options", "toolCall"))
    ]
    return ids[-1] if ids else None
