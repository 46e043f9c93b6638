"""A stand-in for a configuration folder that cannot be written, where Claude Code would record nothing for us to read.

It is a folder of links to the real one's entries, less those that a session writes to.
"""

from __future__ import annotations

import os
import re

from pty_claude._claude import history
from pty_claude._claude.files import entries, read_text
from pty_claude._errors import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pty_claude._claude.config import Config

_WRITTEN = ("projects", "sessions", "debug", "session-env", "shell-snapshots")
_STATE, _LOGIN = ".claude.json", ".credentials.json"
_LOGIN_FOLDER = "CLAUDE_SECURESTORAGE_CONFIG_DIR"  # empty for the usual one. It also names a Mac's Keychain item
# A rule whose path starts with one slash, or a path of the sandbox's that starts with neither that nor a tilde.
_RELATIVE = re.compile(r'"\w+\(\\?/(?!\\?/)|"(?:denyRead|denyWrite)"\s*:\s*\[(?:\s*"[/~][^"]*"\s*,)*\s*"[^/~]')


def is_read_only(config: Config) -> bool:
    folder = history.project_folder(config.dir, config.cwd)
    while not os.path.exists(folder) and (parent := os.path.dirname(folder)) != folder:
        folder = parent
    return not os.access(folder or ".", os.W_OK)


def variables(config: Config, stand_in: str) -> dict[str, str]:
    login = config.env.get(_LOGIN_FOLDER, config.env.get("CLAUDE_CONFIG_DIR", ""))
    return {"CLAUDE_CONFIG_DIR": stand_in, _LOGIN_FOLDER: login}


def make_stand_in(config: Config, stand_in: str, resumed: str | None) -> str | None:
    """Gives its copy of the transcript that is `resumed`."""
    import shutil  # a call on a standby would notice it

    _refuse_relative_rules(config)
    project = history.project_folder(stand_in, config.cwd)
    os.makedirs(project)
    links = {os.path.join(project, "memory"): os.path.join(history.project_folder(config.dir, config.cwd), "memory")}
    for path in entries(config.dir):
        if (name := os.path.basename(path)) not in (*_WRITTEN, _LOGIN):
            links[os.path.join(stand_in, name)] = path
    links[os.path.join(stand_in, _STATE)] = config.state_file
    for link, path in links.items():
        if os.path.exists(path):
            os.symlink(os.path.abspath(path), link)
    return resumed and shutil.copyfile(resumed, os.path.join(project, os.path.basename(resumed)))


def _refuse_relative_rules(config: Config) -> None:
    """They would come to mean the stand-in, and no longer guard the real folder."""
    if _RELATIVE.search(read_text(os.path.join(config.dir, "settings.json"))):
        raise UsageError(
            f"{config.dir} cannot be written, and a path in its settings.json is relative to it; "
            "make the folder writable, or start that path with ~/"
        )
