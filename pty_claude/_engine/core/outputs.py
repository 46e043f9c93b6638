"""All that the core can ask for. A job names a method of one of the three protocols below, which the driver has."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from pty_claude._claude.cli.call import Call
from pty_claude._claude.cli.prompt import Prompt
from pty_claude._claude.hooks.hook_calls import CallersHook
from pty_claude._claude.setup.models import Choice
from pty_claude._claude.setup.restrictions import Restriction
from pty_claude._codec import Json
from pty_claude._dialog import Dialog, Option
from pty_claude._engine.core.state import State
from pty_claude._engine.core.waits import Wait
from pty_claude._events import Event
from pty_claude._values import Decision, PermissionRequest, ToolCall


class Emit(NamedTuple):
    event: Event
    state: State  # as it was at the event


class Warn(NamedTuple):
    text: str


class Answer(NamedTuple):
    """To a hook call or a command."""

    number: int
    value: object = None
    error: Exception | None = None


class StartJob(NamedTuple):
    """The core waits for the `JobDone` with this number."""

    number: int
    name: str  # as in "Keys.enter_prompt"
    arguments: tuple[object, ...]


class CancelJob(NamedTuple):
    number: int


class KeyboardTaken(NamedTuple):
    """While we have it, the keys of a person who is attached are held back."""

    is_taken: bool


class TimedOut(NamedTuple):
    """For the debug report."""

    wait: Wait


class Failed(NamedTuple):
    error: Exception


Output = Emit | Warn | Answer | StartJob | CancelJob | KeyboardTaken | TimedOut | Failed


class Keys(Protocol):
    """Scripts that press keys. One runs at a time, and each checks the screen before its keys."""

    async def enter_prompt(self, prompt: Prompt, awaits_echo: bool) -> bool:
        """False if a dialog came up before it was sent."""

    async def press_cancel(self) -> None: ...

    async def tidy_box(self) -> None:
        """Take out what `press_cancel` has put there."""

    async def cycle_to_mode(self, mode: str) -> Exception | None:
        """Gives the refusal, if the mode is still the old one. Raises if it is a third."""

    async def choose(self, dialog: Dialog, option: Option, text: str, text_is_optional: bool) -> None: ...

    async def dismiss(self, dialog: Dialog) -> bool:
        """Whether it went."""

    async def acknowledge(self, dialog: Dialog) -> None: ...

    async def cancel_resuming(self) -> None: ...

    async def close_panels(self) -> None: ...

    async def put_draft_aside(self, moves_person: bool) -> None: ...

    async def put_draft_back(self) -> None: ...

    async def pass_held_key(self) -> None: ...


class Lookups(Protocol):
    """Work on files and on the plan, which is done before any other input comes."""

    def next_prompt(self) -> tuple[Prompt, int] | None:
        """The prompt that the front end makes of those that wait, and how many of them it has used."""

    def may_have_hooks_at(self, event: str) -> bool: ...

    def lists_hooks_at(self, event: str, in_plugins_too: bool) -> bool: ...

    def longest_hook_s(self, event: str) -> float: ...

    def hooks_switch(self) -> str | None:
        """What in the settings, as they now are, switches hooks off."""

    def has_saved_schedule(self) -> bool: ...

    def agent_names_a_model(self, agent: str) -> bool: ...

    def can_ask_hooks_about(self, model: str, choice: Choice) -> bool: ...

    def plan_mode_needs_consent(self, call: ToolCall, is_read_only: bool | None, by_rule: bool | None) -> bool: ...

    def may_forbid(self, restrictions: tuple[Restriction, ...], call: ToolCall) -> bool: ...

    def lack_of_room(self) -> str | None:
        """Words for an error, if the transcript's disk is full."""

    def warn_of_lost_rows(self) -> None: ...

    def with_screen(self, error: Exception) -> Exception:
        """A `ScreenError` with its screen. Any other error stays as it is."""

    def replan(self, obstacle: str | Dialog, skills: list[str]) -> bool:
        """Plan a start that avoids it. Whether that would be a different one. `skills` are all that were listed."""

    def replan_after_exit(self) -> bool: ...

    def exit_error(self, when: str, is_starting: bool) -> Exception: ...

    def amend(self, change: Callable[[Call], Call], mode: str, servers_off: frozenset[str]) -> None:
        """Plan a resume with that change, or raise and change nothing."""

    def prepare_renewal(self) -> None:
        """Raises if the standby's Claude Code does not run."""

    def end_standby(self, report: str | None) -> None: ...


class Errands(Protocol):
    """Work that takes its time. Any number can run side by side."""

    async def decide(self, request: PermissionRequest) -> Decision | None: ...

    async def call_hook(self, hook: CallersHook) -> Json: ...

    async def get_input(self, request: Json) -> Json: ...

    async def run_display_hook(self, hook: Json, payload: Json) -> str | None:
        """Gives the text that it wants shown."""

    async def check_answer(self, answer: Json) -> str | None:
        """Gives what is wrong with it, by the schema."""

    async def list_plugins(self) -> list[Json]: ...

    async def rewind_files(self, prompt_id: str, is_dry_run: bool) -> Json: ...

    async def start_again(self, resumes: bool) -> None:
        """Hang up, and spawn by the plan as it now is. The core gets `Started` before this returns."""
