"""Decide what happened in a turn, from the transcript and from what the other parts tell. `stages` has the tables."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pty_claude._claude import plugin
from pty_claude._claude.capabilities import Capabilities
from pty_claude._claude.cli.commands import NEW_SESSION
from pty_claude._claude.cli.prompt import GO_ON, GO_ON_AFTER_DENIAL, GO_ON_AFTER_LIMIT, GOING_ON, Prompt
from pty_claude._claude.records import api_errors, rows, tools, transcript
from pty_claude._claude.records.status import Activity
from pty_claude._claude.records.subagents import Subagent
from pty_claude._engine.core.turns import outcome, stages
from pty_claude._engine.core.turns.answer import Answer
from pty_claude._engine.core.turns.calls import ToolCalls
from pty_claude._engine.core.turns.reset_wait import ResetWait, reset_of
from pty_claude._engine.core.turns.stages import Place, Stage
from pty_claude._engine.core.turns.tasks import BackgroundTasks
from pty_claude._engine.core.waits import Delay, Limit
from pty_claude._events import Event, ModelAsked, PromptJoined, TurnEnded, TurnStarted
from pty_claude._system.clock import seconds_of
from pty_claude._values import INTERRUPTED, Cost, Stop, ToolCall, Turn

_OPENERS_OF_OURS = (rows.PromptBlocked, rows.Compacted, rows.CommandOutput)  # where the prompt itself leaves no row
_TOO_LONG = Stop("too_long", "Prompt is too long")
_RECOVERIES = 3  # from a dropped connection in one turn, as in print mode


def _timed(turn: Turn, name: str, row: rows.Row) -> Mapping[str, float]:
    """The turn's times, with that row's if it is the first of its name."""
    return {name: seconds_of(row.time), **turn.times} if row.time else turn.times


def _leaves_session(row: rows.Row) -> bool:
    return isinstance(row, rows.CommandTyped) and row.name in (*NEW_SESSION, "resume")


class _Notes:
    """What is kept about one turn beside its `Turn`. Some of it can come before the turn's first row."""

    def __init__(self) -> None:
        self.stop: Stop | None = None  # that we have asked for
        self.stop_if_blocked: Stop | None = None  # we let it go no further, which counts only if a hook wanted more
        self.stop_is_blocked = False
        self.stopped_by: str | None = None  # the event of a user's hook
        self.structures: list[object] = []  # the answers that fit the schema
        self.unchecked: list[str | None] = []  # the tools that auto mode could not check. Only the module names them
        self.first_reply_time: str | None = None
        self.since_reply: set[str] = set()  # the ids of its replies, and of the rows that descend from those
        self.content_at: float | None = None  # when the module saw the first words, as a Unix time
        self.last_said: rows.Row | None = None  # by the model, or to it, since the first request
        self.answer = Answer()
        self.recoveries = 0  # how often it has gone on in what Claude Code takes for a new turn
        self.drops = 0  # those of them that followed a dropped connection
        self.has_declined = False  # we have said No at a dialog that takes no words, which Claude Code takes for a stop
        self.reset_wait = ResetWait()
        self.rounds_begun = 1  # by the hooks, which are ahead of the rows that `Turn.rounds` counts
        self.replies_with_calls: set[int] = set()  # by their numbers


