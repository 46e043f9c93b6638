"""What Claude Code could not load, as print mode's init event lists it: MCP servers and plugins."""

import os
import re
from collections import Counter

from pty_claude._claude.files import as_list, as_object
from pty_claude._codec import Json, known

# Print mode's type for each of Claude Code's reasons to skip a server. The group is the server's name.
_SKIPPED = {
    "unknown_type": r'unknown MCP server type .* for server "(.*)"',
    "url_missing_type": r'MCP server "(.*?)" has a "url" but no "type"',
    "reserved_name": r'"(.*?)" is a reserved MCP server name',
    "invalid_config": r'"(.*?)"|$',
}
_UNNAMED = re.compile(r"(inline|synced)\[\d+\]")  # a plugin that has failed before its name was read


def skipped_servers(warning: str) -> list[Json]:
    """`warning` is the log's, which has a line for each entry of --mcp-config that was skipped."""
    errors = []
    for reason in warning.split("\n  - ")[1:]:
        kind, name = next((kind, found[1]) for kind, each in _SKIPPED.items() if (found := re.search(each, reason)))
        errors.append({"name": name, "type": kind, "message": reason})
    return errors


class PluginErrors:
    """`claude plugin list` has most errors. Only the log has those of a plugin from a URL, and of MCP servers."""

    def __init__(self) -> None:
        self.logged: dict[tuple[str, str], None] = {}  # the plugin and the type of each, in their order
        self.words = ""  # of all those together
        self.invalid_servers: dict[tuple[str, str], None] = {}  # the name of each, and the file that has it

    def beside(self, listing: list[Json]) -> list[Json]:
        """All errors. `listing` is the output of `claude plugin list --json`."""
        errors = [error for plugin in listing for error in _errors_of(plugin)]
        listed = Counter(_without_place(error["plugin"], error["type"]) for error in errors)
        for plugin, kind in self.logged:
            listed[_without_place(plugin, kind)] -= 1
            if listed[_without_place(plugin, kind)] < 0:
                errors.append({"plugin": plugin, "type": kind, "message": self.words})
        for server, path in self.invalid_servers:
            owners = (each["id"] for each in listing if path.startswith(f"{each.get('installPath')}{os.sep}"))
            if owner := next(owners, None):
                message = f"MCP server {server} invalid: its entry in {path} was not loaded"
                errors.append({"plugin": owner, "type": "mcp-config-invalid", "message": message})
        return errors


def _without_place(plugin: str, kind: str) -> tuple[str, str]:
    """The session counts our own plugin among those of the command line, and the listing does not."""
    return _UNNAMED.sub(r"\1", plugin), kind


def _errors_of(plugin: Json) -> list[Json]:
    name, details = plugin.get("id", ""), iter(as_list(plugin.get("errorDetails")))
    place = known(path=plugin.get("installPath") if _UNNAMED.fullmatch(name) else None)
    return [
        {"plugin": name, "type": as_object(next(details, None)).get("type", "generic-error"), "message": words, **place}
        for words in as_list(plugin.get("errors"))
    ]


def loaded_plugins(listing: list[Json]) -> list[Json]:
    """The user's enabled plugins, as print mode shows them."""
    return [
        {"name": each["id"].rpartition("@")[0], "path": each["installPath"], "source": each["id"]}
        for each in listing
        if each.get("enabled") and each.keys() >= {"id", "installPath"}
    ]
