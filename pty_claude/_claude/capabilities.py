"""What this Claude Code can do: at first what its release was measured to do, and then what it has shown."""

from __future__ import annotations

import re

from pty_claude._claude import releases
from pty_claude._errors import ClaudeError, UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pty_claude._claude.records.rows import Row
    from pty_claude._claude.records.status import Status


def number_of(text: str) -> tuple[int, ...]:
    """The first x.y.z in the text, in a form that sorts. Empty if there is none."""
    found = re.search(r"(\d+)\.(\d+)\.(\d+)", text)
    return tuple(map(int, found.groups())) if found else ()


class Capabilities:
    """One flag for each ability. All are false until the release is known, and only the `saw_` methods change them."""

    # From the table of releases. docs/reference/releases.md says what each is worth to a user.
    names_new_sessions: bool  # in its status file, after /clear
    inherits_mode: bool  # a flag names the permission mode for when nothing else does
    names_ignored_variables: bool  # in its debug log, those that a project may not set
    resumes_by_path: bool
    marks_denials: bool  # in its transcript, also those by a hook
    records_cost: bool
    flushes_on_hangup: bool  # as soon as it is idle, a hang-up writes out the whole turn
    joins_text_blocks: bool  # its print mode's answer is all of the last reply's text, and not the last block
    offers_forks: bool  # its print mode offers the agent `fork` by default
    records_requests: bool  # as they are sent, with the tools that they offer
    hooks_module: bool  # ours loads, unless something switches it off
    module_calls_servers: bool  # the module can call a tool of any MCP server
    module_awaits_servers: bool  # the module can wait for an MCP server to connect
    tool_can_end_turn: bool  # through the module
    module_keeps_out_monitors: bool  # the module can keep other plugins' monitors from starting
    module_hides_tools: bool  # the module can hide a tool from the model in the middle of a conversation

    def __init__(self) -> None:
        self.version: str | None = None
        self._shown: dict[str, bool] = {}
        self._update()

    @classmethod
    def of(cls, version: str) -> Capabilities:
        """Those of the release whose `claude --version` printed that. Raises if it is too old."""
        capabilities = cls()
        capabilities.saw_version(version)
        return capabilities

    def _update(self) -> None:
        number = number_of(self.version or "")
        for ability, first in releases.FIRST.items():
            setattr(self, ability, self._shown.get(ability, number >= number_of(first)))

    def _saw_release(self, text: str | None) -> None:
        if text != self.version and (number := number_of(text or "")):
            self.version = ".".join(map(str, number))
            self._update()

    def saw_version(self, text: str) -> None:
        """Take the release from the output of `claude --version`. Raises if it is too old."""
        if not number_of(text):
            raise ClaudeError(f"claude --version printed no version: {text.strip()[:200]!r}")
        self._saw_release(text)
        if number_of(text) < number_of(releases.OLDEST):
            raise UsageError(
                f"Claude Code {self.version} is too old: pty-claude needs {releases.OLDEST} or later. "
                "Run `claude update`"
            )

    def saw_status(self, status: Status) -> None:
        self._saw_release(status.version)

    def saw_row(self, row: Row) -> None:
        from pty_claude._claude.records import rows  # too slow to import before Claude Code is spawned

        self._saw_release(row.version)
        if isinstance(row, rows.RequestSent):
            self.records_requests = self._shown["records_requests"] = True
        elif isinstance(row, rows.Reply) and row.usage is not None and "records_requests" not in self._shown:
            self.records_requests = self._shown["records_requests"] = False
