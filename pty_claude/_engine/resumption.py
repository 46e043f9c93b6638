"""Make a change that a running Claude Code cannot, by resuming it between turns.

A new process has the conversation, but not all that the old one kept in memory. What cannot be put back rules it out.
"""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable

from pty_claude._claude.cli.call import Call
from pty_claude._claude.launch import changes
from pty_claude._claude.launch.launch import Launch
from pty_claude._engine.in_force import InForce
from pty_claude._engine.link import Link
from pty_claude._engine.program import Program
from pty_claude._engine.prompts import Prompts
from pty_claude._engine.turns import Turns
from pty_claude._errors import ClaudeError, UsageError
from pty_claude._system.clock import awake
from pty_claude._system.conditions import Conditions
from pty_claude._values import ToolCall

_NEEDS = "this needs Claude Code to be resumed"


class Resumption:
    def __init__(
        self,
        launch: Launch,
        in_force: InForce,
        program: Program,
        turns: Turns,
        link: Link,
        prompts: Prompts,
        conditions: Conditions,
        resume: Callable[[str | None], Awaitable[None]],
        recorded_folder: Callable[[], str | None],
    ) -> None:
        """`resume` goes on with that transcript in a new process, and returns when that takes prompts.

        `recorded_folder` gives the one that the shell is in, as far as the transcript has come.
        """
        self._recorded_folder, self._in_force = recorded_folder, in_force
        self._launch, self._program, self._turns, self._link = launch, program, turns, link
        self._prompts, self._conditions, self._resume = prompts, conditions, resume
        self._changing = asyncio.Lock()
        self._is_replacing = False
        self._users = 0  # of the process that runs

    @contextlib.asynccontextmanager
    async def same_process(self) -> AsyncIterator[None]:
        """Wait until a new process has taken over, if one is on its way, and keep it from being replaced meanwhile."""
        while self._is_replacing:
            await self._conditions.until(lambda: not self._is_replacing)
        self._users += 1
        try:
            yield
        finally:
            self._users -= 1
            self._conditions.check()

    @contextlib.asynccontextmanager
    async def _replacing(self) -> AsyncIterator[None]:
        while not self._is_between_turns():  # it can end between the wake-up and here
            await self._conditions.until(self._is_between_turns)
        self._is_replacing = True
        try:
            async with self._prompts.typing:
                yield
        finally:
            self._is_replacing = False
            self._conditions.check()

    def _is_between_turns(self) -> bool:
        turns = self._turns
        is_free = not (turns.running or self._prompts.waiting or self._link.guards.holds or self._users)
        settled = not turns.last or turns.at_rest(awake()) or turns.has_background_tasks
        return is_free and settled and self._program.keyboard.mode is not None

    def _loss(self) -> str | None:
        """What a new process would lack, but for the shell's folder."""
        log = self._link.evidence.log
        if self._turns.has_background_tasks or self._turns.awaits_wakeup(awake()):
            return "end its background tasks. Stop them, or wait for them"
        if self._link.schedules.has_jobs:
            return "lose its scheduled prompts"
        if self._link.permissions.were_changed or log.has_session_rules:
            return "lose a permission or a restriction that an answer or a hook has set for this session"
        if log.skill_with_hooks:
            return f"lose the hooks of the skill {log.skill_with_hooks}"
        return "leave the folder of --worktree" if self._launch.call.arguments.has("--worktree") else None

    @property
    def loses_nothing(self) -> bool:
        """Whether a plain restart would keep everything."""
        return not self._loss() and self._recorded_folder() in (None, self._launch.config.cwd)

    async def _folder_to_go_back_to(self) -> str | None:
        """Raises if the shell has moved, and a new process could not be sure to follow."""
        module, config = self._link.module, self._launch.config
        folder, may_enter = self._recorded_folder(), False
        if module.runs:
            shell = await module.order("shell", home=config.cwd)
            folder, may_enter = shell["folder"], shell["mayEnter"]
            await self._link.evidence.await_module("PermissionRequest")  # for what `_loss` reads in the log
        if folder in (None, config.cwd):
            return None
        # Only a call of the Bash tool moves the shell, which a hook could refuse when it is too late to go back.
        call, going = self._launch.call, ToolCall("", "Bash", {"command": f"cd {folder}"})
        is_hooked = self._link.evidence.log.matched.get("PreToolUse", 1) > 1 or "PreToolUse" in call.hooks
        is_hooked = is_hooked or bool(config.hooks_that_run("PreToolUse"))
        if (
            not may_enter
            or is_hooked
            or any(each.may_forbid(going, config.cwd) for each in self._in_force.restrictions)
        ):
            raise UsageError(f"{_NEEDS}, which would move its shell from {folder} back to {config.cwd}")
        return folder

    async def make(self, change: Callable[[Call], Call]) -> None:
        """Waits for the turns that are due. If it is refused, nothing has changed."""
        launch = self._launch
        async with self._changing, self._replacing():
            folder = await self._folder_to_go_back_to()
            if loss := self._loss():
                raise UsageError(f"{_NEEDS}, which would {loss}")
            mode, conversation = self._program.keyboard.mode or "default", self._program.conversation
            were_skipped = launch.settings_were_skipped

            may_bypass = launch.plan.mode.may_bypass
            launch.amend(lambda call: change(changes.set_mode(call, mode, may_bypass)), goes_on=bool(conversation))
            self._in_force.servers_hidden = frozenset()  # the next process does not start them
            try:
                await self._resume(conversation)
                if launch.settings_were_skipped and not were_skipped:
                    raise ClaudeError("Claude Code has skipped the new settings, and the earlier ones with them")
                if folder:
                    await self._link.module.order("enter", folder=folder)
            except Exception as error:
                self._conditions.fail(error)
                raise
