"""What the engine tells its front ends."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

from pty_claude._codec import Json

StopKind = Literal[
    "interrupted", "max_turns", "max_budget", "schema_retries", "structured", "too_long", "refused", "failed"
]


@dataclass(frozen=True)
class Stop:
    """Why we ended a turn before the model did."""

    kind: StopKind
    message: str = ""
    rounds: int | None = None  # where print mode reports its own count as `num_turns`


@dataclass
class Facts:
    """What Claude Code has said about the session. None means that it has not."""

    session_id: str | None = None
    cwd: str | None = None
    version: str | None = None
    model: str | None = None
    permission_mode: str | None = None
    tools: set[str] = field(default_factory=set)
    servers: dict[str, str] = field(default_factory=dict)
    commands: list[Json] | None = None
    agents: list[str] | None = None
    skills: list[str] | None = None


@dataclass
class Turn:
    """One prompt and all that followed from it."""

    began: float
    prompt: str = ""
    ticket: object = None  # whatever the front end attached to the prompt; None if it was not ours
    command: str | None = None
    ended: float = 0.0
    requested: bool = False
    rounds: int = 1
    text: str = ""
    stop_reason: str | None = None
    usage: dict[str, Json] = field(default_factory=dict)  # by message id
    used_tools: bool = False
    open_calls: dict[str, Json] = field(default_factory=dict)  # by tool_use id
    denials: list[Json] = field(default_factory=list)
    api_error: Json | None = None
    stop: Stop | None = None
    structured: Any = None
    follows_task: bool = False  # a finished background task started it


@dataclass(frozen=True)
class TurnStarted:
    turn: Turn


@dataclass(frozen=True)
class ModelAsked:
    """The turn's first request went out, so the model and the tools are known."""

    turn: Turn


@dataclass(frozen=True)
class Message:
    """A user, assistant or system record of the transcript."""

    record: Json
    parent: str | None = None  # the tool call that started the subagent who said it
    background: bool = False


@dataclass(frozen=True)
class Delta:
    """A piece of a reply that is still being written, shaped as the Messages API streams it."""

    event: Json


@dataclass(frozen=True)
class TurnEnded:
    turn: Turn


@dataclass(frozen=True)
class Ask:
    """A tool call that needs somebody's permission."""

    tool: str
    input: Json
    tool_use_id: str | None = None
    reason: str | None = None
    suggestions: list[Json] = field(default_factory=list)
    agent_id: str | None = None


@dataclass(frozen=True)
class Option:
    number: int
    label: str
    description: str = ""


@dataclass(frozen=True)
class Dialog:
    """A menu on Claude Code's screen. `options` are in the screen's order."""

    text: str
    options: tuple[Option, ...]
    selected: int = field(default=0, compare=False)  # an index into `options`


@dataclass(frozen=True)
class DialogChanged:
    dialog: Dialog | None
    ask: Ask | None = None


Event = TurnStarted | ModelAsked | Message | Delta | TurnEnded | DialogChanged
