"""What the engine needs from a front end. The defaults are those of a run that nobody attends."""

from __future__ import annotations

from pty_claude._claude.plugin import denial_message
from pty_claude._claude.prompt import Prompt
from pty_claude._codec import Json
from pty_claude._events import Ask, Event


def deny(message: str) -> Json:
    return {"behavior": "deny", "message": message}


class Partner:
    @property
    def attached(self) -> bool:
        """Whether a person is at Claude Code's screen."""
        return False

    def on_event(self, event: Event) -> None:
        raise NotImplementedError

    def on_output(self, data: bytes) -> None:
        """Raw bytes from Claude Code's terminal."""

    def warn(self, text: str) -> None:
        """Something that print mode would say on stderr."""

    def take(self, waiting: list[Prompt]) -> Prompt:
        """Remove from the queue what the next turn is to have."""
        return waiting.pop(0)

    async def decide(self, ask: Ask) -> Json | None:
        """A PermissionRequest hook's decision. None leaves the dialog on the screen."""
        return deny(ask.reason or denial_message(ask.tool, ask.input))

    async def call_hook(self, callback_id: str, payload: Json) -> Json:
        return {}

    async def call_server(self, server: str, message: Json) -> Json | None:
        return None
