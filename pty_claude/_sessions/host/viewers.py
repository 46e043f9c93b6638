"""Serve an attached terminal."""

import base64
from collections.abc import Callable

from pty_claude._codec import loads
from pty_claude._engine.session import Session
from pty_claude._sessions.host.hosting import Client
from pty_claude._sessions.store.protocol import ViewerMessage
from pty_claude._system.terminal import keystrokes

_LONGEST_BACKLOG = 4 << 20


async def serve(
    session: Session,
    message: ViewerMessage,
    client: Client,
    with_keyboard: bool,
    before_key: Callable[[], None] = lambda: None,
) -> None:
    """Send the screen's raw output, and act on `message` and each later one, until the viewer leaves."""
    writer = client.writer

    def show(data: bytes) -> None:
        if writer.transport.get_write_buffer_size() > _LONGEST_BACKLOG:
            client.hang_up()  # a terminal that stopped reading
        elif not writer.is_closing():
            writer.write(data)

    client.send("accepted", {})
    attachment = session.attach(show, with_keyboard)
    try:
        while True:
            if "keys" in message:
                keys = base64.b64decode(message["keys"])
                if with_keyboard and keystrokes.without_mouse(keys) and not keystrokes.is_report(keys):
                    before_key()
                attachment.press(keys)
            else:
                attachment.resize(message["rows"], message["columns"])
            if not (line := await client.reader.readline()).endswith(b"\n"):
                return
            message = loads(line)
    finally:
        attachment.detach()
