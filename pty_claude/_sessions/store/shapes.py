"""The JSON that the front ends get about a session. The OpenAPI document's schemas are derived from these types.

In `Annotated`, a pair is a JSON Schema keyword and its value, and a string is a description.
Modules that a command imports as it starts take these only under `TYPE_CHECKING`, since `typing` is slow to import.
"""

from typing import Annotated, Any, Literal, NotRequired, TypedDict

Uuid = Annotated[str, ("format", "uuid")]
Time = Annotated[str, ("format", "date-time")]
PromptState = Literal["waiting", "running", "failed", "paused"]
StateName = Literal[
    "permission", "question", "working", "limited", "failed", "crashed", "idle", "closed", "done", "cancelled"
]


class Option(TypedDict):
    """One choice in a dialog."""

    number: int
    label: str
    description: str


class ToolCall(TypedDict):
    """The tool call that a dialog asks about."""

    id: str | None
    name: str
    input: dict[str, Any]


class PendingInput(TypedDict):
    """The dialog that waits for an answer, if there is one."""

    pendingInput: Literal["none", "question", "permission"]
    question: str | None
    options: list[Option]
    toolCall: ToolCall | None
    requestId: str | None


class Summary(TypedDict):
    """Which session this is, and what its queue holds. Both a reply and a status have these keys."""

    sessionId: Uuid
    cwd: str
    queued: int
    queuePaused: bool


class Reply(Summary, PendingInput):
    """What `prompt`, `send`, `retry` and `wait` return."""

    stopReason: str | None
    text: str
    usage: dict[str, Any] | None
    totalCostUsd: float | None
    structuredOutput: Any
    apiErrorStatus: int | None
    resetsAt: float | None
    needsLogin: NotRequired[bool]


class State(Summary, PendingInput):
    """The part of a status that is cheap enough to read many times a second."""

    alive: bool
    runsElsewhere: bool
    turnInProgress: bool
    model: str | None
    permissionMode: str | None
    pid: int | None
    createdAt: Time


class Totals(TypedDict):
    """What a session's journal adds up to."""

    firstPrompt: str | None
    promptedAt: Time | None
    turns: int
    totalCostUsd: float | None


class Condition(TypedDict):
    """How the work stands, and what is wrong with it."""

    state: Annotated[StateName, "Only a run that has ended is `done` or `cancelled`."]
    cause: Annotated[str | None, "Why it is `limited`, `failed` or `crashed`."]
    resetsAt: Annotated[float | None, "The Unix time until which it is `limited`."]
    currentTool: str | None
    silentSeconds: Annotated[int | None, "While it is `working`: how long nothing has been heard of it."]
    branch: str | None
    worktree: str | None


class RunFacts(TypedDict):
    """What only a run has. For a lasting session each is null."""

    runId: Annotated[Uuid | None, "Several runs can work on one conversation, and then share its `sessionId`."]
    denials: int | None
    durationMs: int | None
    endedAt: Time | None
    exitCode: int | None


class Status(State, Totals, Condition, RunFacts):
    """What `status` returns, and each entry of `sessions`."""

    kind: Annotated[Literal["session", "run"], "A run is a call of print mode or of an SDK."]
    updatedAt: Time
    name: str | None


class QueuedPrompt(TypedDict):
    """One entry of `queue`."""

    id: str
    state: PromptState
    givenAt: Time
    text: str
    images: int


class Answer(TypedDict):
    """What `last` returns."""

    sessionId: Uuid
    cwd: str
    stopReason: str
    text: str
    time: Time


class Interrupted(TypedDict):
    """What `interrupt` returns."""

    sessionId: Uuid
    interrupted: bool


class Closed(TypedDict):
    """What `sessions close` returns."""

    sessionId: Uuid
    closed: bool
    runsElsewhere: NotRequired[bool]


class Removed(TypedDict):
    """What `sessions rm` returns."""

    sessionId: Uuid
    removed: bool
