"""The Claude Code that the tests run. It is always one that the project installed, never the machine's own."""

import fcntl
import importlib.util
import os
import subprocess
import sys
from pathlib import Path

from pty_claude._claude.capabilities import number_of
from pty_claude._claude.releases import FIRST

ROOT = Path(__file__).parent.parent
PACKAGE = "@anthropic-ai/claude-code"
PINNED = "2.1.358"
VERSION = os.environ.get("CLAUDE_VERSION") or PINNED
COMMAND = [str(Path(sys.executable).with_name("pty-claude"))]


def folder_of(package, version):
    return ROOT / ".cache" / f"{package.rpartition('/')[2]}-{version}"


def from_npm(package, version, *flags):
    """The node_modules folder that holds that package, installed on first use."""
    folder = folder_of(package, version)
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "installed").exists():
            subprocess.run(
                ["npm", "install", "--silent", "--prefix", folder, *flags, f"{package}@{version}"], check=True
            )
            (folder / "installed").touch()
    return folder / "node_modules"


def typescript_sdk():
    """Its node_modules folder."""
    return from_npm("@anthropic-ai/claude-agent-sdk", "0.3.358", "--omit=optional")


def claude(version=VERSION):
    if version == PINNED:
        return str(Path(importlib.util.find_spec("claude_agent_sdk").origin).parent / "_bundled/claude")
    return str((from_npm(PACKAGE, version) / ".bin/claude").resolve())


def at_least(wanted, version=VERSION):
    return number_of(version) >= number_of(wanted)


def can(ability, version=VERSION):
    return at_least(FIRST[ability], version)
