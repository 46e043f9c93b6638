"""Get a request to a session's host, starting one if there is none. It blocks; see `_system.threads` for async use."""

from __future__ import annotations

import contextlib
import json
import math
import os
import socket
import sys
import time
from collections.abc import Callable

from pty_claude import _errors
from pty_claude._codec import Json
from pty_claude._errors import ClaudeError, ClaudeTimeoutError, ConflictError, PtyClaudeError, UsageError
from pty_claude._sessions.store import registry, token
from pty_claude._sessions.store.line import PROTOCOL, Line
from pty_claude._sessions.store.runs import RunEntry

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from pty_claude._sessions.store.protocol import ControlReply, ControlRequest, Request, TurnRequest, ViewerMessage
    from pty_claude._sessions.store.registry import Entry
    from pty_claude._sessions.store.shapes import Reply

Progress = Callable[[str, Json], None]  # called with "event" or "delta"

HOST_MODULE = "pty_claude._sessions.host_main"  # every release knows a host by this name, so it must not move
CLOSING_S = 90.0  # a host that is closing may wait a minute for the user's SessionEnd hooks
ASKING_S = 4.0  # for reaching a host that is neither starting nor closing
RETRY_S = 0.02
NEVER = math.inf  # as a deadline. Any other is a time of `time.monotonic`
_ACCEPTING_S = 10.0


class UnreachableError(ClaudeError):
    """The host has not taken the request."""


class OtherReleaseError(ConflictError):
    """The host speaks another protocol, and has work that closing it would end."""


def deadline_in(seconds: float | None) -> float:
    if seconds is not None and not 0 < seconds < 1e9:
        raise UsageError("a timeout must be a number above 0")
    return NEVER if seconds is None else time.monotonic() + seconds


def _error(said: Json) -> PtyClaudeError:
    """The exception for an error that a host has sent."""
    kind: type[PtyClaudeError] = getattr(_errors, said["kind"], PtyClaudeError)
    return kind(said["message"])


def _unreachable(entry: Entry | RunEntry) -> UnreachableError:
    if isinstance(entry, RunEntry):
        return UnreachableError(f"the run {entry.id} does not answer. It may be stopped, or in another container")
    advice = f"`pty-claude sessions close {entry.id}` ends it and keeps the conversation"
    return UnreachableError(f"the host of session {entry.id} does not answer, and may be stopped; {advice}")


