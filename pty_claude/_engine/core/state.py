"""What a front end can know of a session."""

from typing import NamedTuple

from pty_claude._claude.cli.prompt import Prompt
from pty_claude._dialog import Dialog
from pty_claude._values import BackgroundTask, Cost, Facts, Turn


class State(NamedTuple):
    """A session at one moment. The defaults are those of one that is starting."""

    facts: Facts = Facts()
    cost: Cost = Cost()
    spent_usd: float | None = None  # the part of the cost that a resumed conversation has not brought along
    transcript: str | None = None  # its path
    model: str | None = None
    permission_mode: str = "default"
    servers_off: frozenset[str] = frozenset()
    started_at: int | None = None  # when its present Claude Code did, as the status file has it
    ready: bool = False  # it takes prompts
    failure: Exception | None = None
    dialog: Dialog | None = None  # that somebody is to answer
    attached: bool = False  # a person has the keyboard
    limited_until: float | None = None  # the Unix time until which the turn sleeps through a usage limit
    waiting: tuple[Prompt, ...] = ()
    prompt_is_unrecorded: bool = False
    turn: Turn | None = None
    last_turn: Turn | None = None
    working: bool = False  # a turn runs, or a prompt waits
    background: tuple[BackgroundTask, ...] = ()
    awaits_wakeup: bool = False
    at_rest: bool = True  # no turn runs, and none will follow without a new prompt
    is_unused: bool = True  # not even another session has sent it a message
    may_restart: bool = True  # a new process on the same conversation would have all that this one has
    can_exit_before_transcript_flush: bool = False  # its one turn is surely over, and closing writes that out

    @property
    def has_background_tasks(self) -> bool:
        return bool(self.background)

    @property
    def has_background_agents(self) -> bool:
        return any(task.is_an_agent for task in self.background)
