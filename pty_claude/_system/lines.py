"""Cut bytes into lines, at the newline byte only."""

from __future__ import annotations

import os
import select

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_PIECE = 1 << 18


class Splitter:
    def __init__(self) -> None:
        self._pieces: list[bytes] = []  # joined once, so that a long line costs linear time
        self.held = 0

    def feed(self, data: bytes) -> list[bytes]:
        *lines, rest = data.split(b"\n")
        if lines:
            lines[0] = b"".join([*self._pieces, lines[0]])
            self._pieces, self.held = [], 0
        self._pieces.append(rest)
        self.held += len(rest)
        return lines


class Tail:
    """The whole lines that a growing file gains. It follows the file through a rename."""

    def __init__(self, path: str, offset: int = 0) -> None:
        self._descriptor = os.open(path, os.O_RDONLY)
        self._offset = offset
        self._splitter = Splitter()

    def lines(self) -> Iterator[bytes]:
        while data := os.pread(self._descriptor, _PIECE, self._offset):
            self._offset += len(data)
            yield from self._splitter.feed(data)

    def close(self) -> None:
        os.close(self._descriptor)


def pieces(descriptor: int) -> Iterator[bytes]:
    """Read a pipe, file or socket to its end, also one that the caller left non-blocking."""
    while True:
        try:
            data = os.read(descriptor, _PIECE)
        except BlockingIOError:
            select.select([descriptor], [], [])
            continue
        except OSError:  # closed or reset
            return
        if not data:
            return
        yield data


def write_all(descriptor: int, data: bytes) -> bool:
    """False if nobody reads any more."""
    view = memoryview(data)
    while view:
        try:
            view = view[os.write(descriptor, view) :]
        except BlockingIOError:
            select.select([], [descriptor], [])
        except OSError:
            return False
    return True
