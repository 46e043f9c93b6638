"""Follow the transcripts that our own Claude Code writes: the session's, and its subagents'."""

from __future__ import annotations

import heapq
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from pty_claude._claude.records import history, rows, subagents, transcript
from pty_claude._claude.records.past import Past
from pty_claude._engine.observations import Recorded
from pty_claude._system.files.lines import Tail

_SUBAGENT_LAG_S = 0.5

Timed = tuple[str, Recorded]  # a row that has no time of its own has that of the row before it


def _time(timed: Timed) -> str:
    return timed[0]


@dataclass
class _SubagentFile:
    subagent: subagents.Subagent
    tail: Tail
    has_answered: bool = False


class _PromptFirst:
    """Some releases can write a quick first reply before the prompt that it answers. This puts them back in order."""

    def __init__(self) -> None:
        self._early: list[Timed] = []
        self._over = False

    def ordered(self, written: list[Timed]) -> list[Timed]:
        ready: list[Timed] = []
        for n, timed in enumerate(written):
            row = timed[1].row
            self._over = self._over or isinstance(row, (*rows.OPENERS, rows.Summary))
            if self._over:
                early, self._early = self._early, []
                return ready + (sorted(early + written[n:], key=_time) if early else written[n:])
            (self._early if self._early or isinstance(row, rows.Reply) else ready).append(timed)
        return ready


class Follower:
    def __init__(self, config_dir: str, cwd: str, past: Past, on_new: Callable[[str], None]) -> None:
        """`on_new` is told of any transcript but the one that is resumed."""
        self._config_dir, self._cwd, self._past, self._on_new = config_dir, cwd, past, on_new
        self._tail: Tail | None = None
        self._in_copy = False
        self._order = _PromptFirst()
        self._subagents: dict[str, _SubagentFile] = {}  # by path
        self._held: list[Timed] = []
        self._held_until: float | None = None
        self.path: str | None = None

    def read(self, session_id: str | None, now: float, last_time: bool = False) -> list[Recorded]:
        """The new rows, in the order in which they happened."""
        main = self._held + self._read_main()
        if session_id and self._open(session_id):  # /clear starts a new transcript
            main += self._read_main()
        if not self.path:
            return []
        merged = list(heapq.merge(main, *self._read_subagents(self.path), key=_time))
        # Each file is flushed on its own, so a subagent's result can reach us before its last steps do.
        is_early = any(self._is_early(recorded) for _, recorded in main)
        self._held_until = (self._held_until or now + _SUBAGENT_LAG_S) if is_early else None
        waits = not last_time and self._held_until is not None and now < self._held_until
        self._held = merged if waits else []
        return [] if waits else [recorded for _, recorded in merged]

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
        is_new = path != resumed
        self.path, self._tail = path, Tail(path, self._past.length_of(path))
        self._order, self._in_copy = _PromptFirst(), is_new and self._past.may_exist
        if is_new:
            self._on_new(path)
        return True

    def _read_main(self) -> list[Timed]:
        written: list[Timed] = []
        if self._tail:
            self._tail.follow_replacement()  # another run that had this session rewrites it as it ends
        for row in self._new_rows(self._tail) if self._tail else ():
            self._in_copy = self._in_copy and not row.time  # the first new row that has a time ends the copy
            if not self._in_copy:
                written.append((row.time or (_time(written[-1]) if written else ""), Recorded(row)))
        return self._order.ordered(written)

    def _new_rows(self, tail: Tail) -> Iterator[rows.Row]:
        return (row for row in map(transcript.parse, tail.lines()) if row and not self._past.includes(row))

    def _read_subagents(self, main: str) -> Iterator[list[Timed]]:
        for path in subagents.transcripts(main):
            if path not in self._subagents:
                if not (subagent := subagents.writer_of(path)):
                    continue
                tail = Tail(path, self._past.length_of(path), stays_open=False)
                self._subagents[path] = _SubagentFile(subagent, tail)
            file = self._subagents[path]
            if said := list(filter(transcript.is_said, self._new_rows(file.tail))):
                file.has_answered = isinstance(said[-1], rows.Answer | rows.ApiError)
                yield [(row.time or "", Recorded(row, file.subagent)) for row in said]

    def _is_early(self, recorded: Recorded) -> bool:
        row = recorded.row
        if recorded.subagent or not (isinstance(row, rows.ToolResults) and row.finished_agent):
            return False
        files = (file for file in self._subagents.values() if file.subagent.id == row.finished_agent)
        return not any(file.has_answered for file in files)
