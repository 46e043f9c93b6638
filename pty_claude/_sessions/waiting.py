"""Wait for the work of sessions, whoever began it. This reads their files, and starts no host."""

from __future__ import annotations

import contextlib
import time

from pty_claude._errors import ClaudeTimeoutError, ConflictError, UsageError
from pty_claude._sessions import client, digest, registry, replies
from pty_claude._sessions.connection import NEVER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from pty_claude._codec import Json
    from pty_claude._sessions.registry import Entry


def wait(entries: Sequence[Entry], *, first: bool = False, deny: bool = False, deadline: float = NEVER) -> list[Json]:
    """A reply for each, once its work is done or needs input. With `first`, only for the first that gets there."""
    if not entries:
        raise UsageError("there is no session to wait for")
    found: dict[str, Json] = {}
    while True:
        for entry in entries:
            if entry.id not in found and (reply := _outcome(entry, deny)):
                if first:
                    return [reply]
                found[entry.id] = reply
        if not (left := [entry.id for entry in entries if entry.id not in found]):
            return [found[entry.id] for entry in entries]
        if time.monotonic() > deadline:
            raise ClaudeTimeoutError(f"timed out; the work goes on in session {', '.join(left)}")
        time.sleep(registry.POLL_S)


def _outcome(entry: Entry, deny: bool) -> Json | None:
    """None while it works. The state is read first, since a host records an event before the state that follows."""
    state = entry.state()
    if state["options"]:
        if deny and _is_denied(entry, state):
            return None
    elif state["turnInProgress"] or (state["alive"] and entry.live().get("agentsInProgress")):
        return None
    turn = digest.last_turn(entry.journal) or {}
    if state["options"]:
        return replies.of_turn(entry.id, state["cwd"], {} if turn.get("stopReason") else turn, state)
    if turn and not turn["stopReason"]:
        if entry.alive:  # the next turn has just begun
            return None
        turn = {"stopReason": "error", "text": digest.HOST_LOST}
    elif turn.get("sessionClosed"):
        turn = {**turn, "stopReason": "error", "text": replies.CLOSED_UNDER_IT.format(entry.id)}
    return replies.of_turn(entry.id, state["cwd"], turn)


def _is_denied(entry: Entry, pending: Json) -> bool:
    with contextlib.suppress(ConflictError):  # somebody else is answering it
        return client.decide(entry, pending, False, wait=False) is not None
    return True
