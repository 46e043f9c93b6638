"""A drop-in for `claude -p` that drives the real interactive Claude Code.

The names in `__all__` are the whole Python API. Every module that starts with an underscore is private.
"""

from pty_claude._errors import (
    ClaudeError,
    ClaudeTimeoutError,
    ConflictError,
    PtyClaudeError,
    SessionNotFoundError,
    UsageError,
)
from pty_claude._version import VERSION as __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pty_claude._frontends.api import (
        Answer,
        AnswerStream,
        AsyncSession,
        Event,
        InputRequiredError,
        Option,
        PendingInput,
        QueuedPrompt,
        Reply,
        Session,
        Status,
        StreamEvent,
        ask,
        ask_async,
        ask_stream,
        list_sessions,
        wait,
    )
else:

    def __getattr__(name: str) -> object:  # the command imports this package too, and must not pay for the API
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from pty_claude._frontends import api

        return getattr(api, name)


__all__ = [
    "Answer",
    "AnswerStream",
    "AsyncSession",
    "ClaudeError",
    "ClaudeTimeoutError",
    "ConflictError",
    "Event",
    "InputRequiredError",
    "Option",
    "PendingInput",
    "PtyClaudeError",
    "QueuedPrompt",
    "Reply",
    "Session",
    "SessionNotFoundError",
    "Status",
    "StreamEvent",
    "UsageError",
    "__version__",
    "ask",
    "ask_async",
    "ask_stream",
    "list_sessions",
    "wait",
]
