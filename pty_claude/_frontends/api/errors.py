"""What the API's errors carry."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import TypeVar

from pty_claude._errors import Details, PtyClaudeError
from pty_claude._frontends.api.values import PendingInput

E = TypeVar("E", bound=Details)


class InputRequiredError(PtyClaudeError):
    """The session asks something, and `on_input` says not to wait for that. It can still be answered."""

    pending_input: PendingInput


def detailed(
    error: E, session_id: str | None, cost: float | None, status: int | None = None, resets_at: float | None = None
) -> E:
    """Set the error's details, and return it."""
    error.session_id, error.total_cost_usd, error.status = session_id, cost, status
    error.resets_at = None if resets_at is None else datetime.fromtimestamp(resets_at, UTC)
    return error
