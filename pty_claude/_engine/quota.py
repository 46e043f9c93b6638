"""Tell of the plan's usage limits where print mode does: after a reply that changed them, and before a refusal."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable

from pty_claude._claude.log import rate_limits
from pty_claude._claude.log.rate_limits import Reading
from pty_claude._claude.records import transcript
from pty_claude._engine.observations import Recorded
from pty_claude._events import Event, LimitsChanged, Message, TurnEnded

_LOG_LAG_S = 1.0


class Quota:
    def __init__(self, take_readings: Callable[[], list[Reading]]) -> None:
        self._take_readings = take_readings
        self._readings: deque[Reading] = deque()  # the log is usually ahead of the transcript
        self._told: object = None
        self._held: list[Recorded] = []
        self._held_since = 0.0

    def admit(self, new: list[Recorded], now: float, may_wait: bool) -> list[Recorded]:
        """Only the log has a refusal's windows, so its row waits a moment if the log is behind."""
        if not self._held:
            self._held_since = now
        self._held += new
        refused = may_wait and any(
            not each.subagent and transcript.usage_limit(each.row.message) for each in self._held
        )
        if refused and now - self._held_since < _LOG_LAG_S:
            self._readings += self._take_readings()
            if not any(reading.is_refusal for reading in self._readings):
                return []
        admitted, self._held = self._held, []
        return admitted

    def before(self, event: Event) -> list[LimitsChanged]:
        if isinstance(event, Message) and not event.parent and (event.is_api_error or not event.from_model):
            until, refusal = transcript.time_said(event), transcript.usage_limit(event)
        elif isinstance(event, TurnEnded):
            until = refusal = None
        else:
            return []
        self._readings += self._take_readings()
        news = []
        while self._readings and not (until and self._readings[0].time > until):
            reading = self._readings.popleft()
            if reading.is_refusal:  # a retry may yet get through, so it counts only with the transcript's word
                refusal = refusal and {**reading.info, **refusal}
            elif (coarse := rate_limits.coarse(reading.info)) != self._told:
                self._told = coarse
                news.append(LimitsChanged(reading.info))
        if refusal:
            self._told = None
            news.append(LimitsChanged(refusal))
        return news
