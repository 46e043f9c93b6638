"""The errors that Claude Code records in a reply's place: how print mode words each, and what kind it is."""

import re

from pty_claude._codec import Json

_ESC = "Double press esc to "
# Interactive mode gives advice for its own screen. By pattern, what print mode says in its place.
_PRINTED = {
    r"\ALogin expired · Please run /login": "Failed to authenticate: OAuth session expired and could not be refreshed",
    r"\APlease run /login · (?=API Error)": "Failed to authenticate. ",
    r"Run /model(?= to pick a different model)": "Run --model",
    r" Run /rewind to recover the conversation\.": "",
    r"Run /compact, or go back and remove attachments.*": "Remove older images or compact the conversation.",
    r"Run /compact to remove old images from context, or start a new session": "Start a new session with fewer images",
    _ESC + "go back and try again with a smaller image": "Try resizing the image or using a different approach",
    _ESC + "go back and try again with a different file": "Try converting it to text first (e.g., pdftotext)",
    _ESC + "go back and try again, or use pdftotext to convert to text first": (
        "Try reading the file a different way (e.g., extract text with pdftotext)"
    ),
    _ESC + "edit your message, or re-read the file": "Re-read the file with a different approach",
    _ESC + r"edit your last message, or try a different model with /model\.\n\nYou can learn more": (
        "Try rephrasing the request in a new session or change your model.\n\nLearn more"
    ),
    r"(?<=password protected\. )Please double press esc to edit your message and try again": (
        "Try using a CLI tool to extract or convert the PDF"
    ),
}


def as_printed(text: str) -> str:
    for pattern, printed in _PRINTED.items():
        text = re.sub(pattern, printed, text)
    return text


def kind_of(record: Json, text: str) -> str | None:
    """Claude Code's own name for the error, or `context_full` if it would not even send so long a request."""
    if text.startswith("Prompt is too long"):  # which has no name where there is nothing to compact
        return "prompt_too_long" if record.get("apiErrorStatus") or record.get("errorDetails") else "context_full"
    return record.get("apiError")
