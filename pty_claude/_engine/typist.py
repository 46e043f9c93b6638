"""Enter each prompt between turns, once the input box is ours."""

from __future__ import annotations

import contextlib
from collections.abc import Callable

from pty_claude._claude.records.status import Activity
from pty_claude._engine.person import Person
from pty_claude._engine.program import Program
from pty_claude._engine.prompts import Prompts
from pty_claude._engine.turns import Turns
from pty_claude._errors import ClaudeError
from pty_claude._system.conditions import Conditions
from pty_claude._values import Facts

_STATUS_LAG_S = 1.0  # after a panel has closed


class Typist:
    def __init__(
        self,
        program: Program,
        turns: Turns,
        prompts: Prompts,
        person: Person,
        conditions: Conditions,
        box_is_taken: Callable[[], bool],
        facts: Callable[[], Facts],
    ) -> None:
        """`box_is_taken` says that another part of the engine needs it."""
        self._program, self._turns, self._prompts, self._person = program, turns, prompts, person
        self._conditions, self._box_is_taken, self._facts = conditions, box_is_taken, facts

    def _can_type(self) -> bool:
        is_free = self._prompts.one_is_due and not self._box_is_taken()
        return is_free and self._program.keyboard.box_shown and not self._person.panel

    def _waits_behind_person(self) -> bool:
        is_next = self._prompts.one_is_next and self._turns.activity is not Activity.BUSY
        return is_next and not self._box_is_taken() and self._person.is_in_the_way

    async def enter_next(self, await_echo: bool) -> None:
        """Waits for a prompt. It may return without having entered it, if something else has come first."""
        program, prompts, person = self._program, self._prompts, self._person
        await self._conditions.until(lambda: self._can_type() or self._waits_behind_person())
        async with prompts.typing, contextlib.AsyncExitStack() as standing_back:
            try:
                await standing_back.enter_async_context(person.stands_back())
                if program.keyboard.was_shared and await self._conditions.within(_STATUS_LAG_S, self._can_type):
                    await person.draft.put_aside()
            except ClaudeError as error:
                if self._conditions.failure:
                    raise
                prompts.refuse_next(str(error))
                return
            if self._can_type() and (prompt := prompts.take(self._facts())):
                may_be_late = program.keyboard.was_shared and program.plan.has_editor
                await program.keyboard.submit(prompt, await_echo, person.draft.keep if may_be_late else None)
