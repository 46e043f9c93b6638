"""The list of sessions and runs as a table. It is laid out by hand: rich's own takes a second for 2,000 rows."""

import os
import signal
import time
from collections import Counter
from collections.abc import Iterator

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.segment import Segment, Segments
from rich.style import Style

from pty_claude._frontends.commands import wording
from pty_claude._sessions.client.catalog import can_name_a_session
from pty_claude._sessions.store.shapes import Status
from pty_claude._system.clock import seconds_of
from pty_claude._system.terminal import printable

Columns = dict[str, list[str]]  # the cells under each title
Line = tuple[str, str]  # its text and its style

_STYLES = {
    "permission": "bold yellow",
    "question": "bold yellow",
    "working": "green",
    "limited": "magenta",
    "failed": "red",
    "crashed": "bold red",
    "closed": "dim",
    "cancelled": "dim",
}
_SHORT_ID = 8
_NUMBERS = ("TIME", "TURNS", "COST", "DENIED", "AGE")
_GAP = "  "
_WIDTH_FOR_NOTES = 120  # on a narrower screen a note gets a line of its own, below its row


def show(statuses: list[Status], is_history: bool) -> None:
    """A history is what --since asks for. It tells what each has come to, and has a total."""
    console = Console()
    console.print(_segments(_lines(statuses, is_history, console.width)), crop=False)


def keep_live(lists: Iterator[list[Status]], is_history: bool) -> None:
    from rich.live import Live

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the cursor is put back
    with Live(auto_refresh=False, transient=True) as live:
        for statuses in lists:
            width, height = live.console.size
            live.update(_segments(_lines(statuses, is_history, width, height - 1)), refresh=True)


def history_for_a_pipe(statuses: list[Status]) -> str:
    """With whole ids, names and paths, and exact costs."""
    columns: Columns = {
        "ID": wording.ids(statuses),
        "STATE": [each["state"] for each in statuses],
        "STARTED": [f"{each['createdAt'][:19]}Z" for each in statuses],
        **_figures(statuses, is_history=True),
        "NAME": [_plain(each["name"] or "-") for each in statuses],
        "FOLDER": [_plain(each["cwd"]) for each in statuses],
        "NOTE": [_plain(wording.note(each)) for each in statuses],
    }
    columns["COST"] = ["-" if (cost := each["totalCostUsd"]) is None else f"${cost:.4f}" for each in statuses]
    return "\n".join([*_rows(columns, _natural_widths(columns)), total(statuses)])


def total(statuses: list[Status]) -> str:
    runs = [each for each in statuses if each["kind"] == "run"]
    sessions = len(statuses) - len(runs)
    counted = [_count(number, noun) for number, noun in ((len(runs), "run"), (sessions, "session")) if number]
    if not counted:
        return "Total: nothing"
    states = Counter(each["state"] for each in statuses)
    wrong = ", ".join(f"{states[state]} {state}" for state in ("failed", "limited", "crashed") if states[state])
    parts = [" and ".join(counted) + (f" ({wrong})" if wrong else "")]
    if lengths := [each["durationMs"] for each in runs if each["durationMs"] is not None]:
        parts.append(wording.length(sum(lengths) / 1000, parts=2))
    parts.append(_count(sum(each["turns"] for each in statuses), "turn"))
    costs = [each["totalCostUsd"] for each in statuses if each["totalCostUsd"] is not None]
    unknown = f" (cost unknown for {len(statuses) - len(costs)})" if len(costs) < len(statuses) else ""
    parts.append(wording.cost(sum(costs)) + unknown if costs else "cost unknown")
    if denials := [each["denials"] for each in runs if each["denials"] is not None]:
        parts.append(_count(sum(denials), "denial"))
    return f"Total: {', '.join(parts)}"


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def _segments(lines: list[Line]) -> Segments:
    return Segments([Segment(text, Style.parse(style) if style else None) for text, style in lines], new_lines=True)


