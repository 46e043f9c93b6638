"""The frames of stream-json input."""

from __future__ import annotations

import json

from pty_claude._claude.call import Call
from pty_claude._claude.prompt import Image, Prompt
from pty_claude._errors import UsageError, WordedError
from pty_claude._system.lines import Splitter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from pty_claude._codec import Json

LONGEST_LINE = 64 << 20
DEEPEST_LINE = 200

# Fields of `initialize` that are a flag by another name: first those whose value is JSON, then lists and strings.
_JSON_FLAGS = {
    "agents": "--agents",
    "jsonSchema": "--json-schema",
    "settings": "--settings",
    "managedSettings": "--managed-settings",
}
_LIST_FLAGS = {"disallowedTools": "--disallowedTools", "additionalDirectories": "--add-dir"}
_TEXT_FLAGS = {"appendSystemPrompt": "--append-system-prompt", "title": "--name"}
_SWITCHES = {
    "forwardSubagentText": "--forward-subagent-text",
    "excludeDynamicSections": "--exclude-dynamic-system-prompt-sections",
}
# They change what the model may do or is told, and interactive mode has no way to say so.
_UNSUPPORTED = ("planModeInstructions", "toolAliases", "appendSubagentSystemPrompt", "promptSuggestions")


def _too_deep(value: object) -> bool:
    level = [value]
    for _ in range(DEEPEST_LINE):
        lists = (each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list))
        level = [item for items in lists for item in items]
    return bool(level)


def _frame(line: bytes, number: int) -> Json | None:
    """The standard library's parser is already loaded, so the first frame does not delay the spawn."""
    text = line.decode("utf-8-sig", "replace").strip()
    where = f"Error parsing streaming input line {number}"
    try:
        frame = json.loads(text) if text else None
        deep = _too_deep(frame)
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
            frame["prompt"] = _prompt(frame)
        elif frame.get("type") == "control_request" and not isinstance(frame.get("request"), dict):
            raise UsageError("Missing request on control_request")
    except UsageError as error:
        raise WordedError(f"{where}: {error}") from None
    return frame if frame.get("type") in ("user", "control_request", "control_response") else None


def frames(pieces: Iterable[bytes]) -> Iterator[Json]:
    """The frames that we act on. A user frame gains the key `prompt`."""
    splitter, number = Splitter(), 0

    def ending_in_newline() -> Iterator[bytes]:
        yield from pieces
        yield b"\n"

    for piece in ending_in_newline():
        for line in splitter.feed(piece):
            number += 1
            if frame := _frame(line, number):
                yield frame
        if splitter.held > LONGEST_LINE:
            raise WordedError(
                f"Error parsing streaming input line {number + 1}: it is longer than {LONGEST_LINE >> 20} MiB"
            )


def _prompt(frame: Json) -> Prompt:
    message = frame.get("message")
    role = message.get("role") if isinstance(message, dict) else None
    if not isinstance(message, dict) or role != "user":
        raise UsageError(f"Expected message role 'user', got '{role}'")
    if frame.get("shouldQuery") is False:
        raise UsageError("shouldQuery: false is not supported, because every prompt starts a turn")
    content = message.get("content")
    content = [{"type": "text", "text": content}] if isinstance(content, str) else content
    if not isinstance(content, list) or not all(isinstance(block, dict) for block in content):
        raise UsageError("message.content must be a string or a list of blocks")
    texts, images = [], []
    for block in content:
        source = block.get("source") if isinstance(block.get("source"), dict) else {}
        if block.get("type") == "text" and isinstance(block.get("text"), str):
            texts.append(block["text"])
        elif block.get("type") == "image" and source.get("type") == "base64":
            images.append(Image.decode(source.get("data")))
        else:
            raise UsageError(f"a block of type {block.get('type')!r} cannot be typed; only text and base64 images can")
    if not images and not "".join(texts).strip():
        raise UsageError("the message is empty")
    return Prompt("\n".join(texts), images, [{"message": message, "uuid": frame.get("uuid")}])


def initialized(call: Call, request: Json) -> Call:
    """The call with an `initialize` request applied to it."""
    arguments = call.arguments
    for field in _UNSUPPORTED:
        if request.get(field):
            raise UsageError(
                f"initialize: {field} is not supported, because interactive Claude Code has no such setting"
            )
    try:
        _add_flags(call, {field: value for field, value in request.items() if value is not None})
        call = Call(arguments)
        for event, matchers in (request.get("hooks") or {}).items():
            call.hooks[event] = [
                {**each, "hookCallbackIds": list(map(str, each["hookCallbackIds"]))} for each in matchers
            ]
        call.skills = None if request.get("skills") is None else list(request["skills"])
    except (TypeError, KeyError, AttributeError) as error:
        raise UsageError(f"initialize: a field has the wrong shape ({type(error).__name__}: {error})") from None
    return call


def _add_flags(call: Call, request: Json) -> None:
    add = call.arguments.add
    for field, value in request.items():
        if field in _JSON_FLAGS:
            add(_JSON_FLAGS[field], value if isinstance(value, str) else json.dumps(value))
        elif field in _TEXT_FLAGS:
            add(_TEXT_FLAGS[field], "".join(value))
        elif field in _LIST_FLAGS:
            for item in value:
                add(_LIST_FLAGS[field], item)
        elif field in _SWITCHES and value:
            add(_SWITCHES[field])
    if "systemPrompt" in request:
        parts = [request["systemPrompt"]] if isinstance(request["systemPrompt"], str) else request["systemPrompt"]
        add("--system-prompt", "\n\n".join(parts))
    if "systemPromptSnapshot" in request:
        add("--system-prompt-snapshot", "on" if request["systemPromptSnapshot"] else "off")
    for plugin in request.get("plugins", ()):
        add("--plugin-dir-no-mcp" if plugin.get("skipMcpDiscovery") else "--plugin-dir", plugin["path"])
    servers = {**request.get("mcpServers", {}), **{name: {"type": "sdk"} for name in request.get("sdkMcpServers", ())}}
    if servers:
        add("--mcp-config", json.dumps({"mcpServers": servers}))
