"""How statuses are shown: the table, the history, a pipe's lines and `status`."""

import itertools
import json
import signal
import time
from types import SimpleNamespace

import pytest
from rich.cells import cell_len

from pty_claude._frontends.commands import listing, options, table, wording
from pty_claude._sessions.store.registry import NOTHING_PENDING
from pty_claude._sessions.store.shapes import Status
from pty_claude._system.clock import timestamp

NOW = 1_800_000_000  # 08:00 UTC


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    monkeypatch.setattr(time, "time", lambda: NOW)
    monkeypatch.setattr(time, "localtime", lambda seconds=NOW: time.gmtime(seconds))


def session(name, state="idle", **more):
    made = timestamp(NOW - 540)
    usual = {"sessionId": "5e551011-0", "cwd": "/code/api", "createdAt": made, "updatedAt": made, "turns": 2}
    about = {"kind": "session", "name": name, "state": state, "alive": True, "totalCostUsd": 0.25, "queued": 0}
    return {**dict.fromkeys(Status.__annotations__), **NOTHING_PENDING, **usual, **about, **more}


def run(name, state="done", **more):
    return session(name, state, **{"kind": "run", "runId": "a0b1c2d3-0", "denials": 0, "durationMs": 65_000, **more})


def drawn(statuses, width=80, is_history=False, height=None):
    return [text for text, _ in table._lines(statuses, is_history, width, height)]


BUSY = [
    run("build", "working", firstPrompt="Fix the\nbuild", currentTool="Bash", silentSeconds=250, branch="main"),
    session("docs", "limited", resetsAt=NOW + 7500, cause="You've hit your limit", worktree="/code/api/trees/docs"),
    session(None, "failed", cause="API Error: 500 " + "x" * 200, totalCostUsd=None),
]


def test_at_80_columns_what_is_wrong_stands_below_its_row():
    assert drawn(BUSY) == [
        "NAME      FIRST PROMPT         STATE    TURNS   COST  AGE  FOLDER",
        "build     (run) Fix the build  working      2  $0.25   9m  api (main)",
        "  └ Bash · silent for 4m",
        "docs                           limited      2  $0.25   9m  api (docs)",
        "  └ until 10:05 (in 2h05m) · You've hit your limit",
        "5e551011                       failed       2      -   9m  api",
        "  └ API Error: 500 " + "x" * 60 + "…",
    ]


def test_a_request_is_noted_with_what_it_asks_for():
    call = {"id": "1", "name": "Bash", "input": {"command": "rm -r\nbuild"}}
    assert wording.note(run("a", "permission", currentTool="Bash", toolCall=call)) == "Bash: rm -r build"


def test_a_wide_screen_has_one_line_for_each():
    head, *rows = drawn(BUSY, width=140)
    assert (head.split()[-1], len(rows), rows[0].endswith("Bash · silent for 4m")) == ("NOTE", 3, True)


@pytest.mark.parametrize("width", [60, 80, 120])
@pytest.mark.parametrize("is_history", [False, True])
def test_any_text_fits_and_stays_text(width, is_history):
    odd = "\x1b[2J日本語\n" * 30
    statuses = [run(odd, "failed", cause=odd, branch=odd, firstPrompt=odd, cwd=f"/{odd}")]
    rows = drawn(statuses, width, is_history)[:2]
    assert max(map(cell_len, rows)) <= width
    assert rows[1].startswith("5e551011  ")
    assert "\x1b" not in "".join(rows) + table.history_for_a_pipe(statuses) + wording.status(statuses[0])


def test_a_live_table_says_how_many_do_not_fit():
    assert drawn(BUSY, height=7) == drawn(BUSY)
    assert drawn(BUSY, height=5) == [*drawn(BUSY)[:3], "… and 2 more"]


NIGHT = [run("nightly", denials=3), run("nightly", "crashed", runId="ffff0000-0", totalCostUsd=None, durationMs=None)]


def test_the_history_tells_runs_of_one_name_apart_and_counts_no_unknown_cost_as_zero():
    total = "Total: 2 runs (1 crashed), 1m05s, 4 turns, $0.25 (cost unknown for 1), 3 denials"
    assert drawn(NIGHT, is_history=True) == [
        "ID        NAME     STATE     TIME  TURNS   COST  DENIED  AGE  FOLDER",
        "a0b1c2d3  nightly  done     1m05s      2  $0.25       3   9m  api",
        "ffff0000  nightly  crashed      -      2      -       0   9m  api",
        total,
    ]
    _, first, _, last = table.history_for_a_pipe(NIGHT).splitlines()
    assert (" ".join(first.split()), last) == (
        "a0b1c2d3-0 done 2027-01-15T07:51:00Z 1m05s 2 $0.2500 3 nightly /code/api",
        total,
    )
    assert table.total([session("a", totalCostUsd=None)]) == "Total: 1 session, 2 turns, cost unknown"
    assert table.history_for_a_pipe([]).splitlines()[-1] == "Total: nothing"


def test_a_pipes_line_has_four_columns_and_a_runs_own_id_only_where_it_shares_its_session():
    assert wording.rows(BUSY[:1]).startswith("5e551011-0  working")
    assert wording.rows(BUSY[:2]).splitlines() == [
        "a0b1c2d3-0  working     2027-01-15T07:51:00Z  /code/api",
        "5e551011-0  limited     2027-01-15T07:51:00Z  /code/api",
    ]


def test_a_status_has_what_is_known_and_no_more():
    working, limited, failed = (dict(line.split(None, 1) for line in wording.status(s).splitlines()) for s in BUSY)
    assert [working[key] for key in ("currentTool:", "silentSeconds:", "branch:")] == ["Bash", "250", "main"]
    assert [limited[key] for key in ("state:", "resetsAt:", "totalCostUsd:")] == [
        "limited",
        "10:05 (in 2h05m)",
        "0.2500",
    ]
    assert ("cause:" in failed, {"totalCostUsd:", "runId:", "resetsAt:"} & set(failed)) == (True, set())


def test_a_watched_pipe_has_what_needs_a_person_first_and_no_news_of_the_clock(monkeypatch, capsys):
    states = ["done", "idle", "working", "limited", "failed", "permission"]
    looks = [[run(state, state, silentSeconds=second, durationMs=second) for state in states] for second in (1, 2)]
    answers = itertools.chain(looks, [looks[0][:1]], [KeyboardInterrupt])

    def statuses(*_):
        if (answer := next(answers)) is KeyboardInterrupt:
            raise answer
        return answer

    monkeypatch.setattr(time, "sleep", lambda _: None)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    with pytest.raises(KeyboardInterrupt):
        listing.run(SimpleNamespace(statuses=statuses), options.parse(["sessions", "--watch", "--json"]))
    printed = [[each["state"] for each in json.loads(line)] for line in capsys.readouterr().out.splitlines()]
    assert printed == [states[::-1], ["done"]]


def test_after_ctrl_c_only_work_that_goes_on_is_said_to():
    assert wording.how_to_follow(session("a"), None, None) is None
    assert wording.how_to_follow(session("a", "failed", queued=2, queuePaused=True), None, None) is None
    assert wording.how_to_follow(session("a", "crashed", queued=2, alive=False), None, None) is None
    assert "wait --connect h:1 5e551011-0" in wording.how_to_follow(run("a", turnInProgress=True), None, "h:1")
