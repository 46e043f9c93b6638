"""The user's plugins, as far as their files show what they do."""

import os

from pty_claude._claude.cli.arguments import Arguments
from pty_claude._claude.files import as_list, as_object, is_unreadable, read_object
from pty_claude._claude.setup.config import Config
from pty_claude._codec import Json

# In a manifest, these name files of their own, or what runs with no prompt.
_BEYOND_US = ("hooks", "monitors", "channels", "experimental", "dependencies", "settings")


class Plugin:
    """What one of the user's plugins hooks into, and whether it acts without a prompt."""

    def __init__(self, folders: list[str], listing: Json) -> None:
        """It has a folder for each installation. `listing` is its marketplace's, which can stand in for a manifest."""
        self.folders = folders
        manifests = [f"{folder}/.claude-plugin/plugin.json" for folder in folders]
        hooks = [f"{folder}/hooks/hooks.json" for folder in folders]
        self.hooked_events = {event for path in hooks for event in as_object(read_object(path).get("hooks"))}
        described = [listing, *map(read_object, manifests)]
        declared = (each.get("monitors") or as_object(each.get("experimental")).get("monitors") for each in described)
        self.has_monitors = any(declared) or any(os.path.exists(f"{each}/monitors/monitors.json") for each in folders)
        self.runs_by_itself = (
            any(each.get(key) for each in described for key in _BEYOND_US)
            or any(read_object(path).get("modules") for path in hooks)
            or any(os.path.exists(f"{folder}/{name}") for folder in folders for name in ("monitors", "settings.json"))
            or any(map(is_unreadable, (*manifests, *hooks)))
        )


def enabled(arguments: Arguments, config: Config) -> dict[str, Plugin | None]:
    """The enabled plugins, by name or folder. None stands for one that we cannot find."""
    paths = [*arguments.values("--plugin-dir"), *arguments.values("--plugin-dir-no-mcp")]
    paths += filter(None, config.env.get("CLAUDE_CODE_PLUGIN_DIRS", "").split(os.pathsep))
    found = {path: Plugin([path], {}) if os.path.isdir(f"{path}/.claude-plugin") else None for path in paths}
    names = [name for name in config.enabled_plugins if not name.endswith("@builtin")]
    return found | {name: _installed(name, os.path.join(config.dir, "plugins")) for name in names}


def first_with_monitors(arguments: Arguments, config: Config) -> str | None:
    """A plugin whose monitors interactive mode would start. Print mode starts none."""
    if config.hooks_off or not config.has_plugins:
        return None
    names = (name for name, each in enabled(arguments, config).items() if each and each.has_monitors)
    return next((name for name in names if config.setting("enabledPlugins", name) is not False), None)


def _installed(name: str, home: str) -> Plugin | None:
    installs = as_object(read_object(f"{home}/installed_plugins.json").get("plugins")).get(name)
    folders = [str(each.get("installPath")) for each in map(as_object, as_list(installs))]
    own_name, _, market = name.rpartition("@")
    place = as_object(read_object(f"{home}/known_marketplaces.json").get(market)).get("installLocation")
    listed = map(as_object, as_list(read_object(f"{place}/.claude-plugin/marketplace.json").get("plugins")))
    listing = next((each for each in listed if each.get("name") == own_name), None)
    if listing and isinstance(source := listing.get("source"), str):  # Claude Code may load it from there
        folders.append(os.path.normpath(os.path.join(str(place), source)))
    return Plugin(folders, listing) if listing and folders and all(map(os.path.isdir, folders)) else None
