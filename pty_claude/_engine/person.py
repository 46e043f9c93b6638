"""Share the keyboard with a person who is attached, or who has been and has left something on the screen.

While we press keys, theirs are held back. We close what they have opened and put their draft aside. Afterwards the
draft and then the held keys go back to the input box, and never to a dialog. In a session where nobody has typed, none
of this presses a key or waits.
"""

from __future__ import annotations

import asyncio
import contextlib
from collections import deque
from collections.abc import AsyncIterator

from pty_claude._claude.records.status import Activity
from pty_claude._claude.screen import keys, panels
from pty_claude._claude.screen.panels import Panel
from pty_claude._engine.draft import Draft
from pty_claude._engine.permissions import Permissions
from pty_claude._engine.program import Program
from pty_claude._engine.turns import Turns
from pty_claude._errors import ClaudeError
from pty_claude._system.clock import awake
from pty_claude._system.conditions import Conditions
from pty_claude._system.terminal import keystrokes

_UNKNOWN = "Claude Code shows a screen that pty-claude does not recognise, so no key was pressed"
_UNKNOWN_SCREEN_S = 10.0
_ECHO_S = 1.5  # a key that has painted nothing by then has changed nothing
_AFTER_TEXT_S, _AFTER_COMMAND_S = 0.15, 0.5  # from a person's key until all that it does can be seen
_STEADY_S = 0.15  # a half-painted frame can look like a panel
_REACTION_S = 5.0
_MOST_STEPS = 30  # out of a panel
_OPENING_S = 5.0  # from a key to the panel that it opens
_REPLAY_S = 0.3  # for a held key's effect, before the next
_PAUSE_S = 0.7  # whoever stops typing for this long is looking at the screen
_PAUSE_BEFORE_ENTER_S = 2.0  # which also ends a draft, and would approve a request
_GLANCE_S = 0.25
_PATIENCE_S, _LONGEST_PATIENCE_S = 1.5, 4.0  # of a dialog that waits behind a person: for their pause, and in all
_LOST_DIALOG_S = 10.0
_NEVER = float("-inf")


