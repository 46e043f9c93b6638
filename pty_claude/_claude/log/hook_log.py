"""What the debug log tells of the user's own hooks, and how far it has come."""

from __future__ import annotations

import contextlib
import json
import re
from collections import Counter
from typing import NamedTuple

from pty_claude._claude.files import as_object, parse_object

_STARTED_SESSION = re.compile(rb'("Hook SessionStart:\w+ \(SessionStart\) success:.*initialUserMessage.*)')
# Older releases do not quote: the output follows on lines of its own, until the next entry.
_STARTED_SESSION_UNQUOTED = re.compile(rb"Hook SessionStart:\w+ \(SessionStart\) success:$")
_ENTRY = re.compile(rb"\S+Z \[\w+\] (.*)")
_MATCHING = re.compile(rb"Getting matching hook commands for (\w+)|Matched (\d+) unique hooks")
_MODULE_CALL = re.compile(rb"\$\.http\.fetch .*http://pty-claude/\w+/(\w+)-(\d+)")
_DECIDED = re.compile(rb'"?Hook (\w+) \((.*)\) returned permissionDecision:? ?(\w*)')
_OURS = re.compile(rb"'hook (permission|model)'")
_DEFERRED = re.compile(rb".*[Hh]ook.* returned permissionDecision=defer in interactive mode")
_MODULE_FAILED = re.compile(rb"hooks module pty-claude@\S+ failed to load")
_MODULE_TO_START = re.compile(rb"hooks module (\S+) loaded .* events: (?:\S*,)?session\.start\b")
_MODULES_STARTED = re.compile(rb"hooks module (.*) session\.start settled")
_SESSION_HOOK = re.compile(rb"Added session hook for event (\w+)")
_SKILL_HOOKS = re.compile(rb"Registered \d+ hooks from skill '(.*)'")
_SESSION_RULE = re.compile(
    rb"Applying permission update: (?:Removing \d+ director|(?:Adding|Replacing|Removing) [^:]*'(?:session|cliArg)')"
)
# The end of a command. Later releases name its event, and earlier ones only say what they made of its output.
_COMMAND_ENDED = re.compile(
    rb'"?Hooks: (\w+)(?>(?::.*?)? \[).*\] (?:finished|timed out|cancelled|aborted|moved to|failed)'
)
_OUTPUT_READ = re.compile(
    rb'"?(?:Hook output does not start with|Successfully parsed and validated hook JSON|Failed to parse hook output'
    rb"|Hook JSON output validation failed|Hook \S+ \(\w+\) cancelled|Hooks: Registering async hook)"
)
# A hook of another type has no line that names its event.
_OTHER_BEGAN = re.compile(
    rb'"?Hooks: (?:HTTP hook POST|Processing (?:prompt|agent) hook|mcp_tool (?:calling|hook skipped))'
)
_OTHER_ENDED = re.compile(
    rb'"?Hooks: (?:HTTP hook (?:response status|error)|(?:Prompt|Agent) hook |error parsing response|prompt response'
    rb'|mcp_tool hook (?:skipped|error|refused))|MCP server "(?>.*?": Tool ).* (?:completed successfully|failed after)'
)
_MAIN_REQUEST = b"source=repl_main_thread"
# Those whose hooks can be running beside a tool call's.
_BESIDE_A_CALL = ("PermissionRequest", "PostToolUse", "PostToolUseFailure", "PreToolUse", "SubagentStop")


class Mark(NamedTuple):
    """A call of the module's, which is logged before it is made. Once it shows, so does all that came before it."""

    load: str
    number: int


