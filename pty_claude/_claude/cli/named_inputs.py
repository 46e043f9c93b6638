"""What a call's flags name or hold: settings, servers, agents, system prompts and the schema. Each has a limit."""

import os

from pty_claude._claude import files
from pty_claude._claude.cli.arguments import Arguments
from pty_claude._errors import UsageError, WordedError
from pty_claude._system.files.bounded import MIB, check_size, read_file

_LARGEST = 10 * MIB  # a context of a million tokens holds about 4 MB
_LARGEST_SETTINGS = 2 * MIB  # Claude Code's own limit
PROMPT_FILES = ("--system-prompt-file", "--append-system-prompt-file")
_FILE_OR_TEXT = ("--settings", "--mcp-config", "--agents", *PROMPT_FILES)
_TEXT = ("--system-prompt", "--append-system-prompt", "--plan-mode-instructions", "--json-schema")


def check(arguments: Arguments) -> None:
    """Refuse an input that is too large, also where only Claude Code would read it. This waits for each pipe's end."""
    for flag in (*_TEXT, *_FILE_OR_TEXT):
        for value in arguments.values(flag):
            check_value(value, flag)


def refuse_pipes(arguments: Arguments) -> None:
    """In a lasting session, a pipe would be empty at the next start, and one with no writer would hang the host."""
    for flag in _FILE_OR_TEXT:
        for value in arguments.values(flag):
            if value != os.devnull and files.is_pipe(value):
                raise UsageError(f"a lasting session reads {flag} at each start, so {value} must be a regular file")


def check_value(value: str, flag: str) -> None:
    check_size(len(value.encode(errors="replace")), _limit(flag), f"the value of {flag}")
    if flag in _TEXT:
        return
    if files.is_pipe(value):
        _bytes(value, flag)
    elif os.path.isfile(value):
        size = os.path.getsize(value)
        if flag == "--settings" and size > _LARGEST_SETTINGS:
            raise WordedError(f"Error: Settings file exceeds the 2MiB limit: {os.path.abspath(value)}")
        check_size(size, _limit(flag), f"the file {value} of {flag}")


def read(path: str, flag: str) -> str:
    """The text of a file or pipe that the flag names."""
    return _bytes(path, flag).decode("utf-8-sig", errors="replace")


def _bytes(path: str, flag: str) -> bytes:
    try:
        return (files.drain if files.is_pipe(path) else read_file)(path, _limit(flag), f"the file {path} of {flag}")
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot read the {flag} file {path}: {error}") from None


def _limit(flag: str) -> int:
    return _LARGEST_SETTINGS if flag == "--settings" else _LARGEST
