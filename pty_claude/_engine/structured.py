"""--json-schema: a small MCP server whose one tool takes the answer and checks it."""

from __future__ import annotations

import asyncio
from collections.abc import Callable

from pty_claude._claude.hooks import schema
from pty_claude._codec import Json
from pty_claude._system.processes.apart import last_result
from pty_claude._values import Stop

_DESCRIPTION = "Hand over your final answer in the required structure. Call this once, as the last thing you do."
_REMINDER = "This request is not complete until you call the StructuredOutput tool. Call it now."
_LONGEST_CHECK_S = 3


async def load(given: Json, attempts: int, on_accepted: Callable[[Json], None]) -> StructuredOutput:
    """Raises if the schema is broken. `on_accepted` is given each answer that fits it."""

    def checked() -> list[Json]:
        schema.check(given)
        return [schema.for_tool(given)]

    for_tool = await last_result(checked, _LONGEST_CHECK_S, otherwise=None)
    if for_tool is None:
        raise schema.refusal(f"it takes more than {_LONGEST_CHECK_S} s, or too much memory, to compile")
    return StructuredOutput(given, for_tool, attempts, on_accepted)


class StructuredOutput:
    def __init__(self, given: Json, for_tool: Json, attempts: int, on_accepted: Callable[[Json], None]) -> None:
        self._given, self._for_tool, self._attempts, self._on_accepted = given, for_tool, attempts, on_accepted
        self._one_at_a_time = asyncio.Lock()  # a reply can hand over many answers, and each check may take 1 GiB
        self._turn = 0
        self.new_turn()

    def new_turn(self) -> None:
        self._turn += 1
        self.is_answered = False
        self._errors: list[str] = []
        self._reminded = False

    @property
    def stop(self) -> Stop | None:
        if self.is_answered:
            return Stop("structured")
        if self._errors and len(self._errors) >= self._attempts:
            return Stop("schema_retries", schema.given_up(self._attempts, self._errors[-1]))
        return None

    def reminder(self) -> str | None:
        """Like print mode, remind the model once."""
        if self.stop or self._reminded:
            return None
        self._reminded = True
        return _REMINDER

    async def answer(self, message: Json) -> Json | None:
        if "id" not in message:
            return None
        reply: Json = {"jsonrpc": "2.0", "id": message["id"]}
        params = message.get("params") or {}
        match message.get("method"):
            case "initialize":
                about = {"name": "pty-claude", "version": "1"}
                reply["result"] = {
                    "protocolVersion": params["protocolVersion"],
                    "capabilities": {"tools": {}},
                    "serverInfo": about,
                }
            case "tools/list":
                tool = {
                    "name": "StructuredOutput",
                    "description": _DESCRIPTION,
                    "inputSchema": self._for_tool,
                }
                reply["result"] = {
                    "tools": [{**tool, "annotations": {"readOnlyHint": True}, "_meta": {"anthropic/alwaysLoad": True}}]
                }
            case "tools/call":
                reply["result"] = await self._take(params.get("arguments") or {})
            case _:
                reply["error"] = {"code": -32601, "message": "Method not found"}
        return reply

    async def _take(self, value: Json) -> Json:
        turn = self._turn
        async with self._one_at_a_time:
            complaint = await last_result(
                lambda: schema.complaints(self._given, value), _LONGEST_CHECK_S, otherwise=schema.TOO_COSTLY
            )
        if turn != self._turn:
            pass  # its turn was interrupted during the check
        elif complaint:
            self._errors.append(complaint)
        else:
            self.is_answered = True
            self._on_accepted(value)
        text = complaint or "Structured output provided successfully"
        return {"content": [{"type": "text", "text": text}], "isError": bool(complaint)}
