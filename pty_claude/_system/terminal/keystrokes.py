"""What a terminal sends: keys, pasted text, the mouse, and reports of its own."""

import re

_PASTE_START, _PASTE_END = b"\x1b[200~", b"\x1b[201~"
_PASTE = re.compile(rb"(\x1b\[200~.*?\x1b\[201~)", re.DOTALL)
# The start of a control sequence or of a character. A lone ESC is a key.
_UNFINISHED = re.compile(rb"(?:\x1b\[[0-?]*|[\xc2-\xf4]|[\xe0-\xf4][\x80-\xbf]|[\xf0-\xf4][\x80-\xbf]{2})\Z")
_LONGEST_UNFINISHED = 32
_SUSPEND = re.compile(rb"\x1a|\x1b\[122;5u|\x1b\[27;5;122~")
# The focus, the answer to a query, and a mouse that moves with no button down.
_REPORTS = re.compile(rb"(?:\x1b\[(?:[IO]|[?>][0-?]*[ -/]*[@-~]|<35;\d+;\d+M)|\x1b[\]P_][^\x07\x1b]+(?:\x07|\x1b\\))+")
_MOUSE = re.compile(rb"\x1b\[<\d+;\d+;\d+[Mm]")
_UP, _DOWN = re.compile(rb"\x1b\[(?:5~|<64;\d+;\d+M)"), re.compile(rb"\x1b\[(?:6~|<65;\d+;\d+M)")


class Keystrokes:
    """Gives a terminal's input in whole keys and whole pastes, so that other keys can safely go between two parts."""

    def __init__(self) -> None:
        self._held = bytearray()
        self._in_a_paste = False

    def feed(self, data: bytes) -> bytes:
        searched = max(0, len(self._held) - len(_PASTE_END))
        self._held += data
        start, end = self._held.rfind(_PASTE_START, searched), self._held.rfind(_PASTE_END, searched)
        if start != end:
            self._in_a_paste = start > end
        if self._in_a_paste:
            return b""
        unfinished = _UNFINISHED.search(self._held, max(0, len(self._held) - _LONGEST_UNFINISHED))
        cut = unfinished.start() if unfinished else len(self._held)
        whole = bytes(self._held[:cut])
        del self._held[:cut]
        return whole

    def rest(self) -> bytes:
        """Close and return the paste that a terminal was in the middle of when it went away."""
        return self.feed(_PASTE_END) if self._in_a_paste else b""


def without_suspend(keys: bytes) -> bytes:
    """The keys without Ctrl+Z, except where it is a part of pasted text."""
    parts = _PASTE.split(keys)
    return b"".join(part if n % 2 else _SUSPEND.sub(b"", part) for n, part in enumerate(parts))


def without_mouse(keys: bytes) -> bytes:
    return _MOUSE.sub(b"", keys)


def is_report(keys: bytes) -> bool:
    """Whether the input is only the terminal's own reports, with no key pressed."""
    return bool(_REPORTS.fullmatch(keys))


def is_text(keys: bytes) -> bool:
    return not re.search(rb"[\x00-\x1f\x7f]", keys)


def is_writing(keys: bytes) -> bool:
    """Whether the keys can only be meant as text. A digit can also choose in a menu."""
    return bool(_PASTE.match(keys)) or (is_text(keys.translate(None, b"\x7f\n")) and not keys.isdigit())


def is_enter(keys: bytes) -> bool:
    return keys in (b"\r", b"\x1b[13u")


def scrolling(keys: bytes) -> int:
    """The steps down, or if negative up, of keys that are all Page Up, Page Down or the wheel. Otherwise 0."""
    if _UP.sub(b"", _DOWN.sub(b"", keys)):
        return 0
    return len(_DOWN.findall(keys)) - len(_UP.findall(keys))
