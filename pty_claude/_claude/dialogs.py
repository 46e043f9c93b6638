"""The dialogs that we know: how each is recognised, what its options mean, and how a run gets past it."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

from pty_claude._claude import startup
from pty_claude._dialog import Dialog, DialogKind, Option, Role, TextField


class Remedy(Enum):
    """A way past a dialog that saves no answer."""

    DENY = auto()
    CONTINUE = auto()
    RESTART = auto()


class _Known(NamedTuple):
    kind: DialogKind
    text: str  # a pattern that is searched for
    offers: tuple[Role, ...] = ()  # one of which it must have
    remedy: Remedy | None = None
    obstacle: str | None = None  # that a restart is to stay clear of


# The first that fits counts. Any other dialog is a QUESTION, which only a person may answer.
_TABLE = (
    # -p uses the key. Either answer is saved.
    _Known(DialogKind.API_KEY, r"custom API key", (), Remedy.RESTART, startup.DIALOG),
    # -p runs. A yes is saved.
    _Known(DialogKind.BYPASS, r"\AWARNING: Claude Code running in Bypass", (), Remedy.RESTART, startup.DIALOG),
    # -p starts the server. Any answer, even Esc, is saved.
    _Known(DialogKind.SERVERS, r"(?i)\A(\d+ )?new MCP servers? found", (), Remedy.RESTART, startup.SERVER_APPROVAL),
    # -p keeps the user's mode. Any answer, even Esc, is saved.
    _Known(DialogKind.AUTO_MODE, r"\AMake auto mode your default", (), Remedy.RESTART, startup.AUTO_MODE_OFFER),
    # -p skips the file and warns.
    _Known(DialogKind.SETTINGS_ERROR, r"\ASettings Error", (Role.CONTINUE,), Remedy.CONTINUE),
    _Known(DialogKind.SETTINGS_WARNING, r"\ASettings Warning", (Role.CONTINUE,), Remedy.CONTINUE),
    # -p leaves the imports out. Any answer, even Esc, is saved.
    _Known(DialogKind.IMPORTS, r"\AAllow external CLAUDE\.md", (), Remedy.RESTART, startup.DIALOG),
    # -p denies the call, and the turn goes on.
    _Known(
        DialogKind.PERMISSION,
        r"(?m)^(Do you want to|Would you like to) .*\?$",
        (Role.ALLOW_ONCE, Role.ALLOW_ALWAYS),
        Remedy.DENY,
    ),
)
# By an option's label. A yes that we do not know counts as a lasting one.
_ROLES = {
    r"Yes(, manually approve edits)?$": Role.ALLOW_ONCE,
    r"Yes": Role.ALLOW_ALWAYS,
    r"No": Role.DENY,
    r"Continue": Role.CONTINUE,
}


def read(text: str, options: Iterable[Option], selected: int = 0) -> Dialog:
    """The dialog with that text and those labels, with its kind and its options' roles."""
    cast = [replace(option, role=_role(option.label)) for option in options]
    roles = {option.role for option in cast}
    fitting = (known for known in _TABLE if not known.offers or roles.intersection(known.offers))
    kind = next((known.kind for known in fitting if re.search(known.text, text)), DialogKind.QUESTION)
    return Dialog(kind, text, tuple(replace(each, field=_field(kind, each.label)) for each in cast), selected)


def _role(label: str) -> Role:
    return next((role for pattern, role in _ROLES.items() if re.match(pattern, label)), Role.OTHER)


def _field(kind: DialogKind, label: str) -> TextField:
    if "Type something" in label:
        return TextField.REQUIRED
    if re.search(r"Type here|[Tt]ell Claude|keep planning", label):
        return TextField.OPTIONAL
    return TextField.AFTER_TAB if kind is DialogKind.PERMISSION and label in ("Yes", "No") else TextField.NONE


def remedy(dialog: Dialog) -> Remedy | None:
    found = next((known.remedy for known in _TABLE if known.kind is dialog.kind), None)
    return None if found is Remedy.DENY and not dialog.option(Role.DENY) else found


def obstacle(dialog: Dialog) -> str | None:
    return next((known.obstacle for known in _TABLE if known.kind is dialog.kind), None)
