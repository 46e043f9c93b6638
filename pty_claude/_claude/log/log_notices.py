"""The events of print mode that only the debug log has: retries, hooks, long commands and a compaction's start."""

import contextlib
import json
import re
import uuid
from collections.abc import Callable

from pty_claude._claude.log.long_commands import LongCommands
from pty_claude._codec import Json
from pty_claude._events import Notice

_OF_INTEREST = re.compile(rb'"?(?:Hooks?:? |API error |Stream |\[engine\] yield system/api_error|Getting matching)')
_FAILED = re.compile(r"API error \(attempt (\d+)/(\d+)\): (\d{3}\b)?")
_STREAM_FAILED = re.compile(r"Stream [^—]*— retrying streaming \((\d+)/(\d+)\)")
_HOOK_ENDED = re.compile(
    r"Hooks: (\S+) \[(.*)\] (?:finished with status (-?\d+)|timed out|cancelled|aborted)", re.DOTALL
)
_HOOK_SAID = re.compile(r"Hook (\S+) \(\w+\) (success|error|cancelled):[^\n]*\n?(.*)", re.DOTALL)
_BOTH_STREAMS = re.compile(r"(?:stdout:\n(.*?))?(?:\n?stderr:\n(.*))?", re.DOTALL)
_ERRORS = {401: "authentication_failed", 403: "authentication_failed", 429: "rate_limit", 529: "overloaded"}
COMPACTING = Notice("status", {"status": "compacting"})
ALWAYS_TOLD = ("SessionStart", "Setup")  # the hooks that print mode tells of unasked


def text_of(entry: bytes) -> str:
    """What follows the time and the level on a line of the log."""
    text = entry.decode(errors="replace")
    with contextlib.suppress(ValueError):
        return str(json.loads(text))  # one with several lines is quoted
    return text


class LogNotices:
    """Give it the lines of one log in their order."""

    def __init__(self, our_folder: str, task_files: Callable[[], dict[str, float]] = dict) -> None:
        """A command that names `our_folder` is a hook of ours."""
        self._our_folder = our_folder
        self.commands = LongCommands(task_files)
        self._failure: Json | None = None
        self._hook: Json = {}  # the last that ended. Its output is on one of the next lines

    def told_by(self, time: str, line: bytes) -> list[Notice]:
        """`line` is without its time and level."""
        if not _OF_INTEREST.match(line):
            return self.commands.told_by(time, line)
        text = text_of(line)
        if found := _FAILED.match(text):
            self._failure = _retry(int(found[1]), int(found[2]), int(found[3]) if found[3] else None)
        elif found := _STREAM_FAILED.match(text):
            self._failure = _retry(int(found[1]), int(found[2]) + 1, None)
        elif text.startswith("[engine]") and self._failure:  # a failure that is final gets no such line
            retry, self._failure = self._failure, None
            return [Notice("api_retry", retry)]
        elif text.startswith("Getting matching hook commands for PreCompact"):
            return [COMPACTING]
        elif found := _HOOK_ENDED.match(text):
            about = {"hook_id": str(uuid.uuid4()), "hook_name": found[1], "hook_event": found[1].partition(":")[0]}
            self._hook = {**about, "output": "", "stdout": "", "stderr": "", **_outcome(found[3])}
            ours = self._our_folder in found[2]
            return [] if ours else [Notice("hook_started", about), Notice("hook_response", self._hook)]
        elif (found := _HOOK_SAID.match(text)) and found[1] == self._hook.get("hook_name"):
            labelled = _BOTH_STREAMS.fullmatch(found[3])
            stdout, stderr = labelled.groups("") if labelled else (found[3], "")
            self._hook.update(stdout=stdout, stderr=stderr, output="\n".join(filter(None, (stdout, stderr))))
            self._hook = {}
        return []


def _retry(attempt: int, attempts: int, status: int | None) -> Json:
    error = _ERRORS.get(status or 0, "server_error" if (status or 0) >= 408 else "unknown")
    counts = {"attempt": attempt, "max_retries": attempts - 1}
    return {**counts, "retry_delay_ms": None, "error_status": status, "error": error}


def _outcome(status: str | None) -> Json:
    if status is None:
        return {"outcome": "cancelled"}
    return {"exit_code": int(status), "outcome": "error" if int(status) else "success"}
