"""The text that a terminal would show."""

from collections.abc import Sequence
from typing import ClassVar

import pyte
from pyte.screens import Char, Margins
from wcwidth import wcwidth

from pty_claude._system.terminal.escapes import EscapeFilter


class _Screen(pyte.Screen):
    """pyte's screen, with scrolling and with text that may hold characters of no width."""

    def draw(self, data: str) -> None:
        # pyte drops the rest of the text after a character that has no width.
        super().draw(data if data.isascii() else "".join(c for c in data if wcwidth(c) > 0))

    def scroll_up(self, count: int = 0) -> None:
        self._scroll(count, upwards=True)

    def scroll_down(self, count: int = 0) -> None:
        self._scroll(count, upwards=False)

    def _scroll(self, count: int, upwards: bool) -> None:
        top, bottom = self.margins or Margins(0, self.lines - 1)
        y, self.cursor.y = self.cursor.y, bottom if upwards else top
        for _ in range(min(count or 1, self.lines)):
            self.index() if upwards else self.reverse_index()
        self.cursor.y = y


class _Stream(pyte.ByteStream):
    """pyte's parser, with the two sequences that scroll."""

    csi: ClassVar[dict[str, str]] = {**pyte.ByteStream.csi, "S": "scroll_up", "T": "scroll_down"}  # type: ignore[misc]
    events = pyte.ByteStream.events | {"scroll_up", "scroll_down"}


class Display:
    """A screen in memory, painted by a program's output."""

    def __init__(self, rows: int, columns: int) -> None:
        self._screen = _Screen(columns, rows)
        self._stream = _Stream(self._screen)
        self._filter = EscapeFilter()
        self._rows = [""] * rows

    def feed(self, data: bytes) -> None:
        self._stream.feed(self._filter.feed(data))

    def resize(self, rows: int, columns: int) -> None:
        self._screen.resize(rows, columns)
        self._screen.dirty.update(range(rows))
        self._rows = [""] * rows

    def keep_colours(self, wanted: bool) -> None:
        """Choose whether to keep the colours of what is painted from now on."""
        if wanted != self._filter.keeps_colours:
            self._filter.keeps_colours = wanted
            self._screen.select_graphic_rendition()

    @property
    def size(self) -> tuple[int, int]:
        """Rows and columns."""
        return self._screen.lines, self._screen.columns

    @property
    def cells(self) -> list[Sequence[Char]]:
        screen = self._screen
        return [[screen.buffer[y][x] for x in range(screen.columns)] for y in range(screen.lines)]

    @property
    def modes(self) -> dict[int, bool]:
        return self._filter.modes

    @property
    def cursor(self) -> tuple[int, int]:
        return self._screen.cursor.x, min(self._screen.cursor.y, len(self._rows) - 1)

    @property
    def rows(self) -> list[str]:
        """Each row's text, read from the buffer: pyte's own `display` is slow, and raises on half a wide character."""
        screen = self._screen
        for y in screen.dirty.intersection(range(screen.lines)):
            line = screen.buffer[y]
            text = "".join([line[x].data for x in range(max(line, default=-1) + 1)])
            self._rows[y] = text.replace("\xa0", " ").rstrip()
        screen.dirty.clear()
        return self._rows

    @property
    def text(self) -> str:
        return "\n".join(row for row in self.rows if row)
