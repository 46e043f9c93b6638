"""A call's side of PTY_CLAUDE_STANDBY: give the call to a standby that waits for it, and leave another.

The standby's host gets our stdin, stdout and stderr, and runs print mode on them. We stay to pass signals on, and to
exit with its code. Until it has our descriptors, nothing has happened that would rule out a cold start.
"""

from __future__ import annotations

import _socket
import binascii
import contextlib
import fcntl
import os
import signal
import struct

from pty_claude._errors import ClaudeError, PtyClaudeError
from pty_claude._frontends.print_mode.signals import SIGNALS, Signalled, raise_on_signals
from pty_claude._frontends.print_mode.standby import eligibility, standbys
from pty_claude._system.processes.surroundings import can_look_into, inherited_descriptors, is_in_a_macs_sandbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from pty_claude._claude.cli.call import Call
    from pty_claude._claude.cli.prompt import Image
    from pty_claude._codec import Json
    from pty_claude._engine.spawn import Spawn
    from pty_claude._sessions.store.line import Line

_HOST = "pty_claude._frontends.print_mode.standby.host_main"
_FLAGS_OF_ONE_CALL = ("--print", "--cwd", "--image", "--debug-report")
_READY_S = 120.0  # one that is still starting may wait for its MCP servers, as a cold start would
_PING_S = 0.25


