"""A session's host process: `host_main SESSION_ID LOCK_DESCRIPTOR`. Like print mode, it spawns before it imports."""

import json
import os
import shutil
import sys

from pty_claude._claude.cli import named_inputs
from pty_claude._claude.cli.call import Call
from pty_claude._claude.cli.installed import real_claude
from pty_claude._claude.records import history
from pty_claude._claude.setup.config import config_dir
from pty_claude._engine.spawn import Spawn
from pty_claude._errors import PtyClaudeError, UsageError
from pty_claude._sessions.client import outside
from pty_claude._sessions.store import digest
from pty_claude._sessions.store.recipe import call_for, idle_seconds
from pty_claude._sessions.store.registry import Entry


def _spawn(entry: Entry) -> Spawn:
    recipe = entry.recipe()
    idle_seconds(recipe)
    call = call_for(recipe)
    binary = real_claude(call.arguments.last("--claude-bin"))
    try:
        os.chdir(recipe["cwd"])
    except OSError as error:
        raise UsageError(f"the session's folder {recipe['cwd']}: {error.strerror}") from None
    os.environ["PWD"] = recipe["cwd"]
    named_inputs.refuse_pipes(call.arguments)
    entry.publish({})  # on a full disk, our client can still be told
    outside.make_ready_for_host(entry)
    # The session needs its id before a start-up dialog is answered, so here it is we who choose it.
    spoken = history.find(config_dir(os.environ), recipe["claudeSessionId"], recipe["cwd"])
    if not spoken and any(digest.newest_first(entry.journal, "assistant_text", "tool_call")):
        raise UsageError(
            f"session {entry.id} cannot go on: Claude Code's transcript {recipe['claudeSessionId']}.jsonl is gone from "
            f"{config_dir(os.environ)}/projects. `watch` still shows its events; start a new session"
        )
    call = call.with_flag("--resume" if spoken else "--session-id", recipe["claudeSessionId"])
    if spoken and call.arguments.has("--worktree"):
        call = _back_in_its_worktree(call, spoken)
    if entry.name and not call.arguments.has("--name"):
        call = call.with_flag("--name", entry.name)
    if recipe.get("debug"):
        call = call.with_flag("--debug-file", entry.path("claude.log"))
        call = call.with_flag("--debug-report", entry.path("report.json"))
    return Spawn(call, binary)


def _back_in_its_worktree(call: Call, transcript: str) -> Call:
    """A bare --worktree would make another one at each start, and leave the session's work behind in the last."""
    records = history.records_with(transcript, b'"type":"worktree-state"')
    if not (states := [each.get("worktreeSession") for each in records if each.get("type") == "worktree-state"]):
        return call
    call, last = call.without_flags("--worktree"), states[-1]
    if not last or last.get("enteredExisting"):  # it has left its own, and the resume takes it to where it was
        return call
    return call.with_flag("--worktree", last.get("worktreeName"))


def main(session_id: str, lock: str) -> None:
    if os.fork():  # so that whoever started us has no child to reap
        os._exit(0)
    os.set_inheritable(int(lock), False)
    entry = Entry(session_id)
    try:
        spawn = _spawn(entry)
        from pty_claude._sessions.host.host import Host

        host = Host(entry, spawn, int(lock))
    except (PtyClaudeError, OSError) as error:
        if not (os.path.getsize(entry.journal) or os.path.exists(entry.path("queue.json"))):
            shutil.rmtree(entry.folder)  # it never was a session
        names_no_file = isinstance(error, OSError) and not error.filename  # as a write to a full disk
        message = f"session {entry.id} cannot start in {entry.folder}: {error}" if names_no_file else str(error)
        os.write(1, json.dumps({"kind": type(error).__name__, "message": message}).encode())
        os._exit(1)
    host.to_the_end()
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
