"""Say what is to be done about a screen that is not the input box."""

from enum import Enum, auto

from pty_claude._claude.screen import dialogs
from pty_claude._claude.screen.dialogs import Remedy
from pty_claude._dialog import Dialog
from pty_claude._engine.core.waits import Delay, Limit, Patience


class Verdict(Enum):
    WAIT = auto()
    SHOW = auto()  # to the person who attends
    FAIL = auto()


class DialogPolicy:
    """For one Claude Code process. It remembers how long the screen has been the same."""

    def __init__(self, attended: bool, skips_startup: bool, hooks_on: bool) -> None:
        self._attended, self._hooks_on = attended, hooks_on
        self._skips_startup = skips_startup
        self._sight: Dialog | str | None = None
        self._since = 0.0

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
        is_for_a_person: bool = False,
        was_left_to_person: bool = False,
    ) -> Verdict | Remedy:
        """`sight` is a dialog, the text of a screen that is unknown, or None if all is well.

        `excused` says that somebody is dealing with it: a hook, or keys of ours. `attached` says that a person is at
        the screen. `awaits_hook` says that a hook may yet tell which tool call the dialog is about, or answer it.
        With `prompt_waits`, what Esc dismisses is not left to the person. `is_for_a_person` says that somebody is
        to answer this dialog, even if nobody attends the session. `was_left_to_person` says that its hook has passed.
        """
        if sight != self._sight or excused:
            self._sight, self._since = sight, now
        age = now - self._since
        if sight is None or age < Delay.STEADY_DIALOG.seconds:
            return Verdict.WAIT
        if isinstance(sight, str):
            limit = Limit.END_OF_UNKNOWN_SCREEN if sight else Limit.END_OF_BLANK_SCREEN
            return Verdict.FAIL if age > limit.seconds else Verdict.WAIT
        is_overdue = age > Limit.END_OF_UNKNOWN_DIALOG.seconds
        hook_may_speak = self._hooks_on and age < Patience.HOOK_FOR_A_DIALOG.seconds
        remedy = dialogs.remedy(sight)
        if remedy in (Remedy.DISMISS, Remedy.ACKNOWLEDGE, Remedy.GIVE_UP):
            return Verdict.WAIT if attached and not (prompt_waits and remedy is Remedy.DISMISS) else remedy
        if remedy is Remedy.TOUCH_NOTHING:
            return Verdict.FAIL if is_overdue and not attached else Verdict.WAIT
        if remedy and remedy.is_for_the_start and self._skips_startup:
            return remedy
        if attached and not sight.options:
            return Verdict.WAIT
        if (self._attended or attached or is_for_a_person) and sight.options:
            return Verdict.WAIT if awaits_hook and hook_may_speak else Verdict.SHOW
        if remedy is Remedy.DENY:
            return Verdict.WAIT if hook_may_speak and not was_left_to_person else remedy
        return Verdict.FAIL if is_overdue else Verdict.WAIT
