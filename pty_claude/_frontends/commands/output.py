"""All that the commands print goes through here, so that no folder name or answer can drive the reader's terminal."""

import json
import sys
from argparse import Namespace

from pty_claude._system.terminal import printable


def say(text: str) -> None:
    """Print to stdout. A terminal gets control characters as text, and a pipe gets them unchanged."""
    print(printable.lines(text) if sys.stdout.isatty() else text)


def show(options: Namespace, value: object, text: str) -> None:
    """Print the value with --json, and otherwise the text."""
    if options.json:
        print(json.dumps(value))
    elif text:
        say(text.removesuffix("\n"))


def note(text: str, dim: bool = False) -> None:
    print(f"\x1b[2m{printable.lines(text)}\x1b[0m" if dim else printable.lines(text), file=sys.stderr)
