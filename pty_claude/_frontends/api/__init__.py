"""The Python API. Claude Code runs under a process of ours, so the caller's signals and children stay its own."""

from pty_claude._frontends.api.once import ask, ask_async
from pty_claude._frontends.api.sessions import AsyncSession, Session, list_sessions
from pty_claude._frontends.api.values import Answer, Event, Option, PendingInput, Reply, Status

__all__ = [
    "Answer",
    "AsyncSession",
    "Event",
    "Option",
    "PendingInput",
    "Reply",
    "Session",
    "Status",
    "ask",
    "ask_async",
    "list_sessions",
]
