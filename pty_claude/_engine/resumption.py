"""Make a change that a running Claude Code cannot, by resuming it between turns."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable

from pty_claude._claude import changes
from pty_claude._claude.call import Call
from pty_claude._claude.launch import Launch
from pty_claude._engine.link import Link
from pty_claude._engine.program import Program
from pty_claude._engine.prompts import Prompts
from pty_claude._engine.turns import Turns
from pty_claude._errors import ClaudeError, UsageError
from pty_claude._system.clock import awake
from pty_claude._system.conditions import Conditions

_NEEDS = "this needs Claude Code to be resumed"


class Resumption:
    def __init__(
        self,
        launch: Launch,
        program: Program,
        turns: Turns,
        link: Link,
        prompts: Prompts,
        conditions: Conditions,
        resume: Callable[[str | None], Awaitable[None]],
    ) -> None:
        """`resume` goes on with that transcript in a new process, and returns when that takes prompts."""
        self._launch, self._program, self._turns, self._link = launch, program, turns, link
        self._prompts, self._conditions, self._resume = prompts, conditions, resume
        self._changing = asyncio.Lock()

    def _is_between_turns(self) -> bool:
        turns = self._turns
        is_free = not (turns.running or self._prompts.waiting or self._link.guards.are_holding)
        settled = not turns.last or turns.at_rest(awake()) or turns.has_background_tasks
        return is_free and settled and self._program.keyboard.mode is not None

    def _refuse_a_loss(self) -> None:
        if self._turns.has_background_tasks or self._turns.wakeup:
            raise UsageError(f"{_NEEDS}, which would end its background tasks. Stop them, or wait for them")
        if self._link.permissions.were_narrowed:
            raise UsageError(f"{_NEEDS}, which would lose a restriction that an answer has set for this session")
        if self._launch.call.arguments.has("--worktree"):
            raise UsageError(f"{_NEEDS}, which is not done with --worktree")

    async def make(self, change: Callable[[Call], None]) -> None:
        """Waits for the turns that are due. If it is refused, nothing has changed."""
        launch = self._launch
        async with self._changing:
            await self._conditions.until(self._is_between_turns)
            async with self._prompts.typing:
                self._refuse_a_loss()
                mode, conversation = self._program.keyboard.mode or "default", self._program.conversation
                were_skipped = launch.settings_were_skipped

                def in_the_same_mode(call: Call) -> None:
                    changes.set_mode(call, mode, launch.plan.mode.may_bypass)
                    change(call)

                launch.amend(in_the_same_mode, goes_on=bool(conversation))
                try:
                    await self._resume(conversation)
                    if launch.settings_were_skipped and not were_skipped:
                        raise ClaudeError("Claude Code has skipped the new settings, and the earlier ones with them")
                except Exception as error:
                    self._conditions.fail(error)
                    raise
