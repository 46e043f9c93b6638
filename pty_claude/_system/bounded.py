"""Read an input that has a stated limit, and refuse it as soon as it passes that."""

from __future__ import annotations

from pty_claude._errors import UsageError
from pty_claude._system.lines import pieces

MIB = 1 << 20


def check_size(size: int, limit: int, what: str) -> None:
    """`what` names the input for the user, as in "the image a.png"."""
    if size > limit:
        raise UsageError(f"{what} is larger than the limit of {limit // MIB} MiB")


def read_stream(descriptor: int, limit: int, what: str) -> bytes:
    data = bytearray()
    for piece in pieces(descriptor):
        data += piece
        check_size(len(data), limit, what)
    return bytes(data)


def read_file(path: str, limit: int, what: str) -> bytes:
    """It may be a pipe or a device, which has no size to ask for."""
    with open(path, "rb") as file:
        data = file.read(limit + 1)
    check_size(len(data), limit, what)
    return data
