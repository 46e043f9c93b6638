"""Talk to a session's host, starting one if there is none. It blocks; see `_system.threads` for async use."""

from __future__ import annotations

import contextlib
import json
import os
import socket
import sys
import time

from pty_claude import _errors
from pty_claude._claude import history
from pty_claude._claude.call import is_uuid
from pty_claude._claude.config import config_dir
from pty_claude._errors import ClaudeError, ConflictError, PtyClaudeError, SessionNotFoundError, UsageError
from pty_claude._sessions import registry, token
from pty_claude._sessions.line import Line
from pty_claude._sessions.registry import Entry
from pty_claude._system.run_folder import try_lock

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping, Sequence

    from pty_claude._codec import Json

    Progress = Callable[[str, Json], None]  # called with "event" or "delta"

PROTOCOL = 1
_HOST_S = 90.0  # a host that is closing may wait a minute for the user's SessionEnd hooks
_RETRY_S = 0.02


def register(
    *,
    session_id: str | None = None,
    cwd: str | None = None,
    model: str | None = None,
    permission_mode: str | None = None,
    claude_args: Sequence[str] = (),
    auto_accept_startup_prompts: bool = False,
    idle_timeout: float | None = None,
    debug: bool = False,
    env: Mapping[str, str] = os.environ,
) -> Entry:
    """Make a new session. Its host starts on first use, and removes the session if Claude Code cannot start."""
    import uuid

    folder = os.path.realpath(cwd or ".")
    if not os.path.isdir(folder):
        raise UsageError(f"cwd {cwd}: no such folder")
    if session_id is not None and not is_uuid(session_id):
        raise UsageError(f"a session id must be a UUID, and {session_id!r} is not")
    named = {"--model": model, "--permission-mode": permission_mode}
    arguments = [*claude_args, *(f"{flag}={value}" for flag, value in named.items() if value)]
    recipe = {"cwd": folder, "claudeArgs": arguments, "autoAcceptStartupPrompts": auto_accept_startup_prompts}
    entry = Entry(session_id or str(uuid.uuid4()), env)
    try:
        if session_id and history.find(config_dir(env), session_id):
            raise FileExistsError
        entry.create({**recipe, "idleTimeout": idle_timeout, "debug": debug})
    except FileExistsError:
        raise ConflictError(f"session {entry.id} exists already") from None
    return entry


def find(session_id: str, env: Mapping[str, str] = os.environ) -> Entry:
    """A session of ours, or one that Claude Code has a transcript of, which is then taken in."""
    if not is_uuid(session_id):
        raise SessionNotFoundError(f"session not found: {session_id}")
    entry = Entry(session_id, env)
    if not os.path.isdir(entry.folder) and (transcript := history.find(config_dir(env), session_id)):
        from pty_claude._sessions.journal import adopt

        adopt(entry, transcript)
    entry.recipe()
    return entry


def _raise(error: Json) -> None:
    raise getattr(_errors, error["kind"], PtyClaudeError)(error["message"])


