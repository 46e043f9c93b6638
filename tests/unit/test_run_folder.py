"""Which folders of other runs are cleared away."""

import errno
import fcntl
import os
import shutil

import pytest

from pty_claude._system.files import run_folder

NO_PID = 1 << 30


@pytest.fixture
def ours(tmp_path, monkeypatch):
    monkeypatch.setattr(run_folder, "_parent", lambda: str(tmp_path))
    return run_folder.RunFolder()


def sweep(ours):
    for folder in ours.others():
        run_folder.clear_if_abandoned(folder, finish=bool)


def test_a_killed_runs_folder_goes_although_its_pid_is_in_use(ours, tmp_path):
    shutil.copytree(ours.path, tmp_path / f"pty-claude-run-{os.getpid()}-killed")
    sweep(ours)
    assert list(map(str, tmp_path.iterdir())) == [ours.path]


def test_one_that_is_yet_to_be_locked_stays(ours, tmp_path):
    new = tmp_path / f"pty-claude-run-{os.getpid()}-new"
    new.mkdir()
    sweep(ours)
    assert new.exists()


def test_one_stays_whose_run_is_on_another_machine(ours, tmp_path):
    """There, only the lock on its file shows."""
    theirs = shutil.copytree(ours.path, tmp_path / f"pty-claude-run-{NO_PID}-elsewhere")
    with open(theirs / "locked") as mark:
        fcntl.flock(mark, fcntl.LOCK_EX)
        sweep(ours)
    assert theirs.exists()


@pytest.mark.parametrize(
    ("lives", "is_here", "stays"), [(False, True, False), (False, False, True), (True, True, True)]
)
def test_without_locks_only_a_dead_pid_of_this_machine_counts(ours, tmp_path, monkeypatch, lives, is_here, stays):
    def refuse(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "flock", refuse)
    theirs = shutil.copytree(ours.path, tmp_path / f"pty-claude-run-{os.getpid() if lives else NO_PID}-other")
    if not is_here:
        (theirs / "locked").write_text("another machine")
    sweep(ours)
    assert theirs.exists() == stays
