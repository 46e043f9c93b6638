"""The gate's parts, and what they have to do together."""

from pty_claude._engine.core.context import Context, Part
from pty_claude._engine.core.gate.callbacks import Callbacks
from pty_claude._engine.core.gate.display import DisplayHooks
from pty_claude._engine.core.gate.evidence import Evidence
from pty_claude._engine.core.gate.holds import Holds
from pty_claude._engine.core.gate.limits import Limits
from pty_claude._engine.core.gate.model_switch import ModelSwitch
from pty_claude._engine.core.gate.permissions import Permissions
from pty_claude._engine.core.gate.questions import Questions
from pty_claude._engine.core.gate.schedules import Schedules
from pty_claude._engine.core.gate.tool_calls import CallGuard
from pty_claude._engine.core.scheduler import expect
from pty_claude._engine.core.waits import Limit
from pty_claude._errors import ClaudeError


class Gate(Part):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.holds, self.questions = Holds(), Questions(context)
        self.evidence, self.schedules = Evidence(context), Schedules(context)
        self.limits = Limits(context, self.holds)
        self.calls = CallGuard(context, self.limits, self.holds, self.evidence, self.schedules)
        self.permissions = Permissions(context, self.evidence, self.questions)
        self.callbacks = Callbacks(context, self.questions, self.calls)
        self.display = DisplayHooks(context, self.evidence, self.callbacks)
        self.model_switch = ModelSwitch(context, self.evidence)
        self.module.on_loss = self._on_module_loss

    def begin_process(self) -> None:
        """Another Claude Code has another log."""
        for part in (self.evidence, self.calls, self.permissions):
            part.begin_process()

    def begin_turn(self) -> None:
        self.limits.begin_turn()
        self.permissions.begin_turn()

    def watch(self) -> None:
        """Fail the session if its records show that a guard has stopped working."""
        self.limits.watch()
        self.calls.watch()

    def _on_module_loss(self) -> None:
        self.permissions.forget_hooks()
        if self.limits.module_owes_a_stop:
            self.context.fail(ClaudeError(self.module.cannot_enforce("--max-turns")))
        # A reload unloads the module for a moment.
        self.context.start(expect(Limit.MODULE_RELOAD, lambda: not self.module.unmet_need, self.module.unmet_need))
