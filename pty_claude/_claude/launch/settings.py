"""The settings that we add. docs/configuration.md lists each with its side effect."""

from __future__ import annotations

import json
import os
import sys

from pty_claude._claude import plugin

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pty_claude._claude.cli.call import Call
    from pty_claude._claude.setup.config import Config, GivenSettings
    from pty_claude._codec import Json

# Interactive extras that cost money, write files, or let somebody else in. A host may set these as a policy too.
RESTRICTIONS: Json = {
    "disableDeepLinkRegistration": "disable",
    "remoteControlAtStartup": False,
    "workflowKeywordTriggerEnabled": False,
}
_OF_THE_SCREEN = ("diff", "example-prompts", "promos", "terminal-progress", "tips", "title-mark")
_LIBRARIES = ("anyio", "jsonschema_rs", "orjson", "psutil", "ptyprocess", "pyte", "watchfiles", "wcwidth")


def our_code(folder: str) -> list[str]:
    """What we run outside Claude Code's sandbox while it works, so that nothing inside may change it.

    The rest of a virtual environment is the project's. So may be the rest of Python's prefix, which is often /usr.
    """
    python = (os.path.join(sys.base_prefix, name) for name in ("bin", "lib", sys.platlibdir))
    libraries = (os.path.join(place, name) for place in sys.path if os.path.isabs(place) for name in _LIBRARIES)
    paths = (folder, plugin.python(), *python, os.path.dirname(plugin.FILES), *libraries)
    return list(dict.fromkeys(os.path.realpath(path) for path in paths if os.path.exists(path)))


def overriding(call: Call, config: Config) -> Json:
    """Those against work that print mode does not start. They count even where the caller sets the same key."""
    settings: Json = {**RESTRICTIONS, "autoContinueAtUsageLimit": False, "idleCompaction": False}
    if config.setting("statusLine") and not call.attended:
        settings["statusLine"] = {"type": "command", "command": "true"}
    return settings


def yielding(call: Call, config: Config) -> Json:
    """Those that give way to the caller's."""
    settings: Json = {}
    if config.setting("showTurnDuration") is False:
        settings["showTurnDuration"] = True  # some releases then do not record the end of a turn
    if not call.attended:
        settings["prefersReducedMotion"] = True
    if not call.attended:  # they only paint, which takes time, and print mode has none of them
        settings["enabledPlugins"] = {f"cc-plugin-{name}@builtin": False for name in _OF_THE_SCREEN}
    if call.other_skills:
        settings["skillOverrides"] = dict.fromkeys(call.other_skills, "user-invocable-only")
    if config.wants_checkpoints:
        settings["fileCheckpointingEnabled"] = True
    if call.skip_startup_dialogs:
        settings.update(skipDangerousModePermissionPrompt=True, enableAllProjectMcpServers=True)
    return settings


def extended(theirs: Json, path: tuple[str, ...], more: list[str]) -> Json:
    """The top key of `path`, with more in the list at its end. Empty if the caller's value has another shape."""
    key, value = path[0], theirs.get(path[0], {} if path[1:] else [])
    if not path[1:]:
        return {key: [*value, *more]} if isinstance(value, list) else {}
    inner = extended(value, path[1:], more) if isinstance(value, dict) else {}
    return {key: {**value, **inner}} if inner else {}


def unwritable(theirs: Json, paths: list[str]) -> Json:
    return extended(theirs, ("sandbox", "filesystem", "denyWrite"), paths)


def around(given: GivenSettings, before: Json, after: Json) -> str:
    """The caller's text as it is, between keys of ours. The later of two equal keys counts, so nothing is repaired."""
    theirs = given.text[1:-1] if given.text and given.parsed else ""
    return "{" + ", ".join(filter(None, (json.dumps(before)[1:-1], theirs, json.dumps(after)[1:-1]))) + "}"
