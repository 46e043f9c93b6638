"""Enter each prompt, and see that Claude Code records it.

No prompt is typed while Claude Code works: a dialog could come up under the keys, and Enter would answer it. So a
message joins a running turn only while our hook has paused that turn, between its tools and its next request.
Agents in the background are paused in the same way.
"""

import contextlib
import math

from pty_claude._claude.cli.prompt import Prompt
from pty_claude._claude.records.status import Activity
from pty_claude._engine.core.context import Context, Part
from pty_claude._engine.core.gate.gate import Gate
from pty_claude._engine.core.inbox.command_answers import CommandAnswers
from pty_claude._engine.core.inbox.dialogs import Dialogs
from pty_claude._engine.core.inbox.keyboard import Keyboard, Owner
from pty_claude._engine.core.inbox.prompts import Prompts
from pty_claude._engine.core.outputs import Keys, Lookups
from pty_claude._engine.core.scheduler import until, within
from pty_claude._engine.core.waits import Limit, Patience
from pty_claude._errors import ClaudeError


class Typist(Part):
    """Chooses the moment at which the next prompt is typed."""

    def __init__(self, context: Context, gate: Gate, keyboard: Keyboard, prompts: Prompts, dialogs: Dialogs) -> None:
        super().__init__(context)
        self._gate, self._keyboard, self._prompts, self._dialogs = gate, keyboard, prompts, dialogs
        self.answers = CommandAnswers(context, gate)
        self.is_paused = False  # for a resume
        self.was_queued: bool | None = None  # by the module's word, of the last prompt that was typed into a turn
        self._awaits_hooks = False  # of that prompt. After an interrupt, Claude Code runs them anew
        self._held_at = -math.inf

    async def _enter(self, awaits_echo: bool) -> Prompt | None:
        """Gives the prompt, if one has gone in."""
        if not (prompt := await self._prompts.take(self.answers)):
            return None
        if not await self.context.do(Keys.enter_prompt, prompt, awaits_echo):
            self._prompts.send_again(prompt)
            return None
        if self.turns.sent is prompt:
            self.turns.restart_quiet(self.context.now)
        return prompt

    # Between turns

    @property
    def _may_try(self) -> bool:
        is_needed = self._dialogs.block_the_box or self._gate.holds or self._keyboard.is_needed_before(Owner.PROMPT)
        return self._prompts.one_is_next and not (is_needed or self.is_paused or self.module.unmet_need)

    def _can_type(self) -> bool:
        screen = self.context.screen
        is_occupied = self.turns.activity.is_occupied and not self._only_agents_work
        return self._may_try and screen.box_shown and not (screen.person.has_panel or is_occupied)

    @property
    def _only_agents_work(self) -> bool:
        """Claude Code calls itself busy while they do. The module can keep their calls from asking under our keys."""
        turns, module = self.turns, self.module
        is_between_turns = (
            module.runs and not module.is_in_a_turn and (turns.is_cut_off or not (turns.current or turns.sent))
        )
        is_busy = turns.activity is Activity.BUSY and turns.tasks.has_agents
        return is_between_turns and is_busy and not self._gate.permissions.are_pending

    def _waits_behind_person(self) -> bool:
        return self._may_try and self.turns.activity is not Activity.BUSY and self._keyboard.person_is_in_the_way

    async def enter_next(self, awaits_echo: bool) -> None:
        """Waits for a prompt. It may return without having entered it, if something else has come first."""
        await until(lambda: self._can_type() or self._waits_behind_person())
        async with contextlib.AsyncExitStack() as owning:
            try:
                await owning.enter_async_context(self._keyboard.taken_by(Owner.PROMPT))
                if self.context.screen.person.has_typed and await within(Patience.FREE_BOX, self._can_type):
                    await self._keyboard.put_draft_aside()
            except ClaudeError as error:
                if self.context.scheduler.failure:
                    raise
                await self._prompts.refuse_next(str(await self.context.do(Lookups.with_screen, error)))
                return
            if self._can_type():
                if self._only_agents_work:
                    owning.enter_context(self._gate.holds.taken_for("a prompt beside background agents"))
                await self._enter(awaits_echo)

    # Into a turn

    def _can_join(self) -> bool:
        """An agent in the background may be asking for something."""
        gate, screen, turns = self._gate, self.context.screen, self.turns
        is_taken = gate.holds or gate.permissions.are_pending or self._keyboard.owner
        is_free = screen.box_shown and not is_taken and turns.activity is not Activity.WAITING
        return bool(turns.current and is_free and not turns.sent)

    @property
    def _has_one_to_join(self) -> bool:
        """Beside a person who is at the keyboard, or has left something there, a prompt has a turn of its own."""
        person = self.context.screen.person
        is_theirs = person.has_typed and (person.is_attached or person.has_draft or person.has_panel)
        return self._prompts.one_may_join and self.module.runs and not is_theirs

    async def _ask_for_pauses(self) -> None:
        """Only a live call has a settings hook for this, since that costs a process after each reply's tools."""
        with contextlib.suppress(ClaudeError):  # the message then gets the next turn
            await self.module.order("pause after tools")

    async def join_turn(self) -> None:
        """Call this while a hook keeps the turn from its next request."""
        turns, prompts = self.turns, self._prompts
        if not self._has_one_to_join or self._gate.limits.module_owes_a_stop:
            return
        is_free = await within(Patience.FREE_BOX, lambda: turns.stop or self._can_join())
        if not is_free or turns.stop or not self._has_one_to_join:
            return
        self.was_queued = None
        with self._gate.holds.taken_for("a message that joins the turn"):
            async with self._keyboard.taken_by(Owner.PROMPT):
                if not (prompt := await self._enter(awaits_echo=False)):
                    return
        self._awaits_hooks = True
        try:
            await until(lambda: self.was_queued is not None or turns.sent is not prompt or not self.module.runs)
        finally:
            self._awaits_hooks = False
        if self.was_queued is False and turns.sent is prompt:  # blocked, with no record. A turn of its own will say why
            prompt.may_join = False
            prompts.send_again(prompt)
        elif not turns.current:
            turns.restart_quiet(self.context.now)

    # Its record

    def watch(self) -> None:
        """Claude Code holds the first prompt until its plugins have started, and calls itself idle all that time.

        The signs of that are the debug log, which can lag, and the spinner, which a slash command does not get.
        """
        context, turns = self.context, self.turns
        if self._has_one_to_join and not (context.call.live or self.module.pauses_after_tools):
            self.module.pauses_after_tools = True
            context.start(self._ask_for_pauses())
        is_on_its_way = self._keyboard.owner is Owner.PROMPT or self._awaits_hooks or turns.activity.is_occupied
        if not (turns.sent and context.is_ready) or is_on_its_way:
            return
        if context.screen.spinner_shown or context.log.starting_modules:
            self._held_at = context.now  # remembered, since a half-painted frame has no spinner
        quiet_s = turns.quiet_for(context.now)
        if min(quiet_s, context.now - self._held_at) > Limit.PROMPT_RECORD.seconds:
            lost = (
                "the prompt never appeared in the transcript" if context.transcript.path else "no transcript appeared"
            )
            raise Limit.PROMPT_RECORD.error(f"{lost} under {context.started.records}")
        if quiet_s > Limit.HELD_PROMPT.seconds:
            raise Limit.HELD_PROMPT.error()
