import time

import pytest

from pty_claude._claude.records import history
from pty_claude._system import clock


@pytest.mark.parametrize(("gap", "counted"), [(0.5, 0.5), (600, 0)], ids=["awake", "asleep"])
def test_time_in_which_we_did_not_run_is_not_counted(monkeypatch, gap, counted):
    now = time.monotonic()
    monkeypatch.setattr(clock, "_read_at", now)
    monkeypatch.setattr(clock, "_missed", 0.0)
    monkeypatch.setattr(time, "monotonic", lambda: now + gap)
    assert clock.awake() - now == pytest.approx(counted, abs=1e-6)


@pytest.mark.parametrize(("steps", "lost"), [([60], 0), ([-60], 60), ([-60, 0], 60), ([60, -5], 5)])
def test_a_moment_follows_the_clock_only_backwards(monkeypatch, steps, lost):
    monkeypatch.setattr(time, "monotonic", lambda: 0)
    monkeypatch.setattr(time, "time", lambda: 1000)
    moment = clock.Moment()
    for step in steps:
        monkeypatch.setattr(time, "time", lambda step=step: 1000 + step)
        moment.earliest()
    assert moment.earliest() == 1000 - lost


def test_the_ids_of_a_long_history_are_known_up_to_its_old_end(tmp_path):
    lines = [b'{"uuid":"%d","text":"%b"}\n' % (number, b"x" * 1000) for number in range(2000)]
    (tmp_path / "old.jsonl").write_bytes(b"".join(lines))
    known = history.row_ids(str(tmp_path / "old.jsonl"), sum(map(len, lines[:1500])))
    assert known == {b"%d" % number for number in range(1500)}
