"""Which command has become a task, and which file has its id."""

import os

import pytest

from pty_claude._claude.log.long_commands import LongCommands
from pty_claude._claude.records.task_files import TaskFiles
from pty_claude._system.clock import timestamp

EPOCH = 1_800_000_000
PROGRESS = "[engine] yield-twin tool_progress"


def dispatch(edge, call_id, tool="Bash"):
    return f"[Stall] tool_dispatch_{edge} tool={tool} toolUseId={call_id} permissionDecisionMs=1"


class Log:
    def __init__(self, **files):
        self.files = files
        self.commands = LongCommands(lambda: {task: EPOCH + born for task, born in self.files.items()})

    def add(self, at, line):
        told = self.commands.told_by(timestamp(EPOCH + at), line.encode())
        return [(each.fields["call_id"], each.fields["task_id"]) for each in told]


def test_commands_side_by_side_get_their_own_files():
    log = Log(b_earlier=-5, b_second=0.06, b_first=0.03, b_third=1.51)
    for at, line in [(0, "quick"), (0.02, "first"), (0.05, "second")]:
        log.add(at, dispatch("start", line))
    log.add(0.1, dispatch("end", "quick"))
    log.add(1.5, dispatch("start", "third"))
    assert log.add(3, PROGRESS) == [("first", "b_first"), ("second", "b_second")]
    assert (log.add(3, PROGRESS), log.add(4, PROGRESS)) == ([], [("third", "b_third")])


def test_an_id_is_known_although_the_file_is_gone_when_the_line_is_read():
    log = Log(b_own=0.01)
    log.add(0, dispatch("start", "call"))
    log.commands.look_up_ids(EPOCH + 1.2)
    log.files.clear()
    assert log.add(3, PROGRESS) == [("call", "b_own")]


@pytest.mark.parametrize(("tool", "files"), [("Bash", {}), ("Agent", {"b_other": 1})])
def test_no_id_is_made_up(tool, files):
    log = Log(**files)
    log.add(0, dispatch("start", "call", tool))
    assert log.add(3, PROGRESS) == []


def test_only_the_files_of_this_sessions_commands_count(tmp_path):
    for name in ("ours/tasks/b1.output", "ours/tasks/a2.output", "other/tasks/b3.output"):
        (path := tmp_path / f"claude-{os.getuid()}/project" / name).parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    assert list(TaskFiles({"TMPDIR": str(tmp_path)}, lambda: "ours").births()) == ["b1"]
