"""Step into a run, and follow what comes of it. The run only takes the request: it never waits for a client."""

from __future__ import annotations

import contextlib
import time

from pty_claude._errors import ClaudeError, ClaudeTimeoutError, ConflictError
from pty_claude._sessions.client import connection, run_reading
from pty_claude._sessions.client.run_reading import RunReader
from pty_claude._sessions.store import replies
from pty_claude._sessions.store.registry import POLL_S

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pty_claude._sessions.client.connection import Progress
    from pty_claude._sessions.store.protocol import ControlReply, Request, TurnRequest
    from pty_claude._sessions.store.runs import RunEntry
    from pty_claude._sessions.store.shapes import Closed, Removed, Reply


def has_ended(run: RunEntry) -> ConflictError:
    can_go_on = run.record["transcripts"] and run.record["isKept"]
    advice = f"; `pty-claude prompt --session {run.record['sessionId']}` goes on with it as a lasting session"
    return ConflictError(f"the run {run.record['name'] or run.id} has ended{advice if can_go_on else ''}")


def ask(run: RunEntry, request: Request) -> ControlReply | None:
    """The run's reply. None if it has ended."""
    return connection.ask_run(run, request) if run.is_running else None


def submit(run: RunEntry, request: TurnRequest, progress: Progress | None, deadline: float) -> Reply:
    with contextlib.closing(RunReader(run)) as reader:
        reader.last_turn()  # so that only later events are left
        if (taken := ask(run, request)) is None:
            raise has_ended(run)
        if request["wait"] and not request.get("queue"):
            return _follow_turn(run, reader, taken.get("promptId"), progress, deadline)
        return replies.build(run_reading.state(run), {})


def _follow_turn(
    run: RunEntry, reader: RunReader, prompt_id: str | None, progress: Progress | None, deadline: float
) -> Reply:
    """Wait until input is needed, or until the end of the turn which that prompt has begun or joined."""
    while True:
        state = run_reading.state(run)  # first, since an event is recorded before the state that follows
        while event := reader.next():
            if progress:
                progress("event", event)
            if event.get("promptId") == prompt_id:
                prompt_id = None
            if event["type"] == "turn_end" and not prompt_id:
                return replies.build(state, event)
        if state["options"]:
            return replies.build(state, {"text": (reader.turn or {}).get("text", "")}, state)
        if not state["turnInProgress"]:
            if prompt_id:
                raise ClaudeError("the prompt was not sent, since the run has ended or its caller has cancelled it")
            return replies.build(state, reader.last_turn() or {})
        if time.monotonic() > deadline:
            raise ClaudeTimeoutError(f"timed out; the work goes on in session {state['sessionId']}")
        time.sleep(POLL_S)


def close(run: RunEntry) -> Closed:
    """End the run. Its caller gets a result that says so."""
    closed, deadline = ask(run, {"do": "close"}) is not None, time.monotonic() + connection.CLOSING_S
    while closed and run.alive and time.monotonic() < deadline:
        time.sleep(POLL_S)
    return {"sessionId": run.record["sessionId"], "closed": closed}


def remove(run: RunEntry) -> Removed:
    if run.is_running:
        raise ConflictError(f"the run {run.id} has not ended; `pty-claude sessions close {run.id}` ends it")
    run.forget()
    return {"sessionId": run.record["sessionId"], "removed": True}
