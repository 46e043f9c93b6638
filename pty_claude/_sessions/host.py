"""Keep one Claude Code alive and serve it to clients on a private socket. See `line` for the protocol."""

from __future__ import annotations

import asyncio
import contextlib
import os
import shutil
import signal
import time
import traceback
from collections.abc import Callable

from pty_claude._claude import control_output, usage
from pty_claude._claude.launch import Launch
from pty_claude._claude.prompt import Image, Prompt
from pty_claude._codec import Json
from pty_claude._dialog import DialogKind, Option, Role
from pty_claude._engine.session import Frontend, Session
from pty_claude._errors import ConflictError, UsageError
from pty_claude._events import Delta, DialogChanged, Event, TurnStarted
from pty_claude._sessions import journal, recipe, replies, viewers
from pty_claude._sessions.client import DECLINED
from pty_claude._sessions.connection import PROTOCOL
from pty_claude._sessions.hosting import Client, Hosting
from pty_claude._sessions.registry import NOTHING_PENDING, Entry
from pty_claude._values import Decision, Deny, PermissionRequest, Stop

Send = Callable[[str, Json], None]

_FAREWELL_S = 2.0
_FIRST_REQUEST_S = 10.0


class Job:
    """A prompt's way from the queue to the end of its turn, and the clients who follow it."""

    def __init__(self, denies: bool = False) -> None:
        self.denies = denies  # whatever its turn asks for
        self.started = False
        self.end: Json | None = None  # its `turn_end`
        self.followers: set[Send] = set()