class Standby:
    """One call's dealings with standbys: it looks for one that fits, hands the call over, and leaves the next."""

    def __init__(self, call: Call, program: str) -> None:
        """Call this before anything adds to the call's arguments."""
        given = ((flag.name, value) for flag, value in call.arguments.given if flag.name not in _FLAGS_OF_ONE_CALL)
        self._words = [name if value is None else f"{name}={value}" for name, value in given]
        self._program = program
        self._recipe: Json | None = None
        self._claim: int | None = None
        self._host = 0  # the pid of the one that was asked last
        self.why_cold = "none was waiting"

    def serve(self, call: Call, initialize: Json | None, given: bytes, images: Iterable[Image]) -> int | None:
        """The exit code, or None for a cold start. `given` is the prompt, or what has been read of a live stdin."""
        try:
            if why := eligibility.why_ineligible(call) or _why_descriptors_are_ineligible():
                raise PtyClaudeError(why)
            if is_in_a_macs_sandbox():
                raise PtyClaudeError("the caller is in a sandbox")
            identity = standbys.identity(self._program, (self._words, initialize))
            started = {"program": self._program, "flags": self._words, "initialize": initialize}
            self._recipe = {"identity": identity, **started}
            said = {"given": _encoded(given), "images": [_encoded(image.data) for image in images]}
            report = call.arguments.last("--debug-report")
            line = self._find({"do": "take", "identity": identity, "pid": os.getpid(), "report": report, **said})
        except (PtyClaudeError, OSError) as error:
            self._recipe, self.why_cold = None, str(error)
            return None
        return self._hand_over(line) if line else None

    def _find(self, request: Json) -> Line | None:
        identity, places = request["identity"], standbys.places()
        for place in sorted(places, key=lambda place: (not place.alive, str(place.live().get("since")))):
            theirs = place.live().get("identity") or {}
            if theirs == identity and place.alive and (claim := place.lock("claim")) is not None:
                try:
                    if line := self._ask(place, request):
                        return line
                finally:
                    os.close(claim)
            elif self.why_cold.startswith("none") and theirs.get("folder") == identity["folder"]:
                self.why_cold = _why_unusable(place, [name for name in identity if theirs.get(name) != identity[name]])
        return None

    def _ask(self, place: standbys.Place, request: Json) -> Line | None:
        self.why_cold = "the standby did not answer"
        if not (line := place.call(standbys.ANSWER_S)):
            self.why_cold = _why_unusable(place, []) if not place.alive else self.why_cold
            return None
        self._host = place.live().get("pid", 0)
        if not can_look_into(self._host):
            self.why_cold = standbys.OTHER_SANDBOX
            line.socket.close()
            return None
        with contextlib.suppress(OSError):
            line.send(request)
            # One that declines hangs up once its Claude Code has gone, whose MCP servers could be in the way of ours.
            for kind, value in line.answers():
                if kind == "reply":
                    return line
                line.socket.settimeout(_READY_S if kind == "accepted" else standbys.ANSWER_S)
                self.why_cold = value.get("message", self.why_cold)
        line.socket.close()
        place.wake()  # it then finds that its call has gone, and ends. Or else it would hold up every later call too
        return None

    def _hand_over(self, line: Line) -> int:
        signals: list[int] = []

        def pass_on(number: int, _: object) -> None:
            signals.append(number)
            self._tell_host(line, number)

        line.socket.settimeout(_PING_S)
        signal.pthread_sigmask(signal.SIG_BLOCK, SIGNALS)
        for number in SIGNALS:
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, pass_on)
        with contextlib.suppress(ConnectionError):
            line.socket.sendmsg([b"\0"], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, struct.pack("3i", 0, 1, 2))])
            self._leave_standby()
            signal.pthread_sigmask(signal.SIG_UNBLOCK, SIGNALS)
            if (code := self._await_code(line, signals)) is not None:
                return code
        raise_on_signals()
        if signals:
            raise Signalled(signals[0])
        raise ClaudeError("the standby's host was killed in the middle of the call")

    def _await_code(self, line: Line, signals: list[int]) -> int | None:
        """Wait for the host's exit code. None if it has gone, or after a signal has stopped answering pings."""
        unanswered = 0
        while unanswered < standbys.ANSWER_S / _PING_S:
            try:
                said = line.socket.recv(1)
            except TimeoutError:
                if signals:
                    unanswered += 1
                    self._tell_host(line, standbys.PING)
                continue
            if said != bytes([standbys.PONG]):
                return said[0] if said else None
            unanswered = 0
        self._signal_host(signal.SIGKILL)  # it has our caller's pipes, and must not go on with the work
        return None

    def _tell_host(self, line: Line, byte: int) -> None:
        with contextlib.suppress(OSError):
            line.socket.send(bytes([byte]))
            self._signal_host(signal.SIGCONT)

    def _signal_host(self, number: int) -> None:
        """Send the host a signal. Its pid cannot have passed to another process while its line is open."""
        if self._host > 0:
            with contextlib.suppress(OSError):
                os.kill(self._host, number)

    def leave_after_cold_start(self, spawn: Spawn) -> None:
        """After a cold start, leave a standby if the set-up allows one, and note why this call had none."""
        if self._recipe and (why := eligibility.why_setup_is_ineligible(spawn.call, spawn.config)):
            self._recipe, self.why_cold = None, why
        self._leave_standby()
        spawn.note_cold_start(self.why_cold)

    def _leave_standby(self) -> None:
        if self._recipe:
            names = list(dict.fromkeys(word.partition("=")[0] for word in self._words))
            try:
                self._claim = standbys.leave(_HOST, self._recipe, names)
            except (PtyClaudeError, OSError) as error:  # the next call starts cold
                self.why_cold = f"none can be left: {error}"

    def release_claim(self) -> None:
        """Unlock the standby that we have left. Call this before our exit, or the next call could find it locked."""
        if self._claim is not None:
            fcntl.flock(self._claim, fcntl.LOCK_UN)


def _encoded(data: bytes) -> str:
    return binascii.b2a_base64(data, newline=False).decode()


def _why_descriptors_are_ineligible() -> str | None:
    for descriptor in range(3):
        try:
            is_ours = not os.get_inheritable(descriptor)
        except OSError:
            is_ours = True
        if is_ours:
            return f"descriptor {descriptor} is closed"
    return next((f"tools would not inherit descriptor {each}" for each in inherited_descriptors()), None)


def _why_unusable(place: standbys.Place, differing: list[str]) -> str:
    if not place.alive:
        ended = None if differing else place.live().get("ended")
        return f"the last standby has ended: {ended}" if ended else "none was waiting"
    return f"the standby in this folder differs in its {differing[0]}" if differing else "another call has the standby"
