"""A stand-in for the configuration folder: links to the real one's entries, with a few of the run's own.

One serves a home that cannot be written, where Claude Code would record nothing for us to read. Another serves a home
that has not been through onboarding, where that cannot simply be skipped.
"""

import json
import os
import re

from pty_claude._claude.files import entries, read_text
from pty_claude._claude.setup.config import PROJECT_NAME, Config
from pty_claude._errors import UsageError

_WRITTEN = ("projects", "sessions", "debug", "session-env", "shell-snapshots")
_KEPT = ("file-history", "plans", "tasks")  # a resume reads these
_STATE, _LOGIN = ".claude.json", ".credentials.json"
_LOGIN_FOLDER = "CLAUDE_SECURESTORAGE_CONFIG_DIR"  # empty for the usual one. It also names a Mac's Keychain item
# A rule whose path starts with one slash, or a path of the sandbox's that starts with neither that nor a tilde.
_RELATIVE = re.compile(r'"\w+\(\\?/(?!\\?/)|"(?:denyRead|denyWrite)"\s*:\s*\[(?:\s*"[/~][^"]*"\s*,)*\s*"[^/~]')


def is_read_only(config: Config) -> bool:
    folder = config.project.folder
    while not os.path.exists(folder) and (parent := os.path.dirname(folder)) != folder:
        folder = parent
    return not os.access(folder or ".", os.W_OK)


def path_in(folder: str) -> str:
    return os.path.join(folder, "home")


def variables(config: Config, stand_in: str) -> dict[str, str | None]:
    login = config.env.get(_LOGIN_FOLDER, config.env.get("CLAUDE_CONFIG_DIR", ""))
    return {"CLAUDE_CONFIG_DIR": stand_in, _LOGIN_FOLDER: login, PROJECT_NAME: config.project.name}


def make_writable(config: Config, stand_in: str, resumed: str | None) -> str | None:
    """Make the stand-in for a home that cannot be written. Returns its copy of the transcript that is `resumed`."""
    import shutil  # a call on a standby would notice it

    if is_read_only(config):
        _refuse_relative_rules(config, "cannot be written", "make the folder writable")
    else:
        _refuse_relative_rules(config, "is on a full disk", "make room there")
    project = config.project.under(stand_in).folder
    os.makedirs(project)
    _link(os.path.join(config.project.folder, "memory"), os.path.join(project, "memory"))
    _link(config.state_file, os.path.join(stand_in, _STATE))
    _link_entries(config, stand_in, but=_WRITTEN)
    return resumed and shutil.copyfile(resumed, os.path.join(project, os.path.basename(resumed)))


def make_onboarded(config: Config, stand_in: str, is_read_only: bool) -> None:
    """Give the stand-in a copy of the global state in which onboarding is done. Sessions go to the real folder."""
    if not is_read_only:
        _refuse_relative_rules(config, "has not been through onboarding", "run `claude` once")
        for name in (*_WRITTEN, *_KEPT):
            os.makedirs(os.path.join(config.dir, name), 0o700, exist_ok=True)
        os.makedirs(stand_in, exist_ok=True)
        _link_entries(config, stand_in, but=())
    with open(os.path.join(stand_in, f"{_STATE}.new"), "w", encoding="utf-8") as file:
        json.dump({**config.state, "hasCompletedOnboarding": True}, file)
    os.replace(file.name, os.path.join(stand_in, _STATE))


def _link(path: str, link: str) -> None:
    if os.path.exists(path) and not os.path.lexists(link):
        os.symlink(os.path.abspath(path), link)


def _link_entries(config: Config, stand_in: str, but: tuple[str, ...]) -> None:
    for path in entries(config.dir):
        if (name := os.path.basename(path)) not in (*but, _LOGIN, _STATE):
            _link(path, os.path.join(stand_in, name))


def _refuse_relative_rules(config: Config, why: str, remedy: str) -> None:
    """Relative paths in the user's settings would come to mean the stand-in, and no longer guard the real folder."""
    if _RELATIVE.search(read_text(os.path.join(config.dir, "settings.json"))):
        raise UsageError(
            f"{config.dir} {why}, and a path in its settings.json is relative to it; "
            f"{remedy}, or start that path with ~/"
        )
