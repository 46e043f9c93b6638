"""All that the core can be told."""

from typing import Any, NamedTuple

from pty_claude._claude.cli.call import Call
from pty_claude._claude.cli.prompt import Prompt
from pty_claude._claude.hooks.hook_calls import HookCall
from pty_claude._claude.launch.plan import Plan
from pty_claude._claude.log.entries import Entry, Mark
from pty_claude._claude.records.rows import Row
from pty_claude._claude.records.status import Status
from pty_claude._claude.records.subagents import Subagent
from pty_claude._codec import Json
from pty_claude._dialog import Dialog
from pty_claude._engine.core.commands import Command
from pty_claude._values import Stop


class Instant(NamedTuple):
    """The time of an input."""

    awake: float  # on a clock that never jumps, and stands still while we are suspended. Every wait counts by it
    unix: float  # on the wall clock, by which Claude Code stamps its records and schedules its wakeups


class Started(NamedTuple):
    """A Claude Code has been spawned: the first one, or one that replaces it."""

    call: Call
    plan: Plan
    version: str
    age_s: float
    cwd: str
    records: str  # the folder of its transcripts and its status file
    first: Prompt | None  # the prompt that came with the call
    is_resumed: bool
    settings_were_skipped: bool
    stands_for: str | None  # the session id to report, where ours is a copy that will be deleted
    # From our reading of the configuration.
    has_agent: bool
    has_plugins: bool
    takes_typing: bool
    connecting_s: float  # how long it gives an MCP server to start
    schema_attempts: int
    display_hooks: list[Json]
    keeps_hooks_to_plugins: bool


class Recorded(NamedTuple):
    """A row of a transcript."""

    row: Row
    subagent: Subagent | None = None  # in whose transcript it stands
    time: str = ""  # its own, or else that of the row before it
    follows_history: bool = False  # its parent is from before this process


class Transcript(NamedTuple):
    """Where the session is recorded. It changes with /clear."""

    path: str | None = None
    has_subagents: bool = False
    moved_to: str | None = None  # with the session, into a worktree or out of one


class Logged(NamedTuple):
    entries: list[Entry]


class Person(NamedTuple):
    """What people at the screen have done."""

    is_attached: bool = False  # with the keyboard. One who only looks on is not seen
    has_typed: bool = False  # at any time
    typed_at: float = 0.0
    has_panel: bool = False  # something that they have opened covers the input box
    has_draft: bool = False
    draft_is_aside: bool = False
    held_keys: int = 0
    was_moved: bool = False  # we have taken from under them what they were typing in
    cancelled_at: float = 0.0  # when they last pressed the cancel key, other than at a dialog


class Screen(NamedTuple):
    """What we recognise on Claude Code's screen."""

    box_shown: bool = False
    dialog: Dialog | None = None
    mode: str | None = None
    spinner_shown: bool = False
    will_resume_by_itself: bool = False  # after a usage limit
    letters: str = ""  # all that it shows, where that may be something that we do not know
    substitution: str | None = None  # its notice that it has chosen another model
    is_stale: bool = False  # it was painted for another size
    person: Person = Person()


class HookCalled(NamedTuple):
    """Claude Code waits for the `Answer` with this number."""

    number: int
    call: HookCall
    by_module: bool
    mark: Mark | None = None


class ServerReached(NamedTuple):
    """Claude Code has spoken to an MCP server that we relay."""

    name: str


class Submitted(NamedTuple):
    prompt: Prompt


class Withdrawn(NamedTuple):
    prompts: list[Prompt]


class Requested(NamedTuple):
    """The front end waits for the `Answer` with this number."""

    number: int
    command: Command[Any]


class Abandoned(NamedTuple):
    """Nobody waits for the answer with this number any more."""

    number: int


class JobDone(NamedTuple):
    number: int
    value: object = None
    error: Exception | None = None


class TimePassed(NamedTuple):
    """Every channel has been read up to now. Only this input lets a wait run out."""


class Exited(NamedTuple):
    """Claude Code has gone, and we did not ask it to."""


class Broke(NamedTuple):
    """The driver or the front end cannot go on."""

    error: Exception


class Closing(NamedTuple):
    """We are about to hang up. Hooks are still answered."""


class Closed(NamedTuple):
    """Claude Code has exited, and its files have been read to their end."""

    stop: Stop | None  # why, if a turn may still have been running
    lack_of_room: str | None


Reading = Screen | Status | Transcript | Recorded | Logged
Request = HookCalled | ServerReached | Submitted | Withdrawn | Requested | Abandoned | JobDone
Input = Started | Reading | Request | TimePassed | Exited | Broke | Closing | Closed
