"""Have the hooks module ask another model, if print mode would switch to it.

Claude Code's own switch saves the model to the user's settings. So it is only begun, for the verdict of the
PreModelSwitch hooks, and a hook of ours then keeps it from happening.
"""

from __future__ import annotations

from pty_claude._claude import plugin
from pty_claude._claude.hooks import hook_answers
from pty_claude._claude.setup import models, plugins
from pty_claude._codec import Json
from pty_claude._engine.evidence import Evidence
from pty_claude._engine.in_force import InForce
from pty_claude._engine.module import Module
from pty_claude._errors import ConflictError

_EVENT = "PreModelSwitch"
_CANNOT_ASK = (
    "a PreModelSwitch hook must allow this switch, and interactive Claude Code can ask it only about a first switch, "
    "to the alias of another family (such as sonnet). Start a new run with --model instead"
)


class ModelSwitch:
    def __init__(self, in_force: InForce, module: Module, evidence: Evidence) -> None:
        self._call, self._module, self._evidence = in_force.call, module, evidence
        self._asking = 0

    def at_hooks(self) -> Json:
        """A person who is attached may switch for good."""
        return hook_answers.ask_first(_EVENT, plugin.ONLY_ASKING) if self._asking else {}

    def _has_hooks(self) -> bool:
        config = self._evidence.source.config
        found = filter(None, plugins.enabled(self._call().arguments, config).values())
        listed = _EVENT in self._call().hooks or _EVENT in self._evidence.log.session_hook_events
        return listed or bool(config.hooks_that_run(_EVENT)) or any(_EVENT in each.hooked_events for each in found)

    async def check(self, model: str, chosen: str | None) -> None:
        """Raises if the switch is not allowed. `chosen` is the name with which the process was started."""
        module = self._module
        if model == (module.model or chosen):
            return
        if not module.runs:
            if self._has_hooks():
                raise ConflictError(_CANNOT_ASK)
            return
        said = await module.order("model choice")
        choice = models.Choice(said["own"], said["aliases"], said["settings"])
        if model != "default" and not models.is_allowed(model, choice):
            raise ConflictError(f"Model '{model}' is not among those that your settings allow")
        if (said["hasHooks"] or self._has_hooks()) and (module.model or model != choice.own):
            if module.model or not models.can_be_asked_about(model, choice, self._evidence.source.config.env):
                raise ConflictError(_CANNOT_ASK)
            await self._ask_hooks(model)

    async def _ask_hooks(self, model: str) -> None:
        asks_before = self._evidence.log.decisions[_EVENT, "ask"]
        self._asking += 1
        said = str(await self._module.order("begin switch", None, model=model))
        self._asking -= 1  # not if the wait was cut short, since our hook may be yet to come
        await self._evidence.await_module(_EVENT)
        if plugin.ONLY_ASKING not in said:
            raise ConflictError(said)
        if self._evidence.log.decisions[_EVENT, "ask"] > asks_before:
            raise ConflictError(f"Model switch to {model} needs a confirmation, and this session cannot ask")
