"""A dialog on Claude Code's screen, as a permission request: the protocol's one stable way to ask the user."""

from typing import Any, Literal

from acp import schema

from pty_claude._claude.screen.dialogs import read
from pty_claude._dialog import Option, Role, TextField
from pty_claude._frontends.acp import tools
from pty_claude._sessions.client import actions
from pty_claude._sessions.client.connection import Progress
from pty_claude._sessions.store.registry import Entry
from pty_claude._sessions.store.shapes import PendingInput, Reply

Kind = Literal["allow_once", "allow_always", "reject_once"]

_KINDS: dict[Role, Kind] = {Role.ALLOW_ONCE: "allow_once", Role.ALLOW_ALWAYS: "allow_always"}
_STOP = schema.PermissionOption(option_id="stop", name="None of these; stop", kind="reject_once")


def _kind(dialog: PendingInput, option: Option) -> Kind:
    """An editor may choose `allow_once` for the user, so only an answer that saves nothing is offered as one."""
    if dialog["pendingInput"] == "question":
        return "allow_once" if dialog["toolCall"] else "allow_always"  # without a call it may be a start-up consent
    return _KINDS.get(option.role, "reject_once")


def choices(dialog: PendingInput) -> dict[str, Option]:
    """The options by id. A permission request cannot take text, so an option that needs some is left out."""
    options = read(dialog["question"] or "", (Option(**each) for each in dialog["options"])).options
    return {str(option.number): option for option in options if option.field is not TextField.REQUIRED}


def options(dialog: PendingInput) -> list[schema.PermissionOption]:
    offered = []
    for key, option in choices(dialog).items():
        kind = _kind(dialog, option)
        # A permission's description is the rest of a wrapped label, or under a refusal a hint about keys.
        more = option.description if kind != "reject_once" else ""
        name = (": " if dialog["pendingInput"] == "question" else " ").join(filter(None, (option.label, more)))
        offered.append(schema.PermissionOption(option_id=key, name=name, kind=kind))
    return offered if any(each.kind == "reject_once" for each in offered) else [*offered, _STOP]


def subject(dialog: PendingInput, cwd: str) -> schema.ToolCallUpdate:
    call, question = dialog["toolCall"], dialog["question"] or ""
    fields: dict[str, Any] = {"title": question.rpartition("\n")[2], "content": [tools.text_content(question)]}
    if call and dialog["pendingInput"] == "permission":
        fields.update(tools.described(call, cwd, before_it_runs=True))
    call_id = call["id"] if call else None
    return schema.ToolCallUpdate(tool_call_id=call_id or f"dialog-{dialog['requestId']}", **fields)


def answer(entry: Entry, dialog: PendingInput, option: Option, *, progress: Progress) -> Reply | None:
    """Choose the option, and block until the next dialog or the turn's end."""
    refuses = _kind(dialog, option) == "reject_once"
    if refuses and option.role is Role.DENY:
        return actions.decide(entry, dialog, False, progress=progress)
    # A plan has no plain no, only a field for what to change.
    words = "The user did not approve this. Ask what to change." if refuses else ""
    return actions.select(entry, option.number, words, dialog["requestId"], progress=progress)
