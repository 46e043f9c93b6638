"""The end of a turn as the hooks module tells it, in the form that the transcript will give it."""

from __future__ import annotations

from collections.abc import Container
from typing import NamedTuple

from pty_claude._claude import rows, transcript
from pty_claude._claude.files import parse_object
from pty_claude._codec import Json, known
from pty_claude._system.clock import timestamp


class Tail(NamedTuple):
    ids: list[str]  # of the turn's last rows
    told: list[rows.Row | None]  # None where only the transcript can tell what that one says
    request: rows.Row  # for the last reply
    end: rows.Row

    @property
    def sent(self) -> str:
        return self.request.time or ""

    def after(self, recorded: Container[str], last_request: rows.Row | None) -> list[rows.Row] | None:
        """The rows that the transcript lacks, unless it must tell one itself."""
        lacking: list[rows.Row] = []
        request = [] if last_request and (last_request.time or "") >= self.sent else [self.request]
        if request and not (last_request and _model(last_request) == _model(self.request)):
            return None  # a model's first request has its limits
        for row_id, row in zip(self.ids, self.told, strict=True):
            if row_id in recorded:
                continue
            if row is None:
                return None
            if isinstance(row, rows.Reply):
                lacking, request = lacking + request, []
            lacking += [row] * (type(row) is not rows.Row)
        return [*lacking, self.end]


def _model(request: rows.Row) -> object:
    return request.message.record["params"].get("model")


def _row(at: float, **record: object) -> rows.Row:
    row = transcript.row_of({**record, "timestamp": timestamp(at / 1000 + 0.0005)})
    assert row
    return row


def tail_of(said: Json) -> Tail | None:
    """None unless the turn has ended in an answer of the model's, and we know all about that."""
    reply = said.get("reply") or {}
    message = parse_object(reply.get("body", ""))  # a long one is cut short
    ids = [each["uuid"] for each in said["rows"]]
    if not message or reply["lastRow"] not in ids:
        return None
    responses = [each["uuid"] for each in said["rows"][: ids.index(reply["lastRow"]) + 1] if each["door"] == "response"]
    blocks = dict(zip(reversed(responses), reversed(range(len(message["content"]))), strict=False))

    def row_of(each: Json) -> rows.Row | None:
        kind, name, content = each["type"], each.get("name"), each.get("content")
        common = {"type": kind, "uuid": each["uuid"]}
        if transcript.says_nothing(kind, name):
            return _row(each["at"], **common)
        if content and each["door"] == "prompt" and not each.get("isMeta"):
            return _row(each["at"], **common, message={"role": "user", "content": content}, permissionMode=None)
        if content and each["uuid"] in blocks:
            about = known(apiBlockIndex=blocks[each["uuid"]], requestId=reply.get("requestId"))
            return _row(each["at"], **common, **about, message={**message, "content": content})
        return None

    request = _row(said["sent"], type="api-request", params={"model": message["model"]})
    return Tail(ids, list(map(row_of, said["rows"])), request, _row(said["at"], type="system", subtype="turn_duration"))
