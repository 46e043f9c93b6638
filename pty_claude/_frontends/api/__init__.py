"""The Python API. Claude Code runs under a process of ours, so the caller's signals and children stay its own."""

# `pty_claude.__all__` lists what is imported here.
# mypy: implicit-reexport
# ruff: noqa: F401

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
