"""Read the state of MCP servers from Claude Code's debug log."""

from __future__ import annotations

import re
from collections.abc import Iterable

from pty_claude._system.lines import Tail

_LINE = re.compile(rb'MCP server "(.*?)":? (Connection established|Channel notifications|Connection failed)')
# A server is "listing" between its handshake and the arrival of its tools.
_STATES = {b"Connection established": "listing", b"Channel notifications": "connected", b"Connection failed": "failed"}


class ServerLog:
    def __init__(self, path: str, servers: Iterable[str]) -> None:
        self._tail = Tail(path)
        self._states = dict.fromkeys(sorted(servers), "pending")

    def _none_is(self, state: str, servers: Iterable[str]) -> bool:
        for found in filter(None, map(_LINE.search, self._tail.lines())):
            self._states[found[1].decode(errors="replace")] = _STATES[found[2]]
        return all(self._states[name] != state for name in servers)

    def have_answered(self, servers: Iterable[str]) -> bool:
        return self._none_is("pending", servers)

    def have_listed(self, servers: Iterable[str]) -> bool:
        return self._none_is("listing", servers)

    def close(self) -> dict[str, str]:
        """Gives each server's state, in print mode's words."""
        self._tail.close()
        return {name: "connected" if state == "listing" else state for name, state in self._states.items()}
