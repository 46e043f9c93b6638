"""Turn what comes over the bridge into inputs of the core, and give back its answers."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import cast

from pty_claude._claude import plugin
from pty_claude._claude.hooks import hook_calls, schema_server
from pty_claude._claude.launch.launch import Launch
from pty_claude._claude.log.entries import Mark
from pty_claude._codec import Json
from pty_claude._engine.core import inputs
from pty_claude._engine.driver.errands import Errands
from pty_claude._engine.driver.program import Program

Ask = Callable[[Callable[[int], inputs.Input]], Awaitable[object]]


class PluginCalls:
    """What the bridge does with each call. `ask` and `tell` lead to the core."""

    def __init__(
        self, launch: Launch, program: Program, errands: Errands, ask: Ask, tell: Callable[[inputs.Input], None]
    ) -> None:
        self._launch, self._program, self._errands, self._ask_core, self._tell = launch, program, errands, ask, tell
        self.on_server_connected = errands.on_server_connected

    async def _ask(self, call: hook_calls.HookCall, by_module: bool, mark: Mark | None = None) -> Json:
        return cast(Json, await self._ask_core(partial(inputs.HookCalled, call=call, by_module=by_module, mark=mark)))

    async def from_module(self, channel: str, said: Json) -> Json:
        self._program.note("hook", channel)
        for call in hook_calls.from_module(channel, said):
            if isinstance(call, hook_calls.PromptSubmitted) and call.transcript:
                self._launch.aftercare.hide_session(call.transcript)  # before the prompt is recorded in it
            answer = await self._ask(call, True, hook_calls.mark_of(said))
        return answer

    async def from_settings_hook(self, channel: str, said: Json) -> Json:
        self._program.note("hook", channel.partition(" ")[0])
        return await self._ask(hook_calls.from_settings_hook(channel, said), by_module=False)

    async def from_server(self, server: str, message: Json) -> Json | None:
        """A message for our own MCP server, or for one in the caller's process."""
        self._tell(inputs.ServerReached(server))
        if server != plugin.OUR_SERVER or self._errands.tool_schema is None:
            return await self._errands.call_server(server, message)
        if "id" not in message:
            return None
        given = schema_server.answer_in(message)
        verdict = {} if given is None else await self._ask(hook_calls.AnswerGiven(given), by_module=False)
        return schema_server.reply_to(message, self._errands.tool_schema, verdict.get("complaint"))
