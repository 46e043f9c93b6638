"""What a session's host and its clients exchange, over its socket and in its files. A run has a host too.

Raise `line.PROTOCOL` with any change to a request.
Like `shapes`, this is imported only under `TYPE_CHECKING` by the modules that a command starts with.
"""

from typing import Any, Literal, NotRequired, TypedDict

from pty_claude._sessions.store.shapes import PendingInput, PromptState, QueuedPrompt, StateName

Ports = tuple[int, int]  # of a TCP connection: the client's, and the server's


class _Envelope(TypedDict, total=False):
    """The keys that are added to a request as it is sent."""

    protocol: int
    via: Ports | None  # if the request is that of a daemon's client
    waitForReset: bool  # from now on, sleep through a usage limit
    progress: bool  # send the turn's events and deltas before the reply
    wait: bool  # reply at the turn's end, and not as soon as the input is delivered
    deny: bool  # deny whatever the turn asks for


class PromptRequest(_Envelope):
    """Add a prompt to the queue. The reply is a `shapes.Reply`."""

    do: Literal["prompt"]
    text: str
    images: list[str]  # in base64
    queue: bool  # stay behind a running turn or a pause, and reply at once


class SelectRequest(_Envelope):
    """Choose an option of the pending dialog. The reply is a `shapes.Reply`."""

    do: Literal["select"]
    number: int
    text: str
    requestId: str | None
    textIsOptional: NotRequired[bool]


class RetryRequest(_Envelope):
    """Send the failed and paused prompts again. The reply is a `shapes.Reply`."""

    do: Literal["retry"]


class ControlRequest(_Envelope):
    """Act on the session as a whole. The reply is a `ControlReply`."""

    do: Literal["start", "configure", "interrupt", "drop", "close", "report"]
    model: NotRequired[str | None]  # for configure
    permissionMode: NotRequired[str | None]  # for configure
    ids: NotRequired[list[str] | None]  # for drop. None means every prompt that is not running
    onlyIfIdle: NotRequired[bool]  # for close


class ControlReply(TypedDict, total=False):
    """The reply to a `ControlRequest`. It has only the keys that belong to that request."""

    claudeArgs: list[str]  # this and the next two are for start and configure
    models: list[str]
    commands: list[dict[str, Any]]  # as print mode lists them
    interrupted: bool
    dropped: list[QueuedPrompt]
    closed: bool
    report: dict[str, Any]
    promptId: str  # a run's reply to a prompt. The `user_message` of that prompt has it too


class ViewerMessage(TypedDict, total=False):
    """A line from an attached terminal, with its size or with keys. The first has `do`.

    The host answers with one line, `accepted` or `error`, and then with the screen's raw output.
    """

    do: Literal["attach"]
    protocol: int
    take: bool  # the keyboard of a run
    rows: int
    columns: int
    keys: str  # in base64


TurnRequest = PromptRequest | SelectRequest | RetryRequest
Request = TurnRequest | ControlRequest


class Ending(TypedDict, total=False):
    """How a session's host has ended. One that is killed leaves `ending` at None."""

    ending: Literal["asked", "unasked", "crash"] | None
    crash: str  # its cause


class HostState(PendingInput, Ending, total=False):
    """What a host publishes about its session. Keys are missing while it starts, and if it is of another release."""

    protocol: int
    turnInProgress: bool
    agentsInProgress: bool
    mayRestart: bool  # a restart would lose nothing
    model: str | None
    permissionMode: str | None
    context: dict[str, Any] | None  # the tokens that are `used` of the model's context, and its `size`
    currentTool: str | None
    heardAt: int  # the Unix time of its latest event
    limitedUntil: float | None  # the Unix time until which its turn sleeps
    isTaken: bool  # a person has a run's keyboard
    firstPrompt: str | None  # this and the next are a run's
    queued: int
    totalCostUsd: float | None
    branch: str | None
    worktree: str | None


class LiveFile(HostState, total=False):
    """The content of `live.json`."""

    socket: str
    pid: int


class StoredPrompt(TypedDict):
    """One entry of `queue.json`."""

    id: str
    state: PromptState
    givenAt: str
    checksum: str  # of its text and images
    denies: bool  # whatever its turn asks for
    hasWorked: bool  # its turn has called a tool
    afterSeq: NotRequired[int]  # the journal's last event before it was typed


class TranscriptPart(TypedDict):
    """The turns of a transcript that are a run's. The times are the Unix times of their prompts' rows."""

    path: str
    first: float
    last: float


class RunRecord(TypedDict):
    """The content of a run's record."""

    version: int
    ptyClaude: str
    runId: str
    sessionId: str  # the run's own id for as long as Claude Code has named no session
    name: str | None
    cwd: str
    folder: str  # the temporary one
    isKept: bool  # after the run's end
    transcripts: list[TranscriptPart]
    startedAt: str
    updatedAt: str
    promptedAt: str | None
    endedAt: str | None  # this and the next two stay None if the run is killed
    durationMs: int | None
    exitCode: int | None
    state: StateName | None  # while it runs: None, unless its last turn has failed
    cause: str | None
    resetsAt: float | None
    stopReason: str | None  # of its last turn
    turns: int
    denials: int
    costUsd: float | None
    model: str | None
    permissionMode: str | None
    branch: str | None
    worktree: str | None
