"""Read a transcript that some other process has written, or still writes."""

import contextlib
from collections.abc import Iterator

from pty_claude._claude.records import rows, transcript
from pty_claude._claude.records.tools import tool_name
from pty_claude._system.files.backwards import mapped
from pty_claude._system.files.lines import Tail
from pty_claude._values import ToolCall


def place_of(path: str, row_id: str) -> int | None:
    """The offset of that row's line."""
    with mapped(path) as data:
        found = data.rfind(b'"uuid":"%b"' % row_id.encode())
        return None if found < 0 else data.rfind(b"\n", 0, found) + 1


def rows_of(path: str, offset: int) -> Iterator[rows.Row]:
    with contextlib.closing(Tail(path, offset)) as tail:
        for line in tail.lines():
            row = transcript.parse(line) if b'"uuid":' in line else None
            # A resume closes an unfinished turn with words that the model never said.
            model = row.message.record["message"].get("model") if type(row) is rows.Answer else None
            if row and model != transcript.SYNTHETIC:
                yield row


def structured_answer(row: rows.Row) -> ToolCall | None:
    """The call by which a run with a schema gives its answer. No reply follows once that is accepted."""
    calls = (block for block in row.message.blocks if isinstance(block, ToolCall))
    return next((call for call in calls if tool_name(call.name) == "StructuredOutput"), None)
