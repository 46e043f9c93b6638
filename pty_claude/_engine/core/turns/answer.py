"""A turn's answer, as print mode makes it of the blocks of the last reply."""

from pty_claude._codec import Json

THOUGHTS = ("thinking", "redacted_thinking")


class Answer:
    """The words that follow a reply's last tool. Where the model thinks between words, a new paragraph starts."""

    def __init__(self) -> None:
        self.text = ""
        self._has_thought = self._has_used_a_tool = False  # since the last words

    def add(self, block: Json, joins: bool) -> None:
        """`joins` is false for a release whose print mode gives only the last block of words."""
        if block.get("type") != "text":
            self._has_thought = True
            self._has_used_a_tool |= block.get("type") not in THOUGHTS
            return
        words = block["text"]
        if self._has_used_a_tool or not self.text.strip() or (words and not joins):
            self.text = words
        elif self._has_thought:
            self.text = self.text.rstrip() + "\n\n" + words.lstrip("\n")
        else:
            self.text += words
        self._has_thought = self._has_used_a_tool = False
