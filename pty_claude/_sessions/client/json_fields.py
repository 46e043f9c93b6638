"""What the daemon and the commands agree on: an action's arguments as JSON fields, and its errors' HTTP statuses.

A field that is None counts as absent. See `shapes` for what `Annotated` holds.
"""

from typing import Annotated, Literal, Required, TypedDict

from pty_claude._errors import ClaudeError, ClaudeTimeoutError, ConflictError, SessionNotFoundError, UsageError
from pty_claude._sessions.client.actions import MOST_IMAGES
from pty_claude._sessions.store.prompt_queue import MOST_PROMPTS
from pty_claude._sessions.store.shapes import Uuid

ERRORS: dict[int, type[Exception]] = {  # an error has the first status that fits
    404: SessionNotFoundError,
    409: ConflictError,
    400: UsageError,
    413: UsageError,
    502: ClaudeError,
    504: ClaudeTimeoutError,
}

Argument = Annotated[str, ("pattern", r"^[^\x00]*$")]  # it ends up in a path or on a command line
Name = Annotated[Argument, ("minLength", 1)]
OnInput = Literal["wait", "deny", "fail"]


class NewSession(TypedDict, total=False):
    """How to set up a new session."""

    sessionId: Annotated[Uuid | None, "By default a random one."]
    name: Annotated[Name | None, "It then works wherever the id does."]
    cwd: Annotated[Name | None, "The session's folder. By default the daemon's."]
    model: Annotated[Name | None, "As claude's --model."]
    permissionMode: Annotated[Name | None, "As claude's --permission-mode."]
    claudeArgs: Annotated[list[Argument] | None, "More flags for Claude Code."]
    autoAcceptStartupPrompts: Annotated[bool | None, "Get past start-up dialogs as print mode does."]
    idleTimeout: Annotated[float | None, ("minimum", 0), "Close when idle for this many seconds; 0 for never."]
    debug: Annotated[bool | None, "Keep Claude Code's log and a debug report in the session's folder."]
    start: Annotated[bool | None, "With false, Claude Code starts at the first prompt."]


class WaitOptions(TypedDict, total=False):
    """How to wait for a session."""

    onInput: Annotated[OnInput | None, "At a question or a permission request: reply with it, deny it, or 409."]
    timeoutMs: Annotated[float | None, ("exclusiveMinimum", 0), "Answer with 504 after this long. The work goes on."]


class TurnOptions(WaitOptions, total=False):
    """How to follow a turn that the request starts."""

    waitForReset: Annotated[bool | None, "From now on the session sleeps through a usage limit, and then goes on."]


class Input(TurnOptions, total=False):
    """A prompt, or with `select` the answer to a dialog."""

    text: Annotated[str | None, "The prompt, or the words that go with `select`."]
    images: Annotated[list[str] | None, ("maxItems", MOST_IMAGES), "PNG, JPEG, GIF or WebP files, each in base64."]
    model: Annotated[Name | None, "From this prompt on."]
    permissionMode: Annotated[Name | None, "From this prompt on."]
    name: Annotated[Name | None, "A new name for the session."]
    select: Annotated[int | None, "The number of one of the pending options."]
    requestId: Annotated[
        str | None, "With `select`: the request that it answers. Needed from the second after a prompt on."
    ]


class QueueableInput(Input, total=False):
    """The input of `send`."""

    queue: Annotated[bool | None, "Behind a running turn or a pause, return at once."]


class WaitForSeveral(WaitOptions, total=False):
    """Which sessions to wait for."""

    any: Annotated[bool | None, "Return with the first."]
    sessions: Required[Annotated[list[str], ("minItems", 1), ("maxItems", 10_000)]]


class Drop(TypedDict, total=False):
    """Which prompts to take out of the queue."""

    prompts: Annotated[list[str] | None, ("minItems", 1), ("maxItems", MOST_PROMPTS), "Their ids."]
    all: Annotated[bool | None, "In place of `prompts`: all but the one that is running."]
