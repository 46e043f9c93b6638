"""What each release of Claude Code can do. A release between two that we test counts as the older one."""

from __future__ import annotations

import re

from pty_claude._errors import ClaudeError

TESTED = ("2.1.358", "2.1.240", "2.1.96")


class Release:
    def __init__(self, version_text: str) -> None:
        found = re.search(r"(\d+)\.(\d+)\.(\d+)", version_text)
        if not found:
            raise ClaudeError(f"claude --version printed no version: {version_text.strip()[:200]!r}")
        self.version = found[0]
        number = tuple(map(int, found.groups()))
        self.hooks_modules = self.rewinds = self.flushes_on_hangup = self.joins_text_blocks = number >= (2, 1, 358)
        self.batch_hook = self.quotes_server_arguments = self.keeps_up_with_keys = number >= (2, 1, 240)
        self.reports_status = self.resumes_by_path = self.attaches_from_stdin = number >= (2, 1, 240)
