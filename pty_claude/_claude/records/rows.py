"""The rows of a transcript, one type for each meaning. `transcript` makes them."""

from dataclasses import dataclass

from pty_claude._codec import Json
from pty_claude._events import Message
from pty_claude._values import Cost


@dataclass(frozen=True)
class Row:
    """One record of a transcript. A plain `Row`, of no subclass, means nothing to a turn."""

    id: str | None
    parent: str | None  # the id of the row before it
    time: str | None  # sorts as text
    version: str | None  # of the Claude Code that wrote it
    text: str
    message: Message


class Prompted(Row):
    """Words from the input box."""


class Joined(Row):
    """Words from the input box that enter a running turn."""


class CommandTyped(Row):
    """A slash command. `text` is its whole line."""

    @property
    def name(self) -> str:
        return self.text.partition(" ")[0].lstrip("/")


class UnknownCommand(Row):
    """Claude Code has no command of the name that was typed."""


class CommandOutput(Row):
    """What a command printed."""


class CommandReport(Row):
    """A command's whole result, which takes the place of what it printed."""


class PromptBlocked(Row):
    """A hook kept the prompt from the model. `text` says why."""


class PromptHeld(Row):
    """We kept a prompt from entering, to send it again."""


class Woken(Row):
    """Claude Code starts a turn by itself, as at a scheduled time."""


class PromptTooLong(Row):
    """The model is about to get an excerpt in place of the prompt."""


class Note(Row):
    """Something that Claude Code itself tells the model: a command's prompt, or a nudge."""


class StopBlocked(Note):
    """A hook wants the model to go on."""


class Compacted(Row):
    """The mark that a compaction leaves."""


class Summary(Row):
    """What a compaction kept."""


class RequestSent(Row):
    """The main thread has asked the model."""


@dataclass(frozen=True)
class Reply(Row):
    """One block of a reply. After a plain `Reply`, of no subclass, the model has more to say."""

    reply_id: str
    stop_reason: str | None
    usage: Json | None  # None if no model wrote it
    error_status: int | None
    is_partial: bool  # it was cut short


class Answer(Reply):
    """A block with which the model could have ended its turn."""


class ApiError(Reply):
    """An error in a reply's place."""


class LimitReached(ApiError):
    """A usage limit has refused the request."""


class CutOff(ApiError):
    """The connection dropped after a finished block."""


@dataclass(frozen=True)
class ToolResults(Row):
    """The results of tool calls, with what they say about denials and background tasks."""

    cwd: str
    denied: frozenset[str]  # the calls that were refused permission
    marks_denials: bool  # if not, `denied` lacks those that a hook refused
    may_be_cut_off: bool  # an interrupt of a call's hooks leaves the same mark as a denial
    started_command: str | None  # the id of a command that it has left running in the background
    started_agent: str | None  # the id of a subagent that it has left running in the background
    ended_tasks: tuple[str, ...]
    finished_agent: str | None  # in the foreground, whose answer this is
    wakeup: float | None  # when the model has asked to be woken, as a Unix time. 0 cancels that


@dataclass(frozen=True)
class TasksEnded(Row):
    """The model is told, in the middle of a turn, that background tasks are over."""

    ended_tasks: tuple[str, ...]


class TaskNotice(TasksEnded):
    """The model is told that background tasks are over, and that starts a turn."""


class Queued(Row):
    """Something waits for the model. The end of a task shows here first."""


class WorktreeNoted(Row):
    """Which worktree the session is in, if any. The transcript moves with it."""


class Interrupted(Row):
    """The mark that an interrupt leaves."""


class StoppedByHook(Row):
    """A hook has said that the turn must not go on."""


class TurnClosed(Row):
    """Claude Code's own word that the turn is over. Errors, interrupts and commands get none."""


@dataclass(frozen=True)
class CostRecorded(Row):
    """The session's cost, which Claude Code writes when it exits."""

    cost: Cost


OPENERS = (Prompted, CommandTyped, TaskNotice, Woken)  # of a turn
