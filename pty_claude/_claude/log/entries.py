"""Read the debug log into entries, by one table. `summary` adds them up."""

import contextlib
import os
import re
import time as clock
from collections.abc import Iterator
from enum import Enum
from typing import Any, NamedTuple

from pty_claude._claude.files import as_object, parse_object
from pty_claude._claude.log.log_notices import LogNotices, text_of
from pty_claude._claude.log.rate_limits import Meter
from pty_claude._system.files.lines import LogTail, write_all


class Kind(Enum):
    """Each value matches the text that follows a line's time and level. Its groups become the entry's values.

    A line can hold the model's text, so every pattern must take linear time. A text of several lines is quoted.
    """

    TURN_BEGAN = rb"\[engine\] turn \d+ start"
    TURN_ENDED = rb"\[engine\] turn \d+ end "
    FIRST_TURN_ANSWERED = rb"\[engine\] turn 1 end \(turns=1 .* stop=end_turn "
    MAIN_REQUEST = rb".*source=repl_main_thread$"
    TOOL_RAN = rb"\[Stall\] tool_dispatch_start"
    KEYS_SET_UP = rb"\[keybindings\] (Loaded|KeybindingSetup initialized)"
    SESSION_RULE = (
        rb"Applying permission update: "
        rb"(?:Removing \d+ director|(?:Adding|Replacing|Removing) [^:]*'(?:session|cliArg)')"
    )
    # MCP servers.
    SERVER = rb'(?>.*?MCP server ")(.*?)":? (Connection established|Channel notifications|Connection failed)(.*)'
    SERVERS_BLOCKED = rb"MCP servers? blocked by enterprise policy: (.*)"
    SERVERS_SKIPPED = rb'("\d+ MCP servers? skipped due to invalid config:.*)'
    SERVER_INVALID = rb'"?Invalid MCP server config for (?>(.*?) in )(?>(.*?): )'
    # Plugins.
    PLUGIN_FAILED = rb"Plugin not available for MCP: (?>(.*?) - error type: )(\S+)"
    PLUGIN_ERRORS = rb'("?Plugin loading errors: .*)'
    # Hooks modules.
    BUILT_IN_LOADED = rb"hooks module (\S+)@builtin loaded"
    MODULE_TO_START = rb"hooks module (\S+) loaded .* events: (?:\S*,)?session\.start\b"
    MODULES_STARTED = rb"hooks module (.*) session\.start settled"
    OUR_MODULE_FAILED = rb"hooks module pty-claude@\S+ failed to load"
    OUR_MODULE_CALLS = rb"\$\.http\.fetch .*http://pty-claude/\w+/(\w+)-(\d+)"
    # Other hooks. Later releases name the event of a command that ends, and earlier ones only read its output.
    HOOKS_WANTED = rb"Getting matching hook commands for (\w+)"
    HOOKS_MATCHED = rb"Matched ([1-9]\d*) unique hooks"
    COMMAND_ENDED = rb'"?Hooks: (\w+)(?>(?::.*?)? \[).*\] (?:finished|timed out|cancelled|aborted|moved to|failed)'
    OUTPUT_READ = (
        rb'"?(?:Hook output does not start with|Successfully parsed and validated hook JSON|Failed to parse hook output'
        rb"|Hook JSON output validation failed|Hook \S+ \(\w+\) cancelled|Hooks: Registering async hook)"
    )
    OTHER_HOOK_BEGAN = (
        rb'"?Hooks: (?:HTTP hook POST|Processing (?:prompt|agent) hook|mcp_tool (?:calling|hook skipped))'
    )
    OTHER_HOOK_ENDED = (
        rb'"?Hooks: (?:HTTP hook (?:response status|error)|(?:Prompt|Agent) hook |error parsing response'
        rb"|prompt response|mcp_tool hook (?:skipped|error|refused))"
        rb'|MCP server "(?>.*?": Tool ).* (?:completed successfully|failed after)'
    )
    USERS_HOOK_DECIDED = rb"\"?Hook (\w+) \((?!.*'hook (?:permission|model)').*\) returned permissionDecision:? ?(\w*)"
    DEFER_IGNORED = rb"(?>.*?[Hh]ook).* returned permissionDecision=defer in interactive mode"
    SESSION_HOOK_ADDED = rb"Added session hook for event (\w+)"
    SKILL_HOOKS_ADDED = rb"Registered \d+ hooks from skill '(.*)'"
    # These take more than a pattern, and have one value each.
    FIRST_MESSAGE = "the text that a SessionStart hook wants sent"
    NOTICE = "a Notice"
    LIMITS = "a Reading of the plan's usage limits"


