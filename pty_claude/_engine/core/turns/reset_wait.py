"""When a turn that a usage limit has refused may ask again. It counts by the wall clock, which runs on in a suspend."""

from pty_claude._codec import Json
from pty_claude._engine.core.waits import Delay


def reset_of(limit: Json | None) -> float | None:
    """The Unix time at which that limit ends, if it says."""
    at = (limit or {}).get("resetsAt")
    return at if isinstance(at, int | float) and at > 0 else None


class ResetWait:
    """From a refusal until the model next replies."""

    def __init__(self) -> None:
        self.until: float | None = None  # as a Unix time
        self.is_over = False
        self._pause_s: float = Delay.LIMIT_RETRY.seconds

    def begin(self, reset: float, unix_time: float) -> None:
        """A limit that is still there, or whose reset has passed by our clock, is asked ever more seldom."""
        earliest = self.until or 0  # a request that was none of ours, and came early, proves nothing
        if self.is_over or (self.until is None and reset <= unix_time):
            earliest = unix_time + self._pause_s
            self._pause_s = min(2 * self._pause_s, Delay.LONGEST_LIMIT_RETRY.seconds)
        self.until, self.is_over = max(reset, earliest), False

    def ends_at(self, unix_time: float) -> bool:
        """Whether the wait is over now, and was not before."""
        if self.is_over or self.until is None or unix_time < self.until + Delay.AFTER_RESET.seconds:
            return False
        self.is_over = True
        return True
