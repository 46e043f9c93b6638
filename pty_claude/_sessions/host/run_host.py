"""Make a run of print mode a session while it lasts: list it, keep its events, and let clients reach it.

Nothing here may hold up the run or fail it. It never waits for a client, and where its files cannot be written it goes
on unlisted. Clients follow it through those files, so its socket carries only short requests and the screen.
"""

from __future__ import annotations

import asyncio
import contextlib
import os
import time
from typing import Protocol

from pty_claude._errors import PtyClaudeError, UsageError
from pty_claude._events import Event, TurnEnded, TurnStarted
from pty_claude._sessions.host.hosting import Client, Hosting
from pty_claude._sessions.host.live_state import LiveState
from pty_claude._sessions.host.notifier import Notifier
from pty_claude._sessions.host.run_person import Action, Person, steering_in
from pty_claude._sessions.host.run_record import RecordKeeper
from pty_claude._sessions.store import digest, journal, run_status, runs
from pty_claude._sessions.store.registry import HostFolder
from pty_claude._system.clock import awake, timestamp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pty_claude._codec import Json
    from pty_claude._engine.session import Session
    from pty_claude._engine.spawn import Spawn
    from pty_claude._sessions.host.run_requests import RunRequests
    from pty_claude._sessions.store.protocol import HostState, LiveFile, RunRecord
    from pty_claude._sessions.store.shapes import Status

# Clients wait for these keys, and for a prompt. Any other change may be late, which spares a short call most writes.
_URGENT = ("turnInProgress", "agentsInProgress", "requestId", "limitedUntil", "queued", "isTaken")
_ROUTINE_S = 0.5


class HostedRun(Protocol):
    """What the host needs of print mode."""

    @property
    def holds_result(self) -> bool:
        """Whether a turn has ended whose result the caller has yet to get."""

    def on_intervention(self, action: Action, text: str | None) -> None: ...

    def on_hand_back(self) -> None:
        """No person keeps the run from ending any more."""

    def on_close_request(self) -> None: ...


class RunHost:
    """A run's place among the sessions. Make it when the run's call has come, and `finish` it however that ends."""

    def __init__(self, run: HostedRun, spawn: Spawn, session: Session, notifier: Notifier) -> None:
        self._run, self._spawn, self._session, self._notifier = run, spawn, session, notifier
        self._keeper = RecordKeeper(spawn)
        self.record = self._keeper.record
        self.person = Person(session, spawn.call.waits_for_input, run.on_intervention, run.on_hand_back)
        self._folder = runs.RunFolder(self.record["runId"], os.environ)
        self._hosting = Hosting(HostFolder(spawn.folder), spawn, self._accept, "run")
        self._journal = journal.Journal(os.path.join(spawn.folder, runs.JOURNAL), self.record["sessionId"])
        self._live = LiveState(self._journal)
        self._lock: int | None = None
        self._saved: RunRecord | None = None
        self._urgent: list[object] = []
        self._next_routine_at = 0.0
        self._first_prompt: str | None = None
        self._requests: RunRequests | None = None
        self._following: asyncio.Task[None] | None = None

    async def open(self) -> None:
        try:
            self._lock = self._folder.claim()
            self._journal.flush()
            await self._hosting.listen()
            runs.tidy(os.environ)
        except (OSError, PtyClaudeError) as error:
            if self._spawn.call.waits_for_input and self._lock is None:
                why = f"nobody could find the run to answer it: {error}. Set PTY_CLAUDE_HOME to a writable folder"
                raise UsageError(f"--on-input wait cannot be honoured, since {why}") from None
        self._following = asyncio.create_task(self._follow())

    async def _follow(self) -> None:
        with contextlib.suppress(Exception):  # the run itself hears of the session's failure
            await self._session.until(self.look)

    def on_folder_restored(self) -> None:
        self._journal.close()
        self._listening = asyncio.create_task(self._hosting.listen())

    def on_event(self, event: Event) -> None:
        state = self._session.state
        self._journal.session_id = state.facts.session_id or self._journal.session_id
        is_a_persons = isinstance(event, TurnStarted | TurnEnded) and self.person.began(event.turn)
        self._keeper.on_event(event, state, is_a_persons)
        self.person.on_event(event)
        if isinstance(event, TurnStarted) and not event.turn.follows_task:
            self._first_prompt = self._first_prompt or event.turn.prompt[: digest.PROMPT_LENGTH]
            self._live.questions.note_prompt()
        asked = self._live.on_event(event)
        events = [asked] if asked else journal.from_engine(event, state.cost.total_usd)
        if steering := steering_in(event):
            events = [{"type": "user_message", "text": steering.text, "promptId": steering.id}]
        for each in events:
            self._journal.append(each)

    def look(self) -> None:
        """Publish what has changed."""
        if not self.person.can_step_in:
            return
        self.person.look()
        self._keeper.follow(self._session.state)
        if self._keeper.can_be_listed:
            state = self._state()
            urgent = [self.record["promptedAt"], *map(state.get, _URGENT)]
            if self._lock is not None and (urgent != self._urgent or awake() > self._next_routine_at):
                self._urgent, self._next_routine_at = urgent, awake() + _ROUTINE_S
                self._publish(state)
            self._notifier.look(state, self.status, ends_when_idle=False)

    def _publish(self, state: HostState) -> None:
        with contextlib.suppress(OSError):  # a full disk. It is tried again a moment later
            if state["requestId"] and not os.path.isdir(self._folder.folder):  # or nobody could ever answer
                self._lock, self._saved = self._folder.claim(), None
            if self.record != self._saved:  # first, since it has the outcome of a turn that the state calls over
                self.record["updatedAt"] = timestamp(time.time())
                if not self._saved:  # whoever finds the run must find its socket too
                    self._hosting.publish(state)
                self._folder.save(self.record)
                self._saved = self.record.copy()
            self._hosting.publish(state)

    def _state(self) -> HostState:
        state = self._session.state
        return {
            **self._live.of(state),
            "turnInProgress": state.working or self._run.holds_result or not self._spawn.call.live,
            "queued": len(state.waiting) if state.turn else 0,
            "isTaken": self.person.has_keyboard,
            "firstPrompt": self._first_prompt,
        }

    def status(self) -> Status:
        live: LiveFile = {**self._state(), "socket": self._hosting.address, "pid": os.getpid()}
        return run_status.status(self.record, live)

    async def _accept(self, client: Client) -> None:
        if not self._requests:
            from pty_claude._sessions.host.run_requests import RunRequests  # most runs never have a client

            self._requests = RunRequests(self._session, self._spawn, self.person, self._live.questions)
        await self._requests.serve(client, self.look, self._run.on_close_request)

    def begin_closing(self) -> None:
        """From now on nobody can step in, and what is published stays as it is."""
        self.person.can_step_in = False
        if self._following:
            self._following.cancel()

    def finish(self, code: int, failure: str | None, was_cancelled: bool) -> None:
        """Call this once the session is closed. See `RecordKeeper.conclude`."""
        self._keeper.follow(self._session.state)
        self._keeper.conclude(code, failure, was_cancelled)
        record = self.record
        self._journal.append(
            {"type": runs.END_EVENT, **{key: value for key, value in record.items() if key in runs.OUTCOME}}
        )
        if self._lock is not None:
            with contextlib.suppress(OSError):
                self._folder.file_away(record, self._report())
            os.close(self._lock)
        self._notifier.conclude(lambda: run_status.status(record, None))

    def _report(self) -> Json | None:
        is_wanted = self.record["isKept"] and self.record["state"] != "done"
        return self._session.report(with_conversation=False) if is_wanted else None