def _start_host(entry: Entry, lock: int) -> None:
    """The host inherits the lock, detaches, and closes its stdout once it listens or has said why it cannot."""
    import subprocess

    with contextlib.suppress(FileNotFoundError):
        os.unlink(entry.path("live.json"))
    command = [sys.executable, "-P", "-m", "pty_claude._sessions.host_main", entry.id, str(lock)]
    env = dict(entry.env)
    env.pop(token.VARIABLE, None)  # a tool that prints its environment would put it in the conversation
    if "PTY_CLAUDE_HOME" in env:
        env["PTY_CLAUDE_HOME"] = registry.home(env)
    with open(os.open(entry.path("host.log"), os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "ab") as log:
        said = subprocess.run(
            command,
            env=env,
            pass_fds=[lock],
            start_new_session=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log,
            check=False,
        ).stdout
    if said != b"listening":
        _raise(
            json.loads(said)
            if said
            else {"kind": "ClaudeError", "message": f"the session's host failed; see {entry.path('host.log')}"}
        )


def _connections(entry: Entry, start: bool) -> Iterator[Line]:
    """One after another, since a host may be on its way out. Without `start`, none once no host is left."""
    deadline = time.monotonic() + _HOST_S
    while time.monotonic() < deadline:
        if line := Line.to(entry):
            yield line
        elif not start and not entry.alive:
            return
        elif start and entry.recipe() and (lock := try_lock(entry.path("lock"), os.O_RDWR | os.O_CREAT)) is not None:
            try:
                _start_host(entry, lock)
            finally:
                os.close(lock)
            continue
        time.sleep(_RETRY_S)
    raise ClaudeError(f"the host of session {entry.id} does not answer; see {entry.path('host.log')}")


def connect(entry: Entry) -> socket.socket:
    return socket.socket(fileno=next(_connections(entry, start=True)).socket.detach())


def _request(entry: Entry, request: Json, progress: Progress | None = None, start: bool = True) -> Json:
    for line in _connections(entry, start):
        accepted = False
        with line, contextlib.suppress(ConnectionError):
            line.send({"protocol": PROTOCOL, **request, "progress": bool(progress)})
            for kind, value in line.answers():
                accepted = True
                if kind == "reply":
                    return dict(value)
                if kind == "error":
                    _raise(value)
                if progress and kind != "accepted":
                    progress(kind, value)
        if accepted:
            raise ClaudeError(f"the host of session {entry.id} ended before it answered; the conversation is kept")
    return {}


def wait_until_started(entry: Entry) -> Json:
    """Resume the session if need be, and give its status once Claude Code takes prompts or shows a dialog."""
    offers(entry)
    return entry.status()


def offers(entry: Entry) -> Json:
    """The same, but gives its `models` and `commands`. The host of an earlier release names none."""
    return {"models": [], "commands": [], **_request(entry, {"do": "start"})}


def prompt(
    entry: Entry,
    text: str = "",
    *,
    select: int | None = None,
    question: str | None = None,
    images: Sequence[bytes] = (),
    wait: bool = True,
    progress: Progress | None = None,
) -> Json:
    """Send a prompt, or with `select` answer the pending dialog. Without `wait`, return once that is delivered.

    With `question`, the answer is refused if another client has answered it and a different dialog has come up.
    """
    if select is None and not (text.strip() or images):
        raise UsageError("the prompt is empty")
    encoded = []
    if images:
        import base64

        encoded = [base64.b64encode(image).decode() for image in images]
    request = {"do": "prompt", "text": text, "select": select, "question": question, "images": encoded, "wait": wait}
    if reply := _request(entry, request, progress, start=select is None):
        return reply
    raise ConflictError("no input is pending, so there is nothing to select")


def decide(entry: Entry, allow: bool, question: str, *, progress: Progress | None = None) -> Json:
    """Answer a pending permission request for this one call. After a no, the turn goes on without the call."""
    if reply := _request(entry, {"do": "decide", "allow": allow, "question": question}, progress, start=False):
        return reply
    raise ConflictError("no permission request is pending")


def interrupt(entry: Entry) -> Json:
    return {"sessionId": entry.id, "interrupted": False, **_request(entry, {"do": "interrupt"}, start=False)}


def configure(entry: Entry, *, model: str | None = None, permission_mode: str | None = None) -> None:
    _request(entry, {"do": "configure", "model": model, "permissionMode": permission_mode})


def close(entry: Entry) -> Json:
    """End the host. The conversation stays, and a later prompt resumes it."""
    closed = bool(_request(entry, {"do": "close"}, start=False))
    deadline = time.monotonic() + _HOST_S
    pid = entry.live().get("pid")
    while closed and entry.alive and entry.live().get("pid") == pid and time.monotonic() < deadline:
        time.sleep(_RETRY_S / 4)
    return {"sessionId": entry.id, "closed": closed}
