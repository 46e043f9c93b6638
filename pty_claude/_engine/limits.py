"""--max-turns and --max-budget-usd, counted as print mode counts them."""

from __future__ import annotations

from pty_claude._claude import usage
from pty_claude._claude.call import Call
from pty_claude._codec import Json
from pty_claude._values import Cost, Stop


def _plain(number: float) -> str:
    return f"{number:.12f}".rstrip("0").rstrip(".")


class Limits:
    def __init__(self, call: Call) -> None:
        self._call, self._budget = call, call.budget
        self._rounds = 1
        self._cost: float | None = None
        self._cost_before: float | None = None  # a resumed session brings its cost along, and that is not budgeted
        self._tokens: dict[str, Json] = {}

    @property
    def _max_turns(self) -> float | None:
        return self._call.max_turns  # a restart can lower it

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

    def paid(self, cost: float | None) -> None:
        if cost is not None:
            self._cost = cost
            self._cost_before = cost if self._cost_before is None else self._cost_before

    def used(self, model: str, tokens: Json) -> None:
        self._tokens[model] = usage.total([self._tokens.get(model, {}), tokens])

    @property
    def _spent(self) -> float:
        return (self._cost or 0) - (self._cost_before or 0)

    def over_budget(self) -> Stop | None:
        if self._budget and self._spent >= self._budget:
            return Stop("max_budget", f"Reached maximum budget (${_plain(self._budget)})")
        return None

    def running_cost(self) -> Cost:
        """Claude Code records the cost only when it exits."""
        if self._cost is None:
            return Cost()
        share = self._spent if len(self._tokens) == 1 else None  # only the total is reported
        return Cost(self._cost, None, {model: usage.of_model(tokens, share) for model, tokens in self._tokens.items()})
