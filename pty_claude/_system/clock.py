"""Clocks that hold up when the machine sleeps or its time is set."""

import time

_LONGEST_GAP_S = 1.5  # whoever waits on this clock must read it well within this time
_read_at, _missed = time.monotonic(), 0.0


def awake() -> float:
    """Seconds on a clock that stands still while we are suspended, so that no deadline runs out in our absence."""
    global _read_at, _missed
    now = time.monotonic()
    if now - _read_at > _LONGEST_GAP_S:
        _missed += now - _read_at
    _read_at = now
    return now - _missed


class Moment:
    """A point in time, to compare with Unix times that are written later, although the clock may be set meanwhile."""

    def __init__(self) -> None:
        self._earliest, self._monotonic = time.time(), time.monotonic()

    def earliest(self) -> float:
        """Its Unix time, less whatever we have seen the clock lose since. Nothing that came later is stamped earlier.

        Ask after reading the stamp that is to be compared.
        """
        self._earliest = min(self._earliest, time.time() - (time.monotonic() - self._monotonic))
        return self._earliest


def timestamp(seconds: float) -> str:
    """A Unix time in the form that JavaScript writes, which sorts as text."""
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds)) + f".{int(seconds % 1 * 1000):03}Z"


def seconds_of(stamp: str) -> float:
    """The Unix time of an ISO 8601 timestamp."""
    from datetime import datetime  # only after Claude Code is spawned

    return datetime.fromisoformat(stamp).timestamp()
