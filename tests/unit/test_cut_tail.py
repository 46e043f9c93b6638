"""Claude Code cuts a reply that it takes back out of the transcript."""

import pytest

from pty_claude._system.files.cut_tail import CutTail


@pytest.mark.parametrize("answer", [b"short", b"an answer that is longer than what was cut"])
def test_no_line_is_lost_or_repeated_after_a_cut(tmp_path, answer):
    (path := tmp_path / "rows").write_bytes(b"old\nprompt\ntaken back\nflush\n")
    tail = CutTail(str(path), offset=4)
    assert list(tail.lines()) == [b"prompt", b"taken back", b"flush"]
    path.write_bytes(b"old\nprompt\nflush\n" + answer + b"\n")
    assert list(tail.lines()) == [answer]
    with path.open("ab") as file:
        file.write(b"flush\n")
    assert list(tail.lines()) == [b"flush"]
    tail.close()
