"""An é in a path is one character, or two. A Mac takes both for the same name, and reports the one that was stored."""

import sys


def composed(path: str) -> str:
    """The path in Unicode's form NFC."""
    if path.isascii():
        return path
    import unicodedata

    return unicodedata.normalize("NFC", path)


def canonical(path: str) -> str:
    """The spelling by which Claude Code knows its working folder. Only on a Mac is it another than the one given."""
    return composed(path) if sys.platform == "darwin" else path
