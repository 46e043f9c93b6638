"""Decide how long to wait for a prompt that Claude Code has been given and has not recorded.

Claude Code holds the first prompt until its plugins have started. Its status file says idle all that time. The signs
that the prompt is only held are the debug log, which can lag, and the spinner, which a slash command does not get.
"""

from __future__ import annotations

from enum import Enum, auto

_UNRECORDED_S = 10.0
LONGEST_HOLD_S = 600  # as long as Claude Code gives a hook


class Uptake(Enum):
    DUE = auto()
    LOST = auto()
    STUCK = auto()


class UptakeWatch:
    """Pure: it is told what is there and when."""

    def __init__(self) -> None:
        self._held_at = float("-inf")

    def look(self, quiet_s: float, is_held: bool, now: float) -> Uptake:
        """`quiet_s` is how long Claude Code has been idle with nothing new recorded."""
        if is_held:  # remembered, since a half-painted frame has no spinner
            self._held_at = now
        if min(quiet_s, now - self._held_at) > _UNRECORDED_S:
            return Uptake.LOST
        return Uptake.STUCK if quiet_s > LONGEST_HOLD_S else Uptake.DUE
