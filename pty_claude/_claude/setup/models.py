"""Which models a session may switch to. The hooks module can ask for any, so it is we who must refuse the others."""

import re
from typing import NamedTuple

from pty_claude._codec import Json

FAMILIES = ("opus", "sonnet", "haiku", "fable")
_ALIASES = ("default", "best", "opusplan", *FAMILIES)


class Choice(NamedTuple):
    """What Claude Code says, at the moment of a switch."""

    own: str  # the model that its process has
    aliases: list[str]  # that it allows
    settings: Json  # merged


def _plain(model: str) -> str:
    return model.strip().lower().partition("[")[0]


def _bare(model: str) -> str:
    """A model's name without a cloud's prefix or the vendor's."""
    return _plain(model).rpartition("claude-")[2]


def _extends(model: str, entry: str) -> bool:
    return bool(re.match(rf"{re.escape(_bare(entry))}($|[-@:])", _bare(model)))


def _family(model: str) -> str | None:
    return next((family for family in FAMILIES if family in _plain(model)), None)


def is_allowed(model: str, choice: Choice) -> bool:
    """Whether the settings allow the model. Claude Code judges an alias, and any other name is refused in doubt."""
    allowed, denied = choice.settings.get("availableModels"), list(map(str, choice.settings.get("deniedModels") or ()))
    if _plain(model) in _ALIASES:
        return _plain(model) in map(_plain, choice.aliases) or (allowed is None and not denied)
    family = _family(model)
    if any(not family or _plain(each) == family or _extends(model, each) for each in denied):
        return False
    if allowed is None:
        return True
    named = [str(each) for each in allowed if _plain(str(each)) not in _ALIASES]
    if _plain(model) in map(_plain, named):
        return True
    if choice.settings.get("availableModelsMatch") != "exact" and any(_extends(model, each) for each in named):
        return True
    # A family's name allows all of it, unless the list also names some of its members.
    return family is not None and family in map(_plain, allowed) and family not in map(_family, named)


def can_be_asked_about(model: str, choice: Choice, env: Json) -> bool:
    """Whether Claude Code is sure to run its PreModelSwitch hooks if the module sets that model in /config.

    It takes only an alias there. For the model that it has, it runs no hook, and saves the choice to the settings.
    """
    family, own = _plain(model), _family(choice.own)
    stands_for = {**env, **(choice.settings.get("env") or {})}.get(f"ANTHROPIC_DEFAULT_{family.upper()}_MODEL", family)
    is_remapped = bool(choice.settings.get("modelOverrides")) or _family(str(stands_for)) != family
    return model in choice.aliases and family in FAMILIES and own not in (None, family) and not is_remapped
