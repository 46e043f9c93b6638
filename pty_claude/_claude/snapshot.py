"""What Claude Code reads only when it starts, in a form that shows a change.

Memory files and git's status are not here. A new conversation reads them anew, and only Claude Code knows them all.
"""

from __future__ import annotations

import os
import shutil
import time

from pty_claude._claude import installed, plugins, servers
from pty_claude._claude.files import as_object, entries, read_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from pty_claude._claude.call import Call
    from pty_claude._claude.config import Config
    from pty_claude._codec import Json

_SETTINGS = ("settings.json", "settings.local.json", "scheduled_tasks.json")
# Each with how deep it is searched. A skill's other files are read when it runs.
_COLLECTIONS = {"agents": 5, "commands": 5, "output-styles": 5, "routines": 2, "skills": 2, "workflows": 2}
_OF_THE_USER = (".credentials.json", "keybindings.json", "plugins/installed_plugins.json")
_FETCHED = ("policy-limits.json", "remote-settings.json")  # each start may write them again as they were
_IN_THE_HOME = (
    ".aws/config .aws/credentials .config/gcloud/application_default_credentials.json "
    ".bash_profile .bashrc .profile .zprofile .zshenv .zshrc .gitconfig .config/git/config".split()
)
_NAMING_FILES = ("ANTHROPIC_", "AWS_", "CLAUDE_", "GOOGLE_", "NODE_", "SSL_")
_UNSEARCHED = (".git", "node_modules", "__pycache__")
# In the global state, other objects and all numbers are caches and counters.
_STATE_OBJECTS = ("cachedGrowthBookFeatures", "customApiKeyResponses", "env", "mcpServers")
_OF_THE_ACCOUNT = ("accountUuid", "organizationUuid", "emailAddress")


def take(call: Call, config: Config, program: str) -> dict[str, object]:
    """By what a person would call it. Of a file, only its times and size are looked at."""
    found: dict[str, object] = {"the date": time.strftime("%F %z"), "Claude Code": _program(program)}
    for path, depth in _paths(call, config):
        _note(found, path, depth)
    found.update((path, read_text(path)) for path in (os.path.join(config.dir, name) for name in _FETCHED))
    for folder in (config.cwd, *config.folders_above):
        found[f"the repository at {folder}"] = _repository(folder)
        found.update(_choices(as_object(as_object(config.state.get("projects")).get(folder)), f"for {folder} "))
    account = as_object(config.state.get("oauthAccount"))
    return {**found, **_choices(config.state, ""), "the account": list(map(account.get, _OF_THE_ACCOUNT))}


def change(before: dict[str, object], now: dict[str, object]) -> str | None:
    """The last in order, so that a file goes before its folder."""
    return max((name for name in before.keys() | now.keys() if before.get(name) != now.get(name)), default=None)


def _mark(path: str) -> object:
    try:
        found = os.stat(path)
    except (OSError, ValueError):
        return None
    return "a folder" if os.path.isdir(path) else (found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)


def _note(found: dict[str, object], path: str, depth: int) -> None:
    if (mark := _mark(path)) is not None:
        found[path] = mark
    for inner in entries(path) if depth and mark == "a folder" else ():
        if os.path.basename(inner) not in _UNSEARCHED:
            _note(found, inner, depth - 1)


def _program(path: str) -> object:
    with open(path, "rb") as file:
        is_wrapper = file.read(2) == b"#!"
    return _mark(path), is_wrapper and installed.ask(path, "--version")


def _repository(folder: str) -> object:
    """Claude Code notices another branch only after a while, and another remote never."""
    git = os.path.join(folder, ".git")
    if os.path.isfile(git):  # a worktree
        git = os.path.join(folder, read_text(git).removeprefix("gitdir:").strip())
    return [read_text(os.path.join(git, name)) for name in ("HEAD", "config", "refs/remotes/origin/HEAD")]


def _choices(state: Json, whose: str) -> dict[str, object]:
    """The saved login is none of our business, and what starts with `last` is about the session before."""
    kept = (key for key, value in state.items() if isinstance(value, bool | str | list) or key in _STATE_OBJECTS)
    chosen = (key for key in kept if not key.startswith(("last", "example", "primaryApiKey")))
    return {f"{key} {whose}in .claude.json": state[key] for key in chosen if state[key] or whose == ""}


def _paths(call: Call, config: Config) -> Iterator[tuple[str, int]]:
    arguments, home = call.arguments, os.path.expanduser("~")
    added = config.setting("permissions", "additionalDirectories")
    projects = [config.cwd, *config.folders_above, *arguments.values("--add-dir"), *config.policy_folders]
    projects += [*arguments.values("--project-config-root"), *(map(str, added) if isinstance(added, list) else ())]
    for folder in (config.dir, *(os.path.join(os.path.expanduser(each), ".claude") for each in projects)):
        if os.path.isdir(folder):
            yield from ((os.path.join(folder, name), 0) for name in _SETTINGS)
            yield from ((os.path.join(folder, name), depth) for name, depth in _COLLECTIONS.items())
    yield from ((folder, 2) for folder in config.policy_folders)
    for plugin in filter(None, plugins.enabled(arguments, config).values()):
        yield from ((folder, 4) for folder in plugin.folders)
    files = [os.path.join(folder, ".mcp.json") for folder in projects]
    files += [os.path.join(config.dir, name) for name in _OF_THE_USER]
    files += [os.path.join(home, name) for name in _IN_THE_HOME]
    files += [value for _, value in arguments.given if value]
    files += [value for name, value in config.env.items() if name.startswith(_NAMING_FILES)]
    for server in map(as_object, (*config.server_entries(), *servers.named(call).values())):
        words = server.get("args")
        files += [shutil.which(str(server.get("command"))) or "", *map(str, words if isinstance(words, list) else ())]
    yield from ((path, 0) for path in (*config.files, *files))
