"""The states of a turn, the rows that move it between them, and when each state ends it.

docs/architecture.md draws these tables.
"""

from __future__ import annotations

from enum import Enum, auto
from typing import NamedTuple

from pty_claude._claude.capabilities import Capabilities
from pty_claude._claude.records import rows


class State(Enum):
    # The model has not been asked.
    COMMAND = auto()  # a slash command runs
    PROMPTED = auto()  # the prompt is recorded, and the model is to be asked
    PRINTED = auto()  # Claude Code has answered in the model's place, and may say more
    SKIPPED = auto()  # the model will not be asked
    # It has.
    AWAITING_REPLY = auto()  # it has the next word, or its tools run
    ANSWERED = auto()  # it has said what could be its last word
    STOPPING = auto()  # a hook has stopped it, or its reply was empty
    CUT_OFF = auto()  # by a dropped connection, and we are to ask it to go on
    HALTED = auto()  # by an error or an interrupt
    CLOSED = auto()  # Claude Code has recorded the end


class Place(NamedTuple):
    """A point in a turn. A later one is greater."""

    replies: int  # that have left a row
    requests: int  # since the last of those


_UNASKED = (State.COMMAND, State.PROMPTED, State.PRINTED, State.SKIPPED)
_ASKED = (State.AWAITING_REPLY, State.ANSWERED, State.STOPPING, State.CUT_OFF, State.HALTED, State.CLOSED)
_ANY = _UNASKED + _ASKED

# In these, a further prompt belongs to the same turn: some releases record a command twice.
JUST_OPENED = (State.COMMAND, State.PROMPTED)
# In these no tool call can ask for anything, so a dialog is no part of the turn and does not hold up its end.
PAST_DIALOGS = (State.PRINTED, State.SKIPPED, State.HALTED)


def _to(state: State, *, start: tuple[State, ...]) -> dict[State, State]:
    return dict.fromkeys(start, state)


# By row, and then by state. A row that has no entry for the turn's state is passed over.
TRANSITIONS: dict[type[rows.Row], dict[State, State]] = {
    rows.RequestSent: _to(State.AWAITING_REPLY, start=_UNASKED) | {state: state for state in _ASKED},
    rows.Reply: _to(State.AWAITING_REPLY, start=_ANY),
    rows.ToolResults: _to(State.AWAITING_REPLY, start=_ANY),
    rows.Answer: _to(State.ANSWERED, start=_ANY),
    rows.ApiError: _to(State.HALTED, start=_ANY),
    rows.CutOff: _to(State.CUT_OFF, start=_ANY),
    # Before the first request, a note is the prompt that a command stands for.
    rows.Note: {State.COMMAND: State.PROMPTED} | _to(State.AWAITING_REPLY, start=_ASKED),
    rows.StopBlocked: _to(State.AWAITING_REPLY, start=_ASKED),
    rows.CommandOutput: _to(State.PRINTED, start=(State.COMMAND, State.PROMPTED, State.PRINTED)),
    rows.CommandReport: _to(State.SKIPPED, start=(State.COMMAND, State.PRINTED)),
    rows.PromptBlocked: _to(State.SKIPPED, start=_UNASKED) | {State.CUT_OFF: State.HALTED},
    rows.Interrupted: _to(State.SKIPPED, start=_UNASKED) | _to(State.HALTED, start=_ASKED),
    rows.StoppedByHook: _to(State.PRINTED, start=_UNASKED) | _to(State.STOPPING, start=_ASKED),
    # Straight after the prompt, it follows an empty reply on a release that does not record requests.
    rows.TurnClosed: {State.PROMPTED: State.STOPPING} | _to(State.CLOSED, start=_ASKED),
    rows.Compacted: {state: state for state in _ANY},
    rows.Summary: {state: state for state in _ANY},
    rows.PromptTooLong: {state: state for state in _ANY},
}


class Ending(NamedTuple):
    """A turn ends once Claude Code has been idle, with nothing new recorded, for this long."""

    quiet_s: float | None  # None: at once, idle or not
    is_failure: bool = False


# The transcript is written every 100 ms, so a state that more rows may follow needs quiet to be believed.
SETTLED_S = 0.25  # where the turn usually ends
UNRECORDED_S = 0.6  # where we have stopped a prompt that may yet be recorded
QUIET_S = 2.0  # where it seldom does
REPLY_LAG_S = 10.0  # where the model has the next word: painting a long reply holds up its record
GUESSED_QUIET_S = 20.0  # for those two, where only the screen tells: on busy cores its spinner can be seconds late

_ENDINGS = {
    State.CLOSED: Ending(None),
    State.HALTED: Ending(0),
    State.SKIPPED: Ending(0),
    State.STOPPING: Ending(SETTLED_S),
    State.PRINTED: Ending(SETTLED_S),
    State.ANSWERED: Ending(QUIET_S),
    State.COMMAND: Ending(QUIET_S),
    State.CUT_OFF: Ending(REPLY_LAG_S),
    State.PROMPTED: Ending(REPLY_LAG_S, is_failure=True),
    State.AWAITING_REPLY: Ending(REPLY_LAG_S, is_failure=True),
}


def owes_reply(state: State) -> bool:
    return _ENDINGS[state].is_failure


def ending(state: State, capabilities: Capabilities, *, stopped: bool, calls_open: bool, cost_due: bool) -> Ending:
    """`stopped` says that we have asked for the end, and `cost_due` that the hooks module has yet to report it."""
    found = _ENDINGS[state]
    slow = (found.quiet_s or 0) > SETTLED_S
    if slow and stopped:
        found = Ending(QUIET_S if calls_open else SETTLED_S)
    if cost_due and not found.is_failure and (stopped or state is not State.CUT_OFF):
        found = Ending(QUIET_S)
    if (found.quiet_s or 0) > SETTLED_S and not capabilities.reports_activity:
        found = Ending(GUESSED_QUIET_S, found.is_failure)
    return found
