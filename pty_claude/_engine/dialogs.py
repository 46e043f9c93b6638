"""Act on the lookout's verdicts: show a dialog to the front end, press the keys for its answer, or get past it."""

from __future__ import annotations

from collections.abc import Awaitable, Callable

from pty_claude._claude.records.status import Activity
from pty_claude._claude.screen import dialogs, screen
from pty_claude._claude.screen.dialogs import Remedy
from pty_claude._dialog import Dialog, DialogKind, Option, Role
from pty_claude._engine.frontend import Frontend
from pty_claude._engine.lookout import Lookout, Verdict
from pty_claude._engine.permissions import Permissions
from pty_claude._engine.person import Person
from pty_claude._engine.program import Program
from pty_claude._errors import ConflictError
from pty_claude._events import DialogChanged
from pty_claude._system.clock import awake
from pty_claude._system.conditions import Conditions
from pty_claude._values import Turn

_NOBODY_TO_ASK = "Permission was not granted, and nobody is here to ask. Go on without it."
_STUCK = "Claude Code shows a dialog that pty-claude cannot get past without saving an answer"
_THEIRS_TO_ANSWER = "Claude Code asks for a consent that only you can give. Run `claude` and answer it"
_LIMIT_MENU_S = 1.5  # it follows the error of a usage limit, or does not come at all
_DISMISSALS = 5  # of a dialog that stays


class Dialogs:
    def __init__(
        self,
        program: Program,
        lookout: Lookout,
        permissions: Permissions,
        person: Person,
        frontend: Frontend,
        conditions: Conditions,
        restart: Callable[[], Awaitable[None]],
    ) -> None:
        """`restart` starts Claude Code anew, by the plan as it then is."""
        self._program, self._lookout, self._permissions = program, lookout, permissions
        self._frontend, self._conditions, self._restart = frontend, conditions, restart
        self._person = person
        self._shown: Dialog | None = None
        self._answering = self._is_in_a_turn = False
        self._menu_due_until = 0.0
        self._dismissals = 0

    @property
    def shown(self) -> Dialog | None:
        """The one that the front end has been told of."""
        return self._shown

    @property
    def are_being_answered(self) -> bool:
        return self._answering

    @property
    def block_the_box(self) -> bool:
        """A prompt's digits would choose in a menu that came up under them."""
        return self._answering or awake() < self._menu_due_until

    def turn_started(self) -> None:
        self._is_in_a_turn = True
        self._lookout.end_startup()

    def turn_ended(self, turn: Turn) -> None:
        self._is_in_a_turn = False
        self.withdraw()
        if turn.usage_limit:
            self._menu_due_until = awake() + _LIMIT_MENU_S

    def look(self, activity: Activity, attached: bool, has_work: bool, prompt_waits: bool, now: float) -> None:
        """`attached` says that a person is at the screen, and may open what they like.

        Without `has_work`, a screen that we do not know is in nobody's way, and may stay.
        """
        keyboard, dialog = self._program.keyboard, self._program.dialog
        if self._person.panel:  # a dialog that it covers is still pending
            self._lookout.look(None, True, now)
            if activity is not Activity.WAITING:
                self.withdraw()
            return
        strange = activity is Activity.WAITING or not (keyboard.box_shown or activity is Activity.BUSY)
        unknown = screen.still_parts(self._program.terminal.display.text) if strange and not attached else None
        excused = self._answering or self._permissions.are_pending
        is_about_a_call = dialog is not None and (self._is_in_a_turn or dialog.kind is DialogKind.PERMISSION)
        awaits_hook = is_about_a_call and not self._permissions.at_dialog  # on busy cores the screen is ahead of it
        verdict = self._lookout.look(dialog or unknown, excused, now, attached, awaits_hook, prompt_waits)
        if keyboard.will_resume_by_itself and activity.is_idle and not (attached or self._answering):
            self._answering = True
            self._conditions.spawn(self._cancel_resuming())
        if verdict is Verdict.FAIL and has_work:
            raise keyboard.error("Claude Code shows a screen that pty-claude does not recognise, so no key was pressed")
        if verdict is Verdict.SHOW:
            self._show(dialog)
        elif dialog != self._shown:
            self.withdraw()
        if dialog and isinstance(verdict, Remedy):
            self._answering = True
            self._conditions.spawn(self._get_past(dialog, verdict))

    def withdraw(self) -> None:
        self._show(None)

    def _show(self, dialog: Dialog | None) -> None:
        if dialog != self._shown:
            self._shown = dialog
            self._frontend.on_event(DialogChanged(dialog, self._permissions.at_dialog if dialog else None))

    async def choose(self, option: Option, text: str, text_is_optional: bool) -> None:
        dialog = self._shown
        assert dialog
        request = self._permissions.at_dialog if dialog.kind is DialogKind.PERMISSION else None
        self._answering = True
        try:
            async with self._person.stands_back(for_a_dialog=True):
                if self._shown is not dialog:
                    raise ConflictError("that dialog has just been answered at the screen")
                await self._program.keyboard.choose(dialog, option, text, text_is_optional)
        finally:
            self._answering = False
        if request:
            self._permissions.answered_at_dialog(request)
        self.withdraw()

    async def _cancel_resuming(self) -> None:
        try:
            async with self._person.stands_back():
                await self._program.keyboard.cancel_resuming()
        finally:
            self._answering, self._menu_due_until = False, 0.0

    async def _dismiss(self, dialog: Dialog) -> None:
        """An MCP server may ask the same thing again, so a dialog that stays is no failure at first."""
        self._dismissals = 0 if await self._program.keyboard.dismiss(dialog) else self._dismissals + 1
        if self._dismissals >= _DISMISSALS:
            raise self._program.keyboard.error(_STUCK)
        if dialog.kind is DialogKind.USAGE_LIMIT:
            self._menu_due_until = 0.0

    async def _get_past(self, dialog: Dialog, remedy: Remedy) -> None:
        try:
            async with self._person.stands_back(for_a_dialog=True):
                await self._apply(dialog, remedy)
        finally:
            self._answering = False

    async def _apply(self, dialog: Dialog, remedy: Remedy) -> None:
        if warning := dialogs.warning(dialog):
            self._frontend.warn(warning)
        match remedy:
            case Remedy.DISMISS:
                await self._dismiss(dialog)
            case Remedy.ACKNOWLEDGE:
                self._permissions.auto_mode_failed = True
                await self._program.keyboard.acknowledge(dialog)
            case Remedy.REFUSE | Remedy.GIVE_UP:
                raise self._program.keyboard.error(_THEIRS_TO_ANSWER)
            case Remedy.DENY:
                self._permissions.deny_at_dialog()
                await self._press(dialog, Role.DENY, _NOBODY_TO_ASK)
            case Remedy.CONTINUE if self._program.would_start_otherwise(dialog):
                await self._restart()
            case Remedy.CONTINUE:
                self._frontend.warn(dialog.text)
                await self._press(dialog, Role.CONTINUE, "")
            case Remedy.RESTART if self._program.would_start_otherwise(dialog):
                await self._restart()
            case Remedy.RESTART:
                raise self._program.keyboard.error(_STUCK)

    async def _press(self, dialog: Dialog, role: Role, text: str) -> None:
        option = dialog.option(role)
        assert option
        await self._program.keyboard.choose(dialog, option, text, text_is_optional=True)
