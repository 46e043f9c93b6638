"""The inbox's parts, and what they have to do together."""

from pty_claude._engine.core.context import Context
from pty_claude._engine.core.gate.gate import Gate
from pty_claude._engine.core.inbox.dialogs import Dialogs
from pty_claude._engine.core.inbox.first_prompt import FirstPromptGate
from pty_claude._engine.core.inbox.interrupts import Interrupts
from pty_claude._engine.core.inbox.keyboard import Keyboard
from pty_claude._engine.core.inbox.mode_switch import ModeSwitch
from pty_claude._engine.core.inbox.person import PersonsTurn
from pty_claude._engine.core.inbox.prompts import Prompts
from pty_claude._engine.core.inbox.typist import Typist
from pty_claude._engine.core.timeline.timeline import Timeline


class Inbox:
    def __init__(self, context: Context, gate: Gate, timeline: Timeline) -> None:
        self.keyboard = keyboard = Keyboard(context, gate)
        self.prompts = prompts = Prompts(context, timeline)
        self.dialogs = Dialogs(context, gate, keyboard)
        self.typist = Typist(context, gate, keyboard, prompts, self.dialogs)
        self.first_prompt = FirstPromptGate(context, prompts)
        self.interrupts = Interrupts(context, gate, timeline, keyboard)
        self.mode_switch = ModeSwitch(context, gate, keyboard)
        self._person = PersonsTurn(context, gate, keyboard)

    def watch(self, has_work: bool) -> None:
        """Start what the screen calls for, or raise if it shows that the work is stuck."""
        self._person.watch()
        self.dialogs.watch(has_work, self.prompts.one_is_next)
        self.typist.watch()
