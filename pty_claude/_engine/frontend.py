"""What the engine needs from a front end. The defaults are those of a run that nobody attends."""

from collections.abc import Callable

from pty_claude._claude.cli.prompt import Prompt
from pty_claude._claude.hooks.hook_calls import CallersHook
from pty_claude._claude.records.tools import denial_message
from pty_claude._codec import Json
from pty_claude._events import Event
from pty_claude._values import Decision, Deny, PermissionRequest


class Frontend:
    """Events come by a call, and not as an iterator, so that their order among a front end's own output is exact."""

    def on_event(self, event: Event) -> None:
        raise NotImplementedError

    def warn(self, text: str) -> None:
        """Something that print mode would say on stderr."""

    def on_folder_restored(self) -> None:
        """The run's folder was cleaned away, with whatever the front end had put there."""

    def next_prompt(self, waiting: list[Prompt]) -> Prompt:
        """Remove from the queue what the next turn is to have."""
        return waiting.pop(0)

    async def decide(self, request: PermissionRequest) -> Decision | None:
        """None leaves the request to its dialog."""
        return Deny(denial_message(request))

    async def call_hook(self, hook: CallersHook) -> Json:
        """Raises PtyClaudeError if the hook fails."""
        return {}

    async def get_input(self, request: Json) -> Json:
        """For an MCP server that asks the user something. An empty answer cancels."""
        return {}

    def on_server_connected(self, server: str, send: Callable[[Json], None]) -> None:
        """Claude Code has connected to an in-process MCP server. `send` gives it what that server says unasked."""

    async def call_server(self, server: str, message: Json) -> Json | None:
        return None
