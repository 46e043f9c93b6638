"""Keep a late or repeated answer from reaching a dialog that it was not meant for."""

from __future__ import annotations

from pty_claude._dialog import Dialog, DialogKind, Option
from pty_claude._errors import ConflictError, UsageError
from pty_claude._events import DialogChanged
from pty_claude._sessions.store import replies
from pty_claude._sessions.store.registry import NOTHING_PENDING

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pty_claude._sessions.store.protocol import SelectRequest
    from pty_claude._sessions.store.shapes import PendingInput


class Questions:
    """The dialog that is pending, and a count of those before it."""

    def __init__(self) -> None:
        self.pending: PendingInput = NOTHING_PENDING
        self.answered = 0  # how many dialogs have gone, whoever answered them
        self.answered_at_last_prompt = 0

    def note_prompt(self) -> None:
        self.answered_at_last_prompt = self.answered

    def update(self, event: DialogChanged, request_id: str) -> None:
        if self.pending["options"]:
            self.answered += 1
        dialog, request = event.dialog, event.request
        if not dialog:
            self.pending = NOTHING_PENDING
            return
        permission = dialog.kind is DialogKind.PERMISSION or (request and not request.is_question)
        options = sorted(dialog.options, key=lambda option: option.number)
        self.pending = {
            "pendingInput": "permission" if permission else "question",
            "question": dialog.text,
            "options": [{"number": one.number, "label": one.label, "description": one.description} for one in options],
            "toolCall": {"id": request.call_id, "name": request.tool, "input": request.input} if request else None,
            "requestId": request_id,
        }

    def option_for(self, answer: SelectRequest, dialog: Dialog, answered_before: int) -> Option:
        """The option that the answer selects. `answered_before` is what `answered` was at this turn's prompt."""
        pending_id, meant = self.pending["requestId"], answer["requestId"]
        shown = f"Request {pending_id} is pending:\n{replies.dialog_text(self.pending)}"
        if meant not in (None, pending_id):
            raise ConflictError(f"request {meant} has been answered or withdrawn. {shown}")
        if meant is None and self.answered > answered_before:  # it may be an earlier answer, repeated or late
            rule = "another request has been answered since the prompt, so this answer must name its request"
            raise ConflictError(f"{rule}, as in --request {pending_id}. {shown}")
        if not (option := next((each for each in dialog.options if each.number == answer["number"]), None)):
            offered = ", ".join(f"{each.number}. {each.label}" for each in dialog.options)
            raise UsageError(f"no such option among {offered}")
        return option
