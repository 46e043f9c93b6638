"""What a run's caller learns of a person who steps in. It still gets one result for each prompt of its own."""

import dataclasses
import time

from pty_claude._codec import Json, known
from pty_claude._events import Notice
from pty_claude._system.clock import timestamp
from pty_claude._values import Turn

_DEEDS = {
    "prompt": "sent a message",
    "answer": "answered a request",
    "interrupt": "interrupted it",
    "keyboard": "used its keyboard",
    "close": "closed it",
}


class Interventions:
    """What people have done to the run so far."""

    def __init__(self) -> None:
        self._all: list[Json] = []
        self._told = 0  # how many of them have been in a result

    def add(self, action: str, text: str | None) -> Notice:
        """Returns its event for a stream."""
        self._all.append(intervention := {"action": action, "time": timestamp(time.time())})
        return Notice("pty_claude_intervention", {**intervention, **known(text=text)})

    def for_a_result(self, is_the_only_one: bool) -> Json:
        """`is_the_only_one` says that the caller is shown none of the earlier results."""
        untold, self._told = self._all[0 if is_the_only_one else self._told :], len(self._all)
        return {"pty_claude_interventions": untold} if untold else {}

    @property
    def summary(self) -> str | None:
        """For text output, which has no other place for it."""
        deeds = " and ".join(dict.fromkeys(_DEEDS[each["action"]] for each in self._all))
        return f"pty-claude: a person stepped into this run, and {deeds}" if deeds else None


def folded(callers: Turn, later: Turn) -> Turn:
    """The caller's turn as a person has carried it on. It ends as the later one does, and counts the work of both."""
    if not later.requested:  # a command, such as /cost, is no answer to the caller's prompt
        return callers
    return dataclasses.replace(
        later,
        began=callers.began,
        ticket=callers.ticket,
        origin=callers.origin,
        times=callers.times,
        rounds=later.rounds + (callers.rounds if callers.requested else 0),
        usage={**callers.usage, **later.usage},
        denials=callers.denials + later.denials,
        unchecked=tuple(dict.fromkeys(callers.unchecked + later.unchecked)),
    )
