"""Read the user's files and our own. One that cannot be read counts as empty: its faults are for Claude Code to say."""

import json
import os

from pty_claude._codec import Json
from pty_claude._errors import UsageError
from pty_claude._system.files.bounded import MIB, check_size, read_file

LARGEST_STATE = 256 * MIB  # older releases keep every prompt in `.claude.json`. No file of our own comes near this
LARGEST_CONFIGURATION = 10 * MIB
LONGEST_PATH = 4096  # no system opens a longer one, and `realpath` takes quadratic time

_drained: dict[str, bytes] = {}


def as_object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else []


def read_text(path: str, limit: int = LARGEST_STATE) -> str:
    """A file's text. Empty if it is unreadable or over the limit, or a pipe or a device, which might never end."""
    try:
        return _decoded(read_file(path, limit, path)) if os.path.isfile(path) else ""
    except (OSError, UsageError):
        return ""


def _decoded(data: bytes) -> str:
    return data.decode(json.detect_encoding(data), errors="replace")


def parse_object(text: str) -> Json:
    try:
        return as_object(json.loads(text, parse_constant=int))  # which refuses NaN, as JavaScript does
    except (ValueError, RecursionError):
        return {}


def read_object(path: str) -> Json:
    return parse_object(read_text(path))


def read_configuration(path: str, limit: int = LARGEST_CONFIGURATION) -> Json:
    """Read a file that decides how a run goes. A pipe or an oversized file is refused, and not taken for empty."""
    if is_pipe(path) and not os.path.samefile(path, os.devnull):
        raise UsageError(f"{path} is a pipe or a device, and must be a regular file")
    if os.path.isfile(path):
        check_size(os.path.getsize(path), limit, path)
    return read_object(path)


def is_unreadable(path: str) -> bool:
    """Whether the file has content that we cannot parse. Claude Code may read it all the same."""
    has_content = os.path.isfile(path) and os.path.getsize(path) > len("{}\n")
    return has_content and not parse_object(read_text(path, LARGEST_CONFIGURATION))


def entries(folder: str) -> list[str]:
    try:
        return [os.path.join(folder, name) for name in os.listdir(folder)]
    except OSError:
        return []


def is_pipe(path: str) -> bool:
    """Whether the path is a pipe or a device, such as a terminal."""
    return os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))


def drain(path: str, limit: int, what: str) -> bytes:
    """All that a pipe holds. It can be read only once, so that is kept for whoever asks again."""
    if path not in _drained:
        _drained[path] = read_file(path, limit, what)
    return _drained[path]


def read_pipe(path: str) -> str | None:
    """A pipe's text, or None for any other path. Claude Code will find the pipe empty, and must be given the text."""
    return _decoded(drain(path, LARGEST_CONFIGURATION, path)) if is_pipe(path) else None
