"""Leave the user's home as print mode would, however the run ends.

What is left to do stands in a file of the run's folder, with no word of the conversation. The run does it as it ends.
If the run is killed, its janitor does, and if that is killed too, the next run. Each step can be done twice.
"""

import contextlib
import json
import os
import sys
import time

from pty_claude._claude import plugin
from pty_claude._claude.cli.call import is_uuid
from pty_claude._claude.cli.prompt import Prompt, fingerprint
from pty_claude._claude.files import read_object, read_text
from pty_claude._claude.launch import url_handler
from pty_claude._claude.records import history
from pty_claude._codec import Json
from pty_claude._system.clock import Moment
from pty_claude._system.files import run_folder
from pty_claude._system.processes.janitor import Janitor

FORMAT = 1
_FILE = "aftercare.json"
# An interactive start notes an organisation's settings as accepted, with no question. Print mode notes nothing.
_CONSENT = "remote-settings-consent.json"
_EXIT_S = 70.0  # Claude Code may give its SessionEnd hooks a minute
_RESUME_S = 10.0
_POLL_S = 0.02
_CLOCK_STEP_S = 0.1
_BY_SESSION = ("file-history", "image-cache", "session-env", "tasks")  # folders that have one for each session
# Our own search path goes last, so that nothing on it can stand in for a module of Python's.
_JANITOR = (
    "import sys; sys.path += sys.argv[2:]; "
    "from pty_claude._claude.launch import aftercare; aftercare.janitor(sys.argv[1])"
)


class Aftercare:
    """Notes what a run leaves in the user's home, and clears that away when the run ends."""

    def __init__(self, folder: run_folder.RunFolder, config_dir: str, persists: bool, hides_sessions: bool) -> None:
        """`hides_sessions` says that new sessions are to be kept from a person's `claude --continue`."""
        self._folder = folder
        self._janitor: Janitor | None = None
        self._url_note: int | None = None
        self._began = Moment()
        self._prompted: Moment | None = None
        self._history_seen = _state_of(history.input_history(config_dir))
        self._work: Json = {
            "version": FORMAT,
            "configDir": config_dir,
            "since": self._began.earliest(),
            "inputHistory": self._history_seen,  # as it was then
            "persists": persists,
            "hidesSessions": hides_sessions,
            "pids": [],  # of Claude Code, which must have exited first
            "sessions": {},  # each with whether this run began it
            "prompts": [],  # their fingerprints
            "names": {},  # by transcript: the caller's ids for its rows, by Claude Code's
            "unnamed": None,  # the caller's id for a prompt whose row we have yet to see, and how to know that row
            "consent": None,  # the record to put back
            "title": None,  # that the session is to keep
        }

    def _save(self) -> None:
        self._folder.keep_if_room(_FILE, json.dumps(self._work).encode())

    def _follow_clock(self) -> None:
        """If the clock has been set back, Claude Code stamps our prompts with an earlier time than we noted."""
        before, self._work["since"] = self._work["since"], self._began.earliest()
        if self._prompted and self._work["unnamed"]:
            self._work["unnamed"]["since"] = self._prompted.earliest()
        if before - self._work["since"] > _CLOCK_STEP_S:
            self._save()

    def note_process(self, pid: int) -> None:
        if pid not in self._work["pids"]:
            self._work["pids"].append(pid)
            self._save()
        if not self._janitor:
            search_path = [os.path.dirname(os.path.dirname(plugin.FILES)), *filter(os.path.isabs, sys.path)]
            self._janitor = Janitor([plugin.python(), "-IS", "-c", _JANITOR, self._folder.path, *search_path])

    def note_session(self, session_id: str, is_new: bool) -> None:
        if session_id not in self._work["sessions"]:
            self._work["sessions"][session_id] = is_new
            self._save()

    def is_to_be_deleted(self, session_id: str) -> bool:
        return session_id in _to_be_deleted(self._work)

    def note_prompt(self, prompt: Prompt) -> None:
        """Call this before Claude Code gets the prompt."""
        marks, names = sorted(prompt.fingerprints), prompt.names
        self._work["prompts"] = sorted({*self._work["prompts"], *marks})
        is_named, self._prompted = names and is_uuid(names[-1]), Moment()
        self._work["unnamed"] = {"name": names[-1], "prompts": marks, "since": time.time()} if is_named else None
        self._save()

    def note_name(self, transcript: str, row_id: str, name: str) -> None:
        self._work["names"].setdefault(transcript, {})[row_id] = name
        self._work["unnamed"] = None
        self._save()

    def note_title(self, title: str) -> None:
        self._work["title"] = title
        self._save()

    def note_consent(self) -> None:
        """Call this before the first start, if nobody can be asked to accept an organisation's settings."""
        self._work["consent"] = read_text(os.path.join(self._work["configDir"], _CONSENT))

    def hold_off_url_handler(self) -> None:
        if self._url_note is None:
            self._url_note = url_handler.hold_off(self._work["configDir"])

    def hide_session(self, transcript: str) -> None:
        """Call this as a prompt enters, so that the session is hidden while it runs."""
        if self._work["hidesSessions"]:
            with contextlib.suppress(OSError):  # it is tried again at the end
                history.begin_as_scripted(transcript)

    def tidy_input_history(self) -> None:
        """Take our prompts out of the input history as they appear. The hooks module keeps most from getting there."""
        with contextlib.suppress(OSError):
            self._follow_clock()
            seen, self._history_seen = self._history_seen, _state_of(history.input_history(self._work["configDir"]))
            if seen != self._history_seen:
                _remove_prompts(self._work)

    def finish(self) -> list[str]:
        """Call this when Claude Code has exited. It removes the run's folder, and gives what could not be done."""
        if self._url_note is not None:
            os.close(self._url_note)
            self._url_note = None
        self._follow_clock()
        failures = _carry_out(self._work)
        self._folder.remove()
        if self._janitor:
            self._janitor.dismiss()
        return failures

    def sweep(self) -> None:
        """Do the aftercare of the runs that were killed with their janitors."""
        for folder in self._folder.others():
            run_folder.clear_if_abandoned(folder, _finish_if_exited)

    def await_killed_runs(self, transcript: str) -> None:
        """Call this before a resume, which may name a row by an id that a killed run has yet to give it."""
        deadline, session_id = time.monotonic() + _RESUME_S, history.session_id_of(transcript)
        for folder in self._folder.others():
            if session_id in _read(folder).get("sessions", ()) and not run_folder.runs(run_folder.owner_of(folder)):
                _clear(folder, deadline)


