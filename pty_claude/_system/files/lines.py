"""Cut bytes into lines, at the newline byte only."""

import contextlib
import errno
import os
import select
from collections.abc import Iterator

_PIECE = 1 << 18
_SIGNAL_CHECK_S = 0.2
_SELECTABLE = 1024  # `select` takes no higher descriptor, and `poll` is unreliable on a Mac


class Splitter:
    """Takes bytes in pieces of any size, and returns each line once it is whole."""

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
    """The whole lines that a growing file gains."""

    def __init__(self, path: str, offset: int = 0, stays_open: bool = True) -> None:
        """One that stays open follows the file through a rename. Any other holds a descriptor only while it reads."""
        self._path, self._offset = path, offset
        self._descriptor = os.open(path, os.O_RDONLY) if stays_open else None
        self._splitter = Splitter()

    def lines(self) -> Iterator[bytes]:
        if self._descriptor is not None:
            yield from self._read(self._descriptor)
            return
        with contextlib.suppress(FileNotFoundError):
            if os.path.getsize(self._path) > self._offset:
                with open(self._path, "rb", buffering=0) as file:
                    yield from self._read(file.fileno())

    def _read(self, descriptor: int) -> Iterator[bytes]:
        while data := os.pread(descriptor, _PIECE, self._offset):
            yield from self._take(data)

    def _take(self, data: bytes) -> list[bytes]:
        self._offset += len(data)
        return self._splitter.feed(data)

    def follow_replacement(self) -> None:
        """If another file has taken the path, go on at the same place in that one."""
        with contextlib.suppress(FileNotFoundError):
            if self._descriptor is not None and not os.path.samestat(os.stat(self._path), os.fstat(self._descriptor)):
                old, self._descriptor = self._descriptor, os.open(self._path, os.O_RDONLY)
                os.close(old)

    def rest(self) -> bytes:
        """All that has not been read, whether or not it ends in a newline."""
        return b"\n".join([*self.lines(), *self._splitter.feed(b"\n")])

    def close(self) -> None:
        descriptor, self._descriptor = self._descriptor, None
        if descriptor is not None:
            os.close(descriptor)


class LogTail:
    """The whole lines that a log gains. It may not be there yet, and may be replaced by a new file."""

    def __init__(self, path: str, offset: int) -> None:
        self._path, self._offset = path, offset
        self._tail: Tail | None = None
        self._inode: int | None = None

    def lines(self) -> Iterator[bytes]:
        yield from self._tail.lines() if self._tail else ()
        with contextlib.suppress(FileNotFoundError):
            if (inode := os.stat(self._path).st_ino) != self._inode and os.path.isfile(self._path):
                old, self._tail = self._tail, Tail(self._path, self._offset)
                self._inode, self._offset = inode, 0
                if old:
                    old.close()
                yield from self._tail.lines()


def pieces_or_error(descriptor: int) -> Iterator[bytes]:
    """Read a pipe, file or socket to its end, also one that the caller left non-blocking."""
    while True:
        # Python acts on a signal that comes just before a blocking call only when that returns. So none blocks long.
        if descriptor < _SELECTABLE and not select.select([descriptor], [], [], _SIGNAL_CHECK_S)[0]:
            continue
        try:
            data = os.read(descriptor, _PIECE)
        except BlockingIOError:  # another reader was first
            continue
        if not data:
            return
        yield data


def pieces(descriptor: int) -> Iterator[bytes]:
    """Read stdin or a connection to its end. One that is closed or reset has simply ended."""
    with contextlib.suppress(OSError):
        yield from pieces_or_error(descriptor)


def write_all(descriptor: int, data: bytes) -> bool:
    """Write all of the data. False if nobody reads any more. Any other failure, such as a full disk, is raised."""
    view = memoryview(data)
    while view:
        try:
            view = view[os.write(descriptor, view) :]
        except BlockingIOError:
            select.select([], [descriptor], [])
        except OSError as error:
            if isinstance(error, ConnectionError) or error.errno == errno.EBADF:
                return False
            raise
    return True
