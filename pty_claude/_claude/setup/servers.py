"""The MCP servers of a call. The caller's `--mcp-config` is passed on as given, and ours comes after it."""

import os

from pty_claude._claude import plugin
from pty_claude._claude.cli.call import Call
from pty_claude._claude.files import as_object, parse_object, read_object
from pty_claude._codec import Json
from pty_claude._errors import UsageError


def named(call: Call) -> Json:
    """The servers that the call names, by name. What is wrong with an entry is for Claude Code to say."""
    servers: Json = {}
    for value in call.arguments.values("--mcp-config"):
        parsed = read_object(value) if os.path.isfile(value) else parse_object(value)
        servers.update(as_object(parsed.get("mcpServers")))
    servers.update(call.servers)
    if call.schema is not None:
        servers[plugin.OUR_SERVER] = {"type": "sdk"}
    return servers


def is_in_process(server: object) -> bool:
    return as_object(server).get("type") == "sdk"


def relays(servers: Json, folder: str) -> Json:
    """A relay to the bridge for each server that lives in the caller, or in us."""
    found = {}
    for name, server in servers.items():
        if is_in_process(server):
            kept = {key: value for key, value in server.items() if key not in ("type", "name")}
            if odd := [key for key in kept if key not in ("timeout", "alwaysLoad") and kept[key]]:
                raise UsageError(f"{odd[0]} of the in-process MCP server {name} is not supported")
            command, *arguments = plugin.relay(folder, f"mcp {name}")
            found[name] = {**kept, "command": command, "args": arguments}
    return found
