"""Say in one word how the work of a session or a run stands, and what is wrong with it."""

from __future__ import annotations

import time

from pty_claude._errors import BEFORE_A_SCREEN
from pty_claude._sessions.store import replies

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from pty_claude._codec import Json
    from pty_claude._sessions.store.protocol import LiveFile
    from pty_claude._sessions.store.shapes import Condition, State, StateName

_LONGEST_CAUSE = 300
_LIMITS = {"max_turns": "It has reached --max-turns.", "max_budget": "It has reached --max-budget-usd."}


def plain(
    state: StateName, host: Mapping[str, Any], cause: str | None = None, resets_at: float | None = None
) -> Condition:
    """A condition with no work going on. `host` is its `live.json`, or a run's record."""
    return {
        "state": state,
        "cause": cause,
        "resetsAt": resets_at,
        "currentTool": None,
        "silentSeconds": None,
        "branch": host.get("branch"),
        "worktree": host.get("worktree"),
    }


def of_work(state: State, host: LiveFile) -> Condition | None:
    """The condition of work that is under way. None if there is none."""
    if state["pendingInput"] != "none":
        return {**plain(state["pendingInput"], host), "currentTool": state["toolCall"] and state["toolCall"]["name"]}
    if not state["turnInProgress"]:
        return None
    if until := host.get("limitedUntil"):
        return plain("limited", host, "It sleeps until the usage limit is reset.", until)
    heard_at = host.get("heardAt")
    return {
        **plain("working", host, "A person has the keyboard." if host.get("isTaken") else None),
        "currentTool": host.get("currentTool"),
        "silentSeconds": None if heard_at is None else max(0, int(time.time() - heard_at)),
    }


def of_failure(turn: Json | None, host: Mapping[str, Any]) -> Condition | None:
    """The condition after that `turn_end`. None if the turn has not failed."""
    if not turn or turn.get("stopReason") not in replies.FAILED:
        return None
    cause = _LIMITS.get(turn["stopReason"]) or brief(turn["text"])
    return plain("limited" if turn.get("resetsAt") else "failed", host, cause, turn.get("resetsAt"))


def brief(error: str) -> str:
    """An error's first line, and the next if that is only its heading. A screen that it quotes is left out."""
    lines = error.partition(BEFORE_A_SCREEN)[0].strip().splitlines() or [""]
    return " ".join(lines[: 2 if lines[0].endswith(":") else 1])[:_LONGEST_CAUSE]
