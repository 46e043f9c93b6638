"""The running Claude Code as a whole: its terminal, its files, and the end of its process."""

from __future__ import annotations

import os
import signal
from collections.abc import Callable

from pty_claude._claude.cli.prompt import Prompt
from pty_claude._claude.launch import startup
from pty_claude._claude.launch.launch import Launch
from pty_claude._claude.launch.plan import Plan
from pty_claude._claude.log.debug_log import DebugLog
from pty_claude._claude.log.hook_log import HookLog
from pty_claude._claude.log.log_notices import LogNotices
from pty_claude._claude.records import history, rows
from pty_claude._claude.records.past import Past
from pty_claude._claude.records.status import Activity, Status, StatusFile
from pty_claude._claude.screen import dialogs, screen
from pty_claude._claude.setup.config import Config
from pty_claude._dialog import Dialog, DialogKind
from pty_claude._engine.follower import Follower
from pty_claude._engine.keyboard import Keyboard
from pty_claude._engine.lineage import Lineage
from pty_claude._engine.observations import Recorded
from pty_claude._engine.room import Room
from pty_claude._errors import WordedError
from pty_claude._system.conditions import Conditions
from pty_claude._system.files.lines import Tail
from pty_claude._system.files.run_folder import exists
from pty_claude._system.terminal.terminal import Terminal

_PAINTING_S = 0.1
_FOLDER_CHECK_S = 0.1
_FOOTER_S = 1.0
_OFFER_S = 1.0
_EXIT_S = 5.0
_LONGEST_QUOTE = 8000


