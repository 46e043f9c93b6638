"""Read what a session's journal adds up to. Most of its bytes are tool calls and results, which are never parsed."""

from __future__ import annotations

import re

from pty_claude._claude.files import parse_object
from pty_claude._system.files.backwards import lines_from_the_end, mapped

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from pty_claude._codec import Json
    from pty_claude._sessions.store.shapes import Totals

HOST_LOST = "The session's host ended in the middle of this turn."
_TYPE = re.compile(rb'"type": ?"(\w+)"')  # an event's own comes before any other
_COUNTED = re.compile(rb'"type": ?"(user_message|turn_end)"')
PROMPT_LENGTH = 200


def event_in(line: bytes) -> Json | None:
    """The line's event, or None if it is damaged, as when a host was killed in the middle of it."""
    event = parse_object(line.decode(errors="replace"))
    return event if isinstance(event.get("seq"), int) and "type" in event else None


def newest_first(path: str, *types: str) -> Iterator[Json]:
    """The events of those types, or of all if none is given."""
    for line in lines_from_the_end(path):
        found = _TYPE.search(line)
        if found and (not types or found[1].decode() in types) and (event := event_in(line)):
            yield event


def totals(path: str) -> Totals:
    """Count the journal's turns, and find its first prompt and its cost. Few events are parsed for that."""
    with mapped(path) as data:
        lines: dict[bytes, list[tuple[int, int]]] = {b"user_message": [], b"turn_end": []}
        for found in _COUNTED.finditer(data):
            start, end = data.rfind(b"\n", 0, found.start()) + 1, data.find(b"\n", found.end())
            if end > 0 and data[end - 1] in b"}\r" and data.find(b'"type":', start, found.start()) < 0:
                lines[found[1]].append((start, end))

        def events(places: Iterable[tuple[int, int]]) -> Iterator[Json]:
            return filter(None, (event_in(data[start:end]) for start, end in places))

        prompts, ends = lines.values()
        first = next((event["text"][:PROMPT_LENGTH] for event in events(prompts)), None)
        prompted_at = next((str(event["time"]) for event in events(reversed(prompts))), None)
        costs = (event.get("totalCostUsd") for event in events(reversed(ends)))
        cost = next((float(each) for each in costs if each is not None), None)
    return {"firstPrompt": first, "promptedAt": prompted_at, "turns": len(ends), "totalCostUsd": cost}


def last_turn(path: str) -> Json | None:
    """The last turn's `turn_end`, or a stand-in with no `stopReason` if it is open. An unsent prompt is a turn too."""
    events = newest_first(path, "user_message", "assistant_text", "turn_end", "error")
    return next(filter(None, map(turn_after, events)), None)


def turn_after(event: Json) -> Json | None:
    """What `last_turn` is after that event. None if the event leaves it as it was."""
    if event["type"] == "turn_end":
        return event
    if "unsentPrompt" in event:
        return {"stopReason": "error", "text": event["text"], "unsentPrompt": event["unsentPrompt"]}
    if event["type"] in ("user_message", "assistant_text") and "parentToolCallId" not in event:
        return {"stopReason": None, "text": event["text"] if event["type"] == "assistant_text" else ""}
    return None


def is_in_a_turn(path: str) -> bool:
    turn = last_turn(path)
    return turn is not None and not turn["stopReason"]
