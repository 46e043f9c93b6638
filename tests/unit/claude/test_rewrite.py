import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from pty_claude._system.files import rewrite as module
from pty_claude._system.files.rewrite import rewrite

APPENDER = """
import sys
for number in range(3000):
    with open(sys.argv[1], "ab", buffering=0) as file:
        file.write(b"row %d\\n" % number)
    if number % 10 == 0:
        import time; time.sleep(0.001)
"""


def test_the_lines_change_and_the_mode_stays(tmp_path):
    (path := tmp_path / "file").write_bytes(b"a\nb\nunfinished")
    path.chmod(0o640)
    rewrite(str(path), bytes.upper)
    assert (path.read_bytes(), path.stat().st_mode & 0o777, os.listdir(tmp_path)) == (
        b"A\nB\nUNFINISHED",
        0o640,
        ["file"],
    )


def test_a_failure_leaves_the_file_as_it_was(tmp_path):
    def failing(line):
        if line == b"b\n":
            raise OSError("the disk is full")
        return line.upper()

    (path := tmp_path / "file").write_bytes(b"a\nb\n")
    with pytest.raises(OSError, match="full"):
        rewrite(str(path), failing)
    assert (path.read_bytes(), os.listdir(tmp_path)) == (b"a\nb\n", ["file"])


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells whether a file has a writer")
def test_a_file_that_is_kept_open_is_not_replaced(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "_WRITER_S", 0.01)
    (path := tmp_path / "file").write_bytes(b"a\n")
    with path.open("ab"), pytest.raises(BlockingIOError):
        rewrite(str(path), bytes.upper)
    assert path.read_bytes() == b"a\n"


def test_a_draft_that_a_killed_process_has_left_is_replaced(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "_ABANDONED_S", 0.01)
    (path := tmp_path / "file").write_bytes(b"a\n")
    (tmp_path / ".file.pty-claude").write_bytes(b"half")
    rewrite(str(path), bytes.upper)
    assert (path.read_bytes(), os.listdir(tmp_path)) == (b"A\n", ["file"])


def test_rewrites_take_turns_without_a_lock(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "lock_if_possible", lambda *_: None)
    (path := tmp_path / "file").write_bytes(b"a\n")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: rewrite(str(path), lambda line: b"+" + line), range(12)))
    assert path.read_bytes() == b"+" * 12 + b"a\n"


def test_a_process_that_is_slow_to_open_the_old_file_loses_no_row(tmp_path, monkeypatch):
    """The second name stands for an `open` that has found the file, and has to wait for the processor."""
    (path := tmp_path / "file").write_bytes(b"a\n")
    (found := tmp_path / "found").hardlink_to(path)

    def gets_its_turn(_seconds):
        if found.exists() and not found.samefile(path):
            with found.open("ab") as file:
                file.write(b"late\n")
            found.unlink()

    monkeypatch.setattr(module.time, "sleep", gets_its_turn)
    rewrite(str(path), bytes.upper)
    assert path.read_bytes() == b"A\nLATE\n"


def test_no_row_of_another_process_is_lost(tmp_path):
    (path := tmp_path / "file").write_bytes(b"first\n")
    with subprocess.Popen([sys.executable, "-c", APPENDER, path]) as appender:
        while appender.poll() is None:
            rewrite(str(path), bytes.upper)
    assert sorted(path.read_text().lower().splitlines()) == sorted(["first", *(f"row {n}" for n in range(3000))])
