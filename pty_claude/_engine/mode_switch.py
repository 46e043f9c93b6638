"""Change the permission mode by its key, with all work held while the key passes through other modes."""

from __future__ import annotations

import contextlib
from collections.abc import Callable

from pty_claude._claude.records.status import Activity
from pty_claude._engine.dialogs import Dialogs
from pty_claude._engine.holds import Hold
from pty_claude._engine.link import Link
from pty_claude._engine.person import Person
from pty_claude._engine.program import Program
from pty_claude._engine.prompts import Prompts
from pty_claude._engine.turns import Turns
from pty_claude._errors import ClaudeError, PtyClaudeError, UsageError
from pty_claude._system.conditions import Conditions

_STATUS_LAG_S = 1.0
_HINT_S = 3.0  # for which one can stand in the mode's place


class ModeSwitch:
    def __init__(
        self,
        program: Program,
        turns: Turns,
        link: Link,
        prompts: Prompts,
        dialogs: Dialogs,
        person: Person,
        conditions: Conditions,
        on_change: Callable[[str], None],
    ) -> None:
        self._program, self._turns, self._link, self._prompts = program, turns, link, prompts
        self._dialogs, self._conditions, self._on_change = dialogs, conditions, on_change
        self._person = person

    async def to(self, mode: str) -> None:
        permissions, conditions, modes = self._link.permissions, self._conditions, self._program.plan.mode
        mode = "default" if mode == "manual" else mode
        if mode not in modes.reachable:
            raise UsageError(f"this session has no permission mode {mode}, only {', '.join(modes.reachable)}")
        if mode == "plan" and not modes.can_plan:
            raise UsageError("with hooks off, this session's plan mode would allow more than print mode's")
        if (self._turns.running or self._turns.has_background_agents) and not self._link.module.runs:
            raise UsageError("this Claude Code can change its permission mode only between turns")
        refusals: list[PtyClaudeError] = []
        hold = self._link.guards.holds.take()
        conditions.spawn(self._press(mode, hold, refusals))
        await conditions.until(lambda: not hold.is_held or permissions.are_pending or self._dialogs.shown)
        if refusals:
            raise refusals[0]

    def _box_takes_keys(self) -> bool:
        at_dialog = self._turns.activity is Activity.WAITING or self._link.permissions.are_pending
        return self._program.keyboard.box_shown and not at_dialog

    async def _press(self, mode: str, hold: Hold, refusals: list[PtyClaudeError]) -> None:
        async with self._prompts.typing, contextlib.AsyncExitStack() as standing_back:
            try:
                await self._get_the_box(standing_back)
            except ClaudeError as error:
                refusals.append(error)
            else:
                await self._cycle_to(mode, refusals)
        hold.release()
        self._conditions.check()

    async def _get_the_box(self, standing_back: contextlib.AsyncExitStack) -> None:
        """A person must have their keys while we wait for a dialog, which they may be about to answer."""
        person = self._person
        while True:
            await self._conditions.until(lambda: self._box_takes_keys() or person.is_in_the_way)
            await standing_back.enter_async_context(person.stands_back())
            if await self._conditions.within(_STATUS_LAG_S, self._box_takes_keys):
                await person.draft.put_aside()  # shell mode and a list of completions hide the mode
                return
            await standing_back.aclose()

    async def _cycle_to(self, mode: str, refusals: list[PtyClaudeError]) -> None:
        keyboard = self._program.keyboard
        await self._conditions.pause(_HINT_S, lambda: keyboard.mode)
        before = keyboard.mode
        try:
            await keyboard.set_mode(mode)
            self._on_change(mode)
        except PtyClaudeError as error:
            if keyboard.mode != before:  # no work may go on in a mode that nobody asked for
                raise
            refusals.append(error)
