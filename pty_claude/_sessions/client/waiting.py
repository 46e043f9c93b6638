"""Wait for the work of sessions, whoever began it. This reads their files, and starts no host."""

from __future__ import annotations

import contextlib
import time

from pty_claude._errors import ClaudeTimeoutError, ConflictError, UsageError
from pty_claude._sessions.client import actions, outside, reading
from pty_claude._sessions.client.connection import NEVER, OtherReleaseError
from pty_claude._sessions.client.run_reading import RunReader
from pty_claude._sessions.store import digest, replies
from pty_claude._sessions.store.prompt_queue import HOST_GONE, PromptQueue
from pty_claude._sessions.store.registry import POLL_S
from pty_claude._sessions.store.runs import RunEntry

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from pty_claude._codec import Json
    from pty_claude._sessions.store.registry import Entry
    from pty_claude._sessions.store.shapes import PendingInput, Reply, State


class Wait:
    """Waits for a reply from each session, once its work is done or needs input. With `first`, from only one."""

    def __init__(
        self, entries: Sequence[Entry | RunEntry], *, first: bool = False, deny: bool = False, deadline: float = NEVER
    ) -> None:
        if not entries:
            raise UsageError("there is no session to wait for")
        self._entries, self._first, self._deny, self._deadline = entries, first, deny, deadline
        self._found: dict[str, Reply] = {}
        self._readers = {each.id: RunReader(each) for each in entries if isinstance(each, RunEntry)}

    def close(self) -> None:
        for reader in self._readers.values():
            reader.close()

    def run(self) -> list[Reply]:
        with contextlib.closing(self):
            while not (found := self._poll()):
                time.sleep(POLL_S)
        return found

    async def run_async(self) -> list[Reply]:
        """`run` for asyncio. Cancelling ends the wait, so that nothing is denied for a caller who has gone."""
        import asyncio

        from pty_claude._system.threads import in_thread

        with contextlib.closing(self):
            while not (found := await in_thread(self._poll)):
                await asyncio.sleep(POLL_S)
        return found

    def _poll(self) -> list[Reply]:
        for entry in self._entries:
            if entry.id not in self._found and (reply := self._poll_one(entry)):
                if self._first:
                    return [reply]
                self._found[entry.id] = reply
        if not (left := [entry.id for entry in self._entries if entry.id not in self._found]):
            return [self._found[entry.id] for entry in self._entries]
        if time.monotonic() > self._deadline:
            raise ClaudeTimeoutError(f"timed out; the work goes on in session {', '.join(left)}")
        return []

    def _poll_one(self, entry: Entry | RunEntry) -> Reply | None:
        if isinstance(entry, RunEntry):
            return _poll_run(entry, self._readers[entry.id], self._deny)
        return _poll_session(entry, self._deny)


def _poll_run(run: RunEntry, reader: RunReader, deny: bool) -> Reply | None:
    """A run with one prompt works until it ends, and one with many until its caller has the result."""
    state = reading.state(run)
    if state["options"]:
        return _at_dialog(run, state, reader.last_turn(), deny)
    if state["turnInProgress"] or run.host_state().get("agentsInProgress"):
        return None
    return replies.build(state, reader.last_turn() or {})


def _at_dialog(entry: Entry | RunEntry, state: State, turn: Json | None, deny: bool) -> Reply | None:
    if deny and _try_to_deny(entry, state):
        return None
    return replies.build(state, turn if turn and not turn["stopReason"] else {}, state)


def _poll_session(entry: Entry, deny: bool) -> Reply | None:
    """The session's reply, or None while it works. With `deny`, a pending dialog is denied."""
    state = reading.state(entry)  # first, since a host records an event before the state that follows
    if state["options"]:
        return _at_dialog(entry, state, digest.last_turn(entry.journal), deny)
    if state["turnInProgress"] or (state["pid"] and entry.host_state().get("agentsInProgress")):
        return None
    queue, turn = PromptQueue(entry), digest.last_turn(entry.journal) or {}
    has_no_end = bool(turn) and not turn["stopReason"]
    if (has_no_end or queue.in_state("waiting", "running")) and (state["pid"] or entry.alive):
        return None  # the next prompt has just come, or the host has just ended
    queue.abandon(HOST_GONE)
    if has_no_end:
        turn = {"stopReason": "error", "text": outside.why_cut_short(entry)}
    elif turn.get("sessionClosed"):
        turn = {**turn, "stopReason": "error", "text": replies.CLOSED_IN_MID_TURN.format(entry.id)}
    elif queue.is_paused and not replies.has_failed(turn):
        turn = {"stopReason": "error", "text": f"The queue is paused. {queue.cause}"}
    return replies.build(queue.summary(state["cwd"]), turn)


def _try_to_deny(entry: Entry | RunEntry, pending: PendingInput) -> bool:
    """Returns whether the dialog is being answered. A start-up dialog cannot be denied."""
    try:
        return actions.decide(entry, pending, False, wait=False) is not None
    except OtherReleaseError:
        raise
    except ConflictError:  # somebody else is answering it
        return True
