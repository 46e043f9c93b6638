"""The running Claude Code as a whole: its terminal, its files, and the end of its process."""

from __future__ import annotations

import os
import signal
import time
from collections import deque
from collections.abc import Callable

from pty_claude._claude.launch.launch import Launch
from pty_claude._claude.log.entries import LogFile, LogReader
from pty_claude._claude.log.log_notices import LogNotices
from pty_claude._claude.records import history, rows, transcript
from pty_claude._claude.records.lost_writes import LostWrites
from pty_claude._claude.records.past import Past
from pty_claude._claude.records.status import Activity, Status, StatusFile
from pty_claude._claude.records.task_files import TaskFiles
from pty_claude._claude.screen import dialogs, screen
from pty_claude._claude.screen.masking import Own
from pty_claude._dialog import DialogKind
from pty_claude._engine.core import inputs
from pty_claude._engine.core.scheduler import within
from pty_claude._engine.core.state import State
from pty_claude._engine.core.waits import Delay, Patience, ScreenError, Wait
from pty_claude._engine.driver.archive import Archive
from pty_claude._engine.driver.follower import Follower
from pty_claude._engine.driver.keyboard import Keyboard
from pty_claude._engine.driver.report import QUOTING, Report, Sight
from pty_claude._errors import ClaudeError, WordedError
from pty_claude._system.clock import awake
from pty_claude._system.files import disks
from pty_claude._system.files.lines import Tail
from pty_claude._system.files.run_folder import exists
from pty_claude._system.terminal.terminal import Terminal

_LONGEST_QUOTE = 8000


def started(launch: Launch) -> inputs.Started:
    config = launch.config
    return inputs.Started(
        call=launch.call,
        plan=launch.plan,
        version=launch.capabilities.version or "",
        age_s=time.time() - launch.began,
        cwd=config.cwd,
        records=launch.records,
        first=launch.first,
        is_resumed=bool(launch.resumed),
        settings_were_skipped=launch.settings_were_skipped,
        stands_for=launch.stands_for,
        has_agent=config.has_agent,
        has_plugins=config.has_plugins,
        takes_typing=config.takes_typing,
        connecting_s=config.connecting_s,
        schema_attempts=config.schema_attempts,
        display_hooks=config.hooks_that_run("MessageDisplay"),
        keeps_hooks_to_plugins=config.keeps_hooks_to_plugins,
    )


