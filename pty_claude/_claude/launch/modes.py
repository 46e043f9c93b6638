"""Have Claude Code start in the permission mode that print mode would. Left alone, it starts in auto.

Switching auto mode off also takes the classifier out of plan mode, which `plan_mode` then makes up for.
"""

from pty_claude._claude.cli.arguments import Arguments
from pty_claude._claude.launch import startup
from pty_claude._claude.launch.situation import Situation
from pty_claude._codec import Json
from pty_claude._errors import UsageError
from pty_claude._system.frozen import Frozen

MAY_BYPASS = "--allow-dangerously-skip-permissions"


def _named(arguments: Arguments) -> str | None:
    bypass = "bypassPermissions" if arguments.has("--dangerously-skip-permissions") else None
    return bypass or arguments.last("--permission-mode")


def is_certain(arguments: Arguments) -> bool:
    """Whether the call's own mode is sure to count. A setting can forbid bypass mode, and then none is named."""
    return _named(arguments) not in (None, "bypassPermissions")


class Mode(Frozen):
    """The permission mode that Claude Code is to start in, what makes it do so, and where it can go from there."""

    likely: str  # Claude Code chooses the real one
    may_bypass: bool
    flags: tuple[str, ...] = ()
    disables_auto: bool = False
    in_our_settings: object = None  # the mode that they name
    proved_by: tuple[str, ...] = ()  # if any, the screen must show one of these before the first prompt
    awaits_offer: bool = False  # of auto mode: it comes a moment after the input box, and Enter would accept it
    lacks_classifier: bool = False  # because we have switched auto mode off, and the user has not
    can_plan: bool = True  # plan mode allows no more than print mode's

    @property
    def reachable(self) -> list[str]:
        """The modes that the mode key can reach."""
        wide = {"bypassPermissions": self.may_bypass, "auto": self.likely == "auto"}
        return ["default", "acceptEdits", "plan", *(name for name, is_offered in wide.items() if is_offered)]

    @property
    def settings(self) -> Json:
        if self.disables_auto:
            return {"disableAutoMode": "disable"}
        return {"permissions": {"defaultMode": self.in_our_settings}} if self.in_our_settings else {}


def choose(situation: Situation) -> Mode:
    call, config = situation.call, situation.config
    named = _named(call.arguments)
    likely = named or config.default_mode
    may_bypass = likely == "bypassPermissions" or call.arguments.has(MAY_BYPASS)
    # Where bypass mode is on offer, interactive plan mode bypasses too. A run that cannot leave it needs no offer.
    if likely == "plan" and not (situation.hooks and (call.live or call.prompt_tool)):
        may_bypass = False
    may_guess = not named and startup.WRONG_MODE not in situation.met
    mode = _with_settings(Mode(likely=likely, may_bypass=may_bypass), situation, may_guess)
    if not (is_certain(call.arguments) or (mode.disables_auto and situation.can_set("disableAutoMode"))):
        if may_guess and likely == "acceptEdits" and config.project_chooses_mode:
            mode = mode.replace(proved_by=("acceptEdits",))
        elif situation.inquiry.capabilities.inherits_mode:
            # Under this flag, neither a project nor an agent can widen the mode, as they can in print mode.
            mode = mode.replace(flags=("--inherit-permission-mode=default",))
        elif not (named or config.setting("permissions", "defaultMode")):
            mode = mode.replace(flags=("--permission-mode=default",))
    lacks_classifier = mode.disables_auto and config.setting("disableAutoMode") != "disable"
    can_plan = situation.hooks or not (may_bypass or lacks_classifier)
    return mode.replace(lacks_classifier=lacks_classifier, can_plan=can_plan)


def _with_settings(mode: Mode, situation: Situation, may_guess: bool) -> Mode:
    """Keep auto mode and its offer away. With `may_guess`, Claude Code may choose the mode, which is then proved."""
    config, inherits = situation.config, situation.inquiry.capabilities.inherits_mode
    # Only hooks can hold an agent's opening words back until the mode is proved.
    has_agent = may_guess and config.has_agent and not (config.hooks_off and config.agent_may_open)
    # Without a hook of ours, only the classifier keeps plan mode from writing.
    keeps_auto = mode.likely == "auto" or (mode.likely == "plan" and not situation.hooks and inherits)
    if situation.can_set("disableAutoMode"):
        if not keeps_auto and (situation.call.attended or not inherits):
            return mode.replace(disables_auto=True)  # or a person's dialogs gain an option for it
        if mode.likely not in ("auto", "plan") and has_agent:
            proofs = ("default", "acceptEdits", "dontAsk", "bypassPermissions")
            return mode.replace(disables_auto=True, proved_by=proofs)
    may_be_offered = startup.AUTO_MODE_OFFER in situation.met or (inherits and config.may_offer_auto_mode)
    return _avoiding_the_offer(mode, situation) if may_be_offered else mode


def _avoiding_the_offer(mode: Mode, situation: Situation) -> Mode:
    """Claude Code offers auto mode if the user's own settings are the only ones that name a mode.

    So ours name it too. A wide mode that we have only read is not repeated, until the offer shows that it counts.
    """
    call, config, was_made = situation.call, situation.config, startup.AUTO_MODE_OFFER in situation.met
    is_safe = config.users_mode in ("default", "manual", "dontAsk", "plan") or bool(was_made and config.users_mode)
    may_plan = mode.likely == "plan" or (call.live and not call.attended and not was_made)
    if situation.can_set("permissions") and (is_safe or _named(call.arguments)):
        return mode.replace(in_our_settings=config.users_mode if is_safe else "default")
    if not may_plan and mode.likely != "auto" and (situation.can_set("disableAutoMode") or config.takes_policy):
        return mode.replace(disables_auto=True)
    if was_made:
        raise UsageError("Claude Code offers auto mode: answer that once, or give --settings a defaultMode")
    return mode.replace(awaits_offer=True)
