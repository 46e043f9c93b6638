"""Keep Claude Code's own commands from answering its requests, or from speaking in the user's name.

They run as the user, so the socket's permissions do not keep them out. Their descent does.
"""

from collections.abc import Mapping
from typing import Any

from pty_claude._errors import UsageError
from pty_claude._sessions.host.hosting import Client
from pty_claude._system.threads import in_thread

_REFUSAL = "a command that Claude Code has started cannot answer or steer that Claude Code; use another terminal"


async def refuse(client: Client, request: Mapping[str, Any]) -> None:
    """Raise unless the client is shown to be none of them. A daemon passes on the ports of its own client."""
    from pty_claude._system.terminal import descent

    peer, ports = descent.peer_of(client.writer.get_extra_info("socket")), request.get("via")
    if descent.may_be_ours(peer) or (ports and await in_thread(lambda: descent.may_be_our_connection(peer, *ports))):
        raise UsageError(_REFUSAL)
