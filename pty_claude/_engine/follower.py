"""Follow the files that our own Claude Code writes: its status, its transcript, and its subagents'."""

from __future__ import annotations

import contextlib
import heapq
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass

from pty_claude._claude import history, transcript
from pty_claude._claude.config import read_object
from pty_claude._claude.launch import Launch
from pty_claude._codec import Json, loads
from pty_claude._system.clock import timestamp
from pty_claude._system.lines import Tail
from pty_claude._system.run_folder import try_lock

_SUBAGENT_LAG_S = 0.5


@dataclass(frozen=True)
class Entry:
    stamp: str
    record: Json
    agent: Json | None = None  # the subagent's meta file


@dataclass
class _Subagent:
    tail: Tail
    meta: Json
    has_answered: bool = False


class Opening:
    """2.1.240 can write a quick first reply before the prompt that it answers. This puts them back in order."""

    def __init__(self) -> None:
        self._early: list[Entry] = []
        self._over = False

    def ordered(self, entries: list[Entry]) -> list[Entry]:
        ready: list[Entry] = []
        for n, entry in enumerate(entries):
            record = entry.record
            self._over = self._over or (record["type"] == "user" and transcript.kind_of(record) != "tool_result")
            if self._over:
                early, self._early = self._early, []
                return ready + (sorted(early + entries[n:], key=lambda each: each.stamp) if early else entries[n:])
            (self._early if self._early or record["type"] == "assistant" else ready).append(entry)
        return ready


class Follower:
    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._statuses = os.path.join(launch.config.dir, "sessions")
        self._status_file = os.path.join(self._statuses, f"{launch.child.pid}.json")
        self._since = timestamp(launch.began)
        self._tail: Tail | None = None
        self._copied = False  # a fork's transcript starts with a copy of the history
        self._opening = Opening()
        self._subagents: dict[str, _Subagent] = {}
        self._held: list[Entry] = []
        self._held_until: float | None = None
        self.status: Json = {}
        self.path: str | None = None

    @property
    def watched(self) -> tuple[str, ...]:
        return (self._statuses,) * bool(self.status) + ((self.path,) if self.path else ())

    @property
    def subagent_folder(self) -> str:
        return f"{(self.path or '').removesuffix('.jsonl')}/subagents"

    def read_status(self, search: bool) -> None:
        """`search` also looks for a claude that a wrapper started, whose pid is not our child's."""
        found = read_object(self._status_file)  # empty while it is being rewritten
        if found.get("startedAt", 0) >= self._launch.began * 1000 - 1:
            self.status = found
        elif search and not self.status:
            for name in _names(self._statuses, ".json"):
                with contextlib.suppress(OSError, ValueError):
                    if os.getsid(int(name.removesuffix(".json"))) == self._launch.child.pid:
                        self._status_file = os.path.join(self._statuses, name)

    def read(self, last_time: bool = False) -> list[Entry]:
        """The new records, in the order in which they happened."""
        entries = self._held + self._read_main()
        if self._open():  # /clear starts a new transcript
            entries += self._read_main()
        if not self.path:
            return []
        merged = list(heapq.merge(entries, *self._read_subagents(), key=lambda entry: entry.stamp))
        # Each file is flushed on its own, so a subagent's result can reach us before its last steps do.
        self._held_until = (
            (self._held_until or time.monotonic() + _SUBAGENT_LAG_S) if any(map(self._is_early, entries)) else None
        )
        waits = not last_time and self._held_until is not None and time.monotonic() < self._held_until
        self._held = merged if waits else []
        return [] if waits else merged

    def _open(self) -> bool:
        session_id, launch = self.status.get("sessionId"), self._launch
        if not session_id or (self.path and history.session_id_of(self.path) == session_id):
            return False
        path = history.find(launch.config.dir, session_id, launch.config.cwd)
        if not path:
            return False
        if self._tail:
            self._tail.close()
        self.path, appended = path, path == launch.resumed
        self._tail = Tail(path, launch.resumed_length if appended else 0)
        self._opening = Opening()
        self._copied = not appended and bool(launch.resumed or launch.call.attended)
        if not appended:
            try_lock(path)  # held until we exit; see Launch
            if not launch.persists:
                launch.folder.discard_too(path, path.removesuffix(".jsonl"))
        return True

    def _read_main(self) -> list[Entry]:
        entries: list[Entry] = []
        for line in self._tail.lines() if self._tail else ():
            self._copied = self._copied and transcript.stamp_of(line).decode(errors="replace") < self._since
            if not self._copied and (record := self._parse(line)):
                entries.append(Entry(record.get("timestamp") or (entries[-1].stamp if entries else ""), record))
        return self._opening.ordered(entries)

    def _parse(self, line: bytes) -> Json | None:
        if transcript.is_bulk(line):
            return None
        try:
            record = loads(line)
        except ValueError:
            return None  # the end of a line that a killed run left unfinished
        # Compaction writes some old records again.
        return record if transcript.is_wanted(record) and record.get("timestamp", self._since) >= self._since else None

    def _read_subagents(self) -> Iterator[list[Entry]]:
        for name in _names(self.subagent_folder, ".jsonl"):
            path = os.path.join(self.subagent_folder, name)
            stem, agent_id = path.removesuffix(".jsonl"), name.removeprefix("agent-").removesuffix(".jsonl")
            if agent_id not in self._subagents:
                # The meta file may come a moment later. Compaction runs as a subagent too, and never has one.
                meta = os.path.getmtime(path) >= self._launch.began and read_object(f"{stem}.meta.json")
                if not meta:
                    continue
                self._subagents[agent_id] = _Subagent(Tail(path), meta)
            agent = self._subagents[agent_id]
            records = [r for r in map(self._parse, agent.tail.lines()) if r and r["type"] in ("user", "assistant")]
            if records:
                records.sort(key=lambda record: record.get("timestamp", ""))  # 2.1.96 can write the task second
                agent.has_answered = transcript.is_answer(records[-1])
                yield [Entry(record.get("timestamp", ""), record, agent.meta) for record in records]

    def _is_early(self, entry: Entry) -> bool:
        outcome = transcript.outcome(entry.record)
        if entry.agent is not None or outcome.get("status") != "completed" or "agentId" not in outcome:
            return False
        agent = self._subagents.get(outcome["agentId"])
        return not (agent and agent.has_answered)


def _names(folder: str, ending: str) -> list[str]:
    try:
        return [name for name in os.listdir(folder) if name.endswith(ending)]
    except OSError:
        return []
