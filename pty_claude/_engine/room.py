"""Find out whether a full disk is why the transcript has fallen silent, and note what that has cost."""

from __future__ import annotations

from pty_claude._claude.launch.launch import Launch
from pty_claude._claude.records.lost_writes import LostWrites
from pty_claude._system.files import disks

_RECHECK_S = 0.5


class Room:
    """The room on the transcript's disk. Looking costs a write, so it is done only now and then."""

    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._looked_at = float("-inf")
        self._code: str | None = None  # of the last lack that was found
        self.lack: str | None = None  # in words for an error, as of the last look

    def look(self, transcript: str | None, now: float, at_once: bool) -> str | None:
        if at_once or now - self._looked_at > _RECHECK_S:
            path, self._looked_at = transcript or self._launch.records, now
            code = disks.lack_of_room(path)
            self._code, self.lack = code or self._code, code and disks.full_disk(path)
        return self.lack

    @property
    def lost_writes(self) -> LostWrites:
        return LostWrites(self._launch.config.dir, self._code)

    def conclude(self, transcript: str | None, rows_are_missing: bool) -> None:
        """Call this when Claude Code has exited. A disk that is full now has refused its last writes."""
        launch = self._launch
        if launch.persists:
            code = disks.lack_of_room(transcript) if transcript else None
            self._code = code or self._code
            if code or rows_are_missing:
                launch.lost_writes = self.lost_writes
