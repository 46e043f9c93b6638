"""All that `Turns` can be told. Every call imports these, and a named tuple is quicker to define than a dataclass."""

from __future__ import annotations

from typing import NamedTuple

from pty_claude._claude.cli.prompt import Prompt
from pty_claude._claude.records.rows import Row
from pty_claude._claude.records.status import Activity
from pty_claude._claude.records.subagents import Subagent
from pty_claude._values import Stop, ToolCall

# What Claude Code shows


class Recorded(NamedTuple):
    row: Row
    subagent: Subagent | None = None  # in whose transcript it stands


class ActivitySeen(NamedTuple):
    activity: Activity


class BecameReady:
    """It takes prompts from now on. The time before, in its start or in hooks, does not count against a deadline."""


class CallAnnounced(NamedTuple):
    """A hook has told of a call, which the transcript may hold back until it is answered."""

    call: ToolCall


class CostReported:
    """The hooks module has reported a turn's end, and with it the cost."""


class ContentBegan(NamedTuple):
    """The hooks module has seen the first words of a reply."""

    at: float  # as a Unix time


class ReplyEnded(NamedTuple):
    """The hooks module has seen the end of one. An empty reply leaves no row to say why it stopped."""

    stop_reason: str | None


class Exited(NamedTuple):
    """The transcript is complete. `stop` is why, if we ended Claude Code while it may have been working."""

    stop: Stop | None = None


class RoomChecked(NamedTuple):
    """The transcript has fallen silent, and we have looked at its disk."""

    lack: str | None  # in words for an error, if it is full


class ClockRead(NamedTuple):
    """The wall clock, by which Claude Code schedules. It jumps when it is set, and when the machine sleeps."""

    at: float  # as a Unix time


class TimePassed:
    """Everything up to now has been observed."""


# What we did


class PromptSent(NamedTuple):
    prompt: Prompt


class PromptTakenBack:
    """The prompt that was sent did not enter, and waits its turn again."""


class PromptWithheld(NamedTuple):
    """A command that must not run here, or a message that cannot be carried. We answer it in Claude Code's place."""

    prompt: Prompt
    text: str
    stop: Stop | None


class StopRequested(NamedTuple):
    stop: Stop


class TasksStopped(NamedTuple):
    ids: tuple[str, ...]


class LastRound(NamedTuple):
    """We have let the turn go no further. That is a `stop` only if a hook wanted it to."""

    stop: Stop


class CallDenied(NamedTuple):
    message: str


class CallWithheld(NamedTuple):
    """The budget or a `defer` stopped it. Print mode ends before it answers such a call."""

    call_id: str


class CallExcused(NamedTuple):
    """We have refused it for a reason that print mode does not list as a denial."""

    call_id: str


class CallUnchecked(NamedTuple):
    """It was denied because auto mode's check could not be made."""

    tool: str | None  # only the hooks module says which


class StructureAccepted(NamedTuple):
    value: object


Observation = (
    Recorded
    | ActivitySeen
    | BecameReady
    | CallAnnounced
    | ContentBegan
    | CostReported
    | ReplyEnded
    | Exited
    | RoomChecked
    | ClockRead
    | TimePassed
    | PromptSent
    | PromptTakenBack
    | PromptWithheld
    | StopRequested
    | TasksStopped
    | LastRound
    | CallDenied
    | CallWithheld
    | CallExcused
    | CallUnchecked
    | StructureAccepted
)
