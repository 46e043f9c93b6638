"""The list of sessions, for a terminal."""

from __future__ import annotations

import os
import signal
import time
from collections.abc import Iterator

from rich.console import Console
from rich.live import Live
from rich.table import Column, Table
from rich.text import Text

from pty_claude._codec import Json
from pty_claude._frontends.commands import wording
from pty_claude._system import printable
from pty_claude._system.clock import seconds_of

_STYLES = {"permission": "bold yellow", "question": "bold yellow", "working": "green", "closed": "dim"}
_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_SHORT_ID = 8


def show(statuses: list[Json]) -> None:
    Console().print(_table(statuses))


def keep_live(lists: Iterator[list[Json]]) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the cursor is put back
    with Live(auto_refresh=False, transient=True) as live:
        for statuses in lists:
            live.update(_table(statuses[: live.console.height]), refresh=True)


def _table(statuses: list[Json]) -> Table | Text:
    if not statuses:
        return Text("No sessions.")
    rows = [_row(status) for status in statuses]
    # Only the two texts give way on a narrow screen. The name must stay whole, since commands take it.
    texts = {"FIRST PROMPT": 3, "FOLDER": 2}
    columns = (
        Column(
            title,
            ratio=texts.get(title),
            no_wrap=True,
            justify="right" if title in ("TURNS", "COST", "AGE") else "left",
        )
        for title in rows[0]
    )
    table = Table(*columns, box=None, pad_edge=False, expand=True)
    for status, row in zip(statuses, rows, strict=True):
        cells = (Text(printable.line(cell)) for cell in row.values())  # a plain string would be read as markup
        table.add_row(*cells, style=_STYLES.get(wording.state(status)))
    return table


def _row(status: Json) -> dict[str, str]:
    """The daemon of an earlier release has only some of these."""
    cost = status.get("totalCostUsd")
    return {
        "NAME": status.get("name") or status["sessionId"][:_SHORT_ID],
        "FIRST PROMPT": " ".join((status.get("firstPrompt") or "").split()),
        "STATE": wording.state(status),
        "TURNS": str(status.get("turns", "-")),
        "COST": "-" if cost is None else "<$0.01" if 0 < cost < 0.01 else f"${cost:.2f}",
        "AGE": _age(time.time() - seconds_of(status["createdAt"])),
        "FOLDER": os.path.basename(status["cwd"]) or status["cwd"],
    }


def _age(seconds: float) -> str:
    return next((f"{seconds // size:.0f}{unit}" for unit, size in _UNITS.items() if seconds >= size), "0s")
