"""Read an input that has a stated limit, and refuse it as soon as it passes that."""

import os
from collections.abc import Iterable

from pty_claude._errors import UsageError
from pty_claude._system.files.lines import pieces, pieces_or_error

MIB = 1 << 20


def check_size(size: int, limit: int, what: str) -> None:
    """`what` names the input for the user, as in "the image a.png"."""
    if size > limit:
        raise UsageError(f"{what} is larger than the limit of {limit / MIB:g} MiB")


def read_stream(descriptor: int, limit: int, what: str) -> bytes:
    return _join(pieces(descriptor), limit, what)


def read_file(path: str, limit: int, what: str) -> bytes:
    """A regular file is refused by its size, unread. A pipe or a device has none, and is read as far as the limit."""
    with open(path, "rb", buffering=0) as file:
        check_size(os.fstat(file.fileno()).st_size, limit, what)
        return _join(pieces_or_error(file.fileno()), limit, what)


def _join(source: Iterable[bytes], limit: int, what: str) -> bytes:
    data = bytearray()
    for piece in source:
        data += piece
        check_size(len(data), limit, what)
    return bytes(data)
