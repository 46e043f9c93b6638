"""What the user's set-up puts before the first prompt, arranged as print mode arranges it.

Print mode joins an agent's `initialPrompt` to the first prompt, and gives a SessionStart hook's `initialUserMessage` a
turn before it. Interactive mode gives the former a turn, and drops the latter. Both are known only once a prompt is
about to enter, so that one is held at the door, and ours is then sent again.
"""

from __future__ import annotations

from collections.abc import Callable

from pty_claude._claude.cli.prompt import Prompt
from pty_claude._claude.log.hook_log import HookLog
from pty_claude._engine.observations import Observation, PromptTakenBack
from pty_claude._engine.prompts import Prompts
from pty_claude._engine.turns import Turns
from pty_claude._system.conditions import Conditions

_RECORDING_S = 5.0


class Opening:
    def __init__(
        self,
        has_agent: bool,
        hook_log: Callable[[], HookLog],
        turns: Turns,
        observe: Callable[[Observation], None],
        prompts: Prompts,
        conditions: Conditions,
    ) -> None:
        self._has_agent, self._hook_log, self._prompts = has_agent, hook_log, prompts
        self._turns, self._observe, self._conditions = turns, observe, conditions
        self._is_over = False
        self._agents_words: str | None = None
        self._held = 0

    def admits(self, text: str) -> bool:
        """Whether a prompt that is about to enter may."""
        sent = self._turns.sent
        if self._is_over:
            return True
        if not (sent and sent.starts_like(text)):
            if not self._has_agent:
                return True
            self._agents_words = text
        else:
            self._is_over = True
            if not (self._agents_words or self._hook_log().first_message):
                return True
            self._conditions.spawn(self._send_again(sent))
        self._held += 1
        return False

    async def _send_again(self, ours: Prompt) -> None:
        turns = self._turns
        await self._conditions.pause(_RECORDING_S, lambda: turns.held_prompts >= self._held and turns.activity.is_idle)
        if turns.sent is not ours or turns.stop:  # an interrupt has come between
            return
        text = f"{self._agents_words}\n\n{ours.text}" if self._agents_words else ours.text
        before = [Prompt(first)] if (first := self._hook_log().first_message) else []
        self._prompts.put_first([*before, ours.with_text(text)])
        self._observe(PromptTakenBack())
        self._conditions.check()
