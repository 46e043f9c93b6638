"""Take each client's prompt or answer, follow its turn, and reply.

Every prompt is in the `PromptQueue` before its client hears of it, and the engine has those that are to run.
"""

import asyncio
import contextlib
from collections.abc import Callable, Iterator

from pty_claude._claude.cli.prompt import Image, Prompt
from pty_claude._codec import Json
from pty_claude._engine.session import Session, commands
from pty_claude._errors import ClaudeError, ConflictError, PtyClaudeError
from pty_claude._events import Delta, Event, TurnStarted
from pty_claude._sessions.host.live_state import LiveState
from pty_claude._sessions.store import digest, journal, replies
from pty_claude._sessions.store.prompt_queue import PromptQueue
from pty_claude._sessions.store.protocol import PromptRequest, RetryRequest, SelectRequest, StoredPrompt, TurnRequest
from pty_claude._sessions.store.registry import NOTHING_PENDING, Entry
from pty_claude._sessions.store.shapes import QueuedPrompt, Reply
from pty_claude._values import Turn

Send = Callable[[str, Json], None]

_BEHIND_A_FAILURE = "the prompt was not sent, since a turn before it failed. It is kept in the queue, which is paused"


class Job:
    """One try at a prompt, from the queue to the end of its turn, and the clients who follow it."""

    def __init__(self, stored: StoredPrompt | None, answered_before: int) -> None:
        self.stored = stored  # in the queue. None if a person at the screen or a background task began the turn
        self.answered_before = answered_before
        self.denies = bool(stored and stored["denies"])  # whatever its turn asks for
        self.started = False
        self.end: Json | None = None  # its `turn_end`
        self.refusal: PtyClaudeError | None = None  # why it will not start
        self.followers: set[Send] = set()