def _lines(statuses: list[Status], is_history: bool, width: int, height: int | None = None) -> list[Line]:
    if not statuses:
        return [("Nothing was active in that time." if is_history else "No sessions.", "")]
    shown = statuses[:height]
    columns, notes = (
        _columns(shown, wording.ids(statuses)[:height], is_history),
        [_plain(wording.note(each)) for each in shown],
    )
    if width >= _WIDTH_FOR_NOTES:
        columns["NOTE"], notes = notes, [""] * len(shown)
    head, *rows = _rows(columns, _widths(columns, width))
    lines, ending = [(head, "bold")], [(total(statuses), "bold")] if is_history else []
    for number, (status, row, note) in enumerate(zip(shown, rows, notes, strict=True), 1):
        style = _STYLES.get(status["state"], "")
        own = [(row, style), (_fit(f"  └ {note}", width).rstrip(), style)] if note else [(row, style)]
        is_last = number == len(statuses)
        if height and len(lines) + len(own) + len(ending) > (height if is_last else height - 1):
            lines.append((f"… and {len(statuses) - number + 1} more", "dim"))
            break
        lines += own
    return lines + ending


def _columns(statuses: list[Status], whole_ids: list[str], is_history: bool) -> Columns:
    ids, now = [each[:_SHORT_ID] for each in whole_ids], time.time()
    names = [each["name"] for each in statuses if each["name"]]
    if len(set(names)) == len(names) and all(map(can_name_a_session, names)):
        columns = {"NAME": [each["name"] or short for each, short in zip(statuses, ids, strict=True)]}
    else:  # runs can share a name, and it can be any text
        columns = {"ID": ids, "NAME": [_plain(each["name"] or "") for each in statuses]}
    if not is_history:
        columns["FIRST PROMPT"] = list(map(_first_prompt, statuses))
    return columns | {
        "STATE": [each["state"] for each in statuses],
        **_figures(statuses, is_history),
        "AGE": [wording.length(now - seconds_of(each["createdAt"])) for each in statuses],
        "FOLDER": list(map(_place, statuses)),
    }


def _figures(statuses: list[Status], is_history: bool) -> Columns:
    usual = {
        "TURNS": [str(each["turns"]) for each in statuses],
        "COST": [wording.cost(each["totalCostUsd"]) for each in statuses],
    }
    if not is_history:
        return usual
    return {
        "TIME": ["-" if (ms := each["durationMs"]) is None else wording.length(ms / 1000, 2) for each in statuses],
        **usual,
        "DENIED": ["-" if each["denials"] is None else str(each["denials"]) for each in statuses],
    }


def _first_prompt(status: Status) -> str:
    words = (status["firstPrompt"] or "").split()
    return _plain(" ".join(["(run)", *words] if status["kind"] == "run" else words))


def _place(status: Status) -> str:
    folder = os.path.basename(status["cwd"]) or status["cwd"]
    within = os.path.basename(status["worktree"] or "") or status["branch"]
    return _plain(f"{folder} ({within})" if within else folder)


def _plain(text: str) -> str:
    return text if text.isprintable() else printable.line(text)


def _natural_widths(columns: Columns) -> dict[str, int]:
    def widest(cells: list[str]) -> int:
        return max(map(len if "".join(cells).isascii() else cell_len, cells))

    return {title: widest([title, *cells]) for title, cells in columns.items()}


def _widths(columns: Columns, screen: int) -> dict[str, int]:
    """Only the texts give way on a narrow screen. With no id beside it a name stays whole, since commands take it."""
    widths = _natural_widths(columns)
    texts = ["FIRST PROMPT", "FOLDER", "NOTE", *(["NAME"] if "ID" in columns else [])]
    giving = sorted((title for title in texts if title in widths), key=widths.__getitem__)
    room = screen - len(_GAP) * (len(widths) - 1) - sum(width for title, width in widths.items() if title not in giving)
    for number, title in enumerate(giving):  # what a short one does not need goes to the longer ones
        widths[title] = max(1, min(widths[title], room // (len(giving) - number)))
        room -= widths[title]
    return widths


def _rows(columns: Columns, widths: dict[str, int]) -> list[str]:
    """The titles' line, and then a line for each row."""
    fitted = (
        [cell.rjust(widths[title]) if title in _NUMBERS else _fit(cell, widths[title]) for cell in (title, *cells)]
        for title, cells in columns.items()
    )
    return [_GAP.join(cells).rstrip() for cells in zip(*fitted, strict=True)]


def _fit(text: str, width: int) -> str:
    if text.isascii():
        return text.ljust(width) if len(text) <= width else text[: width - 1] + "…"
    return set_cell_size(text, width) if cell_len(text) <= width else set_cell_size(text, width - 1) + "…"
