"""Where the real claude is looked for. No test here can reach the machine's own."""

import os
import pwd
import sys
from types import SimpleNamespace

import pytest

from pty_claude._claude.cli import installed
from pty_claude._errors import ClaudeError

US = "#!/usr/bin/python\nfrom pty_claude._cli import main\n"


@pytest.fixture
def install(tmp_path, monkeypatch):
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", f"{tmp_path}/home")
    monkeypatch.setenv("PATH", f"{tmp_path}/path")
    monkeypatch.delenv("PTY_CLAUDE_REAL_BIN", raising=False)
    monkeypatch.setattr(sys, "argv", [f"{tmp_path}/ours/pty-claude"])
    monkeypatch.setattr(installed, "_OF_THE_MACHINE", (f"{tmp_path}/brew",))

    def write(folder, text="#!/bin/sh\n"):
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "claude").write_text(text)
        (tmp_path / folder / "claude").chmod(0o755)
        return str(tmp_path / folder / "claude")

    return write


def test_each_place_is_found_and_the_earlier_wins(install, tmp_path):
    (tmp_path / "home/.npmrc").write_text("fund=false\nprefix=${HOME}/my npm\n")
    nvm = "home/.nvm/versions/node"
    in_the_home = ("home/my npm/bin", "home/.npm-global/bin", "home/.claude/local", "home/.local/bin")
    for folder in (f"{nvm}/v9.1.0/bin", f"{nvm}/v22.3.0/bin", *in_the_home, "ours", "path"):
        assert install(folder) == installed.real_claude()


def test_pty_claude_is_never_taken_for_it(install):
    for folder in ("path", "ours", "home/.local/bin"):
        install(folder, US)
    assert install("home/.claude/local") == installed.real_claude()


def test_the_machines_folders_count_only_in_the_accounts_own_home(install, monkeypatch):
    brewed = install("brew")
    with pytest.raises(ClaudeError, match="claude not found"):
        installed.real_claude()
    monkeypatch.setattr(pwd, "getpwuid", lambda _: SimpleNamespace(pw_dir=os.environ["HOME"]))
    assert installed.real_claude() == brewed


def test_the_folder_of_a_program_that_imports_us_does_not_count(install, tmp_path, monkeypatch):
    install("project")
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setattr(sys, "argv", ["-c"])
    with pytest.raises(ClaudeError, match="claude not found"):
        installed.real_claude()
