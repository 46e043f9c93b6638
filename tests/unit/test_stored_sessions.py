"""Every release must open fixtures/registry-1, which is format 1 as it was first written. Never record it anew."""

import shutil

import pytest

import pty_claude
from pty_claude._sessions.client import catalog
from pty_claude._sessions.store import recipe
from tests.harness import lines
from tests.releases import ROOT

(STORED,) = (ROOT / "fixtures/registry-1/sessions").iterdir()


@pytest.fixture
def env(tmp_path):
    shutil.copytree(STORED, tmp_path / "sessions" / STORED.name)
    return {"PTY_CLAUDE_HOME": str(tmp_path), "HOME": str(tmp_path)}


def test_it_is_listed_and_read_whole(env):
    (status,) = pty_claude.list_sessions(env=env)
    assert (status.session_id, status.cwd, status.alive) == (STORED.name, "/tmp/sandbox-recorded/project", False)
    session = pty_claude.Session(STORED.name, env=env)
    assert [event.data for event in session.watch(follow=False)] == lines((STORED / "events.jsonl").read_text())
    assert (session.last(), session.queued()) == (None, [])  # its latest turn has failed


def test_it_would_resume_as_it_was_started(env):
    call = recipe.call_for(catalog.find(STORED.name, env).recipe())
    assert (call.arguments.forwarded(), call.skip_startup_dialogs) == (["--model=haiku"], True)
