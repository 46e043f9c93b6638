"""What a front end can request of a session. Each names the type of its result."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

from pty_claude._claude.cli.call import Call
from pty_claude._claude.cli.prompt import Prompt
from pty_claude._claude.setup.restrictions import Restriction
from pty_claude._codec import Json
from pty_claude._dialog import Option
from pty_claude._engine.core.state import State
from pty_claude._values import Facts

T = TypeVar("T")


class Command(Generic[T]):
    pass


@dataclass(frozen=True)
class Interrupt(Command[None]):
    """Cancel the turn that runs or is about to, and wait for its end."""

    stops_agents: bool = False  # those in the background


@dataclass(frozen=True)
class MakeWay(Command[None]):
    """End the turn that runs, for a more urgent prompt. As in print mode, its tools may finish."""


@dataclass(frozen=True)
class Choose(Command[None]):
    """Answer the dialog that the state shows."""

    option: Option
    text: str = ""
    text_is_optional: bool = False


@dataclass(frozen=True)
class StopTask(Command[None]):
    task_id: str


@dataclass(frozen=True)
class SetModel(Command[None]):
    """For this session only. Raises if a hook or the settings forbid the switch."""

    model: str
    only_checks: bool = False


@dataclass(frozen=True)
class SetEffort(Command[None]):
    effort: str | None  # None goes back to the one that the process started with


@dataclass(frozen=True)
class SetMode(Command[None]):
    """Returns early if a permission request is open, since whoever asks for the mode may hold its answer."""

    mode: str


@dataclass(frozen=True)
class Restrict(Command[None]):
    """Deny what a change may forbid, until the resume that applies it. This replaces the last such command."""

    restrictions: tuple[Restriction, ...] = ()
    asks_nobody: bool = False


@dataclass(frozen=True)
class Resume(Command[None]):
    """Go on in a new process with a changed call, once the turns that are due have ended."""

    change: Callable[[Call], Call]


@dataclass(frozen=True)
class HideServer(Command[bool]):
    """Keep a running MCP server's tools from the model, or show them again. False if that takes a resume."""

    name: str
    is_hidden: bool


@dataclass(frozen=True)
class Describe(Command[State]):
    """The state, once no resume is under way."""

    asks_again: bool = False  # for the tools, commands and servers


@dataclass(frozen=True)
class DescribeServers(Command[tuple[Facts, Mapping[str, Json]]]):
    """The facts, and for each MCP server its `error` or its `serverInfo`."""

    only: str | None = None
    asks_again: bool = False


@dataclass(frozen=True)
class DescribeContext(Command[Json]):
    """Claude Code's own breakdown of the model's context."""

    detail: str


@dataclass(frozen=True)
class RewindFiles(Command[Json]):
    prompt_id: str
    is_dry_run: bool


@dataclass(frozen=True)
class Renew(Command[None]):
    """Make a standby like a Claude Code that has just started, or raise why it cannot be."""

    first: Prompt | None


@dataclass(frozen=True)
class TakeUp(Command[None]):
    """End a standby's wait, since its call has come."""

    first: Prompt | None
    report: str | None  # the path for --debug-report