def janitor(folder: str) -> None:
    """Do the aftercare of the run that had that folder, and has been killed."""
    os.utime(folder)
    work, deadline = _read(folder), time.monotonic() + _EXIT_S
    if work and not work["persists"]:
        _carry_out(work)  # at once, and again for what Claude Code writes as it exits
    while any(map(run_folder.runs, work.get("pids", ()))) and time.monotonic() < deadline:
        time.sleep(_POLL_S)
    _clear(folder, deadline + _EXIT_S)


def _clear(folder: str, deadline: float) -> None:
    while os.path.exists(folder) and time.monotonic() < deadline:
        run_folder.clear_if_abandoned(folder, _finish_if_exited)
        time.sleep(_POLL_S)


def _read(folder: str) -> Json:
    work = read_object(os.path.join(folder, _FILE))
    return work if work.get("version") == FORMAT else {}


def _finish_if_exited(folder: str) -> bool:
    """False while that run's Claude Code lives. A pid that is in use long after the kill is another process's."""
    work = _read(folder)
    if abs(time.time() - os.path.getmtime(folder)) < _EXIT_S and any(map(run_folder.runs, work.get("pids", ()))):
        return False
    if work:
        _carry_out(work)
    return True


def _carry_out(work: Json) -> list[str]:
    """Do every step, even after one has failed, and return a message for each failure."""
    config_dir, failures = work["configDir"], []
    try:
        _remove_prompts(work)
    except OSError as error:
        failures.append(f"the prompt could not be taken out of the input history: {error}")
    for session_id, is_new in work["sessions"].items():
        try:
            if work["persists"]:
                _amend_transcript(work, session_id, hides=work["hidesSessions"] and is_new)
            elif is_new:
                _delete_session(config_dir, session_id)
        except OSError as error:
            failures.append(f"the transcript of session {session_id} is as interactive mode wrote it: {error}")
    try:
        if work["consent"] is not None:
            _restore_consent(os.path.join(config_dir, _CONSENT), work["consent"])
    except OSError as error:
        failures.append(f"Claude Code has noted your organisation's settings as accepted: {error}")
    url_handler.remove_note(config_dir)
    return failures


def _restore_consent(path: str, before: str) -> None:
    """At worst, a person who has accepted the organisation's settings meanwhile is asked again."""
    if read_text(path) not in (before, ""):
        from pty_claude._system.files.rewrite import rewrite

        pending = [before.encode()]
        with contextlib.suppress(FileNotFoundError):
            rewrite(path, lambda _: pending.pop() if pending else b"")


def _state_of(path: str) -> list[int] | None:
    """A value that changes with the file. Its time may be a file server's, so it cannot be compared with ours."""
    try:
        found = os.stat(path)
    except OSError:
        return None
    return [found.st_ino, found.st_size, found.st_mtime_ns]


def _to_be_deleted(work: Json) -> list[str]:
    """The ids of those sessions."""
    return [] if work["persists"] else [session_id for session_id, is_new in work["sessions"].items() if is_new]


def _remove_prompts(work: Json) -> None:
    path = history.input_history(work["configDir"])
    if work["prompts"] and _state_of(path) not in (None, work.get("inputHistory")):
        from pty_claude._claude.records import input_history

        input_history.remove_prompts(path, work["prompts"], work["sessions"], work["since"], _to_be_deleted(work))


def _amend_transcript(work: Json, session_id: str, hides: bool) -> None:
    """Give the session's rows the caller's ids, and hide it if asked. Its transcript may have moved to a worktree."""
    named = {path: names for path, names in work["names"].items() if history.session_id_of(path) == session_id}
    if path := next(filter(os.path.isfile, named), None) or history.find(work["configDir"], session_id):
        names = {old: new for each in named.values() for old, new in each.items()}
        history.amend(path, names | _name_of_last_prompt(path, work["unnamed"]), hides)
        if work.get("title") and os.path.exists(path):
            history.undo_renaming(path, work["title"])


def _name_of_last_prompt(path: str, unnamed: Json | None) -> dict[str, str]:
    if not unnamed or history.holds_row(path, os.path.getsize(path), unnamed["name"]):
        return {}
    entered = history.prompts_since(path, unnamed["since"])
    return next(({row: unnamed["name"]} for row, text in entered if fingerprint(text) in unnamed["prompts"]), {})


def _delete_session(config_dir: str, session_id: str) -> None:
    while path := history.find(config_dir, session_id):
        run_folder.delete(path.removesuffix(".jsonl"))  # its subagents and long tool results
        os.unlink(path)
    for name in _BY_SESSION:
        run_folder.delete(os.path.join(config_dir, name, session_id))
