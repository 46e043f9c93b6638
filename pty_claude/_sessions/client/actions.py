"""Give a session its input, and wait for what comes of it."""

from __future__ import annotations

from pty_claude._errors import ConflictError, UsageError
from pty_claude._sessions.client import connection, outside, reading, run_actions
from pty_claude._sessions.client.connection import NEVER
from pty_claude._sessions.store import digest, replies
from pty_claude._sessions.store.prompt_queue import PromptQueue
from pty_claude._sessions.store.runs import RunEntry
from pty_claude._system.files.bounded import MIB, check_size

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import TypedDict, Unpack

    from pty_claude._sessions.client.connection import Progress
    from pty_claude._sessions.store.protocol import ControlReply, SelectRequest, TurnRequest
    from pty_claude._sessions.store.registry import Entry
    from pty_claude._sessions.store.shapes import Interrupted, PendingInput, QueuedPrompt, Reply

    class TurnOptions(TypedDict, total=False):
        """How to follow the turn that an input starts or continues."""

        wait: bool  # until the turn ends or needs input. With False, only until the input is delivered
        deny: bool  # whatever the turn asks for
        waits_for_reset: bool  # of a usage limit, from now on
        deadline: float
        progress: Progress | None


ON_INPUT = ("wait", "deny", "fail")
LONGEST_TEXT = 10 * MIB  # as for print mode's stdin
MOST_IMAGES = 100  # the API takes no more in one request
LARGEST_IMAGES = 48 * MIB  # together. With the longest text, all in escapes, they still fit a host's request


def start(entry: Entry) -> ControlReply:
    """Resume the session if need be, wait until it takes prompts or shows a dialog, and return what it offers."""
    return connection.control(entry, {"do": "start"})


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
    entry: Entry | RunEntry,
    text: str,
    images: Sequence[bytes] = (),
    model: str | None = None,
    mode: str | None = None,
    *,
    queue: bool = False,
    **options: Unpack[TurnOptions],
) -> Reply:
    """Send a prompt. With `queue`, return at once if it is behind other work."""
    check_input(text, list(map(len, images)))
    if not (text.strip() or images):
        raise UsageError("the prompt is empty")
    reading.state(entry)  # which closes a host that has missed turns
    if model or mode:
        if isinstance(entry, RunEntry):
            raise UsageError("the model and the permission mode of a run are its caller's to choose")
        from pty_claude._sessions.client import settings

        settings.change_for_next_turn(entry, model, mode, not queue, options.get("deadline", NEVER))
    return _submit(entry, {"do": "prompt", "text": text, "images": in_base64(images), "queue": queue}, **options)


def in_base64(images: Sequence[bytes]) -> list[str]:
    if not images:
        return []
    import base64

    return [base64.b64encode(image).decode() for image in images]


def retry(entry: Entry, **options: Unpack[TurnOptions]) -> Reply:
    """Take the failed turn up again and let the queue go on. It waits for that one turn, as `prompt` does."""
    state, turn = reading.state(entry), digest.last_turn(entry.journal)
    ended_badly = turn and not state["turnInProgress"] and (replies.has_failed(turn) or not turn["stopReason"])
    if not (state["queuePaused"] or ended_badly):
        raise ConflictError(replies.NOTHING_TO_RETRY)
    return _submit(entry, {"do": "retry"}, **options)


def drop(entry: Entry, ids: list[str] | None) -> list[QueuedPrompt]:
    """Remove and return the queued prompts with these ids, or with None all that are not running."""
    while not (reply := connection.control(entry, {"do": "drop", "ids": ids}, start=False)):
        with entry.editing():
            if not entry.alive:
                queue = PromptQueue(entry, has_host=False)
                dropped = queue.drop(ids)
                queue.save()
                return dropped
    return reply["dropped"]


def select(
    entry: Entry | RunEntry, number: int, text: str, request_id: str | None, **options: Unpack[TurnOptions]
) -> Reply:
    """Answer the pending input of that id. Only the first answer after a prompt can do without the id."""
    check_input(text)
    return _submit(entry, {"do": "select", "number": number, "text": text, "requestId": request_id}, **options)


def decide(entry: Entry | RunEntry, pending: PendingInput, allow: bool, **options: Unpack[TurnOptions]) -> Reply | None:
    """Let a tool call run this once, or have the turn go on without it. None if no option does just that."""
    from pty_claude._claude.screen import dialogs
    from pty_claude._dialog import Option, Role

    dialog = dialogs.read(pending["question"] or "", (Option(**each) for each in pending["options"]))
    option = dialog.option(Role.ALLOW_ONCE if allow else Role.DENY) if pending["pendingInput"] == "permission" else None
    if not (option := option or (None if allow else dialogs.way_to_decline(dialog))):
        return None
    text, request_id = "" if allow else replies.DECLINED, pending["requestId"]
    request: SelectRequest = {"do": "select", "number": option.number, "text": text, "requestId": request_id}
    request["textIsOptional"] = True
    return _submit(entry, request, **options)


def _submit(entry: Entry | RunEntry, request: TurnRequest, **options: Unpack[TurnOptions]) -> Reply:
    request["wait"], request["deny"] = options.get("wait", True), options.get("deny", False)
    deadline, progress = options.get("deadline", NEVER), options.get("progress")
    request["waitForReset"] = options.get("waits_for_reset", False)
    reply: Reply | None
    if isinstance(entry, RunEntry):
        reply = run_actions.submit(entry, request, progress, deadline)
    elif not (reply := connection.submit(entry, request, progress, deadline)):
        raise ConflictError(replies.NOTHING_TO_SELECT)
    # The host denies through a hook. Where hooks are off, or the request was already on the screen, a dialog shows.
    while request["deny"] and request["wait"] and reply["options"]:
        if not (after := decide(entry, reply, False, deadline=deadline, progress=progress)):
            break
        reply = after
    return reply


def interrupt(entry: Entry | RunEntry) -> Interrupted:
    if isinstance(entry, RunEntry):
        reply = run_actions.ask(entry, {"do": "interrupt"}) or {}
        return {"sessionId": entry.record["sessionId"], "interrupted": reply.get("interrupted", False)}
    done = connection.control(entry, {"do": "interrupt"}, start=False)
    if not done and reading.state(entry)["turnInProgress"] and not entry.alive:
        raise outside.busy_elsewhere(entry, "it can be interrupted only there")
    return {"sessionId": entry.id, "interrupted": done.get("interrupted", False)}
