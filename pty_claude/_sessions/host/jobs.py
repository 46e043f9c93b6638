"""Inside a host: take each client's prompt or answer, follow its turn, and reply.

Every prompt is in the `PromptQueue` before its client hears of it, and the engine has those that are to run.
"""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Callable, Iterator

from pty_claude._claude.cli.prompt import Image, Prompt
from pty_claude._codec import Json
from pty_claude._engine.session import Session
from pty_claude._errors import ClaudeError, ConflictError, PtyClaudeError
from pty_claude._events import Delta, DialogChanged, Event, TurnStarted
from pty_claude._sessions.host.questions import Questions
from pty_claude._sessions.store import digest, journal, replies
from pty_claude._sessions.store.prompt_queue import FAILED, PAUSED, RUNNING, WAITING, PromptQueue
from pty_claude._sessions.store.registry import NOTHING_PENDING, Entry
from pty_claude._values import Turn

Send = Callable[[str, Json], None]

_BEHIND_A_FAILURE = "the prompt was not sent, since a turn before it failed. It is kept in the queue, which is paused"


class Job:
    """One try at a prompt, from the queue to the end of its turn, and the clients who follow it."""

    def __init__(self, stored: Json | None, answered_before: int) -> None:
        self.stored = stored  # in the queue. None if a person at the screen or a background task began the turn
        self.answered_before = answered_before
        self.denies = bool(stored and stored["denies"])  # whatever its turn asks for
        self.started = False
        self.end: Json | None = None  # its `turn_end`
        self.refusal: PtyClaudeError | None = None  # why it will not start
        self.followers: set[Send] = set()


