"""What a running Claude Code cannot change, as changes to the call with which it is resumed."""

import json

from pty_claude._claude.cli.call import Call, tool_prefix
from pty_claude._claude.files import as_object
from pty_claude._claude.setup import servers
from pty_claude._claude.setup.restrictions import Restriction
from pty_claude._codec import Json, known
from pty_claude._errors import UsageError

MODES = ("default", "acceptEdits", "plan", "dontAsk", "auto", "bypassPermissions")
EFFORTS = ("low", "medium", "high", "xhigh", "max")


def set_flag(call: Call, name: str, value: object) -> Call:
    """The call with only that value for the flag, or without the flag if the value is None."""
    call = call.without_flags(name)
    return call if value is None else call.with_flag(name, str(value))


def set_mode(call: Call, mode: str, may_bypass: bool) -> Call:
    call = call.without_flags("--dangerously-skip-permissions", "--allow-dangerously-skip-permissions")
    call = set_flag(call, "--permission-mode", mode)
    return call.with_flag("--allow-dangerously-skip-permissions") if may_bypass else call


def set_thinking(call: Call, request: Json) -> Call:
    tokens, display = request.get("max_thinking_tokens"), request.get("thinking_display")
    if tokens is not None and not (type(tokens) is int and tokens >= 0):
        raise UsageError("max_thinking_tokens must be a whole number, or null")
    if display not in (None, "summarized", "omitted"):
        raise UsageError("thinking_display must be summarized or omitted, or null")
    call = set_flag(call, "--thinking", "disabled" if tokens == 0 else None)
    call = set_flag(call, "--max-thinking-tokens", tokens or None)
    return set_flag(call, "--thinking-display", display) if "thinking_display" in request else call


def merged_settings(given: Json, news: Json) -> str | None:
    """The text for --settings, or None if it stays as it is. A key is replaced whole, and null takes it away."""
    merged = known(**{**given, **news})
    if merged.get("ultracode") is False and not given.get("ultracode"):  # editors send this with each effort
        merged.pop("ultracode")
    return None if merged == given else json.dumps(merged)


def faults_of_servers(wanted: Json) -> dict[str, str]:
    """What is wrong with each malformed server, by name. A single one would keep Claude Code from starting."""
    needs = {"stdio": "command", "http": "url", "sse": "url", "ws": "url", "sdk": "type"}
    faults = {}
    for name, server in wanted.items():
        kind = str(as_object(server).get("type", "stdio"))
        if kind not in needs:
            faults[name] = f"a server of type {kind} is not supported"
        elif not (isinstance(value := as_object(server).get(needs[kind]), str) and value):
            faults[name] = f'"{needs[kind]}" must be a non-empty string'
        elif not _has_only_texts(server):
            faults[name] = '"args" must be a list of strings, and "env" and "headers" objects of strings'
    return faults


def _has_only_texts(server: Json) -> bool:
    args, env, headers = server.get("args", []), server.get("env", {}), server.get("headers", {})
    if not (isinstance(args, list) and isinstance(env, dict) and isinstance(headers, dict)):
        return False
    return all(isinstance(value, str) for value in (*args, *env.values(), *headers.values()))


def replaceable_servers(call: Call) -> Json:
    """The servers that `mcp_set_servers` replaces: those that it has added before, and the caller's in-process ones."""
    ours = {name: call.servers[name] for name in call.added_servers}
    return {**{name: each for name, each in call.servers.items() if servers.is_in_process(each)}, **ours}


def same_server(one: Json, other: Json | None) -> bool:
    """Whether two entries are equal but for `name`, which an in-process server may have or lack."""
    return other is not None and {**one, "name": None} == {**other, "name": None}


def set_servers(call: Call, wanted: Json) -> Call:
    gone = replaceable_servers(call)
    return call.replace(
        servers={**{name: each for name, each in call.servers.items() if name not in gone}, **wanted},
        added_servers=tuple(wanted),
        servers_off=call.servers_off - (gone.keys() - wanted.keys()),
    )


def switch_server(call: Call, name: str, on: bool) -> Call:
    return call.replace(servers_off=call.servers_off - {name} if on else call.servers_off | {name})


def restriction_in(request: Json, call: Call, settings: Json) -> Restriction:
    """What a control request may forbid. `settings` are the caller's so far."""
    news, gone = as_object(request.get("settings")), []
    if request.get("subtype") == "mcp_set_servers":
        gone = list(replaceable_servers(call).keys() - as_object(request.get("servers")).keys())
    elif request.get("subtype") == "mcp_toggle" and request.get("enabled") is False:
        gone = [str(request.get("serverName"))]
    if gone:
        return Restriction({}, {"permissions": {"deny": [f"{tool_prefix(name)}*" for name in gone]}}, False)
    changes_agent = news.get("agent", call.arguments.last("--agent")) != call.arguments.last("--agent")
    return Restriction(settings, known(**{**settings, **news}), changes_agent)
