"""--json-schema: a small MCP server whose one tool takes the answer and checks it."""

from __future__ import annotations

from pty_claude._claude import schema
from pty_claude._codec import Json
from pty_claude._values import Stop

_DESCRIPTION = "Hand over your final answer in the required structure. Call this once, as the last thing you do."
_REMINDER = "This request is not complete until you call the StructuredOutput tool. Call it now."


class StructuredOutput:
    def __init__(self, given: Json, attempts: int) -> None:
        schema.check(given)
        self._given, self._for_tool = given, schema.for_tool(given)
        self._attempts = attempts
        self.new_turn()

    def new_turn(self) -> None:
        self.value: Json | None = None
        self._errors: list[str] = []
        self._reminded = False

    @property
    def stop(self) -> Stop | None:
        if self.value is not None:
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

    def answer(self, message: Json) -> Json | None:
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
                reply["result"] = self._take(params.get("arguments") or {})
            case _:
                reply["error"] = {"code": -32601, "message": "Method not found"}
        return reply

    def _take(self, value: Json) -> Json:
        *_, complaint = schema.complaints(self._given, value)
        if complaint:
            self._errors.append(complaint)
        else:
            self.value = value
        text = complaint or "Structured output provided successfully"
        return {"content": [{"type": "text", "text": text}], "isError": bool(complaint)}