class Jobs:
    def __init__(self, entry: Entry, session: Session, events: journal.Journal, publish: Callable[[], None]) -> None:
        self._entry, self._cwd = entry, entry.recipe()["cwd"]
        self._session, self._journal, self._publish = session, events, publish
        self._queue, self.questions = PromptQueue(entry), Questions()
        self.running: Job | None = None
        self._answered_before_last_prompt = 0
        self._queue_is_unsaved = False
        self._selecting = asyncio.Lock()

    # From the engine

    def tell(self, event: Json, kind: str = "event") -> None:
        event = self._journal.append(event) if kind == "event" else event
        for send in self.running.followers if self.running else ():
            send(kind, event)

    def before_typing(self, prompt: Prompt) -> None:
        _stored(prompt).update(state=RUNNING, afterSeq=self._journal.seq)
        self._queue.save()

    def on_event(self, event: Event, is_closing: bool) -> None:
        if isinstance(event, TurnStarted):
            self.running = event.turn.ticket if isinstance(event.turn.ticket, Job) else self._job_for(event.turn)
            self.running.started = True
        elif isinstance(event, DialogChanged):
            self.questions.note(event, request_id=str(self._journal.seq + 1))
            if event.dialog:
                asked = dict(self.questions.pending)
                kind = asked.pop("pendingInput")
                self.tell({"type": "permission_request", "id": asked["requestId"], "kind": kind, **asked})
        elif isinstance(event, Delta) and event.kind:
            self.tell({"type": event.kind, "text": event.text}, "delta")
        for each in journal.described(event, self._session.cost.total_usd):
            if is_closing and each.get("stopReason") == "cancelled":
                each["sessionClosed"] = True
            self.tell(each)
            if each["type"] == "tool_call":
                self._note_work()
            elif each["type"] == "turn_end" and self.running:
                self._finish(self.running, each, is_closing)

    def store(self) -> None:
        """Write what a full disk has held up, or raise."""
        self._journal.flush()
        if self._queue_is_unsaved:
            self._queue.save()
            self._queue_is_unsaved = False

    def _save_soon(self) -> None:
        """A turn that runs is paid for, so a full disk does not stop it."""
        self._queue_is_unsaved = True
        with contextlib.suppress(OSError):
            self.store()

    def _job_for(self, turn: Turn) -> Job:
        """For a turn that no client began."""
        if not (turn.follows_task or turn.origin):  # a person at the screen has typed it
            self._answered_before_last_prompt = self.questions.answered
            self._queue.make_way_for(None)
            self._save_soon()
        return Job(None, self._answered_before_last_prompt)

    def _note_work(self) -> None:
        stored = self.running.stored if self.running else None
        if stored and not stored["hasWorked"]:
            stored["hasWorked"] = True
            self._save_soon()

    def _finish(self, job: Job, end: Json, is_closing: bool) -> None:
        job.end, self.running, queue = end, None, self._queue
        if not replies.has_failed(end):
            queue.prompts = [each for each in queue.prompts if each is not job.stored]
            self._save_soon()
            return
        if job.stored:
            job.stored["state"] = FAILED
        elif not queue.in_state(FAILED):
            self._keep_last_turn()
        queue.cause = end["text"] if end["stopReason"] == "error" else f"A turn ended with {end['stopReason']}."
        if not is_closing:  # or else `abandon` follows
            queue.pause(queue.cause)
            self._withdraw(ClaudeError(_BEHIND_A_FAILURE))
        self._save_soon()

    def _keep_last_turn(self) -> None:
        """So that a failed turn can be retried although its prompt is not in the queue."""
        unsent = (digest.last_turn(self._entry.journal) or {}).get("unsentPrompt")
        asked = next(digest.newest_first(self._entry.journal, "user_message"), {"text": ""})
        kept = self._queue.add(unsent or asked["text"], [], FAILED, has_worked=not unsent)
        self._queue.prompts.sort(key=lambda each: each is not kept)

    def _withdraw(self, refusal: PtyClaudeError) -> None:
        """Take back from the engine the prompts that no longer wait in the queue."""
        still_waiting = {each["id"] for each in self._queue.in_state(WAITING)}
        for prompt in self._session.withdraw_prompts(lambda each: _stored(each)["id"] not in still_waiting):
            assert isinstance(prompt.ticket, Job)
            prompt.ticket.refusal = refusal
        self._session.recheck()

    def abandon(self, why: str) -> None:
        """Pause what this host, or the one before it, has not finished. `why` goes on from "the session was"."""
        last_seq = next((each["seq"] for each in digest.newest_first(self._entry.journal, "user_message")), 0)
        typed = [each for each in self._queue.in_state(RUNNING) if each["afterSeq"] >= last_seq]
        unsent = {each["id"] for each in (*typed, *self._queue.in_state(WAITING))}
        text = f"A prompt was not sent, since the session was {why}"
        self._queue.abandon(text if unsent else f"The session was {why}")
        self._save_soon()
        for prompt in self._queue.listing(unsent):
            self.tell({"type": "error", "text": text, "unsentPrompt": prompt["text"]})

    # From clients

    async def prompt(self, request: Json, send: Send) -> Json:
        session, queue = self._session, self._queue
        is_held = request["queue"] and queue.is_paused
        is_behind = request["queue"] and (session.working or session.dialog)
        if self._awaits_answer and not request["queue"]:
            raise replies.input_is_pending(self.questions.pending)
        images = list(map(Image.decode, request["images"]))
        stored = queue.accept(request["text"], request["images"], request["deny"], stays_behind=request["queue"])
        send("stored", {})
        if is_held:
            return self._reply(None, asks=False)
        job = self._submit(stored, request["text"], images)
        if is_behind:
            await session.until(lambda: session.ready or session.dialog)
            return self._reply(None, asks=self._is_at_startup_dialog)
        with _following(job, request, send):
            return await self._outcome(job, to_its_end=request["wait"])

    async def retry(self, request: Json, send: Send) -> Json:
        queue = self._queue
        if self._awaits_answer:
            raise replies.input_is_pending(self.questions.pending)
        if not queue.is_paused:
            if self._session.working or not replies.has_failed(digest.last_turn(self._entry.journal) or {}):
                raise ConflictError(replies.NOTHING_TO_RETRY)
            self._keep_last_turn()
        contents = [(each, *queue.to_send(each)) for each in queue.in_state(FAILED, PAUSED)]
        for stored, *_ in contents:
            stored["state"] = WAITING
        queue.save()
        first, *_ = [self._submit(each, text, list(map(Image.decode, images))) for each, text, images in contents]
        first.denies |= request["deny"]
        with _following(first, request, send):
            return await self._outcome(first, to_its_end=True)

    def drop(self, ids: list[str] | None) -> Json:
        dropped = self._queue.drop(ids)
        self._withdraw(ClaudeError("the prompt was dropped from the queue before it was sent"))
        self._queue.save()
        self._publish()
        return {"dropped": dropped}

    def _submit(self, stored: Json, text: str, images: list[Image]) -> Job:
        self._answered_before_last_prompt = self.questions.answered
        job = Job(stored, self.questions.answered)
        self._session.submit(Prompt(text, images, job))
        self._publish()
        return job

    async def select(self, request: Json, send: Send) -> Json:
        session = self._session
        if not (session.dialog and self._awaits_answer):
            raise ConflictError(replies.NOTHING_TO_SELECT)
        answered_before = self.running.answered_before if self.running else self._answered_before_last_prompt
        option = self.questions.option_for(request, session.dialog, answered_before)
        waiting = session.waiting[0].ticket if session.waiting else None  # behind a start-up dialog
        job = self.running or (waiting if isinstance(waiting, Job) else None)
        if job and request["deny"]:
            job.denies = True
        with _following(job, request, send):
            async with self._selecting:
                await session.choose(option, request["text"], request.get("textIsOptional", False))
            if request["wait"]:
                if job:
                    return await self._outcome(job, to_its_end=True)
                await session.until(lambda: session.ready or session.dialog)
        return self._reply(None, asks=bool(session.dialog))

    @property
    def _awaits_answer(self) -> bool:
        return bool(self._session.dialog) and not self._selecting.locked()

    @property
    def _is_at_startup_dialog(self) -> bool:
        return self._awaits_answer and not (self.running or self.questions.pending["toolCall"])

    async def _outcome(self, job: Job, to_its_end: bool) -> Json:
        def asks_this_client() -> bool:
            return self._awaits_answer and self.running in (job, None)

        await self._session.until(
            lambda: job.end or job.refusal or asks_this_client() or (job.started and not to_its_end)
        )
        if job.refusal:
            raise job.refusal
        if job.end and job.end.get("sessionClosed"):
            raise ClaudeError(replies.CLOSED_UNDER_IT.format(self._entry.id))
        return self._reply(job, asks=asks_this_client() and not job.end)

    def _reply(self, job: Job | None, asks: bool) -> Json:
        so_far = self._session.turn if job and job is self.running else None
        turn = (job and job.end) or {"text": so_far.text if so_far else ""}
        about = {"sessionId": self._entry.id, "cwd": self._cwd, **self._queue.summary}
        return replies.of_turn(about, turn, self.questions.pending if asks else NOTHING_PENDING)


def _stored(prompt: Prompt) -> Json:
    assert isinstance(prompt.ticket, Job) and prompt.ticket.stored
    return prompt.ticket.stored


@contextlib.contextmanager
def _following(job: Job | None, request: Json, send: Send) -> Iterator[None]:
    followers = job.followers if job and request["progress"] else set()
    followers.add(send)
    try:
        yield
    finally:
        followers.discard(send)
