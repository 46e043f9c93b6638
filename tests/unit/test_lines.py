"""The transcript's tail, and stream-json input, under any chunking."""

import json
import random

import pytest

from pty_claude._codec import dumps, loads
from pty_claude._errors import WordedError
from pty_claude._system.files.lines import Tail
from pty_claude._wire import control
from tests.harness import user
from tests.unit.recorded import cut

TEXTS = ["plain", "é😀", "a\u2028b\x85c\rd", "half \ud83d", "x" * 900]


@pytest.mark.parametrize("seed", range(10))
def test_a_tail_gives_each_whole_line_once(seed, tmp_path):
    chance = random.Random(seed)
    records = [{"n": n, "text": chance.choice(TEXTS)} for n in range(40)]
    path = tmp_path / "transcript"
    path.write_bytes(b"history\n")
    tail, found = Tail(str(path), offset=8), []
    with path.open("ab", buffering=0) as file:
        for piece in cut(b"".join(dumps(record) + b"\n" for record in records) + b'{"unfinished', chance):
            file.write(piece)
            if chance.random() < 0.5:
                found += tail.lines()
    assert [loads(line) for line in [*found, *tail.lines()]] == records


@pytest.mark.parametrize("seed", range(10))
def test_input_reads_the_same_however_it_was_saved(seed):
    chance = random.Random(seed)
    ending = chance.choice(["\n", "\r\n", "\n\n", " \r\n\t\r\n"])
    body = ending.join(json.dumps(user(text), ensure_ascii=False) for text in TEXTS[:3])
    data = (chance.choice(["", "\ufeff"]) + body + chance.choice(["", ending])).encode()
    assert [frame["prompt"].text for frame in control.frames(cut(data, chance), pytest.fail)] == TEXTS[:3]


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        (b"{oops", "Expecting"),
        (b"[" * 201 + b"]" * 201, "nested more than 200"),
        (b"[" * 100_000, "nested more than 200"),
        (b'{"type": "user", "message": {"role": "assistant"}}', "role 'user'"),
    ],
    ids=["syntax", "deep", "deeper than the stack", "role"],
)
def test_a_bad_line_is_named(line, complaint):
    with pytest.raises(WordedError, match=f"line 2: .*{complaint}"):
        list(control.frames([b"\n" + line], pytest.fail))
