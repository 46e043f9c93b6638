"""What the editor brings to a session: its MCP servers and its other folders."""

from acp import schema

from pty_claude._codec import Json, dumps
from pty_claude._errors import ConflictError, UsageError
from pty_claude._sessions.client import closing, reading
from pty_claude._sessions.store.registry import Entry

Server = schema.McpServerStdio | schema.HttpMcpServer | schema.SseMcpServer | schema.AcpMcpServer
Servers = list[Server] | None


def _config(server: Server) -> Json:
    if isinstance(server, schema.AcpMcpServer):
        raise UsageError(f"the MCP server {server.name} must use stdio, http or sse")
    if isinstance(server, schema.McpServerStdio):
        return {"command": server.command, "args": server.args, "env": {each.name: each.value for each in server.env}}
    return {"type": server.type, "url": server.url, "headers": {each.name: each.value for each in server.headers}}


def build(servers: Servers, folders: list[str] | None) -> list[str]:
    words = [f"--add-dir={folder}" for folder in folders or ()]
    if servers:
        words.append(f"--mcp-config={dumps({'mcpServers': {each.name: _config(each) for each in servers}}).decode()}")
    return words


def replace(entry: Entry, wanted: list[str]) -> None:
    """Put these flags in place of those that an editor brought before. Claude Code reads them only as it starts."""
    if entry.recipe().get("editorArgs", []) != wanted:
        if reading.state(entry)["turnInProgress"] and entry.alive:
            raise ConflictError(f"session {entry.id} cannot take other MCP servers or folders in the middle of a turn")
        closing.close(entry)
    if not entry.alive:  # a host writes the recipe too
        recipe = entry.recipe()
        own = [word for word in recipe["claudeArgs"] if word not in recipe.get("editorArgs", ())]
        # Answering a start-up dialog would save a consent. This gets past them as print mode does, and saves none.
        entry.save({**recipe, "claudeArgs": [*own, *wanted], "editorArgs": wanted, "autoAcceptStartupPrompts": True})
