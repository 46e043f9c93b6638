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
    from pty_claude._frontends.api.async_sessions import AsyncSession
    from pty_claude._frontends.api.sessions import Session, list_sessions, wait
    from pty_claude._frontends.api.single_call import AnswerStream, ask, ask_async, ask_stream
    from pty_claude._frontends.api.values import (
        Answer,
        Event,
        InputRequiredError,
        Option,
        PendingInput,
        QueuedPrompt,
        Reply,
        Status,
        StreamEvent,
    )
else:

    def __getattr__(name: str) -> object:  # the command imports this package too, and must not pay for the API
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from pty_claude._frontends.api import async_sessions, sessions, single_call, values

        modules = (values, single_call, sessions, async_sessions)
        return next(getattr(module, name) for module in modules if hasattr(module, name))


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
