"""When a person at the screen gets back their draft and the keys that we have held, and when they must make way."""

import contextlib

from pty_claude._claude.records.status import Activity
from pty_claude._engine.core.context import Context, Part
from pty_claude._engine.core.gate.gate import Gate
from pty_claude._engine.core.inbox.keyboard import Keyboard, Owner
from pty_claude._engine.core.outputs import Keys
from pty_claude._engine.core.waits import Delay, Patience
from pty_claude._errors import ClaudeError


class PersonsTurn(Part):
    """In a session where nobody has typed, it does nothing."""

    def __init__(self, context: Context, gate: Gate, keyboard: Keyboard) -> None:
        super().__init__(context)
        self._permissions, self._keyboard = gate.permissions, keyboard
        self._dialog_waits_since: float | None = None
        self._made_way_at: float | None = None

    def watch(self) -> None:
        person = self.context.screen.person
        if self.turns.activity is not Activity.WAITING or self.context.dialog:
            self._dialog_waits_since = self._made_way_at = None
        if self._keyboard.owner or self._keyboard.is_wanted:
            return
        if person.has_typed and self._hidden_dialog_is_due():
            self._made_way_at = self.context.now
            self.context.start(self._uncover_dialog())
        elif (person.held_keys or person.draft_is_aside or person.was_moved) and self._box_is_free:
            self.context.start(self._give_back())

    def _hidden_dialog_is_due(self) -> bool:
        """Claude Code keeps a dialog behind a draft or a panel for as long as that is there."""
        context, screen, status = self.context, self.context.screen, self.context.status
        is_hidden = not (status and status.may_be_at_own_dialog) if screen.person.has_panel else screen.box_shown
        waits = self.turns.activity is Activity.WAITING and not (context.dialog or self._permissions.are_pending)
        if not (is_hidden and waits and self._made_way_at is None):
            return False
        self._dialog_waits_since = self._dialog_waits_since or context.now
        waited_s = context.now - self._dialog_waits_since
        has_paused = context.now - screen.person.typed_at > Delay.PAUSE_BEFORE_UNCOVERING.seconds
        return (has_paused and waited_s > Delay.COMMAND_KEY.seconds) or waited_s > Patience.PAUSE_IN_TYPING.seconds

    async def _uncover_dialog(self) -> None:
        with contextlib.suppress(ClaudeError):  # the dialog then stays theirs to uncover
            async with self._keyboard.taken_by(Owner.DIALOG):
                if self.turns.activity is Activity.WAITING:
                    await self._keyboard.put_draft_aside(moves_person=True)

    @property
    def _box_is_free(self) -> bool:
        """No dialog is about to take its keys. Should one never come, the person is not locked out."""
        is_asked = self.turns.activity is Activity.WAITING or self._permissions.are_pending
        waited_s = 0 if self._made_way_at is None else self.context.now - self._made_way_at
        return self.context.screen.box_shown and (not is_asked or waited_s > Patience.DIALOG_BEHIND_A_DRAFT.seconds)

    def _takes_held_key(self) -> bool:
        person = self.context.screen.person
        may_follow = person.held_keys and not (person.draft_is_aside or self._keyboard.is_wanted)
        return bool(may_follow and (self._box_is_free or person.has_panel))

    async def _give_back(self) -> None:
        async with self._keyboard.taken_by(Owner.PERSON):
            with contextlib.suppress(ClaudeError):  # it stays aside for the next try
                if self._box_is_free:
                    await self.context.do(Keys.put_draft_back)
            while self._takes_held_key():
                await self.context.do(Keys.pass_held_key)