class Jobs:
    """Keeps the queue, the journal and the waiting clients in step with the engine's turns."""

    def __init__(self, entry: Entry, session: Session, events: journal.Journal, publish: Callable[[], object]) -> None:
        self._entry, self._cwd = entry, entry.recipe()["cwd"]
        self._session, self._journal, self._publish = session, events, publish
        self._queue, self.live = PromptQueue(entry), LiveState(events)
        self.questions = self.live.questions
        self.running: Job | None = None
        self._queue_is_unsaved = False
        self._selecting = asyncio.Lock()

    # From the engine

    def record(self, event: Json) -> None:
        """Add the event to the journal, and send it to the clients who follow the running turn."""
        self._send_to_followers("event", self._journal.append(event))

    def _send_to_followers(self, kind: str, value: Json) -> None:
        for send in self.running.followers if self.running else ():
            send(kind, value)

    def before_typing(self, prompt: Prompt) -> None:
        _stored(prompt).update({"state": "running", "afterSeq": self._journal.seq})
        self._queue.save()

    def on_event(self, event: Event, is_closing: bool) -> None:
        if asked := self.live.on_event(event):
            self.record(asked)
        elif isinstance(event, TurnStarted):
            self.running = event.turn.ticket if isinstance(event.turn.ticket, Job) else self._adopt_turn(event.turn)
            self.running.started = True
        elif isinstance(event, Delta) and event.kind:
            self._send_to_followers("delta", {"type": event.kind, "text": event.text})
        for each in journal.from_engine(event, self._session.state.cost.total_usd):
            if is_closing and each.get("stopReason") == "cancelled":
                each["sessionClosed"] = True
            self.record(each)
            stored = self.running.stored if self.running else None
            if each["type"] == "tool_call" and stored and not stored["hasWorked"]:
                stored["hasWorked"] = True
                self._try_to_save()
            elif each["type"] == "turn_end" and self.running:
                self._finish(self.running, each, is_closing)

    def flush(self) -> None:
        """Write what a full disk has held up, or raise."""
        self._journal.flush()
        if self._queue_is_unsaved:
            self._queue.save()
            self._queue_is_unsaved = False

    def _try_to_save(self) -> None:
        """Save the queue, or leave that to a later `flush`: a full disk must not stop a turn that is paid for."""
        self._queue_is_unsaved = True
        with contextlib.suppress(OSError):
            self.flush()

    def _adopt_turn(self, turn: Turn) -> Job:
        """Make a job for a turn that no client began."""
        if not (turn.follows_task or turn.origin):  # a person at the screen has typed it
            self.questions.note_prompt()
            self._queue.make_way_for(None)
            self._try_to_save()
        return Job(None, self.questions.answered_at_last_prompt)

    def _finish(self, job: Job, end: Json, is_closing: bool) -> None:
        job.end, self.running, queue = end, None, self._queue
        if not replies.has_failed(end):
            queue.prompts = [each for each in queue.prompts if each is not job.stored]
            self._try_to_save()
            return
        if job.stored:
            job.stored["state"] = "failed"
        elif not queue.in_state("failed"):
            self._queue_last_turn_as_failed()
        queue.cause = end["text"] if end["stopReason"] == "error" else f"A turn ended with {end['stopReason']}."
        if not is_closing:  # or else `abandon` follows
            queue.pause(queue.cause)
            self._withdraw(ClaudeError(_BEHIND_A_FAILURE))
        self._try_to_save()

    def _queue_last_turn_as_failed(self) -> None:
        """Put the last turn's prompt, from the journal, at the head of the queue, so that it can be retried."""
        unsent = (digest.last_turn(self._entry.journal) or {}).get("unsentPrompt")
        asked = next(digest.newest_first(self._entry.journal, "user_message"), {"text": ""})
        kept = self._queue.add(unsent or asked["text"], [], "failed")
        kept["hasWorked"] = not unsent
        self._queue.prompts.sort(key=lambda each: each is not kept)

    def _withdraw(self, refusal: PtyClaudeError) -> None:
        """Take back from the engine the prompts that no longer wait in the queue."""
        still_waiting = {each["id"] for each in self._queue.in_state("waiting")}
        for prompt in self._session.withdraw(lambda each: _stored(each)["id"] not in still_waiting):
            assert isinstance(prompt.ticket, Job)
            prompt.ticket.refusal = refusal
        self._session.recheck()

    def abandon(self, why: str) -> None:
        """Pause what this host, or the one before it, has not finished. `why` goes on from "the session was"."""
        last_seq = next((each["seq"] for each in digest.newest_first(self._entry.journal, "user_message")), 0)
        typed = [each for each in self._queue.in_state("running") if each["afterSeq"] >= last_seq]
        unsent = {each["id"] for each in (*typed, *self._queue.in_state("waiting"))}
        text = f"A prompt was not sent, since the session was {why}"
        self._queue.abandon(text if unsent else f"The session was {why}")
        self._try_to_save()
        for prompt in self._queue.listing(unsent):
            self.record({"type": "error", "text": text, "unsentPrompt": prompt["text"]})

    # From clients

    async def prompt(self, request: PromptRequest, send: Send) -> Reply:
        session, queue = self._session, self._queue
        is_held = request["queue"] and queue.is_paused
        is_behind = request["queue"] and (session.state.working or session.state.dialog)
        if self._awaits_answer and not request["queue"]:
            raise replies.pending_input_error(self.questions.pending)
        images = list(map(Image.decode, request["images"]))
        stored = queue.accept(request["text"], request["images"], request["deny"], stays_behind=request["queue"])
        send("stored", {})
        if is_held:
            return self._reply(None, with_dialog=False)
        job = self._submit(stored, request["text"], images)
        if is_behind:
            await session.until(lambda: session.state.ready or session.state.dialog)
            is_at_startup_dialog = self._awaits_answer and not (self.running or self.questions.pending["toolCall"])
            return self._reply(None, with_dialog=is_at_startup_dialog)
        with _following(job, request, send):
            return await self._outcome(job, to_its_end=request["wait"])

    async def retry(self, request: RetryRequest, send: Send) -> Reply:
        queue = self._queue
        if self._awaits_answer:
            raise replies.pending_input_error(self.questions.pending)
        if not queue.is_paused:
            if self._session.state.working or not replies.has_failed(digest.last_turn(self._entry.journal) or {}):
                raise ConflictError(replies.NOTHING_TO_RETRY)
            self._queue_last_turn_as_failed()
        contents = [(each, *queue.content_to_send(each)) for each in queue.in_state("failed", "paused")]
        for stored, *_ in contents:
            stored["state"] = "waiting"
        queue.save()
        first, *_ = [self._submit(each, text, list(map(Image.decode, images))) for each, text, images in contents]
        first.denies |= request["deny"]
        with _following(first, request, send):
            return await self._outcome(first, to_its_end=True)

    def drop(self, ids: list[str] | None) -> list[QueuedPrompt]:
        dropped = self._queue.drop(ids)
        self._withdraw(ClaudeError("the prompt was dropped from the queue before it was sent"))
        self._queue.save()
        self._publish()
        return dropped

    def _submit(self, stored: StoredPrompt, text: str, images: list[Image]) -> Job:
        self.questions.note_prompt()
        job = Job(stored, self.questions.answered)
        self._session.submit(Prompt(text, images, job))
        self._publish()
        return job

    async def select(self, request: SelectRequest, send: Send) -> Reply:
        session = self._session
        if not (session.state.dialog and self._awaits_answer):
            raise ConflictError(replies.NOTHING_TO_SELECT)
        answered_before = self.running.answered_before if self.running else self.questions.answered_at_last_prompt
        option = self.questions.option_for(request, session.state.dialog, answered_before)
        waiting = session.state.waiting[0].ticket if session.state.waiting else None  # behind a start-up dialog
        job = self.running or (waiting if isinstance(waiting, Job) else None)
        if job and request["deny"]:
            job.denies = True
        with _following(job, request, send):
            async with self._selecting:
                await session.request(commands.Choose(option, request["text"], request.get("textIsOptional", False)))
            if request["wait"]:
                if job:
                    return await self._outcome(job, to_its_end=True)
                await session.until(lambda: session.state.ready or session.state.dialog)
        return self._reply(None, with_dialog=bool(session.state.dialog))

    @property
    def _awaits_answer(self) -> bool:
        return bool(self._session.state.dialog) and not self._selecting.locked()

    async def _outcome(self, job: Job, to_its_end: bool) -> Reply:
        """Wait until the job has ended or needs input, or without `to_its_end` until it has started."""
        session = self._session

        def asks_this_client() -> bool:
            return self._awaits_answer and self.running in (job, None)

        await session.until(lambda: job.end or job.refusal or asks_this_client() or (job.started and not to_its_end))
        if job.refusal:
            raise job.refusal
        if job.end and job.end.get("sessionClosed"):
            raise ClaudeError(replies.CLOSED_IN_MID_TURN.format(self._entry.id))
        return self._reply(job, with_dialog=asks_this_client() and not job.end)

    def _reply(self, job: Job | None, with_dialog: bool) -> Reply:
        so_far = self._session.state.turn if job and job is self.running else None
        turn = (job and job.end) or {"text": so_far.text if so_far else ""}
        pending = self.questions.pending if with_dialog else NOTHING_PENDING
        return replies.build(self._queue.summary(self._cwd), turn, pending)


def _stored(prompt: Prompt) -> StoredPrompt:
    assert isinstance(prompt.ticket, Job) and prompt.ticket.stored
    return prompt.ticket.stored


@contextlib.contextmanager
def _following(job: Job | None, request: TurnRequest, send: Send) -> Iterator[None]:
    followers = job.followers if job and request["progress"] else set()
    followers.add(send)
    try:
        yield
    finally:
        followers.discard(send)
