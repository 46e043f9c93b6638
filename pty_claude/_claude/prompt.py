"""A prompt, and what the input box would do to it."""

from __future__ import annotations

import re

from pty_claude._errors import UsageError

_QUIT_WORDS = frozenset(("exit", "quit", ":q", ":q!", ":wq", ":wq!"))
_LONGEST_TYPED = 500  # somewhat above this, a burst of keys is taken for a paste
# The smallest context window holds this much of any text. Past it, Claude Code may send an excerpt instead.
SURELY_FITS = 150_000
_CONTROLS = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]"
_COMMAND_LIKE = re.compile(r"/[^/\s]*(\s|$)")  # with a second slash it is taken for a path
_IMAGE_SIGNATURES = {"png": rb"\x89PNG", "jpg": rb"\xff\xd8\xff", "gif": rb"GIF8", "webp": rb"RIFF[\s\S]{4}WEBP"}


class Image:
    def __init__(self, data: bytes, name: str) -> None:
        # The input box knows an image by the ending of its file name.
        ending = next((ending for ending, mark in _IMAGE_SIGNATURES.items() if re.match(mark, data)), None)
        if ending is None:
            raise UsageError(f"{name} is not a PNG, JPEG, GIF or WebP image")
        self.data = data
        self.ending = ending

    @classmethod
    def read(cls, path: str) -> Image:
        try:
            with open(path, "rb") as file:
                return cls(file.read(), path)
        except OSError as error:
            raise UsageError(f"cannot read the image {path}: {error.strerror}") from None

    @classmethod
    def decode(cls, text: object) -> Image:
        import base64

        try:
            return cls(base64.b64decode(str(text)), "an image block")
        except ValueError:
            raise UsageError("an image block holds data that is not base64") from None


class Prompt:
    def __init__(self, text: str, images: list[Image] | None = None, ticket: object = True) -> None:
        self.text = text
        self.images = images or []
        self.ticket = ticket
        named = re.match(r"/([\w:.-]+)(\s|$)", text)
        self.command = named[1] if named else None

    def as_text(self) -> Prompt:
        """For a prompt that only looks like a command."""
        plain = Prompt(self.text, self.images, self.ticket)
        plain.command = None
        return plain

    @property
    def typable(self) -> bool:
        """Whether keys deliver it unchanged: no mode prefix, and nothing that opens a completion or an attachment."""
        text = self.text
        return (
            len(text) <= _LONGEST_TYPED
            and not self.images
            and text[:1].isalnum()
            and text not in _QUIT_WORDS
            and all(" " <= c <= "~" or (c.isalpha() and c < "\u0250") for c in text)
            and not re.search(r"[@\\\[]| $|[/:#]\S*$|\.(png|jpe?g|gif|webp)\b", text, re.IGNORECASE)
        )

    @property
    def altered(self) -> bool:
        """Whether even the safe routes would change it, so that only our hooks module can deliver it exactly."""
        return bool(self.images or self.command) or self.carried(strictly=True) != self.text

    def carried(self, strictly: bool) -> str:
        """The nearest text that the input box takes as text. `strictly` also drops all that it might remove."""
        text = re.sub(_CONTROLS, "", self.text)
        if strictly and not text.isascii():
            text = text.translate({ord(c): None for c in set(text) if c > "~" and not c.isprintable()})
        if text.strip().lower() in _QUIT_WORDS:
            return text.rstrip() + "."
        if _COMMAND_LIKE.match(text) and not self.command:
            return " " + text
        return text if text.strip() or self.images or not strictly else "."


def one_line(text: str) -> str:
    """Text that is safe to paste into a dialog's field."""
    return " ".join(re.sub(_CONTROLS, "", text).split())
