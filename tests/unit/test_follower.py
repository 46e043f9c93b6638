"""Reading transcripts from disk."""

import contextlib
import json
import os

import pytest

from pty_claude._claude.records import history
from pty_claude._claude.records.past import Past
from pty_claude._engine.driver.follower import Follower
from pty_claude._system.clock import Moment
from tests.unit.made_up import prompt, reply, said


class Files:
    def __init__(self, folder):
        self.main = f"{history.Project(str(folder), '/project').folder}/session.jsonl"
        os.makedirs(history.subagents_folder(self.main))
        self._follower = Follower(str(folder), "/project", Past(Moment(), None, 0, {}, False), lambda _: None)

    def write(self, *records, agent=None):
        stem = f"{history.subagents_folder(self.main)}/agent-{agent}"
        if agent:
            with open(f"{stem}.meta.json", "w") as file:
                json.dump({"toolUseId": f"call-{agent}"}, file)
        with open(f"{stem}.jsonl" if agent else self.main, "a") as file:
            file.writelines(json.dumps(record) + "\n" for record in records)

    def read(self):
        return [recorded.row.message.record for recorded in self._follower.read("session")]


@pytest.fixture
def files(tmp_path):
    return Files(tmp_path)


def open_under(folder):
    """One path for each descriptor. The process's whole count would move with what other tests leave to close."""
    held = []
    for descriptor in os.listdir("/dev/fd"):
        with contextlib.suppress(OSError):  # closed since the listing, as the listing's own is
            held.append(os.fstat(int(descriptor)))
    return [str(path) for path in folder.rglob("*") for each in held if os.path.samestat(path.stat(), each)]


def test_subagents_hold_no_descriptors(files, tmp_path):
    files.write(prompt())
    files.read()
    for agent in range(1, 301):
        files.write(said("task"), reply("done"), agent=agent)
    assert (len(files.read()), open_under(tmp_path)) == (600, [files.main])


def test_a_finished_subagent_that_is_resumed_is_read_on(files):
    files.write(prompt())
    files.write(said("task"), reply("done"), agent="a")
    files.read()
    files.write(more := said("one more thing"), agent="a")
    assert (files.read(), files.read()) == ([more], [])
