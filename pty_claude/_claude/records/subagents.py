"""Where a session's subagents keep their transcripts."""

import os
from typing import NamedTuple

from pty_claude._claude.files import entries, read_object
from pty_claude._claude.records.history import subagents_folder
from pty_claude._codec import Json


class Subagent(NamedTuple):
    """A subagent, as the meta file beside its transcript describes it."""

    id: str
    call_id: str | None  # of the tool call that started it, which older releases do not record
    type: str | None = None
    task: str | None = None  # in a few words
    in_background: bool = False


def transcripts(main: str) -> list[str]:
    return [path for path in entries(subagents_folder(main)) if path.endswith(".jsonl")]


def meta_of(path: str) -> Json:
    return read_object(f"{path.removesuffix('.jsonl')}.meta.json")


def writer_of(path: str) -> Subagent | None:
    """The subagent whose transcript that is. None until its meta file has come, which a compaction's never does."""
    meta, agent_id = meta_of(path), os.path.basename(path).removesuffix(".jsonl").removeprefix("agent-")
    call_id, kind, task, shape = map(meta.get, ("toolUseId", "agentType", "description", "requestShape"))
    return Subagent(agent_id, call_id, kind, task, in_background=shape == "background") if meta else None
