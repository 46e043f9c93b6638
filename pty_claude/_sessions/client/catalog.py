"""Make sessions, name them, list them, and find the one that a user means."""

from __future__ import annotations

import contextlib
import os

from pty_claude._claude.cli.call import is_uuid
from pty_claude._claude.records import history
from pty_claude._claude.records.runners import Runners
from pty_claude._claude.setup.config import config_dir
from pty_claude._errors import ConflictError, PtyClaudeError, SessionNotFoundError, UsageError
from pty_claude._sessions.client import outside, reading, run_catalog
from pty_claude._sessions.store import registry
from pty_claude._sessions.store.registry import Entry
from pty_claude._system.clock import timestamp
from pty_claude._system.files.spelling import canonical

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping

    from pty_claude._sessions.client.json_fields import NewSession
    from pty_claude._sessions.store.runs import RunEntry
    from pty_claude._sessions.store.shapes import Status

_LONGEST_NAME = 64


def register(fields: NewSession, env: Mapping[str, str] = os.environ) -> Entry:
    """Make a new session. Its host starts on first use, and removes the session if Claude Code cannot start."""
    import uuid

    from pty_claude._sessions.store.recipe import idle_seconds

    session_id, name, cwd = fields.get("sessionId"), fields.get("name"), fields.get("cwd")
    folder = os.path.realpath(cwd or ".")
    if not os.path.isdir(folder):
        raise UsageError(f"cwd {cwd}: no such folder")
    if session_id is not None and not is_uuid(session_id):
        raise UsageError(f"a session id must be a UUID, and {session_id!r} is not")
    named = {"--model": fields.get("model"), "--permission-mode": fields.get("permissionMode")}
    added = [f"{flag}={value}" for flag, value in named.items() if value]
    recipe = {
        "cwd": folder,
        "claudeArgs": [*(fields.get("claudeArgs") or ()), *added],
        "autoAcceptStartupPrompts": bool(fields.get("autoAcceptStartupPrompts")),
        "idleTimeout": fields.get("idleTimeout"),
        "debug": bool(fields.get("debug")),
    }
    idle_seconds(recipe, env)  # raises before anything is stored
    entry = Entry(session_id or str(uuid.uuid4()), env)
    try:
        if session_id and history.find(config_dir(env), session_id):
            raise FileExistsError
        with contextlib.nullcontext() if name is None else _naming(entry, name):
            entry.create(recipe)
    except FileExistsError:
        raise ConflictError(f"session {entry.id} exists already") from None
    return entry


def rename(entry: Entry, name: str) -> None:
    with _naming(entry, name):
        pass


def can_name_a_session(text: str) -> bool:
    """Whether the text can be a name, which must be able to stand on a command line and in a URL's path."""
    plain = text.isprintable() and text == text.strip() and "/" not in text and not text.startswith(("-", "."))
    return plain and 0 < len(text) <= _LONGEST_NAME


@contextlib.contextmanager
def _naming(entry: Entry, name: str) -> Iterator[None]:
    """Give the session that name once the block has run. No other can take it meanwhile."""
    if not can_name_a_session(name) or is_uuid(name):
        rule = f"has 1 to {_LONGEST_NAME} printable characters and no /, starts with neither - nor . and is no UUID"
        raise UsageError(f"{name!r} cannot be a session's name: a name {rule}")
    with registry.locked(os.path.join(registry.home(entry.env), "names.lock")):
        others = (each for each in registry.entries(entry.env) if each.id != entry.id)
        if other := next((each for each in others if each.name == name), None):
            raise ConflictError(f"session {other.id} has the name {name} already; continue that one, or remove it")
        yield
        entry.name = name


