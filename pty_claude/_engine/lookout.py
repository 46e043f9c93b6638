"""Watch the screen for anything but the input box, and say what is to be done about it."""

from __future__ import annotations

from enum import Enum, auto

from pty_claude._claude.screen import dialogs
from pty_claude._claude.screen.dialogs import Remedy
from pty_claude._dialog import Dialog

_STEADY_S = 0.25  # keys that come sooner after a dialog's first paint are undone
_HOOK_S = 5.0  # a hook that has not spoken by now never will
_STRANGE_SCREEN_S = 10.0
_BLANK_SCREEN_S = 45.0


class Verdict(Enum):
    WAIT = auto()
    SHOW = auto()  # to the person who attends
    FAIL = auto()


class Lookout:
    """Pure: it is told what is there and when."""

    def __init__(self, attended: bool, skips_startup: bool, hooks_on: bool) -> None:
        self._attended, self._hooks_on = attended, hooks_on
        self._skips_startup = self._skips_each_startup = skips_startup
        self._sight: Dialog | str | None = None
        self._since = 0.0

    def begin_startup(self) -> None:
        self._skips_startup = self._skips_each_startup

    def end_startup(self) -> None:
        """From now on Claude Code cannot be started anew."""
        self._skips_startup = False

    def look(
        self,
        sight: Dialog | str | None,
        excused: bool,
        now: float,
        attached: bool = False,
        awaits_hook: bool = False,
        prompt_waits: bool = False,
    ) -> Verdict | Remedy:
        """`sight` is a dialog, the text of a screen that is unknown, or None if all is well.

        `excused` says that somebody is dealing with it: a hook, or keys of ours. `attached` says that a person is at
        the screen. `awaits_hook` says that a hook may yet tell which tool call the dialog is about, or answer it.
        With `prompt_waits`, what Esc dismisses is not left to the person.
        """
        if sight != self._sight or excused:
            self._sight, self._since = sight, now
        age = now - self._since
        if sight is None or age < _STEADY_S:
            return Verdict.WAIT
        if isinstance(sight, str):
            return Verdict.FAIL if age > (_STRANGE_SCREEN_S if sight else _BLANK_SCREEN_S) else Verdict.WAIT
        remedy = dialogs.remedy(sight)
        if remedy in (Remedy.DISMISS, Remedy.ACKNOWLEDGE, Remedy.GIVE_UP):
            return Verdict.WAIT if attached and not (prompt_waits and remedy is Remedy.DISMISS) else remedy
        if remedy is Remedy.TOUCH_NOTHING:
            return Verdict.FAIL if age > _HOOK_S and not attached else Verdict.WAIT
        if remedy and remedy.is_for_the_start and self._skips_startup:
            return remedy
        if attached and not sight.options:
            return Verdict.WAIT
        if self._attended and sight.options:
            return Verdict.WAIT if awaits_hook and self._hooks_on and age < _HOOK_S else Verdict.SHOW
        if remedy is Remedy.DENY:
            return remedy if not self._hooks_on or age > _HOOK_S else Verdict.WAIT
        return Verdict.FAIL if age > _HOOK_S else Verdict.WAIT
