"""The windows in which people see Claude Code's screen, and the size that they give its terminal.

Claude Code fits what it paints to its terminal, and cuts or wraps the rest. So the terminal follows the windows only
as far as we can still read it, and has its full size while a dialog is open. A window that is then too small gets a
view that we paint ourselves. A window without the keyboard changes nothing, not even the size.
"""

from __future__ import annotations

import asyncio
from collections.abc import Callable

from pty_claude._engine.core.waits import Delay, Patience
from pty_claude._engine.driver.program import Program
from pty_claude._system.clock import awake
from pty_claude._system.terminal import keystrokes
from pty_claude._system.terminal.child import COLUMNS, ROWS
from pty_claude._system.terminal.escapes import ALTERNATE_SCREEN
from pty_claude._system.terminal.reflow import Page, Viewport, painted

_SYNCHRONISED_OUTPUT = 2026
_FEWEST_ROWS, _FEWEST_COLUMNS = 20, 60
_MOST_ROWS, _MOST_COLUMNS = 500, 1000


class Attachment:
    """One window. It shows nothing until it is told its size. Without `press`, its keys only scroll its own view."""

    def __init__(self, windows: Windows, show: Callable[[bytes], None], press: Callable[[bytes], None] | None) -> None:
        self._windows, self._show, self._press = windows, show, press
        self.has_keyboard = press is not None
        self.size: tuple[int, int] | None = None  # rows and columns
        self._keystrokes = keystrokes.Keystrokes()
        self._viewport: Viewport | None = None
        self._modes: dict[int, bool] = {}  # as its terminal has been told
        self._frame: asyncio.TimerHandle | None = None

    def press(self, data: bytes) -> None:
        # No shell is there to bring a suspended Claude Code back.
        keys = keystrokes.without_suspend(self._keystrokes.feed(data))
        if self._viewport and not keystrokes.is_report(keys):
            if not (steps := keystrokes.scrolling(keys)):
                self._viewport.follow_cursor()
                keys = keystrokes.without_mouse(keys)  # a click's place means nothing on Claude Code's screen
            elif self._viewport.scroll(steps):
                keys = b""
            self._paint_soon()
        elif self._viewport:
            keys = keystrokes.without_mouse(keys)
        if keys and self._press:
            self._press(keys)

    def resize(self, rows: int, columns: int) -> None:
        self.size = (min(max(1, rows), _MOST_ROWS), min(max(1, columns), _MOST_COLUMNS))
        if not self._windows.fit():
            self.paint_anew()

    def detach(self) -> None:
        if self._frame:
            self._frame.cancel()
        if self._press and (rest := self._keystrokes.rest()):
            self._press(rest)
        self._windows.remove(self)

    def on_output(self, data: bytes) -> None:
        if self._viewport:
            self._paint_soon()
        elif self.size:
            self._modes = dict(self._windows.modes)
            self._show(data)

    def paint_anew(self) -> None:
        if not self.size:
            return
        screen = self._windows.screen
        fits = self.size[0] >= len(screen.rows) and self.size[1] >= len(screen.rows[0])
        self._viewport = None if fits else Viewport(*self.size)
        if self._viewport:
            self._paint_view()
            return
        text = "".join(f"\x1b[{y + 1};1H{painted(cells)}" for y, cells in enumerate(screen.rows))
        x, y = screen.cursor
        self._show(self._new_modes() + f"\x1b[2J{text}\x1b[{y + 1};{x + 1}H".encode())

    def _new_modes(self) -> bytes:
        before, self._modes = self._modes, dict(self._windows.modes)
        changed = (mode for mode, on in self._modes.items() if on != before.get(mode) and mode != _SYNCHRONISED_OUTPUT)
        return "".join(f"\x1b[?{mode}{'h' if self._modes[mode] else 'l'}" for mode in changed).encode()

    def _paint_soon(self) -> None:
        self._frame = self._frame or asyncio.get_running_loop().call_later(Delay.WINDOW_FRAME.seconds, self._paint_view)

    def _paint_view(self) -> None:
        if self._frame:
            self._frame.cancel()
        self._frame = None
        if self._viewport and self.size:
            if self._modes.get(ALTERNATE_SCREEN) != self._windows.modes.get(ALTERNATE_SCREEN):
                self._viewport = Viewport(*self.size)  # the window's other screen has none of our rows
            self._show(self._new_modes() + self._viewport.changes(self._windows.screen))


class Windows:
    """All that are attached."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._all: list[Attachment] = []
        self._has_dialog = False
        self._resized_at = float("-inf")

    @property
    def have_keyboard(self) -> bool:
        return any(each.has_keyboard for each in self._all)

    @property
    def screen(self) -> Page:
        display = self._program.terminal.display
        return Page(display.cells, display.cursor)

    @property
    def modes(self) -> dict[int, bool]:
        return self._program.terminal.display.modes

    @property
    def await_repaint(self) -> bool:
        """Whether the screen may still show what was painted for another size. Claude Code's rules span its width."""
        if awake() - self._resized_at > Patience.REPAINT.seconds:
            return False
        terminal = self._program.terminal
        is_spanned = any(len(row) == terminal.display.size[1] for row in terminal.display.rows)
        return not (is_spanned and terminal.painted_at > self._resized_at)

    def add(self, show: Callable[[bytes], None], press: Callable[[bytes], None] | None) -> Attachment:
        self._all.append(attachment := Attachment(self, show, press))
        return attachment

    def remove(self, attachment: Attachment) -> None:
        self._all.remove(attachment)
        self.fit()

    def on_output(self, data: bytes) -> None:
        for attachment in self._all:
            attachment.on_output(data)

    def look(self, has_dialog: bool) -> None:
        self._has_dialog = has_dialog
        if self._all:  # also for a Claude Code that has been started anew
            self.fit()

    def fit(self) -> bool:
        """Give the terminal the size that it should have. Whether that was a change."""
        terminal = self._program.terminal
        terminal.display.keep_colours(bool(self._all))
        sizes = [each.size for each in self._all if each.size and each.has_keyboard]
        rows, columns = map(min, zip(*sizes, strict=True)) if sizes else (ROWS, COLUMNS)
        wanted = (ROWS, COLUMNS) if self._has_dialog else (max(rows, _FEWEST_ROWS), max(columns, _FEWEST_COLUMNS))
        if wanted == terminal.display.size or self._program.has_exited:
            return False
        terminal.resize(*wanted)
        self._resized_at = awake()
        for attachment in self._all:
            attachment.paint_anew()
        return True
