"""The hooks module's copies of the main thread's rows, in the form that the transcript would give them.

A copy has a row's id and content. What only the transcript has, such as a reply's id, is null or absent.
"""

import re
from dataclasses import replace
from typing import NamedTuple

from pty_claude._claude.records import rows, transcript
from pty_claude._codec import Json, known
from pty_claude._system.clock import timestamp
from pty_claude._values import ToolResult

_NOTE_ROWS = (rows.Note, rows.CommandReport, rows.Interrupted)  # a note can also echo a command, and open no turn
# The transcript has fields for these, and a copy only the words that the model gets.
_COMMAND = r"Command .{0,200}?background.{0,20}?ID: (\w+)"
_AGENT = r"Async agent launched.*\nagentId: (\w+)"


class RowCopy(NamedTuple):
    """The module's copy of one row."""

    number: int  # among all copies
    request: int  # which of the main thread's it follows
    row: rows.Row  # a reply's lacks all that `ReplyCopy` has


class ReplyCopy(NamedTuple):
    """What is known of a reply only at its end."""

    number: int
    request: int
    usage: Json | None
    stop_reason: str | None


Copy = RowCopy | ReplyCopy


def copy_of(said: Json) -> Copy:
    if "ended" in said:
        usage = said["ended"].get("usage")
        counts = usage and {name: count for name, count in usage.items() if name != "model"}
        return ReplyCopy(said["number"], said["request"], counts, said["ended"].get("stopReason"))
    row = _row(_record(said))
    if said["door"] == "note" and not isinstance(row, _NOTE_ROWS):
        row = _row({"type": "system", "uuid": row.id})
    if isinstance(row, rows.ToolResults):
        row = replace(row, started_command=_started_task(row, _COMMAND), started_agent=_started_task(row, _AGENT))
    return RowCopy(said["number"], said["request"], row)


def _started_task(row: rows.ToolResults, words: str) -> str | None:
    """The id of the background task that the call has left running, found by that pattern in its result."""
    results = (block.text for block in row.message.blocks if isinstance(block, ToolResult))
    return next((found[1] for text in results if (found := re.match(words, text))), None)


def _record(said: Json) -> Json:
    message, origin = said["message"], said["origin"]
    kind, content = message["type"], message["content"]
    record = {"type": kind, "uuid": said["uuid"], "timestamp": timestamp(said["at"] / 1000 + 0.0005)}
    if kind == "system":
        return {**record, "subtype": message.get("name"), "content": "".join(each.get("text", "") for each in content)}
    if kind == "assistant":
        reply = {"id": None, "type": "message", "role": "assistant", "model": origin.get("model"), "content": content}
        is_error = origin.get("model") == transcript.SYNTHETIC
        return {**record, "message": reply, **known(isApiErrorMessage=is_error or None)}
    record |= {"message": {"role": "user", "content": content}, **known(isMeta=message.get("isMeta"))}
    if said["door"] == "prompt" and not message.get("isMeta"):
        record |= {"permissionMode": None} if origin["kind"] == "composer" else {"origin": {"kind": origin["kind"]}}
    return record


def _row(record: Json) -> rows.Row:
    row = transcript.row_of(record)
    assert row
    return row


def completed(block: rows.Reply, index: int, end: ReplyCopy, recorded: rows.Reply | None) -> rows.Row:
    """The block with its reply's usage and stop reason. `recorded` is an earlier block that the transcript has."""
    record = block.message.record
    message = {**record["message"], "stop_reason": end.stop_reason, "usage": end.usage}
    if recorded:
        message["id"] = recorded.message.record["message"]["id"]
    marks = known(isAbortedMidStream=not end.stop_reason or None, isUnmetered=not end.usage or None)
    return _row({**record, "message": message, "apiBlockIndex": index, **marks})


def request_before(block: rows.Reply) -> rows.Row:
    """A row for the request that this block answers. It has no time, since that is not known."""
    return _row({"type": "api-request", "params": {"model": block.message.record["message"]["model"]}})
