"""A usage limit's row and its headers, whichever is written first."""

from pty_claude._claude.log.rate_limits import Reading
from pty_claude._claude.records import transcript
from pty_claude._engine.observations import Recorded
from pty_claude._engine.quota import Quota

INFO = {"status": "rejected", "isUsingOverage": False}
WINDOWS = {"unifiedWindows": {"five_hour": {"utilization": 1}}}
RECORD = {
    "type": "assistant",
    "uuid": "a",
    "timestamp": "2026-01-01T00:00:01.000Z",
    "isApiErrorMessage": True,
    "apiErrorParams": {"rate_limit_info": INFO},
    "message": {"id": "m", "model": "<synthetic>", "content": [{"type": "text", "text": "limit"}]},
}
REFUSAL = Recorded(transcript.row_of(RECORD))


def test_a_refusal_waits_for_a_log_that_is_behind():
    log = iter([[], [Reading("2026-01-01T00:00:00.000Z", INFO | WINDOWS)]])
    quota = Quota(lambda: next(log, []))
    assert quota.admit([REFUSAL], 10, may_wait=True) == []
    assert quota.admit([], 10.1, may_wait=True) == [REFUSAL]
    assert [each.info for each in quota.before(REFUSAL.row.message)] == [INFO | WINDOWS]


def test_it_does_not_wait_for_long_nor_at_the_end():
    quota = Quota(list)
    assert [quota.admit(new, now, True) for new, now in (([REFUSAL], 10), ([], 12))] == [[], [REFUSAL]]
    assert quota.admit([REFUSAL], 13, may_wait=False) == [REFUSAL]
