"""How long a prompt may stay unrecorded."""

import pytest

from pty_claude._claude.log.hook_log import HookLog
from pty_claude._engine.uptake import Uptake, UptakeWatch


def first_verdict(spins_at):
    watch = UptakeWatch()
    verdicts = ((now, watch.look(now, spins_at(now), now)) for now in range(1000))
    return next(each for each in verdicts if each[1] is not Uptake.DUE)


@pytest.mark.parametrize(
    ("spins_at", "expected"),
    [
        pytest.param(lambda now: False, (11, Uptake.LOST), id="no spinner"),
        pytest.param(lambda now: now <= 30, (41, Uptake.LOST), id="a spinner that goes"),
        pytest.param(lambda now: True, (601, Uptake.STUCK), id="a spinner that stays"),
        pytest.param(lambda now: now % 3 == 0, (601, Uptake.STUCK), id="half-painted frames"),
    ],
)
def test_the_wait_lasts_while_the_spinner_shows(spins_at, expected):
    assert first_verdict(spins_at) == expected


LOADED = [
    "hooks module a@inline loaded (worker, environment 1, tier user); events: plugin.register,session.start,turn.start",
    "hooks module b@inline loaded (worker, environment 2, tier user); events: session.start",
    "hooks module c@builtin loaded (native, environment 3, tier builtin); events: tool.check",
]


@pytest.mark.parametrize(
    ("entries", "starting"),
    [
        (LOADED[2:], False),
        (LOADED, True),
        ([*LOADED, "hooks module b@inline session.start settled in 0.7ms (worker hop, next() included)"], True),
        ([*LOADED, "hooks module a@inline, b@inline session.start settled in 6094.3ms"], False),
        ([*LOADED, "[API REQUEST] /v1/messages source=repl_main_thread"], False),
    ],
)
def test_the_log_tells_whether_plugins_are_starting(entries, starting):
    log = HookLog()
    for entry in entries:
        log.note(f"2026-01-15T12:00:00.000Z [DEBUG] {entry}".encode())
    assert log.plugins_are_starting == starting
