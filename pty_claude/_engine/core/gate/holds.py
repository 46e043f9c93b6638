"""Keep Claude Code's requests and tool calls waiting. The work goes on when every owner has let go."""

import contextlib
from collections.abc import Iterator


class Holds:
    """True while any hold is taken."""

    def __init__(self) -> None:
        self.names: list[str] = []  # of what each is for
        self.ended = 0  # a verdict from before this last grew may be out of date

    def __bool__(self) -> bool:
        return bool(self.names)

    def keep_for_good(self) -> None:
        """At the end of a session, what is held must not go on just because its owners are cancelled."""
        self.names += self.names

    @contextlib.contextmanager
    def taken_for(self, name: str) -> Iterator[None]:
        """Only the block that has taken a hold can end it."""
        self.names.append(name)
        try:
            yield
        finally:
            self.names.remove(name)
            self.ended += 1
