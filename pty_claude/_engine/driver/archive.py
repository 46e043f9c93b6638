"""The transcripts as a caller has them afterwards: under its own ids for its messages, and copied to it if it asks.

Interactive Claude Code chooses a prompt's id itself. Rows that it writes later name that id, so the file can be given
the caller's only once it has exited, which is `aftercare`'s job.
"""

import contextlib
import os
from collections.abc import Callable
from dataclasses import dataclass, field

from pty_claude._claude.cli.call import is_uuid
from pty_claude._claude.cli.prompt import Prompt
from pty_claude._claude.records import history, subagents
from pty_claude._codec import Json, loads
from pty_claude._events import Event, PromptJoined, Stored, TurnStarted
from pty_claude._system.files.lines import Tail


@dataclass
class _Transcript:
    start: int  # of what this run has added
    names: dict[str, str] = field(default_factory=dict)  # the caller's, by Claude Code's


class Archive:
    def __init__(
        self, resumed: str | None, resumed_length: int, mirrors: bool, rename: Callable[[str, str, str], None]
    ) -> None:
        """`rename` takes a transcript, a row's id, and the id that it is to have."""
        self._mirrors, self._rename = mirrors, rename
        self._transcripts = {resumed: _Transcript(resumed_length)} if resumed else {}
        self._rows: dict[str, str] = {}  # by any name that the caller has given
        self._tails: dict[str, Tail] = {}
        self._metas: dict[str, Json] = {}
        for path in subagents.transcripts(resumed) if resumed and mirrors else ():
            self._tails[path], self._metas[path] = Tail(path, os.path.getsize(path), False), subagents.meta_of(path)

    def _of(self, path: str) -> _Transcript:
        return self._transcripts.setdefault(path, _Transcript(0))

    def name_prompt(self, event: Event, prompt: Prompt | None, path: str | None) -> None:
        """If the event records that prompt, have its row stored under the caller's own id."""
        told = event.turn if isinstance(event, TurnStarted) else event if isinstance(event, PromptJoined) else None
        if told and told.row_id and path and prompt and prompt.names and told.ticket is prompt.ticket:
            self._name(path, told.row_id, prompt.names)

    def _name(self, path: str, row_id: str, names: list[str]) -> None:
        """Several messages can make one row. As in print mode, it keeps the last one's name."""
        last = names[-1]
        with contextlib.suppress(FileNotFoundError):  # Claude Code moves the file when it enters a worktree
            if is_uuid(last) and last not in self._rows and not history.holds_row(path, os.path.getsize(path), last):
                self._of(path).names[row_id] = last
                self._rename(path, row_id, last)
        self._rows.update(dict.fromkeys(names, row_id))

    def row_named(self, name: str) -> str:
        return self._rows.get(name, name)

    def news(self, main: str | None) -> list[Stored]:
        """Every prompt in the transcript must have been named by now."""
        if not (main and self._mirrors):
            return []
        transcript, stored = self._of(main), []
        for path in (main, *subagents.transcripts(main)):
            tail = self._tails.setdefault(path, Tail(path, transcript.start if path == main else 0, stays_open=False))
            records = []
            if path != main and (meta := subagents.meta_of(path)) and meta != self._metas.get(path):
                self._metas[path] = meta
                records.append({"type": "agent_metadata", **meta})
            for line in tail.lines():
                with contextlib.suppress(ValueError):  # the end of a line that a killed run left unfinished
                    records.append(loads(history.renamed(line, transcript.names)))
            if records:
                stored.append(Stored(path, records))
        return stored
