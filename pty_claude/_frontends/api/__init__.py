"""The Python API. Claude Code runs under a process of ours, so the caller's signals and children stay its own."""

from pty_claude._frontends.api.async_sessions import AsyncSession
from pty_claude._frontends.api.errors import InputRequiredError
from pty_claude._frontends.api.sessions import Session, list_sessions, wait
from pty_claude._frontends.api.single_call import AnswerStream, ask, ask_async, ask_stream
from pty_claude._frontends.api.values import (
    Answer,
    Event,
    Option,
    PendingInput,
    QueuedPrompt,
    Reply,
    Status,
    StreamEvent,
)

__all__ = [
    "Answer",
    "AnswerStream",
    "AsyncSession",
    "Event",
    "InputRequiredError",
    "Option",
    "PendingInput",
    "QueuedPrompt",
    "Reply",
    "Session",
    "Status",
    "StreamEvent",
    "ask",
    "ask_async",
    "ask_stream",
    "list_sessions",
    "wait",
]
