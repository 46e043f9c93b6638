"""Show control characters instead of letting a terminal obey them."""

_CONTROLS = {code: f"\\x{code:02x}" for code in (*range(0x20), *range(0x7F, 0xA0))}
_BUT_LAYOUT = {code: shown for code, shown in _CONTROLS.items() if chr(code) not in "\n\t"}


def line(text: str) -> str:
    return text.translate(_CONTROLS)


def lines(text: str) -> str:
    return text.replace("\r\n", "\n").translate(_BUT_LAYOUT)
