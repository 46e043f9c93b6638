"""A usage limit, as each release records it."""

import pytest

from pty_claude._claude.records import transcript

INFO = {"status": "rejected", "resetsAt": 1798527600, "rateLimitType": "seven_day", "isUsingOverage": False}
QUOTA = {**INFO, "unifiedRateLimitFallbackAvailable": False}


@pytest.mark.parametrize(
    ("recorded", "told"),
    [
        ({"apiErrorParams": {"rate_limit_info": INFO}, "quotaLimits": QUOTA}, INFO),
        ({"quotaLimits": QUOTA}, INFO),
        ({"quotaLimits": {**QUOTA, "status": "allowed"}}, None),
        ({}, None),
    ],
    ids=["2.1.358", "2.1.288", "within the plan", "no plan"],
)
def test_the_limit_behind_an_error(recorded, told):
    message = {"id": "m", "role": "assistant", "content": [{"type": "text", "text": "Too many requests"}]}
    error = {"type": "assistant", "uuid": "u", "isApiErrorMessage": True, "apiErrorStatus": 429, "message": message}
    assert transcript.usage_limit(transcript.row_of({**error, **recorded}).message) == told
