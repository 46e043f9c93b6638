"""What every host does: it listens on a private socket, and publishes its address and state in `live.json`."""

import asyncio
import contextlib
import os
import socket
from collections.abc import Awaitable, Callable, Coroutine, Mapping

from pty_claude._codec import Json, dumps, loads
from pty_claude._engine.spawn import Spawn
from pty_claude._sessions.store.registry import HostFolder

_LONGEST_REQUEST = 1 << 27


class Client:
    """The host's end of a `Line`."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.reader, self.writer = reader, writer

    async def request(self) -> Json | None:
        """Read the client's request. None if it has left without sending one."""
        line = await self.reader.readline()
        return dict(loads(line)) if line.endswith(b"\n") else None

    def send(self, kind: str, value: Mapping[str, object]) -> None:
        if not self.writer.is_closing():  # a client that leaves does not cancel its turn
            self.writer.write(dumps({kind: value}) + b"\n")

    def send_error(self, error: Exception) -> None:
        self.send("error", {"kind": type(error).__name__, "message": str(error)})

    def hang_up(self) -> None:
        self.writer.transport.abort()

    def take_socket(self) -> socket.socket:
        """Stop reading lines, and return the raw socket, on which file descriptors can be received."""
        transport = self.writer.transport
        assert isinstance(transport, asyncio.Transport)
        transport.pause_reading()
        return socket.socket(fileno=os.dup(transport.get_extra_info("socket").fileno()))

    async def answer(self, work: Coroutine[object, object, Mapping[str, object]]) -> None:
        """Accept the request, do the work, and send its reply or its error."""
        self.send("accepted", {})
        if self.writer.is_closing():  # it gave up while we were stopped, and has told its user so
            work.close()
            return
        try:
            self.send("reply", await work)
        except Exception as error:
            self.send_error(error)
        self.writer.transport.set_write_buffer_limits(0)
        await self.writer.drain()


class Hosting:
    """A host's socket, whose clients go to `serve`, and its `live.json`."""

    def __init__(
        self, folder: HostFolder, spawn: Spawn, serve: Callable[[Client], Awaitable[None]], name: str = "host"
    ) -> None:
        self._folder, self._serve = folder, serve
        self.address = os.path.join(spawn.folder, name)
        self._published: Json = {}

    async def listen(self) -> None:
        """Open the socket. Call this again if something has deleted it from the temporary folder."""
        self._server = await asyncio.start_unix_server(self._accept, self.address, limit=_LONGEST_REQUEST)
        self._published = {}  # a run's `live.json` has been deleted with it

    def stop_listening(self) -> None:
        self._server.close()

    def publish(self, state: Mapping[str, object]) -> None:
        live = {"socket": self.address, "pid": os.getpid(), **state}
        if live != self._published:
            self._folder.publish(live)
            self._published = live

    async def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        # A client that makes no sense is dropped. asyncio would complain of it on the stderr of a run's caller.
        with contextlib.suppress(ConnectionError, ValueError, LookupError, TypeError), contextlib.closing(writer):
            await self._serve(Client(reader, writer))
