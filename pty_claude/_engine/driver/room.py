"""Find out whether a full disk is why the transcript has fallen silent."""

from __future__ import annotations

from pty_claude._claude.launch.launch import Launch
from pty_claude._claude.records.lost_writes import LostWrites
from pty_claude._system.files import disks


class Room:
    """The room on the transcript's disk."""

    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._code: str | None = None  # of the last lack that was found
        self.lack: str | None = None  # in words for an error, as of the last look

    def look(self, transcript: str | None) -> str | None:
        path = transcript or self._launch.records
        code = disks.lack_of_room(path)
        self._code, self.lack = code or self._code, code and disks.full_disk(path)
        return self.lack

    @property
    def lost_writes(self) -> LostWrites:
        return LostWrites(self._launch.config.dir, self._code)
