"""What Claude Code reads only when it starts, in a form that shows a change.

Memory files and git's status are apart, since a new conversation reads them anew.
"""

import os
import re
import shutil
import time
from collections.abc import Iterator

from pty_claude._claude.cli import installed
from pty_claude._claude.cli.call import Call
from pty_claude._claude.files import as_list, as_object, entries, read_text
from pty_claude._claude.setup import plugins, servers
from pty_claude._claude.setup.config import Config
from pty_claude._codec import Json

_SETTINGS = ("settings.json", "settings.local.json", "scheduled_tasks.json")
# Each with how deep it is searched. A skill's other files are read when it runs.
_COLLECTIONS = {"agents": 5, "commands": 5, "output-styles": 5, "routines": 2, "skills": 2, "workflows": 2}
_USER_FILES = (".credentials.json", "keybindings.json", "plugins/installed_plugins.json")
_FETCHED = ("policy-limits.json", "remote-settings.json")  # each start may write them again as they were
_HOME_FILES = (
    ".aws/config .aws/credentials .config/gcloud/application_default_credentials.json "
    ".bash_profile .bashrc .profile .zprofile .zshenv .zshrc .gitconfig .config/git/config".split()
)
_NAMING_FILES = ("ANTHROPIC_", "AWS_", "CLAUDE_", "GOOGLE_", "NODE_", "SSL_")
_FOLDER = "a folder"
_UNSEARCHED = (".git", "node_modules", "__pycache__")
# Of the global state. Every run changes some of the rest, which is caches, counters and the saved login.
_CHOICE = (
    r"(?!cached|last)\w*(Servers|Enabled|Mode|Model|Accepted|Approved)"
    r"|allowedTools|cachedGrowthBookFeatures|customApiKeyResponses|env|ignorePatterns|userID|verbose"
)
_ACCOUNT_KEYS = ("accountUuid", "organizationUuid", "emailAddress")
Snapshot = dict[str, object]  # each thing's state, by what a person would call that thing


def what_changed(then: Snapshot, now: Snapshot) -> str | None:
    """The name of one thing that differs, and of a file rather than a folder. None if nothing does."""
    changed = [name for name in now | then if now.get(name) != then.get(name)]
    return min(changed, key=lambda name: now.get(name, then.get(name)) == _FOLDER, default=None)


def take(call: Call, config: Config, program: str) -> Snapshot:
    """Take a snapshot. Of most files, the login among them, it has only the times and the size."""
    found: Snapshot = {"the date": time.strftime("%F %z"), "Claude Code": _program(program)}
    for folder in (config.cwd, *config.folders_above):
        found[f"the repository at {folder}"] = _repository(folder)
        found.update(_choices(as_object(as_object(config.state.get("projects")).get(folder)), f"for {folder} "))
    account = as_object(config.state.get("oauthAccount"))
    found |= {**_choices(config.state, ""), "the account": list(map(account.get, _ACCOUNT_KEYS))}
    for path, depth in _paths(call, config):
        _add_file_states(found, path, depth)
    return found | {path: read_text(path) for path in (os.path.join(config.dir, name) for name in _FETCHED)}


def _file_state(path: str) -> object:
    try:
        found = os.stat(path)
    except (OSError, ValueError):
        return None
    return _FOLDER if os.path.isdir(path) else (found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)


def _add_file_states(found: Snapshot, path: str, depth: int) -> None:
    if (mark := _file_state(path)) is not None:
        found[path] = mark
    for inner in entries(path) if depth and mark == _FOLDER else ():
        if os.path.basename(inner) not in _UNSEARCHED:
            _add_file_states(found, inner, depth - 1)


def _program(path: str) -> object:
    with open(path, "rb") as file:
        is_wrapper = file.read(2) == b"#!"
    return _file_state(path), is_wrapper and installed.ask(path, "--version")


def _repository(folder: str) -> object:
    """The folder's branch and remotes. Claude Code notices another branch only late, and another remote never."""
    git = os.path.join(folder, ".git")
    if os.path.isfile(git):  # a worktree
        git = os.path.join(folder, read_text(git).removeprefix("gitdir:").strip())
    return [read_text(os.path.join(git, name)) for name in ("HEAD", "config", "refs/remotes/origin/HEAD")]


def _choices(state: Json, whose: str) -> Snapshot:
    """The user's choices in the global state. A project's entry is made with empty values, which do not count."""
    chosen = (key for key in state if re.fullmatch(_CHOICE, key) and (state[key] or not whose))
    return {f"{key} {whose}in .claude.json": state[key] for key in chosen}


def _paths(call: Call, config: Config) -> Iterator[tuple[str, int]]:
    arguments, home = call.arguments, os.path.expanduser("~")
    named = [*arguments.values("--add-dir"), *arguments.values("--project-config-root")]
    named += map(str, as_list(config.setting("permissions", "additionalDirectories")))
    # The folders that Claude Code may take instructions from.
    projects = [config.cwd, *config.folders_above, *config.policy_folders, *map(os.path.expanduser, named)]
    for folder in (config.dir, *(os.path.join(each, ".claude") for each in projects)):
        if os.path.isdir(folder):
            yield from ((os.path.join(folder, name), 0) for name in _SETTINGS)
            yield from ((os.path.join(folder, name), depth) for name, depth in _COLLECTIONS.items())
    yield from ((folder, 2) for folder in config.policy_folders)
    for plugin in filter(None, plugins.enabled(arguments, config).values()):
        yield from ((folder, 4) for folder in plugin.folders)
    files = [os.path.join(folder, ".mcp.json") for folder in projects]
    files += [os.path.join(config.dir, name) for name in _USER_FILES]
    files += [os.path.join(home, name) for name in _HOME_FILES]
    files += [value for _, value in arguments.given if value]
    files += [value for name, value in config.env.items() if name.startswith(_NAMING_FILES)]
    for server in map(as_object, (*config.server_entries(), *servers.named(call).values())):
        files += [shutil.which(str(server.get("command"))) or "", *map(str, as_list(server.get("args")))]
    yield from ((path, 0) for path in (*config.files, *files))
