"""Everything that presses a key. Each press waits until the screen is one that we recognise."""

from __future__ import annotations

import os
from collections.abc import Callable

from pty_claude._claude import keys, screen
from pty_claude._claude.prompt import Image, Prompt, one_line
from pty_claude._codec import utf8
from pty_claude._engine.launch import Launch
from pty_claude._errors import ClaudeError, UsageError
from pty_claude._events import Dialog, Option
from pty_claude._system.conditions import Conditions
from pty_claude._system.terminal import Terminal

_REACTION_S = 20.0
_MODES_IN_CYCLE = 5


class Keyboard:
    def __init__(self, terminal: Terminal, launch: Launch, conditions: Conditions) -> None:
        self.terminal = terminal
        self._launch, self._conditions = launch, conditions
        self._images = 0
        self.touched = False  # a person has typed, so the cursor's place no longer tells whether the box is empty

    @property
    def _view(self) -> tuple[screen.Rows, int]:
        return self.terminal.display.rows, self.terminal.display.cursor[1]

    @property
    def box_shown(self) -> bool:
        return screen.box(*self._view) is not None

    @property
    def box_is_empty(self) -> bool:
        return screen.box_is_empty(self.terminal.display.rows, *self.terminal.display.cursor)

    @property
    def dialog(self) -> Dialog | None:
        return screen.dialog(*self._view)

    @property
    def mode(self) -> str | None:
        return screen.permission_mode(*self._view)

    def error(self, what: str) -> ClaudeError:
        return ClaudeError(f"{what}. Claude Code's screen:\n{self.terminal.display.text or '(blank)'}")

    async def _expect(self, what: str, holds: Callable[[], object]) -> None:
        if not await self._conditions.within(_REACTION_S, holds):
            raise self.error(f"timed out waiting for {what}")

    def _press(self, *actions: str) -> None:
        self.terminal.press(keys.bound_to(self._launch.config.keybindings, *actions))

    async def submit(self, prompt: Prompt, restored: bool, in_one_write: bool) -> None:
        """`restored` says that the hooks module will put back whatever the box changes."""
        types = prompt.typable and self._launch.plan.types and not self.touched
        if not self.box_is_empty:  # an interrupted prompt comes back to it
            self.terminal.press(keys.CTRL_C)
            await self._expect("the input box to clear", lambda: self.box_is_empty)
        if types and in_one_write:
            self.terminal.press(prompt.text.encode() + keys.SEPARATE_ENTER)
            return
        if types:
            self.terminal.press(prompt.text.encode())
        else:
            markers = [await self._attach(image) for image in prompt.images]
            # The space keeps a closing backslash or an open completion from taking the Enter. It is trimmed.
            text = " ".join([prompt.carried(restored), *markers]) + " "
            waiting = self._launch.folder.write("prompt", utf8(text))
            before = self.terminal.display.cursor if markers and prompt.text.strip() else None
            self._press("chat:externalEditor")
            await self._expect(
                "the editor to run", lambda: not os.path.exists(waiting) and self.terminal.child.reads_keys
            )
            await self._expect("the editor to return", lambda: self.terminal.display.cursor != before)
        await self._expect("the prompt to reach the input box", lambda: self.box_shown and not self.box_is_empty)
        self._press("chat:submit", "chat:queueSubmit")
        self.touched = False
        await self._expect(
            "the prompt to leave the input box", lambda: self._left_the_box or screen.wants_second_enter(*self._view)
        )
        if not self._left_the_box:
            self._press("chat:submit", "chat:queueSubmit")

    @property
    def _left_the_box(self) -> bool:
        return self.box_is_empty or self.dialog is not None

    async def _attach(self, image: Image) -> str:
        """Pasting an image's path attaches it, and puts a marker in the box that must stay in the text."""
        self._images += 1
        path = self._launch.folder.write(f"image-{self._images}.{image.ending}", image.data)
        before = screen.image_markers(*self._view)
        self.terminal.press(keys.paste(path))
        await self._expect(
            "Claude Code to attach an image", lambda: len(screen.image_markers(*self._view)) > len(before)
        )
        return screen.image_markers(*self._view)[-1]

    def cancel(self) -> None:
        if self.dialog:
            self.terminal.press(keys.ESCAPE)
        elif self._launch.config.vim:  # there, Esc leaves insert mode
            self.terminal.press(keys.CTRL_C)
        else:
            self._press("chat:cancel")

    async def choose(self, menu: Dialog, option: Option, text: str = "", text_is_optional: bool = False) -> None:
        """Walk to the option and press Enter. Digits are no use: some menus have none, and some act on them at once."""
        target = menu.options.index(option)

        def selected() -> int | None:
            shown = self.dialog
            return shown.selected if shown and shown.text == menu.text else None

        async def press_and_see(pressed: bytes, what: str, reacted: Callable[[], object]) -> None:
            if selected() is None:
                raise self.error("the dialog went away before it was answered")
            self.terminal.press(pressed)
            await self._expect(what, reacted)

        while (at := selected()) != target:
            arrow = keys.DOWN if at is not None and at < target else keys.UP
            await press_and_see(arrow, "the selection to move", lambda: selected() not in (at, None))
        text, takes_text = one_line(text), screen.takes_text(self.dialog or menu)
        if text and not (takes_text or text_is_optional):
            raise UsageError(f"option {option.number} ({option.label}) takes no text")
        if not text and screen.needs_text(option):
            raise UsageError(f"option {option.number} ({option.label}) needs text")
        if text and takes_text:
            if screen.takes_amendment(self.dialog or menu):
                await press_and_see(
                    keys.TAB, "a text field", lambda: (shown := self.dialog) and not screen.takes_amendment(shown)
                )
            empty = self.dialog
            await press_and_see(keys.paste(text), "the text to show", lambda: self.dialog != empty)
        answered = self.dialog
        self.terminal.press(keys.ENTER)

        def taken() -> bool:
            shown = self.dialog  # long text wraps, and then the cursor's row is no option
            return shown != answered or (self.box_shown if shown is None else shown.selected != target)

        await self._expect("the dialog to take the answer", taken)

    async def set_mode(self, mode: str) -> None:
        start = self.mode
        for _ in range(_MODES_IN_CYCLE):
            current = self.mode
            if current == mode:
                return
            self._press("chat:cycleMode")
            await self._expect("the permission mode to change", lambda was=current: self.mode not in (was, None))  # type: ignore[misc]
            if self.mode == start:
                break
        if self.mode != mode:
            raise UsageError(f"this session cannot switch to the permission mode {mode}")