class Program:
    """It outlasts a restart, after which its terminal, keyboard and files are those of the new process."""

    def __init__(self, launch: Launch, on_output: Callable[[bytes], None], skips_bindings: Callable[[], bool]) -> None:
        self._launch, self._on_output, self._skips_bindings = launch, on_output, skips_bindings
        mirrors = launch.call.arguments.has("--session-mirror")
        self.archive = Archive(launch.resumed, launch.resumed_length, mirrors, launch.aftercare.note_name)
        self._is_full = False  # its transcript's disk, as of the last look
        self._lack: str | None = None  # the error's name, from the last time that it was
        self.was_renewed = False  # as a standby
        self.report = Report(launch, launch.began)
        self._model_may_have_spoken = bool(launch.resumed)
        self._folder_checked_at = 0.0
        self._damage: object = None
        self._warned: set[str] = set()  # a later process of the same session is not to say these again
        self._take_child()
        if launch.lost_writes:
            self.warn_of_lost_rows()

    def _take_child(self) -> None:
        launch, call = self._launch, self._launch.call
        self.terminal = Terminal(launch.child, self._on_output)
        self.keyboard = Keyboard(launch, self.terminal, self._skips_bindings)
        self.status: Status | None = None
        self._session_id: str | None = None  # as the status file last had it
        self._entered: deque[tuple[str, float]] = deque()  # by a person, with when. They are not followed yet
        self._status_file = StatusFile(launch.records, launch.child.pid, launch.start, launch.session_id)
        task_files = TaskFiles(launch.config.env, lambda: self.status.session_id if self.status else None)
        reader = LogReader(
            call.rules, LogNotices(launch.folder.path, task_files.births) if call.prints_events else None
        )
        self._log = LogFile(launch.plan.log, launch.log_length, reader, launch.plan.log_copy)
        self._stderr, self._unsaid = Tail(launch.stderr), b""
        self._warnings, self._old_news = launch.take_warnings(), frozenset(self._warned)
        self._retirement: str | None = None
        self._substitution: str | None = None
        may_copy = bool(launch.resumed or call.attended)
        self._past = Past(launch.start, launch.resumed, launch.resumed_length, launch.subagent_lengths, may_copy)
        self._follower = Follower(launch.records, launch.config.cwd, self._past, self._claim)

    def _claim(self, path: str) -> None:
        self.report.transcripts.add(path)
        if self._launch.aftercare.is_to_be_deleted(history.session_id_of(path)):  # it may lie beside a resumed file
            self._launch.folder.discard_too(path, os.path.dirname(history.subagents_folder(path)))

    def start_again(self, conversation: str | None) -> None:
        """After a hang-up. `conversation` is the transcript to go on with, if there has been one."""
        self.read_log()  # its rest, for a caller who has a copy
        self._launch.again(conversation)
        self._take_child()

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
        return self.transcript if self.transcript and history.has_prompt(self.transcript) else None

    @property
    def watched(self) -> tuple[str, ...]:
        """The paths whose changes are news."""
        return tuple(filter(None, (self._status_file.folder if self._status_file.last else None, self.transcript)))

    def read_status(self) -> Status | None:
        launch, box_shown = self._launch, self.keyboard.box_shown
        self.status = self._status_file.read(search=box_shown) or self.status
        if not self.status and (self.transcript or self._is_full) and box_shown:
            # Another process has taken the file, or there is no room for it.
            self.status = Status(None, launch.session_id, None, None)
        if self.status and self.status.pid:
            launch.aftercare.note_process(self.status.pid)
        if self.status and self.status.session_id and self.status.session_id != self._session_id:
            self._session_id = self.status.session_id
            self._note_session(self._session_id)
        return self.status

    def _note_session(self, session_id: str) -> None:
        """A person may begin a conversation, or open one of their own. That one must never be deleted."""
        launch, is_shared = self._launch, self.keyboard.was_shared
        path = history.find(launch.records, session_id, launch.config.cwd) if is_shared else None
        opened = path if path and history.has_conversation(path) else None
        if opened:
            self._past.note_opened(opened)
        if is_shared:  # a command that was typed ahead runs before the answer is written
            self._past.may_exist = True
            self._entered.append((session_id, awake()))
        launch.aftercare.note_session(session_id, is_new=not (is_shared if launch.persists else opened))

    def screen(self) -> inputs.Screen:
        keyboard, status, display = self.keyboard, self.status, self.terminal.display
        box_shown, dialog = keyboard.box_shown, keyboard.dialog
        if self._launch.plan.restores_models:
            self._substitution = self._substitution or screen.substitution_notice(display.rows)
        may_be_strange = not box_shown or (status and status.activity is Activity.WAITING)
        return inputs.Screen(
            box_shown=box_shown,
            dialog=dialogs.as_no_request(dialog) if dialog and status and status.at_own_dialog else dialog,
            mode=keyboard.mode,
            spinner_shown=keyboard.spinner_shown,
            will_resume_by_itself=keyboard.will_resume_by_itself,
            letters=screen.still_parts(display.text) if may_be_strange else "",
            substitution=self._substitution,
        )

    def read_log(self) -> inputs.Logged:
        return inputs.Logged(self._log.read())

    def read_rows(self, is_last_time: bool) -> list[inputs.Transcript | inputs.Recorded]:
        read, session_id = [], self.status.session_id if self.status else self._launch.session_id
        while self._entered and (is_last_time or awake() - self._entered[0][1] > Delay.ROWS_AFTER_LEAVING.seconds):
            read += self._follower.read(self._entered.popleft()[0])
        read += self._follower.read(None if self._entered else session_id)
        if read and not (is_last_time or self.has_exited):  # ours records its cost when it exits
            read = [each for each in read if not isinstance(each.row, rows.CostRecorded)]
        for each in read:
            self.note("transcript", transcript.label(each.row))
        path = self.transcript
        has_subagents = bool(path and os.path.exists(history.subagents_folder(path)))
        return [inputs.Transcript(path, has_subagents, self._follower.moved_to), *read]

    def with_screen(self, error: Exception) -> Exception:
        if not isinstance(error, ScreenError):
            return error
        return ClaudeError(f"{error}{QUOTING}{self.terminal.display.text or '(blank)'}")

    # Housekeeping

    def keep_house(self, state: State, activity: Activity) -> None:
        """Say to other runs whether the transcript is being added to, and keep our prompts out of the history."""
        is_working = not state.ready or state.working or state.has_background_tasks
        if self.transcript or not is_working:
            self._launch.writer_lock.hold(self.transcript if is_working else None)
        self._launch.aftercare.tidy_input_history()
        if not (state.last_turn or self._retirement):
            self._retirement = screen.retirement_notice(self.terminal.display.rows)
            self._warnings += filter(None, [self._retirement])
        self._model_may_have_spoken |= bool(state.turn) or activity is Activity.BUSY
        if self.report.note_activity(activity) or self.report.takes_every_screen:
            self.report.note_screen(self.sight)

    def mend_folder(self) -> int | None:
        """Put back what a cleaner has taken, once it has finished. Gives the bridge's socket, if that is new.

        Our hooks wait a moment for this, and otherwise stop the turn.
        """
        launch, now = self._launch, awake()
        if now - self._folder_checked_at < Delay.FOLDER_CHECK.seconds:
            return None
        damage = (launch.folder.missing(), os.path.exists(launch.plan.socket))
        is_steady, self._damage, self._folder_checked_at = damage == self._damage, damage, now
        if not is_steady or damage == ([], True):  # a whole folder needs no second look
            return None
        launch.folder.restore()
        return None if os.path.exists(launch.plan.socket) else launch.listen().detach()

    def lack_of_room(self) -> str | None:
        code = disks.lack_of_room(path := self.transcript or self._launch.records)
        self._is_full, self._lack = bool(code), code or self._lack
        return code and disks.full_disk(path)

    def warn_of_lost_rows(self) -> None:
        """A lasting session is told at once. Print mode tells at its end."""
        warning = f"Warning: {(self._launch.lost_writes or LostWrites(self._launch.config.dir, self._lack)).message}"
        if self._launch.call.attended and warning not in (*self._warned, *self._warnings):
            self._warnings.append(warning)

    def take_warnings(self) -> list[str]:
        """What print mode would have said on stderr since the last call."""
        said = (screen.plain(line.decode(errors="replace")) for line in self._stderr.lines())
        logged = (warning for warning in self._log.reader.warnings if warning not in self._warned)
        warnings, self._warnings = [*self._warnings, *filter(None, said), *logged], []
        self._warned.update(warnings)
        return [warning for warning in warnings if warning not in self._old_news]

    # The debug report

    def begin_report(self, path: str | None) -> None:
        if path or self.was_renewed:
            self.report = Report(self._launch, time.time() if self.was_renewed else self._launch.began, path or None)
            self.report.transcripts.update(filter(None, [self.transcript]))

    def note(self, source: str, what: str) -> None:
        self.report.note(source, what)

    def note_timeout(self, wait: Wait) -> None:
        if not isinstance(wait, Delay):
            self.note("timeout", wait.name.lower())
            self.report.note_screen(self.sight)

    @property
    def sight(self) -> Sight:
        """A request shows a call that may be in no record yet, and so may a footer, or what a person has opened."""
        keyboard, status, text = self.keyboard, self.status, self.terminal.display.text
        is_at_work = status and not status.at_own_dialog and (not status.activity or status.activity.is_occupied)
        if keyboard.was_shared or is_at_work or screen.box_is_drawn(self.terminal.display.rows):
            return Sight(text, Own.NOTHING)
        if not self._model_may_have_spoken:
            return Sight(text, Own.EVERYTHING)
        is_request = (dialog := keyboard.dialog) and dialog.kind is DialogKind.PERMISSION
        return Sight(text, Own.LAST_SECTION if status and (status.at_own_dialog or not is_request) else Own.NOTHING)

    # Its end

    async def hang_up(self, awaits_hooks: bool) -> None:
        """A hang-up makes it flush its transcript, write its cost and run SessionEnd hooks, sooner than SIGTERM.

        Those hooks can come from anywhere, so it gets their time whenever it has begun to exit.
        """
        child, status = self._launch.child, self._status_file.last
        wrapped = status.pid if status and status.pid != child.pid else None  # our child is a wrapper around it
        was_running = not self.has_exited
        self.terminal.close()

        def is_gone() -> bool:
            return self.has_exited and not (wrapped and exists(wrapped))

        gone = await within(Patience.EXIT, is_gone)
        if not gone and awaits_hooks and self._status_file.is_gone:
            gone = await within(Patience.SESSION_END_HOOKS, is_gone, plus=self._launch.config.ending_s)
        if not (was_running and gone) or (not wrapped and (child.exit_code or 0) < 0):
            child.kill_all()

    def conclude(self, rows_are_missing: bool) -> None:
        """Call this when it has exited, and its files have been read."""
        launch = self._launch
        if launch.persists and ((self.transcript and self._is_full) or rows_are_missing):
            launch.lost_writes = LostWrites(
                launch.config.dir, self._lack
            )  # a disk that is full now has refused its last writes
        if self.was_renewed and self.transcript and not self.conversation:
            launch.folder.discard_too(self.transcript)  # or --continue would find it

    def last_words(self) -> str:
        self._unsaid += self._stderr.rest()
        return screen.plain(self._unsaid[-_LONGEST_QUOTE:].decode(errors="replace"))

    def exit_error(self, when: str, is_starting: bool) -> Exception:
        """Why it has exited unasked."""
        self.terminal.drain()
        code, said = self._launch.child.exit_code or 0, self.last_words()
        if code > 0 and said and is_starting:
            return WordedError(said)  # a refusal, in the words that print mode has too
        self._launch.unasked_exit = code
        how = f"was killed by {signal.Signals(-code).name}" if code < 0 else f"exited with code {code}"
        return ScreenError(f"Claude Code {how} {when}: {said}" if said else f"Claude Code {how} {when}")
