"""Decide whether print mode would switch to another model, which the hooks module can then ask.

Claude Code's own switch saves the model to the user's settings. So it is only begun, for the verdict of the
PreModelSwitch hooks, and a hook of ours then keeps it from happening.
"""

from pty_claude._claude import plugin
from pty_claude._claude.hooks import hook_answers
from pty_claude._claude.setup import models
from pty_claude._codec import Json
from pty_claude._engine.core.context import Context, Part
from pty_claude._engine.core.gate.evidence import Evidence
from pty_claude._engine.core.outputs import Lookups
from pty_claude._errors import ConflictError

_EVENT = "PreModelSwitch"
_CANNOT_ASK = (
    "a PreModelSwitch hook must allow this switch, and interactive Claude Code can ask it only about a first switch, "
    "to the alias of another family (such as sonnet). Start a new run with --model instead"
)


class ModelSwitch(Part):
    """Checks a switch against the settings and the PreModelSwitch hooks."""

    def __init__(self, context: Context, evidence: Evidence) -> None:
        super().__init__(context)
        self._evidence, self._asking = evidence, 0

    def at_hooks(self) -> Json:
        """A person who is attached may switch for good."""
        return hook_answers.ask_first(_EVENT, plugin.ONLY_ASKING) if self._asking else {}

    async def _has_hooks(self) -> bool:
        is_added = _EVENT in self.context.call.hooks or _EVENT in self.context.log.session_hook_events
        return is_added or await self.context.do(Lookups.lists_hooks_at, _EVENT, True)

    async def check(self, model: str) -> None:
        """Raises if the switch is not allowed."""
        module = self.module
        if model == (module.model or self.context.facts.chosen_model):
            return
        if not module.runs:
            if await self._has_hooks():
                raise ConflictError(_CANNOT_ASK)
            return
        said = await module.order("model choice")
        choice = models.Choice(said["own"], said["aliases"], said["settings"])
        if model != "default" and not models.is_allowed(model, choice):
            raise ConflictError(f"Model '{model}' is not among those that your settings allow")
        if (said["hasHooks"] or await self._has_hooks()) and (module.model or model != choice.own):
            # Only a live run has the hook of ours that keeps the switch from being saved.
            may_begin = self.context.call.live and not module.model
            if not (may_begin and await self.context.do(Lookups.can_ask_hooks_about, model, choice)):
                raise ConflictError(_CANNOT_ASK)
            await self._ask_hooks(model)

    async def _ask_hooks(self, model: str) -> None:
        decisions = self.context.log.decisions
        asks_before = decisions[_EVENT, "ask"]
        self._asking += 1
        said = str(await self.module.order("begin switch", None, model=model))
        self._asking -= 1  # not if the wait was cut short, since our hook may be yet to come
        await self._evidence.await_module(_EVENT)
        if plugin.ONLY_ASKING not in said:
            raise ConflictError(said)
        if decisions[_EVENT, "ask"] > asks_before:
            raise ConflictError(f"Model switch to {model} needs a confirmation, and this session cannot ask")
