"""Errors, split by whose fault they are."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from datetime import datetime

BEFORE_A_SCREEN = " Claude Code's screen:"  # in an error. What follows can show the conversation
TIMED_OUT = 124  # our exit code then, as that of timeout(1)


class Details:
    """What an error of the Python API carries beside its message. Each is None where it is not known."""

    status: int | None = None
    """The API's HTTP status."""
    session_id: str | None = None
    total_cost_usd: float | None = None
    resets_at: datetime | None = None
    """When the usage limit that was reached is lifted."""


class PtyClaudeError(Details, Exception):
    """The base of every error that pty-claude raises, but for a timeout."""


class UsageError(PtyClaudeError):
    """The call cannot be carried out as it was made."""


class ClaudeError(PtyClaudeError):
    """Claude Code is missing, died, or did something that we do not recognise."""


class SessionNotFoundError(UsageError):
    """No session has that id or name."""


class ConflictError(UsageError):
    """The session's state forbids the call: it awaits a selection, awaits none, or exists already."""


class WordedError(UsageError):
    """A refusal in Claude Code's own words. Callers match on those, so it is printed with no prefix."""


class ClaudeTimeoutError(Details, TimeoutError):
    """The caller's timeout ran out. It is no `PtyClaudeError`, so that an `except` for those lets it pass."""