def _start_host(entry: Entry, lock: int) -> None:
    """Start a host, which inherits the lock, and wait until it listens or has said why it cannot."""
    from subprocess import DEVNULL, PIPE, run

    registry.remove_if_present(entry.path("live.json"))
    command = [sys.executable, "-P", "-m", HOST_MODULE, entry.id, str(lock)]
    env = dict(entry.env)
    env.pop(token.VARIABLE, None)  # a tool that prints its environment would put it in the conversation
    if "PTY_CLAUDE_HOME" in env:
        env["PTY_CLAUDE_HOME"] = registry.home(env)
    with open(os.open(entry.path("host.log"), os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "ab") as log:
        done = run(command, stdin=DEVNULL, stdout=PIPE, stderr=log, env=env, pass_fds=[lock], start_new_session=True)
    if not done.stdout:
        raise ClaudeError(f"the session's host failed; see {entry.path('host.log')}")
    if done.stdout != b"listening":
        raise _error(json.loads(done.stdout))


def _connections(entry: Entry | RunEntry, start: bool, patience: float) -> Iterator[Line]:
    """Yield connections until one serves, since a host may be closing. Without `start`, stop if there is no host."""
    deadline = time.monotonic() + patience
    while time.monotonic() < deadline:
        if line := Line.to(entry):
            yield line
        elif not start and not entry.alive:
            return
        elif start and not isinstance(entry, RunEntry) and entry.recipe() and (lock := entry.lock("lock")) is not None:
            try:
                _start_host(entry, lock)
            finally:
                os.close(lock)
            if line := Line.to(entry):  # even if its start has used up the patience
                yield line
        time.sleep(RETRY_S)
    raise _unreachable(entry)


def _close_host_of_another_release(entry: Entry) -> None:
    """Close such a host if it is idle, or raise. Hosts of every release understand `close`."""
    if not entry.alive or "socket" not in (state := entry.host_state()) or state.get("protocol") == PROTOCOL:
        return
    if state.get("turnInProgress") or state["options"] or not state.get("mayRestart", True):
        busy = f"another release of pty-claude runs session {entry.id}, and is busy with it"
        advice = f"Wait until it is idle, or end its work with `pty-claude sessions close {entry.id}`"
        raise OtherReleaseError(f"{busy}. {advice}; the conversation is kept")
    control(entry, {"do": "close"}, start=False)


def attach(entry: Entry | RunEntry, opening: ViewerMessage) -> socket.socket | None:
    """A connection on which the host sends its screen. None if a run has ended."""
    if isinstance(entry, RunEntry):
        line = next(_connections(entry, False, _ACCEPTING_S), None)
    else:
        _close_host_of_another_release(entry)
        line = next(_connections(entry, True, CLOSING_S))
    if not line:
        return None
    host = socket.socket(fileno=line.socket.detach())
    host.settimeout(_ACCEPTING_S)
    try:
        host.sendall(json.dumps({**opening, "protocol": PROTOCOL}).encode() + b"\n")
        said = host.makefile("rb", buffering=0).readline()  # unbuffered, since the screen follows
    except TimeoutError:
        raise _unreachable(entry) from None
    except ConnectionError:
        return None
    if said and (error := json.loads(said).get("error")):
        raise _error(error)
    host.settimeout(None)
    return host if said else None


def ask_run(run: RunEntry, request: Request) -> ControlReply | None:
    """The run's reply. None if it has ended."""
    reply: ControlReply | None = _exchange(run, request, None, False, NEVER, _ACCEPTING_S)
    return reply


def control(entry: Entry, request: ControlRequest, *, start: bool = True, patience: float = CLOSING_S) -> ControlReply:
    """The host's reply. Without `start`, it is empty if there is no host. `patience` is for reaching the host."""
    if request["do"] != "close":
        _close_host_of_another_release(entry)
    reply: ControlReply | None = _exchange(entry, request, None, start, NEVER, patience)
    return reply or {}


def submit(entry: Entry, request: TurnRequest, progress: Progress | None, deadline: float) -> Reply | None:
    """The host's reply. A selection starts no host, and gets None if there is none.

    `deadline` counts only once the host has the request, so that a caller who runs out of time knows that work goes on.
    """
    patience = min(CLOSING_S, max(deadline - time.monotonic(), ASKING_S))  # however short the caller's timeout
    try:
        _close_host_of_another_release(entry)
        return _exchange(entry, request, progress, request["do"] != "select", deadline, patience) or None
    except UnreachableError as error:
        if time.monotonic() > deadline:
            raise ClaudeTimeoutError(f"timed out, and nothing was sent: {error}") from None
        raise


def _exchange(
    entry: Entry | RunEntry, request: Request, progress: Progress | None, start: bool, deadline: float, patience: float
) -> Any:
    for line in _connections(entry, start, patience):
        accepted = False
        try:
            with contextlib.closing(line.socket), contextlib.suppress(ConnectionError):
                line.socket.settimeout(min(patience, _ACCEPTING_S))
                line.send({"protocol": PROTOCOL, **request, "progress": bool(progress), "via": entry.via})
                for kind, value in line.answers():
                    accepted = True
                    if kind == "reply":
                        return value
                    if kind == "error":
                        raise _error(value)
                    if kind == "accepted" and request["do"] == "prompt":
                        continue  # nobody is told that the work goes on until the prompt is `stored`
                    if progress and kind in ("event", "delta"):
                        progress(kind, value)
                    if time.monotonic() > deadline and kind in ("event", "delta"):  # a reply that never pauses
                        raise TimeoutError
                    line.socket.settimeout(None if deadline == NEVER else max(deadline - time.monotonic(), RETRY_S))
        except TimeoutError:
            if not accepted:
                raise _unreachable(entry) from None
            raise ClaudeTimeoutError(f"timed out; the work goes on in session {entry.id}") from None
        if accepted:
            raise ClaudeError(f"the host of session {entry.id} ended before it answered; the conversation is kept")
    return None
