"""Put the messages that wait into a running turn, where print mode does: between a round's tools and the next request.

A hook of ours holds the turn there, so no dialog of the main thread can come up under the keys.
"""

from __future__ import annotations

from collections.abc import Callable

from pty_claude._claude.records.status import Activity
from pty_claude._engine.link import Link
from pty_claude._engine.observations import BecameReady, Observation, PromptTakenBack
from pty_claude._engine.program import Program
from pty_claude._engine.prompts import Prompts
from pty_claude._engine.turns import Turns
from pty_claude._system.conditions import Conditions
from pty_claude._values import Facts

_RECORDING_S = 1.0


class Steering:
    def __init__(
        self,
        program: Program,
        turns: Turns,
        observe: Callable[[Observation], None],
        link: Link,
        prompts: Prompts,
        conditions: Conditions,
    ) -> None:
        self._program, self._turns, self._observe = program, turns, observe
        self._link, self._prompts, self._conditions = link, prompts, conditions
        self.awaits_hooks = False  # of a prompt that we have submitted. After an interrupt, Claude Code runs them anew

    @property
    def _box_is_free(self) -> bool:
        """An agent in the background may be asking for something, and a change of mode may be under way."""
        link = self._link
        taken = bool(link.guards.holds) or link.permissions.are_pending or self._prompts.typing.locked()
        taken = taken or self._program.keyboard.was_shared  # the prompt then gets a turn of its own
        return self._program.keyboard.box_shown and not taken and self._turns.activity is not Activity.WAITING

    async def join(self, facts: Facts) -> None:
        turns, link, prompts = self._turns, self._link, self._prompts
        if not (prompts.one_may_join and link.module.runs) or link.guards.module_owes_a_stop:
            return
        await self._conditions.pause(
            _RECORDING_S, lambda: turns.stop or (turns.current and not turns.sent and self._box_is_free)
        )
        if turns.stop or turns.sent or not (turns.current and self._box_is_free and prompts.one_may_join):
            return
        hold = link.guards.holds.take()
        link.queued = None
        try:
            async with prompts.typing:
                if not (prompt := prompts.take(facts)):
                    return
                await self._program.keyboard.submit(prompt, await_echo=False)
        finally:
            hold.release()
        self.awaits_hooks = True
        await self._conditions.until(
            lambda: link.queued is not None or turns.sent is not prompt or not link.module.runs
        )
        self.awaits_hooks = False
        if link.queued is False and turns.sent is prompt:  # blocked, with no record. A turn of its own will say why
            prompt.may_join = False
            prompts.put_first([prompt])
            self._observe(PromptTakenBack())
        elif not turns.current:
            self._observe(BecameReady())
