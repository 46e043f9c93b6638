"""Take the conversation out of a screen, and leave what is sure to be Claude Code's own.

The conversation stands above the last rule, wrapped, cut and restyled, and some of it is in no record. So that part is
masked whole. Under the rule is a footer or a dialog, in which the words of `_COMMON` stay. Any other word stays only
where Claude Code alone has written, and only if no word of the conversation holds it.
"""

import os
import re
from collections.abc import Iterable, Iterator
from enum import Enum, auto

from pty_claude._claude.records import rows, subagents, transcript
from pty_claude._claude.screen.screen import end_of, is_rule

LARGEST_CONVERSATION = 32 << 20  # bytes of transcripts. Past that, only the common words stay
_WORD = r"[^\W_]+"
_FRAME = "─▔╌│╭╮╰╯❯●⎿⏵⏸·•…↑↓←→☐☒✔⚠"  # any other sign outside ASCII could be the conversation's
# Words that tell nothing by themselves, and those of which Claude Code's dialogs and footers are made.
_COMMON = frozenset(
    "a again all allow always an and any are as ask at auto be by can cancel claude code confirm continue ctrl do don "
    "enter esc exit for from has have if in interrupt is it mode no not of on or permission permissions press proceed "
    "s select session shift shortcuts t tab that the this to use want was what will with would yes you your "
    "1 2 3 4 5 6 7 8 9".split()
)


class Own(Enum):
    """How much of a screen Claude Code has written alone, but for the conversation's recorded words."""

    NOTHING = auto()
    LAST_SECTION = auto()
    EVERYTHING = auto()


class Mask:
    """Puts an x for each letter that could be the conversation's."""

    def __init__(self, conversation: Iterable[str]) -> None:
        """If reading the `conversation` raises OSError, any word could be part of it."""
        try:
            words = {word for text in conversation for word in re.findall(_WORD, text.casefold())}
            self._said: str | None = " ".join(words)
        except OSError:
            self._said = None

    def _is_unsaid(self, word: str) -> bool:
        """A row can end in the middle of a word, so a piece of one counts too."""
        return self._said is not None and word not in self._said

    def text(self, text: str, is_own: bool = True) -> str:
        def masked(found: re.Match[str]) -> str:
            word = found[0].casefold()
            return found[0] if word in _COMMON or (is_own and self._is_unsaid(word)) else "x" * len(found[0])

        return re.sub(rf"[^\w\s!-~{_FRAME}]", "x", re.sub(_WORD, masked, text))

    def screen(self, text: str, own: Own) -> str:
        if own is Own.EVERYTHING:
            return self.text(text)
        shown = text.split("\n")
        end = end_of(shown)
        start = max((n + 1 for n, row in enumerate(shown[:end]) if is_rule(row)), default=end)
        return "\n".join(
            self.text(row, own is Own.LAST_SECTION) if start <= n < end else re.sub(rf"[^\s{_FRAME}]", "x", row)
            for n, row in enumerate(shown)
        )


def said_in(paths: Iterable[str]) -> Iterator[str]:
    """All the text of those transcripts and of their subagents'. Raises OSError if they are gone or too large."""
    files = [each for path in paths for each in (path, *subagents.transcripts(path))]
    if sum(map(os.path.getsize, files)) > LARGEST_CONVERSATION:
        raise OSError("the conversation is too large to read")
    for path in files:
        with open(path, "rb") as file:
            for row in filter(None, map(transcript.parse, file)):
                if transcript.is_said(row):
                    record = row.message.record
                    yield from _texts([transcript.content_of(record), record.get("toolUseResult")])
                elif type(row) is not rows.Row:
                    yield row.text


def _texts(value: object) -> Iterator[str]:
    waiting = [value]
    while waiting:
        each = waiting.pop()
        if isinstance(each, dict):
            waiting += [*each, *each.values()]
        elif isinstance(each, list):
            waiting += each
        elif each is not None:
            yield str(each)
