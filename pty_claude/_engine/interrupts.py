"""Stop the work by the cancel key, which kills a running command or hook and tells the model.

The hooks module's abort would move the command to the background, and its end would start a new turn.
"""

from __future__ import annotations

import asyncio
from collections.abc import Callable

from pty_claude._claude.records.status import Activity
from pty_claude._engine.link import Link
from pty_claude._engine.observations import Observation, StopRequested, TasksStopped
from pty_claude._engine.person import Person
from pty_claude._engine.program import Program
from pty_claude._engine.prompts import Prompts
from pty_claude._engine.turns import Turns
from pty_claude._system.clock import awake
from pty_claude._system.conditions import Conditions
from pty_claude._values import INTERRUPTED, SUPERSEDED

_STOPPING_S = 20.0
_RECORDING_S = 1.0
_BETWEEN_KEYS_S = 1.0  # two in quicker succession open a menu, or quit


class Interrupts:
    def __init__(
        self,
        program: Program,
        turns: Turns,
        observe: Callable[[Observation], None],
        link: Link,
        prompts: Prompts,
        person: Person,
        conditions: Conditions,
    ) -> None:
        self._program, self._turns, self._observe = program, turns, observe
        self._link, self._prompts, self._conditions = link, prompts, conditions
        self._person = person
        self._pressing = asyncio.Lock()

    @property
    def use_the_box(self) -> bool:
        """No prompt may be typed meanwhile."""
        return self._pressing.locked()

    async def stop_turn(self) -> None:
        turns, conditions = self._turns, self._conditions
        # A prompt's hooks run before it is recorded.
        await conditions.until(lambda: not (turns.sent or turns.returned) or self._has_taken_the_prompt)
        if not turns.running:
            return
        ended_before = turns.ended
        async with self._person.stands_back(for_a_dialog=True):
            if turns.ended == ended_before:
                await self._cancel(ended_before)

    async def _cancel(self, ended_before: int) -> None:
        turns, conditions, deadline = self._turns, self._conditions, awake() + _STOPPING_S
        self._observe(StopRequested(INTERRUPTED))
        # A key that comes sooner loses the prompt. The hooks module holds its request back meanwhile.
        await conditions.pause(_RECORDING_S, lambda: not turns.sent)
        async with self._pressing:
            try:
                await self._person.draft.put_aside()  # the cancel key of vim mode could erase it
                while turns.ended == ended_before:  # a key can be lost, or close only a subagent's dialog
                    if awake() > deadline:
                        raise self._program.keyboard.error("the turn did not stop")
                    await self._press(lambda: turns.ended > ended_before)
            finally:
                self._link.withdraw()
                await asyncio.sleep(0)  # the caller hears of that before it hears that the turn has stopped
                await self._program.keyboard.tidy()

    async def make_way(self) -> None:
        """End the turn for a more urgent message. As in print mode, tools may finish and the model is not told."""
        turns, module = self._turns, self._link.module
        await self._conditions.until(lambda: not (turns.sent or turns.returned) or turns.current)
        if not module.runs or self._link.permissions.are_pending or (turns.current and turns.current.command):
            await self.stop_turn()
        elif turns.running:
            self._observe(StopRequested(SUPERSEDED))
            await module.order("stop speaking")

    @property
    def _has_taken_the_prompt(self) -> bool:
        return self._turns.activity.is_occupied and not self._prompts.typing.locked()

    async def _press(self, is_over: Callable[[], bool]) -> None:
        turns, conditions = self._turns, self._conditions
        if not turns.activity.is_idle:
            self._program.keyboard.cancel()
        if turns.activity is Activity.WAITING:  # the caller may be deciding for a subagent in the background
            await conditions.pause(_BETWEEN_KEYS_S, lambda: turns.activity is not Activity.WAITING)
            self._link.withdraw()
        await conditions.pause(_BETWEEN_KEYS_S, is_over)

    async def stop_agents(self) -> None:
        """Those in the background. The cancel key spares them."""
        if self._turns.has_background_agents and self._link.module.runs:
            self._observe(TasksStopped(tuple(await self._link.module.order("stop agents"))))

    async def stop_task(self, task_id: str) -> None:
        await self._link.module.order("stop task", task=task_id)
        self._observe(TasksStopped((task_id,)))
