"""What the user's set-up puts before the first prompt, arranged as print mode arranges it.

Print mode joins an agent's `initialPrompt` to the first prompt, and gives a SessionStart hook's `initialUserMessage` a
turn before it. Interactive mode gives the former a turn, and drops the latter. Both are known only once a prompt is
about to enter, so that one is held at the door, and ours is then sent again.
"""

from pty_claude._claude.cli.prompt import Prompt
from pty_claude._engine.core.context import Context, Part
from pty_claude._engine.core.inbox.prompts import Prompts
from pty_claude._engine.core.scheduler import within
from pty_claude._engine.core.waits import Patience


class FirstPromptGate(Part):
    """Asked about each prompt that is about to enter, until ours has."""

    def __init__(self, context: Context, prompts: Prompts) -> None:
        super().__init__(context)
        self._prompts = prompts
        self._is_over = False
        self._agents_words: str | None = None
        self._held = 0

    def admit(self, text: str) -> bool:
        """Let a prompt enter, or arrange for it to come again. Whether it may enter now."""
        sent = self.turns.sent
        if self._is_over:
            return True
        if not (sent and sent.starts_like(text)):
            if not self.context.started.has_agent:
                return True
            self._agents_words = text
        else:
            self._is_over = True
            if not (self._agents_words or self.context.log.first_message):
                return True
            self.context.start(self._send_again(sent))
        self._held += 1
        return False

    async def _send_again(self, ours: Prompt) -> None:
        turns = self.turns
        await within(Patience.HELD_PROMPT_RECORD, lambda: turns.held_prompts >= self._held and turns.activity.is_idle)
        if turns.sent is not ours or turns.stop:  # an interrupt has come between
            return
        text = f"{self._agents_words}\n\n{ours.text}" if self._agents_words else ours.text
        before = [Prompt(first)] if (first := self.context.log.first_message) else []
        self._prompts.send_again(*before, ours.with_text(text))
