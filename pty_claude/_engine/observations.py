"""All that `Turns` can be told."""

from __future__ import annotations

from dataclasses import dataclass

from pty_claude._claude.prompt import Prompt
from pty_claude._claude.rows import Row
from pty_claude._claude.status import Activity
from pty_claude._claude.subagents import Subagent
from pty_claude._values import Stop, ToolCall

# What Claude Code shows


@dataclass(frozen=True)
class Recorded:
    row: Row
    subagent: Subagent | None = None  # in whose transcript it stands


@dataclass(frozen=True)
class ActivitySeen:
    activity: Activity


class BecameReady:
    """It takes prompts from now on. The time that it took to start does not count against a deadline."""


@dataclass(frozen=True)
class CallAnnounced:
    """A hook has told of a call, which the transcript may hold back until it is answered."""

    call: ToolCall


class CostReported:
    """The hooks module has reported a turn's end, and with it the cost."""


@dataclass(frozen=True)
class Exited:
    """The transcript is complete. `stop` is why, if we ended Claude Code while it may have been working."""

    stop: Stop | None = None


class TimePassed:
    """Everything up to now has been observed."""


# What we did


@dataclass(frozen=True)
class PromptSent:
    prompt: Prompt


@dataclass(frozen=True)
class PromptWithheld:
    """A command that must not run here. We answer it in Claude Code's place."""

    prompt: Prompt
    text: str
    stop: Stop | None


@dataclass(frozen=True)
class StopRequested:
    stop: Stop


@dataclass(frozen=True)
class LastRound:
    """We have let the turn go no further. That is a `stop` only if a hook wanted it to."""

    stop: Stop


@dataclass(frozen=True)
class CallDenied:
    message: str


@dataclass(frozen=True)
class CallWithheld:
    """The budget stopped it. Print mode ends before it answers such a call."""

    call_id: str


@dataclass(frozen=True)
class StructureAccepted:
    value: object


Observation = (
    Recorded
    | ActivitySeen
    | BecameReady
    | CallAnnounced
    | CostReported
    | Exited
    | TimePassed
    | PromptSent
    | PromptWithheld
    | StopRequested
    | LastRound
    | CallDenied
    | CallWithheld
    | StructureAccepted
)
