"""A tape: all that went into the core in one real run, and what came out of it, as lines of JSON.

It holds only what we read. Claude Code's prompts and its descriptions of tools, commands and agents are left out.
"""

import dataclasses
import importlib
import json
import zlib
from collections.abc import Mapping
from enum import Enum

from pty_claude._claude.cli import flags
from pty_claude._claude.hooks.description import Description
from pty_claude._claude.hooks.hook_calls import OrderDone
from pty_claude._claude.launch.plan import Plan
from pty_claude._claude.records import rows, transcript
from pty_claude._engine.core import inputs, outputs
from pty_claude._events import Delta, LimitsChanged, Message, Notice, TurnEnded

FORMAT = 1
_OF_A_RECORD = """type subtype uuid parentUuid logicalParentUuid timestamp version cwd message content isMeta origin
permissionMode promptSource isCompactSummary preventContinuation toolUseResult agentId toolDenialKind toolCallEnded
toolDenialByPerson permissionDecision isApiErrorMessage apiErrorStatus apiErrorParams error isAbortedMidStream
isUnmetered truncatedAfterOutput apiBlockIndex totalCostUSD totalAPIDuration modelUsage querySource operation
attachment params""".split()
_OF_A_PART = {
    "attachment": ("type", "commandMode", "prompt", "source_uuid", "hookEvent"),
    "params": ("model", "max_tokens"),
    "toolUseResult": ("status", "agentId", "backgroundTaskId", "task_id"),
}
_KNOWN_BY = 30  # characters. We know Claude Code's own words by their start


def _without_prose(text):
    if "<task-notification>" in text:
        return "".join(text[text.index("<task-notification>") :].partition("</status>")[:2])
    return text[:_KNOWN_BY]


def _text(content):
    return content if isinstance(content, str) else "".join(each.get("text", "") for each in content)


def _slimmed(row):
    record = json.loads(json.dumps({key: value for key, value in row.message.record.items() if key in _OF_A_RECORD}))
    for key, kept in _OF_A_PART.items():
        part = record.get(key)
        record.update({key: {name: part[name] for name in kept if name in part}} if isinstance(part, dict) else {})
    if isinstance(record.get("toolUseResult"), str):
        del record["toolUseResult"]
    if isinstance(row, rows.Reply | rows.Prompted | rows.CommandTyped | rows.Joined):
        return record  # the words of our scripted model, or our own
    blocks = transcript.content_of(record)
    for block in blocks:
        block.update({key: _without_prose(_text(block[key])) for key in ("text", "content") if key in block})
    if "prompt" in record.get("attachment", {}):
        record["attachment"]["prompt"] = _without_prose(row.text)
    holder = record.get("message", record)
    holder.update({"content": blocks} if "content" in holder else {})
    return record


def _undescribed(value):
    if isinstance(value, Description):
        commands = tuple(dataclasses.replace(each, description="", hint="") for each in value.commands)
        return value._replace(commands=commands, agents=dict.fromkeys(value.agents, ""), settings={})
    if isinstance(value, OrderDone) and isinstance(value.value, dict) and "commands" in value.value:
        commands = [
            {"name": each["name"], "description": "", "source": each.get("source")} for each in value.value["commands"]
        ]
        return value.replace(value={**value.value, "commands": commands, "agents": {}, "settings": []})
    if isinstance(value, Plan):
        return value.replace(env={}, files={}, arguments=())
    if isinstance(value, inputs.Screen) and value.letters:
        return value._replace(letters=str(zlib.crc32(value.letters.encode())))
    return value


def encoded(value):
    value, kind = _undescribed(value), type(value)
    name = f"{kind.__module__.removeprefix('pty_claude.')}:{kind.__name__}"
    if value is None or kind in (bool, int, float, str):
        return value
    if isinstance(value, rows.Row):
        return {"$row": _slimmed(value)}
    if isinstance(value, flags.Flag):
        return {"$flag": value.name}
    if isinstance(value, Enum):
        return {"$member": [name, value.name]}
    if isinstance(value, Mapping):
        return {key: encoded(each) for key, each in value.items()}
    if kind in (list, tuple, frozenset):
        items = list(map(encoded, sorted(value) if kind is frozenset else value))
        return items if kind is list else {f"${kind.__name__}": items}
    if callable(value):
        return None  # a change to a call, which only the driver applies
    fields = value._asdict() if isinstance(value, tuple) else vars(value)
    defaults = getattr(value, "_field_defaults", {})
    return {"$": name, **{key: encoded(each) for key, each in fields.items() if defaults.get(key, name) != each}}


def _named(name):
    module, _, attribute = name.partition(":")
    return getattr(importlib.import_module(f"pty_claude.{module}"), attribute)


def decoded(data):
    if isinstance(data, list):
        return list(map(decoded, data))
    match data:
        case {"$row": record}:
            return transcript.row_of(record)
        case {"$flag": name}:
            return flags.BY_NAME[name]
        case {"$member": [name, member]}:
            return _named(name)[member]
        case {"$tuple": items}:
            return tuple(decoded(items))
        case {"$frozenset": items}:
            return frozenset(decoded(items))
        case {"$": name, **fields}:
            kind, fields = _named(name), decoded(fields)
            if issubclass(kind, tuple):
                return kind(**fields)
            vars(made := object.__new__(kind)).update(fields)
            return made
        case dict():
            return {key: decoded(each) for key, each in data.items()}
    return data


def essence(event):
    """What a replay must give again."""
    match event:
        case Message():
            return ["message", event.parent, event.record.get("uuid")]
        case Delta():
            return ["delta", event.event["type"], event.text]
        case Notice():
            return ["notice", event.subtype, event.fields.get("status")]
        case LimitsChanged():
            return ["limits", event.info["status"]]
        case TurnEnded(turn):
            tokens = sum(each["output_tokens"] for each in turn.usage.values())
            about = [turn.rounds, tokens, [each.name for each in turn.denials], turn.api_error, turn.structured]
            return ["ended", turn.stop and turn.stop.kind, turn.text if turn.requested else None, *about]
    return [type(event).__name__]


def line_for(output):
    """What a tape keeps of an output. None for one that depends on the moment."""
    match output:
        case outputs.Emit(event):
            return {"event": essence(event)}
        case outputs.Answer(number, value, None):
            return {"answer": [number, value if isinstance(value, dict) else None]}
        case outputs.StartJob(number, name):
            return {"job": [number, name]}
    return None
