"""Carry out what the commands and HTTP share. Their fields have HTTP's names."""

from __future__ import annotations

import contextlib

from pty_claude._errors import PtyClaudeError, UsageError
from pty_claude._sessions.client import catalog, client, closing, connection, reading, waiting

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pty_claude._codec import Json
    from pty_claude._sessions.client.connection import Progress
    from pty_claude._sessions.store.registry import Entry

_OF_A_PROMPT = ("images", "model", "permissionMode", "queue")


def _deadline(fields: Json) -> float:
    return connection.deadline_in(fields["timeoutMs"] / 1000 if "timeoutMs" in fields else None)


def give(entry: Entry, fields: Json, wait: bool, progress: Progress | None) -> Json:
    text, deny, deadline = fields.get("text", ""), fields.get("onInput") == "deny", _deadline(fields)
    if "select" in fields and (stray := next(filter(fields.get, _OF_A_PROMPT), None)):
        raise UsageError(f"{stray} is for a prompt, and cannot go with select")
    if "requestId" in fields and "select" not in fields:
        raise UsageError("requestId needs select")
    if "name" in fields:
        catalog.rename(entry, fields["name"])
    if "select" in fields:
        number, request_id = fields["select"], fields.get("requestId")
        return client.select(
            entry, number, text, request_id=request_id, wait=wait, deny=deny, deadline=deadline, progress=progress
        )
    return client.prompt(
        entry,
        text,
        images=_images(fields["images"]) if fields.get("images") else (),
        model=fields.get("model"),
        permission_mode=fields.get("permissionMode"),
        wait=wait,
        queue=fields.get("queue", False),
        deny=deny,
        deadline=deadline,
        progress=progress,
    )


def _images(encoded: list[str]) -> list[bytes]:
    from pty_claude._claude.cli.prompt import Image

    return [Image.decode(each).data for each in encoded]


def retry(entry: Entry, fields: Json, progress: Progress | None) -> Json:
    return client.retry(entry, deny=fields.get("onInput") == "deny", deadline=_deadline(fields), progress=progress)


def close(session: str) -> Json:
    entry = catalog.find(session, damaged_too=True)
    if not (done := closing.close(entry))["closed"]:
        with contextlib.suppress(PtyClaudeError):  # it is damaged
            if reading.state(entry)["runsElsewhere"]:
                done["runsElsewhere"] = True
    return done


def wait(fields: Json) -> waiting.Wait:
    entries = [catalog.find(each) for each in fields["sessions"]]
    first, deny = fields.get("any", False), fields.get("onInput") == "deny"
    return waiting.Wait(entries, first=first, deny=deny, deadline=_deadline(fields))
