"""Change the model or the permission mode of a session that exists."""

import contextlib
import time

from pty_claude._claude.launch.changes import MODES
from pty_claude._errors import ClaudeTimeoutError, ConflictError, PtyClaudeError, UsageError
from pty_claude._sessions.client import closing, connection, reading
from pty_claude._sessions.store import recipe, registry, replies
from pty_claude._sessions.store.registry import Entry


def change_now(entry: Entry, model: str | None, mode: str | None) -> None:
    """Change the model or the mode in the running Claude Code, even in the middle of a turn."""
    connection.control(entry, {"do": "configure", "model": model, "permissionMode": mode})


def change_for_next_turn(entry: Entry, model: str | None, mode: str | None, may_wait: bool, deadline: float) -> None:
    """Wait for the running turn's end, and then change the model or the mode, by a restart if need be."""
    if mode not in (None, "manual", *MODES):
        raise UsageError(f"there is no permission mode {mode}, only {', '.join(MODES)}")
    while (state := reading.state(entry))["turnInProgress"] or state["options"]:
        if state["options"]:
            raise replies.pending_input_error(state)
        if not may_wait:
            raise ConflictError("a prompt that changes the model or the mode cannot be queued behind a running turn")
        if time.monotonic() > deadline:
            raise ClaudeTimeoutError(f"timed out behind a turn of session {entry.id}; the prompt was not sent")
        time.sleep(registry.POLL_S)
    if entry.alive:
        try:
            return change_now(entry, model, mode)
        except ConflictError:
            raise
        except UsageError as error:  # only a new Claude Code can have it
            if not entry.host_state().get("mayRestart"):
                why = "A restart would lose what the session has in memory, such as background work, so close it first"
                raise ConflictError(f"{error}. {why}") from None
        closing.close(entry)
    return _start_with(entry, model, mode)


def _start_with(entry: Entry, model: str | None, mode: str | None) -> None:
    """Start a host with this model and mode. If Claude Code refuses them, the session keeps what it had."""
    before = entry.recipe()
    wanted = recipe.with_settings(before["claudeArgs"], model, mode)
    entry.save({**before, "claudeArgs": wanted})
    try:
        started = connection.control(entry, {"do": "start"})
    except PtyClaudeError:
        with contextlib.suppress(FileNotFoundError):  # one that never had a turn is removed
            entry.save(before)
        raise
    if started.get("claudeArgs") != wanted:  # another client has just started a host, with the old ones
        change_now(entry, model, mode)
