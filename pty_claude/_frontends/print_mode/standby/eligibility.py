"""Whether a Claude Code may be started before its call, with nobody any the wiser. In doubt, it may not."""

import os
from collections.abc import Iterable

from pty_claude._claude import hook_events, plugin, surface
from pty_claude._claude.cli import flags
from pty_claude._claude.cli.call import Call
from pty_claude._claude.files import is_pipe
from pty_claude._claude.launch import stand_in
from pty_claude._claude.setup import plugins, servers
from pty_claude._claude.setup.config import Config

_WHY_COLD = {
    "session": "names a session",
    "start": "acts at the start",
    "process": "is about one process from its start",
}


def why_ineligible(call: Call) -> str | None:
    for flag, value in call.arguments.given:
        if flag.name not in flags.BY_NAME:
            return f"{flag.name} is new to pty-claude"
        if flag.cold:
            return f"{flag.name} {_WHY_COLD[flag.cold]}"
        if value and flag.fate != flags.OURS and _is_a_stream(value):
            return f"{flag.name} reads a pipe"
    if event := min(_outside_turns(call.hooks), default=None):
        return f"the caller has a {event} hook"
    return None


def _outside_turns(events: Iterable[str]) -> list[str]:
    """Those at which a hook can fire in a Claude Code that never gets a prompt."""
    return [event for event in events if not hook_events.has(event, "in-turn")]


def _is_a_stream(path: str) -> bool:
    return path != os.devnull and (is_pipe(path) or path.startswith(("/dev/fd/", "/dev/stdin", "/proc/self/")))


def why_setup_is_ineligible(call: Call, config: Config) -> str | None:
    if config.hooks_off:
        return f"{config.hooks_off} keeps out the hooks module, which a standby needs"
    if any(map(servers.is_in_process, {**servers.named(call), plugin.OUR_SERVER: None}.values())):
        return "an in-process MCP server needs its caller from the start"
    if config.has_unread_settings:
        return "there are settings that pty-claude cannot read"
    if event := min(_outside_turns(config.hooked_events), default=None):
        return f"a {event} hook could fire for no call"
    if key := min(filter(config.setting, surface.names("settings", "cold")), default=None):
        return f"the setting {key} acts at the start"
    for name, found in plugins.enabled(call.arguments, config).items():
        if not found or found.runs_by_itself or _outside_turns(found.hooked_events):
            return f"the plugin {name} could act for no call"
    if config.has_saved_schedule:
        return "a scheduled task could fall due"
    return "Claude Code's folder is read-only" if stand_in.is_read_only(config) else None
