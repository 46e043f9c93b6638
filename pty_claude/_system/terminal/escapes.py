"""Keep from pyte the escape sequences that it misreads or that we have no use for."""

import re

_SEQUENCE = re.compile(
    rb"\x1b\[(?P<parameters>[0-?]*)(?P<final>[ -/]*[@-~])"  # control sequence
    rb"|\x1b[\]P_^X][^\x07\x1b]*(?:\x07|\x1b\\)"  # string: title, link, query, picture
)
_UNFINISHED = re.compile(rb"\x1b(?:\[[0-?]*[ -/]*|[\]P_^X][^\x07\x1b]*\x1b?)?\Z")
_MOVES_OR_ERASES = b"@ABCDEFGHJKLMPSTXdfr"
_BYTE = rb"(?:25[0-5]|2[0-4]\d|1?\d?\d)"
_COLOUR = rb"(?:[34]8;5;%b|[34]8;2(?:;%b){3}|(?![34]8)\d{0,3})" % (_BYTE, _BYTE)
_COLOURS = re.compile(rb"%b(?:;%b){0,20}" % (_COLOUR, _COLOUR))
_LONGEST_HELD = 1 << 20
ALTERNATE_SCREEN = 1049


class EscapeFilter:
    """Passes on only the sequences that pyte is to see, however the input is cut into pieces."""

    def __init__(self) -> None:
        self._held = b""
        self.keeps_colours = False  # they take time, and only a person has a use for them
        self.modes: dict[int, bool] = {}  # the private modes that the program has set or reset

    def feed(self, data: bytes) -> bytes:
        data = self._held + data
        unfinished = _UNFINISHED.search(data)
        cut = unfinished.start() if unfinished and len(data) - unfinished.start() < _LONGEST_HELD else len(data)
        self._held = data[cut:]
        return _SEQUENCE.sub(self._replace, data[:cut])

    def _replace(self, found: re.Match[bytes]) -> bytes:
        parameters, final = found["parameters"], found["final"]
        if final is None:
            return b""
        if parameters.startswith(b"?") and final in (b"h", b"l"):
            changed = {int(number): final == b"h" for number in re.findall(rb"\d{1,9}", parameters)}
            switches = changed.get(ALTERNATE_SCREEN) not in (None, self.modes.get(ALTERNATE_SCREEN, False))
            self.modes.update(changed)
            return b"\x1b[2J\x1b[H" if switches else b""  # pyte has one screen only
        if final == b"m" and self.keeps_colours and _COLOURS.fullmatch(parameters):
            return found[0]
        most = 1 if final in (b"H", b"f", b"r") else 0  # pyte raises on an extra parameter
        plain = not parameters.strip(b"0123456789;") and parameters.count(b";") <= most
        return found[0] if plain and final in _MOVES_OR_ERASES else b""
