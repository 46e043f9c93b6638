"""Act on the lookout's verdicts: show a dialog to the front end, press the keys for its answer, or get past it."""

from __future__ import annotations

from collections.abc import Awaitable, Callable

from pty_claude._claude import screen
from pty_claude._claude.dialogs import Remedy
from pty_claude._claude.status import Activity
from pty_claude._dialog import Dialog, DialogKind, Option, Role
from pty_claude._engine.frontend import Frontend
from pty_claude._engine.lookout import Lookout, Verdict
from pty_claude._engine.permissions import Permissions
from pty_claude._engine.program import Program
from pty_claude._events import DialogChanged
from pty_claude._system.conditions import Conditions

_NOBODY_TO_ASK = "Permission was not granted, and nobody is here to ask. Go on without it."
_STUCK = "Claude Code shows a dialog that pty-claude cannot get past without saving an answer"


class Dialogs:
    def __init__(
        self,
        program: Program,
        lookout: Lookout,
        permissions: Permissions,
        frontend: Frontend,
        conditions: Conditions,
        restart: Callable[[], Awaitable[None]],
    ) -> None:
        """`restart` starts Claude Code anew, by the plan as it then is."""
        self._program, self._lookout, self._permissions = program, lookout, permissions
        self._frontend, self._conditions, self._restart = frontend, conditions, restart
        self._shown: Dialog | None = None
        self._answering = False

    @property
    def shown(self) -> Dialog | None:
        """The one that the front end has been told of."""
        return self._shown

    @property
    def are_being_answered(self) -> bool:
        return self._answering

    def look(self, activity: Activity, attached: bool, now: float) -> None:
        """`attached` says that a person is at the screen, and may open what they like."""
        keyboard = self._program.keyboard
        dialog = keyboard.dialog
        strange = activity is Activity.WAITING or not (keyboard.box_shown or activity is Activity.BUSY)
        unknown = screen.still_parts(self._program.terminal.display.text) if strange and not attached else None
        verdict = self._lookout.look(dialog or unknown, self._answering or self._permissions.are_pending, now)
        if verdict is Verdict.FAIL:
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
            await self._program.keyboard.choose(dialog, option, text, text_is_optional)
        finally:
            self._answering = False
        if request:
            self._permissions.answered_at_dialog(request)
        self.withdraw()

    async def _get_past(self, dialog: Dialog, remedy: Remedy) -> None:
        try:
            match remedy:
                case Remedy.DENY:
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
        finally:
            self._answering = False

    async def _press(self, dialog: Dialog, role: Role, text: str) -> None:
        option = dialog.option(role)
        assert option
        await self._program.keyboard.choose(dialog, option, text, text_is_optional=True)
