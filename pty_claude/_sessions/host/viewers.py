"""Serve a terminal that is attached to a session."""

from __future__ import annotations

import asyncio
import base64

from pty_claude._codec import Json, loads
from pty_claude._engine.session import Session

_LONGEST_BACKLOG = 4 << 20


async def serve(session: Session, size: Json, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """From here on we send raw output, and the viewer sends lines with `keys` or a size."""

    def show(data: bytes) -> None:
        if writer.transport.get_write_buffer_size() > _LONGEST_BACKLOG:
            writer.transport.abort()  # a terminal that stopped reading
        elif not writer.is_closing():
            writer.write(data)

    attachment = session.attach(show)
    try:
        message = size
        while True:
            if "keys" in message:
                attachment.press(base64.b64decode(message["keys"]))
            else:
                attachment.resize(message["rows"], message["columns"])
            if not (line := await reader.readline()):
                return
            message = loads(line)
    finally:
        attachment.detach()
