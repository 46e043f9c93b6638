"""Wait for the work of sessions, whoever began it. This reads their files, and starts no host."""

from __future__ import annotations

import time

from pty_claude._errors import ClaudeTimeoutError, ConflictError, UsageError
from pty_claude._sessions.client import client, outside, reading
from pty_claude._sessions.client.connection import NEVER, OtherReleaseError
from pty_claude._sessions.store import digest, replies
from pty_claude._sessions.store.prompt_queue import HOST_GONE, RUNNING, WAITING, PromptQueue
from pty_claude._sessions.store.registry import POLL_S

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from pty_claude._codec import Json
    from pty_claude._sessions.store.registry import Entry


class Wait:
    """For a reply from each session, once its work is done or needs input. With `first`, from only one."""

    def __init__(
        self, entries: Sequence[Entry], *, first: bool = False, deny: bool = False, deadline: float = NEVER
    ) -> None:
        if not entries:
            raise UsageError("there is no session to wait for")
        self._entries, self._first, self._deny, self._deadline = entries, first, deny, deadline
        self._found: dict[str, Json] = {}

    def run(self) -> list[Json]:
        while not (found := self._look()):
            time.sleep(POLL_S)
        return found

    async def run_async(self) -> list[Json]:
        """Cancelling it ends the wait, so that nothing is denied for a caller who has gone."""
        import asyncio

        from pty_claude._system.threads import in_thread

        while not (found := await in_thread(self._look)):
            await asyncio.sleep(POLL_S)
        return found

    def _look(self) -> list[Json]:
        for entry in self._entries:
            if entry.id not in self._found and (reply := _outcome(entry, self._deny)):
                if self._first:
                    return [reply]
                self._found[entry.id] = reply
        if not (left := [entry.id for entry in self._entries if entry.id not in self._found]):
            return [self._found[entry.id] for entry in self._entries]
        if time.monotonic() > self._deadline:
            raise ClaudeTimeoutError(f"timed out; the work goes on in session {', '.join(left)}")
        return []


def _outcome(entry: Entry, deny: bool) -> Json | None:
    """None while it works. The state is read first, since a host records an event before the state that follows."""
    state = reading.state(entry)
    if state["options"]:
        if deny and _is_denied(entry, state):
            return None
        turn = digest.last_turn(entry.journal) or {}
        return replies.of_turn(state, {} if turn.get("stopReason") else turn, state)
    if state["turnInProgress"] or (state["pid"] and entry.live().get("agentsInProgress")):
        return None
    queue, turn = PromptQueue(entry), digest.last_turn(entry.journal) or {}
    has_no_end = bool(turn) and not turn["stopReason"]
    if (has_no_end or queue.in_state(WAITING, RUNNING)) and (state["pid"] or entry.alive):
        return None  # the next prompt has just come, or the host has just ended
    queue.abandon(HOST_GONE)
    if has_no_end:
        turn = {"stopReason": "error", "text": outside.why_cut_short(entry)}
    elif turn.get("sessionClosed"):
        turn = {**turn, "stopReason": "error", "text": replies.CLOSED_UNDER_IT.format(entry.id)}
    elif queue.is_paused and not replies.has_failed(turn):
        turn = {"stopReason": "error", "text": f"The queue is paused. {queue.cause}"}
    return replies.of_turn({**state, **queue.summary}, turn)


def _is_denied(entry: Entry, pending: Json) -> bool:
    try:
        return client.decide(entry, pending, False, wait=False) is not None
    except OtherReleaseError:
        raise
    except ConflictError:  # somebody else is answering it
        return True
