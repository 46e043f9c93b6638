"""The MCP server for --json-schema, whose one tool takes the model's answer."""

from pty_claude._codec import Json

REMINDER = "This request is not complete until you call the StructuredOutput tool. Call it now."
_DESCRIPTION = "Hand over your final answer in the required structure. Call this once, as the last thing you do."
_LONGEST_LAST_ERROR = 600


def answer_in(message: Json) -> Json | None:
    """What the model hands over, if the message is a call of the tool."""
    return ((message.get("params") or {}).get("arguments") or {}) if message.get("method") == "tools/call" else None


def reply_to(message: Json, tool_schema: Json, complaint: str | None) -> Json:
    """The server's JSON-RPC reply. `complaint` is what is wrong with the answer that the message hands over."""
    reply: Json = {"jsonrpc": "2.0", "id": message["id"]}
    match message.get("method"):
        case "initialize":
            about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "pty-claude", "version": "1"}}
            return {**reply, "result": {"protocolVersion": message["params"]["protocolVersion"], **about}}
        case "tools/list":
            tool = {"name": "StructuredOutput", "description": _DESCRIPTION, "inputSchema": tool_schema}
            hints = {"annotations": {"readOnlyHint": True}, "_meta": {"anthropic/alwaysLoad": True}}
            return {**reply, "result": {"tools": [{**tool, **hints}]}}
        case "tools/call":
            text = complaint or "Structured output provided successfully"
            return {**reply, "result": {"content": [{"type": "text", "text": text}], "isError": bool(complaint)}}
    return {**reply, "error": {"code": -32601, "message": "Method not found"}}


def given_up(attempts: int, complaint: str) -> str:
    """What the caller is told when no attempt fitted."""
    last = complaint if len(complaint) <= _LONGEST_LAST_ERROR else f"{complaint[:_LONGEST_LAST_ERROR]}…"
    return f"Failed to provide valid structured output after {attempts} attempts — last StructuredOutput error: {last}"
