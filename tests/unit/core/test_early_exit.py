"""When a single call may hang up without waiting for the transcript."""

import pytest

from tests.unit.core.rig import Rig, call
from tests.unit.made_up import reply, result, use

IN_THE_BACKGROUND = result(toolUseResult={"backgroundTaskId": "task"})


@pytest.mark.parametrize(
    ("rows", "stop_reason", "may_exit"),
    [
        ([reply(use()), result()], "end_turn", True),
        ([], "end_turn", False),
        ([reply(use())], "end_turn", False),
        ([reply(use()), IN_THE_BACKGROUND], "end_turn", False),
        ([reply(use()), result()], None, False),
    ],
    ids=["a result", "no rows yet", "no result yet", "a task", "a reply that was cut off"],
)
def test_after_a_tool_call(rows, stop_reason, may_exit):
    rig = Rig().in_a_turn()
    rig.request(0)
    rig.settings("call", **call())
    rig.record(*rows)
    rig.module("stepped", main=True, cost=0, stopReason=stop_reason)
    rig.module("complete", cost=0)
    assert not rig.core.state.can_exit_before_transcript_flush
    rig.status("idle")
    assert rig.core.state.can_exit_before_transcript_flush == may_exit
