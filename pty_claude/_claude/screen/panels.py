"""What a person can open over the input box, and the key that leaves each without choosing or saving anything."""

import re
from typing import NamedTuple

from pty_claude._claude.screen import dialogs, keys, screen
from pty_claude._claude.screen.screen import Rows
from pty_claude._dialog import DialogKind

_TRANSCRIPT = r"Showing detailed transcript|Search transcript…|to jump between prompts|\A⌕ .*esc to cancel"
_TITLES = r"\A(Search prompts|Select model|Rewind|Settings +Status +Config|Help +General)\b"
_SHORTCUTS = r"/ for commands"
_SEARCH_IN_THE_FOOTER = r"(search prompts|no matching prompt):"
_TASKS = r"\d+ (shell|monitor|background|local agent)|enter to view|↑/↓ to select"
_MODEL_ASKS = r"\A(Ask |[☐☒←])"


class Panel(NamedTuple):
    """A panel that is open, and the next key towards the input box."""

    way_out: bytes  # one step of it
    look: object  # changes when that key has had its effect


def panel(rows: Rows, x: int, y: int, was_asked_for: bool, at_own_dialog: bool) -> Panel | None:
    """`was_asked_for` says that the input box went just after a person's key.

    Each slash command has a panel of its own, so those are known by that and by their frame, not by their words.
    `at_own_dialog` is Claude Code's word that no tool call waits behind what it shows.
    """
    text = screen.last_section(rows)
    way_out = _way_out_of_footer(rows, x, y, text)
    if not way_out and not screen.box(rows, y) and _closes_on_escape(rows, y, text, was_asked_for, at_own_dialog):
        way_out = keys.ESCAPE
    return Panel(way_out, (x, y, screen.still_parts(text))) if way_out else None


def _way_out_of_footer(rows: Rows, x: int, y: int, footer: str) -> bytes | None:
    """The key that leaves a panel under which the input box stays on the screen."""
    if not screen.box_is_drawn(rows):
        return None
    has_keys = bool(screen.box(rows, y))
    if re.search(r"(?m)^(❯ )?◯ main$", footer):  # the box is a subagent's, and Esc would stop that agent
        return keys.ENTER if "❯ ◯ main" in footer else keys.UP if re.search("(?m)^❯", footer) else keys.DOWN
    if has_keys:
        return keys.ESCAPE if re.search(_SHORTCUTS, footer) else None
    if re.search(_SEARCH_IN_THE_FOOTER, footer):
        return keys.CTRL_C  # Esc would put the match in the draft's place
    return keys.UP if x == 0 and re.search(_TASKS, footer) else None


def _closes_on_escape(rows: Rows, y: int, text: str, was_asked_for: bool, at_own_dialog: bool) -> bool:
    shown = screen.dialog(rows, y) or dialogs.read(text, ())
    if shown.kind is not DialogKind.QUESTION or re.search(_MODEL_ASKS, shown.text):
        return False
    if re.search(_TITLES, text) or (not shown.options and re.search(_TRANSCRIPT, text)):
        return True
    is_framed = any(row.startswith("▔▔") for row in rows) or " ".join(text.split()).lower().endswith("esc to close")
    return was_asked_for and (is_framed or at_own_dialog)
