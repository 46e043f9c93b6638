"""What only Claude Code's debug log tells: warnings, hooks' answers, usage limits, keys, plugins and servers."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Collection, Iterable

from pty_claude._claude.files import parse_object
from pty_claude._claude.log import rate_limits
from pty_claude._claude.log.hook_log import HookLog
from pty_claude._claude.log.log_notices import Logged, LogNotices, text_of
from pty_claude._codec import Json
from pty_claude._system.files.lines import LogTail, write_all

# Only the first mention in a line is tried, so that a line full of them takes linear time.
_SERVER = re.compile(rb'(?>.*?MCP server ")(.*?)":? (Connection established|Channel notifications|Connection failed)')
# A server is "listing" between its handshake and the arrival of its tools.
_STATES = {b"Connection established": "listing", b"Channel notifications": "connected", b"Connection failed": "failed"}
_SERVER_ERROR = re.compile(rb"Connection failed[^:]*: (.*)")
_SERVER_INFO = re.compile(rb'"serverVersion":(\{[^{}]*\})')
_BUILT_IN = re.compile(rb"\S+ \[DEBUG\] hooks module (\S+)@builtin loaded")
_GATEKEEPER = "cc-plugin-sec-default"  # it routes some events past our module
_WARNING = re.compile(rb"\S+ \[WARN\] (.*)")
_TOOL_RAN = re.compile(rb"\S+ \[\w+\] \[Stall\] tool_dispatch_start")
_ANSWERED = re.compile(rb"\S+ \[\w+\] \[engine\] turn 1 end \(turns=1 .* stop=end_turn ")
_BINDINGS = re.compile(rb"\S+ \[DEBUG\] \[keybindings\] (Loaded|KeybindingSetup initialized)")
_BLOCKED = re.compile(r"MCP servers? blocked by enterprise policy: (.*)")
# Those that print mode has on stderr, and how it words them.
_PRINTED = {
    r"sandbox disabled: (.*)": "⚠ Sandbox disabled: \\1\n  Commands will run WITHOUT sandboxing.",
    r"(Permission \w+ rule .*|--(?:dis)?allowedTools: .*)": r"\1",
    r"\[stderr\] (.*)": r"\1",  # written while the screen was up
    r"(Unknown --.*|MCP servers? blocked by .*|.*\b[Cc]onnectors? blocked by .*)": r"Warning: \1",
}


def _append(target: str | int, lines: list[bytes]) -> None:
    """Like Claude Code, go on if the log cannot be written."""
    data = b"\n".join(lines) + b"\n"
    with contextlib.suppress(OSError):
        if isinstance(target, int):
            write_all(target, data)
            return
        os.makedirs(os.path.dirname(target), exist_ok=True)
        with open(target, "ab", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK, 0o600)) as file:
            file.write(data)


class DebugLog:
    def __init__(
        self, path: str, offset: int, our_rules: Collection[str], notices: LogNotices | None, copy: str | int | None
    ) -> None:
        """A warning about one of `our_rules` is none of the caller's business. Give `notices` only to take them.

        What is read is appended to `copy`, which is a path or a descriptor.
        """
        self._tail, self._copy = LogTail(path, offset), copy
        self._ours = [f'"{rule}"' for rule in our_rules]
        self._states: dict[str, str] = {}
        self._warnings: dict[str, bool] = {}  # each with whether it has been taken
        self._tool_ran = self._answered = False
        self._of_bindings: set[bytes] = set()
        self._hooks = HookLog()
        self._notices = notices
        self._about_servers: dict[str, Json] = {}
        self._built_in: list[str] = []
        self._meter = rate_limits.Meter()
        self._readings: list[rate_limits.Reading] = []

    def _read(self) -> None:
        lines = list(self._tail.lines())
        if lines and self._copy:
            _append(self._copy, lines)
        for line in lines:
            if line.endswith(b"yield stream_event/-"):  # one for each delta
                continue
            self._hooks.note(line)
            if self._notices:
                self._notices.note(line)
            self._tool_ran |= bool(_TOOL_RAN.match(line))
            self._answered |= bool(_ANSWERED.match(line))
            if reading := self._meter.reading_in(line):
                self._readings.append(reading)
            if found := _BINDINGS.match(line):
                self._of_bindings.add(found[1])
            if found := _WARNING.match(line):
                self._note(text_of(found[1]))
            if found := _SERVER.match(line):
                self._note_server(found[1].decode(errors="replace"), _STATES[found[2]], line)
            if found := _BUILT_IN.match(line):
                self._built_in.append(found[1].decode())

    def _note_server(self, name: str, state: str, line: bytes) -> None:
        self._states[name] = state
        if found := _SERVER_ERROR.search(line):
            self._about_servers[name] = {"error": found[1].decode(errors="replace")}
        elif found := _SERVER_INFO.search(line):
            self._about_servers[name] = {"serverInfo": parse_object(found[1].decode(errors="replace"))}

    def _note(self, warning: str) -> None:
        if blocked := _BLOCKED.match(warning):
            self._states.update(dict.fromkeys(blocked[1].split(", "), "failed"))
        for pattern, wording in _PRINTED.items():
            if (found := re.fullmatch(pattern, warning, re.DOTALL)) and not any(rule in warning for rule in self._ours):
                self._warnings.setdefault(found.expand(wording), False)

    @property
    def hooks(self) -> HookLog:
        self._read()
        return self._hooks

    @property
    def shows_plain_answer(self) -> bool:
        """Whether the first turn has ended with one whole reply. The log lags, so its silence would prove nothing."""
        self._read()
        return self._answered and not self._tool_ran

    @property
    def skips_key_bindings(self) -> bool:
        """Whether Claude Code has set its keys up without the user's file."""
        self._read()
        return bool(self._of_bindings) and b"Loaded" not in self._of_bindings

    @property
    def built_in_plugins(self) -> list[Json]:
        """As print mode shows them."""
        self._read()
        return [
            {"name": name, "path": "builtin", "source": f"{name}@builtin"} for name in dict.fromkeys(self._built_in)
        ]

    @property
    def passes_module_by(self) -> bool:
        self._read()
        return _GATEKEEPER in self._built_in

    def about_server(self, name: str) -> Json:
        """Its `error` or its `serverInfo`."""
        self._read()
        return self._about_servers.get(name, {})

    def take_notices(self) -> list[Logged]:
        self._read()
        return self._notices.take() if self._notices else []

    def take_readings(self) -> list[rate_limits.Reading]:
        self._read()
        readings, self._readings = self._readings, []
        return readings

    def take_warnings(self) -> list[str]:
        self._read()
        new = [warning for warning, taken in self._warnings.items() if not taken]
        self._warnings.update(dict.fromkeys(new, True))
        return new

    def _none_is(self, state: str, servers: Iterable[str]) -> bool:
        self._read()
        return all(self._states.get(name, "pending") != state for name in servers)

    def have_answered(self, servers: Iterable[str]) -> bool:
        return self._none_is("pending", servers)

    def have_listed(self, servers: Iterable[str]) -> bool:
        return self._none_is("listing", servers)

    def states(self, servers: Iterable[str]) -> dict[str, str]:
        """In print mode's words."""
        return {name: self._states.get(name, "pending").replace("listing", "connected") for name in sorted(servers)}
