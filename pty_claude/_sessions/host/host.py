"""Keep one Claude Code alive and serve it to clients on a private socket. See `line` for the protocol."""

from __future__ import annotations

import asyncio
import contextlib
import os
import shutil
import signal
import time
import traceback

from pty_claude._claude.cli.prompt import Prompt
from pty_claude._claude.launch.launch import Launch
from pty_claude._claude.records import usage
from pty_claude._codec import Json
from pty_claude._engine.session import Frontend, Session
from pty_claude._errors import ConflictError, UsageError
from pty_claude._events import Event, TurnStarted
from pty_claude._sessions.client import outside
from pty_claude._sessions.client.connection import PROTOCOL
from pty_claude._sessions.host import viewers
from pty_claude._sessions.host.hosting import Client, Hosting
from pty_claude._sessions.host.jobs import Jobs, Send
from pty_claude._sessions.store import journal, recipe
from pty_claude._sessions.store.registry import Entry
from pty_claude._sessions.store.replies import DECLINED
from pty_claude._values import Decision, Deny, PermissionRequest, Stop
from pty_claude._wire import control_output

_FAREWELL_S = 2.0
_FIRST_REQUEST_S = 10.0


class Host(Frontend):
    def __init__(self, entry: Entry, launch: Launch, lock: int) -> None:
        self._entry, self._launch, self._recipe, self._lock = entry, launch, entry.recipe(), os.fstat(lock)
        self._journal = journal.Journal(entry)
        self._journal.end_open_turn(outside.why_cut_short(entry))
        outside.hand_journal_to_host(entry)
        self._hosting = Hosting(entry, launch, self._accept)
        self._clients: set[asyncio.Task[object]] = set()
        self._asked = asyncio.Event()
        self._used_at = time.monotonic()
        self._closing: str | None = None  # why
        self._write_error: OSError | None = None

    def to_the_end(self) -> None:
        asyncio.new_event_loop().run_until_complete(self._run())

    async def _run(self) -> None:
        self._session = session = Session(self._launch, self)
        self._jobs = Jobs(self._entry, session, self._journal, self._publish)
        self._jobs.abandon("lost, as by a kill or a reboot.")  # whatever an earlier host has left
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
            with contextlib.suppress(OSError):
                traceback.print_exception(error)  # to host.log
            if self._never_was_a_session:  # whoever hears of the failure may try again at once, under the same name
                with contextlib.suppress(FileNotFoundError):
                    os.unlink(self._entry.path("name"))
            # Claude Code can die before whoever started us has connected, and they would never learn why.
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._asked.wait(), _FIRST_REQUEST_S)
        finally:
            self._closing = self._closing or "after a failure"
            self._hosting.stop_listening()
            was_in_a_turn = bool(self._jobs.running)
            await session.close(Stop("failed", str(failure)) if failure else Stop("interrupted"))
        self._record_the_end(failure, was_told=was_in_a_turn)
        if self._clients:
            await asyncio.wait(self._clients, timeout=_FAREWELL_S)
        if failure and self._never_was_a_session:
            shutil.rmtree(self._entry.folder)

    @property
    def _never_was_a_session(self) -> bool:
        """With --debug, its files are wanted all the same."""
        return not (self._journal.has_turns or self._session.ready or self._recipe.get("debug"))

    def _record_the_end(self, failure: Exception | None, was_told: bool) -> None:
        """`was_told` says that a turn has ended with the failure."""
        why = f"closed {self._closing}: {failure}" if failure else f"closed {self._closing}."
        if self._has_its_folder:
            self._jobs.abandon(why)
            with contextlib.suppress(OSError):
                outside.note_missed_input(self._entry, self._recipe)
        if not failure:
            self._jobs.tell({"type": "system", "text": f"The session was {why}"})
        elif not was_told:
            self._jobs.tell({"type": "error", "text": str(failure)})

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
        elif self._write_error and (self._session.dialog or not self._jobs.running):  # or `wait` would never end
            cause = f"because {self._entry.folder} cannot be written: {self._write_error.strerror}"
            self._closing = self._closing or cause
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
        live = {
            "protocol": PROTOCOL,
            "turnInProgress": session.working,
            "agentsInProgress": session.has_background_agents and not session.at_rest,
            "mayRestart": session.may_restart,
            **self._jobs.questions.pending,
            "model": session.model,
            "permissionMode": session.permission_mode,
            "context": self._context(),
        }
        if self._has_its_folder:
            try:
                if session.started_at and session.started_at not in self._recipe.get("hostedStarts", ()):
                    self._remember(hostedStarts=outside.hosted_starts(self._entry, self._recipe, session.started_at))
                self._jobs.store()  # first, since readers take the state to follow from the events and the queue
                self._hosting.publish(live)
                self._write_error = None
            except OSError as error:  # the disk is full, or the folder is being removed
                self._write_error = error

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
        self._jobs.tell({"type": "system", "text": text})

    def on_folder_restored(self) -> None:
        self._listening = asyncio.create_task(self._hosting.listen())

    def next_prompt(self, waiting: list[Prompt]) -> Prompt:
        self._jobs.before_typing(waiting[0])
        return waiting.pop(0)

    async def decide(self, request: PermissionRequest) -> Decision | None:
        return Deny(DECLINED) if self._jobs.running and self._jobs.running.denies else None

    def on_event(self, event: Event) -> None:
        known = self._session.facts.session_id
        if isinstance(event, TurnStarted) and known not in (None, self._recipe["claudeSessionId"]):
            self._remember(claudeSessionId=known)  # after /clear, or a fork
        self._jobs.on_event(event, bool(self._closing))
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
            if request.get("onlyIfIdle") and not session.may_restart:
                return {"closed": False}
            self._close("to take in turns of another process" if request.get("onlyIfIdle") else "on request")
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
        if request["do"] == "drop":
            return self._jobs.drop(request["ids"])
        jobs = self._jobs
        return await {"prompt": jobs.prompt, "select": jobs.select, "retry": jobs.retry}[request["do"]](request, send)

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
