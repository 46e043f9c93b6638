"""Give a session its input, and wait for what comes of it. These calls block."""

from __future__ import annotations

from pty_claude._errors import ConflictError, UsageError
from pty_claude._sessions.client import connection, outside, reading
from pty_claude._sessions.client.connection import NEVER
from pty_claude._sessions.store import digest, replies
from pty_claude._sessions.store.prompt_queue import PromptQueue
from pty_claude._system.files.bounded import MIB, check_size

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from pty_claude._codec import Json
    from pty_claude._sessions.client.connection import Progress
    from pty_claude._sessions.store.registry import Entry

ON_INPUT = ("wait", "deny", "fail")
LONGEST_TEXT = 10 * MIB  # as for print mode's stdin
MOST_IMAGES = 100  # the API takes no more in one request
LARGEST_IMAGES = 48 * MIB  # together. With the longest text, all in escapes, they still fit a host's request


def offers(entry: Entry) -> Json:
    """Resume the session if need be, and wait until Claude Code takes prompts or shows a dialog.

    Gives its `models` and `commands`.
    """
    return connection.request(entry, {"do": "start"})


def check_input(text: str, image_sizes: Sequence[int] = ()) -> None:
    check_size(len(text) if len(text) > LONGEST_TEXT else len(text.encode(errors="replace")), LONGEST_TEXT, "the text")
    if len(image_sizes) > MOST_IMAGES:
        raise UsageError(f"a prompt can have at most {MOST_IMAGES} images")
    check_size(sum(image_sizes), LARGEST_IMAGES, "the sum of the images")


def read_images(paths: Sequence[str]) -> list[bytes]:
    from pty_claude._claude.cli.prompt import Image

    images: list[bytes] = []
    for path in paths:
        images.append(Image.read(path).data)
        check_input("", list(map(len, images)))
    return images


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
    """Without `wait`, return once Claude Code has it, and with `queue` at once if it is behind other work.

    With `deny`, whatever its turn asks for is denied.
    """
    check_input(text, list(map(len, images)))
    if not (text.strip() or images):
        raise UsageError("the prompt is empty")
    reading.state(entry)  # which closes a host that has missed turns
    if model or permission_mode:
        from pty_claude._sessions.client import settings

        settings.change_for_next_turn(entry, model, permission_mode, not queue, deadline)
    request = {"do": "prompt", "text": text, "images": in_base64(images), "queue": queue}
    return _ask(entry, request, wait, deny, deadline, progress)


def in_base64(images: Sequence[bytes]) -> list[str]:
    if not images:
        return []
    import base64

    return [base64.b64encode(image).decode() for image in images]


def retry(entry: Entry, *, deny: bool = False, deadline: float = NEVER, progress: Progress | None = None) -> Json:
    """Take the failed turn up again and let the queue go on. It waits for that one turn, as `prompt` does."""
    state, turn = reading.state(entry), digest.last_turn(entry.journal)
    ended_badly = turn and not state["turnInProgress"] and (replies.has_failed(turn) or not turn["stopReason"])
    if not (state["queuePaused"] or ended_badly):
        raise ConflictError(replies.NOTHING_TO_RETRY)
    return _ask(entry, {"do": "retry"}, True, deny, deadline, progress)


def drop(entry: Entry, ids: Sequence[str] | None) -> list[Json]:
    """Take those prompts out of the queue, or with None all that are not running. Gives them."""
    while not (reply := connection.request(entry, {"do": "drop", "ids": ids}, start=False)):
        with entry.editing():
            if not entry.alive:
                queue = PromptQueue.read(entry, has_host=False)
                dropped = queue.drop(ids)
                queue.save()
                return dropped
    return list(reply["dropped"])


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
    """Answer the pending input of that id. Only the first answer after a prompt can do without the id."""
    check_input(text)
    request = {"do": "select", "number": number, "text": text, "requestId": request_id}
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
    """Let a tool call run this once, or have the turn go on without it. None if no option does just that."""
    from pty_claude._claude.screen import dialogs
    from pty_claude._dialog import Option, Role

    dialog = dialogs.read(pending["question"], (Option(**each) for each in pending["options"]))
    option = dialog.option(Role.ALLOW_ONCE if allow else Role.DENY) if pending["pendingInput"] == "permission" else None
    if not (option := option or (None if allow else dialogs.way_to_decline(dialog))):
        return None
    words = {"text": "" if allow else replies.DECLINED, "textIsOptional": True}
    request = {"do": "select", "number": option.number, "requestId": pending["requestId"], **words}
    return _ask(entry, request, wait, False, deadline, progress)


def _ask(entry: Entry, request: Json, wait: bool, deny: bool, deadline: float, progress: Progress | None) -> Json:
    asked, start = {**request, "wait": wait, "deny": deny}, request["do"] != "select"
    if not (reply := connection.request(entry, asked, progress, start=start, deadline=deadline)):
        raise ConflictError(replies.NOTHING_TO_SELECT)
    # The host denies through a hook. Where hooks are off, or the request was already on the screen, a dialog shows.
    while deny and wait and reply["options"]:
        if not (after := decide(entry, reply, False, deadline=deadline, progress=progress)):
            break
        reply = after
    return reply


def interrupt(entry: Entry) -> Json:
    done = connection.request(entry, {"do": "interrupt"}, start=False)
    if not done and reading.state(entry)["turnInProgress"] and not entry.alive:
        raise outside.busy_elsewhere(entry, "it can be interrupted only there")
    return {"sessionId": entry.id, "interrupted": False, **done}
