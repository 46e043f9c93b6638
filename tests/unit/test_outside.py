"""Another process's turn ends just while we read its transcript."""

from types import SimpleNamespace

import pytest

from pty_claude._claude.records.runners import Runner
from pty_claude._sessions.client import outside
from pty_claude._sessions.store import registry

BUSY, IDLE = (Runner({"pid": 1, "status": status}, 0) for status in ("busy", "idle"))


@pytest.mark.parametrize(
    ("before", "after", "told"), [(BUSY, None, BUSY), (BUSY, IDLE, BUSY), (IDLE, None, IDLE), (IDLE, BUSY, BUSY)]
)
def test_the_state_never_runs_ahead_of_the_journal(tmp_path, monkeypatch, before, after, told):
    entry = registry.Entry("id", {"PTY_CLAUDE_HOME": str(tmp_path), "HOME": str(tmp_path)})
    entry.create({"cwd": str(tmp_path), "claudeArgs": [], "autoAcceptStartupPrompts": False})
    (transcript := tmp_path / "id.jsonl").touch()
    process = SimpleNamespace(now=before)
    monkeypatch.setattr(outside, "_transcript", lambda *_, **__: str(transcript))
    monkeypatch.setattr(outside, "_runner", lambda *_: process.now)
    monkeypatch.setattr(outside, "_extend", lambda *_: setattr(process, "now", after))
    assert outside.catch_up(entry, entry.recipe()) is told
    assert process.now is after
