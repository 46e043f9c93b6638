"""The MCP servers in the caller's process, and what passes between them and Claude Code.

Claude Code takes each for an ordinary server, to which it would offer its folders, forms for the user and a newer
protocol. Print mode offers an in-process server none of those, so neither do we. And where print mode lists changed
tools at once, Claude Code does so at most once a second, so whatever would let the model use them waits for that.
"""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable

from pty_claude._claude.files import as_object
from pty_claude._codec import Json
from pty_claude._errors import PtyClaudeError
from pty_claude._frontends.print_mode.caller import Caller, CallerGoneError

_NO_SUCH_METHOD = {"error": {"code": -32601, "message": "Method not found"}}
_INTERNAL_ERROR = -32603
_LISTING_S = 5  # after which the work goes on with the old tools


def _is_request(message: Json) -> bool:
    return "id" in message and "method" in message


def _reply(request: Json, outcome: Json) -> Json:
    return {"jsonrpc": "2.0", "id": request.get("id"), **outcome}


class Servers:
    """Carries the messages of in-process MCP servers, in both directions."""

    def __init__(self, caller: Caller, take_up_tools: Callable[[], Awaitable[None]]) -> None:
        """`take_up_tools` returns once the tools that Claude Code has just listed are in use."""
        self._caller, self._take_up_tools = caller, take_up_tools
        self._connections: dict[str, Callable[[Json], None]] = {}  # to Claude Code, by server
        self._open: dict[tuple[str, str], asyncio.Task[Json]] = {}  # Claude Code's requests, by server and id
        self._may_change: set[str] = set()  # those that have declared it. Claude Code ignores a change of any other
        self._unlisted: dict[str, asyncio.Event] = {}  # by server. It is set when its next list has come
        self._changes: set[asyncio.Task[None]] = set()  # of tools, that are not in use yet

    def on_connected(self, server: str, send: Callable[[Json], None]) -> None:
        """An earlier Claude Code's requests will not be answered to this one, which counts its ids anew."""
        self._connections[server] = send
        for key in [key for key in self._open if key[0] == server]:
            self._open.pop(key).cancel()

    async def to_server(self, server: str, message: Json) -> Json | None:
        """Gives the server's reply, if the message is a request that still wants one."""
        method, given = message.get("method"), as_object(message.get("params"))
        if method == "server/discover":
            return _reply(message, _NO_SUCH_METHOD)
        if method == "initialize":
            return await self._initialize(server, {**message, "params": {**given, "capabilities": {}}})
        if _is_request(message):
            listed = self._unlisted.pop(server, None) if method == "tools/list" else None
            reply = await self._request(server, message)
            if listed:
                listed.set()
            if method == "tools/call":
                await self.tools_are_current()
            return reply
        if method == "notifications/cancelled" and (call := self._open.get((server, repr(given.get("requestId"))))):
            call.cancel()  # a server need not answer it now, and the caller must not count as owing that answer
        if method != "notifications/roots/list_changed":
            self._caller.tell(subtype="mcp_message", server_name=server, message=message)
        return None

    async def _initialize(self, server: str, message: Json) -> Json | None:
        reply = await self._request(server, message)
        match reply:
            case {"result": {"capabilities": {"tools": {"listChanged": True}}}}:
                self._may_change.add(server)
        return reply

    async def _request(self, server: str, message: Json) -> Json | None:
        key, request = (server, repr(message["id"])), {"subtype": "mcp_message", "server_name": server}
        call = self._open[key] = asyncio.create_task(self._caller.ask_quietly({**request, "message": message}))
        try:
            await asyncio.wait([call])
            return None if call.cancelled() else call.result().get("mcp_response")
        except CallerGoneError as error:
            return _reply(message, {"error": {"code": _INTERNAL_ERROR, "message": str(error)}})
        finally:
            call.cancel()
            if self._open.get(key) is call:
                del self._open[key]

    def from_server(self, server: str, message: Json) -> None:
        """Take what a server says unasked. A Claude Code that has yet to connect will list the tools anyway."""
        if _is_request(message):
            outcome = {"result": {}} if message["method"] == "ping" else _NO_SUCH_METHOD
            self._caller.tell(subtype="mcp_message", server_name=server, message=_reply(message, outcome))
        elif message.get("jsonrpc") == "2.0" and (send := self._connections.get(server)):
            send(message)
            is_a_change = message.get("method") == "notifications/tools/list_changed" and server in self._may_change
            if is_a_change and server not in self._unlisted:
                self._unlisted[server] = listed = asyncio.Event()
                self._changes.add(change := asyncio.create_task(self._follow_change(listed)))
                change.add_done_callback(self._changes.discard)

    async def _follow_change(self, listed: asyncio.Event) -> None:
        with contextlib.suppress(TimeoutError, PtyClaudeError):
            await asyncio.wait_for(listed.wait(), _LISTING_S)
            await self._take_up_tools()

    @property
    def tools_are_changing(self) -> bool:
        return bool(self._changes)

    async def tools_are_current(self) -> None:
        """Wait for the changes that have been announced so far."""
        if self._changes:
            await asyncio.wait(self._changes)
