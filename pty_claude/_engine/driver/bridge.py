"""The socket on which our plugin reaches us. It lies in a folder that only the user can enter.

The hooks module can only speak HTTP. The relay sends a line that names its channel, and then its stdin.
"""

import asyncio
import socket
from collections.abc import Callable
from typing import Any

from pty_claude._codec import Json, dumps, loads
from pty_claude._engine.core.waits import Delay
from pty_claude._engine.driver.plugin_calls import PluginCalls
from pty_claude._system.processes import descriptors

_LONGEST_LINE = 1 << 28


class Bridge:
    def __init__(self, calls: PluginCalls, on_error: Callable[[Exception], None]) -> None:
        self._calls, self._on_error = calls, on_error
        self._working: dict[str, asyncio.Future[Json]] = {}  # by path, under which the module asks again

    async def serve(self, listener: int) -> None:
        asyncio.get_running_loop().set_exception_handler(self._on_loop_error)
        self._server = await asyncio.start_unix_server(
            self._accept, sock=socket.socket(fileno=listener), limit=_LONGEST_LINE
        )

    def _on_loop_error(self, loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        """With no descriptor for a connection, asyncio would try for ever, while a hook waits for its answer."""
        if error := descriptors.exhaustion(context.get("exception")):
            self._on_error(error)
        else:
            loop.default_exception_handler(context)

    async def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while line := await reader.readline():
                kind, _, name = line.decode().rstrip("\r\n").partition(" ")
                if kind == "POST":
                    await self._http(name.split()[0], reader, writer)
                elif kind == "hook":
                    writer.write(dumps(await self._calls.from_settings_hook(name, loads(await reader.read()))))
                elif kind == "mcp":
                    await self._mcp(name, reader, writer)
                await writer.drain()
        except (ConnectionError, asyncio.IncompleteReadError, asyncio.CancelledError):
            pass  # Claude Code gave up on the call, or is exiting
        except Exception as error:
            self._on_error(error)
        finally:
            writer.close()

    async def _http(self, path: str, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        head = (await reader.readuntil(b"\r\n\r\n")).lower()
        payload = loads(await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0])))
        if path not in self._working:
            self._working[path] = asyncio.ensure_future(self._calls.from_module(path.split("/")[1], payload))
        work, hang_up = self._working[path], asyncio.ensure_future(reader.read(1))  # it sends nothing while it waits
        either: list[asyncio.Future[Any]] = [work, hang_up]
        await asyncio.wait(either, timeout=Delay.LONGEST_HOOK_REQUEST.seconds, return_when=asyncio.FIRST_COMPLETED)
        if hang_up.done():
            self._working.pop(path).cancel()
            raise hang_up.exception() or ConnectionResetError()
        hang_up.cancel()
        await asyncio.wait([hang_up])
        done = work.done()
        body = dumps(self._working.pop(path).result()) if done else b""
        writer.write(b"HTTP/1.1 %d OK\r\ncontent-length: %d\r\n\r\n%b" % (200 if done else 202, len(body), body))

    async def _mcp(self, server: str, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        def send(message: Json) -> None:
            if not writer.is_closing():
                writer.write(dumps(message) + b"\n")

        async def answer(message: Json) -> None:
            if reply := await self._calls.from_server(server, message):
                send(reply)

        self._calls.on_server_connected(server, send)
        async with asyncio.TaskGroup() as calls:
            while line := await reader.readline():
                calls.create_task(answer(loads(line)))
