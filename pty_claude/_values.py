"""What a conversation is made of. Every value is immutable, so a front end may keep any that it is given."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from pty_claude._codec import Json

StopKind = Literal[
    "interrupted",
    "superseded",
    "deferred",
    "max_turns",
    "max_budget",
    "schema_retries",
    "structured",
    "too_long",
    "refused",
    "incomplete",
    "failed",
]


@dataclass(frozen=True)
class Stop:
    """Why we ended a turn before the model did."""

    kind: StopKind
    message: str = ""
    rounds: int | None = None  # where print mode reports its own count as `num_turns`
    call: ToolCall | None = None  # that a hook has deferred


INTERRUPTED = Stop("interrupted", "The turn was interrupted")
SUPERSEDED = Stop("superseded", "A more urgent message has come")


@dataclass(frozen=True)
class Text:
    """A block of words."""

    text: str


class Thought(Text):
    """A block of the model's thinking."""


@dataclass(frozen=True)
class ToolCall:
    """A block in which the model calls a tool."""

    id: str
    name: str
    input: Json


@dataclass(frozen=True)
class ToolResult:
    """A block with what a tool call has returned."""

    call_id: str
    text: str
    is_error: bool


Block = Text | ToolCall | ToolResult


@dataclass(frozen=True)
class Command:
    """A slash command that Claude Code has listed."""

    name: str
    description: str
    built_in: bool
    hint: str = ""  # at its arguments


@dataclass(frozen=True)
class Facts:
    """What Claude Code has said about the session. None means that it has not."""

    session_id: str | None = None
    cwd: str | None = None
    branch: str | None = None  # of git, as its last row has it
    worktree: str | None = None  # the path of the one that Claude Code has entered
    branch_left: str | None = None  # for that worktree
    version: str | None = None
    model: str | None = None
    permission_mode: str | None = None
    tools: frozenset[str] = frozenset()
    servers: Mapping[str, str] = field(default_factory=dict)  # each with its state
    commands: tuple[Command, ...] | None = None
    agents: tuple[str, ...] | None = None
    about_agents: Mapping[str, str] = field(default_factory=dict)  # descriptions, which may be empty
    skills: tuple[str, ...] | None = None
    plugins: tuple[Json, ...] | None = None  # as print mode shows them
    plugin_errors: tuple[Json, ...] = ()  # the same
    server_errors: tuple[Json, ...] = ()  # the same, for the entries of --mcp-config that were skipped
    models: tuple[str, ...] | None = None  # that it offers
    chosen_model: str | None = None  # as it was named at the start. "default" if it was not
    first_model: str | None = None  # what that stands for
    model_limits: Mapping[str, Json] = field(default_factory=dict)  # by model, as print mode shows them
    output_style: str | None = None
    output_styles: tuple[str, ...] | None = None
    credential: str | None = None  # its kind


@dataclass(frozen=True)
class Cost:
    """What the whole session has cost. None means that Claude Code has not said."""

    total_usd: float | None = None
    api_ms: int | None = None
    by_model: Json | None = None  # as print mode shows it


@dataclass(frozen=True)
class Turn:
    """One prompt and all that has followed from it so far."""

    began: float
    prompt: str = ""
    ticket: object = None  # whatever the front end attached to the prompt; None if it was not ours
    command: str | None = None
    follows_task: bool = False  # a finished background task started it
    ended: float = 0.0
    requested: bool = False  # the model was asked
    rounds: int = 1
    text: str = ""
    stop_reason: str | None = None
    usage: Mapping[str, Json] = field(default_factory=dict)  # by reply, as the Messages API counts it
    denials: tuple[ToolCall, ...] = ()
    api_error: bool = False
    api_error_status: int | None = None
    api_error_kind: str | None = None
    usage_limit: Json | None = None  # that refused it, as print mode shows it
    needs_login: bool = False
    stop: Stop | None = None
    stopped_by: str | None = None  # the event of a user's hook that said not to go on
    unchecked: tuple[str, ...] = ()  # the tools that were denied because auto mode's check could not be made
    structured: Any = None
    row_id: str | None = None  # of its prompt in the transcript
    origin: Json | None = None  # as recorded, if no person began it
    asks_model: bool = True  # if not, its prompt only joins the conversation
    # Unix times: of its "prompt", the first "request", a reply's first "content", and its first whole "block".
    times: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class BackgroundTask:
    """Work that a tool call has left running, and whose end will start a turn."""

    kind: Literal["command", "monitor", "subagent", "workflow"]
    description: str
    limit_s: float | None = None  # that the call has set for a command

    @property
    def is_an_agent(self) -> bool:
        return self.kind in ("subagent", "workflow")


@dataclass(frozen=True)
class PermissionRequest:
    """A tool call that needs somebody's consent."""

    tool: str
    input: Json
    call_id: str | None = None
    reason: str | None = None
    suggestions: tuple[Json, ...] = ()
    agent_id: str | None = None
    is_question: bool = False  # the model asks the user something, and the answer goes into the call's input
    reason_kind: str | None = None  # "rule" or "hook", if one of those asks
    server: Json | None = None  # the name and source of the tool's MCP server


@dataclass(frozen=True)
class Allow:
    """The decision to let a tool call run."""

    input: Json | None = None  # in place of the call's own
    rules: Any = None  # changes to the permission rules, as the caller gave them


@dataclass(frozen=True)
class Deny:
    """The decision to refuse a tool call. The model is told `message`."""

    message: str
    interrupts: bool = False


Decision = Allow | Deny
