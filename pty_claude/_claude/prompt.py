"""A prompt, and what the input box would do to it."""

from __future__ import annotations

import re

from pty_claude._errors import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from pty_claude._codec import Json

DOCUMENTS = "documents"  # in the run's folder

_QUIT_WORDS = frozenset(("exit", "quit", ":q", ":q!", ":wq", ":wq!"))
_LONGEST_TYPED = 500  # somewhat above this, a burst of keys is taken for a paste
# The smallest context window holds this much of any text. Past it, Claude Code may send an excerpt instead.
SURELY_FITS = 150_000
_CONTROLS = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]"
_COMMAND_LIKE = re.compile(r"/[^/\s]*(\s|$)")  # with a second slash it is taken for a path
_ACTIVE = re.compile(r"(?<![A-Za-z0-9])@|\A[\W_]*/")  # a mention, or a command after whatever the box removes
LONGEST_RESTORED = 600_000  # characters; the hooks module can read an answer of 4 MiB
_OPENING, _OPENING_LETTERS = 2000, 200
_IMAGE_SIGNATURES = {"png": rb"\x89PNG", "jpg": rb"\xff\xd8\xff", "gif": rb"GIF8", "webp": rb"RIFF[\s\S]{4}WEBP"}

# Print mode has Claude Code's own note for this. Unlike it, interactive mode keeps the unfinished block in the history.
GO_ON = (
    "The connection dropped during your reply, and its unfinished last part was not delivered. "
    "Write that part again in full and carry on, with no apology or recap."
)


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
        return cls(_decoded(text, "an image block"), "an image block")


class Document:
    """The input box takes none, so its text goes before the prompt's, and a PDF is left for the model to read."""

    def __init__(self, block: Json, text: str, pdf: bytes = b"") -> None:
        self.labels = "".join(f"<{key}>{block[key]}</{key}>\n" for key in ("title", "context") if block.get(key))
        self.text, self.pdf = text, pdf

    @classmethod
    def decode(cls, block: Json, text: object) -> Document:
        data = _decoded(text, "a document block")
        if b"%PDF-" not in data[:1024]:
            raise UsageError("a document block in base64 must hold a PDF")
        return cls(block, "", data)


def _decoded(text: object, holder: str) -> bytes:
    import base64

    try:
        return base64.b64decode(str(text))
    except ValueError:
        raise UsageError(f"{holder} holds data that is not base64") from None


class Prompt:
    def __init__(
        self,
        text: str,
        images: list[Image] | None = None,
        ticket: object = True,
        verbatim: bool = False,
        refusal: str | None = None,
    ) -> None:
        """A `verbatim` one attaches no file and runs no command. One with a `refusal` is answered by that alone."""
        self.text = text
        self.images = images or []
        self.ticket = ticket
        self.verbatim, self.refusal = verbatim, refusal
        self.documents: list[Document] = []
        self.preface = ""  # what the hooks module puts before the text, once the documents are laid out
        self.asks_model = True  # if not, it only joins the conversation
        self.rank = 0  # a lower one goes first
        self.may_join = False  # a turn that runs
        named = re.match(r"/([\w:.-]+)(\s|$)", text)
        self.command = named[1] if named and not verbatim else None
        self.rewritten: list[str] = []  # what plugins of the user's have made of it

    def with_text(self, text: str) -> Prompt:
        other = Prompt(text, verbatim=self.verbatim)
        vars(other).update(vars(self), text=text, command=other.command, rewritten=[])
        return other

    def as_text(self) -> Prompt:
        """For a prompt that only looks like a command."""
        plain = self.with_text(self.text)
        plain.command = None
        return plain

    @property
    def length(self) -> int:
        return len(self.text) + sum(len(each.labels) + len(each.text) for each in self.documents)

    def lay_out(self, save: Callable[[bytes], str]) -> None:
        """`save` gives the path of a PDF."""
        bodies = (
            each.labels + (f"This PDF is at {save(each.pdf)}. Read it with the Read tool." if each.pdf else each.text)
            for each in self.documents
        )
        self.preface = "".join(f"<document>\n{body}\n</document>\n\n" for body in bodies)

    @property
    def is_disarmed(self) -> bool:
        """Whether it must go through the input box without the signs that act there."""
        return self.verbatim and bool(_ACTIVE.search(self.text))

    def says_the_same(self, text: str) -> bool:
        """Whether the input box could have made that text of it."""
        return _letters(text) == _letters(self.text)

    def starts_like(self, text: str) -> bool:
        return _letters(text[:_OPENING])[:_OPENING_LETTERS] == _letters(self.text[:_OPENING])[:_OPENING_LETTERS]

    def opens(self, text: str) -> bool:
        """Whether that text holds its first words."""
        start = _letters(text[:SURELY_FITS])
        forms = (self.text, self.preface[:_OPENING] or self.text, *self.rewritten)
        return any(_letters(each[:_OPENING])[:_OPENING_LETTERS] in start for each in forms)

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
        if self.verbatim:
            text = _ACTIVE.sub(" ", text)
        if text.strip().lower() in _QUIT_WORDS:
            return text.rstrip() + "."
        if _COMMAND_LIKE.match(text) and not self.command:
            return " " + text
        return text if text.strip() or self.images or not strictly else "."


def _letters(text: str) -> str:
    """What the input box never changes. The four that are left out are invisible."""
    import unicodedata

    unmarked = re.sub(r"\[Image #\d+\]", "", unicodedata.normalize("NFD", text))
    return re.sub(r"[\W_\u115f\u1160\u3164\uffa0]+", "", unmarked)


def one_line(text: str) -> str:
    """Text that is safe to paste into a dialog's field."""
    return " ".join(re.sub(_CONTROLS, "", text).split())
