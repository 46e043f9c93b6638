"""The stages of a turn, the rows that move it between them, and when each stage ends it.

docs/development/architecture.md draws these tables.
"""

from enum import Enum, auto
from typing import NamedTuple

from pty_claude._claude.records import rows
from pty_claude._engine.core.waits import Delay, Limit, Wait


class Stage(Enum):
    # The model has not been asked.
    COMMAND = auto()  # a slash command runs
    PROMPTED = auto()  # the prompt is recorded, and the model is to be asked
    PRINTED = auto()  # Claude Code has answered in the model's place, and may say more
    SKIPPED = auto()  # the model will not be asked
    # It has.
    AWAITING_REPLY = auto()  # it has the next word, or its tools run
    ANSWERED = auto()  # it has said what could be its last word
    STOPPING = auto()  # a hook has stopped it, or its reply was empty
    CUT_OFF = auto()  # by a dropped connection or by our No at a dialog, and we are to ask it to go on
    LIMITED = auto()  # by a usage limit, and we are to ask it to go on after the reset
    HALTED = auto()  # by an error or an interrupt
    CLOSED = auto()  # Claude Code has recorded the end


class Place(NamedTuple):
    """A point in a turn. A later one is greater."""

    replies: int  # that have left a row
    requests: int  # since the last of those


_UNASKED = (Stage.COMMAND, Stage.PROMPTED, Stage.PRINTED, Stage.SKIPPED)
_ASKED = (Stage.AWAITING_REPLY, Stage.ANSWERED, Stage.STOPPING, Stage.CUT_OFF, Stage.HALTED, Stage.CLOSED)
_ANY = (*_UNASKED, *_ASKED, Stage.LIMITED)

# In these, a further prompt belongs to the same turn: some releases record a command twice.
JUST_OPENED = (Stage.COMMAND, Stage.PROMPTED)
# In these no tool call can ask for anything, so a dialog is no part of the turn and does not hold up its end.
PAST_DIALOGS = (Stage.PRINTED, Stage.SKIPPED, Stage.LIMITED, Stage.HALTED)
# From these, one of our requests to go on continues the turn. A transcript alone does not show that one will come.
BROKEN_OFF = (Stage.CUT_OFF, Stage.LIMITED, Stage.HALTED, Stage.CLOSED)


def _to(stage: Stage, *, start: tuple[Stage, ...]) -> dict[Stage, Stage]:
    return dict.fromkeys(start, stage)


# By row, and then by stage. A row that has no entry for the turn's stage is passed over.
TRANSITIONS: dict[type[rows.Row], dict[Stage, Stage]] = {
    rows.RequestSent: _to(Stage.AWAITING_REPLY, start=_UNASKED) | {stage: stage for stage in _ASKED},
    rows.Reply: _to(Stage.AWAITING_REPLY, start=_ANY),
    rows.ToolResults: _to(Stage.AWAITING_REPLY, start=_ANY),
    rows.Answer: _to(Stage.ANSWERED, start=_ANY),
    rows.ApiError: _to(Stage.HALTED, start=_ANY),
    rows.LimitReached: _to(Stage.LIMITED, start=_ANY),
    rows.CutOff: _to(Stage.CUT_OFF, start=_ANY),
    # Before the first request, a note is the prompt that a command stands for.
    rows.Note: {Stage.COMMAND: Stage.PROMPTED} | _to(Stage.AWAITING_REPLY, start=_ASKED),
    rows.StopBlocked: _to(Stage.AWAITING_REPLY, start=_ASKED),
    rows.CommandOutput: _to(Stage.PRINTED, start=(Stage.COMMAND, Stage.PROMPTED, Stage.PRINTED)),
    rows.CommandReport: _to(Stage.SKIPPED, start=(Stage.COMMAND, Stage.PRINTED)),
    rows.PromptBlocked: _to(Stage.SKIPPED, start=_UNASKED) | _to(Stage.HALTED, start=(Stage.CUT_OFF, Stage.LIMITED)),
    rows.Interrupted: _to(Stage.SKIPPED, start=_UNASKED) | _to(Stage.HALTED, start=_ASKED),
    rows.StoppedByHook: _to(Stage.PRINTED, start=_UNASKED) | _to(Stage.STOPPING, start=_ASKED),
    # Straight after the prompt, it follows an empty reply on a release that does not record requests.
    rows.TurnClosed: {Stage.PROMPTED: Stage.STOPPING} | _to(Stage.CLOSED, start=_ASKED),
    rows.Compacted: {stage: stage for stage in _ANY},
    rows.Summary: {stage: stage for stage in _ANY},
    rows.PromptTooLong: {stage: stage for stage in _ANY},
}


# How long an idle Claude Code must have recorded nothing before the turn ends. None: at once, idle or not.
_QUIET: dict[Stage, Wait | None] = {
    Stage.CLOSED: None,
    Stage.HALTED: Delay.NO_QUIET,
    Stage.SKIPPED: Delay.NO_QUIET,
    Stage.STOPPING: Delay.SHORT_QUIET,
    Stage.PRINTED: Delay.SHORT_QUIET,
    Stage.ANSWERED: Delay.LONG_QUIET,
    Stage.COMMAND: Delay.LONG_QUIET,
    Stage.CUT_OFF: Limit.PROMPT_RECORD,  # of our request to go on. The turn then ends with the connection's error
    Stage.LIMITED: Limit.PROMPT_RECORD,  # the same, once the reset has come
    Stage.PROMPTED: Limit.REPLY_RECORD,
    Stage.AWAITING_REPLY: Limit.REPLY_RECORD,
}


def owes_reply(stage: Stage) -> bool:
    return _QUIET[stage] is Limit.REPLY_RECORD


def is_long(quiet: Wait | None) -> bool:
    return quiet is not None and quiet.seconds > Delay.SHORT_QUIET.seconds


def quiet_before_end(stage: Stage, *, stopped: bool, calls_open: bool, cost_due: bool) -> Wait | None:
    """`stopped` says that we have asked for the end, and `cost_due` that the hooks module has yet to report it."""
    quiet = _QUIET[stage]
    if stopped and stage is Stage.LIMITED:
        return Delay.NO_QUIET
    if stopped and is_long(quiet):
        quiet = Delay.LONG_QUIET if calls_open else Delay.SHORT_QUIET
    return Delay.LONG_QUIET if cost_due and not isinstance(quiet, Limit) else quiet
