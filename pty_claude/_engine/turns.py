"""Decide what happened, from sources that can lag, disagree or be missing.

`Turns` is sealed: observations go into `observe`, events come out, and all else only reads. It does no input or
output and has no clock. Its states and transitions are the tables of `turn_states`.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, assert_never

from pty_claude._claude import plugin
from pty_claude._claude.capabilities import Capabilities
from pty_claude._claude.cli.prompt import GO_ON, Prompt
from pty_claude._claude.records import rows, tools, transcript
from pty_claude._claude.records.status import Activity
from pty_claude._claude.records.subagents import Subagent
from pty_claude._engine import observations as seen
from pty_claude._engine import outcome, turn_states
from pty_claude._engine.calls import ToolCalls
from pty_claude._engine.tasks import BackgroundTasks
from pty_claude._engine.turn_states import Place, State
from pty_claude._events import Event, Message, ModelAsked, PromptJoined, TurnEnded, TurnStarted
from pty_claude._system.clock import seconds_of
from pty_claude._values import INTERRUPTED, Cost, PermissionRequest, Stop, Turn

_OPENERS_OF_OURS = (rows.PromptBlocked, rows.Compacted, rows.CommandOutput)  # where the prompt itself leaves no row
_LOST_REPLY = "Claude Code ended the turn without recording the model's reply"
_TOO_LONG = Stop("too_long", "Prompt is too long")
_RECOVERIES = 3  # from a dropped connection in one turn, as in print mode


def _timed(turn: Turn, name: str, row: rows.Row) -> Mapping[str, float]:
    """The turn's times, with that row's if it is the first of its name."""
    return {name: seconds_of(row.time), **turn.times} if row.time else turn.times


class Turns:
    def __init__(self, capabilities: Capabilities) -> None:
        self._capabilities = capabilities
        self._calls, self._tasks = ToolCalls(), BackgroundTasks()
        # Our prompt, on its way. A task's turn can come between.
        self._sent: Prompt | None = None
        self._returned: Prompt | None = None
        self._sent_at = 0.0
        self._held_prompts = 0
        # The turn. A stop can come before its first row.
        self._turn: Turn | None = None
        self._state = State.CLOSED
        self._stop: Stop | None = None
        self._stop_if_blocked: Stop | None = None
        self._stop_is_blocked = False
        self._structures: list[object] = []  # the answers of this turn that fit the schema
        self._first_reply_time: str | None = None
        self._since_reply: set[str] = set()  # the ids of its replies, and of the rows that descend from those
        self._content_at: float | None = None
        self._unanswered = 0  # requests since its last reply
        self._cut_short: list[Message] = []  # a partial block and its error, which nobody sees if the model goes on
        self._recoveries = 0
        self._last_said: rows.Row | None = None  # by the model, or to it, since the turn's first request
        self._last_stop_reason: str | None = None  # as the hooks module saw it
        self._stopped_by: str | None = None  # the event of a user's hook
        self._unchecked: list[str | None] = []
        self._last: Turn | None = None
        self._ended = 0
        # Claude Code.
        self._activity = Activity.STARTING
        self._was_busy = False
        self._lack_of_room: str | None = None
        self._changed_at = 0.0
        self._cost: Cost | None = None
        self._cost_reports = 0  # that no turn has used up
        self._row_ids: set[str] = set()
        self._missing_rows: set[str] = set()  # named as a parent since the model last had the word, and not seen
        self._stray_request: rows.Row | None = None  # the last that came with no turn open
        self._last_reply_id: str | None = None
        self._unplaced: list[tuple[rows.Row, Subagent]] = []

    def observe(self, observation: seen.Observation, now: float) -> list[Event]:
        match observation:
            case seen.Recorded(row, None):
                return self._take_row(row, now)
            case seen.Recorded(row, subagent):
                assert subagent
                self._unplaced.append((row, subagent))
                return self._place_subagent_rows()
            case seen.TimePassed():
                return self._end_if_quiet(now)
            case seen.Exited(stop):
                self._stop = stop or self._stop
                return self._end(now)
            case seen.PromptWithheld(prompt, text, stop):
                self._returned = None
                return self._answer_for(Turn(0, prompt.text, prompt.ticket, prompt.command, text=text, stop=stop))
            case seen.PromptSent(prompt):
                self._sent, self._returned, self._sent_at, self._changed_at = prompt, None, now, now
                self._stray_request = None  # it is an earlier turn's, whatever its time says
            case seen.PromptTakenBack():
                self._sent = None
            case seen.ActivitySeen(activity):
                if activity is not self._activity:
                    self._activity, self._changed_at = activity, now
                self._was_busy |= activity is Activity.BUSY and self.running
            case seen.RoomChecked(lack):
                self._lack_of_room = lack
            case seen.ClockRead(at):
                self._tasks.note_clock(at, now)
            case seen.BecameReady():
                self._changed_at = now
            case seen.StopRequested(stop):
                self._stop = self._stop or (stop if self.running else None)
            case seen.TasksStopped(ids):
                self._tasks.end(ids)
            case seen.LastRound(stop):
                self._stop_if_blocked = stop
            case seen.CostReported():
                self._cost_reports += 1
            case seen.ContentBegan(at):
                self._content_at = self._content_at or (at if self.running else None)
            case seen.StructureAccepted(value):
                self._structures.append(value)
            case seen.CallAnnounced(call):
                self._calls.announce(call)
            case seen.CallWithheld(call_id):
                self._calls.withhold(call_id)
            case seen.CallExcused(call_id):
                self._calls.excuse(call_id)
            case seen.CallUnchecked(tool):
                self._unchecked.append(tool)
            case seen.ReplyEnded(stop_reason):
                self._last_stop_reason = stop_reason
            case seen.CallDenied(message):
                self._calls.we_denied(message)
            case _:
                assert_never(observation)
        return []

    # What may be read

    @property
    def current(self) -> Turn | None:
        return self._turn

    @property
    def last(self) -> Turn | None:
        return self._last

    @property
    def ended(self) -> int:
        """How many turns have ended."""
        return self._ended

    @property
    def sent(self) -> Prompt | None:
        """Given to Claude Code, and not yet in the transcript."""
        return self._sent

    @property
    def asks_model(self) -> bool:
        """False while a prompt is being handled that only joins the conversation."""
        handled = self._turn or self._sent
        return not handled or handled.asks_model

    @property
    def returned(self) -> Prompt | None:
        """Taken for a command that does not exist, and to be sent again as text."""
        return self._returned

    @property
    def held_prompts(self) -> int:
        """How many prompts are recorded as held back by us."""
        return self._held_prompts

    @property
    def is_cut_off(self) -> bool:
        """The model is to be asked to go on."""
        return self._state is State.CUT_OFF and not (self._sent or self._stop)

    def awaits_wakeup(self, now: float) -> bool:
        return self._tasks.awaits_wakeup(now)

    @property
    def running(self) -> bool:
        return bool(self._turn or self._sent or self._returned)

    @property
    def stop(self) -> Stop | None:
        return self._stop

    @property
    def activity(self) -> Activity:
        return self._activity

    @property
    def recorded_cost(self) -> Cost | None:
        return self._cost

    @property
    def has_background_tasks(self) -> bool:
        return bool(self._tasks)

    @property
    def has_background_agents(self) -> bool:
        return self._tasks.has_agents

    @property
    def place(self) -> Place | None:
        """How far the transcript has come in the current turn."""
        return Place(len(self._turn.usage), self._unanswered) if self._turn else None

    @property
    def first_turn_looks_over(self) -> bool:
        """Claude Code has been busy with it and is idle again, and no command or tool is known to have run."""
        plain = self._sent or (self._turn if not (self._calls.made_in_turn or self._last) else None)
        reported = self._cost_reports or not self._capabilities.module_runs
        return bool(plain and not plain.command and reported and self._was_busy and self._activity is Activity.IDLE)

    def quiet_for(self, now: float) -> float:
        return now - self._changed_at

    def at_rest(self, now: float) -> bool:
        """No turn runs and none will follow. Claude Code is idle for a moment before a finished task's turn."""
        tasks_were_lost = self._capabilities.reports_activity and self.quiet_for(now) > turn_states.QUIET_S
        if self._activity is Activity.WAITING:  # a dialog after the answer
            return not (self.running or self._tasks)
        return not self.running and self._activity is Activity.IDLE and (not self._tasks or tasks_were_lost)

    def call_id(self, request: PermissionRequest, cwd: str) -> str | None:
        return request.call_id or self._calls.id_for(request, cwd)

    def has_recorded(self, call_id: str | None) -> bool:
        return self._calls.is_recorded(call_id)

    def has_result(self, call_id: str | None) -> bool:
        return self._calls.is_answered(call_id)

    # Rows

    def _take_row(self, row: rows.Row, now: float) -> list[Event]:
        if row.id in self._row_ids:
            return []
        if row.id:
            self._row_ids.add(row.id)
            self._missing_rows.discard(row.id)
            if isinstance(row, rows.Reply) or row.parent in self._since_reply:
                self._since_reply.add(row.id)
        if row.parent and row.parent not in self._row_ids:
            self._missing_rows.add(row.parent)
        self._changed_at = now
        events: list[Event] = []
        if self._turn and self._state is State.CUT_OFF and isinstance(row, rows.Prompted) and row.text == GO_ON:
            return self._go_on(self._turn, row)
        if isinstance(row, rows.CostRecorded):
            self._cost = row.cost
        elif isinstance(row, rows.Joined) and self._turn and self._sent:
            events.append(PromptJoined(self._sent.ticket, transcript.prompt_id(row)))
            self._sent = None
        elif isinstance(row, rows.PromptHeld):
            self._held_prompts += 1
        elif isinstance(row, rows.UnknownCommand) and self._sent and self._sent.command:
            self._returned, self._sent = self._sent, None
        elif isinstance(row, rows.OPENERS) and self._state not in turn_states.JUST_OPENED:
            events += self._end(now)
        if isinstance(row, rows.TasksEnded):
            self._tasks.note(row)
        if not self._turn and (isinstance(row, rows.OPENERS) or (self._sent and isinstance(row, _OPENERS_OF_OURS))):
            events.append(self._open(row, now))
        events += self._move_by(row)
        if not self._turn:
            self._stray_request = row if isinstance(row, rows.RequestSent) else self._stray_request
        elif request := self._stray_request:  # a request can be written before its prompt
            self._stray_request = None
            events += self._move_by(request) if (request.time or "") >= (row.time or "") else []
        return events

    def _move_by(self, row: rows.Row) -> list[Event]:
        state = turn_states.TRANSITIONS.get(type(row), {}).get(self._state)
        if self._turn and state and self._belongs(self._turn, row):
            gives_up = isinstance(row, rows.CutOff) and self._recoveries >= _RECOVERIES
            self._state = State.HALTED if gives_up else state
            return self._unless_cut_short(row, self._apply(self._turn, row))
        return []

    def _unless_cut_short(self, row: rows.Row, events: list[Event]) -> list[Event]:
        if self._state is State.CUT_OFF or (isinstance(row, rows.Reply) and row.is_partial):
            self._cut_short += [row.message] * (row.message in events)
            return [event for event in events if event is not row.message]
        earlier, self._cut_short = self._cut_short, []
        return [*earlier, *events]

    def _go_on(self, turn: Turn, row: rows.Row) -> list[Event]:
        """Claude Code takes it for a new turn."""
        self._sent, self._state, self._cut_short = None, State.AWAITING_REPLY, []
        self._recoveries += 1
        self._cost_reports = max(0, self._cost_reports - 1)
        self._change(rounds=turn.rounds + 1, api_error=False)
        self._infer_request()
        return [transcript.as_note(row.message)]

    def _open(self, row: rows.Row, now: float) -> TurnStarted:
        if isinstance(row, rows.TaskNotice):
            turn = Turn(now, row.text, follows_task=True)
        elif isinstance(row, rows.Woken):
            turn = Turn(now, row.text)
            self._tasks.set_wakeup(None)
        elif (ours := self._sent) and not transcript.is_unprompted(row):
            turn = Turn(self._sent_at, ours.text, ours.ticket, ours.command, asks_model=ours.asks_model)
            self._sent = None
        else:  # a person who is attached has typed it
            turn = Turn(now, row.text, command=row.name if isinstance(row, rows.CommandTyped) else None)
        turn = replace(turn, row_id=row.id, origin=transcript.origin_of(row), times=_timed(turn, "prompt", row))
        self._missing_rows.clear()  # the prompt's parent can be from an earlier run
        self._turn, self._state = turn, State.COMMAND if turn.command else State.PROMPTED
        self._unanswered = 0
        self._infer_request()
        return TurnStarted(turn)

    def _belongs(self, turn: Turn, row: rows.Row) -> bool:
        if isinstance(row, rows.ToolResults):
            return not self._calls.closes_withheld(row)
        if isinstance(row, rows.TurnClosed) and turn_states.owes_reply(self._state):
            return not self._missing_rows  # an empty reply leaves no row, and a late or lost one leaves a gap
        if isinstance(row, rows.Note) and row.time and self._first_reply_time:
            # A note that came with the prompt can be written after the reply.
            return row.id in self._since_reply or row.time >= self._first_reply_time
        return bool(turn.command) or not isinstance(row, rows.CommandOutput)

    def _change(self, **changes: Any) -> None:
        assert self._turn
        self._turn = replace(self._turn, **changes)

    def _apply(self, turn: Turn, row: rows.Row) -> list[Event]:
        """What a row adds to its turn, beside the new state."""
        if isinstance(row, rows.Reply) or (turn.requested and isinstance(row, rows.ToolResults | rows.Note)):
            self._last_said = row
        match row:
            case rows.RequestSent():
                self._count_request()
                self._change(times=_timed(turn, "request", row))
                return self._note_request(turn)
            case rows.Reply():
                self._note_reply(turn, row)
                return [*self._note_request(turn), row.message, *self._place_subagent_rows()]
            case rows.ToolResults():
                self._tasks.note(row)
                denials = self._calls.note(row, main=True)
                cut_off = row.may_be_cut_off and self._stop == INTERRUPTED
                self._change(rounds=turn.rounds + 1, denials=turn.denials + (() if cut_off else denials))
                self._infer_request()
                return [row.message]
            case rows.Note() if turn.requested:
                self._stop_is_blocked = isinstance(row, rows.StopBlocked)
                self._change(rounds=turn.rounds + 1)
                self._infer_request()
                return [row.message]
            case rows.Interrupted():
                self._tasks.set_wakeup(None)  # the cancel key ends it too
                self._change(stop=self._stop or INTERRUPTED, rounds=turn.rounds + 1)
                return [row.message]
            case rows.PromptBlocked() | rows.StoppedByHook() if plugin.UNREACHED in row.text:
                self._stop = Stop("failed", plugin.UNREACHED)
            case rows.StoppedByHook():
                self._stopped_by = transcript.hook_event(row)
            case rows.PromptBlocked():
                self._change(text=turn.text if turn.api_error else row.text)
                return [row.message]
            case rows.Compacted() | rows.Summary():
                return [row.message]
            case rows.CommandOutput():
                self._change(text=turn.text or row.text)
                return self._place_subagent_rows()
            case rows.CommandReport():
                self._change(text=row.text)
            case rows.PromptTooLong():
                self._stop = _TOO_LONG
        return []

    def _note_request(self, turn: Turn) -> list[Event]:
        self._change(requested=True)
        return [] if turn.requested else [ModelAsked()]

    def _infer_request(self) -> None:
        """Where requests are not recorded, one follows whatever leaves the model with the next word."""
        if not self._capabilities.records_requests:
            self._count_request()

    def _count_request(self) -> None:
        """None is sent while a call is open, so one that is recorded then is an old one."""
        if not self._calls.any_open:
            self._unanswered += 1

    def _note_reply(self, turn: Turn, row: rows.Reply) -> None:
        goes_on = row.reply_id == self._last_reply_id and (self._capabilities.joins_text_blocks or not row.text)
        self._last_reply_id, self._stop_is_blocked, self._unanswered = row.reply_id, False, 0
        self._first_reply_time = self._first_reply_time or row.time
        self._missing_rows.clear()
        self._calls.note(row, main=True)
        self._change(
            text=(turn.text if goes_on else "") + row.text,
            stop_reason=row.stop_reason,
            api_error=isinstance(row, rows.ApiError),
            api_error_status=row.error_status,
            usage_limit=transcript.usage_limit(row.message),
            needs_login=transcript.wants_login(row.message),
        )
        if row.usage is not None:
            self._change(usage={**turn.usage, row.reply_id: row.usage}, times=_timed(turn, "block", row))

    def _place_subagent_rows(self) -> list[Event]:
        """A subagent can start before the reply that calls it is recorded, so its rows wait for that call."""
        events: list[Event] = []
        unplaced, self._unplaced = self._unplaced, []
        command = self._turn.command if self._turn and not self._turn.requested else None
        for row, subagent in unplaced:
            if isinstance(row, rows.ToolResults) and self._calls.closes_withheld(row):
                continue
            starter = self._calls.starter_of(subagent, row, command)
            if not starter:
                self._unplaced.append((row, subagent))
                continue
            denials = self._calls.note(row, main=False)
            if denials and self._turn:
                self._change(denials=self._turn.denials + denials)
            elif denials and self._last:
                self._last = replace(self._last, denials=self._last.denials + denials)
            background = subagent.in_background or self._tasks.has_agent(subagent.id)
            background = background or tools.asks_for_background(starter)
            events.append(
                replace(
                    row.message, parent=starter.id, background=background, agent_type=subagent.type, task=subagent.task
                )
            )
        return events

    # Ending

    @property
    def _lost_reply(self) -> Stop:
        return Stop("failed", f"{_LOST_REPLY}: {self._lack_of_room}" if self._lack_of_room else _LOST_REPLY)

    def _end_if_quiet(self, now: float) -> list[Event]:
        if not self._turn:
            return self._end_unrecorded(now)
        ending = turn_states.ending(
            self._state,
            self._capabilities,
            stopped=bool(self._stop),
            calls_open=self._calls.any_open,
            cost_due=self._capabilities.module_runs and self._turn.requested and not self._cost_reports,
        )
        idle = self._activity.is_idle or (
            self._activity is Activity.WAITING and self._state in turn_states.PAST_DIALOGS
        )
        # After an interrupt, Claude Code goes straight on to a prompt that was to join the turn.
        idle = idle or bool(self._state is State.HALTED and self._sent and self._stop)
        if ending.quiet_s is not None and not (idle and self.quiet_for(now) >= ending.quiet_s):
            return []
        if ending.is_failure:
            self._stop = self._lost_reply
        return self._end(now)

    def _end_unrecorded(self, now: float) -> list[Event]:
        """A prompt that is interrupted in its hooks leaves no row."""
        sent, stop = self._sent, self._stop
        if not (sent and stop and self._activity.is_idle and self.quiet_for(now) >= turn_states.UNRECORDED_S):
            return []
        self._sent = self._stop = None
        return self._answer_for(Turn(self._sent_at, sent.text, sent.ticket, sent.command, ended=now, stop=stop))

    def _answer_for(self, turn: Turn) -> list[Event]:
        self._last = turn
        self._ended += 1
        return [TurnStarted(turn), TurnEnded(turn)]

    def _end(self, now: float) -> list[Event]:
        turn, stop = self._turn, self._stop or (self._stop_if_blocked if self._stop_is_blocked else None)
        if not turn:
            return []
        is_callers = stop and stop.kind in ("interrupted", "superseded")
        if is_callers and self._state is State.CLOSED and turn.stop_reason == "end_turn":
            stop = None  # it came too late
        if not stop and turn.ticket is not None and turn_states.owes_reply(self._state):
            stop = self._lost_reply  # an exit, or the next turn, has come in the reply's place
        times = {**turn.times, "content": self._content_at} if self._content_at else turn.times
        structured = self._calls.last_given(self._structures)
        turn = replace(turn, stop=turn.stop or stop, ended=now, structured=structured, times=times)
        unchecked = (tool or (turn.denials[-1].name if turn.denials else "a tool") for tool in self._unchecked)
        turn = replace(turn, unchecked=tuple(dict.fromkeys(unchecked)))
        stopped_by = None if self._stop_if_blocked else self._stopped_by  # that stop was our own hook's
        self._last = outcome.concluded(turn, self._last_said, stopped_by, self._last_stop_reason)
        self._last_said = self._stopped_by = None
        self._unchecked, self._structures = [], []
        self._turn = self._stop = self._stop_if_blocked = None
        self._first_reply_time = self._content_at = None
        self._since_reply.clear()
        self._state, self._stop_is_blocked, self._recoveries = State.CLOSED, False, 0
        if self._sent and self._sent.text == GO_ON:
            self._sent = None
        if turn.requested and self._cost_reports:
            self._cost_reports -= 1
        self._calls.end_turn(work_goes_on=bool(self._tasks))
        if not self._tasks:
            self._unplaced.clear()
        self._ended += 1
        unsaid, self._cut_short = self._cut_short, []
        return [*unsaid, TurnEnded(self._last)]
