"""What the API returns."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

Path = str | os.PathLike[str]


@dataclass(frozen=True)
class Answer:
    text: str
    session_id: str
    result: Mapping[str, Any]
    """The whole result, as `--output-format json` prints it."""


@dataclass(frozen=True)
class Option:
    number: int
    label: str
    description: str


@dataclass(frozen=True)
class PendingInput:
    """A dialog that waits for `Session.select`."""

    kind: Literal["permission", "question"]
    question: str
    options: tuple[Option, ...]
    tool_name: str | None
    tool_input: Mapping[str, Any] | None


@dataclass(frozen=True)
class Reply:
    text: str
    stop_reason: str | None
    pending_input: PendingInput | None


@dataclass(frozen=True)
class Status:
    session_id: str
    cwd: str
    alive: bool
    turn_in_progress: bool
    pending_input: PendingInput | None
    created_at: datetime
    updated_at: datetime


@dataclass(frozen=True)
class Event:
    seq: int
    type: str
    data: Mapping[str, Any]
    """The whole event, as `pty-claude watch` prints it."""


def _pending_from(found: Mapping[str, Any]) -> PendingInput | None:
    if found["pendingInput"] == "none":
        return None
    options = tuple(Option(each["number"], each["label"], each["description"]) for each in found["options"])
    call = found["toolCall"] or {}
    return PendingInput(found["pendingInput"], found["question"], options, call.get("name"), call.get("input"))


def reply_from(found: Mapping[str, Any]) -> Reply:
    return Reply(found["text"], found["stopReason"], _pending_from(found))


def status_from(found: Mapping[str, Any]) -> Status:
    created, updated = (datetime.fromisoformat(found[key]) for key in ("createdAt", "updatedAt"))
    return Status(
        found["sessionId"],
        found["cwd"],
        found["alive"],
        found["turnInProgress"],
        _pending_from(found),
        created,
        updated,
    )


def event_from(found: Mapping[str, Any]) -> Event:
    return Event(found["seq"], found["type"], found)
