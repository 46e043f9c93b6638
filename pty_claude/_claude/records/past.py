"""Tell what a conversation held before Claude Code started from what it has added since.

Old rows come by again: a fork begins with a copy of them, and a compaction repeats some. Their times alone do not give
them away, since the clock may have been ahead when they were written.
"""

import os
from collections.abc import Mapping

from pty_claude._claude.records import history
from pty_claude._claude.records.rows import Row
from pty_claude._system.clock import Moment, timestamp


class Past:
    """What the transcripts held when Claude Code started."""

    def __init__(
        self, start: Moment, resumed: str | None, length: int, subagent_lengths: Mapping[str, int], may_exist: bool
    ) -> None:
        """`may_exist` is also true where nothing is resumed, if a person could open an old conversation."""
        self.resumed, self.may_exist = resumed, may_exist
        self._start, self._length, self._lengths = start, length, dict(subagent_lengths)  # by a file's name
        self._ids = history.row_ids(resumed, length) if resumed else frozenset()

    def length_of(self, transcript: str) -> int:
        """Where the news begins in that file, which may be a subagent's."""
        return self._lengths.get(os.path.basename(transcript), self._length if transcript == self.resumed else 0)

    def note_opened(self, transcript: str) -> None:
        """A person has opened that conversation, which may be younger than our Claude Code. All that it has is past."""
        self._lengths |= {os.path.basename(transcript): os.path.getsize(transcript)}
        self._lengths |= history.subagent_lengths(transcript)

    def has_row(self, row_id: str) -> bool:
        """Whether the resumed transcript had that row at the start."""
        return row_id.encode() in self._ids

    def includes(self, row: Row) -> bool:
        if row.id and self.has_row(row.id):
            return True
        return bool(self.may_exist and row.time and row.time < timestamp(self._start.earliest()))
