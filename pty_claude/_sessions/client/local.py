"""This machine's sessions, for the commands and the daemon. They are named by id or name, and take `json_fields`."""

from __future__ import annotations

import contextlib

from pty_claude._errors import PtyClaudeError, UsageError
from pty_claude._sessions.client import actions, catalog, closing, connection, reading, waiting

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
    from pty_claude._sessions.store.registry import Entry
    from pty_claude._sessions.store.shapes import Answer, Closed, Interrupted, QueuedPrompt, Removed, Reply, Status

_ONLY_FOR_A_PROMPT = ("images", "model", "permissionMode", "queue")


class Local:
    """What can be done to a session. The commands' `Remote` has the same methods for the sessions of a daemon."""

    def __init__(self, warn: Callable[[str], None] = lambda _: None) -> None:
        self._warn = warn
        self.damaged: dict[str, Entry] = {}  # those that `statuses` has left out

    def create(self, fields: NewSession) -> str:
        return catalog.register(fields).id

    def id_of(self, session: str) -> str:
        return catalog.find(session).id

    def give_input(self, session: str, fields: QueueableInput, wait: bool, progress: Progress | None) -> Reply:
        """Send a prompt, or with the field `select` answer the pending dialog."""
        entry = catalog.find(session)
        text, number, request_id = fields.get("text") or "", fields.get("select"), fields.get("requestId")
        options = _turn_options(fields, wait, progress)
        if number is not None and (stray := next(filter(fields.get, _ONLY_FOR_A_PROMPT), None)):
            raise UsageError(f"{stray} is for a prompt, and cannot go with select")
        if request_id is not None and number is None:
            raise UsageError("requestId needs select")
        if (name := fields.get("name")) is not None:
            catalog.rename(entry, name)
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
        return actions.retry(catalog.find(session), **_turn_options(fields, True, progress))

    def queued(self, session: str) -> list[QueuedPrompt]:
        return reading.queued(catalog.find(session))

    def drop(self, session: str, ids: list[str] | None) -> list[QueuedPrompt]:
        return actions.drop(catalog.find(session), ids)

    def events(self, session: str, follow: bool) -> Iterator[Json]:
        return reading.events(catalog.find(session), follow=follow)

    def interrupt(self, session: str) -> Interrupted:
        return actions.interrupt(catalog.find(session))

    def status(self, session: str) -> Status:
        return reading.status(catalog.find(session))

    def last(self, session: str) -> Answer | None:
        return reading.last(catalog.find(session))

    def statuses(self, cwd: str | None) -> list[Status]:
        return catalog.statuses(cwd, on_damaged=self._note_damage)

    def _note_damage(self, entry: Entry, error: Exception) -> None:
        if entry.id not in self.damaged:
            self.damaged[entry.id] = entry
            self._warn(f"pty-claude: left out: {error}. `pty-claude sessions rm {entry.id}` forgets it")

    def close(self, session: str) -> Closed:
        """Close the session. If it has no host, the result says whether another process runs it."""
        entry = catalog.find(session, damaged_too=True)
        if not (done := closing.close(entry))["closed"]:
            with contextlib.suppress(PtyClaudeError):  # it is damaged
                if reading.state(entry)["runsElsewhere"]:
                    done["runsElsewhere"] = True
        return done

    def remove(self, session: str) -> Removed:
        return closing.remove(catalog.locate(session))


def prepare_wait(fields: WaitForSeveral) -> waiting.Wait:
    entries = [catalog.find(each) for each in fields["sessions"]]
    first, deny = bool(fields.get("any")), fields.get("onInput") == "deny"
    return waiting.Wait(entries, first=first, deny=deny, deadline=_deadline(fields))


def _deadline(fields: WaitOptions) -> float:
    milliseconds = fields.get("timeoutMs")
    return connection.deadline_in(None if milliseconds is None else milliseconds / 1000)


def _turn_options(fields: WaitOptions | TurnOptions, wait: bool, progress: Progress | None) -> actions.TurnOptions:
    return {"wait": wait, "deny": fields.get("onInput") == "deny", "deadline": _deadline(fields), "progress": progress}
