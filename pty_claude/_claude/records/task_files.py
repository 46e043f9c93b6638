"""The files to which running commands write. Until a command is in the background, only its file has its task's id."""

import contextlib
import glob
import os
from collections.abc import Callable, Mapping

from pty_claude._claude.files import entries


class TaskFiles:
    """Those of one Claude Code process, which keeps them by session in its temporary folder."""

    def __init__(self, env: Mapping[str, str], session_id: Callable[[], str | None]) -> None:
        self._roots = {env.get("CLAUDE_CODE_TMPDIR") or env.get("TMPDIR") or "/tmp", "/tmp"}
        self._session_id = session_id
        self._folders: dict[str, list[str]] = {}  # by session. After /clear, an earlier one's can stay in use

    def births(self) -> dict[str, float]:
        """By the id of each command's task, the Unix time at which its file was made.

        Linux has no such time for us, but the time of access is the same until Claude Code first reads the file.
        """
        if (session_id := self._session_id()) and not self._folders.get(session_id):
            patterns = (f"{glob.escape(root)}/claude-{os.getuid()}/*/{session_id}/tasks" for root in self._roots)
            self._folders[session_id] = [folder for pattern in patterns for folder in glob.glob(pattern)]
        found = {}
        for path in (path for folders in self._folders.values() for folder in folders for path in entries(folder)):
            task_id, extension = os.path.splitext(os.path.basename(path))
            with contextlib.suppress(OSError):  # it is removed when its command ends
                if task_id.startswith("b") and extension == ".output":  # a subagent's id starts with an a
                    about = os.stat(path)
                    found[task_id] = getattr(about, "st_birthtime", about.st_atime)
        return found
