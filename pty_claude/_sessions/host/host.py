"""Keep one Claude Code alive and serve it to clients on a private socket. See `protocol` for the requests."""

import asyncio
import contextlib
import fcntl
import os
import shutil
import signal
import time
import traceback
from typing import cast

from pty_claude._claude.cli.prompt import Prompt
from pty_claude._claude.records import usage
from pty_claude._claude.records.runners import Runners
from pty_claude._claude.setup.config import config_dir
from pty_claude._codec import Json, dumps
from pty_claude._engine.session import Frontend, commands
from pty_claude._engine.spawn import Spawn
from pty_claude._errors import ConflictError, UsageError
from pty_claude._events import Event, TurnStarted
from pty_claude._sessions.client import outside, reading
from pty_claude._sessions.host import own_commands, viewers
from pty_claude._sessions.host.hosting import Client, Hosting
from pty_claude._sessions.host.jobs import Jobs
from pty_claude._sessions.host.notifier import Notifier
from pty_claude._sessions.store import condition, digest, journal, recipe, replies
from pty_claude._sessions.store.line import PROTOCOL
from pty_claude._sessions.store.protocol import ControlReply, Ending, HostState, Request, ViewerMessage
from pty_claude._sessions.store.registry import LAST_REPORT, Entry, remove_if_present, write_atomically
from pty_claude._sessions.store.shapes import Reply, Status
from pty_claude._values import Decision, Deny, PermissionRequest, Stop
from pty_claude._wire import control_output

_WAIT_FOR_RESET = "--wait-for-reset"
_ON_REQUEST = "on request"
_FAREWELL_S = 2.0
_FIRST_REQUEST_S = 10.0


class Host(Frontend):
    """The front end of a lasting session's engine. It passes on clients' requests, and decides when to close."""

    def __init__(self, entry: Entry, spawn: Spawn, lock: int) -> None:
        self._entry, self._spawn, self._recipe, self._lock = entry, spawn, entry.recipe(), os.fstat(lock)
        self._name_in_claude = entry.name
        self._journal = journal.Journal.of(entry)
        self._journal.end_open_turn(outside.why_cut_short(entry))
        outside.hand_journal_to_host(entry)
        self._hosting = Hosting(entry, spawn, self._accept)
        self._notifier, self._lock_descriptor = Notifier(), lock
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
        remove_if_present(self._entry.path(LAST_REPORT))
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
        fcntl.flock(self._lock_descriptor, fcntl.LOCK_UN)  # so that the status is that of a session with no host
        self._notifier.conclude(self._status)

    def _status(self) -> Status:
        """With runners of its own, reading it sends no request to this host."""
        return reading.status(self._entry, Runners(config_dir(os.environ)))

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
        if self._has_its_folder and (failure or replies.has_failed(digest.last_turn(self._entry.journal) or {})):
            with contextlib.suppress(OSError):
                report = dumps(self._session.report(with_conversation=True))
                write_atomically(self._entry.path(LAST_REPORT), report, durable=False)
        self._publish()

    def _close(self, why: str) -> None:
        self._closing = self._closing or why
        self._session.recheck()

    def _poll(self, idle_s: float) -> bool:
        """Publish the state, and start to close if there is a reason. Returns whether the host is closing."""
        published = self._publish()
        if not self._closing:  # not at each event, since the queue has yet to be paused at a failed turn's end
            self._notifier.look(published, self._status, ends_when_idle=True)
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

    def _publish(self) -> HostState:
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
        return state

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
        if (name := self._entry.name) != self._name_in_claude and not waiting[0].command:  # it runs no prompt hooks
            waiting[0].title = self._name_in_claude = name
        return waiting.pop(0)

    async def decide(self, request: PermissionRequest) -> Decision | None:
        return Deny(replies.DECLINED) if self._jobs.running and self._jobs.running.denies else None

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
                await self._serve_viewer(client, request)
            else:
                await client.answer(self._serve(cast(Request, request), client))

    async def _serve_viewer(self, client: Client, request: Json) -> None:
        try:
            await own_commands.refuse(client, request)
        except UsageError as error:
            client.send_error(error)
        else:
            await viewers.serve(self._session, cast(ViewerMessage, request), client, with_keyboard=True)

    async def _serve(self, request: Request, client: Client) -> Reply | ControlReply:
        session, send = self._session, client.send
        if request["do"] == "close":
            if request.get("onlyIfIdle") and not session.state.may_restart:
                return {"closed": False}
            self._close("to take in turns of another process" if request.get("onlyIfIdle") else _ON_REQUEST)
            return {"closed": True}
        if request.get("protocol") != PROTOCOL:
            raise UsageError("this session was started by another release of pty-claude; close it and prompt it again")
        if request.get("waitForReset") and _WAIT_FOR_RESET not in self._recipe["claudeArgs"]:
            self._save_recipe(claudeArgs=[*self._recipe["claudeArgs"], _WAIT_FOR_RESET])
            await session.request(commands.WaitForReset())
        if request["do"] == "report":
            return {"report": session.report(with_conversation=True)}
        if request["do"] == "prompt":
            return await self._jobs.prompt(request, send)
        if request["do"] == "select":
            await own_commands.refuse(client, request)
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
