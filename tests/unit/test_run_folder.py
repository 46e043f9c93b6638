"""Which folders of other runs are cleared away."""

import os
import shutil

import pytest

from pty_claude._system import run_folder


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
