"""What the API returns and raises.

A field that the first release did not have has a default and is not compared, so that its programs still work.
"""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal, TypeVar

from pty_claude._errors import Details, PtyClaudeError
from pty_claude._sessions.store import shapes

Path = str | os.PathLike[str]
E = TypeVar("E", bound=Details)


@dataclass(frozen=True)
class Answer:
    """What `ask` returns."""

    text: str
    session_id: str
    result: Mapping[str, Any]
    """The whole result, as `--output-format json` prints it."""

    @property
    def usage(self) -> Mapping[str, Any] | None:
        return self.result.get("usage")

    @property
    def total_cost_usd(self) -> float | None:
        return self.result.get("total_cost_usd")

    @property
    def structured_output(self) -> Any:
        """What fits the `schema`, if one was given."""
        return self.result.get("structured_output")


@dataclass(frozen=True)
class StreamEvent:
    """One line of stream-json, from `ask_stream`."""

    type: str
    text: str
    """The words that the model has just written. Empty in any other event."""
    data: Mapping[str, Any]
    """The whole event, as `--output-format stream-json` prints it."""


@dataclass(frozen=True)
class Option:
    """One choice in a dialog. `Session.select` takes its number."""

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
    request_id: str | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Reply:
    """How a session's turn has ended, or how far it has come."""

    text: str
    stop_reason: str | None
    pending_input: PendingInput | None
    session_id: str | None = field(default=None, compare=False)
    usage: Mapping[str, Any] | None = field(default=None, compare=False)
    """The tokens of this turn, once it has ended."""
    total_cost_usd: float | None = field(default=None, compare=False)
    """The cost of the whole session so far."""
    structured_output: Any = field(default=None, compare=False)
    queued: int = field(default=0, compare=False)
    """How many prompts have not been sent yet."""
    queue_paused: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class Status:
    """The state of a session or a run."""

    session_id: str
    cwd: str
    alive: bool
    turn_in_progress: bool
    pending_input: PendingInput | None
    created_at: datetime
    updated_at: datetime
    name: str | None = field(default=None, compare=False)
    first_prompt: str | None = field(default=None, compare=False)
    turns: int = field(default=0, compare=False)
    total_cost_usd: float | None = field(default=None, compare=False)
    queued: int = field(default=0, compare=False)
    queue_paused: bool = field(default=False, compare=False)
    runs_elsewhere: bool = field(default=False, compare=False)
    """A process that is not ours has the conversation open."""
    kind: Literal["session", "run"] = field(default="session", compare=False)
    state: shapes.StateName = field(default="idle", compare=False)
    cause: str | None = field(default=None, compare=False)
    """Why it is "limited", "failed" or "crashed"."""
    resets_at: datetime | None = field(default=None, compare=False)
    current_tool: str | None = field(default=None, compare=False)
    silent_seconds: int | None = field(default=None, compare=False)
    branch: str | None = field(default=None, compare=False)
    worktree: str | None = field(default=None, compare=False)
    run_id: str | None = field(default=None, compare=False)
    """This and those below it are None for a lasting session."""
    denials: int | None = field(default=None, compare=False)
    duration_ms: int | None = field(default=None, compare=False)
    ended_at: datetime | None = field(default=None, compare=False)
    exit_code: int | None = field(default=None, compare=False)


@dataclass(frozen=True)
class QueuedPrompt:
    """A prompt that is still to be answered."""

    id: str
    state: shapes.PromptState
    given_at: datetime
    text: str
    images: int
    """How many images it has."""


@dataclass(frozen=True)
class Event:
    """One event of a session, from `Session.watch`."""

    seq: int
    type: str
    data: Mapping[str, Any]
    """The whole event, as `pty-claude watch` prints it."""


class InputRequiredError(PtyClaudeError):
    """The session asks something, and `on_input` says not to wait for that. It can still be answered."""

    pending_input: PendingInput


def detailed(
    error: E, session_id: str | None, cost: float | None, status: int | None = None, resets_at: float | None = None
) -> E:
    """Set the error's details, and return it."""
    error.session_id, error.total_cost_usd, error.status = session_id, cost, status
    error.resets_at = None if resets_at is None else datetime.fromtimestamp(resets_at, UTC)
    return error


def pending_from(found: shapes.PendingInput) -> PendingInput | None:
    if found["pendingInput"] == "none":
        return None
    options, call = tuple(Option(**each) for each in found["options"]), found["toolCall"]
    name, given = (call["name"], call["input"]) if call else (None, None)
    return PendingInput(found["pendingInput"], found["question"] or "", options, name, given, found["requestId"])


def reply_from(found: shapes.Reply) -> Reply:
    return Reply(
        found["text"],
        found["stopReason"],
        pending_from(found),
        session_id=found["sessionId"],
        usage=found["usage"],
        total_cost_usd=found["totalCostUsd"],
        structured_output=found["structuredOutput"],
        queued=found["queued"],
        queue_paused=found["queuePaused"],
    )


def status_from(found: shapes.Status) -> Status:
    return Status(
        found["sessionId"],
        found["cwd"],
        found["alive"],
        found["turnInProgress"],
        pending_from(found),
        datetime.fromisoformat(found["createdAt"]),
        datetime.fromisoformat(found["updatedAt"]),
        name=found["name"],
        first_prompt=found["firstPrompt"],
        turns=found["turns"],
        total_cost_usd=found["totalCostUsd"],
        queued=found["queued"],
        queue_paused=found["queuePaused"],
        runs_elsewhere=found["runsElsewhere"],
        kind=found["kind"],
        state=found["state"],
        cause=found["cause"],
        resets_at=None if found["resetsAt"] is None else datetime.fromtimestamp(found["resetsAt"], UTC),
        current_tool=found["currentTool"],
        silent_seconds=found["silentSeconds"],
        branch=found["branch"],
        worktree=found["worktree"],
        run_id=found["runId"],
        denials=found["denials"],
        duration_ms=found["durationMs"],
        ended_at=None if found["endedAt"] is None else datetime.fromisoformat(found["endedAt"]),
        exit_code=found["exitCode"],
    )


def queued_from(found: shapes.QueuedPrompt) -> QueuedPrompt:
    given_at = datetime.fromisoformat(found["givenAt"])
    return QueuedPrompt(found["id"], found["state"], given_at, found["text"], found["images"])


def stream_event_from(found: Mapping[str, Any]) -> StreamEvent:
    delta = found["event"].get("delta", {}) if found["type"] == "stream_event" else {}
    return StreamEvent(found["type"], delta.get("text", ""), found)
