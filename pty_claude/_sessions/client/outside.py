"""Keep a session up with what other processes do in its conversation, such as a `claude --resume`.

While the session has no host, its journal is extended from Claude Code's transcript whenever somebody looks.
`transcript.json` says how far that has come. A host removes the file, since it keeps the journal itself.
"""

import contextlib
import json
import os
import time

from pty_claude._claude.records import history
from pty_claude._claude.records.runners import Runner, Runners, last_input_time
from pty_claude._claude.setup.config import config_dir
from pty_claude._codec import Json
from pty_claude._errors import ConflictError
from pty_claude._sessions.client import closing
from pty_claude._sessions.store import digest
from pty_claude._sessions.store.registry import POLL_S, Entry, read_versioned, remove_if_present, write_atomically

FORMAT = 1
_MARK = "transcript.json"
_RUNNER_LOST = "The process that ran this turn stopped before the model had answered."
_FLUSH_S = 0.5  # Claude Code says that it is idle a moment before it writes the turn's last rows
_REPLY_LAG_S = 10.0  # and much longer before, if the reply is long
_DYING_S = 3.0  # the Claude Code of a host that was killed takes a moment to follow it


def adopt(entry: Entry, transcript: str) -> None:
    """Register a conversation that Claude Code began without us."""
    cwd = history.folder_of(transcript) or os.getcwd()
    with contextlib.suppress(FileExistsError):
        entry.create({"cwd": cwd, "claudeArgs": [], "autoAcceptStartupPrompts": False})
    catch_up(entry, entry.recipe())


def catch_up(entry: Entry, recipe: Json, runners: Runners | None = None) -> Runner | None:
    """Extend the journal of a session that has no host. Returns the process that has its conversation open, if any.

    A list of many sessions passes the `runners` that they share, and then no transcript is searched for.
    """
    mark = read_versioned(entry.path(_MARK), FORMAT)
    if not (path := _transcript(entry, recipe, mark, searches=runners is None)):
        return None
    # First, since a process that is found idle has little more to write, and one that is found busy ends no turn.
    runner = _runner(entry, recipe, path, runners)
    if _is_behind(entry, path, mark, runner):
        with entry.editing():
            if not entry.alive:
                _extend(entry, path, runner)
        # It may have begun a turn meanwhile. If it has ended one, the journal does not show that until the next look.
        if not (runner and runner.is_busy):
            return _runner(entry, recipe, path) or runner
    return runner


def _runner(entry: Entry, recipe: Json, path: str, runners: Runners | None = None) -> Runner | None:
    runners = runners or Runners(config_dir(entry.env))
    return runners.of(recipe["claudeSessionId"], path, ended=recipe.get("hostedStarts", ()))


def hosted_starts(entry: Entry, recipe: Json, started_at: int) -> list[int]:
    """What a host stores as `hostedStarts` once its Claude Code has started.

    One that dies with its container leaves a status file behind, which would pass for another container's process.
    """
    earlier = recipe.get("hostedStarts", ())
    left = Runners(config_dir(entry.env)).starts if earlier else []
    return [*(each for each in earlier if each in left), started_at]


def is_working(entry: Entry, runner: Runner | None) -> bool:
    """Whether another process is in a turn, or may still be writing the end of one."""
    if not runner or runner.is_busy:
        return bool(runner)
    return runner.quiet_s < (_REPLY_LAG_S if digest.is_in_a_turn(entry.journal) else _FLUSH_S)


def close_host_if_outdated(entry: Entry, recipe: Json) -> None:
    """Close an idle host if another process has added turns, which only a new Claude Code would know of."""
    if entry.host_state().get("mayRestart") and _host_has_missed_input(entry, recipe):
        closing.close_if_idle(entry)


def note_missed_input(entry: Entry, recipe: Json) -> None:
    """As a host ends, mark the journal as behind if it is. The host's last event will make it look up to date."""
    if _host_has_missed_input(entry, recipe):
        _write_mark(entry, {})


def _host_has_missed_input(entry: Entry, recipe: Json) -> bool:
    path = _transcript(entry, recipe, {}, searches=False)
    last_end = next(digest.newest_first(entry.journal, "turn_end"), {"time": ""})
    return path is not None and last_input_time(path) > str(last_end["time"])


def make_ready_for_host(entry: Entry) -> None:
    """Before a host starts Claude Code: catch up with the transcript, or refuse if another process is in a turn."""
    recipe = entry.recipe()
    with entry.editing():
        mark = read_versioned(entry.path(_MARK), FORMAT)
        if not (path := _transcript(entry, recipe, mark, searches=True)):
            return
        deadline = time.monotonic() + _DYING_S
        while is_working(entry, runner := _runner(entry, recipe, path)):
            if time.monotonic() > deadline:
                raise busy_elsewhere(entry, "wait for it")
            time.sleep(POLL_S)
        if _is_behind(entry, path, mark, runner):
            _extend(entry, path, runner)


def hand_journal_to_host(entry: Entry) -> None:
    """Forget how far the transcript was followed, since a host keeps the journal itself."""
    remove_if_present(entry.path(_MARK))


def busy_elsewhere(entry: Entry, advice: str) -> ConflictError:
    return ConflictError(f"another process is in the middle of a turn of session {entry.id}; {advice}")


def why_cut_short(entry: Entry) -> str:
    """The error message for a turn that has no end and no process."""
    return _RUNNER_LOST if has_later_turns(entry) else digest.HOST_LOST


def has_later_turns(entry: Entry) -> bool:
    """Whether another process has worked on the conversation since the session's last host."""
    return bool(read_versioned(entry.path(_MARK), FORMAT).get("row"))


def _transcript(entry: Entry, recipe: Json, mark: Json, searches: bool) -> str | None:
    folder, session_id = config_dir(entry.env), recipe["claudeSessionId"]
    likely = mark.get("path") or os.path.join(history.Project(folder, recipe["cwd"]).folder, f"{session_id}.jsonl")
    return likely if os.path.isfile(likely) else history.find(folder, session_id) if searches else None


def _snapshot(path: str, runner: Runner | None) -> Json:
    """The facts that decide what the journal should hold. While they stay the same, it is up to date."""
    return {"path": path, "size": os.path.getsize(path), "isIdle": not (runner and runner.is_busy)}


def _is_behind(entry: Entry, path: str, mark: Json, runner: Runner | None) -> bool:
    if mark:
        return not _snapshot(path, runner).items() <= mark.items()
    journal = os.stat(entry.journal)  # a host writes its last event after Claude Code has exited
    return not journal.st_size or os.path.getmtime(path) > journal.st_mtime


def _extend(entry: Entry, path: str, runner: Runner | None) -> None:
    from pty_claude._sessions.store import later_events  # it imports the engine, which takes time

    seen, mark = _snapshot(path, runner), read_versioned(entry.path(_MARK), FORMAT)
    _write_mark(entry, {**seen, **later_events.append_to_journal(entry, path, mark, seen["isIdle"])})


def _write_mark(entry: Entry, mark: Json) -> None:
    write_atomically(entry.path(_MARK), json.dumps({"version": FORMAT, **mark}).encode())
