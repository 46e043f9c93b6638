"""A person at Claude Code's screen."""

from __future__ import annotations

from collections.abc import Callable

from pty_claude._engine.program import Program
from pty_claude._system.child import COLUMNS, ROWS

_SYNCHRONISED_OUTPUT = 2026


class Attachment:
    def __init__(self, program: Program, everyone: set[Attachment], show: Callable[[bytes], None]) -> None:
        self._program, self._everyone = program, everyone
        self.show = show
        everyone.add(self)

    def picture(self, columns: int) -> bytes:
        """The screen's text. Claude Code repaints it in colour when it learns a new size."""
        display = self._program.terminal.display
        modes = "".join(
            f"\x1b[?{mode}{'h' if on else 'l'}" for mode, on in display.modes.items() if mode != _SYNCHRONISED_OUTPUT
        )
        x, y = display.cursor
        text = "\r\n".join(row[:columns] for row in display.rows)
        return f"{modes}\x1b[2J\x1b[H{text}\x1b[{y + 1};{x + 1}H".encode()

    def press(self, keys: bytes) -> None:
        self._program.keyboard.pass_on(keys)

    def resize(self, rows: int, columns: int) -> None:
        self._program.terminal.resize(rows, columns)

    def detach(self) -> None:
        self._everyone.discard(self)
        if not self._everyone:
            self.resize(ROWS, COLUMNS)