class Program:
    def __init__(self, launch: Launch, conditions: Conditions, on_output: Callable[[bytes], None]) -> None:
        self._launch, self._conditions, self._on_output = launch, conditions, on_output
        self._folder_checked_at = 0.0
        self._damage: object = None
        self.room = Room(launch)
        self._warned: set[str] = set()  # a later process of the same session is not to say these again
        self._take_child()
        if launch.lost_writes:
            self.warn_of_lost_rows()

    def _take_child(self) -> None:
        launch, config = self._launch, self._launch.config
        self.terminal = Terminal(launch.child, self._on_output)
        self._status = StatusFile(launch.records, launch.child.pid, launch.start, launch.session_id)
        notices = LogNotices(launch.folder.path) if launch.call.prints_events else None
        plan = launch.plan
        self.log = DebugLog(plan.log, launch.log_length, launch.call.rules, notices, plan.log_copy)
        self.keyboard = Keyboard(
            self.terminal,
            config,
            self.log,
            launch.folder,
            launch.capabilities,
            self._conditions,
            launch.aftercare.note_prompt,
        )
        self._last_status: Status | None = None
        self._stderr, self._unsaid = Tail(launch.stderr), b""
        self._warnings = launch.take_warnings()
        self._old_news = frozenset(self._warned)
        self._notice: str | None = None
        self.substitution: str | None = None  # of another model for one that the account lacks
        self._lineage = Lineage(self._is_history)
        may_copy = bool(launch.resumed or launch.call.attended)
        self._past = Past(launch.start, launch.resumed, launch.resumed_length, launch.subagent_lengths, may_copy)
        self._follower = Follower(launch.records, config.cwd, self._past, self._claim)

    def _claim(self, transcript: str) -> None:
        if not self._launch.persists:  # a session that was resumed by its path goes on beside that file
            self._launch.folder.discard_too(transcript, os.path.dirname(history.subagents_folder(transcript)))

    def _is_history(self, row_id: str) -> bool:
        return self._launch.resumed == self._follower.path and self._past.has_row(row_id)

    def would_start_otherwise(self, dialog: Dialog) -> bool:
        """Plan anew, with what that dialog shows."""
        if dialog.kind is DialogKind.SETTINGS_ERROR:
            return self._launch.replan_for_skipped_settings(dialog.text)
        return bool(obstacle := dialogs.obstacle(dialog)) and self._launch.replan_to_avoid(obstacle)

    def would_start_otherwise_after_exit(self) -> bool:
        return bool(cause := startup.cause_of_exit(self._last_words())) and self._launch.replan_to_avoid(cause)

    async def wait_out_the_offer(self) -> None:
        if self._launch.plan.mode.awaits_offer:
            await self._conditions.pause(_OFFER_S, lambda: not self.keyboard.box_shown)
            await self._conditions.until(lambda: self.keyboard.box_shown)

    async def is_in_the_wrong_mode(self) -> bool:
        """If so, this has planned anew."""
        right = self._launch.plan.mode.proved_by
        if not right or await self._conditions.within(_FOOTER_S, lambda: self.keyboard.mode in right):
            return False
        self._launch.replan_to_avoid(startup.WRONG_MODE)
        return True

    def start_again(self, transcript: str | None) -> None:
        """After a hang-up. `transcript` is the conversation to go on with, if there has been one."""
        self.hook_log()  # reads the rest of the log, for a caller who has a copy
        self._launch.again(transcript)
        self._take_child()

    def can_enter(self, prompt: Prompt) -> bool:
        return self._launch.plan.has_editor or self.keyboard.can_type(prompt)

    def mend_folder(self, now: float) -> int | None:
        """Put back what a cleaner has taken, once it has finished. Gives the bridge's socket, if that is new.

        Our hooks wait a moment for this, and otherwise stop the turn.
        """
        launch = self._launch
        if now - self._folder_checked_at < _FOLDER_CHECK_S:
            return None
        damage = (launch.folder.missing(), os.path.exists(launch.plan.socket))
        is_steady, self._damage, self._folder_checked_at = damage == self._damage, damage, now
        if not is_steady or damage == ([], True):  # a whole folder needs no second look
            return None
        launch.folder.restore()
        return None if os.path.exists(launch.plan.socket) else launch.listen().detach()

    # What it shows

    @property
    def has_exited(self) -> bool:
        return self._launch.child.poll() is not None

    @property
    def transcript(self) -> str | None:
        return self._follower.path

    @property
    def conversation(self) -> str | None:
        """The transcript, if it has anything that a resume could go on with."""
        path = self._follower.path
        return path if path and history.has_prompt(path) else None

    @property
    def has_subagents(self) -> bool:
        return bool(self._follower.path and os.path.exists(history.subagents_folder(self._follower.path)))

    @property
    def dialog(self) -> Dialog | None:
        shown = self.keyboard.dialog
        return (
            dialogs.as_no_request(shown) if shown and self._last_status and self._last_status.at_own_dialog else shown
        )

    @property
    def watched(self) -> tuple[str, ...]:
        """The paths whose changes are news."""
        return tuple(filter(None, (self._status.folder if self._status.last else None, self._follower.path)))

    @property
    def config(self) -> Config:
        return self._launch.config

    @property
    def plan(self) -> Plan:
        return self._launch.plan

    def read_config(self) -> Config:
        return self._launch.read_config()

    def hook_log(self) -> HookLog:
        return self.log.hooks

    def keep_house(self, is_working: bool) -> None:
        """Say to other runs whether the transcript is being added to, and keep our prompts out of the history."""
        if self.transcript or not is_working:
            self._launch.writer_lock.hold(self.transcript if is_working else None)
        self._launch.aftercare.tidy_input_history()

    def warn_of_lost_rows(self) -> None:
        """A lasting session is told at once. Print mode tells at its end."""
        warning = f"Warning: {(self._launch.lost_writes or self.room.lost_writes).message}"
        if self._launch.call.attended and warning not in (*self._warned, *self._warnings):
            self._warnings.append(warning)

    def take_warnings(self) -> list[str]:
        """What print mode would have said on stderr since the last call."""
        said = (screen.plain(line.decode(errors="replace")) for line in self._stderr.lines())
        warnings, self._warnings = [*self._warnings, *filter(None, said), *self.log.take_warnings()], []
        self._warned.update(warnings)
        return [warning for warning in warnings if warning not in self._old_news]

    def read_notices(self) -> None:
        shown = self.terminal.display.rows
        if not self._notice and (notice := screen.retirement_notice(shown)):
            self._notice = notice
            self._warnings.append(notice)
        if self.plan.restores_models:
            self.substitution = screen.substitution_notice(shown) or self.substitution

    @property
    def started_at(self) -> int | None:
        return self._last_status.started_at if self._last_status else None

    def read_status(self) -> Status | None:
        self._last_status = self._status.read(search=self.keyboard.box_shown) or self._last_status
        if not self._last_status and (self._follower.path or self.room.lack) and self.keyboard.box_shown:
            # Another process has taken the file, or there is no room for it.
            self._last_status = Status(None, self._launch.session_id, None, None)
        if self._last_status:
            self._launch.capabilities.saw_status(self._last_status)
            self._note_for_aftercare(self._last_status)
        return self._last_status

    def _note_for_aftercare(self, status: Status) -> None:
        """A person at the screen may have opened a conversation of their own."""
        if status.pid:
            self._launch.aftercare.note_process(status.pid)
        if status.session_id:
            self._launch.aftercare.note_session(status.session_id, is_new=not self.keyboard.was_shared)

    def activity(self, in_turn: bool, now: float) -> Activity:
        """From the status file. Where that does not say, or says something new to us, the screen must."""
        if not self._last_status:
            return Activity.STARTING
        if self._last_status.activity:
            return self._last_status.activity
        if self.keyboard.dialog:
            return Activity.WAITING
        painting = in_turn and now - self.terminal.painted_at < _PAINTING_S
        return Activity.BUSY if painting or screen.looks_busy(self.terminal.display.rows) else Activity.IDLE

    def read_rows(self, now: float, last_time: bool) -> list[Recorded]:
        session_id = self._last_status.session_id if self._last_status else self._launch.session_id
        read = self._follower.read(session_id, now, last_time)
        if not (last_time or self.has_exited):  # ours records its cost when it exits
            read = [each for each in read if not isinstance(each.row, rows.CostRecorded)]
        return read

    def ours(self, read: list[Recorded], sent: Prompt | None) -> list[Recorded]:
        """Give it every row once. `sent` is the prompt that is yet to be recorded."""
        return [each for each in read if each.subagent or self._lineage.owns(each.row, sent, self.keyboard.was_shared)]

    # Its end

    async def hang_up(self, awaits_hooks: bool) -> None:
        """A hang-up makes it flush its transcript, write its cost and run SessionEnd hooks, sooner than SIGTERM.

        Those hooks can come from anywhere, so it gets their time whenever it has begun to exit.
        """
        child, status = self._launch.child, self._status.last
        wrapped = status.pid if status and status.pid != child.pid else None  # our child is a wrapper around it
        was_running = not self.has_exited
        self.terminal.close()

        def is_gone() -> bool:
            return self.has_exited and not (wrapped and exists(wrapped))

        gone = await self._conditions.within(_EXIT_S, is_gone)
        if not gone and awaits_hooks and self._status.is_gone:
            gone = await self._conditions.within(self._launch.config.ending_s, is_gone)
        if not (was_running and gone) or (not wrapped and (child.exit_code or 0) < 0):
            child.kill_all()

    def _last_words(self) -> str:
        self._unsaid += self._stderr.rest()
        return screen.plain(self._unsaid[-_LONGEST_QUOTE:].decode(errors="replace"))

    def exit_error(self, when: str, may_refuse: bool) -> Exception:
        """Why it has exited unasked. `may_refuse` says that it had not yet started on any work."""
        self.terminal.drain()
        code, said = self._launch.child.exit_code or 0, self._last_words()
        if code > 0 and said and may_refuse:
            return WordedError(said)  # in the words that print mode has too
        how = f"was killed by {signal.Signals(-code).name}" if code < 0 else f"exited with code {code}"
        return self.keyboard.error(f"Claude Code {how} {when}: {said}" if said else f"Claude Code {how} {when}")
