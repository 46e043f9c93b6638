"""Show a dialog to the front end, press the keys for its answer, or get past it, as the `DialogPolicy` says."""

import contextlib
from collections.abc import AsyncIterator

from pty_claude._claude.records.status import Activity
from pty_claude._claude.screen import dialogs
from pty_claude._claude.screen.dialogs import Remedy
from pty_claude._dialog import Dialog, DialogKind, Role, TextField
from pty_claude._engine.core.commands import Choose
from pty_claude._engine.core.context import Context, Part, Phase
from pty_claude._engine.core.gate.gate import Gate
from pty_claude._engine.core.inbox.dialog_policy import DialogPolicy, Verdict
from pty_claude._engine.core.inbox.keyboard import Keyboard, Owner
from pty_claude._engine.core.outputs import Keys, Lookups
from pty_claude._engine.core.waits import Limit, Patience, ScreenError
from pty_claude._errors import ConflictError
from pty_claude._events import DialogChanged
from pty_claude._values import Turn

_NOBODY_TO_ASK = "Permission was not granted, and nobody is here to ask. Go on without it."
_STUCK = "Claude Code shows a dialog that pty-claude cannot get past without saving an answer"
_THEIRS_TO_ANSWER = "Claude Code asks for a consent that only you can give. Run `claude` and answer it"
_DISMISSALS = 5  # of a dialog that stays


class Dialogs(Part):
    """Deals with whatever stands in the place of the input box."""

    def __init__(self, context: Context, gate: Gate, keyboard: Keyboard) -> None:
        super().__init__(context)
        self._permissions, self._limits, self._keyboard = gate.permissions, gate.limits, keyboard
        self._answers = 0  # that are under way
        self._menu_due_until = 0.0
        self._dismissals = 0
        self.begin_process()

    def begin_process(self) -> None:
        call = self.context.call
        self._policy = DialogPolicy(call.attended, call.skip_startup_dialogs, self.context.plan.hooks)

    @property
    def block_the_box(self) -> bool:
        """A prompt's digits would choose in a menu that came up under them."""
        return bool(self._answers) or self.context.now < self._menu_due_until

    def turn_started(self) -> None:
        self._policy.end_startup()

    def turn_ended(self, turn: Turn) -> None:
        self._show(None)
        if turn.usage_limit:
            self._menu_due_until = self.context.now + Patience.LIMIT_MENU.seconds

    def watch(self, has_work: bool, prompt_waits: bool) -> None:
        """Without `has_work`, a screen that we do not know is in nobody's way, and may stay."""
        context, activity = self.context, self.turns.activity
        screen, dialog, attached = context.screen, context.screen.dialog, context.screen.person.is_attached
        if screen.is_stale:
            return
        if screen.person.has_panel:  # a dialog that it covers is still pending
            self._policy.look(None, True, context.now)
            if activity is not Activity.WAITING:
                self._show(None)
            return
        is_strange = activity is Activity.WAITING or not (screen.box_shown or activity is Activity.BUSY)
        sight = dialog or (screen.letters if is_strange and not attached else None)
        is_excused = bool(self._answers) or self._permissions.are_pending
        is_about_a_call = dialog is not None and (bool(self.turns.current) or dialog.kind is DialogKind.PERMISSION)
        awaits_hook = is_about_a_call and not self._permissions.at_dialog  # on busy cores the screen is ahead of it
        is_request = dialog is not None and (dialog.kind is DialogKind.PERMISSION or not awaits_hook)
        is_for_a_person = context.call.waits_for_input and is_about_a_call and is_request
        verdict = self._policy.look(
            sight,
            is_excused,
            context.now,
            attached,
            awaits_hook,
            prompt_waits,
            is_for_a_person,
            bool(self._permissions.at_dialog),
        )
        if screen.will_resume_by_itself and activity.is_idle and not (attached or self._answers):
            context.start(self._cancel_resuming())
        if verdict is Verdict.FAIL and has_work:
            raise Limit.END_OF_UNKNOWN_SCREEN.error()
        if verdict is Verdict.SHOW:
            self._show(dialog)
        elif dialog != context.dialog:
            self._show(None)
        if dialog and isinstance(verdict, Remedy):
            context.start(self._get_past(dialog, verdict))

    def _show(self, dialog: Dialog | None) -> None:
        if dialog != self.context.dialog:
            self.context.dialog = dialog
            self.context.emit(DialogChanged(dialog, self._permissions.at_dialog if dialog else None))

    @contextlib.asynccontextmanager
    async def _answering(self) -> AsyncIterator[None]:
        self._answers += 1
        try:
            async with self._keyboard.taken_by(Owner.DIALOG):
                yield
        finally:
            self._answers -= 1

    async def choose(self, choice: Choose) -> None:
        dialog = self.context.dialog
        request = self._permissions.at_dialog if dialog and dialog.kind is DialogKind.PERMISSION else None
        async with self._answering():
            if not dialog or self.context.dialog is not dialog:
                raise ConflictError("that dialog has just been answered at the screen")
            await self._press(dialog, choice)
        self._permissions.note_answer_at_dialog(request)
        self._show(None)

    async def _cancel_resuming(self) -> None:
        async with self._answering():
            if self.context.screen.will_resume_by_itself:
                await self.context.do(Keys.cancel_resuming)
        self._menu_due_until = 0.0

    async def _get_past(self, dialog: Dialog, remedy: Remedy) -> None:
        async with self._answering():
            if self.context.screen.dialog == dialog:  # an interrupt that had the keyboard may have closed it
                await self._apply(dialog, remedy)

    async def _apply(self, dialog: Dialog, remedy: Remedy) -> None:
        context = self.context
        if warning := dialogs.warning(dialog):
            context.warn(warning)
        if remedy in (Remedy.CONTINUE, Remedy.RESTART) and await context.do(Lookups.replan, dialog, []):
            context.phase = Phase.OBSTRUCTED
            return
        match remedy:
            case Remedy.DISMISS:  # an MCP server may ask the same thing again, so one that stays is no failure at first
                self._dismissals = 0 if await context.do(Keys.dismiss, dialog) else self._dismissals + 1
                if self._dismissals >= _DISMISSALS:
                    raise ScreenError(_STUCK)
                if dialog.kind is DialogKind.USAGE_LIMIT:
                    self._menu_due_until = 0.0
            case Remedy.ACKNOWLEDGE:
                self._permissions.auto_mode_failed = True
                await context.do(Keys.acknowledge, dialog)
            case Remedy.DENY:
                self._permissions.note_denial_at_dialog()
                await self._press(dialog, _choice(dialog, Role.DENY, _NOBODY_TO_ASK))
            case Remedy.CONTINUE:
                context.warn(dialog.text)
                await self._press(dialog, _choice(dialog, Role.CONTINUE, ""))
            case _:
                raise ScreenError(_STUCK if remedy is Remedy.RESTART else _THEIRS_TO_ANSWER)

    async def _press(self, dialog: Dialog, choice: Choose) -> None:
        """A No with words lets the turn go on. Where the dialog takes none, it is for us to ask that of the model."""
        option, text, is_optional = choice.option, choice.text, choice.text_is_optional
        if option.role is Role.DENY and option.field is TextField.NONE and text and is_optional:
            self.turns.note_wordless_no()
            self._limits.before_wordless_no()
        await self.context.do(Keys.choose, dialog, option, text, is_optional)


def _choice(dialog: Dialog, role: Role, text: str) -> Choose:
    option = dialog.option(role)
    assert option
    return Choose(option, text, text_is_optional=True)