def locate(wanted: str, env: Mapping[str, str] = os.environ) -> Entry:
    """The session of ours with that id, that name, or an id that starts so. It may be damaged."""
    if is_uuid(wanted):
        found = [entry for entry in [Entry(wanted, env)] if os.path.lexists(entry.folder)]
    else:
        found = [each for each in registry.entries(env) if each.name == wanted]
        found = found or (_with_prefix(wanted, env) if wanted else [])
    if len(found) > 1:
        raise UsageError(f"{wanted} is ambiguous: it fits the sessions {', '.join(each.id for each in found)}")
    if not found:
        raise SessionNotFoundError(f"session not found: {wanted}")
    return found[0]


def find(wanted: str, env: Mapping[str, str] = os.environ, *, damaged_too: bool = False) -> Entry:
    """The session that `locate` finds, after registering it if it is only a transcript of Claude Code's so far."""
    is_unknown = is_uuid(wanted) and not os.path.lexists(Entry(wanted, env).folder)
    if is_unknown and (transcript := history.find(config_dir(env), wanted)):
        outside.adopt(Entry(wanted, env), transcript)
    entry = locate(wanted, env)
    if not damaged_too:
        entry.recipe()
    return entry


def find_any(
    wanted: str, env: Mapping[str, str] = os.environ, *, to_go_on: bool = False, damaged_too: bool = False
) -> Entry | RunEntry:
    """The session or the run that a user means. A session comes first, so that no run can take over its name.

    With `to_go_on`, the whole id of a finished run's conversation makes a session of that conversation.
    """
    found: RunEntry | None = None
    if is_uuid(wanted):
        entry = Entry(wanted, env)
        found = None if entry.alive else run_catalog.running(wanted, env)
        if not (found or os.path.lexists(entry.folder)) and (found := run_catalog.finished(wanted, env)):
            found.stands_for_conversation = wanted != found.id and bool(found.record["transcripts"])
            if found.stands_for_conversation and (to_go_on or not run_catalog.is_latest_of_its_conversation(found)):
                found = None
    elif wanted and not any(each.name == wanted for each in registry.entries(env)):
        found = run_catalog.running(wanted, env)
        if not (found or _with_prefix(wanted, env)):
            found = run_catalog.find(wanted, env)
    return found or find(wanted, env, damaged_too=damaged_too)


def _with_prefix(wanted: str, env: Mapping[str, str]) -> list[Entry]:
    return [each for each in registry.entries(env) if each.id.lower().startswith(wanted.lower())]


def statuses(
    cwd: str | None = None,
    env: Mapping[str, str] = os.environ,
    on_damaged: Callable[[Entry | None, Exception], None] = lambda *_: None,
    runs: bool = False,
    since: float | None = None,
) -> list[Status]:
    """The status of every session that this release can read, the newest first. `runs` adds the runs that are running.

    `since` is a Unix time. It leaves out the sessions that have had no work since, and adds the runs that have ended.
    """
    found, runners = [], Runners(config_dir(env))
    for entry in registry.entries(env):
        try:
            found.append(reading.status(entry, runners))
        except SessionNotFoundError:
            continue  # it is just being made or removed
        except PtyClaudeError as error:
            on_damaged(entry, error)
    if since is not None:
        found = [each for each in found if each["turnInProgress"] or each["updatedAt"] >= timestamp(max(since, 0))]
    if runs:
        found += run_catalog.statuses(env, since, lambda error: on_damaged(None, error))
    wanted = None if cwd is None else canonical(os.path.realpath(cwd))
    chosen = (status for status in found if wanted is None or wanted == canonical(status["cwd"]))
    return sorted(chosen, key=lambda status: status["updatedAt"], reverse=True)


def latest_id(listed: list[Status], cwd: str) -> str:
    """The id of the session that had a prompt last, among `listed`, which are those of the folder `cwd`."""
    if not (status := latest(listed)):
        raise SessionNotFoundError(f"there is no session to continue in {os.path.abspath(cwd)}")
    return status["sessionId"]


def latest(listed: list[Status]) -> Status | None:
    """The session that had a prompt last. `updatedAt` would not do, since it moves when an idle session closes."""
    used = (each for each in listed if each["promptedAt"] or each["turnInProgress"])
    return max(used, key=lambda each: each["promptedAt"] or each["createdAt"], default=None)
