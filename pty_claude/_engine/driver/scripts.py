"""The core's `Keys`. Each script presses a key only at a screen that we recognise, and then waits for its effect."""

from pty_claude._claude.cli.prompt import Prompt, one_line
from pty_claude._claude.screen import keys
from pty_claude._dialog import Dialog, Option, TextField
from pty_claude._engine.core.scheduler import within
from pty_claude._engine.core.waits import Patience
from pty_claude._engine.driver.keyboard import DialogCameUpError, await_effect
from pty_claude._engine.driver.person import Person
from pty_claude._engine.driver.program import Program
from pty_claude._errors import PtyClaudeError, UsageError

_MODES_IN_CYCLE = 5


class KeyScripts:
    def __init__(self, program: Program, person: Person) -> None:
        self._program, self._person = program, person
        self.close_panels, self.pass_held_key = person.close_panels, person.pass_held_key
        self.put_draft_aside, self.put_draft_back = person.put_draft_aside, person.put_draft_back

    async def enter_prompt(self, prompt: Prompt, awaits_echo: bool) -> bool:
        keyboard = self._program.keyboard
        may_get_late_keys = keyboard.was_shared and keyboard.has_editor
        try:
            await keyboard.submit(prompt, awaits_echo, self._person.draft.keep if may_get_late_keys else None)
        except DialogCameUpError:
            return False
        return True

    async def press_cancel(self) -> None:
        self._program.keyboard.cancel()

    async def tidy_box(self) -> None:
        await self._program.keyboard.tidy()

    async def cancel_resuming(self) -> None:
        keyboard = self._program.keyboard
        keyboard.press_cancel_key()
        await await_effect("the wait for the usage limit to be cancelled", lambda: not keyboard.will_resume_by_itself)

    async def cycle_to_mode(self, mode: str) -> Exception | None:
        keyboard = self._program.keyboard
        await within(Patience.HINT_GONE, lambda: keyboard.mode)
        start = keyboard.mode
        try:
            for _ in range(_MODES_IN_CYCLE):
                if keyboard.mode == mode or await self._next_mode() == start:
                    break
            if keyboard.mode != mode:
                raise UsageError(f"this session cannot switch to the permission mode {mode}")
        except PtyClaudeError as error:
            if keyboard.mode != start:
                raise
            return error
        return None

    async def _next_mode(self) -> str | None:
        keyboard = self._program.keyboard
        before = keyboard.mode
        keyboard.press_for("chat:cycleMode")
        await await_effect("the permission mode to change", lambda: keyboard.mode not in (before, None))
        return keyboard.mode

    # Dialogs

    async def choose(self, dialog: Dialog, option: Option, text: str, text_is_optional: bool) -> None:
        """Walk to the option and press Enter. Digits are no use: some menus have none, and some act on them at once."""
        text, target = one_line(text), dialog.options.index(option)
        if text and option.field is TextField.NONE:
            if not text_is_optional:
                raise UsageError(f"option {option.number} ({option.label}) takes no text")
            text = ""
        if not text and option.field is TextField.REQUIRED:
            raise UsageError(f"option {option.number} ({option.label}) needs text")
        while (at := (await self._still_showing(dialog)).selected) != target:
            await self._press_in(dialog, keys.DOWN if at < target else keys.UP, "the selection to move")
        if text and option.field is TextField.AFTER_TAB:
            await self._press_in(dialog, keys.TAB, "a text field")
        if text:
            await self._press_in(dialog, keys.paste(text), "the text to show")
        if not (text and option.is_tick_box):  # text ticks it, and the dialog stays for more
            await self._press_in(dialog, keys.ENTER, "the dialog to take the answer", may_close=True)

    async def dismiss(self, dialog: Dialog) -> bool:
        keyboard = self._program.keyboard
        if keyboard.dialog == dialog:
            keyboard.press(keys.ESCAPE)
        return await within(Patience.DIALOG_GONE, lambda: keyboard.dialog != dialog)

    async def acknowledge(self, dialog: Dialog) -> None:
        await self._press_in(dialog, keys.ENTER, "the notice to close", may_close=True)

    async def _still_showing(self, dialog: Dialog) -> Dialog:
        """A half-painted frame shows no dialog for a moment."""
        keyboard = self._program.keyboard
        await await_effect(
            "the dialog that was being answered", lambda: (now := keyboard.dialog) and now.text == dialog.text
        )
        return keyboard.dialog or dialog

    async def _press_in(self, dialog: Dialog, pressed: bytes, what: str, may_close: bool = False) -> None:
        keyboard, before = self._program.keyboard, await self._still_showing(dialog)

        def has_reacted() -> bool:
            shown = keyboard.dialog
            return (shown, shown.selected) != (before, before.selected) if shown else may_close

        keyboard.press(pressed)
        await await_effect(what, has_reacted)