class Host(Frontend):
    def __init__(self, entry: Entry, launch: Launch, lock: int) -> None:
        self._entry, self._launch, self._recipe, self._lock = entry, launch, entry.recipe(), os.fstat(lock)
        self._journal = journal.Journal(entry)
        self._hosting = Hosting(entry, launch, self._accept)
        self._job: Job | None = None  # of the turn that runs
        self._pending: Json = NOTHING_PENDING
        self._clients: set[asyncio.Task[object]] = set()
        self._selecting, self._asked = asyncio.Lock(), asyncio.Event()
        self._used_at = time.monotonic()
        self._closing: str | None = None  # why

    def to_the_end(self) -> None:
        asyncio.new_event_loop().run_until_complete(self._run())

    async def _run(self) -> None:
        self._session = session = Session(self._launch, self)
        idle_s, failure = recipe.idle_seconds(self._recipe), None
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, self._close, "on a signal")
        await self._hosting.listen()
        self._publish()
        with contextlib.suppress(BrokenPipeError):
            os.write(1, b"listening")
        os.dup2(2, 1)
        try:
            await session.start()
            await session.until(lambda: self._is_over(idle_s))
        except Exception as error:
            failure = error
            traceback.print_exception(error)  # to host.log
            # Claude Code can die before whoever started us has connected, and they would never learn why.
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._asked.wait(), _FIRST_REQUEST_S)
        finally:
            self._closing = self._closing or "after a failure"
            self._hosting.stop_listening()
            unanswered = not self._job
            await session.close(Stop("failed", str(failure)) if failure else Stop("interrupted"))
        for prompt in session.waiting:  # whoever queued it has left
            text = f"A prompt was not sent, since the session was closed {self._closing}"
            self._tell(
                {"type": "error", "text": f"{text}: {failure}" if failure else f"{text}.", "unsentPrompt": prompt.text}
            )
        if not failure or unanswered:
            self._tell(
                {"type": "error", "text": str(failure)}
                if failure
                else {"type": "system", "text": f"The session was closed {self._closing}."}
            )
        if self._clients:
            await asyncio.wait(self._clients, timeout=_FAREWELL_S)
        if failure and not (self._journal.has_turns or session.ready or self._recipe.get("debug")):
            shutil.rmtree(self._entry.folder)  # it never was a session

    def _close(self, why: str) -> None:
        self._closing = self._closing or why
        self._session.recheck()

    def _is_over(self, idle_s: float) -> bool:
        """A dialog that nobody answers counts as idle. Background work does not."""
        self._publish()
        if self._session.attached or not (self._session.dialog or (self._session.ready and self._session.at_rest)):
            self._used_at = time.monotonic()
        if not self._has_its_folder:  # no client could find us again
            self._closing = self._closing or "because its folder was removed"
        elif 0 < idle_s < time.monotonic() - self._used_at:
            self._closing = self._closing or "because it was idle"
        return bool(self._closing)

    @property
    def _has_its_folder(self) -> bool:
        """A new one in its place is another host's."""
        try:
            return os.path.samestat(self._lock, os.stat(self._entry.path("lock")))
        except OSError:
            return False

    def _publish(self) -> None:
        session = self._session
        has_more = session.has_background_tasks or session.awaits_wakeup
        live = {
            "turnInProgress": session.working,
            "agentsInProgress": session.has_background_agents and not session.at_rest,
            "mayRestart": not (session.working or session.attached or has_more),
            **self._pending,
            "model": session.model,
            "permissionMode": session.permission_mode,
            "context": self._context(),
        }
        if self._has_its_folder:
            with contextlib.suppress(FileNotFoundError):  # it is being removed
                self._hosting.publish(live)

    def _context(self) -> Json | None:
        """How full the model's context was at the last reply, if both numbers are known."""
        facts, last = self._session.facts, self._session.last_turn
        size = usage.limits_of(facts.model or "", facts.model_limits).get("contextWindow")
        return (
            {"used": usage.in_all([*last.usage.values()][-1]), "size": size} if last and last.usage and size else None
        )

    def _offers(self) -> Json:
        """The default model can be set only where it is the session's own."""
        facts = self._session.facts
        models = [name for name in facts.models or () if name != "default" or facts.chosen_model == name]
        return {"models": models, "commands": control_output.listed_commands(facts)}

    def _remember(self, **changes: object) -> None:
        self._recipe.update(changes)
        self._entry.save(self._recipe)

    # From the engine

    def warn(self, text: str) -> None:
        self._tell({"type": "system", "text": text})

    def on_folder_restored(self) -> None:
        self._listening = asyncio.create_task(self._hosting.listen())

    @property
    def decides_now(self) -> bool:
        return bool(self._job and self._job.denies)

    async def decide(self, request: PermissionRequest) -> Decision | None:
        return Deny(DECLINED) if self.decides_now else None

    def _tell(self, event: Json, kind: str = "event") -> None:
        event = self._journal.append(event) if kind == "event" else event
        for send in self._job.followers if self._job else ():
            send(kind, event)

    def on_event(self, event: Event) -> None:
        session = self._session
        if isinstance(event, TurnStarted):
            self._job = event.turn.ticket if isinstance(event.turn.ticket, Job) else Job()
            self._job.started = True
            if session.facts.session_id not in (None, self._recipe["claudeSessionId"]):  # after /clear, or a fork
                self._remember(claudeSessionId=session.facts.session_id)
        elif isinstance(event, DialogChanged):
            self._pending = _pending(event, request_id=str(self._journal.seq + 1))
            if event.dialog:
                asked = {key: value for key, value in self._pending.items() if key != "pendingInput"}
                kind = self._pending["pendingInput"]
                self._tell({"type": "permission_request", "id": asked["requestId"], "kind": kind, **asked})
        elif isinstance(event, Delta) and event.kind:
            self._tell({"type": event.kind, "text": event.text}, "delta")
        for each in journal.described(event, session.cost.total_usd):
            if self._closing and each.get("stopReason") == "cancelled":
                each["sessionClosed"] = True
            self._tell(each)
            if each["type"] == "turn_end" and self._job:
                self._job.end, self._job = each, None
        self._publish()

    # From clients

    async def _accept(self, client: Client) -> None:
        task = asyncio.current_task()
        assert task
        self._clients.add(task)
        task.add_done_callback(self._clients.discard)
        request = await client.request()
        self._asked.set()
        failure = self._session.failure
        # Unanswered, the client goes on to start a new host. That is no use if this one could not start.
        if request and (not self._closing or (failure and not self._session.ready)):
            self._used_at = time.monotonic()
            if request["do"] == "attach":
                self._clients.discard(task)
                await viewers.serve(self._session, request, client.reader, client.writer)
            else:
                await client.answer(self._serve(request, client.send))

    async def _serve(self, request: Json, send: Send) -> Json:
        session = self._session
        if request["do"] == "close":
            self._close("on request")
            return {"closed": True}
        if request.get("protocol") != PROTOCOL:
            raise UsageError("this session was started by another release of pty-claude; close it and prompt it again")
        if request["do"] == "interrupt":
            running = session.working
            await session.interrupt()
            return {"interrupted": running}
        if request["do"] in ("start", "configure"):
            await session.until(lambda: session.ready or session.dialog)
            return await self._configure(request.get("model"), request.get("permissionMode"))
        if request["do"] == "decide" or request["select"] is not None:
            return await self._select(request, send)
        queues = request.get("queue") and (session.working or session.dialog)
        if session.dialog and not (queues or self._selecting.locked()):
            raise ConflictError(
                f"input is pending ({self._pending['pendingInput']}): select one of its options, or interrupt"
            )
        job = Job(request.get("deny", False))
        session.submit(Prompt(request["text"], list(map(Image.decode, request["images"])), job))
        self._publish()
        return self._reply(job, asked=False) if queues else await self._follow(job, request, send)

    async def _configure(self, model: str | None, mode: str | None) -> Json:
        if (model or mode) and not self._session.ready:
            raise ConflictError("a start-up dialog is pending")
        if model:
            await self._session.set_model(model)
            self._remember(claudeArgs=recipe.with_settings(self._recipe["claudeArgs"], model, None))
        if mode:
            await self._session.set_mode(mode)
            self._remember(claudeArgs=recipe.with_settings(self._recipe["claudeArgs"], None, mode))
        self._publish()
        return {"claudeArgs": self._recipe["claudeArgs"], **self._offers()}

    async def _select(self, request: Json, send: Send) -> Json:
        session = self._session
        menu = session.dialog
        if not menu or self._selecting.locked():
            raise ConflictError("no input is pending, so there is nothing to select")
        if request["question"] not in (None, menu.text) or request.get("requestId") not in (
            None,
            self._pending["requestId"],
        ):
            raise ConflictError("that dialog has been answered, and another one is pending")
        option: Option | None
        if deciding := request["do"] == "decide":
            roles = (Role.ALLOW_ONCE, Role.ALLOW_ALWAYS) if request["allow"] else (Role.DENY,)
            option = menu.option(*roles) if self._pending["pendingInput"] == "permission" else None
            text = "" if request["allow"] else DECLINED
        else:
            option, text = (
                next((each for each in menu.options if each.number == request["select"]), None),
                request["text"],
            )
        if not option:
            raise UsageError(
                f"no such option among {', '.join(f'{each.number}. {each.label}' for each in menu.options)}"
            )
        waiting = session.waiting[0].ticket if session.waiting else None  # behind a start-up dialog
        job = self._job or (waiting if isinstance(waiting, Job) else None)
        if job and request.get("deny"):
            job.denies = True
        if job and request["progress"]:
            job.followers.add(send)
        try:
            async with self._selecting:
                await session.choose(option, text, text_is_optional=deciding)
            if not request.get("wait", True):
                return self._reply(None)
            if job:
                return await self._follow(job, {**request, "wait": True}, send)
        finally:
            if job:
                job.followers.discard(send)
        await session.until(lambda: session.ready or session.dialog)
        return self._reply(None)

    async def _follow(self, job: Job, request: Json, send: Send) -> Json:
        session = self._session

        def asks_this_client() -> bool:
            return bool(session.dialog and not self._selecting.locked() and (self._job is job or not self._job))

        if request["progress"]:
            job.followers.add(send)
        try:
            await session.until(lambda: job.end or asks_this_client() or (job.started and not request["wait"]))
        finally:
            job.followers.discard(send)
        return self._reply(job, asks_this_client() and not job.end)

    def _reply(self, job: Job | None, asked: bool | None = None) -> Json:
        asked = bool(self._session.dialog) if asked is None else asked
        running = self._session.turn if job and job is self._job else None
        turn = (job and job.end) or {"text": running.text if running else ""}
        return replies.of_turn(self._entry.id, self._recipe["cwd"], turn, self._pending if asked else NOTHING_PENDING)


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
