"""Put a person's draft aside while the input box is needed for something else, and put it back.

Claude Code's stash keeps a draft whole, with its pasted text and images, but it holds only one. Where the
person has used it, or it has no key, our editor takes the draft's text out.
"""

from dataclasses import dataclass

from pty_claude._claude.screen import keys
from pty_claude._engine.core.scheduler import within
from pty_claude._engine.core.waits import Patience, ScreenError
from pty_claude._engine.driver.keyboard import await_effect
from pty_claude._engine.driver.program import Program
from pty_claude._errors import ClaudeError

_TRIES = 3


@dataclass
class _Aside:
    is_stashed: bool = False  # by us
    stash_is_theirs: bool = False
    in_shell_mode: bool = False
    text: bytes = b""
    rows: tuple[str, ...] = ()  # as the box showed it
    cursor: tuple[int, int] | None = None


class Draft:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._aside = _Aside()

    @property
    def is_aside(self) -> bool:
        return self._aside != _Aside()

    @property
    def exists(self) -> bool:
        keyboard = self._program.keyboard
        is_in_the_box = keyboard.may_hold_a_draft and not keyboard.box_is_bare
        return keyboard.was_shared and (self.is_aside or keyboard.stash_is_full or is_in_the_box)

    async def put_aside(self) -> None:
        """Leave the box empty and out of shell mode, if it has the keys."""
        keyboard, aside = self._program.keyboard, self._aside
        if not (keyboard.was_shared and keyboard.box_shown):
            return
        aside.stash_is_theirs |= keyboard.stash_is_full and not aside.is_stashed
        if keyboard.may_hold_a_draft and not keyboard.box_is_bare:
            aside.rows, aside.cursor = keyboard.box_rows, keyboard.place_in_box
            if not keyboard.stash_is_full and await self._stash():
                aside.is_stashed = True
            elif keyboard.box_shown:
                await self._take_the_text()
        if keyboard.in_shell_mode:
            keyboard.press(keys.BACKSPACE)  # Esc would cancel a running turn
            await await_effect("the input box to leave shell mode", lambda: not keyboard.in_shell_mode)
            aside.in_shell_mode = True
        keyboard.may_hold_a_draft = False

    def keep(self, text: bytes) -> None:
        """What a late key has put into the box after `put_aside`."""
        self._aside.text += text

    async def _stash(self) -> bool:
        keyboard = self._program.keyboard
        before = keyboard.box_rows
        try:
            keyboard.press_for("chat:stash")
        except ClaudeError:  # it has no key
            return False

        def has_gone() -> bool:
            return (keyboard.box_is_empty and keyboard.box_rows != before) or keyboard.dialog is not None

        return await within(Patience.DRAFT_KEY_EFFECT, has_gone)

    async def _take_the_text(self) -> None:
        keyboard = self._program.keyboard
        if keyboard.has_editor:
            self._aside.text += await keyboard.replace_text(b"")
            await await_effect("the input box to clear", lambda: keyboard.box_is_empty or keyboard.dialog)
        elif not keyboard.box_is_empty:
            raise ScreenError("a person's draft is in the input box, and neither the stash nor our editor can take it")

    async def put_back(self) -> None:
        """Call it while the box has the keys. If something takes them meanwhile, the rest stays aside."""
        keyboard, aside = self._program.keyboard, self._aside
        if not self.is_aside:
            return
        keyboard.may_hold_a_draft = True
        if aside.is_stashed:
            await self._unstash()
        elif aside.stash_is_theirs and not keyboard.stash_is_full and not keyboard.box_is_bare:
            await self._stash()
        if not keyboard.box_shown:
            return
        aside.is_stashed = aside.stash_is_theirs = False
        if aside.in_shell_mode and keyboard.box_is_empty:
            keyboard.press(b"!")
            await within(Patience.DRAFT_KEY_EFFECT, lambda: keyboard.in_shell_mode)
        aside.in_shell_mode = False
        if aside.text:
            aside.text = (b"" if keyboard.box_is_bare else await keyboard.replace_text(b"")) + aside.text
            await keyboard.replace_text(aside.text)
            aside.text = b""
            await within(Patience.DRAFT_KEY_EFFECT, lambda: keyboard.box_shown and not keyboard.box_is_bare)
        cursor, rows, self._aside = aside.cursor, aside.rows, _Aside()
        if cursor and keyboard.box_rows == rows:
            await self._move_to(cursor)

    async def _move_to(self, wanted: tuple[int, int]) -> None:
        """A draft can come back with the cursor at its end. One key can pass a whole marker, so each is watched."""
        keyboard, visited = self._program.keyboard, set()
        while (place := keyboard.place_in_box) and place != wanted and place not in visited and place[0] >= wanted[0]:
            visited.add(place)
            keyboard.press(keys.UP if place[0] > wanted[0] else keys.LEFT if place > wanted else keys.RIGHT)
            await within(Patience.DRAFT_KEY_EFFECT, lambda: keyboard.place_in_box not in (None, place))

    async def _unstash(self) -> None:
        """The key swaps, so one press too many, beside Claude Code's own doing, is undone by the next."""
        keyboard = self._program.keyboard

        def is_pointless() -> bool:
            """The draft is back, or the key would put something else in its place in the stash."""
            is_wanted = keyboard.box_is_empty and (keyboard.box_is_bare or keyboard.stash_is_full)
            return not is_wanted if keyboard.box_shown else keyboard.dialog is not None

        for _ in range(_TRIES):  # Claude Code itself empties its stash into the box when a prompt is sent
            if await within(Patience.STASH_RETURN, is_pointless):
                return
            if keyboard.box_shown:
                keyboard.press_for("chat:stash")
                await within(Patience.DRAFT_KEY_EFFECT, is_pointless)