class Person:
    def __init__(self, program: Program, turns: Turns, permissions: Permissions, conditions: Conditions) -> None:
        self._program, self._turns, self._permissions, self._conditions = program, turns, permissions, conditions
        self.draft = Draft(program, conditions)
        self._held: deque[bytes] = deque()
        self._pressers = 0  # of ours
        self._is_giving_back = False
        self._typed_at = self._passed_on_at = _NEVER
        self._last_was_text = True
        self._focus: object = None  # what has the keys
        self._focus_since = _NEVER
        self._was_at_the_box = self._asked_for_screen = False
        self._was_moved = False  # we have taken from under them what they were typing in
        self._has_seen_the_screen = False
        self._dialog_is_reported = False
        self._dialog_waits_since: float | None = None
        self._made_way_at: float | None = None

    # What they have left on the screen

    @property
    def panel(self) -> Panel | None:
        program = self._program
        if not program.keyboard.was_shared:
            return None
        display = program.terminal.display
        at_own_dialog = not program.keyboard.box_shown and self._is_at_own_dialog()
        return panels.panel(display.rows, *display.cursor, self._asked_for_screen, at_own_dialog)

    def _is_at_own_dialog(self) -> bool:
        status = self._program.read_status()
        return bool(status and (status.at_own_dialog or not status.activity))

    @property
    def is_in_the_way(self) -> bool:
        """Whether it is up to `stands_back` to bring the input box back, or to say why it cannot."""
        return self._program.keyboard.was_shared and (self.panel is not None or not self._screen_is_known)

    @property
    def _screen_is_known(self) -> bool:
        is_dealt_with = self._dialog_is_reported or self._permissions.are_pending
        return self._program.keyboard.box_shown or is_dealt_with or self.panel is not None

    # Our turn

    @contextlib.asynccontextmanager
    async def stands_back(self, for_a_dialog: bool = False) -> AsyncIterator[None]:
        """Hold their keys, and close their panels. Raises at a screen that we do not know, as in their editor."""
        keyboard = self._program.keyboard

        def is_known() -> bool:
            return not keyboard.was_shared or self._screen_is_known or (for_a_dialog and keyboard.dialog is not None)

        if not await self._conditions.within(_UNKNOWN_SCREEN_S, is_known):
            raise keyboard.error(_UNKNOWN)
        self._pressers += 1
        self._has_seen_the_screen = False
        try:
            await self._conditions.until(lambda: not self._is_giving_back)
            await self._let_keys_arrive()
            if self.panel:
                await self._close_panels()
                await asyncio.sleep(_AFTER_COMMAND_S)  # a slash command is recorded when its panel closes
            yield
        finally:
            self._pressers -= 1
            self._give_back_if_due()

    async def _let_keys_arrive(self) -> None:
        terminal, sent_at = self._program.terminal, self._passed_on_at
        await self._conditions.pause(sent_at + _ECHO_S - awake(), lambda: terminal.painted_at > sent_at)
        if (left := sent_at + (_AFTER_TEXT_S if self._last_was_text else _AFTER_COMMAND_S) - awake()) > 0:
            await asyncio.sleep(left)

    async def _close_panels(self) -> None:
        keyboard = self._program.keyboard
        for _ in range(_MOST_STEPS):
            if not (panel := self.panel):
                return
            if await self._conditions.within(_STEADY_S, lambda was=panel: self.panel != was):  # type: ignore[misc]
                continue
            self._was_moved = True
            keyboard.press(panel.way_out)
            if not await self._conditions.within(_REACTION_S, lambda was=panel: self.panel != was):  # type: ignore[misc]
                break
            await self._conditions.pause(_REACTION_S, lambda: keyboard.box_shown or keyboard.dialog or self.panel)
        raise keyboard.error("what a person has opened in Claude Code does not close")

    async def _make_way_for_dialog(self) -> None:
        """Claude Code keeps a dialog behind a draft or a panel for as long as that is there."""
        with contextlib.suppress(ClaudeError):  # the dialog then stays theirs to uncover
            async with self.stands_back():
                if self._turns.activity is Activity.WAITING:
                    self._was_moved = True
                    await self.draft.put_aside()

    # Their turn

    def press(self, pressed: bytes) -> None:
        """Whole keys."""
        if keystrokes.is_report(pressed):
            if not (self._pressers or self._is_giving_back):
                self._program.terminal.press(pressed)
            return
        if not self._must_wait(pressed, awake()):
            self._pass_on(pressed)
        elif pressed := keystrokes.without_mouse(pressed):  # by then, something else would be under the pointer
            self._held.append(pressed)
            self._give_back_if_due()
        self._typed_at = awake()

    def _must_wait(self, pressed: bytes, now: float) -> bool:
        """Keys that were meant for the box wait for the box. Those that come after a look at a dialog are for that."""
        if self._pressers or self._is_giving_back:
            return True
        if not self._owes_something:
            return False
        if self._program.keyboard.box_shown:
            return True
        self._has_seen_the_screen |= self._follows_a_look(pressed, now)
        return not self._has_seen_the_screen

    def _follows_a_look(self, pressed: bytes, now: float) -> bool:
        if keystrokes.is_writing(pressed) and self._program.keyboard.dialog and not self.panel:
            return False
        pause = _PAUSE_BEFORE_ENTER_S if keystrokes.is_enter(pressed) else _PAUSE_S
        return now - self._typed_at > pause and now - self._focus_since > (pause if self._held else _GLANCE_S)

    def _pass_on(self, pressed: bytes) -> None:
        self._passed_on_at, self._last_was_text = awake(), keystrokes.is_text(pressed)
        self._program.keyboard.pass_on(pressed)

    @property
    def _owes_something(self) -> bool:
        return bool(self._held) or self.draft.is_aside or self._was_moved

    @property
    def _box_is_free(self) -> bool:
        """No dialog is about to take its keys. Should one never come, the person is not locked out."""
        is_asked = self._turns.activity is Activity.WAITING or self._permissions.are_pending
        is_lost = self._made_way_at is not None and awake() - self._made_way_at > _LOST_DIALOG_S
        return self._program.keyboard.box_shown and (is_lost or not is_asked)

    def _give_back_if_due(self) -> None:
        if self._owes_something and not (self._pressers or self._is_giving_back) and self._box_is_free:
            self._is_giving_back = True
            self._conditions.spawn(self._give_back())

    async def _give_back(self) -> None:
        try:
            self._was_moved = self._has_seen_the_screen = False
            with contextlib.suppress(ClaudeError):  # it stays aside for the next try
                await self.draft.put_back()
            while self._held and not (self._pressers or self.draft.is_aside) and (self._box_is_free or self.panel):
                await self._replay(self._held.popleft())
        finally:
            self._is_giving_back = False
            self._conditions.check()

    async def _replay(self, pressed: bytes) -> None:
        """Keys that arrive together would be taken for a paste, and one of them may change what has the keys."""
        display = self._program.terminal.display

        def place() -> object:
            return display.cursor, display.rows[display.cursor[1]]

        before = place()
        self._pass_on(keys.SEPARATE_ENTER if keystrokes.is_enter(pressed) else pressed)
        await self._conditions.pause(_REPLAY_S, lambda: place() != before)

    # Watching

    def look(self, dialog_is_reported: bool, now: float) -> None:
        keyboard = self._program.keyboard
        self._dialog_is_reported = dialog_is_reported
        if not (keyboard.was_shared or self._held):
            return
        at_the_box, dialog = keyboard.box_shown, keyboard.dialog
        if at_the_box or self._was_at_the_box:
            self._asked_for_screen = not at_the_box and now - self._passed_on_at < _OPENING_S
        self._was_at_the_box = at_the_box
        if (focus := (at_the_box, dialog and dialog.text)) != self._focus:
            self._focus, self._focus_since = focus, now
        self._look_for_hidden_dialog(now)
        self._give_back_if_due()

    def _look_for_hidden_dialog(self, now: float) -> None:
        if self._turns.activity is not Activity.WAITING or self._dialog_is_reported:
            self._dialog_waits_since = self._made_way_at = None
            return
        is_hidden = not self._is_at_own_dialog() if self.panel else self._program.keyboard.box_shown
        if not is_hidden or self._pressers or self._permissions.are_pending or self._made_way_at is not None:
            return
        since = self._dialog_waits_since = self._dialog_waits_since or now
        has_paused = now - self._passed_on_at > _PATIENCE_S and now - since > _AFTER_COMMAND_S
        if has_paused or now - since > _LONGEST_PATIENCE_S:
            self._made_way_at = now
            self._conditions.spawn(self._make_way_for_dialog())
