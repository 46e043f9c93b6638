"""A stdio MCP server. `echo` repeats its input; `judge` is a permission tool that allows what mentions "fine"."""

import json
import sys
import time
from typing import Any


def mcp_server(starts_after: float = 0) -> dict[str, Any]:
    """This server's entry in `mcpServers`."""
    return {"command": sys.executable, "args": [__file__, str(starts_after)]}


def result_of(method: str, params: Any) -> dict[str, Any] | None:
    if method == "initialize":
        about = {"name": "helper", "version": "1"}
        return {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": about}
    if method == "tools/list":
        return {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in ("echo", "judge")]}
    if method != "tools/call":
        return None
    given = params["arguments"]
    if params["name"] == "echo":
        return {"content": [{"type": "text", "text": f"echoed {given.get('text')}"}]}
    allow, deny = {"behavior": "allow", "updatedInput": given["input"]}, {"behavior": "deny", "message": "judged unfit"}
    return {"content": [{"type": "text", "text": json.dumps(allow if "fine" in str(given["input"]) else deny)}]}


if __name__ == "__main__":
    time.sleep(float(sys.argv[1]))
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            result = result_of(request["method"], request.get("params"))
            answer = {"result": result} if result else {"error": {"code": -32601, "message": "no such method"}}
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
