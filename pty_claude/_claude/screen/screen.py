"""Recognise what Claude Code's screen shows. Every function takes its rows and the cursor."""

import re
from collections.abc import Sequence

from pty_claude._claude.screen import dialogs
from pty_claude._dialog import Dialog, DialogKind, Option

Rows = Sequence[str]

_POINTER = "❯"
_SHELL = "!"  # in the pointer's place, while Enter would run the text as a command
_NUMBERED = re.compile(r"(\d+)\.\s+(.*)")
_SPINNER = re.compile(r"[·✢✳✶✻✽*●] .+…( \(.*\))?")  # with reduced motion it is a dot, as before a reply
_MODES = {
    "manual mode on": "default",
    "accept edits on": "acceptEdits",
    "plan mode on": "plan",
    "bypass permissions on": "bypassPermissions",
    "auto mode on": "auto",
    "don't ask on": "dontAsk",
}


def is_rule(row: str) -> bool:
    return row.startswith(("──", "▔▔"))


def box(rows: Rows, y: int) -> tuple[int, int] | None:
    """The first row of the input box and the rule under it, if the cursor is inside the box.

    Sent prompts and some menus start with the same pointer. Only the box has a rule on both sides.
    """
    top = y
    while top > 0 and not rows[top][:1].strip():
        top -= 1
    bottom = next((n for n in range(y + 1, len(rows)) if rows[n][:1].strip()), y)
    opened = rows[top].startswith((_POINTER, _SHELL)) and top > 0 and is_rule(rows[top - 1])
    # A long text scrolls inside the box, or in older releases pushes the box's top off the screen.
    scrolled = re.match(r"─+ ↑ \d+ more", rows[top]) or (top == 0 and bottom == y + 1 and not rows[0][:1].strip())
    return (top, bottom) if (opened or scrolled) and bottom > y and is_rule(rows[bottom]) else None


def box_is_empty(rows: Rows, x: int, y: int) -> bool:
    """Whether the input box has no text. It may show a hint, so the cursor's place tells and the row does not."""
    return x <= 2 and box(rows, y) == (y, y + 1)


def box_is_drawn(rows: Rows) -> bool:
    """Whether the last rule is the input box's, wherever the cursor is."""
    last = max((n for n, row in enumerate(rows) if is_rule(row)), default=0)
    return last > 0 and box(rows, last - 1) is not None


def box_rows(rows: Rows, y: int) -> tuple[str, ...]:
    found = box(rows, y)
    return tuple(rows[found[0] : found[1]]) if found else ()


def box_is_bare(rows: Rows, x: int, y: int) -> bool:
    """Whether the box shows not even a hint. Only that is certain: a draft with the cursor at its start looks alike."""
    return box_is_empty(rows, x, y) and len(rows[y]) == 1


def _footer(rows: Rows, y: int) -> str:
    found = box(rows, y)
    return " ".join(rows[found[1] + 1 :]).strip() if found else ""


def in_shell_mode(rows: Rows, y: int) -> bool:
    """Whether Enter would run a command. The sign can scroll away, and the list of shortcuts has the footer's words."""
    footer = _footer(rows, y)
    says_so = re.match(r"(-- \w+ -- )?! for (shell|bash) mode", footer) and "/ for commands" not in footer
    return bool(says_so) or "".join(box_rows(rows, y)).startswith(_SHELL)


def is_inserting(rows: Rows, y: int) -> bool:
    """Whether vim mode is in its insert state."""
    return "-- INSERT --" in _footer(rows, y)


def _is_beside_box(pattern: str, rows: Rows, y: int, above: int) -> bool:
    """Whether the pattern is in a row under the input box, or in one of so many rows `above` it."""
    found = box(rows, y)
    near = [*rows[max(0, found[0] - above) : found[0]], *rows[found[1] :]] if found else []
    return any(re.search(pattern, row) for row in near)


def stash_is_full(rows: Rows, y: int) -> bool:
    return _is_beside_box(r"draft stashed|› [Ss]tashed", rows, y, above=2)


def image_markers(rows: Rows, y: int) -> list[str]:
    return re.findall(r"\[Image #\d+\]", " ".join(" ".join(box_rows(rows, y)).split()))


def permission_mode(rows: Rows, y: int) -> str | None:
    found = box(rows, y)
    if not found or in_shell_mode(rows, y):
        return None
    footer = " ".join(rows[found[1] :])
    unnamed = None if re.search("again to|Pasting|/ for commands", footer) else "default"  # these hide the mode
    return next((mode for words, mode in _MODES.items() if words in footer), unnamed)


def shows_spinner(rows: Rows, y: int) -> bool:
    """Whether the spinner is the last thing above the input box, not counting hints, which are indented."""
    found = box(rows, y)
    above = [row for row in rows[: max(0, found[0] - 1)] if row[:1].strip()] if found else []
    return bool(above and _SPINNER.fullmatch(above[-1]))


