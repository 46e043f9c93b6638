"""The terminals that are attached to a session."""

from __future__ import annotations

import asyncio
import base64

from pty_claude._codec import Json, loads
from pty_claude._engine.session import Session
from pty_claude._system.child import COLUMNS, ROWS

_LONGEST_BACKLOG = 4 << 20
_SYNCHRONISED_OUTPUT = 2026


class Viewers:
    def __init__(self) -> None:
        self._writers: set[asyncio.StreamWriter] = set()

    def __bool__(self) -> bool:
        return bool(self._writers)

    def show(self, data: bytes) -> None:
        for writer in self._writers:
            if writer.transport.get_write_buffer_size() > _LONGEST_BACKLOG:
                writer.transport.abort()  # a terminal that stopped reading
            elif not writer.is_closing():
                writer.write(data)

    async def serve(
        self, session: Session, size: Json, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        """From here on we send raw output, and the viewer sends lines with `keys` or a size."""
        display = session.terminal.display
        modes = "".join(
            f"\x1b[?{mode}{'h' if on else 'l'}" for mode, on in display.modes.items() if mode != _SYNCHRONISED_OUTPUT
        )
        x, y = display.cursor
        # The text shows at once. Claude Code repaints it in colour when it learns the new size.
        text = "\r\n".join(row[: size["columns"]] for row in display.rows)
        writer.write(f"{modes}\x1b[2J\x1b[H{text}\x1b[{y + 1};{x + 1}H".encode())
        self._writers.add(writer)
        try:
            message = size
            while True:
                if "keys" in message:
                    session.keyboard.touched = True
                    session.terminal.press(base64.b64decode(message["keys"]))
                else:
                    session.terminal.resize(message["rows"], message["columns"])
                if not (line := await reader.readline()):
                    return
                message = loads(line)
        finally:
            self._writers.discard(writer)
            if not self._writers:
                session.terminal.resize(ROWS, COLUMNS)