class HookLog:
    def __init__(self) -> None:
        self.first_message: str | None = None  # that a SessionStart hook wants sent
        self.dispatches: Counter[str] = Counter()  # by event: how often hooks were started
        self.matched: dict[str, int] = {}  # by event: how many, the last time
        self.decisions: Counter[tuple[str, str]] = Counter()  # of the user's hooks, by event and verdict
        self.ignored_deferrals = 0  # logged when all of a call's hooks have ended, and before it is judged
        self.session_hook_events: set[str] = set()  # of skills and agents
        self.skill_with_hooks: str | None = None
        self.has_session_rules = False  # that an answer has set, and that nothing stores
        self.module_failed = False  # to load
        self._starting: set[bytes] = set()  # modules, of any plugin
        self._event = ""
        self._output: list[bytes] | None = None
        self._reached: dict[str, int] = {}
        self._running: Counter[str] = Counter()
        self._running_unnamed = 0
        self._names_events = False

    @property
    def plugins_are_starting(self) -> bool:
        return bool(self._starting)

    def has_reached(self, mark: Mark) -> bool:
        return self._reached.get(mark.load, -1) >= mark.number

    def running(self, event: str, ours: Counter[str]) -> int:
        """How many hooks may still be running at that event, less `ours`. Where the log names no events, at any."""
        events = (event,) if self._names_events else _BESIDE_A_CALL
        return sum(self._running[each] - ours[each] for each in events) + self._running_unnamed

    def note(self, line: bytes) -> None:
        entry = _ENTRY.match(line)
        if self._output is not None:
            if not entry:
                self._output.append(line)
                return
            self._read_output(b"\n".join(self._output).decode(errors="replace"))
            self._output = None
        if entry:
            self._count_running(entry[1])
            self._note_starting(entry[1])
            self._note_entry(entry[1])

    def _count_running(self, text: bytes) -> None:
        if found := _MATCHING.match(text):
            self._event = found[1].decode() if found[1] else self._event
            if count := int(found[2] or 0):
                self.dispatches[self._event] += 1
                self.matched[self._event] = count
                # Such a release has a hook of its own after some tools, and counts it, but logs no end for it.
                has_own = not self._names_events and self._event == "PostToolUse" and count > 1
                self._running[self._event] += count - has_own
        elif found := _COMMAND_ENDED.match(text):
            self._names_events = True
            self._end_one(found[1].decode())
        elif not self._names_events and _OUTPUT_READ.match(text):
            self._end_one(next((each for each in _BESIDE_A_CALL if self._running[each]), ""))
        elif not self._names_events and text.endswith(_MAIN_REQUEST):
            self._running.clear()
        if _OTHER_BEGAN.match(text):
            self._end_one(self._event)
            self._running_unnamed += 1
        if _OTHER_ENDED.match(text):
            self._running_unnamed = max(0, self._running_unnamed - 1)

    def _end_one(self, event: str) -> None:
        self._running[event] = max(0, self._running[event] - 1)

    def _note_starting(self, text: bytes) -> None:
        if found := _MODULE_TO_START.match(text):
            self._starting.add(found[1])
        elif found := _MODULES_STARTED.match(text):
            self._starting.difference_update(found[1].split(b", "))
        elif text.endswith(_MAIN_REQUEST):  # one module can keep the event from those after it
            self._starting.clear()

    def _note_entry(self, text: bytes) -> None:
        if found := _MODULE_CALL.match(text):
            load = found[1].decode()
            self._reached[load] = max(int(found[2]), self._reached.get(load, -1))
        elif _MODULE_FAILED.match(text):
            self.module_failed = True
        elif _DEFERRED.match(text):
            self.ignored_deferrals += 1
        elif (found := _DECIDED.match(text)) and not _OURS.search(found[2]):
            self.decisions[found[1].decode(), found[3].decode()] += 1
        elif found := _SESSION_HOOK.match(text):
            self.session_hook_events.add(found[1].decode())
        elif found := _SKILL_HOOKS.match(text):
            self.skill_with_hooks = found[1].decode(errors="replace")
        elif _SESSION_RULE.match(text):
            self.has_session_rules |= bool(self.dispatches["PreToolUse"])  # the flags' own come at the start
        elif _STARTED_SESSION_UNQUOTED.match(text):
            self._output = []
        elif found := _STARTED_SESSION.match(text):
            with contextlib.suppress(ValueError):
                self._read_output(json.loads(found[1]).partition("\n")[2])

    def _read_output(self, output: str) -> None:
        message = as_object(parse_object(output).get("hookSpecificOutput")).get("initialUserMessage")
        self.first_message = message if isinstance(message, str) and message.strip() else self.first_message
