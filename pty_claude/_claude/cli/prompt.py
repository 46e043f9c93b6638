"""A prompt, and what the input box would do to it."""

from __future__ import annotations

import re
from collections.abc import Callable

from pty_claude._codec import Json
from pty_claude._errors import UsageError
from pty_claude._system.files.bounded import check_size, read_file

DOCUMENTS = "documents"  # in the run's folder

LARGEST_IMAGE = 32 << 20  # bytes. In base64 it still fits a line of live input
# Print mode tells the model so too, and adds the cause, which the input box keeps to itself.
UNUSABLE_IMAGE = "[Image could not be processed: the file may be damaged, or use an encoding Claude Code cannot read.]"
# What print mode sends to the model for an empty message, and what it answers to one of whitespace.
NO_CONTENT = "(no content)"
BLANK = "Blank prompt — the message was only whitespace, so nothing was sent to the model."

_QUIT_WORDS = frozenset(("exit", "quit", ":q", ":q!", ":wq", ":wq!"))
_LONGEST_TYPED = 500  # somewhat above this, a burst of keys is taken for a paste
# The smallest context window holds this much of any text. Past it, Claude Code may send an excerpt instead.
SURELY_FITS = 150_000
_CONTROLS = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]"
# What the input box removes beside control characters: Unicode's default ignorables, and a few more.
_INVISIBLE = (
    "[\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u2028-\u202e\u2060-\u206f\u3164\ufe00-\ufe0f"
    "\ufeff\uffa0\ufff0-\ufffb\U00016fe4\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)
_EMOJI = "\u2600-\u27bf\U0001f300-\U0001faff"
# It keeps those that shape an emoji, a keycap or an Arabic word.
_SHAPING = (
    f"(?<=[{_EMOJI}])\ufe0f|(?<=[#*0-9])\ufe0f(?=\u20e3)|(?<=[{_EMOJI}\ufe0f])\u200d(?=[{_EMOJI}])"
    "|(?<=[\u0620-\u06d3])\u200c(?=[\u0620-\u06d3])"
)
_KEYWORD = r"(?i)\b(ultra)(code)\b"  # typed by a person, it starts a workflow of many agents
_COMMAND_LIKE = re.compile(r"/[^/\s]*(\s|$)")  # with a second slash it is taken for a path
_ACTIVE = re.compile(r"(?<![A-Za-z0-9])@|\A[\W_]*/")  # a mention, or a command after whatever the box removes
LONGEST_RESTORED = 600_000  # characters; the hooks module can read an answer of 4 MiB
_OPENING, _OPENING_LETTERS = 2000, 200
_FINGERPRINTED = 300  # the input history keeps at least this much of a prompt in its own line
_IMAGE_SIGNATURES = {"png": rb"\x89PNG", "jpg": rb"\xff\xd8\xff", "gif": rb"GIF8", "webp": rb"RIFF[\s\S]{4}WEBP"}

# Print mode has Claude Code's own note for this. Unlike it, interactive mode keeps the unfinished block in the history.
GO_ON = (
    "The connection dropped during your reply, and its unfinished last part was not delivered. "
    "Write that part again in full and carry on, with no apology or recap."
)
# A transcript is read as one turn across these, so their words must stay as they are.
GO_ON_AFTER_LIMIT = (
    "A usage limit held up your work, and it has now been reset. Carry on with the request from where you were, "
    "and do again whatever the limit made fail, with no apology or recap."
)
GO_ON_AFTER_DENIAL = "Permission for that call was not granted, but you are not asked to stop. Go on without it."
GOING_ON = (GO_ON, GO_ON_AFTER_LIMIT, GO_ON_AFTER_DENIAL)


class Image:
    """An image to attach to a prompt, checked for its size and format."""

    def __init__(self, data: bytes, name: str) -> None:
        check_size(len(data), LARGEST_IMAGE, name)
        # The input box knows an image by the ending of its file name.
        ending = next((ending for ending, mark in _IMAGE_SIGNATURES.items() if re.match(mark, data)), None)
        if ending is None:
            raise UsageError(f"{name} is not a PNG, JPEG, GIF or WebP image")
        self.data, self.ending = data, ending

    @classmethod
    def read(cls, path: str) -> Image:
        try:
            return cls(read_file(path, LARGEST_IMAGE, f"the image {path}"), path)
        except OSError as error:
            raise UsageError(f"cannot read the image {path}: {error.strerror}") from None

    @classmethod
    def decode(cls, text: object) -> Image:
        # Base64 in lines of any usual length holds at least this much.
        check_size(len(str(text)) // 2, LARGEST_IMAGE, "an image block")
        return cls(_decoded(text, "an image block"), "an image block")


class Document:
    """A document block. The input box takes none, so its text goes before the prompt, and a PDF into a file."""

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
    """A message for Claude Code: how it can get through the input box, and how to know it again afterwards."""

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
        self.names: list[str] = []  # the caller's ids for the messages that it was made of
        self.verbatim, self.refusal = verbatim, refusal
        self.documents: list[Document] = []
        self.preface = ""  # what the hooks module puts before the text, once the documents are laid out
        self.asks_model = True  # if not, it only joins the conversation
        self.rank = 0  # a lower one goes first
        self.may_join = False  # a turn that runs
        named = re.match(r"/([\w:.-]+)(\s|$)", text)
        self.command = named[1] if named and not verbatim else None
        self.rewritten: list[str] = []  # what plugins of the user's have made of it
        self.title: str | None = None  # the session's new name, which the hooks module sets as the prompt enters
        self.hides_keyword = False  # from the input box. The hooks module puts it back

    def with_text(self, text: str) -> Prompt:
        other = Prompt(text, verbatim=self.verbatim)
        vars(other).update(vars(self), text=text, command=other.command, rewritten=[])
        return other

    def as_text(self) -> Prompt:
        """A copy that is no command, for a prompt that only looks like one."""
        plain = self.with_text(self.text)
        plain.command = None
        return plain

    @property
    def is_blank(self) -> bool:
        return not (self.text.strip() or self.images or self.documents)

    @property
    def arguments(self) -> str:
        """What follows the name of its command."""
        return self.text.removeprefix(f"/{self.command}").strip()

    @property
    def length(self) -> int:
        return len(self.text) + sum(len(each.labels) + len(each.text) for each in self.documents)

    def lay_out(self, save: Callable[[bytes], str]) -> None:
        """Make the preface from the documents. `save` writes a PDF and returns its path."""
        bodies = (
            each.labels + (f"This PDF is at {save(each.pdf)}. Read it with the Read tool." if each.pdf else each.text)
            for each in self.documents
        )
        self.preface = "".join(f"<document>\n{body}\n</document>\n\n" for body in bodies)

    @property
    def is_disarmed(self) -> bool:
        """Whether it must go through the input box without the signs that act there."""
        return self.verbatim and bool(_ACTIVE.search(self.text))

    @property
    def has_keyword(self) -> bool:
        return not self.command and bool(re.search(_KEYWORD, self.text))

    @property
    def _forms(self) -> set[str]:
        """Its first words, as they were given and as they go through the input box."""
        return {self.text[:_OPENING], _escaped(self.text[:_OPENING])[:_OPENING]}

    @property
    def fingerprints(self) -> set[str]:
        return {fingerprint(each) for each in (*self._forms, self.preface + self.text[:_OPENING], self.carried())}

    def says_the_same(self, text: str) -> bool:
        """Whether the input box could have made that text of it. Of a very long one, we hear only the start."""
        heard = _letters(text)
        if len(text) > LONGEST_RESTORED // 2 and _letters(self.carried()).startswith(heard):
            return True
        return heard in (_letters(self.text), _letters(self.carried()))

    def starts_like(self, text: str) -> bool:
        return _opening(text) in map(_opening, self._forms)

    def opens(self, text: str) -> bool:
        """Whether that text holds its first words."""
        start = _letters(text[:SURELY_FITS])
        return any(_opening(each) in start for each in (*self._forms, self.preface or self.text, *self.rewritten))

    @property
    def typable(self) -> bool:
        """Whether keys deliver it unchanged: no mode prefix, and nothing that opens a completion or an attachment."""
        text = self.text
        return (
            len(text) <= _LONGEST_TYPED
            and not (self.images or self.hides_keyword)
            and text[:1].isalnum()
            and text not in _QUIT_WORDS
            and all(" " <= c <= "~" or (c.isalpha() and c < "\u0250") for c in text)
            and not re.search(r"[@\\\[]| $|[/:#]\S*$|\.(png|jpe?g|gif|webp)\b", text, re.IGNORECASE)
        )

    def carried(self) -> str:
        """The nearest text that the input box takes as text, and leaves whole."""
        text = _escaped(self.text)
        if self.verbatim:
            text = _ACTIVE.sub(" ", text)
        if self.hides_keyword:
            text = re.sub(_KEYWORD, r"\1 \2", text)
        if text.strip().lower() in _QUIT_WORDS:
            return text.rstrip() + "."
        if _COMMAND_LIKE.match(text) and not self.command:
            return " " + text
        return text if text.strip() or self.images else "."


def _escaped(text: str) -> str:
    """The text with JavaScript's escape for each character that the input box would drop."""

    def escape(found: re.Match[str]) -> str:
        code = ord(found[0])
        return found[0] if found.lastgroup else f"\\u{code:04x}" if code <= 0xFFFF else f"\\u{{{code:x}}}"

    return re.sub(_CONTROLS if text.isascii() else f"(?P<kept>{_SHAPING})|{_CONTROLS}|{_INVISIBLE}", escape, text)


def _opening(text: str) -> str:
    return _letters(text[:_OPENING])[:_OPENING_LETTERS]


def fingerprint(text: str) -> str:
    """A checksum by which a prompt is known again, with none of its words kept."""
    import zlib

    return f"{zlib.crc32(_letters(text.strip()[:_FINGERPRINTED])[:20].encode(errors='replace')):08x}"


def _letters(text: str) -> str:
    """The letters and digits, which the input box never changes, less four letters that are invisible."""
    import unicodedata

    unmarked = re.sub(r"\[Image #\d+\]", "", unicodedata.normalize("NFD", text))
    return re.sub(r"[\W_\u115f\u1160\u3164\uffa0]+", "", unmarked)


def one_line(text: str) -> str:
    """Text that is safe to paste into a dialog's field."""
    return " ".join(re.sub(_CONTROLS, "", text).split())
