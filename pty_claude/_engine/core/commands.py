"""What a front end can request of a session. Each names the type of its result."""

from collections.abc import Callable, Mapping
from typing import Generic, TypeVar

from pty_claude._claude.cli.call import Call
from pty_claude._claude.cli.prompt import Prompt
from pty_claude._claude.hooks.description import Usage
from pty_claude._claude.setup.restrictions import Restriction
from pty_claude._codec import Json
from pty_claude._dialog import Option
from pty_claude._engine.core.state import State
from pty_claude._system.frozen import Frozen
from pty_claude._values import Facts

T = TypeVar("T")


class Command(Frozen, Generic[T]):
    """Give one to `Session.request`."""


class Interrupt(Command[None]):
    """Cancel the turn that runs or is about to, and wait for its end."""

    stops_agents: bool = False  # those in the background


class MakeWay(Command[None]):
    """End the turn that runs, for a more urgent prompt. As in print mode, its tools may finish."""


class WaitForReset(Command[None]):
    """From now on, a turn that a usage limit refuses sleeps until the reset, as with --wait-for-reset."""


class Choose(Command[None]):
    """Answer the dialog that the state shows."""

    option: Option
    text: str = ""
    text_is_optional: bool = False


class StopTask(Command[None]):
    task_id: str


class SetModel(Command[None]):
    """For this session only. Raises if a hook or the settings forbid the switch."""

    model: str
    only_checks: bool = False


class SetEffort(Command[None]):
    effort: str | None  # None goes back to the one that the process started with


class SetMode(Command[None]):
    """Returns early if a permission request is open, since whoever asks for the mode may hold its answer."""

    mode: str


class Restrict(Command[None]):
    """Deny what a change may forbid, until the resume that applies it. This replaces the last such command."""

    restrictions: tuple[Restriction, ...] = ()
    asks_nobody: bool = False


class Resume(Command[None]):
    """Go on in a new process with a changed call, once the turns that are due have ended."""

    change: Callable[[Call], Call]


class HideServer(Command[bool]):
    """Keep a running MCP server's tools from the model, or show them again. False if that takes a resume."""

    name: str
    is_hidden: bool


class TakeUpTools(Command[None]):
    """Wait until the tools that a server has just listed anew are in use, and are among the facts."""


class CallServer(Command[Json]):
    """Call a tool of an MCP server, with no model and no permission check."""

    server: str
    tool: str
    arguments: Json


class DescribeUsage(Command[Usage]):
    """What the session has cost, and how much of the plan's limits is used."""


class Describe(Command[State]):
    """The state, once no resume is under way."""

    asks_again: bool = False  # for the tools, commands and servers


class DescribeServers(Command[tuple[Facts, Mapping[str, Json]]]):
    """The facts, and for each MCP server its `error` or its `serverInfo`."""

    only: str | None = None
    asks_again: bool = False


class DescribeContext(Command[Json]):
    """Claude Code's own breakdown of the model's context."""

    detail: str


class RewindFiles(Command[Json]):
    prompt_id: str
    is_dry_run: bool


class Renew(Command[None]):
    """Make a standby like a Claude Code that has just started, or raise why it cannot be."""

    first: Prompt | None


class TakeUp(Command[None]):
    """End a standby's wait, since its call has come."""

    first: Prompt | None
    report: str | None  # the path for --debug-report
