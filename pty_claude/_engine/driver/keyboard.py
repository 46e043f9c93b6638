"""The input box: what it shows, and how a prompt gets into it."""

import itertools
import math
import os
from collections.abc import Callable
from pathlib import Path

from pty_claude._claude.cli.prompt import DOCUMENTS, UNUSABLE_IMAGE, Image, Prompt
from pty_claude._claude.launch.launch import Launch
from pty_claude._claude.screen import keys, screen
from pty_claude._codec import utf8
from pty_claude._dialog import Dialog
from pty_claude._engine.core.scheduler import Condition, expect, sleep, within
from pty_claude._engine.core.waits import Delay, Limit, Patience, ScreenError
from pty_claude._errors import ClaudeError
from pty_claude._system.clock import awake
from pty_claude._system.terminal.terminal import Terminal

_FILLER = "."  # no dialog acts on it


class DialogCameUpError(ScreenError):
    """A dialog has taken the keys, and only another script can answer it."""


async def await_effect(what: str, holds: Condition) -> None:
    await expect(Limit.KEY_EFFECT, holds, what)


class Keyboard:
    """Of one Claude Code process."""

    def __init__(self, launch: Launch, terminal: Terminal, skips_bindings: Callable[[], bool]) -> None:
        """`skips_bindings` says that Claude Code has set its keys up without the user's file."""
        self._terminal, self._skips_bindings = terminal, skips_bindings
        self._config, self._folder, self._announce = launch.config, launch.folder, launch.aftercare.note_prompt
        self.has_editor = launch.plan.has_editor
        self._images = 0
        self._has_filler = False
        self._cleared_at = -math.inf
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

    async def _await_in_box(self, what: str, holds: Condition) -> None:
        while not holds():
            await await_effect(what, lambda: holds() or self.dialog)
            if not await within(Delay.STEADY_DIALOG, lambda: holds() or not self.dialog):
                raise DialogCameUpError(f"a dialog came up while we waited for {what}")

    def _keys_for(self, *actions: str) -> bytes:
        theirs = self._config.keybindings
        return keys.bound_to([] if theirs and self._skips_bindings() else theirs, *actions)

    def press(self, pressed: bytes) -> None:
        self._terminal.press(pressed)

    def press_for(self, *actions: str) -> None:
        self.press(self._keys_for(*actions))

    async def submit(self, prompt: Prompt, awaits_echo: bool, rescue: Callable[[bytes], None] | None = None) -> None:
        """`awaits_echo` holds Enter back until the text shows, by when Claude Code has run what was due before it.

        With `rescue` it goes through the editor, which replaces whatever a person's late key has put into the box.
        `rescue` gets that.
        """
        types = prompt.typable and self._config.takes_typing and not rescue
        self._folder.restore()
        prompt.lay_out(self._save_pdf)
        self._announce(prompt)
        await self._await_in_box("the input box", lambda: self.box_shown)
        if not self.box_is_empty:  # an interrupted or blocked prompt comes back to it
            await self._clear_box()
        if types and not (awaits_echo or self.was_shared):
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
            await self._await_in_box("the editor to return", lambda: self.box_rows != before)
        await self._await_in_box("the prompt to reach the input box", lambda: self._in_the_box)
        await self._send()

    async def _send(self) -> None:
        if self.in_shell_mode:
            raise ScreenError("the input box is in shell mode, so the prompt was not sent")
        had_stash = self.stash_is_full

        def has_left() -> bool:
            """What was stashed takes the prompt's place at once."""
            is_replaced = had_stash and self.box_shown and not self.stash_is_full
            return self.box_is_empty or is_replaced or self.dialog is not None

        def has_reacted() -> bool:
            return has_left() or screen.wants_second_enter(*self._view)

        self.press_for("chat:submit", "chat:queueSubmit")
        if not await within(Patience.ENTER_EFFECT, has_reacted):
            await self._enter_again_if_lost(has_reacted)
        await await_effect("the prompt to leave the input box", has_reacted)
        if not has_left():
            self.press_for("chat:submit", "chat:queueSubmit")
            if self.was_shared:  # their keys come next
                await await_effect("the prompt to leave the input box", has_left)

    async def _enter_again_if_lost(self, has_reacted: Condition) -> None:
        """Just after its start, a busy Claude Code can drop the Enter that follows a slash command.

        A space proves that Enter was lost and is not merely unread, if it shows after the same text. It is trimmed.
        """
        rows, place = self.box_rows, self.place_in_box
        if self.was_shared or not place:
            return
        self.press(b" ")
        await await_effect("the prompt to leave the input box", lambda: has_reacted() or self.place_in_box != place)
        if not has_reacted() and self.box_shown and self.box_rows[: len(rows)] == rows:
            self.press_for("chat:submit", "chat:queueSubmit")

    async def replace_text(self, text: bytes) -> bytes:
        """Through our editor. Gives what was in the box, if a person may have typed it."""
        editing = self._keys_for("chat:externalEditor")
        replaced = self._folder.write("replaced", b"") if self.was_shared else None
        waiting = self._folder.write("prompt", text)
        self.press(editing)
        try:
            await self._await_in_box(
                "the editor to run", lambda: not os.path.exists(waiting) and self._terminal.child.reads_keys
            )
        except ClaudeError:
            Path(waiting).unlink(missing_ok=True)  # or a person's own editor key would get it
            raise
        return Path(replaced).read_bytes() if replaced else b""

    def _save_pdf(self, data: bytes) -> str:
        return os.path.realpath(self._folder.write(f"{DOCUMENTS}/{os.urandom(4).hex()}.pdf", data))

    async def _clear_box(self) -> None:
        await sleep(Delay.DOUBLE_PRESS, plus=self._cleared_at - awake())
        await self._await_in_box("the input box", lambda: self.box_shown)
        self.press(keys.CTRL_C)
        await self._await_in_box("the input box to clear", lambda: self.box_is_empty)
        self._cleared_at = awake()

    @property
    def _in_the_box(self) -> bool:
        return self.box_shown and not self.box_is_empty

    async def _attach_images(self, prompt: Prompt) -> list[str]:
        """Gives their markers. The prompt gets a note for each that Claude Code cannot read."""
        markers = [await self._attach(image) for image in prompt.images]
        if unusable := markers.count(None):
            prompt.text = "\n".join(filter(None, [prompt.text, *itertools.repeat(UNUSABLE_IMAGE, unusable)]))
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

        await expect(Limit.IMAGE, lambda: new_markers() or is_text())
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
        self.press_cancel_key()

    @property
    def _takes_commands(self) -> bool:
        """A person has left vim's insert mode."""
        return self.was_shared and self._config.vim and not screen.is_inserting(*self._view)

    def press_cancel_key(self) -> None:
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
            await within(Patience.FILLER_GONE, lambda: self.box_rows != before)
        self._has_filler = False
