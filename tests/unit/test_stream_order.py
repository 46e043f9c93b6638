"""How a reply's `assistant` events are joined with its stream events."""

from pty_claude._claude.hooks.chunks import End, Failure, Piece, Whole
from pty_claude._claude.hooks.deltas import ReplyStream
from pty_claude._wire.stream_order import StreamOrder

BLOCKS = [
    {"type": "thinking", "thinking": "Hm.", "signature": "SIGNED"},
    {"type": "text", "text": "Said."},
    {"type": "tool_use", "id": "call", "name": "Bash", "input": {}},
]
CHUNKS = [
    Piece("thinking", 0, "Hm."),
    Whole(BLOCKS[0]),
    Piece("text", 1, "Said."),
    Whole(BLOCKS[1]),
    Piece("tool", 2, call_id="call", tool="Bash"),
    Piece("input", 2, "{}"),
    Whole(BLOCKS[2]),
]


def printed(chunks, blocks, end, **recorded):
    """In the order of the timeline: the deltas, the rows, the ending."""
    written, stream = [], ReplyStream("model")
    order = StreamOrder(written.append)
    body = [delta for chunk in chunks for delta in stream.feed(chunk)]
    rest, ending = stream.end(end)
    for delta in body + rest:
        order.delta({"type": "stream_event", "event": delta.event}, delta)
    for index, block in enumerate(blocks):
        order.reply({"type": "assistant", "message": {"id": "ID", "content": [block], **recorded}}, index)
    for delta in ending:
        order.delta({"type": "stream_event", "event": delta.event}, delta)
    return written


def kind(each):
    return each.get("event", each)["type"]


def test_each_message_repeats_just_the_words_that_were_streamed_since_the_last():
    written = printed(CHUNKS, BLOCKS, End("tool_use"))
    assert [each["message"]["content"] for each in written if each["type"] == "assistant"] == [BLOCKS[:2], BLOCKS[2:]]
    assert list(map(kind, written))[-5:] == [*["assistant"] * 2, "content_block_stop", "message_delta", "message_stop"]


def test_only_the_events_after_the_record_have_its_id_and_its_ending():
    written = printed(CHUNKS[:2], BLOCKS[:1], End("refusal"), stop_details={"type": "refusal"})
    assert [each.get("api_message_id") for each in written if "event" in each] == [None] * 4 + ["ID"] * 3
    ending = {"stop_reason": "refusal", "stop_sequence": None, "stop_details": {"type": "refusal"}}
    assert written[-2]["event"]["delta"] == ending


def test_a_block_does_not_wait_for_words_that_were_abandoned():
    written = printed([*CHUNKS[:3], Failure(is_retried=False, skipped=3)], BLOCKS[:1], End())
    assert list(map(kind, written))[-3:] == ["assistant", "content_block_stop", "message_stop"]
    assert written[-1]["abandoned_blocks"] == {"api_message_id": "ID", "from_block_index": 1}
