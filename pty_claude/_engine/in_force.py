"""The current call, and what restricts it until the next resume."""

from __future__ import annotations

from collections.abc import Callable

from pty_claude._claude.cli.call import Call
from pty_claude._claude.setup.restrictions import Restriction


class InForce:
    """Shared by the parts that must see a change to the call as soon as it is asked for."""

    def __init__(self, call: Callable[[], Call]) -> None:
        self.call = call
        self.restrictions: list[Restriction] = []  # of changes that await a resume
        self.asks_nobody = False  # until the resume in dontAsk mode
        self.servers_hidden: frozenset[str] = frozenset()  # switched off by the hooks module, while they still run
