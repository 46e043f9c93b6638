"""What the engine tells its front ends."""

from dataclasses import dataclass
from typing import Literal

from pty_claude._codec import Json
from pty_claude._dialog import Dialog
from pty_claude._values import Block, PermissionRequest, Turn


@dataclass(frozen=True)
class TurnStarted:
    """A prompt or a finished task has begun a turn."""

    turn: Turn


@dataclass(frozen=True)
class ModelAsked:
    """The turn's first request went out, so the model and the tools are known."""


@dataclass(frozen=True)
class Message:
    """Something that the transcript says was said."""

    from_model: bool
    blocks: tuple[Block, ...]
    record: Json  # as Claude Code wrote it. Only `_claude` reads this
    is_api_error: bool = False
    parent: str | None = None  # the tool call that started the subagent who said it
    background: bool = False
    agent_type: str | None = None
    task: str | None = None  # the subagent's, in a few words


@dataclass(frozen=True)
class PromptJoined:
    """A prompt has entered the turn that runs."""

    ticket: object  # None if a person at the screen has typed it
    row_id: str | None


@dataclass(frozen=True)
class Delta:
    """A piece of a reply that is still being written."""

    event: Json  # as the Messages API streams it
    kind: Literal["text", "thinking"] | None = None  # if the piece is words
    text: str = ""
    abandoned_from: int | None = None  # at the stop of a response that failed: its first block that is not kept


@dataclass(frozen=True)
class TurnEnded:
    """A turn is over, and no more of its events follow."""

    turn: Turn


@dataclass(frozen=True)
class DialogChanged:
    """A dialog has come up for somebody to answer, or with None has gone."""

    dialog: Dialog | None
    request: PermissionRequest | None = None  # that the dialog is about


@dataclass(frozen=True)
class LimitsChanged:
    """How much of the plan's usage is left."""

    info: Json  # as print mode shows it


@dataclass(frozen=True)
class Notice:
    """News beside the conversation: of a retry, a hook or a task. Only a call that prints events gets these."""

    subtype: str
    fields: Json  # as print mode shows them


@dataclass(frozen=True)
class Stored:
    """Records that a transcript has gained, for a caller that keeps a copy."""

    path: str
    records: list[Json]


Event = (
    TurnStarted
    | ModelAsked
    | Message
    | PromptJoined
    | Delta
    | TurnEnded
    | DialogChanged
    | LimitsChanged
    | Notice
    | Stored
)
