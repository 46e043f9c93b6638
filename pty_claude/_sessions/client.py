"""Give a session its input, and wait for what comes of it. These calls block."""

from __future__ import annotations

import time

from pty_claude._errors import ClaudeTimeoutError, ConflictError, UsageError
from pty_claude._sessions import connection, replies
from pty_claude._sessions.connection import NEVER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from pty_claude._codec import Json
    from pty_claude._sessions.connection import Progress
    from pty_claude._sessions.registry import Entry

ON_INPUT = ("wait", "deny", "fail")
DECLINED = "The user did not allow or answer this. Go on without it."  # for the model
_REFUSING_S = 0.5  # a host that refuses a prompt does so as soon as it has taken the request


def offers(entry: Entry) -> Json:
    """Resume the session if need be, and wait until Claude Code takes prompts or shows a dialog.

    Gives its `models` and `commands`. The host of an earlier release names none.
    """
    return {"models": [], "commands": [], **connection.request(entry, {"do": "start"})}


def prompt(
    entry: Entry,
    text: str,
    *,
    images: Sequence[bytes] = (),
    model: str | None = None,
    permission_mode: str | None = None,
    wait: bool = True,
    queue: bool = False,
    deny: bool = False,
    deadline: float = NEVER,
    progress: Progress | None = None,
) -> Json:
    """Without `wait`, return once Claude Code has it, and with `queue` at once if it is behind a running turn.

    With `deny`, whatever its turn asks for is denied.
    """
    if not (text.strip() or images):
        raise UsageError("the prompt is empty")
    request = {"do": "prompt", "text": text, "select": None, "images": in_base64(images), "queue": queue}
    if model or permission_mode:
        from pty_claude._sessions import settings

        settings.change_for_next_turn(entry, model, permission_mode, not queue, deadline)
    if queue and entry.has_first_host and entry.state()["turnInProgress"]:  # it answers only when the turn starts
        try:
            return _ask(entry, request, False, deny, time.monotonic() + _REFUSING_S, None)
        except ClaudeTimeoutError:
            return replies.of_turn(entry.id, entry.recipe()["cwd"], {})
    return _ask(entry, request, wait, deny, deadline, progress)


def in_base64(images: Sequence[bytes]) -> list[str]:
    if not images:
        return []
    import base64

    return [base64.b64encode(image).decode() for image in images]


def select(
    entry: Entry,
    number: int,
    text: str = "",
    *,
    request_id: str | None = None,
    wait: bool = True,
    deny: bool = False,
    deadline: float = NEVER,
    progress: Progress | None = None,
) -> Json:
    """Answer the pending input, or with `request_id` only that one. The rest is as for `prompt`."""
    request = {"do": "prompt", "text": text, "select": number, "images": [], **_guard(entry, request_id)}
    return _ask(entry, request, wait, deny, deadline, progress)


def decide(
    entry: Entry,
    pending: Json,
    allow: bool,
    *,
    wait: bool = True,
    deadline: float = NEVER,
    progress: Progress | None = None,
) -> Json | None:
    """Let a tool call run this once, or have the turn go on without it. None if that input is about no such thing."""
    from pty_claude._claude import dialogs
    from pty_claude._dialog import Option, Role, TextField

    dialog = dialogs.read(pending["question"], (Option(**each) for each in pending["options"]))
    request: Json = _guard(entry, pending["requestId"])
    if pending["pendingInput"] == "permission" and (allow or dialog.option(Role.DENY)):
        request.update(do="decide", allow=allow)
    elif not allow and (option := dialogs.way_to_decline(dialog)):
        request.update(do="prompt", select=option.number, text="" if option.field is TextField.NONE else DECLINED)
    else:
        return None
    return _ask(entry, request, wait, False, deadline, progress)


def _guard(entry: Entry, request_id: str | None) -> Json:
    """The fields with which a host refuses an answer that was meant for another dialog."""
    if request_id is None:
        return {"question": None}
    state = entry.state()
    if state["options"] and state["requestId"] != request_id:
        raise ConflictError(f"request {request_id} has been answered or withdrawn, and another one is pending")
    return {"requestId": request_id, "question": state["question"] or ""}  # the first release's host checks the text


def _ask(entry: Entry, request: Json, wait: bool, deny: bool, deadline: float, progress: Progress | None) -> Json:
    if deny and not wait and entry.has_first_host:
        raise ConflictError("an earlier release runs this session, and cannot deny by itself; close it first")
    is_prompt = request["do"] == "prompt" and request["select"] is None
    asked = {**request, "wait": wait, "deny": deny}
    if not (answer := connection.request(entry, asked, progress, start=is_prompt, deadline=deadline)):
        raise ConflictError(replies.NOTHING_TO_SELECT)
    reply = replies.from_host(entry, answer)
    # The host denies through a hook. Where hooks are off, or the request was already on the screen, a dialog shows.
    while deny and wait and reply["options"]:
        if not (after := decide(entry, reply, False, deadline=deadline, progress=progress)):
            break
        reply = after
    return reply


def interrupt(entry: Entry) -> Json:
    done = connection.request(entry, {"do": "interrupt"}, start=False)
    return {"sessionId": entry.id, "interrupted": False, **done}
