"""A client's connection to a host.

A request is one JSON line. The host answers with lines that have one key: `accepted`, for a prompt `stored`, then
any number of `event` and `delta`, and last `reply` or `error`.
"""

from __future__ import annotations

import _socket  # a call on a standby would notice the import of `socket`
import json

from pty_claude._system.files.lines import Splitter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from typing import Any, Self

    from pty_claude._sessions.store.registry import HostFolder

PROTOCOL = 3  # of the requests in `protocol`
_CONNECTING_S = 2.0  # a stopped host's backlog can be full


class Line:
    """The client's end of a connection, which carries one request and its answers."""

    def __init__(self) -> None:
        self.socket = _socket.socket(_socket.AF_UNIX)

    @classmethod
    def to(cls, host: HostFolder) -> Self | None:
        """Connect to the host. None if it does not listen."""
        line = cls()
        line.socket.settimeout(_CONNECTING_S)
        try:
            line.socket.connect(host.live()["socket"] if host.alive else "")
        except (OSError, KeyError, TypeError):
            line.socket.close()
            return None
        line.socket.settimeout(None)
        return line

    def send(self, request: Mapping[str, object]) -> None:
        self.socket.sendall(json.dumps(request).encode() + b"\n")

    def answers(self) -> Iterator[tuple[str, Any]]:
        """The key and the value of each line, until the host hangs up."""
        splitter = Splitter()
        while data := self.socket.recv(1 << 18):
            for line in splitter.feed(data):
                yield from json.loads(line).items()
