"""Search a file of lines from its end, without reading the rest."""

import contextlib
import mmap
import os
from collections.abc import Iterator


@contextlib.contextmanager
def mapped(path: str) -> Iterator[mmap.mmap | bytes]:
    with open(path, "rb", buffering=0) as file:
        if not os.fstat(file.fileno()).st_size:  # which cannot be mapped
            yield b""
            return
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            yield data


def lines_from_the_end(path: str, mark: bytes = b"\n") -> Iterator[bytes]:
    """The whole lines that hold `mark`, the last one first."""
    with mapped(path) as data:
        end = data.rfind(b"\n") + 1
        while (found := data.rfind(mark, 0, end)) >= 0:
            end = data.rfind(b"\n", 0, found) + 1
            yield data[end : data.find(b"\n", found) + 1]
