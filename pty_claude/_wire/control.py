"""The frames of stream-json input."""

import itertools
import json
from collections.abc import Callable, Iterable, Iterator

from pty_claude._claude.cli.call import Call
from pty_claude._codec import Json, is_deeper_than
from pty_claude._errors import UsageError, WordedError
from pty_claude._system.files.lines import Splitter
from pty_claude._wire import fields, messages

LONGEST_LINE = 64 << 20
DEEPEST_LINE = 200
_BAD_LINE = "Error parsing streaming input line"
_HOOK_S = 600  # how long print mode waits for a caller's hook

# Fields of `initialize` that are a flag by another name: first those whose value is JSON, then lists and strings.
_JSON_FLAGS = {
    "agents": "--agents",
    "jsonSchema": "--json-schema",
    "settings": "--settings",
    "managedSettings": "--managed-settings",
}
_LIST_FLAGS = {"disallowedTools": "--disallowedTools", "additionalDirectories": "--add-dir"}
_TEXT_FLAGS = {
    "appendSystemPrompt": "--append-system-prompt",
    "planModeInstructions": "--plan-mode-instructions",
    "title": "--name",
}
_SWITCHES = {
    "forwardSubagentText": "--forward-subagent-text",
    "promptSuggestions": "--prompt-suggestions",
    "excludeDynamicSections": "--exclude-dynamic-system-prompt-sections",
}


def _frame(line: bytes, number: int) -> Json | None:
    """Parse one line. This uses `json`, which is already loaded, so that the first frame does not delay the spawn."""
    text = line.decode("utf-8-sig", "replace").strip()
    where = f"{_BAD_LINE} {number}"
    try:
        frame = json.loads(text) if text else None
        deep = is_deeper_than(DEEPEST_LINE, frame)
    except RecursionError:
        deep = True
    except ValueError as error:
        raise WordedError(f"{where}: {error}: {text[:80]!r}") from None
    if deep:
        raise WordedError(f"{where}: it is nested more than {DEEPEST_LINE} levels deep")
    if not isinstance(frame, dict):
        return None
    try:
        if frame.get("type") == "user":
            frame["prompt"] = messages.prompt_of(frame)
        elif frame.get("type") == "control_request" and not isinstance(frame.get("request"), dict):
            raise UsageError("Missing request on control_request")
    except UsageError as error:
        raise WordedError(f"{where}: {error}") from None
    return frame


def frames(pieces: Iterable[bytes], warn: Callable[[str], object]) -> Iterator[Json]:
    """The frames that we act on. A user frame gains the key `prompt`."""
    splitter, number = Splitter(), 0
    for piece in itertools.chain(pieces, [b"\n"]):  # the last line may lack its newline
        for line in splitter.feed(piece):
            number += 1
            frame = _frame(line, number)
            if frame and frame.get("type") in ("user", "control_request", "control_response"):
                yield frame
            elif frame and frame.get("type") != "keep_alive":
                warn(f"Warning: input line {number} was passed over: its type {frame.get('type')!r} is not supported.")
        if splitter.held > LONGEST_LINE:
            raise WordedError(f"{_BAD_LINE} {number + 1}: it is longer than {LONGEST_LINE >> 20} MiB")


def initialized(call: Call, request: Json) -> Call:
    """The call with an `initialize` request applied to it."""
    given = {field: value for field, value in request.items() if value is not None}
    try:
        matchers = [matcher for listed in given.get("hooks", {}).values() for matcher in listed]
        refusals = [fields.INITIALIZE.refusal(given), *map(fields.HOOK_MATCHER.refusal, matchers)]
        if refusal := next(filter(None, refusals), None):
            raise UsageError(f"initialize: {refusal}")
        call = Call(_with_flags(call, given).arguments)
        hooks = {event: [_checked_matcher(each) for each in listed] for event, listed in given.get("hooks", {}).items()}
        skills = tuple(given["skills"]) if "skills" in given else None
        own = {name: given.get("sdkMcpServerConfigs", {}).get(name, {}) for name in given.get("sdkMcpServers", ())}
        return call.replace(
            is_initialized=True,
            hooks=hooks,
            skills=skills,
            servers={**given.get("mcpServers", {}), **{name: {**own[name], "type": "sdk"} for name in own}},
            interrupt_spares_agents=bool(given.get("perTaskStopAffordance")),
        )
    except (TypeError, KeyError, AttributeError, ValueError, OverflowError) as error:
        raise UsageError(f"initialize: a field has the wrong shape ({type(error).__name__}: {error})") from None


def _checked_matcher(matcher: Json) -> Json:
    callbacks = list(map(str, matcher["hookCallbackIds"]))
    seconds = float(matcher.get("timeout") or _HOOK_S)
    if not 0 < seconds < 1e12:  # written so that NaN fails too
        raise UsageError(f"initialize: a hook's timeout must be a number of seconds above 0 and below 1e12: {seconds}")
    return {**matcher, "hookCallbackIds": callbacks, "timeout": seconds}


def _with_flags(call: Call, request: Json) -> Call:
    for field, value in request.items():
        if field in _JSON_FLAGS:
            call = call.with_flag(_JSON_FLAGS[field], value if isinstance(value, str) else json.dumps(value))
        elif field in _TEXT_FLAGS:
            call = call.with_flag(_TEXT_FLAGS[field], "".join(value))
        elif field in _LIST_FLAGS:
            for item in value:
                call = call.with_flag(_LIST_FLAGS[field], item)
        elif field in _SWITCHES and value:
            call = call.with_flag(_SWITCHES[field])
    if "systemPrompt" in request:
        parts = [request["systemPrompt"]] if isinstance(request["systemPrompt"], str) else request["systemPrompt"]
        call = call.with_flag("--system-prompt", "\n\n".join(parts))
    if "systemPromptSnapshot" in request:
        call = call.with_flag("--system-prompt-snapshot", "on" if request["systemPromptSnapshot"] else "off")
    return add_plugins(call, request.get("plugins", ()))


def add_plugins(call: Call, plugins: Iterable[Json]) -> Call:
    for plugin in plugins:
        flag = "--plugin-dir-no-mcp" if plugin.get("skipMcpDiscovery") else "--plugin-dir"
        call = call.with_flag(flag, plugin["path"])
    return call
