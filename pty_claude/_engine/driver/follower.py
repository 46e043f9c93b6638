"""Follow the transcripts that our own Claude Code writes: the session's, and its subagents'."""

import heapq
import os
from collections.abc import Callable, Iterator

from pty_claude._claude.records import history, rows, subagents, transcript
from pty_claude._claude.records.past import Past
from pty_claude._engine.core.inputs import Recorded
from pty_claude._system.files.cut_tail import CutTail
from pty_claude._system.files.lines import Tail
from pty_claude._values import ToolCall


def _is_inherited(row: rows.Row, writer: subagents.Subagent) -> bool:
    """A fork's transcript opens with a copy of the call that started it, and a result for that call."""
    ids = (block.id if isinstance(block, ToolCall) else getattr(block, "call_id", "") for block in row.message.blocks)
    return writer.call_id in ids


class Follower:
    def __init__(self, config_dir: str, cwd: str, past: Past, on_new: Callable[[str], None]) -> None:
        """`on_new` is told of any transcript but the one that is resumed."""
        self._config_dir, self._cwd, self._past, self._on_new = config_dir, cwd, past, on_new
        self._tail: Tail | None = None
        self._is_in_a_copy = False  # of an earlier conversation, with which a fork begins
        self._subagents: dict[str, tuple[subagents.Subagent, Tail]] = {}  # by path
        self.path: str | None = None  # at which it was found
        self.moved_to: str | None = None  # with the session, into a worktree or out of one

    def read(self, session_id: str | None) -> list[Recorded]:
        """The new rows. Those of different files are in the order of their times."""
        main = self._read_main()
        if session_id and self._open(session_id):  # /clear starts a new transcript
            main += self._read_main()
        if self.path and any(isinstance(each.row, rows.WorktreeNoted) for each in main):
            is_there = os.path.isfile(self.path)
            self.moved_to = None if is_there else history.find(self._config_dir, history.session_id_of(self.path))
        return list(heapq.merge(main, *self._read_subagents(), key=lambda each: each.time))

    def _open(self, session_id: str) -> bool:
        if self.path and history.session_id_of(self.path) == session_id:
            return False
        # A session that is resumed by its path goes on in that folder.
        resumed = self._past.resumed
        path: str | None = os.path.join(os.path.dirname(resumed), f"{session_id}.jsonl") if resumed else None
        if not (path and os.path.isfile(path)):
            path = history.find(self._config_dir, session_id, self._cwd)
        if not path:
            return False
        if self._tail:
            self._tail.close()
        self.path, self.moved_to, self._tail = path, None, CutTail(path, self._past.length_of(path))
        self._is_in_a_copy = path != resumed and self._past.may_exist
        if path != resumed:
            self._on_new(path)
        return True

    def _read_main(self) -> list[Recorded]:
        if not self._tail:
            return []
        self._tail.follow_replacement()  # another run that had this session rewrites it as it ends
        read: list[Recorded] = []
        for row in self._new_rows(self._tail):
            self._is_in_a_copy = self._is_in_a_copy and not row.time  # the first new row that has a time ends it
            follows_history = self.path == self._past.resumed and self._past.has_row(transcript.forebear(row) or "")
            if not self._is_in_a_copy:
                read.append(Recorded(row, None, row.time or (read[-1].time if read else ""), follows_history))
        return read

    def _new_rows(self, tail: Tail) -> Iterator[rows.Row]:
        return (row for row in map(transcript.parse, tail.lines()) if row and not self._past.includes(row))

    def _read_subagents(self) -> Iterator[list[Recorded]]:
        for path in subagents.transcripts(self.path) if self.path else ():
            if path not in self._subagents and (writer := subagents.writer_of(path)):
                self._subagents[path] = writer, Tail(path, self._past.length_of(path), stays_open=False)
            if path in self._subagents:
                writer, tail = self._subagents[path]
                said = filter(transcript.is_said, self._new_rows(tail))
                yield [Recorded(row, writer, row.time or "") for row in said if not _is_inherited(row, writer)]
