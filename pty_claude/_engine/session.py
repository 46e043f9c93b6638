"""The engine's door. A `Session` drives one Claude Code, and tells its `Frontend` what happens."""

from collections.abc import Callable
from typing import TypeVar, cast

from pty_claude._claude.cli.prompt import Prompt
from pty_claude._claude.launch.launch import Launch
from pty_claude._codec import Json
from pty_claude._engine.core import commands, inputs
from pty_claude._engine.core.scheduler import until
from pty_claude._engine.core.state import State
from pty_claude._engine.driver.attachment import Attachment
from pty_claude._engine.driver.driver import Driver
from pty_claude._engine.frontend import Frontend
from pty_claude._values import Stop

__all__ = ["Frontend", "Session", "State", "commands"]

T = TypeVar("T")


class Session:
    """`Spawn.session` makes one."""

    def __init__(self, launch: Launch, frontend: Frontend) -> None:
        self._driver = Driver(launch, frontend)

    @property
    def state(self) -> State:
        """Inside `Frontend.on_event`, it is the state at that event."""
        return self._driver.state

    async def start(self) -> None:
        """After this, or its failure, the caller must `close`."""
        await self._driver.start()

    async def until(self, holds: Callable[[], object]) -> None:
        """Wait for as long as Claude Code works. If the session fails, this raises the cause."""
        if not holds():
            await self._driver.run(until(holds))

    def recheck(self) -> None:
        """Call this after a change of your own that an `until` may be waiting for."""
        self._driver.look_soon()

    def submit(self, prompt: Prompt) -> None:
        self._driver.tell_and_look_soon(inputs.Submitted(prompt))

    def withdraw(self, fits: Callable[[Prompt], bool]) -> list[Prompt]:
        """Take back the waiting prompts that fit, and give them."""
        prompts = list(filter(fits, self._driver.core.state.waiting))
        self._driver.tell_and_look_soon(inputs.Withdrawn(prompts))
        return prompts

    async def request(self, command: commands.Command[T]) -> T:
        return cast(T, await self._driver.ask(lambda number: inputs.Requested(number, command)))

    def attach(self, show: Callable[[bytes], None], with_keyboard: bool) -> Attachment:
        """Put a person at the screen. `show` gets all that Claude Code paints, until they detach."""
        return self._driver.attach(show, with_keyboard)

    def report(self, with_conversation: bool) -> Json:
        """The debug report, at any time, also after `close`. Secrets are redacted, and the conversation may be."""
        return self._driver.report(with_conversation)

    async def close(self, stop: Stop | None = None, hurried: bool = False) -> None:
        """End Claude Code and report the rest of its transcript. `stop` is why, if a turn may still be running.

        A `hurried` close does not wait for slow SessionEnd hooks.
        """
        await self._driver.close(stop, hurried)
