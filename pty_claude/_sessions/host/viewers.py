"""Serve a terminal that is attached to a session."""

from __future__ import annotations

import base64

from pty_claude._codec import loads
from pty_claude._engine.session import Session
from pty_claude._sessions.host.hosting import Client
from pty_claude._sessions.store.protocol import ViewerMessage

_LONGEST_BACKLOG = 4 << 20


async def serve(session: Session, message: ViewerMessage, client: Client) -> None:
    """Send the screen's raw output, and act on `message` and each later one, until the viewer leaves."""
    writer = client.writer

    def show(data: bytes) -> None:
        if writer.transport.get_write_buffer_size() > _LONGEST_BACKLOG:
            writer.transport.abort()  # a terminal that stopped reading
        elif not writer.is_closing():
            writer.write(data)

    attachment = session.attach(show)
    try:
        while True:
            if "keys" in message:
                attachment.press(base64.b64decode(message["keys"]))
            else:
                attachment.resize(message["rows"], message["columns"])
            if not (line := await client.reader.readline()):
                return
            message = loads(line)
    finally:
        attachment.detach()
