"""A menu on Claude Code's screen, and what its options mean."""

import dataclasses
from enum import Enum, auto


class DialogKind(Enum):
    """Which of the dialogs that we know a dialog is."""

    PERMISSION = auto()
    SETTINGS_ERROR = auto()
    SETTINGS_WARNING = auto()
    IMPORTS = auto()
    API_KEY = auto()
    BYPASS = auto()
    SERVERS = auto()
    AUTO_MODE = auto()
    COMING_TERMS = auto()
    CONSENT = auto()  # that only the user can give
    SET_UP = auto()
    USAGE_LIMIT = auto()
    CREDITS = auto()  # a model that the plan does not cover
    SPENDING = auto()  # any other with an option that spends money
    OFFER = auto()  # or a notice
    RESUME = auto()
    SERVER_FORM = auto()
    UNCHECKED = auto()  # auto mode cannot judge a call
    QUESTION = auto()  # the model's, or any that we do not know


class Role(Enum):
    """What choosing an option does."""

    ALLOW_ONCE = auto()
    ALLOW_ALWAYS = auto()
    DENY = auto()
    CONTINUE = auto()
    OTHER = auto()


class TextField(Enum):
    """Whether an option takes text."""

    NONE = auto()
    OPTIONAL = auto()
    AFTER_TAB = auto()  # optional, and Tab opens it
    REQUIRED = auto()


@dataclasses.dataclass(frozen=True)
class Option:
    """One choice in a dialog."""

    number: int
    label: str
    description: str = ""
    role: Role = Role.OTHER
    field: TextField = TextField.NONE

    @property
    def is_tick_box(self) -> bool:
        return self.label[:3] in ("[ ]", "[✔]")


@dataclasses.dataclass(frozen=True)
class Dialog:
    """A menu, notice or form that has the keyboard."""

    kind: DialogKind
    text: str
    options: tuple[Option, ...]  # in the screen's order. A notice or a form has none
    selected: int = dataclasses.field(default=0, compare=False)  # an index into `options`

    def option(self, role: Role) -> Option | None:
        """The first option that has this role."""
        return next((option for option in self.options if option.role is role), None)
