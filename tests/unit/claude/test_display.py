import random

import pytest

from pty_claude._system.terminal.display import Display
from pty_claude._system.terminal.escapes import EscapeFilter
from tests.unit.recorded import cut

PARTS = [
    *(
        b"\x1b[" + each
        for each in b"<u >1u ?6n ?1049h ?1049l ?2004h 38;5;2m 2J 3;4H 1;2;3H 2;3A 99S 0T 5;2r 1:2C".split()
    ),
    *(b"\x1b]0;title\x07", b"\x1b]8;;http://x\x1b\\", b"\x1bP+q\x1b\\", b"\x1b7", b"\x1b8", b"\x1b(B"),
    *(each.encode() for each in ("text", "❯", "日本", "e\u0301", "\u200b", "😀", "\r\n", "\b", "\t")),
]


def shown(*pieces):
    display = Display(5, 20)
    for piece in pieces:
        display.feed(piece)
    return display.text, display.cursor


@pytest.mark.parametrize("seed", range(10))
def test_any_chunking_gives_the_same(seed):
    chance = random.Random(seed)
    for _ in range(100):
        data = b"".join(chance.choices(PARTS, k=40))
        whole, pieces = EscapeFilter(), EscapeFilter()
        assert b"".join(map(pieces.feed, cut(data, chance))) == whole.feed(data)
        assert pieces.modes == whole.modes
        assert shown(*cut(data, chance)) == shown(data)


@pytest.mark.parametrize(
    ("data", "text"),
    [
        ("a\x1b[<ub\x1b[>1uc", "abc"),
        ("a\x1b[?6nb", "ab"),
        ("a\u200bb", "ab"),
        ("日本\x1b[1Gx", "x本"),
        ("a\x1b]8;;http://x\x1b\\b", "ab"),
        ("old\x1b[?1049hnew", "new"),
        ("one\r\ntwo\x1b[S", "two"),
    ],
)
def test_what_pyte_alone_gets_wrong(data, text):
    assert shown(data.encode())[0] == text
