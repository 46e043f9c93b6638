"""When the module's copies stand in for the transcript."""

import itertools

import pytest

from pty_claude._claude.hooks.copies import copy_of
from pty_claude._claude.records import transcript
from pty_claude._claude.records.status import Activity
from pty_claude._engine.observations import ActivitySeen, Recorded
from pty_claude._engine.rescue import Rescue
from pty_claude._engine.turns import Turns
from tests.unit.made_up import newest, prompt, reply

DOORS = {"user": "prompt", "assistant": "response"}
END = {"ended": {"usage": {"output_tokens": 3, "model": "m"}, "stopReason": "end_turn"}}


class Rig:
    def __init__(self):
        self.turns = Turns(newest())
        self.rescue, self.numbers = Rescue(self.turns), itertools.count()
        self.turns.observe(ActivitySeen(Activity.IDLE), 0)

    def copy(self, *records):
        for record in records:
            said = record if record is END else self._as_copy(record)
            self.rescue.hear([copy_of({**said, "number": next(self.numbers), "request": 1})], 0)

    def _as_copy(self, record):
        message = {"type": record["type"], "content": transcript.content_of(record)}
        origin = {"kind": "composer", "model": "m"}
        return {"uuid": record["uuid"], "door": DOORS[record["type"]], "origin": origin, "message": message, "at": 0}

    def _tell(self, recorded):
        return [each.row for each in recorded if self.turns.observe(each, 0) is not None and each.row.id]

    def record(self, *records):
        return self._tell(self.rescue.new([Recorded(transcript.row_of(each)) for each in records]))

    def take(self, now=1, is_full=True):
        return self._tell(self.rescue.take(now, is_full, last_time=False))


@pytest.fixture
def rig():
    return Rig()


def test_a_transcript_that_is_only_late_is_waited_for(rig):
    rig.record(asked := prompt())
    rig.copy(asked, answer := reply("done"), END)
    assert (rig.take(now=5, is_full=False), len(rig.record(answer)), rig.rescue.is_overdue(5)) == ([], 1, False)


def test_a_row_that_is_written_after_all_is_not_told_twice(rig):
    rig.copy(asked := prompt(), answer := reply("done"), END)
    assert ([row.text for row in rig.take()], rig.record(asked, answer)) == (["go", "done"], [])


def test_a_block_waits_for_its_replys_end(rig):
    rig.copy(prompt(), reply("done"))
    assert [row.text for row in rig.take()] == ["go"]
    rig.copy(END)
    assert [(row.stop_reason, row.usage) for row in rig.take()] == [("end_turn", {"output_tokens": 3})]


def test_a_reply_that_is_half_recorded_keeps_its_id(rig):
    rig.copy(asked := prompt(), first := reply("a", "the-id"), reply("b"), END)
    rig.record(asked, first)
    assert [(row.text, row.reply_id) for row in rig.take()] == [("b", "the-id")]


def test_nothing_is_given_past_a_copy_that_was_lost(rig):
    rig.copy(prompt())
    next(rig.numbers)
    rig.copy(reply("the second half"), END)
    assert [row.text for row in rig.take()] == ["go"]


def test_an_earlier_turns_copy_does_not_answer_a_later_one(rig):
    rig.record(first := prompt("one"))
    rig.copy(first, reply("stale"), END)
    rig.record(reply("done"), prompt("two"))
    assert rig.take() == []
