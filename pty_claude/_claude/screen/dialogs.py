"""The dialogs that we know: how each is recognised, what its options mean, and how a run gets past it."""

import re
from collections.abc import Iterable
from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

from pty_claude._claude.launch import startup
from pty_claude._dialog import Dialog, DialogKind, Option, Role, TextField


class Remedy(Enum):
    """What is done about a dialog. None of these saves an answer."""

    DENY = auto()
    # At the start.
    CONTINUE = auto()
    RESTART = auto()
    REFUSE = auto()
    # At any time. No caller is ever offered these dialogs.
    DISMISS = auto()
    ACKNOWLEDGE = auto()
    GIVE_UP = auto()
    TOUCH_NOTHING = auto()

    @property
    def is_for_the_start(self) -> bool:
        return self in (Remedy.CONTINUE, Remedy.RESTART, Remedy.REFUSE)


class _Known(NamedTuple):
    """One row of the table of dialogs."""

    kind: DialogKind
    text: str  # a pattern that is searched for
    remedy: Remedy
    option: str | None = None  # a pattern that one of its labels must start with
    obstacle: str | None = None  # that a restart is to stay clear of
    warning: str | None = None  # where print mode says something in its place


_TERMS = r"\AUpdates to Consumer Terms"
_SPENDING = (
    r"Stop and wait|Upgrade |Add funds|Request more|(Switch to|Buy|Continue with|Turn on) .*(credits|extra usage)"
)
_SET_UPS = r"\A(Newer \S+ model available|Claude in Chrome|We recommend \w+ effort)"
_CANNOT_CHECK = r"(?s)\AAuto mode can't check actions.*\n[Ee]nter to stay in auto mode"
# Their No offers to "tell Claude what to do differently", by which it means in the next prompt.
_WITHOUT_FIELD = r"(Fetch|Network request outside of sandbox)\b"
_NEW_TERMS = "Anthropic's terms are changing. Run `claude` to review them."
_UNCHECKED = "Auto mode's safety check does not get through your gateway, so calls that need it are not approved."

# The first that fits counts. Any other dialog is a QUESTION, which only a person may answer.
_TABLE = (
    # -p uses the key. Either answer is saved.
    _Known(DialogKind.API_KEY, r"\A.*custom API key", Remedy.RESTART, obstacle=startup.DIALOG),
    # -p runs. A yes is saved.
    _Known(DialogKind.BYPASS, r"\AWARNING: Claude Code running in Bypass", Remedy.RESTART, obstacle=startup.DIALOG),
    # -p starts the server. Any answer, even Esc, is saved.
    _Known(DialogKind.SERVERS, r"(?i)\A(\d+ )?new MCP servers? f", Remedy.RESTART, obstacle=startup.SERVER_APPROVAL),
    # -p keeps the user's mode. Any answer, even Esc, is saved.
    _Known(DialogKind.AUTO_MODE, r"\AMake auto mode your default", Remedy.RESTART, obstacle=startup.AUTO_MODE_OFFER),
    # -p skips the file and warns.
    _Known(DialogKind.SETTINGS_ERROR, r"\ASettings Error", Remedy.CONTINUE, "Continue"),
    _Known(DialogKind.SETTINGS_WARNING, r"\ASettings Warning", Remedy.CONTINUE, "Continue"),
    # -p leaves the imports out. Any answer, even Esc, is saved.
    _Known(DialogKind.IMPORTS, r"\AAllow external CLAUDE\.md", Remedy.RESTART, obstacle=startup.DIALOG),
    # -p runs with a notice while the terms can be put off, and fails after that.
    _Known(DialogKind.COMING_TERMS, _TERMS, Remedy.RESTART, "Not now", startup.DIALOG, _NEW_TERMS),
    _Known(DialogKind.CONSENT, rf"{_TERMS}|\AManaged settings require approval", Remedy.REFUSE),
    # -p runs. Each edits the user's settings, or is saved as seen.
    _Known(DialogKind.SET_UP, _SET_UPS, Remedy.RESTART, obstacle=startup.DIALOG),
    # One option spends money, and Esc goes on with another model than the caller's.
    _Known(DialogKind.CREDITS, r"\A[^☐☒←\n]* (requires|uses|with) usage credits", Remedy.GIVE_UP),
    # -p ends the turn with the limit's error. Some options spend money, and one resumes the work after the reset.
    _Known(DialogKind.USAGE_LIMIT, r"\AWhat do you want to do\?", Remedy.DISMISS, _SPENDING),
    # We do not know what Esc does in these. The model's questions start with a box.
    _Known(DialogKind.SPENDING, r"\A[^☐☒←]", Remedy.TOUCH_NOTHING, _SPENDING),
    # -p has none of these.
    _Known(
        DialogKind.OFFER,
        r"(?i)\A((LSP )?plugin recommendation|You've spent |Try the new fullscreen|(Turn on|Keep) remote control"
        r"|Welcome to Claude Code for |Teach auto mode about|Claude wants to use your browser)",
        Remedy.DISMISS,
    ),
    # -p resumes the whole session.
    _Known(DialogKind.RESUME, r"Resuming the full session", Remedy.DISMISS, "Resume from summary"),
    # -p answers `cancel`, as Esc does. The user's Elicitation hooks have had their say by then.
    _Known(DialogKind.SERVER_FORM, r"\AMCP server “.*” (requests your input|wants to open)", Remedy.DISMISS),
    # -p denies what needs the check, and fails in the end. Enter leads to a permission request for each such call.
    _Known(DialogKind.UNCHECKED, _CANNOT_CHECK, Remedy.ACKNOWLEDGE, warning=_UNCHECKED),
    # -p denies the call, and the turn goes on.
    _Known(DialogKind.PERMISSION, r"(?m)^(Do you want to .*|.*Would you like to proceed)\?$", Remedy.DENY, "Yes"),
)
_BY_KIND = {known.kind: known for known in _TABLE}
# By an option's label. A yes that we do not know counts as a lasting one.
_ROLES = {
    r"Yes(, manually approve edits|, and switch to default \(ask each time\) for this session)?$": Role.ALLOW_ONCE,
    r"Yes": Role.ALLOW_ALWAYS,
    r"No": Role.DENY,
    r"Continue": Role.CONTINUE,
}


