"""Which of Claude Code's own slash commands are safe without a person at the screen, by `surface/commands.tsv`."""

from __future__ import annotations

from enum import Enum, auto

from pty_claude._claude import surface

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from pty_claude._values import Command

NEW_SESSION = surface.names("commands", "new-session")
NO_SKILLS = surface.names("commands", "run", "answer", "decline", "refuse")  # those that are sure to start no skill


class Verdict(Enum):
    """What becomes of a prompt that starts with a slash and a name."""

    RUN = auto()
    TEXT = auto()  # no command has the name
    ANSWERED = auto()  # by us, in the place of a version that would open a dialog or save a setting
    DECLINED = auto()  # as by print mode
    REFUSED = auto()  # by us


def verdict(name: str, known: Sequence[Command] | None) -> Verdict:
    """`known` is Claude Code's own list, where it gives one. A built-in that is new to us is refused."""
    listed = next((command for command in known or () if command.name == name), None)
    actions = surface.actions_of("commands", name)
    if "run" in actions or "prompt" in actions or (listed and not listed.built_in):
        return Verdict.RUN
    if "answer" in actions:
        return Verdict.ANSWERED
    if "decline" in actions:
        return Verdict.DECLINED
    if actions or listed:
        return Verdict.REFUSED
    return Verdict.RUN if known is None else Verdict.TEXT


def usable(known: Sequence[Command]) -> list[Command]:
    return [command for command in known if verdict(command.name, known) in (Verdict.RUN, Verdict.ANSWERED)]


def declined(name: str) -> str:
    return f"/{name} isn't available in this environment."


def why_refused(name: str) -> str:
    row = surface.rows("commands").get(name)
    return row.note if row else "it is new to pty-claude, and might open a dialog or save to your settings"
