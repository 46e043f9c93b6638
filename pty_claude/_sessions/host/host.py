"""Keep one Claude Code alive and serve it to clients on a private socket. See `protocol` for the requests."""

import asyncio
import base64
import contextlib
import os
import shutil
import signal
import time
import traceback
from typing import cast

from pty_claude._claude.cli.prompt import Prompt
from pty_claude._claude.records import usage
from pty_claude._codec import loads
from pty_claude._engine.session import Frontend, Session, commands
from pty_claude._engine.spawn import Spawn
from pty_claude._errors import ConflictError, UsageError
from pty_claude._events import Event, TurnStarted
from pty_claude._sessions.client import outside
from pty_claude._sessions.host.hosting import Client, Hosting
from pty_claude._sessions.host.jobs import Jobs, Send
from pty_claude._sessions.store import condition, digest, journal, recipe
from pty_claude._sessions.store.line import PROTOCOL
from pty_claude._sessions.store.protocol import ControlReply, Ending, HostState, Request, ViewerMessage
from pty_claude._sessions.store.registry import Entry, remove_if_present
from pty_claude._sessions.store.replies import DECLINED
from pty_claude._sessions.store.shapes import Reply
from pty_claude._values import Decision, Deny, PermissionRequest, Stop
from pty_claude._wire import control_output

_ON_REQUEST = "on request"
_FAREWELL_S = 2.0
_FIRST_REQUEST_S = 10.0
_LONGEST_BACKLOG = 4 << 20  # of output to an attached terminal