def retirement_notice(rows: Rows) -> str | None:
    """The one warning of print mode's that interactive mode only shows."""
    found = (re.fullmatch(r" *(⚠ Claude .* (was|will be) retired on .*)", row) for row in rows if "⚠" in row)
    return next((each[1] for each in found if each), None)


def substitution_notice(rows: Rows) -> str | None:
    return next((row.strip() for row in rows if re.match(r" *\w+: .* not available — using ", row)), None)


def wants_second_enter(rows: Rows, y: int) -> bool:
    return _is_beside_box(r"Removed \d+ invisible character", rows, y, above=3)


def will_resume_by_itself(rows: Rows, y: int) -> bool:
    """Whether Claude Code waits for a usage limit's reset, to take the failed work up again."""
    return _is_beside_box(r"(?i)continuing .* · esc to cancel", rows, y, above=0)


def dialog(rows: Rows, y: int) -> Dialog | None:
    """What takes the keys. While the input box has the cursor, a menu that is drawn above it does not."""
    return None if box(rows, y) else _menu(rows, y) or _notice(rows)


def _text_above(rows: Rows, end: int) -> str:
    top = next((n + 1 for n in range(end - 1, -1, -1) if is_rule(rows[n])), 0)
    return "\n".join(row.strip() for row in rows[top:end] if row.strip(" ╌"))


def end_of(rows: Rows) -> int:
    """How many rows there are before the rule with a session's name, which stays under a dialog or a panel."""
    last = max((n for n, row in enumerate(rows) if row), default=0)
    return last if rows and re.fullmatch(r"──+ .+ ─+", rows[last]) else len(rows)


def last_section(rows: Rows) -> str:
    """What stands under the last rule."""
    return _text_above(rows, end_of(rows))


def _notice(rows: Rows) -> Dialog | None:
    """A dialog that is no menu. It counts only if we know it, and it is painted down to its last line."""
    text = last_section(rows)
    found = dialogs.read(text, ()) if re.search(r"(?i)\besc to \w+\Z|Enter to continue\Z", text) else None
    return found if found and found.kind is not DialogKind.QUESTION else None


def _menu(rows: Rows, y: int) -> Dialog | None:
    pointed = [n for n, row in enumerate(rows) if row.lstrip().startswith(_POINTER)]
    if not pointed:
        return None
    if y not in pointed:  # the cursor is in a wrapped text field, or nowhere
        y = pointed[-1]
        if not any("to cancel" in row for row in rows[y:]) or box(rows, y):
            return None
    column = rows[y].index(_POINTER)
    bare = [row[:column] + " " + row[column + 1 :] if n == y else row for n, row in enumerate(rows)]
    options = _numbered(bare, y, column) or _listed(bare, y, column)
    if len(options) < 2 or y not in options:
        return None
    return dialogs.read(_text_above(rows, min(options)), options.values(), list(options).index(y))


def _indent(row: str) -> int:
    return len(row) - len(row.lstrip())


def _numbered(rows: Rows, y: int, column: int) -> dict[int, Option]:
    """Options by row. Numbers must count up from 1, so that a list in the dialog's text is not taken for them."""

    def entry(n: int) -> re.Match[str] | None:
        return _NUMBERED.fullmatch(rows[n].strip()) if _indent(rows[n]) == column + 2 else None

    if not (entry(y) or rows[y].strip() in ("Next", "Submit")):
        return {}
    start = next((n for n in range(y, -1, -1) if (found := entry(n)) and found[1] == "1"), len(rows))
    options: dict[int, Option] = {}
    buttons: dict[int, str] = {}  # a question with tick boxes has an unnumbered row that moves on
    for n in range(start, len(rows)):
        found, text = entry(n), rows[n].strip()
        if found and int(found[1]) == len(options) + 1:
            options[n] = Option(int(found[1]), found[2].removesuffix(" ✔"))  # a chosen option gains it
        elif text in ("Next", "Submit") and options[start].label.startswith("["):
            buttons[n] = text
        elif text and not is_rule(text) and rows[n - 1].strip() and _indent(rows[n]) > column:
            last = options[max(options)]
            options[max(options)] = Option(last.number, last.label, f"{last.description} {text}".strip())
    options.update({n: Option(len(options) + 1, label) for n, label in buttons.items()})
    return dict(sorted(options.items()))


def _listed(rows: Rows, y: int, column: int) -> dict[int, Option]:
    first = last = y
    while first > 0 and _indent(rows[first - 1]) >= column + 2:
        first -= 1
    while last + 1 < len(rows) and _indent(rows[last + 1]) >= column + 2:
        last += 1
    # A sent prompt has its pointer in column 0 and its further lines indented, just like a menu.
    return {n: Option(n - first + 1, rows[n].strip()) for n in range(first, last + 1)} if column else {}


def still_parts(text: str) -> str:
    """A screen less its digits and symbols, so that a spinner or a clock does not make it look new."""
    return re.sub(r"[^A-Za-z]", "", text)


def plain(output: str) -> str:
    return re.sub(r"\x1b\[[0-?]*[ -/]*[@-~]|\r", "", output).strip()
