"""Watch the screen for anything but the input box, and say what is to be done about it."""

from __future__ import annotations

from typing import Literal

from pty_claude._claude import screen
from pty_claude._events import Dialog

Action = Literal["show", "continue", "deny", "avoid settings", "avoid imports", "fail"]

_STEADY_S = 0.25  # keys that come sooner after a dialog's first paint are undone
_HOOK_S = 5.0  # a hook that has not spoken by now never will
_STRANGE_SCREEN_S = 10.0
_BLANK_SCREEN_S = 45.0


class Lookout:
    """Pure: it is told what is there and when."""

    def __init__(self, attended: bool, skips_startup: bool, hooks_on: bool, our_settings: str) -> None:
        self._attended, self._skips_startup, self._hooks_on = attended, skips_startup, hooks_on
        self._our_settings = our_settings
        self._sight: Dialog | str | None = None
        self._since = 0.0

    def look(self, sight: Dialog | str | None, excused: bool, now: float) -> Action | None:
        """`sight` is a dialog, the text of a screen that is unknown, or None if all is well.

        `excused` says that somebody is dealing with it: a hook, or keys of ours.
        """
        if sight != self._sight or excused:
            self._sight, self._since = sight, now
        age = now - self._since
        if sight is None or age < _STEADY_S:
            return None
        if isinstance(sight, str):
            return "fail" if age > (_STRANGE_SCREEN_S if sight else _BLANK_SCREEN_S) else None
        if self._skips_startup and screen.is_settings_complaint(sight):
            # Claude Code skips a whole file for one bad value, and ours holds the caller's.
            ours = self._our_settings in sight.text.replace("\n", "") and sight.text.startswith("Settings Error")
            return "avoid settings" if ours else "continue"
        if self._skips_startup and screen.is_import_question(sight):
            return "avoid imports"  # any answer to it, even Esc, is saved
        if self._attended:
            return "show"
        if screen.is_permission(sight) and screen.option_starting(sight, "No"):
            return "deny" if not self._hooks_on or age > _HOOK_S else None
        return "fail" if age > _HOOK_S else None