class Host(Frontend):
    """The front end of a lasting session's engine. It passes on clients' requests, and decides when to close."""

    def __init__(self, entry: Entry, spawn: Spawn, lock: int) -> None:
        self._entry, self._spawn, self._recipe, self._lock = entry, spawn, entry.recipe(), os.fstat(lock)
        self._journal = journal.Journal(entry)
        self._journal.end_open_turn(outside.why_cut_short(entry))
        outside.hand_journal_to_host(entry)
        self._hosting = Hosting(entry, spawn, self._accept)
        self._clients: set[asyncio.Task[object]] = set()
        self._had_request = asyncio.Event()
        self._used_at = time.monotonic()
        self._closing: str | None = None  # the reason, worded to follow "The session was closed"
        self._ending: Ending = {"ending": None}
        self._write_error: OSError | None = None

    def to_the_end(self) -> None:
        asyncio.new_event_loop().run_until_complete(self._run())

    async def _run(self) -> None:
        self._session = session = self._spawn.session(self)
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
            await session.until(lambda: self._poll(idle_s))
        except Exception as error:
            failure = error
            with contextlib.suppress(OSError):
                traceback.print_exception(error)  # to host.log
            if self._can_be_forgotten:  # whoever hears of the failure may try again at once, under the same name
                remove_if_present(self._entry.path("name"))
            # Claude Code can die before whoever started us has connected, and they would never learn why.
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._had_request.wait(), _FIRST_REQUEST_S)
        finally:
            self._closing = self._closing or "after a failure"
            self._hosting.stop_listening()
            was_in_a_turn = bool(self._jobs.running)
            await session.close(Stop("failed", str(failure)) if failure else Stop("interrupted"))
        self._record_the_end(failure, was_in_a_turn)
        if self._clients:
            await asyncio.wait(self._clients, timeout=_FAREWELL_S)
        if failure and self._can_be_forgotten:
            shutil.rmtree(self._entry.folder)

    @property
    def _can_be_forgotten(self) -> bool:
        """Whether the session never got to start, so that nothing is in its files. With --debug they are kept."""
        has_turns = any(digest.newest_first(self._entry.journal, "user_message", "turn_end"))
        return not (has_turns or self._session.state.ready or self._recipe.get("debug"))

    def _record_the_end(self, failure: Exception | None, was_in_a_turn: bool) -> None:
        why = f"closed {self._closing}: {failure}" if failure else f"closed {self._closing}."
        if self._has_its_folder:
            self._jobs.abandon(why)
            with contextlib.suppress(OSError):
                outside.note_missed_input(self._entry, self._recipe)
        if not failure:
            self._jobs.record({"type": "system", "text": f"The session was {why}"})
        elif not was_in_a_turn:  # or else that turn has ended with the failure
            self._jobs.record({"type": "error", "text": str(failure)})
        if failure and self._spawn.unasked_exit != 0:
            self._ending = {"ending": "crash", "crash": condition.brief(str(failure))}
        else:
            self._ending = {"ending": "asked" if self._closing == _ON_REQUEST else "unasked"}
        self._publish()

    def _close(self, why: str) -> None:
        self._closing = self._closing or why
        self._session.recheck()

    def _poll(self, idle_s: float) -> bool:
        """Publish the state, and start to close if there is a reason. Returns whether the host is closing."""
        self._publish()
        # A dialog that nobody answers counts as idle. Background work does not.
        state = self._session.state
        if state.attached or not (state.dialog or (state.ready and state.at_rest)):
            self._used_at = time.monotonic()
        if not self._has_its_folder:  # no client could find us again
            self._closing = self._closing or "because its folder was removed"
        elif self._write_error and (state.dialog or not self._jobs.running):  # or `wait` would never end
            cause = f"because {self._entry.folder} cannot be written: {self._write_error.strerror}"
            self._closing = self._closing or cause
        elif 0 < idle_s < time.monotonic() - self._used_at:
            self._closing = self._closing or "because it was idle"
        return bool(self._closing)

    @property
    def _has_its_folder(self) -> bool:
        """Whether the session's folder is still the one that we locked. A new one in its place is another host's."""
        try:
            return os.path.samestat(self._lock, os.stat(self._entry.path("lock")))
        except OSError:
            return False

    def _publish(self) -> None:
        session = self._session
        state: HostState = {
            **self._jobs.live.of(session.state),
            "mayRestart": session.state.may_restart,
            "context": self._context(),
            **self._ending,
        }
        if self._has_its_folder:
            try:
                if (started_at := session.state.started_at) and started_at not in self._recipe.get("hostedStarts", ()):
                    self._save_recipe(hostedStarts=outside.hosted_starts(self._entry, self._recipe, started_at))
                self._jobs.flush()  # first, since readers take the state to follow from the events and the queue
                self._hosting.publish(state)
                self._write_error = None
            except OSError as error:  # the disk is full, or the folder is being removed
                self._write_error = error

    def _context(self) -> dict[str, int] | None:
        """How full the model's context was at the last reply, if both numbers are known."""
        facts, last = self._session.state.facts, self._session.state.last_turn
        size = usage.limits_of(facts.model or "", facts.model_limits).get("contextWindow")
        if not (last and last.usage and size):
            return None
        return {"used": usage.in_all([*last.usage.values()][-1]), "size": size}

    def _save_recipe(self, **changes: object) -> None:
        self._recipe.update(changes)
        self._entry.save(self._recipe)

    # From the engine

    def warn(self, text: str) -> None:
        self._jobs.record({"type": "system", "text": text})

    def on_folder_restored(self) -> None:
        self._listening = asyncio.create_task(self._hosting.listen())

    def next_prompt(self, waiting: list[Prompt]) -> Prompt:
        self._jobs.before_typing(waiting[0])
        return waiting.pop(0)

    async def decide(self, request: PermissionRequest) -> Decision | None:
        return Deny(DECLINED) if self._jobs.running and self._jobs.running.denies else None

    def on_event(self, event: Event) -> None:
        known = self._session.state.facts.session_id
        if isinstance(event, TurnStarted) and known not in (None, self._recipe["claudeSessionId"]):
            self._save_recipe(claudeSessionId=known)  # after /clear, or a fork
        self._jobs.on_event(event, bool(self._closing))
        self._publish()

    # From clients

    async def _accept(self, client: Client) -> None:
        task = asyncio.current_task()
        assert task
        self._clients.add(task)
        task.add_done_callback(self._clients.discard)
        request = await client.request()
        self._had_request.set()
        failure = self._session.state.failure
        # Unanswered, the client goes on to start a new host. That is no use if this one could not start.
        if request and (not self._closing or (failure and not self._session.state.ready)):
            self._used_at = time.monotonic()
            if request["do"] == "attach":
                self._clients.discard(task)
                await _serve_viewer(self._session, cast(ViewerMessage, request), client)
            else:
                await client.answer(self._serve(cast(Request, request), client.send))

    async def _serve(self, request: Request, send: Send) -> Reply | ControlReply:
        session = self._session
        if request["do"] == "close":
            if request.get("onlyIfIdle") and not session.state.may_restart:
                return {"closed": False}
            self._close("to take in turns of another process" if request.get("onlyIfIdle") else _ON_REQUEST)
            return {"closed": True}
        if request.get("protocol") != PROTOCOL:
            raise UsageError("this session was started by another release of pty-claude; close it and prompt it again")
        if request["do"] == "prompt":
            return await self._jobs.prompt(request, send)
        if request["do"] == "select":
            return await self._jobs.select(request, send)
        if request["do"] == "retry":
            return await self._jobs.retry(request, send)
        if request["do"] == "drop":
            return {"dropped": self._jobs.drop(request["ids"])}
        if request["do"] == "interrupt":
            running = session.state.working
            await session.request(commands.Interrupt())
            return {"interrupted": running}
        await session.until(lambda: session.state.ready or session.state.dialog)
        return await self._configure(request.get("model"), request.get("permissionMode"))

    async def _configure(self, model: str | None, mode: str | None) -> ControlReply:
        if (model or mode) and not self._session.state.ready:
            raise ConflictError("a start-up dialog is pending")
        if model:
            await self._session.request(commands.SetModel(model))
            self._save_recipe(claudeArgs=recipe.with_settings(self._recipe["claudeArgs"], model, None))
        if mode:
            await self._session.request(commands.SetMode(mode))
            self._save_recipe(claudeArgs=recipe.with_settings(self._recipe["claudeArgs"], None, mode))
        self._publish()
        facts = self._session.state.facts
        # The default model can be set only where it is the session's own.
        models = [name for name in facts.models or () if name != "default" or facts.chosen_model == name]
        offered = control_output.listed_commands(facts)
        return {"claudeArgs": self._recipe["claudeArgs"], "models": models, "commands": offered}


async def _serve_viewer(session: Session, message: ViewerMessage, client: Client) -> None:
    """Send the screen's raw output, and act on `message` and each later one, until the viewer leaves."""
    writer = client.writer

    def show(data: bytes) -> None:
        if writer.transport.get_write_buffer_size() > _LONGEST_BACKLOG:
            writer.transport.abort()  # a terminal that stopped reading
        elif not writer.is_closing():
            writer.write(data)

    attachment = session.attach(show, with_keyboard=True)
    try:
        while True:
            if "keys" in message:
                attachment.press(base64.b64decode(message["keys"]))
            else:
                attachment.resize(message["rows"], message["columns"])
            if not (line := await client.reader.readline()):
                return
            message = loads(line)
    finally:
        attachment.detach()
