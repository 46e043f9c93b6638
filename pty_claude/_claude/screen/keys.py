"""The bytes of the keys that we press, after the user's own key bindings."""

from pty_claude._claude.files import as_object
from pty_claude._errors import ClaudeError

ENTER = b"\r"
# Text and a plain Enter in one write are taken for a paste. This form of Enter is parsed as a key of its own.
SEPARATE_ENTER = b"\x1b[13u"
ESCAPE = b"\x1b[27u"  # a bare ESC byte would wait to see whether a sequence follows
CTRL_C = b"\x03"
BACKSPACE = b"\x7f"
TAB = b"\t"
UP = b"\x1b[A"
DOWN = b"\x1b[B"
RIGHT = b"\x1b[C"
LEFT = b"\x1b[D"

_DEFAULTS = {
    "enter": "chat:submit",
    "ctrl+x enter": "chat:queueSubmit",
    "ctrl+g": "chat:externalEditor",
    "ctrl+x ctrl+e": "chat:externalEditor",
    "shift+tab": "chat:cycleMode",
    "escape": "chat:cancel",
    "ctrl+s": "chat:stash",
}
_PLAIN = {"enter": ENTER, "shift+tab": b"\x1b[Z"}
_CODES = {"enter": 13, "tab": 9, "escape": 27, "space": 32}
_ALIASES = {"return": "enter", "esc": "escape", "control": "ctrl", "meta": "alt", "opt": "alt", "option": "alt"}
_MODIFIERS = {"shift": 1, "alt": 2, "ctrl": 4, "cmd": 8, "super": 8}


def paste(text: str) -> bytes:
    return b"\x1b[200~" + text.encode(errors="replace") + b"\x1b[201~"


def _encode(stroke: str) -> bytes | None:
    if stroke in _PLAIN:
        return _PLAIN[stroke]
    *modifiers, key = stroke.split("+")
    code = _CODES.get(key) or (ord(key) if len(key) == 1 else None)
    if code is None or not set(modifiers) <= _MODIFIERS.keys():
        return None
    return b"\x1b[%d;%du" % (code, 1 + sum(_MODIFIERS[name] for name in modifiers))


def bound_to(bindings: list[object], *actions: str) -> bytes:
    """The keys for the first of `actions` that has any. `bindings` is the list in keybindings.json."""
    table: dict[str, object] = dict(_DEFAULTS)
    for block in map(as_object, bindings):
        if block.get("context") in ("Chat", "Global"):
            for chord, action in as_object(block.get("bindings")).items():
                strokes = ("+".join(_ALIASES.get(p, p) for p in stroke.split("+")) for stroke in chord.lower().split())
                table[" ".join(strokes)] = action
    for action in actions:
        for chord in (chord for chord, bound in table.items() if bound == action):
            encoded = [_encode(stroke) for stroke in chord.split()]
            if all(encoded):
                return b"".join(filter(None, encoded))
    raise ClaudeError(f"keybindings.json leaves no key for {actions[0]}; bind one in the Chat context")


def is_cancel(pressed: bytes) -> bool:
    """Whether it is Esc or Ctrl+C, in any of the forms in which a terminal sends them."""
    return pressed in (b"\x1b", ESCAPE, CTRL_C, b"\x1b[27;1u", b"\x1b[99;5u", b"\x1b[27;5;99~")
