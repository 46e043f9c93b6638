"""What the installed Claude Code can do. A release between two that we test counts as the older one."""

from __future__ import annotations

import re

from pty_claude._errors import ClaudeError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pty_claude._claude.status import Status

TESTED = ("2.1.358", "2.1.240", "2.1.96")


class Capabilities:
    def __init__(self) -> None:
        self.version: str | None = None
        self.reports_activity = True
        self.module_runs = False
        self._take((0, 0, 0))

    def _take(self, number: tuple[int, ...]) -> None:
        self.hooks_module = self.rewinds = self.flushes_on_hangup = self.joins_text_blocks = number >= (2, 1, 358)
        self.batch_hook = self.quotes_server_arguments = self.keeps_up_with_keys = number >= (2, 1, 240)
        self.names_new_sessions = self.resumes_by_path = self.attaches_from_stdin = number >= (2, 1, 240)

    def saw_version(self, text: str) -> None:
        found = re.search(r"(\d+)\.(\d+)\.(\d+)", text)
        if not found:
            raise ClaudeError(f"claude --version printed no version: {text.strip()[:200]!r}")
        self.version = found[0]
        self._take(tuple(map(int, found.groups())))

    def saw_status(self, status: Status) -> None:
        if status.version and status.version != self.version:
            self.saw_version(status.version)
        self.reports_activity = bool(status.version)

    def saw_module(self, runs: bool) -> None:
        self.module_runs = runs
