"""Follow a growing file whose writer can also cut lines out of it."""

import os
from collections.abc import Iterator

from pty_claude._system.files.lines import Splitter, Tail

_COMPARED = 2048  # bytes. A transcript's rows all end alike, so this must reach back to what is a row's own


class CutTail(Tail):
    """After a cut, what follows has moved to before our place. We then read it all again, and give what is new."""

    def __init__(self, path: str, offset: int = 0) -> None:
        super().__init__(path, offset)
        self._start = offset
        self._given: set[int] = set()  # the hash of each line
        self._last = b""  # what stood just before our place

    def _before_our_place(self) -> bytes:
        assert self._descriptor is not None
        return os.pread(self._descriptor, len(self._last), self._offset - len(self._last))

    def lines(self) -> Iterator[bytes]:
        was_cut = self._before_our_place() != self._last
        if was_cut:
            self._offset, self._splitter, self._last = self._start, Splitter(), b""
        for line in super().lines():
            if not (was_cut and hash(line) in self._given):
                self._given.add(hash(line))
                yield line

    def _take(self, data: bytes) -> list[bytes]:
        self._last = (self._last + data[-_COMPARED:])[-_COMPARED:]
        return super()._take(data)

    def follow_replacement(self) -> None:
        before = self._descriptor
        super().follow_replacement()
        if self._descriptor != before:  # its rows may be worded anew, and are still the ones that we have given
            self._last = b""
