"""Read the state of MCP servers from Claude Code's debug log."""

from __future__ import annotations

import re

_LINE = re.compile(rb'MCP server "(.*?)":? (Connection established|Channel notifications|Connection failed)')
_STATES = {b"Connection established": "listing", b"Channel notifications": "connected", b"Connection failed": "failed"}


def server_state(line: bytes) -> tuple[str, str] | None:
    """A server and its state. It is "listing" between its handshake and the arrival of its tools."""
    found = _LINE.search(line)
    return (found[1].decode(errors="replace"), _STATES[found[2]]) if found else None
