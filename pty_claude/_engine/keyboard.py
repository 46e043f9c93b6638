"""Everything that presses a key. Each press waits until the screen is one that we recognise."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path

from pty_claude._claude.capabilities import Capabilities
from pty_claude._claude.cli.prompt import DOCUMENTS, UNUSABLE_IMAGE, Image, Prompt, one_line
from pty_claude._claude.log.debug_log import DebugLog
from pty_claude._claude.screen import keys, screen
from pty_claude._claude.setup.config import Config
from pty_claude._codec import utf8
from pty_claude._dialog import Dialog, Option, TextField
from pty_claude._errors import ClaudeError, UsageError
from pty_claude._system.clock import awake
from pty_claude._system.conditions import Conditions
from pty_claude._system.files.run_folder import RunFolder
from pty_claude._system.terminal.terminal import Terminal

_REACTION_S = 20.0
_SHRINKING_S = 300.0  # Claude Code works for many seconds on a large PNG, and longer on busy cores
_CLOSING_S = 4.0
_MODES_IN_CYCLE = 5
_FILLER = "."  # no dialog acts on it
_DOUBLE_PRESS_S = 1.0  # a second Ctrl+C within 0.8 s ends Claude Code
_NEVER_STILL_S = 2.0


class Keyboard:
    def __init__(
        self,
        terminal: Terminal,
        config: Config,
        log: DebugLog,
        folder: RunFolder,
        capabilities: Capabilities,
        conditions: Conditions,
        announce: Callable[[Prompt], None],
    ) -> None:
        """`announce` is told of each prompt before its first key."""
        self._announce = announce
        self._terminal, self._config, self._log, self._folder = terminal, config, log, folder
        self._capabilities, self._conditions = capabilities, conditions
        self._images = 0
        self._has_filler = False
        self._may_clear_at = 0.0
        self.was_shared = False  # with a person, at any time
        self.may_hold_a_draft = False  # so the cursor's place no longer tells whether the box is empty

    @property
    def _view(self) -> tuple[screen.Rows, int]:
        return self._terminal.display.rows, self._terminal.display.cursor[1]

    @property
    def box_shown(self) -> bool:
        return screen.box(*self._view) is not None

    @property
    def box_is_empty(self) -> bool:
        return screen.box_is_empty(self._terminal.display.rows, *self._terminal.display.cursor)

    @property
    def box_is_bare(self) -> bool:
        return screen.box_is_bare(self._terminal.display.rows, *self._terminal.display.cursor)

    @property
    def box_rows(self) -> tuple[str, ...]:
        return screen.box_rows(*self._view)

    @property
    def place_in_box(self) -> tuple[int, int] | None:
        """The cursor's row and column."""
        found, (x, y) = screen.box(*self._view), self._terminal.display.cursor
        return (y - found[0], x) if found else None

    @property
    def in_shell_mode(self) -> bool:
        return screen.in_shell_mode(*self._view)

    @property
    def stash_is_full(self) -> bool:
        return screen.stash_is_full(*self._view)

    @property
    def spinner_shown(self) -> bool:
        return screen.shows_spinner(*self._view)

    @property
    def dialog(self) -> Dialog | None:
        return screen.dialog(*self._view)

    @property
    def mode(self) -> str | None:
        return screen.permission_mode(*self._view)

    @property
    def will_resume_by_itself(self) -> bool:
        return screen.will_resume_by_itself(*self._view)

    def error(self, what: str) -> ClaudeError:
        return ClaudeError(f"{what}. Claude Code's screen:\n{self._terminal.display.text or '(blank)'}")

    async def expect(self, what: str, holds: Callable[[], object]) -> None:
        if not await self._conditions.within(_REACTION_S, holds):
            raise self.error(f"timed out waiting for {what}")

    def _keys_for(self, *actions: str) -> bytes:
        theirs = self._config.keybindings
        return keys.bound_to([] if theirs and self._log.skips_key_bindings else theirs, *actions)

    def press(self, pressed: bytes) -> None:
        self._terminal.press(pressed)

    def press_for(self, *actions: str) -> None:
        self.press(self._keys_for(*actions))

    def can_type(self, prompt: Prompt) -> bool:
        """Any other goes through the editor."""
        return prompt.typable and self._config.takes_typing

    async def submit(self, prompt: Prompt, await_echo: bool, rescue: Callable[[bytes], None] | None = None) -> None:
        """`await_echo` holds Enter back until the text shows, by when Claude Code has run what was due before it.

        With `rescue` it goes through the editor, which replaces whatever a person's late key has put into the box.
        `rescue` gets that.
        """
        types = self.can_type(prompt) and not rescue
        self._folder.restore()
        prompt.lay_out(self._save_pdf)
        self._announce(prompt)
        await self.expect("the input box", lambda: self.box_shown)
        if not self.box_is_empty:  # an interrupted or blocked prompt comes back to it
            await self._clear_box()
        if types and not (await_echo or self.was_shared):
            self.press(prompt.text.encode() + keys.SEPARATE_ENTER)
            return
        if types:
            self.press(prompt.text.encode())
        else:
            markers = await self._attach_images(prompt)
            # The space keeps a closing backslash or an open completion from taking the Enter. It is trimmed.
            text = " ".join([prompt.carried(), *markers]) + " "
            before = self.box_rows if prompt.images and prompt.text.strip() else None
            replaced = await self.replace_text(utf8(text))
            if rescue and not prompt.images:
                rescue(replaced)
            await self.expect("the editor to return", lambda: self.box_rows != before)
        await self.expect("the prompt to reach the input box", lambda: self._in_the_box)
        await self._send()

    async def _send(self) -> None:
        if self.in_shell_mode:
            raise self.error("the input box is in shell mode, so the prompt was not sent")
        had_stash = self.stash_is_full

        def has_left() -> bool:
            """What was stashed takes the prompt's place at once."""
            is_replaced = had_stash and self.box_shown and not self.stash_is_full
            return self.box_is_empty or is_replaced or self.dialog is not None

        self.press_for("chat:submit", "chat:queueSubmit")
        await self.expect(
            "the prompt to leave the input box", lambda: has_left() or screen.wants_second_enter(*self._view)
        )
        if not has_left():
            self.press_for("chat:submit", "chat:queueSubmit")
            if self.was_shared:  # their keys come next
                await self.expect("the prompt to leave the input box", has_left)

    async def replace_text(self, text: bytes) -> bytes:
        """Through our editor. Gives what was in the box, if a person may have typed it."""
        editing = self._keys_for("chat:externalEditor")
        replaced = self._folder.write("replaced", b"") if self.was_shared else None
        waiting = self._folder.write("prompt", text)
        self.press(editing)
        try:
            await self.expect(
                "the editor to run", lambda: not os.path.exists(waiting) and self._terminal.child.reads_keys
            )
        except ClaudeError:
            Path(waiting).unlink(missing_ok=True)  # or a person's own editor key would get it
            raise
        return Path(replaced).read_bytes() if replaced else b""

    def _save_pdf(self, data: bytes) -> str:
        return os.path.realpath(self._folder.write(f"{DOCUMENTS}/{os.urandom(4).hex()}.pdf", data))

    async def _clear_box(self) -> None:
        await self._conditions.until(lambda: awake() >= self._may_clear_at)
        await self.expect("the input box", lambda: self.box_shown)
        self.press(keys.CTRL_C)
        await self.expect("the input box to clear", lambda: self.box_is_empty)
        self._may_clear_at = awake() + _DOUBLE_PRESS_S

    @property
    def _in_the_box(self) -> bool:
        return self.box_shown and not self.box_is_empty

    async def _attach_images(self, prompt: Prompt) -> list[str]:
        """Gives their markers. The prompt gets a note for each that Claude Code cannot read."""
        markers = [await self._attach(image) for image in prompt.images]
        if unusable := markers.count(None):
            prompt.text = "\n".join(filter(None, [prompt.text, *[UNUSABLE_IMAGE] * unusable]))
            self._announce(prompt)
        return list(filter(None, markers))

    async def _attach(self, image: Image) -> str | None:
        """Pasting an image's path attaches it, and puts a marker in the box that must stay in the text.

        The path of one that cannot be read stays as text.
        """
        self._images += 1
        path = self._folder.write(f"image-{self._images}.{image.ending}", image.data)
        before = screen.image_markers(*self._view)
        self.press(keys.paste(path))

        def new_markers() -> list[str]:
            return [marker for marker in screen.image_markers(*self._view) if marker not in before]

        def is_text() -> bool:
            return os.path.basename(path) in "".join(row.strip() for row in self.box_rows)

        if not await self._conditions.within(_SHRINKING_S, lambda: new_markers() or is_text()):
            raise self.error("timed out waiting for Claude Code to attach an image")
        return next(reversed(new_markers()), None)

    def pass_on(self, pressed: bytes) -> None:
        """The keys of a person who is attached."""
        self.may_hold_a_draft = self.was_shared = True
        self.press(pressed)

    def cancel(self) -> None:
        if self.dialog:
            self.press(keys.ESCAPE)
            return
        if self.box_is_empty and not self._has_filler:
            # Into an empty box, Claude Code takes back a prompt that has no reply yet, and the model never sees it.
            self.press(keys.paste(_FILLER) if self._takes_commands else _FILLER.encode())
            self._has_filler = True
        self._press_cancel()

    @property
    def _takes_commands(self) -> bool:
        """A person has left vim's insert mode."""
        return self.was_shared and self._config.vim and not screen.is_inserting(*self._view)

    def _press_cancel(self) -> None:
        try:
            bound = self._keys_for("chat:cancel")
        except ClaudeError:
            bound = keys.CTRL_C  # which cannot be unbound
        self.press(keys.CTRL_C if self._config.vim else bound)  # in vim mode, Esc leaves insert mode

    async def tidy(self) -> None:
        """Take out of the input box what `cancel` has put there."""
        if self._has_filler and self.box_shown and not self.box_is_bare:
            before = self.box_rows
            self.press(keys.LEFT + b"x" if self._takes_commands else keys.BACKSPACE)
            await self._conditions.pause(_NEVER_STILL_S, lambda: self.box_rows != before)
        self._has_filler = False

    async def choose(self, menu: Dialog, option: Option, text: str = "", text_is_optional: bool = False) -> None:
        """Walk to the option and press Enter. Digits are no use: some menus have none, and some act on them at once."""
        text, target = one_line(text), menu.options.index(option)
        if text and option.field is TextField.NONE:
            if not text_is_optional:
                raise UsageError(f"option {option.number} ({option.label}) takes no text")
            text = ""
        if not text and option.field is TextField.REQUIRED:
            raise UsageError(f"option {option.number} ({option.label}) needs text")
        while (at := (await self._still_showing(menu)).selected) != target:
            await self._press_in(menu, keys.DOWN if at < target else keys.UP, "the selection to move")
        if text and option.field is TextField.AFTER_TAB:
            await self._press_in(menu, keys.TAB, "a text field")
        if text:
            await self._press_in(menu, keys.paste(text), "the text to show")
        if not (text and option.is_tick_box):  # text ticks it, and the dialog stays for more
            await self._press_in(menu, keys.ENTER, "the dialog to take the answer", may_close=True)

    async def dismiss(self, dialog: Dialog) -> bool:
        """Whether it went."""
        if self.dialog == dialog:
            self.press(keys.ESCAPE)
        return await self._conditions.within(_CLOSING_S, lambda: self.dialog != dialog)

    async def acknowledge(self, dialog: Dialog) -> None:
        await self._press_in(dialog, keys.ENTER, "the notice to close", may_close=True)

    async def cancel_resuming(self) -> None:
        self._press_cancel()
        await self.expect("the wait for the usage limit to be cancelled", lambda: not self.will_resume_by_itself)

    async def _still_showing(self, menu: Dialog) -> Dialog:
        """A half-painted frame shows no dialog for a moment."""
        while not ((shown := self.dialog) and shown.text == menu.text):
            await self.expect(
                "the dialog that was being answered", lambda: (now := self.dialog) and now.text == menu.text
            )
        return shown

    async def _press_in(self, menu: Dialog, pressed: bytes, what: str, may_close: bool = False) -> None:
        before = await self._still_showing(menu)

        def reacted() -> bool:
            shown = self.dialog
            return (shown, shown.selected) != (before, before.selected) if shown else may_close

        self.press(pressed)
        await self.expect(what, reacted)

    async def set_mode(self, mode: str) -> None:
        start = self.mode
        for _ in range(_MODES_IN_CYCLE):
            current = self.mode
            if current == mode:
                return
            self.press_for("chat:cycleMode")
            await self.expect("the permission mode to change", lambda was=current: self.mode not in (was, None))  # type: ignore[misc]
            if self.mode == start:
                break
        if self.mode != mode:
            raise UsageError(f"this session cannot switch to the permission mode {mode}")
