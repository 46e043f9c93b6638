"""Keep Claude Code's requests and tool calls waiting. The work goes on when every owner has let go."""

from __future__ import annotations


class Hold:
    def __init__(self, holds: Holds) -> None:
        self._holds = holds

    @property
    def is_held(self) -> bool:
        return self in self._holds.taken

    def release(self) -> None:
        if self.is_held:
            self._holds.taken.remove(self)
            self._holds.ended += 1


class Holds:
    def __init__(self) -> None:
        self.taken: set[Hold] = set()
        self.ended = 0  # a verdict from before this last grew may be out of date

    def __bool__(self) -> bool:
        return bool(self.taken)

    def take(self) -> Hold:
        self.taken.add(hold := Hold(self))
        return hold
