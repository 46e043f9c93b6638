"""The keys of a person who is attached, and what they have left on the screen.

While we have the keyboard, their keys are held back. We close what they have opened and put their draft aside.
Afterwards the draft and then the held keys go back to the input box, and never to a dialog.
"""

import math
from collections import deque

from pty_claude._claude.screen import keys, panels
from pty_claude._claude.screen.panels import Panel
from pty_claude._engine.core import inputs
from pty_claude._engine.core.scheduler import expect, sleep, within
from pty_claude._engine.core.waits import Delay, Limit, Patience
from pty_claude._engine.driver.draft import Draft
from pty_claude._engine.driver.program import Program
from pty_claude._system.clock import awake
from pty_claude._system.terminal import keystrokes

_MOST_STEPS = 30  # out of a panel


class Person:
    def __init__(self, program: Program) -> None:
        self._program, self.draft = program, Draft(program)
        self._held: deque[bytes] = deque()
        self._keyboard_is_ours = False
        self._typed_at = self._passed_on_at = self._focus_since = -math.inf
        self._last_was_text, self._cancelled_at = True, 0.0
        self._focus: object = None  # what has the keys
        self._was_at_the_box = self._asked_for_screen = self._was_moved = self._has_seen_the_screen = False

    # What they have left on the screen

    def look(self) -> None:
        keyboard, now = self._program.keyboard, awake()
        if not (keyboard.was_shared or self._held):
            return
        at_the_box, dialog = keyboard.box_shown, keyboard.dialog
        if at_the_box or self._was_at_the_box:
            self._asked_for_screen = not at_the_box and now - self._passed_on_at < Delay.PANEL_OPENING.seconds
        self._was_at_the_box = at_the_box
        if (focus := (at_the_box, dialog and dialog.text)) != self._focus:
            self._focus, self._focus_since = focus, now

    def seen(self, is_attached: bool) -> inputs.Person:
        return inputs.Person(
            is_attached=is_attached,
            has_typed=self._program.keyboard.was_shared,
            typed_at=max(0, self._passed_on_at),
            has_panel=self.panel is not None,
            has_draft=self.draft.exists,
            draft_is_aside=self.draft.is_aside,
            held_keys=len(self._held),
            was_moved=self._was_moved,
            cancelled_at=self._cancelled_at,
        )

    @property
    def panel(self) -> Panel | None:
        program, display = self._program, self._program.terminal.display
        if not program.keyboard.was_shared:
            return None
        at_own_dialog = bool(not program.keyboard.box_shown and program.status and program.status.may_be_at_own_dialog)
        return panels.panel(display.rows, *display.cursor, self._asked_for_screen, at_own_dialog)

    # Their keys

    def hold_keys(self, keyboard_is_ours: bool) -> None:
        self._keyboard_is_ours = keyboard_is_ours
        self._has_seen_the_screen &= not keyboard_is_ours

    def press(self, pressed: bytes) -> None:
        """Whole keys."""
        if keystrokes.is_report(pressed):
            if not self._keyboard_is_ours:
                self._program.terminal.press(pressed)
            return
        if not self._hold_back(pressed, awake()):
            self._pass_on(pressed)
        elif pressed := keystrokes.without_mouse(pressed):  # by then, something else would be under the pointer
            self._held.append(pressed)
        self._typed_at = awake()

    def _hold_back(self, pressed: bytes, now: float) -> bool:
        """Decide whether a key must wait. One that was meant for the box waits for the box, and no dialog gets it."""
        if self._keyboard_is_ours:
            return True
        if not (self._held or self.draft.is_aside or self._was_moved):
            return False
        if self._program.keyboard.box_shown:
            return True
        self._has_seen_the_screen |= self._follows_a_look(pressed, now)
        return not self._has_seen_the_screen

    def _follows_a_look(self, pressed: bytes, now: float) -> bool:
        if keystrokes.is_writing(pressed) and self._program.keyboard.dialog and not self.panel:
            return False
        pause = Delay.PAUSE_BEFORE_ENTER if keystrokes.is_enter(pressed) else Delay.TYPING_PAUSE
        look = pause if self._held else Delay.GLANCE
        return now - self._typed_at > pause.seconds and now - self._focus_since > look.seconds

    def _pass_on(self, pressed: bytes) -> None:
        self._passed_on_at, self._last_was_text = awake(), keystrokes.is_text(pressed)
        if keys.is_cancel(pressed) and not self._program.keyboard.dialog:
            self._cancelled_at = self._passed_on_at
        self._program.keyboard.pass_on(pressed)

    # Key scripts

    async def close_panels(self) -> None:
        terminal, sent_at = self._program.terminal, self._passed_on_at
        await within(Patience.ECHO, lambda: terminal.painted_at > sent_at, plus=sent_at - awake())
        await sleep(Delay.TEXT_KEY if self._last_was_text else Delay.COMMAND_KEY, plus=sent_at - awake())
        if not self.panel:
            return None
        for _ in range(_MOST_STEPS):
            if not (panel := self.panel):
                return await sleep(Delay.COMMAND_KEY)  # a slash command is recorded when its panel closes
            await self._step_out_of(panel)
        raise Limit.PANEL_CLOSING.error()

    async def _step_out_of(self, panel: Panel) -> None:
        keyboard = self._program.keyboard
        if not await within(Delay.STEADY_PANEL, lambda: self.panel != panel):
            self._was_moved = True
            keyboard.press(panel.way_out)
            await expect(Limit.PANEL_CLOSING, lambda: self.panel != panel)
            await within(Patience.SCREEN_AFTER_PANEL, lambda: keyboard.box_shown or keyboard.dialog or self.panel)

    async def put_draft_aside(self, moves_person: bool) -> None:
        self._was_moved |= moves_person
        await self.draft.put_aside()

    async def put_draft_back(self) -> None:
        self._was_moved = False
        await self.draft.put_back()

    async def pass_held_key(self) -> None:
        """Keys that arrive together would be taken for a paste, and one of them may change what has the keys."""
        display, pressed = self._program.terminal.display, self._held.popleft()

        def place() -> object:
            return display.cursor, display.rows[display.cursor[1]]

        before = place()
        self._pass_on(keys.SEPARATE_ENTER if keystrokes.is_enter(pressed) else pressed)
        await within(Patience.HELD_KEY_EFFECT, lambda: place() != before)
