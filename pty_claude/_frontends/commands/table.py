"""The list of sessions, for a terminal."""

import os
import signal
import time
from collections.abc import Iterator

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.live import Live
from rich.segment import Segment, Segments
from rich.style import Style

from pty_claude._frontends.commands import wording
from pty_claude._sessions.store.shapes import Status
from pty_claude._system.clock import seconds_of
from pty_claude._system.terminal import printable

_STYLES = {"permission": "bold yellow", "question": "bold yellow", "working": "green", "closed": "dim"}
_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_SHORT_ID = 8
# Only the two texts give way on a narrow screen. The name must stay whole, since commands take it.
_SHARES = {"FIRST PROMPT": 3, "FOLDER": 2}
_NUMBERS = ("TURNS", "COST", "AGE")
_GAP = "  "


def show(statuses: list[Status]) -> None:
    Console().print(_table(statuses))


def keep_live(lists: Iterator[list[Status]]) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the cursor is put back
    with Live(auto_refresh=False, transient=True) as live:
        for statuses in lists:
            live.update(_table(statuses[: live.console.height]), refresh=True)


def _table(statuses: list[Status]) -> Segments:
    """Lay the table out by hand, since rich's own table takes a second for 2,000 rows."""
    if not statuses:
        return Segments([Segment("No sessions.\n")])
    rows = [{title: printable.line(cell) for title, cell in _row(status).items()} for status in statuses]
    widths = {title: max(len(title), *(cell_len(row[title]) for row in rows)) for title in rows[0]}
    room = Console().width - sum(width for title, width in widths.items() if title not in _SHARES)
    room -= len(_GAP) * (len(widths) - 1)
    widths |= {title: max(1, room * share // sum(_SHARES.values())) for title, share in _SHARES.items()}
    styles = ["bold", *(_STYLES.get(wording.state(status), "none") for status in statuses)]
    lines = (_line(row, widths) for row in ({title: title for title in widths}, *rows))
    return Segments(map(Segment, lines, map(Style.parse, styles)), new_lines=True)


def _line(row: dict[str, str], widths: dict[str, int]) -> str:
    cells = []
    for title, width in widths.items():
        cell = row[title] if cell_len(row[title]) <= width else set_cell_size(row[title], width - 1) + "…"
        cells.append(cell.rjust(width) if title in _NUMBERS else set_cell_size(cell, width))
    return _GAP.join(cells).rstrip()


def _row(status: Status) -> dict[str, str]:
    cost, age = status["totalCostUsd"], time.time() - seconds_of(status["createdAt"])
    return {
        "NAME": status["name"] or status["sessionId"][:_SHORT_ID],
        "FIRST PROMPT": " ".join((status["firstPrompt"] or "").split()),
        "STATE": wording.state(status),
        "TURNS": str(status["turns"]),
        "COST": "-" if cost is None else "<$0.01" if 0 < cost < 0.01 else f"${cost:.2f}",
        "AGE": next((f"{age // size:.0f}{unit}" for unit, size in _UNITS.items() if age >= size), "0s"),
        "FOLDER": os.path.basename(status["cwd"]) or status["cwd"],
    }