class Entry(NamedTuple):
    kind: Kind
    time: str
    values: tuple[Any, ...] = ()


class Mark(NamedTuple):
    """A call of our module's, which is logged before it is made. Once it shows, so does all that came before it."""

    load: str
    number: int


_TABLE = [(kind, re.compile(kind.value)) for kind in Kind if isinstance(kind.value, bytes)]
_ANY_KIND = re.compile(b"|".join(pattern.pattern for _, pattern in _TABLE))  # most lines are of none
_LINE = re.compile(rb"(\S+Z) \[(\w+)\] (.*)")
_SESSION_START_OUTPUT = re.compile(rb'"?Hook SessionStart:\w+ \(SessionStart\) success:')
# The warnings that print mode has on stderr, and how it words them.
_PRINTED = {
    r"sandbox disabled: (.*)": "⚠ Sandbox disabled: \\1\n  Commands will run WITHOUT sandboxing.",
    r"(Permission \w+ rule .*|--(?:dis)?allowedTools: .*)": r"\1",
    r"\[stderr\] (.*)": r"\1",  # written while the screen was up
    r"(Unknown --.*|MCP servers? blocked by .*|.*\b[Cc]onnectors? blocked by .*)": r"Warning: \1",
}


class LogReader:
    """Turns the lines of one log into entries, and keeps its warnings for the caller."""

    def __init__(self, our_rules: list[str], notices: LogNotices | None) -> None:
        """A warning about one of `our_rules` is none of the caller's business."""
        self._ours, self.notices, self._meter = [f'"{rule}"' for rule in our_rules], notices, Meter()
        self._hook_output: list[bytes] | None = None  # older releases do not quote it, so it has lines of its own
        self.warnings: dict[str, None] = {}  # each once, in their order

    def entries_in(self, line: bytes) -> Iterator[Entry]:
        if not (found := _LINE.match(line)):
            if self._hook_output is not None:
                self._hook_output.append(line)
            return
        time, text = found[1].decode(), found[3]
        if self._hook_output is not None:
            yield from _first_message(time, b"\n".join(self._hook_output).decode(errors="replace"))
            self._hook_output = None
        if text.endswith(b"yield stream_event/-"):  # one for each delta
            return
        for kind, pattern in _TABLE if _ANY_KIND.match(text) else ():
            if match := pattern.match(text):
                yield Entry(kind, time, tuple(group.decode(errors="replace") for group in match.groups(b"")))
        if match := _SESSION_START_OUTPUT.match(text):
            self._hook_output = [] if match.end() == len(text) else None
            yield from _first_message(time, text_of(text).partition("\n")[2])
        if reading := self._meter.reading_in(line):
            yield Entry(Kind.LIMITS, time, (reading,))
        for notice in self.notices.told_by(time, text) if self.notices else ():
            yield Entry(Kind.NOTICE, time, (notice,))
        if found[2] == b"WARN":
            self._note_warning(text_of(text))

    def _note_warning(self, warning: str) -> None:
        for pattern, wording in _PRINTED.items():
            if (found := re.fullmatch(pattern, warning, re.DOTALL)) and not any(rule in warning for rule in self._ours):
                self.warnings[found.expand(wording)] = None


def _first_message(time: str, output: str) -> Iterator[Entry]:
    message = as_object(parse_object(output).get("hookSpecificOutput")).get("initialUserMessage")
    if isinstance(message, str) and message.strip():
        yield Entry(Kind.FIRST_MESSAGE, time, (message,))


class LogFile:
    """The log as it grows. What is read is appended to the caller's `copy`, which is a path or a descriptor."""

    def __init__(self, path: str, offset: int, reader: LogReader, copy: str | int | None) -> None:
        self._tail, self.reader, self._copy = LogTail(path, offset), reader, copy

    def read(self) -> list[Entry]:
        lines = list(self._tail.lines())
        if lines and self._copy:
            with contextlib.suppress(OSError):  # like Claude Code, go on if the log cannot be written
                _append(self._copy, b"\n".join(lines) + b"\n")
        entries = [entry for line in lines for entry in self.reader.entries_in(line)]
        if self.reader.notices:
            self.reader.notices.commands.look_up_ids(clock.time())
        return entries


def _append(target: str | int, data: bytes) -> None:
    if isinstance(target, int):
        write_all(target, data)
        return
    os.makedirs(os.path.dirname(target), exist_ok=True)
    with open(target, "ab", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK, 0o600)) as file:
        file.write(data)
