"""A throwaway home and project for a real Claude Code, with no login and no network but the scripted model."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import psutil

from pty_claude._codec import Json
from pty_claude._testing.model import Model

OURS = (sys.executable, "-P", "-m", "pty_claude")


class Sandbox:
    """A temporary home, project and scripted model. Leaving its `with` block kills what runs in it, and deletes it."""

    def __init__(self, claude: str, command: Sequence[str] = OURS) -> None:
        """`command` runs pty-claude. It finds `claude` on the sandbox's PATH."""
        self.command = list(command)
        self.root = Path(tempfile.mkdtemp(prefix="sandbox-", dir="/tmp")).resolve()  # short: it holds sockets
        self.home, self.project, self.bin, self.tmp = (self.root / name for name in ("home", "project", "bin", "tmp"))
        for folder in (self.home, self.project, self.bin, self.tmp):
            folder.mkdir()
        self.claude = self.bin / "claude"
        self.claude.symlink_to(claude)
        if node := shutil.which("node"):  # older releases are scripts
            (self.bin / "node").symlink_to(os.path.realpath(node))
        self.write("~/.claude.json", {"hasCompletedOnboarding": True})
        self.model = Model()
        self._closed_port = socket.socket()  # bound and never listening, so every other request is refused
        self._closed_port.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{self._closed_port.getsockname()[1]}"
        self.env = {
            "HOME": str(self.home),
            # A Mac keeps the login in the Keychain, whatever the home. The first changes the item's name, and the
            # second its account, also in older releases. CLAUDE_CONFIG_DIR would move .claude.json too.
            "CLAUDE_SECURESTORAGE_CONFIG_DIR": str(self.home / ".claude"),
            "USER": "pty-claude-sandbox",
            "TMPDIR": str(self.tmp),
            "PATH": f"{self.bin}:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_AUTH_TOKEN": "scripted-model-needs-no-token",
            "HTTPS_PROXY": proxy,
            "HTTP_PROXY": proxy,
            "NO_PROXY": "127.0.0.1",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_MAX_RETRIES": "1",
            "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",  # it would try ssh, which takes no proxy
            "DISABLE_AUTOUPDATER": "1",
        }

    def path(self, name: str) -> Path:
        """A file of the project, or of the home folder if `name` starts with `~/`."""
        return self.home / name[2:] if name.startswith("~/") else self.project / name

    def write(self, name: str, content: str | bytes | Json) -> Path:
        path = self.path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        text = json.dumps(content) if isinstance(content, dict) else content
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    def remember(self, **values: object) -> None:
        """Add to Claude Code's global state."""
        self.write("~/.claude.json", {**json.loads(self.path("~/.claude.json").read_text()), **values})

    def trust(self) -> None:
        """Reset the global state to one in which the project is trusted."""
        projects = {str(self.project): {"hasTrustDialogAccepted": True}}
        self.write("~/.claude.json", {"hasCompletedOnboarding": True, "projects": projects})

    def execute(
        self, argv: Sequence[str | Path], stdin: str | bytes = b"", timeout: float = 90
    ) -> subprocess.CompletedProcess[str]:
        data = stdin.encode() if isinstance(stdin, str) else stdin
        done = subprocess.run(argv, input=data, env=self.env, cwd=self.project, capture_output=True, timeout=timeout)
        stdout, stderr = done.stdout.decode(), done.stderr.decode(errors="replace")
        return subprocess.CompletedProcess(argv, done.returncode, stdout, stderr)

    def run(self, *arguments: str, stdin: str | bytes = b"", timeout: float = 90) -> subprocess.CompletedProcess[str]:
        return self.execute([*self.command, *arguments], stdin, timeout)

    def _inside(self) -> list[psutil.Process]:
        found, us = [], psutil.Process()
        for pid in psutil.pids():
            with contextlib.suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                # One that is older than we are is somebody's shell, which has only come to look.
                if Path(process.cwd()).is_relative_to(self.root) and process.create_time() >= us.create_time():
                    found.append(process)
        return [process for process in found if process.pid != us.pid]

    def processes(self) -> list[int]:
        """The pids that work inside the sandbox. It must find a process of its own, so that "none" can be trusted."""
        with subprocess.Popen(["/bin/cat"], stdin=subprocess.PIPE, cwd=self.root) as witness:
            found = [process.pid for process in self._inside()]
        if witness.pid not in found:
            raise RuntimeError(f"cannot see the processes that work in {self.root}")
        return [pid for pid in found if pid != witness.pid]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in self._inside():
            with contextlib.suppress(psutil.Error):
                process.kill()
        self.model.close()
        self._closed_port.close()
        shutil.rmtree(self.root, ignore_errors=True)
