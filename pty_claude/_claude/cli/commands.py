"""Which of Claude Code's own slash commands are safe without a person at the screen."""

from __future__ import annotations

from enum import Enum, auto

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from pty_claude._values import Command

# They prompt the model, or print something that the transcript records.
_RUN = frozenset(
    "batch claude-api clear code-review compact context dataviz debug deep-research doctor fewer-permission-prompts "
    "goal init insights loop new plugin-authoring reload-skills rename reset review run run-skill-generator "
    "security-review simplify team-onboarding update-config verify workflow-authoring".split()
)
NEW_SESSION = ("clear", "new", "reset")
# Print mode has a version of these. The interactive one opens a dialog or saves to the user's settings.
_DIFFERENT = frozenset(
    "advisor agents auto-mode-setup autocompact color config cost effort fast focus heapdump list-agents mcp model "
    "output-style recap reload-plugins settings stats usage".split()
)
# Print mode declines these too.
_INTERACTIVE = frozenset(
    "add-dir allowed-tools android app background bashes bg branch btw bug buddy cd checkpoint chrome continue copy "
    "desktop diff exit export extra-usage feedback fork help hooks ide install-github-app install-slack-app ios "
    "keybindings login logout marketplace memory mobile passes permissions plan plugin plugins powerup "
    "privacy-settings quit radio rc release-notes remote-control remote-env resume rewind sandbox scroll-speed "
    "setup-bedrock setup-vertex skills status statusline stickers subtask tasks teleport terminal-setup theme tui "
    "ultraplan ultrareview undo upgrade vim voice workflows".split()
)
# Of all the above, those that are sure to start no skill.
NO_SKILLS = _DIFFERENT | _INTERACTIVE | {"compact", "context", "reload-skills", "rename", *NEW_SESSION}


class Verdict(Enum):
    """What becomes of a prompt that starts with a slash and a name."""

    RUN = auto()
    TEXT = auto()  # no command has the name
    DECLINED = auto()  # as by print mode
    REFUSED = auto()  # by us


def verdict(name: str, known: Sequence[Command] | None) -> Verdict:
    """`known` is Claude Code's own list, where it gives one. A built-in that is new to us is refused."""
    listed = next((command for command in known or () if command.name == name), None)
    if name in _RUN or (listed and not listed.built_in):
        return Verdict.RUN
    if name in _INTERACTIVE:
        return Verdict.DECLINED
    if name in _DIFFERENT or listed:
        return Verdict.REFUSED
    return Verdict.RUN if known is None else Verdict.TEXT


def usable(known: Sequence[Command]) -> list[Command]:
    return [command for command in known if verdict(command.name, known) is Verdict.RUN]


def declined(name: str) -> str:
    return f"/{name} isn't available in this environment."