class Turns:
    """The turn that runs, and the prompt that is on its way. A method that opens or ends one returns the events."""

    def __init__(self, capabilities: Capabilities) -> None:
        self._capabilities = capabilities
        self.calls, self.tasks, self.notes = ToolCalls(), BackgroundTasks(), _Notes()
        self.waits_for_reset = False  # of a usage limit, in the place of ending a turn with its error
        self._is_shared, self._cancelled_at = False, 0.0
        # Our prompt. A task's turn can come before its own.
        self.sent: Prompt | None = None  # given to Claude Code, and not yet in the transcript
        self.returned: Prompt | None = None  # taken for a command that does not exist, and to be sent again as text
        self.held_prompts = 0  # how many are recorded as held back by us
        self._sent_at = 0.0
        # The turns.
        self.current: Turn | None = None
        self.stage = Stage.CLOSED
        self.last: Turn | None = None
        self.ended = 0  # how many have
        self.last_stop_reason: str | None = None  # as the module saw it. An empty reply leaves no row to say it
        self._unanswered = 0  # requests since the last reply
        # Claude Code.
        self.activity = Activity.STARTING
        self.recorded_cost: Cost | None = None
        self.lack_of_room: str | None = None  # in words for an error, if its disk was full when we last looked
        self._has_status = self._was_busy = False
        self._was_cancelled = False  # it has gone idle at a person's cancel key
        self._changed_at = self._unix_time = 0.0
        self._cost_reports = 0  # of the module's, that no turn has used up
        self._row_ids: set[str] = set()
        self._missing_rows: set[str] = set()  # named as a parent since the model last had the word, and not seen
        self._stray_request: rows.Row | None = None  # the last that came with no turn open
        self._last_reply_id: str | None = None

    # What may be read

    @property
    def running(self) -> bool:
        return bool(self.current or self.sent or self.returned)

    @property
    def stop(self) -> Stop | None:
        return self.notes.stop

    @property
    def asks_model(self) -> bool:
        """False while a prompt is being handled that only joins the conversation."""
        handled = self.current or self.sent
        return not handled or handled.asks_model

    @property
    def is_cut_off(self) -> bool:
        """The model is to be asked to go on."""
        is_reset = self.stage is Stage.LIMITED and self.notes.reset_wait.is_over
        return (self.stage is Stage.CUT_OFF or is_reset) and not (self.sent or self.stop)

    @property
    def words_to_go_on(self) -> str:
        if self.stage is Stage.LIMITED:
            return GO_ON_AFTER_LIMIT
        return GO_ON_AFTER_DENIAL if self.notes.has_declined else GO_ON

    @property
    def limited_until(self) -> float | None:
        """The Unix time until which the turn sleeps."""
        wait = self.notes.reset_wait
        return wait.until if self.stage is Stage.LIMITED and not (wait.is_over or self.stop) else None

    @property
    def place(self) -> Place | None:
        """How far the transcript has come in the current turn."""
        return Place(len(self.current.usage), self._unanswered) if self.current else None

    def first_looks_over(self, module_runs: bool) -> bool:
        """Claude Code has been busy with the first turn and is idle again, with no command, open call or task."""
        has_settled = self.calls.are_all_answered and not (self.tasks.were_any or self.last)
        plain = (self.sent or self.current) if has_settled else None
        is_idle_again = self._has_status and self._was_busy and self.activity is Activity.IDLE
        return bool(plain and not plain.command and (self._cost_reports or not module_runs) and is_idle_again)

    def quiet_for(self, now: float) -> float:
        return now - self._changed_at

    def at_rest(self, now: float) -> bool:
        """No turn runs and none will follow. Claude Code is idle for a moment before a finished task's turn."""
        tasks_were_lost = self._has_status and self.quiet_for(now) > Delay.LONG_QUIET.seconds
        if self.activity is Activity.WAITING:  # a dialog after the answer
            return not (self.running or self.tasks)
        return not self.running and self.activity is Activity.IDLE and (not self.tasks or tasks_were_lost)

    # What the other parts tell

    def note_activity(self, activity: Activity, has_status: bool, now: float) -> None:
        if activity is not self.activity:
            is_their_doing = self._cancelled_at > max(0, now - Delay.CANCEL_BY_A_PERSON.seconds)
            self._was_cancelled = is_their_doing and activity.is_idle and self.activity.is_occupied
            self.activity, self._changed_at = activity, now
        self._has_status = has_status
        self._was_busy |= activity is Activity.BUSY and self.running

    def note_person(self, has_typed: bool, cancelled_at: float) -> None:
        self._is_shared, self._cancelled_at = has_typed, cancelled_at

    def note_clock(self, unix_time: float, now: float) -> None:
        self._unix_time = unix_time
        self.tasks.note_clock(unix_time, now)
        if self.stage is Stage.LIMITED and self.notes.reset_wait.ends_at(unix_time):
            self._changed_at = now

    def restart_quiet(self, now: float) -> None:
        """The time so far, in a start, in hooks or under our keys, is not to count as Claude Code's silence."""
        self._changed_at = now

    def note_sent(self, prompt: Prompt, now: float) -> None:
        self.sent, self.returned, self._sent_at, self._changed_at = prompt, None, now, now
        self._was_cancelled = False
        self._stray_request = None  # it is an earlier turn's, whatever its time says

    def take_back_prompt(self) -> None:
        self.sent = None

    def answer_unsent(self, prompt: Prompt, text: str, stop: Stop | None) -> list[Event]:
        """A turn of our own making, for a command that must not run here or a message that cannot be carried."""
        self.returned = None
        return self._open_and_end(Turn(0, prompt.text, prompt.ticket, prompt.command, text=text, stop=stop))

    def request_stop(self, stop: Stop) -> Stop:
        """Gives the stop that now holds, which may be an earlier one."""
        if self.running:
            self.notes.stop = self.stop or stop
        return self.stop or stop

    def note_wordless_no(self) -> None:
        self.notes.has_declined = bool(self.current)

    def restart_round_count(self) -> None:
        """The module tells of the first request of a turn that the transcript has yet to open."""
        self.notes.rounds_begun = 1

    def begin_round(self) -> int:
        """Gives its number."""
        self.notes.rounds_begun += 1
        return self.notes.rounds_begun

    def note_cost_report(self) -> None:
        self._cost_reports += self.asks_model

    def note_first_words(self, unix_time: float | None) -> None:
        if self.running:
            self.notes.content_at = self.notes.content_at or unix_time

    # Rows

    def take_row(self, row: rows.Row, now: float) -> list[Event]:
        """A row of the main thread."""
        if row.id in self._row_ids:
            return []
        if row.id:
            self._row_ids.add(row.id)
            self._missing_rows.discard(row.id)
            if isinstance(row, rows.Reply) or row.parent in self.notes.since_reply:
                self.notes.since_reply.add(row.id)
        if row.parent and row.parent not in self._row_ids:
            self._missing_rows.add(row.parent)
        self._changed_at = now
        events: list[Event] = []
        if self.current and isinstance(row, rows.Prompted) and row.text in GOING_ON and self.stage in stages.BROKEN_OFF:
            self.sent = None
            self._go_on(self.current, after_a_drop=row.text == GO_ON)
            return [transcript.as_note(row.message)]
        if self.current and self.stage is Stage.LIMITED and isinstance(row, rows.OPENERS) and not _leaves_session(row):
            return self._join_sleeping_turn(self.current, row)
        if isinstance(row, rows.CostRecorded):
            self.recorded_cost = row.cost
        elif isinstance(row, rows.Joined) and self.current:
            events += self._note_joined(row)
        elif isinstance(row, rows.PromptHeld):
            self.held_prompts += 1
        elif isinstance(row, rows.UnknownCommand) and self.sent and self.sent.command:
            self.returned, self.sent = self.sent, None
        elif isinstance(row, rows.OPENERS) and self.stage not in stages.JUST_OPENED:
            events += self._end(now)
        if isinstance(row, rows.TasksEnded):
            self.tasks.end(row.ended_tasks)
        if not self.current and (isinstance(row, rows.OPENERS) or (self.sent and isinstance(row, _OPENERS_OF_OURS))):
            events.append(self._open(row, now))
        events += self._move_by(row)
        if not self.current:
            self._stray_request = row if isinstance(row, rows.RequestSent) else self._stray_request
        elif request := self._stray_request:  # a request can be written before its prompt
            self._stray_request = None
            events += self._move_by(request) if (request.time or "") >= (row.time or "") else []
        return events

    def _note_joined(self, row: rows.Row) -> list[Event]:
        is_theirs = self._is_shared and not (self.sent and self.sent.opens(row.text))
        if is_theirs and not transcript.is_joined_unprompted(row):
            return [PromptJoined(None, transcript.prompt_id(row))]
        if is_theirs or not (ours := self.sent):
            return []
        self.sent = None
        return [PromptJoined(ours.ticket, transcript.prompt_id(row))]

    def _move_by(self, row: rows.Row) -> list[Event]:
        stage = stages.TRANSITIONS.get(type(row), {}).get(self.stage)
        if self.current and stage and self._belongs(self.current, row):
            self.stage = self._unless_given_up(stage, row)
            return self._apply(self.current, row)
        return []

    def _unless_given_up(self, stage: Stage, row: rows.Row) -> Stage:
        """The stage that the row leads to, where that also depends on whether we will ask the model to go on."""
        notes = self.notes
        if isinstance(row, rows.CutOff) and notes.drops >= _RECOVERIES:
            return Stage.HALTED
        if isinstance(row, rows.LimitReached):
            if self.stop or not (self.waits_for_reset and (reset := reset_of(transcript.usage_limit(row.message)))):
                return Stage.HALTED
            notes.reset_wait.begin(reset, self._unix_time)
        follows_denial = isinstance(notes.last_said, rows.ToolResults) and self.current and self.current.denials
        if isinstance(row, rows.Interrupted) and notes.has_declined and follows_denial and not self.stop:
            self.begin_round()  # its request will be the first of a turn for the hooks, which count no such one
            return Stage.CUT_OFF
        notes.has_declined &= not isinstance(row, rows.CutOff)
        return stage

    def _go_on(self, turn: Turn, after_a_drop: bool = False) -> None:
        """Claude Code begins a new turn, and we do not. A request that a limit has refused was no round."""
        if after_a_drop:
            self.notes.drops += 1
            self._change(rounds=turn.rounds + 1)
        elif turn.usage_limit:
            self._change(text="", stop_reason=None, api_error_status=None, api_error_kind=None, usage_limit=None)
        elif turn.stop:  # one who only reads the transcript has taken our No for an interrupt
            self._change(stop=None, rounds=turn.rounds - 1)
        self.notes.has_declined = False
        self.stage = Stage.AWAITING_REPLY
        self.notes.recoveries += 1
        self._cost_reports = max(0, self._cost_reports - 1)
        self._change(api_error=False)
        self._infer_request()

    def _join_sleeping_turn(self, turn: Turn, row: rows.Row) -> list[Event]:
        """A person, a task or a schedule has the model asked early. It then has the turn's own prompt before it too."""
        if isinstance(row, rows.TasksEnded):
            self.tasks.end(row.ended_tasks)
        elif isinstance(row, rows.Woken):
            self.tasks.set_wakeup(None)
        elif isinstance(row, rows.CommandTyped) or not (transcript.is_entered(row) or transcript.is_unprompted(row)):
            return []  # a command, after which the turn sleeps on
        self._go_on(turn)
        return [PromptJoined(None, row.id)] if transcript.is_entered(row) else []

    def _open(self, row: rows.Row, now: float) -> TurnStarted:
        if isinstance(row, rows.TaskNotice):
            turn = Turn(now, row.text, follows_task=True)
        elif isinstance(row, rows.Woken):
            turn = Turn(now, row.text)
            self.tasks.set_wakeup(None)
        elif (ours := self.sent) and not transcript.is_unprompted(row):
            turn = Turn(self._sent_at, ours.text, ours.ticket, ours.command, asks_model=ours.asks_model)
            self.sent = None
        else:  # a person who is attached has typed it
            turn = Turn(now, row.text, command=row.name if isinstance(row, rows.CommandTyped) else None)
        turn = replace(turn, row_id=row.id, origin=transcript.origin_of(row), times=_timed(turn, "prompt", row))
        self._missing_rows.clear()  # the prompt's parent can be from an earlier run
        self.current, self.stage = turn, Stage.COMMAND if turn.command else Stage.PROMPTED
        self._unanswered = 0
        self._infer_request()
        return TurnStarted(turn)

    def _belongs(self, turn: Turn, row: rows.Row) -> bool:
        if isinstance(row, rows.ToolResults):
            return not self.calls.close_withheld(row)
        if isinstance(row, rows.TurnClosed) and self.stage is Stage.CUT_OFF and self.notes.has_declined:
            return False
        if isinstance(row, rows.TurnClosed) and stages.owes_reply(self.stage):
            return not self._missing_rows  # an empty reply leaves no row, and a late or lost one leaves a gap
        if isinstance(row, rows.Note) and row.time and self.notes.first_reply_time:
            # A note that came with the prompt can be written after the reply.
            return row.id in self.notes.since_reply or row.time >= self.notes.first_reply_time
        return bool(turn.command) or not isinstance(row, rows.CommandOutput)

    def _change(self, **changes: Any) -> None:
        assert self.current
        self.current = replace(self.current, **changes)

    def _apply(self, turn: Turn, row: rows.Row) -> list[Event]:
        """What a row adds to its turn, beside the new stage."""
        if isinstance(row, rows.Reply) or (turn.requested and isinstance(row, rows.ToolResults | rows.Note)):
            self.notes.last_said = row
        match row:
            case rows.RequestSent():
                self.notes.has_declined &= self.calls.any_open or self.stage is Stage.CUT_OFF  # else it stopped nothing
                self._count_request()
                self._change(times=_timed(turn, "request", row))
                return self._note_request(turn)
            case rows.Reply():
                self._note_reply(turn, row)
                return [*self._note_request(turn), row.message]
            case rows.ToolResults():
                self.tasks.note_results(row, self.calls.answered_by(row))
                denials = self.calls.note(row, main=True)
                cut_off = row.may_be_cut_off and self.notes.stop == INTERRUPTED
                self._change(rounds=turn.rounds + 1, denials=turn.denials + (() if cut_off else denials))
                self._infer_request()
                return [row.message]
            case rows.Note() if turn.requested:
                self.notes.stop_is_blocked = isinstance(row, rows.StopBlocked)
                self._change(rounds=turn.rounds + 1)
                self._infer_request()
                return [row.message]
            case rows.Interrupted() if self.stage is Stage.CUT_OFF:
                return [row.message]
            case rows.Interrupted():
                self.tasks.set_wakeup(None)  # the cancel key ends it too
                self._change(stop=self.notes.stop or INTERRUPTED, rounds=turn.rounds + 1)
                return [row.message]
            case rows.PromptBlocked() | rows.StoppedByHook() if plugin.UNREACHED in row.text:
                self.notes.stop = Stop("failed", plugin.UNREACHED)
            case rows.StoppedByHook():
                self.notes.stopped_by = transcript.hook_event(row)
            case rows.PromptBlocked():
                self._change(text=turn.text if turn.api_error else row.text)
                return [row.message]
            case rows.Summary():  # print mode counts it in `num_turns`, but not towards --max-turns
                self._change(rounds=turn.rounds + 1)
                return [row.message]
            case rows.Compacted():
                return [row.message]
            case rows.CommandOutput():
                self._change(text=turn.text or row.text)
            case rows.CommandReport():
                self._change(text=row.text)
            case rows.PromptTooLong():
                self.notes.stop = _TOO_LONG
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
        if not self.calls.any_open:
            self._unanswered += 1

    def _note_reply(self, turn: Turn, row: rows.Reply) -> None:
        if row.reply_id != self._last_reply_id:
            self.notes.answer = Answer()
        for block in transcript.content_of(row.message.record):
            self.notes.answer.add(block, self._capabilities.joins_text_blocks)
        self._last_reply_id, self.notes.stop_is_blocked, self._unanswered = row.reply_id, False, 0
        self.notes.first_reply_time = self.notes.first_reply_time or row.time
        self._missing_rows.clear()
        self.calls.note(row, main=True)
        self._change(
            text=self.notes.answer.text,
            stop_reason=row.stop_reason,
            api_error=isinstance(row, rows.ApiError),
            api_error_status=row.error_status,
            api_error_kind=api_errors.kind_of(row.message.record, row.text) if row.message.is_api_error else None,
            usage_limit=transcript.usage_limit(row.message),
            needs_login=transcript.wants_login(row.message),
        )
        if row.usage is not None:
            self.notes.reset_wait = ResetWait()
            self._change(usage={**turn.usage, row.reply_id: row.usage}, times=_timed(turn, "block", row))
        if self.current and any(isinstance(block, ToolCall) for block in row.message.blocks):
            self.notes.replies_with_calls.add(len(self.current.usage))

    def take_subagent_row(self, row: rows.Row, subagent: Subagent) -> list[Event] | None:
        """None if it cannot be taken yet: a subagent can start before the reply that calls it is recorded."""
        if isinstance(row, rows.ToolResults) and self.calls.close_withheld(row):
            return []
        command = self.current.command if self.current and not self.current.requested else None
        if not (starter := self.calls.assign_starter(subagent, row, command)):
            return None
        denials = self.calls.note(row, main=False)
        if denials and self.current:
            self._change(denials=self.current.denials + denials)
        elif denials and self.last:
            self.last = replace(self.last, denials=self.last.denials + denials)
        background = subagent.in_background or self.tasks.has_agent(subagent.id) or tools.asks_for_background(starter)
        message = replace(row.message, agent_type=subagent.type, task=subagent.task)
        return [replace(message, parent=starter.id, background=background)]

    # Ending

    @property
    def _lost_reply(self) -> Stop:
        return Stop("failed", ": ".join(filter(None, (Limit.REPLY_RECORD.meaning, self.lack_of_room))))

    def end_if_quiet(self, now: float, module_runs: bool) -> list[Event]:
        is_taken_back = self._was_cancelled and (stages.owes_reply(self.stage) or not self.current)
        if is_taken_back and self.quiet_for(now) >= Delay.UNRECORDED_STOP.seconds:
            self.request_stop(INTERRUPTED)  # before the reply's first word, their key leaves no row
        if not self.current:
            return self._end_unrecorded(now)
        if self.limited_until:
            return []
        stage, calls_open = self.stage, self.calls.any_open
        cost_due = module_runs and self.current.requested and not self._cost_reports
        if quiet := stages.quiet_before_end(stage, stopped=bool(self.stop), calls_open=calls_open, cost_due=cost_due):
            is_idle = self.activity.is_idle or (self.activity is Activity.WAITING and stage in stages.PAST_DIALOGS)
            is_idle = is_idle or self._is_over_beside_agents(self.current)
            # After an interrupt, Claude Code goes straight on to a prompt that was to join the turn.
            is_idle = is_idle or bool(stage is Stage.HALTED and self.sent and self.stop)
            needed = Delay.QUIET_WITHOUT_STATUS if stages.is_long(quiet) and not self._has_status else quiet
            if not is_idle or self.quiet_for(now) < needed.seconds:
                return []
        if quiet is Limit.REPLY_RECORD:
            self.notes.stop = self._lost_reply
        return self._end(now)

    def _is_over_beside_agents(self, turn: Turn) -> bool:
        """While agents work in the background, Claude Code calls itself busy even when a turn has been cut short."""
        is_cut_short = self.stage in (*stages.PAST_DIALOGS, Stage.STOPPING, Stage.CUT_OFF) or bool(self.stop)
        is_complete = bool(self._cost_reports) if turn.requested else self.stage in stages.PAST_DIALOGS
        return is_cut_short and is_complete and self.tasks.has_agents and self.activity is Activity.BUSY

    def end_at_exit(self, stop: Stop | None, now: float) -> list[Event]:
        """The transcript is complete. `stop` is why, if we ended Claude Code while it may have been working."""
        self.notes.stop = stop or self.stop
        return self._end(now)

    def end_sleep(self, now: float) -> list[Event]:
        """A person has opened another conversation, in which a sleeping turn cannot go on."""
        return self._end(now) if self.stage is Stage.LIMITED else []

    def _end_unrecorded(self, now: float) -> list[Event]:
        """A prompt that is interrupted in its hooks leaves no row."""
        sent, stop = self.sent, self.stop
        if not (sent and stop and self.activity.is_idle and self.quiet_for(now) >= Delay.UNRECORDED_STOP.seconds):
            return []
        self.sent, self.notes = None, _Notes()
        return self._open_and_end(Turn(self._sent_at, sent.text, sent.ticket, sent.command, ended=now, stop=stop))

    def _open_and_end(self, turn: Turn) -> list[Event]:
        self.last = turn
        self.ended += 1
        return [TurnStarted(turn), TurnEnded(turn)]

    def _final_stop(self, turn: Turn) -> Stop | None:
        notes = self.notes
        stop = notes.stop or (notes.stop_if_blocked if notes.stop_is_blocked else None)
        is_callers = stop and stop.kind in ("interrupted", "superseded")
        if is_callers and self.stage is Stage.CLOSED and turn.stop_reason in outcome.FINISHES:
            stop = None  # it came too late
        if not stop and turn.ticket is not None and stages.owes_reply(self.stage):
            stop = self._lost_reply  # an exit, or the next turn, has come in the reply's place
        return turn.stop or stop

    def _end(self, now: float) -> list[Event]:
        if not (turn := self.current):
            return []
        notes = self.notes
        unchecked = (tool or (turn.denials[-1].name if turn.denials else "a tool") for tool in notes.unchecked)
        turn = replace(
            turn,
            stop=self._final_stop(turn),
            ended=now,
            structured=self.calls.last_given(notes.structures),
            times={**turn.times, "content": notes.content_at} if notes.content_at else turn.times,
            unchecked=tuple(dict.fromkeys(unchecked)),
        )
        stopped_by = None if notes.stop_if_blocked else notes.stopped_by  # that stop was our own hook's
        self.last = outcome.concluded(turn, notes.last_said, stopped_by, self.last_stop_reason)
        self.current, self.stage, self.notes, self._was_cancelled = None, Stage.CLOSED, _Notes(), False
        if self.sent and self.sent.text in GOING_ON:
            self.sent = None
        if turn.requested and self._cost_reports:
            self._cost_reports -= 1
        self.calls.end_turn(work_goes_on=bool(self.tasks))
        self.ended += 1
        return [TurnEnded(self.last)]
