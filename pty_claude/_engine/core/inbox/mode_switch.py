"""Change the permission mode by its key, with all work held while the key passes through other modes."""

import contextlib

from pty_claude._claude.records.status import Activity
from pty_claude._engine.core.context import Context, Part
from pty_claude._engine.core.gate.gate import Gate
from pty_claude._engine.core.inbox.keyboard import Keyboard, Owner
from pty_claude._engine.core.outputs import Keys
from pty_claude._engine.core.scheduler import until, within
from pty_claude._engine.core.waits import Patience
from pty_claude._errors import ClaudeError, UsageError


class ModeSwitch(Part):
    """Changes are made one at a time, in the order in which they were asked for."""

    def __init__(self, context: Context, gate: Gate, keyboard: Keyboard) -> None:
        super().__init__(context)
        self._gate, self._keyboard = gate, keyboard

    async def to(self, mode: str) -> None:
        context, modes = self.context, self.context.plan.mode
        mode = "default" if mode == "manual" else mode
        if mode not in modes.reachable:
            raise UsageError(f"this session has no permission mode {mode}, only {', '.join(modes.reachable)}")
        if mode == "plan" and not modes.can_plan:
            raise UsageError("with hooks off, this session's plan mode would allow more than print mode's")
        if (self.turns.running or self.turns.tasks.has_agents) and not self.module.runs:
            raise UsageError("this Claude Code can change its permission mode only between turns")
        pressing = context.start(self._press(mode))
        await until(lambda: pressing.is_done or self._gate.permissions.are_pending or context.dialog)
        if refusal := pressing.value or (pressing.error and context.scheduler.failure):
            raise refusal

    async def _press(self, mode: str) -> Exception | None:
        """Gives the refusal, if the mode is still the old one. No work may go on in one that nobody asked for."""
        with self._gate.holds.taken_for("a change of mode"):
            async with contextlib.AsyncExitStack() as owning:
                try:
                    await self._get_the_box(owning)
                except ClaudeError as error:
                    return error
                if not (refusal := await self.context.do(Keys.cycle_to_mode, mode)):
                    self.context.learn(permission_mode=mode)
                return refusal

    def _box_takes_keys(self) -> bool:
        at_dialog = self.turns.activity is Activity.WAITING or self._gate.permissions.are_pending
        return self.context.screen.box_shown and not at_dialog

    async def _get_the_box(self, owning: contextlib.AsyncExitStack) -> None:
        """While a dialog is open, the keyboard must be free for whoever answers it."""
        while True:
            await until(lambda: self._box_takes_keys() or self._keyboard.person_is_in_the_way)
            await owning.enter_async_context(self._keyboard.taken_by(Owner.MODE))
            if await within(Patience.FREE_BOX, self._box_takes_keys):
                await self._keyboard.put_draft_aside()  # shell mode and a list of completions hide the mode
                return
            await owning.aclose()
