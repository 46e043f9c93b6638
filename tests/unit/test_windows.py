"""A person's keys on their way in, and the screen on its way to a small window."""

import itertools

import pytest

from pty_claude._system.terminal import keystrokes
from pty_claude._system.terminal.display import Display
from pty_claude._system.terminal.reflow import Page, Viewport

PASTE = b"\x1b[200~one\x1a\rtwo\x1b[201~"


def test_keys_come_whole_however_they_are_cut():
    keys = ["é".encode(), PASTE, b"\x1b[27;5;13~", "😀".encode(), b"a"]
    data, ends = b"".join(keys), set(itertools.accumulate(map(len, keys), initial=0))
    for cut in range(len(data)):
        reader = keystrokes.Keystrokes()
        first = reader.feed(data[:cut])
        assert first + reader.feed(data[cut:]) == data
        assert len(first) in ends or first.endswith(b"\x1b")  # which is also the Esc key


def test_a_paste_that_is_cut_off_is_closed():
    reader = keystrokes.Keystrokes()
    assert (reader.feed(b"\x1b[200~half"), reader.rest(), reader.rest()) == (b"", b"\x1b[200~half\x1b[201~", b"")


def test_suspend_is_taken_out_of_keys_and_not_out_of_a_paste():
    assert keystrokes.without_suspend(b"a\x1a" + PASTE + b"\x1b[122;5ub") == b"a" + PASTE + b"b"


@pytest.mark.parametrize(
    ("sent", "is_report"),
    [(b"\x1b[I", True), (b"\x1b[?62;4c", True), (b"\x1b[<35;4;5M", True), (b"\x1b[<0;4;5M", False), (b"\x1b[A", False)],
)
def test_reports_are_told_from_keys(sent, is_report):
    assert keystrokes.is_report(sent) is is_report


def screen_with(text):
    display = Display(40, 160)
    display.keep_colours(True)
    display.feed(text.encode())
    return Page(display.cells, display.cursor)


def in_a_window(screen, rows, columns):
    window, viewport = Display(rows, columns), Viewport(rows, columns)
    window.keep_colours(True)
    window.feed(viewport.changes(screen))
    return window, viewport


@pytest.mark.parametrize("columns", [2, 7, 30, 159])
def test_wrapping_loses_no_character(columns):
    text = "a command --with 漢字のオプション and" + "x" * 25
    window, _ = in_a_window(screen_with(text), 60, columns)
    assert "".join(window.text.split()) == "".join(text.split())


def test_rules_and_padding_shrink_and_colours_stay():
    window, _ = in_a_window(screen_with(f"{'─' * 160}\r\n{'hint':>160}\r\n\x1b[38;5;196mred\x1b[0m"), 8, 30)
    assert window.rows[:3] == ["─" * 30, f"{'hint':>30}", "red"]
    assert (window.cells[2][0].fg, window.cursor) == ("ff0000", (3, 2))


def test_the_view_follows_the_cursor_until_it_is_scrolled():
    screen = screen_with("\r\n".join(f"row {number}" for number in range(20)))
    window, viewport = in_a_window(screen, 8, 30)
    assert (window.rows[-1], viewport.scroll(1), viewport.scroll(-9)) == ("row 19", False, True)
    window.feed(viewport.changes(screen))
    assert window.rows[0] == "row 0"
