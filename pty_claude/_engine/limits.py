"""--max-turns and --max-budget-usd, counted as print mode counts them."""

from __future__ import annotations

from collections.abc import Callable

from pty_claude._claude.cli.call import Call
from pty_claude._engine.spending import Spending
from pty_claude._values import Stop


def _plain(number: float) -> str:
    return f"{number:.12f}".rstrip("0").rstrip(".")


class Limits:
    def __init__(self, call: Callable[[], Call], spending: Spending) -> None:
        self._call, self._budget, self._spending = call, call().budget, spending
        self._rounds = 1

    @property
    def _max_turns(self) -> float | None:
        return self._call().max_turns  # a restart can lower it

    def new_turn(self) -> None:
        self._rounds = 1

    @property
    def is_last_round(self) -> bool:
        return bool(self._max_turns and self._rounds + 1 > self._max_turns)

    def another_round(self) -> Stop | None:
        self._rounds += 1
        if self._max_turns and self._rounds > self._max_turns:
            return Stop("max_turns", f"Reached maximum number of turns ({_plain(self._max_turns)})", self._rounds)
        return None

    def over_budget(self) -> Stop | None:
        if self._budget and self._spending.spent >= self._budget:
            return Stop("max_budget", f"Reached maximum budget (${_plain(self._budget)})")
        return None
