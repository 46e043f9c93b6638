"""Small records in the shape that Claude Code writes, for cases that no recording holds."""

import itertools

from pty_claude._claude.capabilities import Capabilities
from pty_claude._claude.records.status import status_of
from pty_claude._claude.releases import NEWEST

_numbers = itertools.count()


def newest():
    capabilities = Capabilities()
    capabilities.saw_status(status_of({"version": NEWEST, "status": "idle"}))
    return capabilities


def record(kind, **fields):
    number = next(_numbers)
    return {"type": kind, "uuid": f"row-{number}", "timestamp": f"2100-01-01T00:00:00.{number:06}Z", **fields}


def said(content, **fields):
    return record("user", message={"role": "user", "content": content}, **fields)


def prompt(text="go"):
    return said(text, permissionMode="default")


def note(text):
    return said(text, isMeta=True)


def request():
    return record("api-request")


def reply(block, reply_id=None, **fields):
    block = {"type": "text", "text": block} if isinstance(block, str) else block
    stop_reason = "tool_use" if block["type"] == "tool_use" else "end_turn"
    message = {"id": reply_id or f"reply-{next(_numbers)}", "model": "m", "content": [block], "usage": {}}
    return record("assistant", message={**message, "stop_reason": stop_reason}, **fields)


def use(call_id="call", name="Bash", **arguments):
    return {"type": "tool_use", "id": call_id, "name": name, "input": arguments}


def result(call_id="call", **fields):
    return said([{"type": "tool_result", "tool_use_id": call_id, "content": "done"}], **fields)


def system(subtype, **fields):
    return record("system", subtype=subtype, **fields)


def attachment(kind):
    return record("attachment", attachment={"type": kind})
