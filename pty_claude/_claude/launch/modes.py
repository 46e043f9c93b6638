"""Have Claude Code start in the permission mode that print mode would. Left alone, it starts in auto.

Switching auto mode off also takes the classifier out of plan mode, which `plan_mode` then makes up for.
"""

from __future__ import annotations

from pty_claude._claude.launch import startup
from pty_claude._errors import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection

    from pty_claude._claude.cli.arguments import Arguments
    from pty_claude._claude.cli.call import Call
    from pty_claude._claude.setup.config import Config
    from pty_claude._codec import Json

_MAY_BYPASS = "--allow-dangerously-skip-permissions"
NO_AUTO_MODE: Json = {"disableAutoMode": "disable"}


def _named(arguments: Arguments) -> str | None:
    bypass = "bypassPermissions" if arguments.has("--dangerously-skip-permissions") else None
    return bypass or arguments.last("--permission-mode")


def is_certain(arguments: Arguments) -> bool:
    """Whether the call's own mode is sure to count. A setting can forbid bypass mode, and then none is named."""
    return _named(arguments) not in (None, "bypassPermissions")


class Mode:
    def __init__(self, call: Call, config: Config, guards_plan_mode: bool) -> None:
        """`guards_plan_mode` says that a hook of ours sees each tool call."""
        self._call, self._config, self._guards_plan_mode = call, config, guards_plan_mode
        named = _named(call.arguments)
        self.is_named = bool(named)
        self.likely = named or config.default_mode  # Claude Code chooses the real one
        self.may_bypass = self.likely == "bypassPermissions" or call.arguments.has(_MAY_BYPASS)
        self.dropped: list[str] = []  # of the caller's flags
        # Where bypass mode is on offer, interactive plan mode bypasses too. A run that cannot leave it needs no offer.
        if self.likely == "plan" and not (guards_plan_mode and (call.live or call.prompt_tool)):
            self.may_bypass, self.dropped = False, [_MAY_BYPASS]
        self.flags: list[str] = []
        self.settings: Json = {}
        self.proved_by: tuple[str, ...] = ()  # if any, the screen must show one of these before the first prompt
        self.awaits_offer = False  # it comes a moment after the input box, and Enter would accept it

    @property
    def reachable(self) -> list[str]:
        """By the mode key."""
        wide = ["bypassPermissions"] * self.may_bypass + ["auto"] * (self.likely == "auto")
        return ["default", "acceptEdits", "plan", *wide]

    @property
    def lacks_classifier(self) -> bool:
        """By our doing."""
        return self.settings is NO_AUTO_MODE and self._config.setting("disableAutoMode") != "disable"

    @property
    def can_plan(self) -> bool:
        """Whether plan mode allows no more than print mode's."""
        return self._guards_plan_mode or not (self.may_bypass or self.lacks_classifier)

    def arrange(self, inherits: bool, can_set: Callable[[str], bool], met: Collection[str]) -> None:
        """`inherits` says that a flag can name the mode for when nothing else does.

        Under that flag, neither a project nor an agent can widen the mode, as they can in print mode.
        """
        call, config = self._call, self._config
        may_try = not self.is_named and startup.WRONG_MODE not in met
        # Only hooks can hold an agent's opening words back until the mode is proved.
        has_agent = may_try and config.has_agent and not (config.hooks_off and config.agent_may_open)
        has_settings = can_set("disableAutoMode")
        # Without a hook of ours, only the classifier keeps plan mode from writing.
        keeps_auto = self.likely == "auto" or (self.likely == "plan" and not self._guards_plan_mode and inherits)
        if has_settings and not keeps_auto and (call.attended or not inherits):
            self.settings = NO_AUTO_MODE  # or a person's dialogs gain an option for it
        elif has_settings and self.likely not in ("auto", "plan") and has_agent:
            self.settings, self.proved_by = NO_AUTO_MODE, ("default", "acceptEdits", "dontAsk", "bypassPermissions")
        elif startup.AUTO_MODE_OFFER in met or (inherits and config.may_offer_auto_mode):
            self._avoid_the_offer(can_set, was_made=startup.AUTO_MODE_OFFER in met)
        if is_certain(call.arguments) or (self.settings is NO_AUTO_MODE and has_settings):
            return
        if may_try and self.likely == "acceptEdits" and config.project_chooses_mode:
            self.proved_by = ("acceptEdits",)
        elif inherits:
            self.flags = ["--inherit-permission-mode=default"]
        elif not (self.is_named or config.setting("permissions", "defaultMode")):
            self.flags = ["--permission-mode=default"]

    def _avoid_the_offer(self, can_set: Callable[[str], bool], was_made: bool) -> None:
        """Claude Code offers auto mode if the user's own settings are the only ones that name a mode.

        So ours name it too. A wide mode that we have only read is not repeated, until the offer shows that it counts.
        """
        call, theirs = self._call, self._config.users_mode
        is_safe = theirs in ("default", "manual", "dontAsk", "plan") or bool(was_made and theirs)
        may_plan = self.likely == "plan" or (call.live and not call.attended and not was_made)
        if can_set("permissions") and (is_safe or self.is_named):
            self.settings = {"permissions": {"defaultMode": theirs if is_safe else "default"}}
        elif not may_plan and self.likely != "auto" and (can_set("disableAutoMode") or self._config.takes_policy):
            self.settings = NO_AUTO_MODE
        elif was_made:
            raise UsageError("Claude Code offers auto mode: answer that once, or give --settings a defaultMode")
        else:
            self.awaits_offer = True
