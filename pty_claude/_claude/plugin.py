"""The names and the configuration by which Claude Code reaches our plugin files."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pty_claude._codec import Json

FILES = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "_plugin")
OUR_SERVER = "pty-claude"
SCHEMA_TOOL = f"mcp__{OUR_SERVER}__StructuredOutput"
_A_WEEK = 7 * 24 * 3600  # a hook must have a time limit, and a caller may take as long as it likes to answer


def quote(word: str) -> str:
    return "'" + word.replace("'", "'\\''") + "'"


def relay(socket: str, channel: str) -> list[str]:
    """The command that joins its stdin and stdout to a channel of the bridge."""
    return [sys.executable, "-IS", os.path.join(FILES, "relay.py"), socket, channel]


def hook(socket: str, name: str, matcher: str | None = None, timeout: float | None = None, otherwise: str = "") -> Json:
    """A settings hook that asks the bridge. `otherwise` is its answer if the bridge cannot be reached."""
    command = " ".join(map(quote, relay(socket, f"hook {name}")))
    if otherwise:
        command += f" || echo {quote(otherwise)}"
    entry: Json = {"hooks": [{"type": "command", "command": command, "timeout": timeout or _A_WEEK}]}
    return {"matcher": matcher, **entry} if matcher else entry
