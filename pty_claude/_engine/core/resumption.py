"""Make a change that a running Claude Code cannot, by resuming it between turns.

A new process has the conversation, but not all that the old one kept in memory. What cannot be put back rules it out.
"""

import contextlib
from collections.abc import AsyncIterator, Callable

from pty_claude._claude.cli.call import Call
from pty_claude._engine.core.context import Context, Part
from pty_claude._engine.core.gate.gate import Gate
from pty_claude._engine.core.inbox.inbox import Inbox
from pty_claude._engine.core.lifecycle import Lifecycle
from pty_claude._engine.core.outputs import Lookups
from pty_claude._engine.core.scheduler import until, within
from pty_claude._engine.core.waits import Patience
from pty_claude._errors import ClaudeError, UsageError
from pty_claude._values import ToolCall

_NEEDS = "this needs Claude Code to be resumed"


class Resumption(Part):
    """Makes one resume at a time, when no command is using the process."""

    def __init__(self, context: Context, gate: Gate, inbox: Inbox, lifecycle: Lifecycle) -> None:
        super().__init__(context)
        self._gate, self._inbox, self._lifecycle = gate, inbox, lifecycle
        self._is_under_way = False
        self._users = 0  # of the process that runs

    @contextlib.asynccontextmanager
    async def same_process(self) -> AsyncIterator[None]:
        """Wait until a new process has taken over, if one is on its way, and keep it from being replaced meanwhile."""
        await until(lambda: not self._is_under_way)
        self._users += 1
        try:
            yield
        finally:
            self._users -= 1

    def _may_begin(self) -> bool:
        turns, inbox = self.turns, self._inbox
        is_used = self._is_under_way or self._users or self._gate.holds or inbox.keyboard.owner
        is_settled = not turns.last or turns.at_rest(self.context.now) or bool(turns.tasks)
        return not (is_used or turns.running or inbox.prompts.waiting) and is_settled and bool(self.context.screen.mode)

    def _loss(self) -> str | None:
        """What a new process would lack, but for the shell's folder."""
        log = self.context.log
        if self.turns.tasks or self.turns.tasks.awaits_wakeup(self.context.now):
            return "end its background tasks. Stop them, or wait for them"
        if self._gate.schedules.jobs:
            return "lose its scheduled prompts"
        if self._gate.permissions.were_changed or log.has_session_rules:
            return "lose a permission or a restriction that an answer or a hook has set for this session"
        if log.skill_with_hooks:
            return f"lose the hooks of the skill {log.skill_with_hooks}"
        return "leave the folder of --worktree" if self.context.call.arguments.has("--worktree") else None

    @property
    def loses_nothing(self) -> bool:
        """Whether a plain restart would keep everything."""
        return not self._loss() and self.context.shell_folder in (None, self.context.started.cwd)

    async def _folder_to_go_back_to(self) -> str | None:
        """Raises if the shell has moved, and a new process could not be sure to follow."""
        context, home = self.context, self.context.started.cwd
        folder, may_enter = context.shell_folder, False
        if self.module.runs:
            shell = await self.module.order("shell", home=home)
            folder, may_enter = shell["folder"], shell["mayEnter"]
            await self._gate.evidence.await_module("PermissionRequest")  # for what `_loss` reads in the log
        if folder in (None, home):
            return None
        # Only a call of the Bash tool moves the shell, which a hook could refuse when it is too late to go back.
        is_hooked = context.log.matched.get("PreToolUse", 1) > 1 or "PreToolUse" in context.call.hooks
        is_hooked = is_hooked or await context.do(Lookups.lists_hooks_at, "PreToolUse", False)
        going = ToolCall("", "Bash", {"command": f"cd {folder}"})
        if not may_enter or is_hooked or await self._gate.calls.is_restricted(going):
            raise UsageError(f"{_NEEDS}, which would move its shell from {folder} back to {home}")
        return folder

    async def make(self, change: Callable[[Call], Call]) -> None:
        """Waits for the turns that are due. If it is refused, nothing has changed."""
        context = self.context
        await until(self._may_begin)
        self._is_under_way = self._inbox.typist.is_paused = True
        try:
            mode, folder = context.screen.mode, await self._folder_to_go_back_to()
            if loss := self._loss():
                raise UsageError(f"{_NEEDS}, which would {loss}")
            await context.do(Lookups.amend, change, context.screen.mode or mode or "default", context.call.servers_off)
            resuming = context.start(self._resume(folder))  # from here on, an error fails the session
            await until(lambda: resuming.is_done and not resuming.error)
        finally:
            self._is_under_way = self._inbox.typist.is_paused = False

    async def _resume(self, folder: str | None) -> None:
        context, were_skipped = self.context, self.context.started.settings_were_skipped
        context.learn(servers={}, model=None, permission_mode=None)
        await self._lifecycle.replace_process(resumes=True)
        await until(lambda: context.is_ready)
        if await within(Patience.MODE_IN_FOOTER, lambda: context.screen.mode):
            context.learn(permission_mode=context.screen.mode)
        if context.started.settings_were_skipped and not were_skipped:
            raise ClaudeError("Claude Code has skipped the new settings, and the earlier ones with them")
        if folder:
            await self.module.order("enter", folder=folder)
