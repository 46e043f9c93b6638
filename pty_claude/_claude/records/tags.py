"""Read the tags, such as `<task-id>`, in which Claude Code wraps parts of a message.

The text can be anybody's. A lazy pattern would take quadratic time over many tags that are never closed.
"""

from __future__ import annotations


def every(name: str, text: str) -> list[str]:
    *closed, _ = text.split(f"</{name}>")
    return [inside for _, opening, inside in (part.partition(f"<{name}>") for part in closed) if opening]


def first(name: str, text: str) -> str | None:
    return next(iter(every(name, text)), None)
