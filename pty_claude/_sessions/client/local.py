"""This machine's sessions and runs, for the commands and the daemon. They go by id or name, and take `json_fields`."""

from __future__ import annotations

import contextlib
import os

from pty_claude._claude.cli.call import is_uuid
from pty_claude._errors import PtyClaudeError, SessionNotFoundError, UsageError
from pty_claude._sessions.client import (
    actions,
    catalog,
    closing,
    connection,
    reading,
    run_actions,
    run_catalog,
    waiting,
)
from pty_claude._sessions.store.registry import Entry
from pty_claude._sessions.store.runs import RunEntry

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from pty_claude._codec import Json
    from pty_claude._sessions.client.connection import Progress
    from pty_claude._sessions.client.json_fields import (
        NewSession,
        QueueableInput,
        TurnOptions,
        WaitForSeveral,
        WaitOptions,
    )
    from pty_claude._sessions.store.protocol import Ports
    from pty_claude._sessions.store.shapes import Answer, Closed, Interrupted, QueuedPrompt, Removed, Reply, Status

_ONLY_FOR_A_PROMPT = ("images", "model", "permissionMode", "queue")


class Local:
    """What can be done to a session. The commands' `Remote` has the same methods for the sessions of a daemon."""

    def __init__(self, warn: Callable[[str], None] = lambda _: None, via: Ports | None = None) -> None:
        """A daemon gives its client's connection as `via`, so that a host can tell who is asking."""
        self._warn, self._via = warn, via
        self.damaged: dict[str, Entry] = {}  # those that `statuses` has left out
        self._warnings: set[str] = set()

    def _find(self, session: str, to_go_on: bool = False, damaged_too: bool = False) -> Entry | RunEntry:
        entry = catalog.find_any(session, to_go_on=to_go_on, damaged_too=damaged_too)
        entry.via = self._via
        return entry

    def create(self, fields: NewSession) -> str:
        return catalog.register(fields).id

    def id_of(self, session: str) -> str:
        return self._find(session, to_go_on=True).id

    def give_input(self, session: str, fields: QueueableInput, wait: bool, progress: Progress | None) -> Reply:
        """Send a prompt, or with the field `select` answer the pending dialog."""
        entry = self._find(session, to_go_on=True)
        text, number, request_id = fields.get("text") or "", fields.get("select"), fields.get("requestId")
        options = _turn_options(fields, wait, progress)
        if number is not None and (stray := next(filter(fields.get, _ONLY_FOR_A_PROMPT), None)):
            raise UsageError(f"{stray} is for a prompt, and cannot go with select")
        if request_id is not None and number is None:
            raise UsageError("requestId needs select")
        if (name := fields.get("name")) is not None:
            if isinstance(entry, RunEntry):
                raise UsageError("a run keeps the name that its caller has given it")
            catalog.rename(entry, name)
        if isinstance(entry, RunEntry) and options["waits_for_reset"]:
            raise UsageError("whether a run waits for a usage limit's reset is its caller's to choose")
        if number is not None:
            return actions.select(entry, number, text, request_id, **options)
        images = []
        if encoded := fields.get("images"):
            from pty_claude._claude.cli.prompt import Image

            images = [Image.decode(each).data for each in encoded]
        model, mode, queue = fields.get("model"), fields.get("permissionMode"), bool(fields.get("queue"))
        return actions.prompt(entry, text, images, model, mode, queue=queue, **options)

    def wait(self, fields: WaitForSeveral) -> list[Reply]:
        return prepare_wait(fields).run()

    def retry(self, session: str, fields: WaitOptions | TurnOptions, progress: Progress | None) -> Reply:
        return actions.retry(with_a_queue(session), **_turn_options(fields, True, progress))

    def queued(self, session: str) -> list[QueuedPrompt]:
        return reading.queued(with_a_queue(session))

    def drop(self, session: str, ids: list[str] | None) -> list[QueuedPrompt]:
        return actions.drop(with_a_queue(session), ids)

    def events(self, session: str, follow: bool) -> Iterator[Json]:
        return reading.events(self._find(session), follow=follow)

    def interrupt(self, session: str) -> Interrupted:
        return actions.interrupt(self._find(session))

    def status(self, session: str) -> Status:
        return reading.status(self._find(session))

    def last(self, session: str) -> Answer | None:
        return reading.last(self._find(session))

    def report(self, session: str) -> Json:
        from pty_claude._sessions.client import reports

        return reports.of(self._find(session))

    def statuses(self, cwd: str | None, runs: bool = False, since: float | None = None) -> list[Status]:
        return catalog.statuses(cwd, on_damaged=self._note_damage, runs=runs, since=since)

    def _note_damage(self, entry: Entry | None, error: Exception) -> None:
        advice = f". `pty-claude sessions rm {entry.id}` forgets it" if entry else ""
        if entry:
            self.damaged[entry.id] = entry
        if (warning := f"pty-claude: left out: {error}{advice}") not in self._warnings:
            self._warnings.add(warning)
            self._warn(warning)

    def close(self, session: str) -> Closed:
        """Close the session, or end the run. The result says if it is another process that runs the session."""
        entry = self._find(session, damaged_too=True)
        if isinstance(entry, RunEntry):
            if not (is_uuid(session) and os.path.lexists(Entry(session).folder)):
                return run_actions.close(entry)
            entry = Entry(session)  # the run has only borrowed that session's conversation
        if not (done := closing.close(entry))["closed"]:
            with contextlib.suppress(PtyClaudeError):  # it is damaged
                if reading.state(entry)["runsElsewhere"]:
                    done["runsElsewhere"] = True
        return done

    def remove(self, session: str) -> Removed:
        try:
            return closing.remove(catalog.locate(session))
        except SessionNotFoundError:
            if not (run := run_catalog.find(session, os.environ)):
                raise
            return run_actions.remove(run)


def with_a_queue(session: str) -> Entry:
    try:
        return catalog.find(session)
    except SessionNotFoundError:
        if run_catalog.find(session, os.environ):
            raise UsageError(f"{session} is a run, and only a lasting session has a queue and can be retried") from None
        raise


def prepare_wait(fields: WaitForSeveral) -> waiting.Wait:
    entries = [catalog.find_any(each) for each in fields["sessions"]]
    first, deny = bool(fields.get("any")), fields.get("onInput") == "deny"
    return waiting.Wait(entries, first=first, deny=deny, deadline=_deadline(fields))


def _deadline(fields: WaitOptions) -> float:
    milliseconds = fields.get("timeoutMs")
    return connection.deadline_in(None if milliseconds is None else milliseconds / 1000)


def _turn_options(fields: WaitOptions | TurnOptions, wait: bool, progress: Progress | None) -> actions.TurnOptions:
    deny, waits_for_reset = fields.get("onInput") == "deny", bool(fields.get("waitForReset"))
    return {
        "wait": wait,
        "deny": deny,
        "waits_for_reset": waits_for_reset,
        "deadline": _deadline(fields),
        "progress": progress,
    }
