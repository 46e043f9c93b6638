"""Keep a run of print mode waiting for its caller, and then give it the caller's stdin, stdout and stderr.

Until then, our own stdout and stderr are files with no name.
"""

import asyncio
import base64
import contextlib
import itertools
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator

from pty_claude._claude.cli.prompt import Image, Prompt
from pty_claude._codec import Json
from pty_claude._engine.session import Session, commands
from pty_claude._engine.spawn import Spawn
from pty_claude._errors import PtyClaudeError
from pty_claude._frontends.print_mode.live import LiveRun
from pty_claude._frontends.print_mode.printer import warn
from pty_claude._frontends.print_mode.run import Run
from pty_claude._frontends.print_mode.signals import Signalled
from pty_claude._frontends.print_mode.standby import eligibility, snapshot, standbys
from pty_claude._sessions.host.hosting import Client, Hosting
from pty_claude._sessions.store.recipe import idle_seconds
from pty_claude._system.files.lines import pieces, write_all
from pty_claude._system.processes.surroundings import can_look_into
from pty_claude._wire import control


class StandbyHost:
    """Runs print mode up to its prompt, waits for a call with the same identity, and then serves that call."""

    def __init__(self, place: standbys.Place, lock: int, spawn: Spawn, before: snapshot.Snapshot) -> None:
        """`before` is from before the launch."""
        self._place, self._lock, self._spawn, self._before = place, lock, spawn, before
        self._about = place.live()
        self._hosting = Hosting(place, spawn, self._serve)
        self._ending: str | None = None  # why no call will be served
        self._is_asked = self._has_place = False
        self._lines: list[socket.socket] = []  # kept open until we exit, which is how their clients learn of that
        self._caller: socket.socket | None = None
        self._given = b""
        self._images: list[Image] = []

    def to_the_end(self) -> int:
        spawn = self._spawn
        run = LiveRun(spawn, self._frames(), self._images) if spawn.call.live else Run(spawn)
        try:
            code = run.to_the_end(self._wait_for_a_call)
        except (PtyClaudeError, OSError) as error:
            warn(f"pty-claude: {error}")
            code = 1
        except Signalled as late:
            code = 128 + late.number
        if self._caller:
            _let_go_of_the_pipes()
            with contextlib.suppress(OSError):
                self._caller.send(bytes([code]))
        return code

    def _frames(self) -> Iterator[Json]:
        """The frames on the call's stdin. The caller has read the first, and has warned of any line before it."""
        first: list[Json] = []
        frames = control.frames(itertools.chain([self._given], pieces(0)), lambda text: warn(text) if first else None)
        first.append(next(frames))
        yield from itertools.chain(first, frames)

    # Waiting

    async def _wait_for_a_call(self, session: Session) -> None:
        self._session, self._has_place = session, True
        await self._hosting.listen()
        try:
            idle_s = min(idle_seconds({}) or standbys.IDLE_S, standbys.IDLE_S)
            began, monotonic = time.time(), time.monotonic()

            def is_too_old() -> bool:
                """Asks two clocks: only the wall clock counts a sleep, and only the other cannot be set back."""
                return max(time.time() - began, time.monotonic() - monotonic) > idle_s

            await session.until(lambda: self._caller or self._publish_or_end(is_too_old()))
        except BaseException as error:
            self._leave_the_place(str(error).partition("\n")[0] or "it got a signal")
            raise
        if not self._caller:
            self._leave_the_place(self._ending)
            raise PtyClaudeError(self._ending)

    def _publish_or_end(self, is_too_old: bool) -> str | None:
        """Publish our state, or note a reason to stop waiting. Returns that reason, if there is one."""
        session = self._session
        if not (self._ending or self._is_asked):
            if is_too_old:
                self._ending = "it was idle for too long"
            elif not session.state.is_unused or os.fstat(1).st_size:
                self._ending = "something has spoken to it"
            elif not os.path.isdir(self._place.folder):
                self._ending = "its folder was removed"
            else:
                with contextlib.suppress(OSError):
                    self._hosting.publish({**self._about, "state": "ready" if session.state.ready else "starting"})
                if not os.path.exists(self._hosting.address):
                    self._ending = "its socket was removed"
        return self._ending

    def _leave_the_place(self, why: str | None) -> None:
        if self._has_place:
            self._has_place = False
            self._hosting.stop_listening()
            with contextlib.suppress(OSError):
                self._place.publish({**self._about, "ended": why})
            os.close(self._lock)

    def _end(self, why: str) -> None:
        self._ending = self._ending or why
        self._leave_the_place(why)
        self._session.recheck()

    # Being asked

    async def _serve(self, client: Client) -> None:
        request = await client.request()
        if not request or (request["do"] != "close" and request["identity"] != self._about["identity"]):
            return
        if self._is_asked:  # it is no standby any more
            return
        self._is_asked = True
        self._lines.append(line := client.take_socket())
        try:
            await client.answer(self._close() if request["do"] == "close" else self._get_ready(request))
            if not self._ending:
                await self._take_over(line, request)
        finally:
            if not self._caller:
                self._end("its call went away")

    async def _close(self) -> Json:
        self._end("it was stopped")
        return {"closed": True}

    async def _get_ready(self, request: Json) -> Json:
        session, spawn = self._session, self._spawn
        self._leave_the_place(None)
        self._given = base64.b64decode(request["given"])
        self._images += map(Image.decode, request["images"])
        try:
            if not can_look_into(request["pid"]):
                raise PtyClaudeError(standbys.OTHER_SANDBOX)
            await session.until(lambda: session.state.ready or self._ending)
            config = spawn.read_config()
            changed = snapshot.what_changed(self._before, snapshot.take(spawn.call, config, spawn.binary))
            if why := self._ending or (changed and f"{changed} has changed"):
                raise PtyClaudeError(why)
            if why := eligibility.why_setup_is_ineligible(spawn.call, config):
                raise PtyClaudeError(why)
            await session.request(commands.Renew(self._prompt))
        except Exception as error:
            self._end(str(error))
            raise
        return {}

    @property
    def _prompt(self) -> Prompt | None:
        return None if self._spawn.call.live else Prompt(self._given.decode(), self._images)

    async def _take_over(self, line: socket.socket, request: Json) -> None:
        loop, readable = asyncio.get_running_loop(), asyncio.Event()
        loop.add_reader(line, readable.set)
        await readable.wait()
        loop.remove_reader(line)
        line.setblocking(True)
        descriptors = socket.recv_fds(line, 1, 3)[1]
        if len(descriptors) < 3:
            return
        said = os.pread(2, os.fstat(2).st_size, 0)
        for place, descriptor in enumerate(descriptors):
            os.dup2(descriptor, place)
            os.close(descriptor)
        with contextlib.suppress(OSError):
            write_all(2, said)  # the warnings of the start
        self._caller = line
        threading.Thread(target=_relay_signals, args=(line,), daemon=True).start()
        await self._session.request(commands.TakeUp(self._prompt, request["report"]))


def _relay_signals(caller: socket.socket) -> None:
    """Pass on each signal that the caller's process has got. If that is killed, so are we."""
    for number in itertools.chain.from_iterable(pieces(caller.fileno())):
        if number == standbys.PING:
            with contextlib.suppress(OSError):
                caller.send(bytes([standbys.PONG]))
        else:
            signal.pthread_kill(threading.main_thread().ident or 0, number)
    os.kill(os.getpid(), signal.SIGKILL)


def _let_go_of_the_pipes() -> None:
    with contextlib.suppress(OSError):
        sys.stderr.flush()
    nothing = os.open(os.devnull, os.O_RDWR)
    for descriptor in range(3):
        os.dup2(nothing, descriptor)
