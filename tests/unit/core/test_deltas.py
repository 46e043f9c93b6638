"""The module's deltas and the transcript's rows come out in one order, however they race."""

import random

import pytest

from pty_claude._events import Delta, Message, TurnEnded
from tests.unit.core.rig import Rig
from tests.unit.made_up import note, reply, request, result, said, system, use

FLAGS = ("--output-format=stream-json", "--include-partial-messages")
USAGE = {"output_tokens": 1}


def text(words, index=0):
    return {"kind": "text", "index": index, "text": words}


def tool(call_id, index):
    return {"kind": "tool", "index": index, "id": call_id, "name": "Bash"}


def whole(row):
    return {"kind": "block", "row": row["uuid"], "block": row["message"]["content"][0]}


def stop(reason="end_turn", usage=USAGE):
    return {"kind": "stop", "stopReason": reason, "usage": usage}


def shown(rig):
    """A reply's deltas in parentheses, each message in angle brackets, and a full stop for the end of a turn."""

    def mark(event):
        if isinstance(event, Delta):
            return {"message_start": "(", "message_stop": ")"}.get(event.event["type"], event.text)
        if isinstance(event, Message):
            block = event.blocks[0]
            return f"<{getattr(block, 'id', None) or block.text}>"
        return "." * isinstance(event, TurnEnded)

    return "".join(map(mark, rig.events))


def streaming(**options):
    rig = Rig(*FLAGS).in_a_turn(**options)
    rig.request(0)
    return rig


def with_tools():
    """For each reply: its chunks, and the rows up to the next request. Then what a caller must see of it."""
    a, x, y = reply("a", "one"), reply(use("x"), "one"), reply(use("y"), "one")
    chunks = [text("a"), whole(a), tool("x", 1), whole(x), tool("y", 2), whole(y), stop("tool_use")]
    return chunks, [a, x, result("x"), y, result("y")], "(a<a><x><y>)<done><done>"


def blocked():
    row = reply("b")
    return [text("b"), whole(row), stop()], [row, note("Stop hook feedback")], "(b<b>)<Stop hook feedback>"


def empty():
    return [stop(usage=None)], [note("say something")], "()<say something>"


def taken_back():
    return [text("m"), whole(reply("m")), stop("tool_use")], [note("malformed")], "(m)<malformed>"


def answered():
    row = reply("z")
    return [text("z"), whole(row), stop()], [row], "(z<z>)"


@pytest.mark.parametrize("first", [with_tools, blocked])
@pytest.mark.parametrize(
    ("second", "records_requests"), [(blocked, True), (blocked, False), (empty, True), (taken_back, True)]
)
def test_no_race_moves_a_reply_past_another(first, second, records_requests):
    for seed in range(15):
        chance, rig = random.Random(seed), streaming(records_requests=records_requests)
        replies = [first(), second(), answered()]
        unread = []
        for index, (chunks, rows, _) in enumerate(replies):
            if index:
                rig.request(index)
                unread += [request()] * records_requests
            unread += rows  # they can be read before any of their chunks has come, or long after
            for chunk in [*chunks, None]:
                while chance.random() < 0.5:
                    rig.record(*[unread.pop(0) for _ in range(chance.randint(0, len(unread)))])
                (rig.module("chunks", chunks=[chunk]) if chunk else rig.module("stepped", main=True, cost=0))
        rig.record(*unread)
        assert shown(rig) == "".join(seen for _, _, seen in replies), seed


def test_a_reply_waits_for_every_row_before_it_and_is_then_live():
    rig = streaming()
    chunks, rows, messages = with_tools()
    rig.module("chunks", chunks=chunks)
    rig.module("stepped", main=True, cost=0)
    rig.request(1)
    rig.module("chunks", chunks=[text("b")])
    for row in [*rows, note("a skill")]:
        rig.record(row)
    assert shown(rig) == f"{messages}<a skill>"
    rig.record(request())
    assert shown(rig) == f"{messages}<a skill>(b"


@pytest.mark.parametrize(("notes", "expected"), [([], "()<x><done>(b"), (["a skill"], "()<x><done><a skill>(b")])
def test_a_request_that_is_recorded_after_its_reply_is_not_taken_for_the_next(notes, expected):
    rig = streaming(records_requests=False)
    rig.module("chunks", chunks=[tool("x", 0), stop("tool_use")])
    rig.module("stepped", main=True, cost=0)
    rig.request(1)
    rig.module("chunks", chunks=[text("b")])
    rig.record(reply(use("x")), request())
    for row in [result("x"), *map(note, notes), request()]:
        rig.record(row)
    assert shown(rig) == expected


def test_rows_wait_for_the_end_of_their_reply_and_for_each_other():
    rig = streaming()
    chunks, rows, seen = with_tools()
    rig.record(*rows[:3])
    rig.module("chunks", chunks=chunks[:-1])
    assert shown(rig) == "(a"
    rig.module("chunks", chunks=chunks[-1:])
    assert shown(rig) == "(a"
    rig.record(*rows[3:])
    assert shown(rig) == seen


def test_an_interrupted_reply_ends_after_its_unfinished_block():
    rig = streaming()
    rig.module("chunks", chunks=[text("a")])
    rig.module("stepped", main=True, cost=0)
    rig.record(reply("a", isAbortedMidStream=True), said("[Request interrupted by user]"))
    assert shown(rig) == "(a<a>)<[Request interrupted by user]>"


@pytest.mark.parametrize("end", ["stepped", "complete", "unloaded"])
def test_a_row_does_not_wait_for_deltas_that_will_never_come(end):
    rig = streaming()
    rig.record(reply("a"))
    assert shown(rig) == ""
    (rig.unload() if end == "unloaded" else rig.module(end, main=True, cost=0))
    assert shown(rig).endswith("<a>")


def test_the_next_turn_waits_until_the_transcript_has_ended_this_one():
    rig = streaming()
    rig.module("chunks", chunks=[text("a"), stop()])
    rig.module("complete", cost=0)
    next_turn = rig.request(0)
    assert not next_turn.is_done
    rig.record(reply("a"), system("turn_duration"), said("<task-notification>"), request())
    assert next_turn.is_done
    rig.module("chunks", chunks=[text("b")])
    assert shown(rig) == "(a)<a>.(b"


@pytest.mark.parametrize(
    ("live", "streamed"),
    [([], ["abcd"]), (["ab"], ["ab", "cd"]), (["ab", "cd"], ["ab", "cd"]), (["ab", "cd", None], ["ab", "cd"])],
    ids=["before the reply", "in a block", "before its end", "after it"],
)
def test_deltas_are_whole_and_come_once_wherever_the_module_goes(live, streamed):
    rig = streaming()
    rig.module("chunks", chunks=[text(words) if words else stop() for words in live])
    rig.unload()
    rig.record(reply("abcd"), system("turn_duration"))
    deltas = [event for event in rig.events if isinstance(event, Delta)]
    assert [delta.text for delta in deltas if delta.text] == streamed
    frame = [delta.event["type"] for delta in deltas if not delta.text]
    assert frame == ["message_start", "content_block_start", "content_block_stop", "message_delta", "message_stop"]
