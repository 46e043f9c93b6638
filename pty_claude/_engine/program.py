"""The running Claude Code as a whole: its terminal, its files, and the end of its process."""

from __future__ import annotations

import os
import signal
from collections.abc import Callable

from pty_claude._claude import screen, subagents
from pty_claude._claude.launch import Launch
from pty_claude._claude.status import Activity, Status, StatusFile
from pty_claude._engine.follower import Follower
from pty_claude._engine.keyboard import Keyboard
from pty_claude._engine.observations import Recorded
from pty_claude._errors import WordedError
from pty_claude._system.conditions import Conditions
from pty_claude._system.run_folder import exists, try_lock
from pty_claude._system.terminal import Terminal

_PAINTING_S = 0.1
_LONGEST_QUOTE = 8000


class Program:
    def __init__(self, launch: Launch, conditions: Conditions, on_output: Callable[[bytes], None]) -> None:
        self._launch, self._conditions, self._on_output = launch, conditions, on_output
        self._take_child()

    def _take_child(self) -> None:
        launch, config = self._launch, self._launch.config
        self.terminal = Terminal(launch.child, self._on_output)
        self.keyboard = Keyboard(self.terminal, config, launch.folder, launch.capabilities, self._conditions)
        self._status = StatusFile(config.dir, launch.child.pid, launch.began)
        resumed = {launch.resumed: launch.resumed_length} if launch.resumed else {}
        may_copy = bool(launch.resumed or launch.call.attended)
        self._follower = Follower(config.dir, config.cwd, launch.began, resumed, may_copy, self._claim)

    def _claim(self, transcript: str) -> None:
        try_lock(transcript)  # held until we exit, so that another run forks it
        if not self._launch.persists:
            self._launch.folder.discard_too(transcript, os.path.dirname(subagents.folder(transcript)))

    def start_again(self, avoid: str) -> bool:
        """After a hang-up. False if that was tried already."""
        again = self._launch.again(avoid)
        if again:
            self._take_child()
        return again

    # What it shows

    @property
    def has_exited(self) -> bool:
        return self._launch.child.poll() is not None

    @property
    def has_transcript(self) -> bool:
        return bool(self._follower.path)

    @property
    def has_subagents(self) -> bool:
        return bool(self._follower.path and os.path.exists(subagents.folder(self._follower.path)))

    @property
    def watched(self) -> tuple[str, ...]:
        """The paths whose changes are news."""
        return tuple(filter(None, (self._status.folder if self._status.last else None, self._follower.path)))

    def read_status(self) -> Status | None:
        status = self._status.read(search=self.keyboard.box_shown)
        if status:
            self._launch.capabilities.saw_status(status)
        return status

    def activity(self, in_turn: bool, now: float) -> Activity:
        """From the status file. Where that does not say, or says something new to us, the screen must."""
        if not self._status.last:
            return Activity.STARTING
        if self._status.last.activity:
            return self._status.last.activity
        if self.keyboard.dialog:
            return Activity.WAITING
        painting = in_turn and now - self.terminal.painted_at < _PAINTING_S
        return Activity.BUSY if painting or screen.looks_busy(self.terminal.display.rows) else Activity.IDLE

    def read_rows(self, now: float, last_time: bool) -> list[Recorded]:
        return self._follower.read(self._status.last.session_id if self._status.last else None, now, last_time)

    # Its end

    async def hang_up(self, patience: float) -> None:
        """A hang-up makes it flush its transcript, write its cost and run SessionEnd hooks, sooner than SIGTERM."""
        child, status = self._launch.child, self._status.last
        wrapped = status.pid if status and status.pid != child.pid else None  # our child is a wrapper around it
        was_running = not self.has_exited
        self.terminal.close()
        gone = await self._conditions.within(patience, lambda: self.has_exited and not (wrapped and exists(wrapped)))
        if not (was_running and gone) or (not wrapped and (child.exit_code or 0) < 0):
            child.kill_all()

    def stderr(self) -> str:
        with open(self._launch.stderr, errors="replace") as file:
            return file.read()

    def exit_error(self, when: str, may_refuse: bool) -> Exception:
        """Why it has exited unasked. `may_refuse` says that it had not yet started on any work."""
        self.terminal.drain()
        code, said = self._launch.child.exit_code or 0, screen.plain(self.stderr()[-_LONGEST_QUOTE:])
        if code > 0 and said and may_refuse:
            return WordedError(said)  # in the words that print mode has too
        how = f"was killed by {signal.Signals(-code).name}" if code < 0 else f"exited with code {code}"
        return self.keyboard.error(f"Claude Code {how} {when}: {said}" if said else f"Claude Code {how} {when}")
