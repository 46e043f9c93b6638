"""Tell of the plan's usage limits where print mode does: after a reply that changed them, and before a refusal."""

from collections import deque

from pty_claude._claude.log import rate_limits
from pty_claude._claude.records import transcript
from pty_claude._events import Event, LimitsChanged, Message, TurnEnded


class UsageLimits:
    def __init__(self) -> None:
        self.readings: deque[rate_limits.Reading] = deque()  # each waits for the message that follows its reply
        self._told: object = None
        self._slept_through: Message | None = None

    @property
    def has_refusal(self) -> bool:
        return any(reading.is_refusal for reading in self.readings)

    def before_sleep(self, refusal: Message) -> list[LimitsChanged]:
        """The refusal itself is held back, and comes only if the turn does not go on."""
        news, self._slept_through = self.before(refusal), refusal
        return news

    def before(self, event: Event) -> list[LimitsChanged]:
        if event is self._slept_through:
            return []
        if isinstance(event, Message) and not event.parent and (event.is_api_error or not event.from_model):
            until, refusal = transcript.time_said(event), transcript.usage_limit(event)
        elif isinstance(event, TurnEnded):
            until = refusal = None
        else:
            return []
        news = []
        while self.readings and not (until and self.readings[0].time > until):
            reading = self.readings.popleft()
            if reading.is_refusal:  # a retry may yet get through, so it counts only with the transcript's word
                refusal = refusal and {**reading.info, **refusal}
            elif (coarse := rate_limits.coarse(reading.info)) != self._told:
                self._told = coarse
                news.append(LimitsChanged(reading.info))
        if refusal:
            self._told = None
            news.append(LimitsChanged(refusal))
        return news
