"""What the debug log tells of the user's own hooks."""

from __future__ import annotations

import contextlib
import json
import re
from enum import Enum

from pty_claude._claude.files import as_object, parse_object

_STARTED_SESSION = re.compile(
    rb'\S+ \[DEBUG\] ("Hook SessionStart:\w+ \(SessionStart\) success:.*initialUserMessage.*)'
)
# Older releases do not quote: the output follows on lines of its own, until the next entry.
_STARTED_SESSION_UNQUOTED = re.compile(rb"\S+ \[DEBUG\] Hook SessionStart:\w+ \(SessionStart\) success:$")
_ENTRY = re.compile(rb"\S+Z \[\w+\] ")
_MATCHING = re.compile(rb"\S+ \[\w+\] (?:Getting matching hook commands for (\w+)|Matched (\d+) unique hooks)")
# A command has ended or gone to the background, or a hook of another type has its outcome.
_ENDED = re.compile(
    rb"\S+ \[\w+\] \"?Hooks: (?:PermissionRequest:\S+ \[(?!.*'hook permission')|HTTP hook (?:response status|error))"
)
_DECIDED = re.compile(
    rb"\S+ \[DEBUG\] \"?Hook PermissionRequest \((?!.*'hook permission').* returned permissionDecision"
)
_MODULE_CALL = re.compile(rb"\S+ \[DEBUG\] \$\.http\.fetch \(pty-claude\): POST http://pty-claude/(\w+)/")


class Mark(Enum):
    """A call to us that is logged before it is made. Once it shows, so does all that Claude Code did before it."""

    MODULE_READY = b"ready"
    MODULE_PROMPT = b"entering"
    MODULE_CHECK = b"check"
    # These two only in a verbose log.
    HOOK_PROMPT = b"UserPromptSubmit"
    HOOK_PERMISSION = b"PermissionRequest"


class HookLog:
    def __init__(self) -> None:
        self.first_message: str | None = None  # that a SessionStart hook wants sent
        self.deciding = 0  # PermissionRequest hooks that are running, less our own
        self.has_rivals = self.has_decided = False  # whether the last request had any, and one of them has decided
        self._event = b""
        self._output: list[bytes] | None = None
        self._unlogged = {mark.value: 0 for mark in Mark}

    def expect(self, mark: Mark) -> None:
        if mark.value in self._unlogged:
            self._unlogged[mark.value] += 1

    def lacks(self, mark: Mark) -> bool:
        return self._unlogged.get(mark.value, 0) > 0

    def do_without(self, mark: Mark) -> None:
        self._unlogged.pop(mark.value, None)

    def _saw(self, name: bytes) -> None:
        if name in self._unlogged:
            self._unlogged[name] -= 1

    def note(self, line: bytes) -> None:
        if self._output is not None:
            if not _ENTRY.match(line):
                self._output.append(line)
                return
            self._read_output(b"\n".join(self._output).decode(errors="replace"))
            self._output = None
        if found := _MATCHING.match(line):
            self._event = found[1] or self._event
            if found[2]:
                self._saw(self._event)
            if found[2] and self._event == b"PermissionRequest":
                self.deciding += max(0, int(found[2]) - 1)
                self.has_rivals, self.has_decided = int(found[2]) > 1, False
        elif found := _MODULE_CALL.match(line):
            self._saw(found[1])
        elif _ENDED.match(line):
            self.deciding = max(0, self.deciding - 1)
        elif _DECIDED.match(line):
            self.has_decided = self.has_rivals
        elif _STARTED_SESSION_UNQUOTED.match(line):
            self._output = []
        elif found := _STARTED_SESSION.match(line):
            with contextlib.suppress(ValueError):
                self._read_output(json.loads(found[1]).partition("\n")[2])

    def _read_output(self, output: str) -> None:
        message = as_object(parse_object(output).get("hookSpecificOutput")).get("initialUserMessage")
        self.first_message = message if isinstance(message, str) and message.strip() else self.first_message