def read(text: str, options: Iterable[Option], selected: int = 0) -> Dialog:
    """The dialog with that text and those labels, with its kind and its options' roles."""
    cast = [replace(option, role=_role(option.label)) for option in options]
    fitting = (
        known for known in _TABLE if not known.option or any(re.match(known.option, each.label) for each in cast)
    )
    kind = next((known.kind for known in fitting if re.search(known.text, text)), DialogKind.QUESTION)
    return Dialog(kind, text, tuple(replace(each, field=_field(kind, text, each.label)) for each in cast), selected)


def as_no_request(dialog: Dialog) -> Dialog:
    """The dialog as a plain question, for when Claude Code says that it asks for no permission."""
    return replace(dialog, kind=DialogKind.QUESTION) if dialog.kind is DialogKind.PERMISSION else dialog


def _role(label: str) -> Role:
    return next((role for pattern, role in _ROLES.items() if re.match(pattern, label)), Role.OTHER)


def _field(kind: DialogKind, text: str, label: str) -> TextField:
    if kind is DialogKind.PERMISSION and re.match(_WITHOUT_FIELD, text):
        return TextField.NONE
    if "Type something" in label:
        return TextField.REQUIRED
    if re.search(r"Type here|[Tt]ell Claude|keep planning", label):
        return TextField.OPTIONAL
    return TextField.AFTER_TAB if kind is DialogKind.PERMISSION and label in ("Yes", "No") else TextField.NONE


def way_to_decline(dialog: Dialog) -> Option | None:
    """For a plan or a question of the model's, which have no plain no: the option after which the turn goes on.

    Esc would end the turn. Where a release cannot decline questions, each gets words in place of an answer.
    """
    if dialog.kind is DialogKind.PERMISSION:
        return next((each for each in dialog.options if each.field is TextField.OPTIONAL), None)
    ways = ("Chat about this$", ".*Type something", "(Next|Submit|Submit answers)$")
    return next((each for way in ways for each in dialog.options if re.match(way, each.label)), None)


def remedy(dialog: Dialog) -> Remedy | None:
    known = _BY_KIND.get(dialog.kind)
    return known.remedy if known and (known.remedy is not Remedy.DENY or dialog.option(Role.DENY)) else None


def obstacle(dialog: Dialog) -> str | None:
    return _BY_KIND[dialog.kind].obstacle


def warning(dialog: Dialog) -> str | None:
    return _BY_KIND[dialog.kind].warning
