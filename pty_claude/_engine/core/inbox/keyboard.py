"""The keyboard has one owner at a time. No owner may wait for anything that needs another's keys."""

import contextlib
from collections.abc import AsyncIterator
from enum import IntEnum, auto

from pty_claude._engine.core.context import Context, Part
from pty_claude._engine.core.gate.gate import Gate
from pty_claude._engine.core.outputs import KeyboardTaken, Keys
from pty_claude._engine.core.scheduler import expect, until
from pty_claude._engine.core.waits import Limit


class Owner(IntEnum):
    """Of those who wait, the first in this list goes next."""

    DIALOG = auto()
    INTERRUPT = auto()
    MODE = auto()
    PROMPT = auto()
    PERSON = auto()  # we give back what we have taken from them


class Keyboard(Part):
    """Who has the keyboard, and who waits for it."""

    def __init__(self, context: Context, gate: Gate) -> None:
        super().__init__(context)
        self._permissions = gate.permissions
        self.owner: Owner | None = None
        self._queue: list[tuple[Owner, object]] = []

    @property
    def is_wanted(self) -> bool:
        """Whether anybody waits for it."""
        return bool(self._queue)

    def is_needed_before(self, owner: Owner) -> bool:
        return any(each and each < owner for each in (self.owner, *(waiter for waiter, _ in self._queue)))

    @property
    def person_is_in_the_way(self) -> bool:
        """Whether it is up to `taken_by` to bring the input box back, or to say why it cannot."""
        return self.context.screen.person.has_panel or not self._screen_is_known

    @property
    def _screen_is_known(self) -> bool:
        """What a person has opened can be anything, such as their editor."""
        screen = self.context.screen
        is_dealt_with = self.context.dialog is not None or self._permissions.are_pending
        return not screen.person.has_typed or screen.box_shown or screen.person.has_panel or is_dealt_with

    @contextlib.asynccontextmanager
    async def taken_by(self, owner: Owner) -> AsyncIterator[None]:
        """Hold a person's keys back, and close their panels. Raises if they stay at a screen that we do not know."""
        context, claim = self.context, (owner, object())
        takes_dialogs = owner <= Owner.INTERRUPT
        await expect(
            Limit.END_OF_UNKNOWN_SCREEN, lambda: self._screen_is_known or (takes_dialogs and context.screen.dialog)
        )
        self._queue.append(claim)
        try:
            await until(lambda: not self.owner and min(self._queue, key=lambda each: each[0]) is claim)
        finally:
            self._queue.remove(claim)
        self.owner = owner
        context.outputs.append(KeyboardTaken(True))
        try:
            if context.screen.person.has_typed and owner is not Owner.PERSON:
                await context.do(Keys.close_panels)
            yield
        finally:
            self.owner = None
            context.outputs.append(KeyboardTaken(False))

    async def put_draft_aside(self, moves_person: bool = False) -> None:
        if self.context.screen.person.has_typed:
            await self.context.do(Keys.put_draft_aside, moves_person)
