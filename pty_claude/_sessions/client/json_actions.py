"""The actions that the commands and the daemon share, which take their arguments as `json_fields`."""

from __future__ import annotations

import contextlib

from pty_claude._errors import PtyClaudeError, UsageError
from pty_claude._sessions.client import actions, catalog, closing, connection, reading, waiting

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pty_claude._sessions.client.connection import Progress
    from pty_claude._sessions.client.json_fields import QueueableInput, WaitForSeveral, WaitOptions
    from pty_claude._sessions.store.registry import Entry
    from pty_claude._sessions.store.shapes import Closed, Reply

_ONLY_FOR_A_PROMPT = ("images", "model", "permissionMode", "queue")


def _deadline(fields: WaitOptions) -> float:
    milliseconds = fields.get("timeoutMs")
    return connection.deadline_in(None if milliseconds is None else milliseconds / 1000)


def _turn_options(fields: WaitOptions, wait: bool, progress: Progress | None) -> actions.TurnOptions:
    return {"wait": wait, "deny": fields.get("onInput") == "deny", "deadline": _deadline(fields), "progress": progress}


def give_input(entry: Entry, fields: QueueableInput, wait: bool, progress: Progress | None) -> Reply:
    """Send a prompt, or with the field `select` answer the pending dialog."""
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
    images = _decoded(encoded) if (encoded := fields.get("images")) else []
    model, mode, queue = fields.get("model"), fields.get("permissionMode"), bool(fields.get("queue"))
    return actions.prompt(entry, text, images, model, mode, queue=queue, **options)


def _decoded(images: list[str]) -> list[bytes]:
    from pty_claude._claude.cli.prompt import Image

    return [Image.decode(each).data for each in images]


def retry(entry: Entry, fields: WaitOptions, progress: Progress | None) -> Reply:
    return actions.retry(entry, **_turn_options(fields, True, progress))


def close(session: str) -> Closed:
    """Close the session. If it has no host, the result says whether another process runs it."""
    entry = catalog.find(session, damaged_too=True)
    if not (done := closing.close(entry))["closed"]:
        with contextlib.suppress(PtyClaudeError):  # it is damaged
            if reading.state(entry)["runsElsewhere"]:
                done["runsElsewhere"] = True
    return done


def prepare_wait(fields: WaitForSeveral) -> waiting.Wait:
    entries = [catalog.find(each) for each in fields["sessions"]]
    first, deny = bool(fields.get("any")), fields.get("onInput") == "deny"
    return waiting.Wait(entries, first=first, deny=deny, deadline=_deadline(fields))
