"""Tell the events of a transcript that we did not see being written."""

from __future__ import annotations

from collections.abc import Iterator

from pty_claude._claude import transcript
from pty_claude._claude.capabilities import Capabilities
from pty_claude._claude.reply_ids import ReplyIds
from pty_claude._engine import observations as seen
from pty_claude._engine.turns import Turns
from pty_claude._events import Event


def replay(path: str) -> Iterator[tuple[Event, str | None]]:
    """The events of a stored transcript, each with its time."""
    capabilities = Capabilities()
    turns, reply_ids, at = Turns(capabilities), ReplyIds(), None
    for row in transcript.stored(path):
        at = row.time or at
        capabilities.saw_row(row)
        yield from ((event, at) for event in turns.observe(seen.Recorded(reply_ids.numbered(row)), 0))
    yield from ((event, at) for event in turns.observe(seen.Exited(), 0))
