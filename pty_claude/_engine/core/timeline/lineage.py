"""Tell our rows from those of another Claude Code that writes to the same transcript.

A row is ours if it descends from a prompt of ours. Another writer's branch shows where it leaves ours: at a prompt that
we did not send, or at the repair of a turn that it took for abandoned.
"""

from pty_claude._claude.cli.prompt import Prompt
from pty_claude._claude.records import rows, transcript
from pty_claude._engine.core.inputs import Recorded


class Lineage:
    """Give it each row of the main thread once, in their order."""

    def __init__(self) -> None:
        self._ours: set[str] = set()
        self._theirs: set[str] = set()
        self._earlier: set[str] = set()  # than our first prompt
        self._found: Prompt | None = None  # the last of ours
        self._compacted = False  # since the last reply, so that the chain may go on from any row that was kept

    def owns(self, recorded: Recorded, sent: Prompt | None, person_types: bool) -> bool:
        """`sent` is our prompt, if one is on its way. `person_types` says that somebody else has had our keys."""
        row = recorded.row
        follows_older_row = recorded.follows_history or transcript.forebear(row) in self._earlier
        awaited = None if sent is self._found else sent
        if awaited and self._records(awaited, row):
            self._found, ours = awaited, True
        elif transcript.is_entered(row):
            ours = not transcript.is_from_print_mode(row) and (person_types or self._repeats_command(row))
        else:
            ours = self._descends(row, follows_older_row)
        if ours and isinstance(row, rows.Compacted | rows.Reply):
            self._compacted = isinstance(row, rows.Compacted)
        if row.id and not ours:
            self._theirs.add(row.id)
        elif row.id and (self._ours or isinstance(row, rows.OPENERS)):
            self._ours.add(row.id)
        elif row.id and (not row.parent or follows_older_row):  # else it has overtaken our prompt
            self._earlier.add(row.id)
        return ours

    def is_unlike(self, sent: Prompt | None, row: rows.Row) -> bool:
        """Whether it is a typed prompt with other words, where we await the record of ours."""
        is_typed = transcript.is_entered(row) and not transcript.is_from_print_mode(row)
        return bool(sent and sent is not self._found and is_typed and not self._records(sent, row))

    def _records(self, prompt: Prompt, row: rows.Row) -> bool:
        if not isinstance(row, rows.Prompted | rows.CommandTyped):
            return False
        if transcript.is_from_print_mode(row) or transcript.is_unprompted(row):
            return False
        return bool(prompt.command and isinstance(row, rows.CommandTyped)) or prompt.opens(row.text)

    def _repeats_command(self, row: rows.Row) -> bool:
        """Some releases record a command twice, and a command may enter a prompt of its own."""
        return bool(self._found and self._found.command) and transcript.forebear(row) in self._ours

    def _descends(self, row: rows.Row, follows_older_row: bool) -> bool:
        parent = transcript.forebear(row)
        if parent in self._theirs:
            return False
        if not self._ours:
            return True  # our own resume may repair a turn too
        if transcript.is_repair(row):
            return False
        if parent is None or parent in self._ours or self._compacted:
            return True
        return not follows_older_row  # else it is a row that will be written late
