"""Stop the work by the cancel key, which kills a running command or hook and tells the model.

The hooks module's abort would move the command to the background, and its end would start a new turn.
"""

from pty_claude._claude.records.status import Activity
from pty_claude._engine.core.context import Context, Part
from pty_claude._engine.core.gate.gate import Gate
from pty_claude._engine.core.inbox.keyboard import Keyboard, Owner
from pty_claude._engine.core.outputs import Keys
from pty_claude._engine.core.scheduler import until, within
from pty_claude._engine.core.timeline.timeline import Timeline
from pty_claude._engine.core.waits import Limit, Patience
from pty_claude._values import INTERRUPTED, SUPERSEDED


class Interrupts(Part):
    """Stops a turn, or work in the background."""

    def __init__(self, context: Context, gate: Gate, timeline: Timeline, keyboard: Keyboard) -> None:
        super().__init__(context)
        self._gate, self._timeline, self._keyboard = gate, timeline, keyboard

    async def stop_turn(self) -> None:
        turns = self.turns

        def is_in_its_hooks() -> bool:
            """A prompt's hooks run before it is recorded."""
            return turns.activity.is_occupied and self._keyboard.owner is not Owner.PROMPT

        await until(lambda: not (turns.sent or turns.returned) or is_in_its_hooks())
        if not turns.running:
            return
        ended_before = turns.ended
        async with self._keyboard.taken_by(Owner.INTERRUPT):
            if turns.ended == ended_before:
                await self._cancel(ended_before)

    async def _cancel(self, ended_before: int) -> None:
        turns, context, questions = self.turns, self.context, self._gate.questions
        deadline = context.now + Limit.TURN_STOP.seconds
        turns.request_stop(INTERRUPTED)
        # A key that comes sooner loses the prompt. The hooks module holds its request back meanwhile.
        await within(Patience.PROMPT_BEFORE_CANCEL, lambda: not turns.sent)
        await self._keyboard.put_draft_aside()  # the cancel key of vim mode could erase it
        while turns.ended == ended_before and context.now <= deadline:  # a key can be lost, or close only a dialog
            if not turns.activity.is_idle:
                await context.do(Keys.press_cancel)
            if turns.activity is Activity.WAITING:  # the caller may be deciding for a subagent in the background
                await within(Patience.CANCEL_EFFECT, lambda: turns.activity is not Activity.WAITING)
                questions.withdraw()
            await within(Patience.CANCEL_EFFECT, lambda: turns.ended > ended_before)
        has_stopped = turns.ended > ended_before
        questions.withdraw()
        await context.do(Keys.tidy_box)
        if not has_stopped:
            raise Limit.TURN_STOP.error()

    async def make_way(self) -> None:
        """End the turn for a more urgent message. As in print mode, tools may finish and the model is not told."""
        turns = self.turns
        await until(lambda: not (turns.sent or turns.returned) or turns.current)
        if not self.module.runs or self._gate.permissions.are_pending or (turns.current and turns.current.command):
            await self.stop_turn()
        elif turns.running:
            turns.request_stop(SUPERSEDED)
            await self.module.order("stop speaking")

    async def stop_agents(self) -> None:
        """The cancel key spares those in the background."""
        if self.turns.tasks.has_agents and self.module.runs:
            self._timeline.tell_of_stopped_tasks(tuple(await self.module.order("stop agents")))

    async def stop_task(self, task_id: str) -> None:
        """A task that has ended is left at that."""
        if self._timeline.notices.tasks.runs(task_id):
            await self.module.order("stop task", task=task_id)
            self._timeline.tell_of_stopped_tasks((task_id,))
