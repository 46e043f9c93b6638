import contextlib
import os

import pytest

from pty_claude._sessions.store.journal import Journal
from pty_claude._sessions.store.registry import Entry
from pty_claude._system.files.spool import Spool
from tests.unit.frontends.callers import Hosted, Live, Printed
from tests.unit.frontends.fake import SESSION_ID
from tests.unit.frontends.stepper import Stepper


@pytest.fixture
def cleanup(monkeypatch, capfd):
    """It runs while the patches hold. `capfd` also undoes a host's redirection of stdout."""
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def stepper(monkeypatch, tmp_path, cleanup):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PTY_CLAUDE_HOME", str(tmp_path / ".pty-claude"))
    monkeypatch.delenv("PTY_CLAUDE_NOTIFY", raising=False)
    # A spool writes from a thread of its own, so what a step has printed could still be on its way.
    monkeypatch.setattr(Spool, "__init__", lambda spool, folder, send: setattr(spool, "write", send))
    monkeypatch.setattr(Spool, "flush", lambda spool: None)
    with contextlib.closing(Stepper(monkeypatch)) as made:
        yield made


@pytest.fixture
def start_run(stepper, capfd):
    return lambda *flags: Printed(stepper, capfd, flags)


@pytest.fixture
def start_live(stepper, capfd):
    runs = []
    yield lambda *flags: runs.append(Live(stepper, capfd, flags)) or runs[-1]
    for run in runs:
        run.end_input()


@pytest.fixture
def live(start_live):
    return start_live("--permission-prompt-tool=stdio")


@pytest.fixture
def entry(tmp_path, monkeypatch, cleanup):
    def open_until_the_tests_end(journal, *arguments, original=Journal.__init__):
        original(journal, *arguments)
        cleanup.callback(journal.close)  # a host leaves that to its exit

    monkeypatch.setattr(Journal, "__init__", open_until_the_tests_end)
    monkeypatch.setattr(os, "fsync", lambda _: None)
    made = Entry(SESSION_ID, {"HOME": str(tmp_path)})
    made.create({"cwd": str(tmp_path), "claudeArgs": [], "autoAcceptStartupPrompts": False, "idleTimeout": 60})
    return made


@pytest.fixture
def start_host(stepper, entry, cleanup):
    return lambda: Hosted(stepper, entry, cleanup)


@pytest.fixture
def host(start_host):
    return start_host()
