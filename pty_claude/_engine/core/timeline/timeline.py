"""Give the turns each row once nothing is missing before it, and emit the events with their deltas and notices."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto

from pty_claude._claude.hooks.deltas import is_reply
from pty_claude._claude.records import rows, transcript
from pty_claude._claude.records.reply_ids import ReplyIds
from pty_claude._claude.records.subagents import Subagent
from pty_claude._engine.core.context import Context, Part
from pty_claude._engine.core.gate.display import DisplayHooks
from pty_claude._engine.core.inputs import Recorded
from pty_claude._engine.core.outputs import Lookups
from pty_claude._engine.core.scheduler import Task, sleep, until
from pty_claude._engine.core.timeline.copies import Copies
from pty_claude._engine.core.timeline.cut_short import CutShort
from pty_claude._engine.core.timeline.deltas import Deltas
from pty_claude._engine.core.timeline.lineage import Lineage
from pty_claude._engine.core.timeline.notices import Notices
from pty_claude._engine.core.timeline.usage_limits import UsageLimits
from pty_claude._engine.core.waits import Delay, Patience
from pty_claude._events import Event, Message, TurnEnded


class Awaited(Enum):
    """What the next row waits for. The rows behind it wait too."""

    PROMPT = auto()  # some releases can write a quick first reply before the prompt that it answers
    REWRITE = auto()  # it is a prompt unlike ours, and the module may yet say that a plugin has made it of ours
    SUBAGENT = auto()  # it is a subagent's result, and that subagent's last steps are in another file
    LIMIT_HEADERS = auto()  # it is the refusal of a usage limit, whose windows only the log has
    DISPLAY_HOOKS = auto()  # it has the model's words, and MessageDisplay hooks may change them
    DELTAS = auto()  # it belongs to a reply or follows it, and the module has not told that reply's end
    OTHER_BLOCKS = auto()  # of its reply, which stay together even if a tool's result is recorded between them


@dataclass
class _Held:
    recorded: Recorded
    since: float
    is_copy: bool = False  # the module's, in the place of a row that could not be written
    own_row: rows.Row | None = None  # once it is known to be ours
    display: Task[None] | None = None


class Timeline(Part):
    """The queue of rows. Its parts hold the deltas, the notices and the module's copies."""

    def __init__(self, context: Context, display: DisplayHooks) -> None:
        super().__init__(context)
        self._display = display
        self.deltas, self.copies = Deltas(context), Copies(self.turns)
        self.notices, self.usage_limits = Notices(context), UsageLimits()
        self._cut_short, self._reply_ids = CutShort(self.turns), ReplyIds()
        self._rows: deque[_Held] = deque()
        self._unplaced: list[tuple[rows.Row, Subagent]] = []  # each waits for the call that started its subagent
        self._has_answered: dict[str, bool] = {}  # by subagent
        self._finished: set[str | None] = set()  # the subagents whose results have come
        self.awaited: Awaited | None = None
        self.disk_is_full = False
        self._is_last_time = False
        self.begin_process()
        context.start(self._watch_the_disk())

    def begin_process(self) -> None:
        self._lineage = Lineage()
        self.begin_transcript()

    def begin_transcript(self) -> None:
        self._has_prompt = False

    # Rows come in

    def add(self, recorded: Recorded, is_copy: bool = False) -> None:
        row, held, place = recorded.row, _Held(recorded, self.context.now, is_copy), len(self._rows)
        if agent := recorded.subagent:
            self._has_answered[agent.id] = isinstance(row, rows.Answer | rows.ApiError)
            if agent.id in self._finished:
                place = next((n for n, each in enumerate(self._rows) if _finished_agent(each) == agent.id), place)
        self._rows.insert(place, held)
        self._finished.add(_finished_agent(held))
        if not (self._has_prompt or agent) and isinstance(row, (*rows.OPENERS, rows.Summary)):
            self._has_prompt = True
            if any(isinstance(each.recorded.row, rows.Reply) for each in self._rows):
                self._rows = deque(sorted(self._rows, key=lambda each: each.recorded.time))

    async def _watch_the_disk(self) -> None:
        while True:
            await until(self._suspects_the_disk)
            self.turns.lack_of_room = await self.context.do(Lookups.lack_of_room)
            self.disk_is_full = bool(self.turns.lack_of_room)
            await sleep(Delay.ROOM_CHECK)
            self.disk_is_full &= self._suspects_the_disk()

    def _suspects_the_disk(self) -> bool:
        turns, status, now = self.turns, self.context.status, self.context.now
        may_be_idle = not (status and status.activity and status.activity.is_occupied)
        has_work = turns.running and not turns.limited_until
        is_silent = has_work and may_be_idle and turns.quiet_for(now) > Patience.ROW_OF_AN_IDLE_TURN.seconds
        return is_silent or self.copies.is_overdue(now)

    # Events go out

    def release(self) -> None:
        """Emit all that need not wait any longer."""
        self._release_rows()
        if self.awaited in (None, Awaited.PROMPT):
            for row in self.copies.take(self.context.now, self.disk_is_full, self._is_last_time):
                self.context.start(self.context.do(Lookups.warn_of_lost_rows))
                self.add(Recorded(row, time=row.time or ""), is_copy=True)
                self._release_rows()
                if self.awaited not in (None, Awaited.PROMPT):
                    break
        if self.context.facts.session_id:
            self._emit(self.notices.due(everything=self._is_last_time))

    def release_everything(self, lack_of_room: str | None) -> None:
        """Claude Code has exited, so nothing that a row waits for will come."""
        self._is_last_time, self.disk_is_full, self.turns.lack_of_room = True, bool(lack_of_room), lack_of_room
        self.release()

    def _release_rows(self) -> None:
        self._emit(self.deltas.due())
        while self._rows and not (awaited := self._prepare(self._rows[0])):
            held = self._rows.popleft()
            if held.own_row:
                self._apply(held.own_row, held.recorded.subagent)
            self._emit(self.deltas.after_row(held.recorded.row))
        self.awaited = awaited if self._rows else None
        self._emit(self.deltas.due())

    def _prepare(self, held: _Held) -> Awaited | None:
        """Take that row as far as it can go now. Gives what it still waits for."""
        if held.recorded.subagent:
            held.own_row = held.recorded.row
            return None
        if not held.own_row:
            if awaited := None if self._is_last_time else self._missing_before(held):
                return awaited
            held.own_row = self._if_ours(held)
        if (row := held.own_row) and self.deltas.are_unfinished(row) and not self._is_last_time:
            return Awaited.DELTAS
        if not isinstance(row, rows.Reply):
            return None
        if not held.display and row.usage is not None and row.text.strip() and self._display.exist:
            held.own_row = transcript.reworded(row, "")  # in case the hooks fail, or are cut short
            held.display = None if self._is_last_time else self.context.start(self._reword(held, row))
        if held.display and not (held.display.is_done or self._is_last_time):
            return Awaited.DISPLAY_HOOKS
        return None if self._gather_blocks(held) else Awaited.OTHER_BLOCKS

    def _gather_blocks(self, first: _Held) -> bool:
        """Put the reply's later blocks right behind that one. False while any may still come."""
        later, ended_at = self.deltas.blocks_after(first.recorded.row)
        if not later:
            return True
        found = [held for held in self._rows if held.recorded.row.id in later]
        may_come = self.context.now - ended_at < Patience.REST_OF_REPLY.seconds and not first.is_copy
        if len(found) < len(later) and may_come and not self._is_last_time:
            return False
        self._rows = deque(sorted(self._rows, key=lambda held: held is not first and held.recorded.row.id not in later))
        return True

    def _missing_before(self, held: _Held) -> Awaited | None:
        row, waited = held.recorded.row, self.context.now - held.since
        if isinstance(row, rows.Reply) and not (self._has_prompt or held.is_copy):
            return Awaited.PROMPT
        may_be_told = self.module.runs and waited < Patience.REWRITTEN_PROMPT.seconds
        if may_be_told and not self.context.screen.person.has_typed and self._lineage.is_unlike(self.turns.sent, row):
            return Awaited.REWRITE
        agent = _finished_agent(held)
        if agent and not self._has_answered.get(agent) and waited < Patience.SUBAGENTS_LAST_ROWS.seconds:
            return Awaited.SUBAGENT
        is_logged = self.context.plan.logs_limits and self.module.runs and waited < Patience.LIMIT_HEADERS.seconds
        lacks_headers = is_logged and transcript.usage_limit(row.message) and not self.usage_limits.has_refusal
        return Awaited.LIMIT_HEADERS if lacks_headers else None

    def _if_ours(self, held: _Held) -> rows.Row | None:
        """None for a row of another process, and for one whose copy has already stood in."""
        is_new = self.copies.note_recorded(held.recorded.row) if not held.is_copy else True
        is_ours = is_new and self._lineage.owns(held.recorded, self.turns.sent, self.context.screen.person.has_typed)
        return self._reply_ids.numbered(held.recorded.row) if is_ours else None

    async def _reword(self, held: _Held, row: rows.Reply) -> None:
        held.own_row = transcript.reworded(row, await self._display.text_for(row))

    def _apply(self, row: rows.Row, subagent: Subagent | None) -> None:
        context = self.context
        context.capabilities.saw_row(row)
        if not subagent:
            context.facts = transcript.learned(context.facts, row)
            context.shell_folder = transcript.folder_at(row) or context.shell_folder
        self._emit(self.notices.before_row(row))
        if subagent:
            self._unplaced.append((row, subagent))
        else:
            self.tell(self.turns.take_row(row, context.now), row)
        if self.turns.limited_until and isinstance(row, rows.ApiError) and not subagent:
            self._emit(self.usage_limits.before_sleep(row.message))
        if subagent or isinstance(row, rows.Reply | rows.CommandOutput):
            self._place_subagent_rows()
        self._emit(self.notices.after_row(row))

    def _place_subagent_rows(self) -> None:
        unplaced, self._unplaced = self._unplaced, []
        for each in unplaced:
            if (events := self.turns.take_subagent_row(*each)) is None:
                self._unplaced.append(each)
            self.tell(events or [])

    def tell(self, events: list[Event], row: rows.Row | None = None) -> None:
        """Emit what the turns have made of that row, or of anything else."""
        for event in self._cut_short.passed(events, row):
            if isinstance(event, TurnEnded) and not self.turns.tasks:
                self._unplaced.clear()
            self._emit(self.notices.around(event))

    def tell_of_stopped_tasks(self, tasks: tuple[str, ...]) -> None:
        self.turns.tasks.end(tasks)
        self._emit(self.notices.of_stopped(tasks))

    def _emit(self, events: Iterable[Event]) -> None:
        for event in events:
            if isinstance(event, Message) and not (event.parent or self.module.has_seen_a_request) and is_reply(event):
                self.module.mark_request_missed()
            for each in (*self.deltas.before(event), *self.usage_limits.before(event), event):
                self.context.emit(each)


def _finished_agent(held: _Held) -> str | None:
    row = held.recorded.row
    return row.finished_agent if isinstance(row, rows.ToolResults) and not held.recorded.subagent else None
