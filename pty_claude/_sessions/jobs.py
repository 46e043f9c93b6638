"""Inside a host: take each client's prompt or answer, follow its turn, and reply."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Callable, Iterator

from pty_claude._claude.prompt import Image, Prompt
from pty_claude._codec import Json
from pty_claude._dialog import Dialog, DialogKind, Option, Role
from pty_claude._engine.session import Session
from pty_claude._errors import ConflictError, UsageError
from pty_claude._events import Delta, DialogChanged, Event, TurnStarted
from pty_claude._sessions import journal, replies
from pty_claude._sessions.client import DECLINED
from pty_claude._sessions.registry import NOTHING_PENDING, Entry

Send = Callable[[str, Json], None]


class Job:
    """A prompt's way from the queue to the end of its turn, and the clients who follow it."""

    def __init__(self, denies: bool = False) -> None:
        self.denies = denies  # whatever its turn asks for
        self.started = False
        self.end: Json | None = None  # its `turn_end`
        self.followers: set[Send] = set()


class Jobs:
    def __init__(self, entry: Entry, session: Session, events: journal.Journal, publish: Callable[[], None]) -> None:
        self._id, self._cwd = entry.id, entry.recipe()["cwd"]
        self._session, self._journal, self._publish = session, events, publish
        self.running: Job | None = None
        self.pending: Json = NOTHING_PENDING
        self._selecting = asyncio.Lock()

    # From the engine

    def tell(self, event: Json, kind: str = "event") -> None:
        event = self._journal.append(event) if kind == "event" else event
        for send in self.running.followers if self.running else ():
            send(kind, event)

    def on_event(self, event: Event, is_closing: bool) -> None:
        if isinstance(event, TurnStarted):
            self.running = event.turn.ticket if isinstance(event.turn.ticket, Job) else Job()
            self.running.started = True
        elif isinstance(event, DialogChanged):
            self.pending = _pending(event, request_id=str(self._journal.seq + 1))
            if event.dialog:
                asked = dict(self.pending)
                kind = asked.pop("pendingInput")
                self.tell({"type": "permission_request", "id": asked["requestId"], "kind": kind, **asked})
        elif isinstance(event, Delta) and event.kind:
            self.tell({"type": event.kind, "text": event.text}, "delta")
        for each in journal.described(event, self._session.cost.total_usd):
            if is_closing and each.get("stopReason") == "cancelled":
                each["sessionClosed"] = True
            self.tell(each)
            if each["type"] == "turn_end" and self.running:
                self.running.end, self.running = each, None

    # From clients

    async def prompt(self, request: Json, send: Send) -> Json:
        session = self._session
        queues = request.get("queue") and (session.working or session.dialog)
        if self._awaits_answer and not queues:
            raise replies.input_is_pending(self.pending)
        job = Job(request.get("deny", False))
        session.submit(Prompt(request["text"], list(map(Image.decode, request["images"])), job))
        self._publish()
        if queues:
            return self._reply(job, asks=False)
        with _following(job, request, send):
            return await self._outcome(job, to_its_end=request["wait"])

    async def select(self, request: Json, send: Send) -> Json:
        session, deciding = self._session, request["do"] == "decide"
        if not (session.dialog and self._awaits_answer):
            raise ConflictError(replies.NOTHING_TO_SELECT)
        is_meant = request.get("requestId") in (None, self.pending["requestId"])
        if not is_meant or request["question"] not in (None, session.dialog.text):
            raise ConflictError("that dialog has been answered, and another one is pending")
        option = self._option(session.dialog, request)
        text = request["text"] if not deciding else "" if request["allow"] else DECLINED
        waiting = session.waiting[0].ticket if session.waiting else None  # behind a start-up dialog
        job = self.running or (waiting if isinstance(waiting, Job) else None)
        if job and request.get("deny"):
            job.denies = True
        with _following(job, request, send):
            async with self._selecting:
                await session.choose(option, text, text_is_optional=deciding)
            if request.get("wait", True):
                if job:
                    return await self._outcome(job, to_its_end=True)
                await session.until(lambda: session.ready or session.dialog)
        return self._reply(None, asks=bool(session.dialog))

    @property
    def _awaits_answer(self) -> bool:
        return bool(self._session.dialog) and not self._selecting.locked()

    def _option(self, menu: Dialog, request: Json) -> Option:
        if request["do"] == "decide":
            roles = (Role.ALLOW_ONCE, Role.ALLOW_ALWAYS) if request["allow"] else (Role.DENY,)
            option = menu.option(*roles) if self.pending["pendingInput"] == "permission" else None
        else:
            option = next((each for each in menu.options if each.number == request["select"]), None)
        if not option:
            offered = ", ".join(f"{each.number}. {each.label}" for each in menu.options)
            raise UsageError(f"no such option among {offered}")
        return option

    async def _outcome(self, job: Job, to_its_end: bool) -> Json:
        def asks_this_client() -> bool:
            return self._awaits_answer and self.running in (job, None)

        await self._session.until(lambda: job.end or asks_this_client() or (job.started and not to_its_end))
        return self._reply(job, asks=asks_this_client() and not job.end)

    def _reply(self, job: Job | None, asks: bool) -> Json:
        so_far = self._session.turn if job and job is self.running else None
        turn = (job and job.end) or {"text": so_far.text if so_far else ""}
        return replies.of_turn(self._id, self._cwd, turn, self.pending if asks else NOTHING_PENDING)


@contextlib.contextmanager
def _following(job: Job | None, request: Json, send: Send) -> Iterator[None]:
    followers = job.followers if job and request["progress"] else set()
    followers.add(send)
    try:
        yield
    finally:
        followers.discard(send)


def _pending(event: DialogChanged, request_id: str) -> Json:
    dialog, request = event.dialog, event.request
    if not dialog:
        return NOTHING_PENDING
    permission = dialog.kind is DialogKind.PERMISSION or (request and not request.is_question)
    options = sorted(dialog.options, key=lambda option: option.number)
    return {
        "pendingInput": "permission" if permission else "question",
        "question": dialog.text,
        "options": [{"number": each.number, "label": each.label, "description": each.description} for each in options],
        "toolCall": request and {"id": request.call_id, "name": request.tool, "input": request.input},
        "requestId": request_id,
    }
