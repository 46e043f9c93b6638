"""What the debug log adds up to, as far as it has come. It lags, so its silence proves nothing."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

from pty_claude._claude.files import parse_object
from pty_claude._claude.log.entries import Entry, Kind, Mark
from pty_claude._claude.log.load_errors import PluginErrors, loaded_plugins, skipped_servers
from pty_claude._claude.log.log_notices import text_of
from pty_claude._codec import Json

# A server is "listing" between its handshake and the arrival of its tools.
_STATES = {"Connection established": "listing", "Channel notifications": "connected", "Connection failed": "failed"}
_GATEKEEPER = "cc-plugin-sec-default"  # a built-in plugin that routes some events past our module
# The events whose hooks can be running beside those of a tool call.
_BESIDE_A_CALL = ("PermissionRequest", "PostToolUse", "PostToolUseFailure", "PreToolUse", "SubagentStop")


class LogSummary:
    def __init__(self) -> None:
        self.turn_is_open = False
        self.first_message: str | None = None  # that a SessionStart hook wants sent
        self.dispatches: Counter[str] = Counter()  # by event: how often hooks were started
        self.matched: dict[str, int] = {}  # by event: how many hooks, the last time
        self.decisions: Counter[tuple[str, str]] = Counter()  # of the user's hooks, by event and verdict
        self.ignored_deferrals = 0  # logged when all of a call's hooks have ended, and before it is judged
        self.session_hook_events: set[str] = set()  # of skills and agents
        self.skill_with_hooks: str | None = None
        self.has_session_rules = False  # that an answer has set, and that nothing stores
        self.starting_modules: set[str] = set()  # of any plugin
        self.about_servers: dict[str, Json] = {}  # the `error` or the `serverInfo` of each
        self._skipped_servers: list[Json] = []
        self._plugin_errors = PluginErrors()
        self._server_states: dict[str, str] = {}
        self._built_in: dict[str, None] = {}
        self._key_setups: set[str] = set()
        self._seen: set[Kind] = set()
        self._reached: dict[str, int] = {}
        self._event = ""
        self._running: Counter[str] = Counter()  # hooks, by event
        self._running_unnamed = 0

    def add(self, entry: Entry) -> None:
        self._seen.add(entry.kind)
        fields: list[Any] = [entry.kind, *entry.values]
        self._count_running_hooks(fields)
        self._note_load_error(fields)
        match fields:
            case [Kind.TURN_BEGAN | Kind.TURN_ENDED]:
                self.turn_is_open = entry.kind is Kind.TURN_BEGAN
            case [Kind.MAIN_REQUEST]:  # one module can keep the start's event from those after it
                self.starting_modules.clear()
            case Kind.MODULE_TO_START, name:
                self.starting_modules.add(name)
            case Kind.MODULES_STARTED, names:
                self.starting_modules.difference_update(names.split(", "))
            case Kind.BUILT_IN_LOADED, name:
                self._built_in[name] = None
            case Kind.OUR_MODULE_CALLS, load, number:
                self._reached[load] = max(int(number), self._reached.get(load, -1))
            case Kind.KEYS_SET_UP, how:
                self._key_setups.add(how)
            case [Kind.SESSION_RULE]:  # the flags' own come at the start
                self.has_session_rules |= bool(self.dispatches["PreToolUse"])
            case Kind.SERVER, name, news, details:
                self._note_server(name, _STATES[news], details)
            case Kind.SERVERS_BLOCKED, names:
                self._server_states.update(dict.fromkeys(names.split(", "), "failed"))
            case Kind.USERS_HOOK_DECIDED, event, verdict:
                self.decisions[event, verdict] += 1
            case [Kind.DEFER_IGNORED]:
                self.ignored_deferrals += 1
            case Kind.SESSION_HOOK_ADDED, event:
                self.session_hook_events.add(event)
            case Kind.SKILL_HOOKS_ADDED, skill:
                self.skill_with_hooks = skill
            case Kind.FIRST_MESSAGE, text:
                self.first_message = text

    def _note_load_error(self, fields: list[Any]) -> None:
        match fields:
            case Kind.SERVERS_SKIPPED, warning:
                self._skipped_servers = skipped_servers(text_of(warning.encode()))
            case Kind.SERVER_INVALID, server, path:
                self._plugin_errors.invalid_servers[server, path] = None
            case Kind.PLUGIN_FAILED, plugin, kind:
                self._plugin_errors.logged[plugin, kind] = None
            case Kind.PLUGIN_ERRORS, words:
                self._plugin_errors.words = text_of(words.encode()).partition(": ")[2]

    def _note_server(self, name: str, state: str, details: str) -> None:
        self._server_states[name] = state
        if state == "failed" and (found := re.match(r"[^:]*: (.*)", details)):
            self.about_servers[name] = {"error": found[1]}
        elif found := re.search(r'"serverVersion":(\{[^{}]*\})', details):
            self.about_servers[name] = {"serverInfo": parse_object(found[1])}

    def _count_running_hooks(self, fields: list[Any]) -> None:
        names_events = Kind.COMMAND_ENDED in self._seen
        match fields:
            case Kind.HOOKS_WANTED, event:
                self._event = event
            case Kind.HOOKS_MATCHED, count:
                self.dispatches[self._event] += 1
                self.matched[self._event] = int(count)
                # A release that names no events has a hook of its own after some tools, and logs no end for it.
                has_own = not names_events and self._event == "PostToolUse" and int(count) > 1
                self._running[self._event] += int(count) - has_own
            case Kind.COMMAND_ENDED, event:
                self._end_one(event)
            case [Kind.OUTPUT_READ] if not names_events:
                self._end_one(next((each for each in _BESIDE_A_CALL if self._running[each]), ""))
            case [Kind.MAIN_REQUEST] if not names_events:
                self._running.clear()
            case [Kind.OTHER_HOOK_BEGAN]:  # no line about it names its event
                self._end_one(self._event)
                self._running_unnamed += 1
            case [Kind.OTHER_HOOK_ENDED]:
                self._running_unnamed = max(0, self._running_unnamed - 1)

    def _end_one(self, event: str) -> None:
        self._running[event] = max(0, self._running[event] - 1)

    def running_hooks(self, event: str, ours: Counter[str]) -> int:
        """How many may still be running at that event, less `ours`. Where the log names no events, at any."""
        events = (event,) if Kind.COMMAND_ENDED in self._seen else _BESIDE_A_CALL
        return sum(self._running[each] - ours[each] for each in events) + self._running_unnamed

    def has_reached(self, mark: Mark) -> bool:
        return self._reached.get(mark.load, -1) >= mark.number

    @property
    def module_failed_to_load(self) -> bool:
        return Kind.OUR_MODULE_FAILED in self._seen

    @property
    def policy_bypasses_module(self) -> bool:
        return _GATEKEEPER in self._built_in

    @property
    def shows_plain_answer(self) -> bool:
        """Whether the first turn has ended with one whole reply."""
        return Kind.FIRST_TURN_ANSWERED in self._seen and Kind.TOOL_RAN not in self._seen

    @property
    def skips_key_bindings(self) -> bool:
        """Whether Claude Code has set its keys up without the user's file."""
        return bool(self._key_setups) and "Loaded" not in self._key_setups

    @property
    def built_in_plugins(self) -> list[Json]:
        """As print mode shows them."""
        return [{"name": name, "path": "builtin", "source": f"{name}@builtin"} for name in self._built_in]

    def what_has_loaded(self, listing: list[Json]) -> Json:
        """The facts about plugins and skipped servers. `listing` is the output of `claude plugin list --json`."""
        return {
            "plugins": (*loaded_plugins(listing), *self.built_in_plugins),
            "plugin_errors": tuple(self._plugin_errors.beside(listing)),
            "server_errors": tuple(self._skipped_servers),
        }

    def no_server_is(self, state: str, servers: Iterable[str]) -> bool:
        return all(self._server_states.get(name, "pending") != state for name in servers)

    def server_states(self, servers: Iterable[str]) -> dict[str, str]:
        """In print mode's words."""
        states = self._server_states
        return {name: states.get(name, "pending").replace("listing", "connected") for name in sorted(servers)}
