"""A run's screens and timeline, to attach to a bug report.

One is always collected, with the screens of the telling moments: a change of activity, a wait that runs out, a failure
and the end. --debug-report gets every screen. Each list keeps its first and its last entries, in under 2 MB in all.
"""

from __future__ import annotations

import json
import math
import os
import re
import time
from collections import deque
from collections.abc import Iterator
from typing import Generic, NamedTuple, TypeVar

from pty_claude._claude.cli.prompt import Prompt
from pty_claude._claude.launch.launch import Launch
from pty_claude._claude.records.status import Activity
from pty_claude._claude.screen import masking, screen
from pty_claude._claude.screen.masking import Own
from pty_claude._codec import Json
from pty_claude._errors import BEFORE_A_SCREEN
from pty_claude._system.files import private
from pty_claude._version import VERSION

T = TypeVar("T")

FORMAT = 1
QUOTING = f".{BEFORE_A_SCREEN}\n"  # in an error, before that screen
_MOST_SCREENS, _MOST_TELLING_SCREENS, _MOST_NOTES = 200, 20, 2000
_LONGEST_SCREEN = 20_000  # characters, from its end. Only a person's large window shows more
_SECRET_NAME = r"(?i)KEY|TOKEN|SECRET|PASSW|CREDENTIAL|AUTH|COOKIE|HEADERS"
# An address, or a long word with a digit in it. That also catches the pieces of a key that wrapped over two rows.
_LOOKS_SECRET = r"[\w.+-]+@[\w-]+\.[\w.]+|(?=[\w+=-]*\d)[\w+=-]{16,}|(?<=://)[^/\s]+:[^/\s]+(?=@)"


class Sight(NamedTuple):
    """A screen's text, and how much of it is Claude Code's own."""

    text: str
    own: Own


class _Ends(Generic[T]):
    """A list that drops its middle once it has `most` entries."""

    def __init__(self, most: int | None) -> None:
        self._half = most // 2 if most else math.inf
        self._first: list[T] = []
        self._last: deque[T] = deque(maxlen=most and most // 2)

    def add(self, entry: T) -> None:
        (self._first if len(self._first) < self._half else self._last).append(entry)

    def __iter__(self) -> Iterator[T]:
        return iter([*self._first, *self._last])


class Report:
    """It holds flag names and record types, never their values. Only screens and errors can show the conversation."""

    def __init__(self, launch: Launch, began: float, path: str | None = None) -> None:
        """`path` is that of --debug-report."""
        self._file = None if path is None else private.create(path)
        self.takes_every_screen = path is not None
        self._launch, self._began = launch, time.monotonic() - max(0, time.time() - began)
        self._timeline: _Ends[tuple[int, str, str]] = _Ends(None if path else _MOST_NOTES)
        self._screens: _Ends[tuple[int, Sight]] = _Ends(_MOST_SCREENS if path else _MOST_TELLING_SCREENS)
        self._shown = ""
        self._activity: Activity | None = None
        self._failure: Sight | None = None
        self._has_ended = False
        self.transcripts: set[str] = set()
        self.prompts: deque[Prompt] = deque(maxlen=2)  # earlier ones are in the transcripts, or have left the screen

    @property
    def _ms(self) -> int:
        return round((time.monotonic() - self._began) * 1000)

    def note(self, source: str, what: str) -> None:
        self._timeline.add((self._ms, source, what))

    def note_activity(self, activity: Activity) -> bool:
        """Whether it is a change."""
        before, self._activity = self._activity, activity
        if activity is not before:
            self.note("status", activity.value)
        return activity is not before

    def note_screen(self, sight: Sight) -> None:
        shown = screen.still_parts(sight.text) if self.takes_every_screen else sight.text
        if shown != self._shown and not self._has_ended:
            self._shown = shown
            self._screens.add((self._ms, Sight(sight.text[-_LONGEST_SCREEN:], sight.own)))

    def note_failure(self, error: Exception, sight: Sight) -> None:
        if not (self._failure or self._has_ended):
            self._failure = Sight(str(error), sight.own)
            self.note_screen(sight)

    def note_end(self, sight: Sight) -> None:
        """We are about to hang up. What is painted after that, or fails because of it, says nothing."""
        self.note_screen(sight)
        self._has_ended = True

    # What is made of it

    def _redacted(self, text: str) -> str:
        for name, value in self._launch.config.env.items():
            if len(value) > 5 and re.search(_SECRET_NAME, name):
                text = re.sub(r"\s*".join(map(re.escape, value)), "[redacted]", text)
        return re.sub(_LOOKS_SECRET, "[redacted]", _without_home(text))

    def _conversation(self) -> Iterator[str]:
        launch = self._launch
        for prompt in filter(None, [launch.first, *self.prompts]):
            yield from (prompt.preface, prompt.text, prompt.carried(), *prompt.rewritten)
        yield from masking.said_in(filter(None, {launch.resumed, *self.transcripts}))

    def content(self, module_runs: bool, module_loss: str | None, with_conversation: bool) -> Json:
        import platform

        launch = self._launch
        mask = None if with_conversation else masking.Mask(self._conversation())

        def shown(sight: Sight) -> str:
            text = self._redacted(sight.text)
            return mask.screen(text, sight.own) if mask else text

        def error(sight: Sight) -> str:
            words, quoting, quoted = sight.text.partition(QUOTING)
            return shown(Sight(words, Own.EVERYTHING)) + quoting + shown(Sight(quoted, sight.own))

        return {
            "version": FORMAT,
            "ptyClaude": VERSION,
            "platform": f"{platform.system()} {platform.machine()}, Python {platform.python_version()}",
            "flags": sorted({flag.name for flag, _ in launch.call.arguments.given}),
            "hooks": "module" if module_runs else "settings" if launch.plan.hooks else "off",
            "moduleLoss": module_loss and error(Sight(module_loss, Own.NOTHING)),
            "standby": launch.standby and _without_home(launch.standby),
            "failure": self._failure and error(self._failure),
            "timeline": [{"ms": ms, "source": source, "what": what} for ms, source, what in self._timeline],
            "screens": [{"ms": ms, "rows": shown(sight).split("\n")} for ms, sight in self._screens],
        }

    def save(self, module_runs: bool, module_loss: str | None) -> None:
        """Call this when Claude Code has exited."""
        self.note("process", f"exit {self._launch.child.exit_code}")
        if self._file is not None:
            with open(self._file, "w", encoding="utf-8") as file:
                content = self.content(module_runs, module_loss, with_conversation=True)
                json.dump(content, file, indent=1, ensure_ascii=False)


def _without_home(text: str) -> str:
    return text.replace(os.path.expanduser("~") + "/", "~/")
