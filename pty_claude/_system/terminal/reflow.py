"""Show a screen in a window that is smaller: its rows are wrapped, and the part around the cursor is in view."""

from collections.abc import Sequence
from typing import NamedTuple

from pyte import graphics
from pyte.screens import Char

Cells = Sequence[Char]  # the second half of a wide character is a cell with no text

_RULES = frozenset("─▔╌━ ")
_ROOM_FOR_BLANK_ROWS = 16
_GAP = 2  # what is left of a run of spaces in a row that is too long
_FOREGROUNDS = {name: code for code, name in {**graphics.FG_ANSI, **graphics.FG_AIXTERM}.items()}
_BACKGROUNDS = {name: code for code, name in {**graphics.BG_ANSI, **graphics.BG_AIXTERM}.items()}


class Page(NamedTuple):
    """Rows of cells, and the cursor's column and row."""

    rows: list[Cells]
    cursor: tuple[int, int]


def _colour(name: str, named: dict[str, int], lead: int) -> str:
    return str(named[name]) if name in named else ";".join(map(str, (lead, 2, *bytes.fromhex(name))))


def painted(cells: Cells) -> str:
    """The text with the escape sequences for its colours."""
    parts, before = [], None
    for cell in cells:
        if (style := cell[1:]) != before:
            flags = {"1": cell.bold, "3": cell.italics, "4": cell.underscore, "7": cell.reverse}
            codes = [_colour(cell.fg, _FOREGROUNDS, 38), _colour(cell.bg, _BACKGROUNDS, 48)]
            parts.append(f"\x1b[0;{';'.join([*codes, *(code for code, on in flags.items() if on)])}m")
            before = style
        parts.append(cell.data)
    return "".join(parts) + "\x1b[0m"


def _places(cells: Cells, columns: int, cursor: int | None) -> list[int]:
    """Which of a row's cells are shown. One that is too long loses its padding, and a rule its length."""
    length = max((x + 1 for x, cell in enumerate(cells) if cell.data != " "), default=0)
    if cursor is not None:
        length = max(length, cursor + 1)
    places = list(range(length))
    for x in range(length - 1, _GAP - 1, -1):
        if len(places) <= columns:
            break
        run = {cell.data for cell in cells[x - _GAP : x + 1]}
        is_indent = x < columns // 2 and all(cell.data == " " for cell in cells[:x])
        if len(run) == 1 and run <= _RULES and x != cursor and not is_indent:
            del places[x]
    return places


def _lines(cells: Cells, places: list[int], columns: int) -> list[list[int]]:
    """Cut after a space where one is near, and never inside a wide character."""
    lines = []
    while len(places) > columns:
        spaces = (n for n in range(columns, columns // 2, -1) if cells[places[n - 1]].data == " ")
        cut = next(spaces, columns if cells[places[columns]].data else max(1, columns - 1))
        lines.append(places[:cut])
        places = places[cut:]
    return [*lines, places]


def wrapped(screen: Page, columns: int, is_spaced: bool) -> Page:
    """The screen with no row longer than `columns`. If it `is_spaced`, each run of blank rows leaves one."""
    rows: list[Cells] = []
    cursor = (0, 0)
    for y, cells in enumerate(screen.rows):
        x = min(screen.cursor[0], len(cells) - 1) if y == screen.cursor[1] else None
        places = _places(cells, columns, x)
        if not places and not (is_spaced and rows and rows[-1]):
            continue
        for line in _lines(cells, places, columns):
            if x is not None and x in line:
                cursor = (line.index(x), len(rows))
            rows.append([cells[place] for place in line])
    return Page(rows if rows[-1] else rows[:-1], cursor)


class Viewport:
    """One window's view of a screen. It follows the cursor until it is scrolled."""

    def __init__(self, rows: int, columns: int) -> None:
        self._rows, self._columns = rows, columns
        self._shown: list[str | None] = [None] * rows
        self._top = self._last_top = 0
        self._is_scrolled = False

    def scroll(self, steps: int) -> bool:
        """Move the view by half a window for each step. False if there is no more in that direction."""
        top = min(max(0, self._top + steps * max(1, self._rows // 2)), self._last_top)
        if top == self._top:
            return False
        self._top, self._is_scrolled = top, True
        return True

    def follow_cursor(self) -> None:
        self._is_scrolled = False

    def changes(self, screen: Page) -> bytes:
        """The output that brings the window up to date, which is taken to have been shown from then on."""
        page = wrapped(screen, self._columns, is_spaced=self._rows >= _ROOM_FOR_BLANK_ROWS)
        x, y = page.cursor
        self._last_top = max(0, len(page.rows) - self._rows)
        self._top = min(self._top if self._is_scrolled else max(0, y - self._rows // 3), self._last_top)
        lines = [painted(cells) for cells in page.rows[self._top : self._top + self._rows]]
        lines += [""] * (self._rows - len(lines))
        output = [f"\x1b[{n + 1};1H\x1b[2K{line}" for n, line in enumerate(lines) if line != self._shown[n]]
        self._shown = [*lines]
        return ("".join(output) + f"\x1b[{min(max(0, y - self._top), self._rows - 1) + 1};{x + 1}H").encode()
