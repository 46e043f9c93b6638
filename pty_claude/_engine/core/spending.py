"""What the session has cost so far, from the module's reports. Claude Code records that only when it exits."""

from pty_claude._claude.hooks.hook_calls import Priced, RequestEnded
from pty_claude._claude.records import tools, usage
from pty_claude._codec import Json
from pty_claude._values import Cost, ToolCall


class Spending:
    """The cost and the tokens of a session, across its processes."""

    def __init__(self) -> None:
        self._cost: float | None = None
        self._cost_before: float | None = None  # a resumed session brings its cost along, and that is not ours
        self._may_start_over = self._is_of_another = False
        self._forget_requests()

    def _forget_requests(self) -> None:
        self._tokens: dict[str, Json] = {}
        self._api_ms = 0
        self._searches: int | None = 0
        self._priced: dict[str, Priced] = {}  # summed, by model

    @property
    def spent(self) -> float:
        """By this run."""
        return (self._cost or 0) - (self._cost_before or 0)

    def our_part_of(self, total: float | None, is_resumed: bool) -> float | None:
        """What this run has added to Claude Code's total. Only the module tells what a resumed session began with."""
        if total is None or (is_resumed and self._cost_before is None):
            return None
        return total - (self._cost_before or 0)

    def may_start_over(self) -> None:
        """Claude Code's count may be lower at its next report, as after /clear. What was spent stays spent."""
        self._may_start_over = True

    def note_other_conversation(self) -> None:
        """A person has opened one, whose cost so far comes with the next report and is not ours."""
        self._is_of_another = True

    def paid(self, cost: float | None) -> None:
        if cost is None:
            return
        if self._is_of_another or (self._may_start_over and self._cost and cost < self._cost):
            self._cost_before = cost - self.spent
            self._forget_requests()
        self._cost, self._may_start_over, self._is_of_another = cost, False, False
        self._cost_before = cost if self._cost_before is None else self._cost_before

    def note(self, request: RequestEnded) -> None:
        self.paid(request.cost)
        self._api_ms += request.duration_ms
        if request.model and request.usage:
            self._tokens[request.model] = usage.total([self._tokens.get(request.model, {}), request.usage])

    def note_call(self, call: ToolCall) -> None:
        if tools.searches_web(call):
            self._searches = None  # how many that makes is not reported

    def note_price(self, request: Priced) -> None:
        before = self._priced.get(request.model) or Priced(request.model, {}, 0, 0, None)
        self._priced[request.model] = request.replace(
            usage=usage.total([before.usage, request.usage]),
            usd=before.usd + request.usd,
            duration_ms=before.duration_ms + request.duration_ms,
        )

    def so_far(self) -> Cost:
        if self._cost is None:
            return Cost()
        if priced := self._priced.values():
            by_model = {each.model: usage.of_model(each.usage, each.usd, self._searches) for each in priced}
            return Cost(self._cost, sum(each.duration_ms for each in priced), by_model)
        is_one_count = len(self._tokens) == 1 and (self._cost_before or 0) >= 0  # only the total is reported
        by_model = {
            name: usage.of_model(each, self.spent if is_one_count else None, self._searches)
            for name, each in self._tokens.items()
        }
        return Cost(self._cost, self._api_ms, by_model)
