"""Where a reply's `assistant` events go among its stream events."""

from pty_claude._claude.hooks.deltas import End, Piece, ReplyStream
from pty_claude._wire.stream_order import StreamOrder

BLOCKS = [
    {"type": "thinking", "thinking": "Hm.", "signature": "SIGNED"},
    {"type": "text", "text": "Said."},
    {"type": "tool_use", "id": "call", "name": "Bash", "input": {}},
]
CHUNKS = [
    Piece("thinking", 0, "Hm."),
    Piece("text", 1, "Said."),
    Piece("tool", 2, call_id="call", tool="Bash"),
    Piece("input", 2, "{}"),
    End("tool_use", {"output_tokens": 9}),
]


def printed():
    written, stream = [], ReplyStream("model")
    order = StreamOrder(written.append)
    for chunk in CHUNKS:
        for delta in stream.feed(chunk):
            order.delta({"type": "stream_event", "event": delta.event})
    for index, block in enumerate(BLOCKS):
        order.reply({"type": "assistant", "message": {"id": "ID", "content": [block], "usage": {"n": 1}}}, index)
    return written


def kind(each):
    event = each.get("event", each)
    return event.get("delta", {}).get("type") or event["type"]


def test_words_go_out_at_once_and_only_the_ending_waits_for_the_record():
    written, stream = [], ReplyStream("model")
    order = StreamOrder(written.append)
    for delta in [*stream.feed(Piece("text", 0, "Said.")), *stream.feed(CHUNKS[-1])]:
        order.delta({"type": "stream_event", "event": delta.event})
    assert list(map(kind, written)) == ["message_start", "content_block_start", "text_delta"]
    order.reply({"type": "assistant", "message": {"id": "ID", "content": [BLOCKS[1]]}}, 0)
    assert list(map(kind, written[3:])) == ["assistant", "content_block_stop", "message_delta", "message_stop"]
    assert [each.get("api_message_id") for each in written if "event" in each] == [None] * 3 + ["ID"] * 3


def test_each_message_repeats_just_the_words_that_were_streamed_since_the_last():
    written, streamed, blocks = printed(), "", []
    for each in written:
        delta = each.get("event", {}).get("delta", {})
        streamed += delta.get("text", "") + delta.get("thinking", "")
        if each["type"] == "assistant":
            content = each["message"]["content"]
            assert "".join(block.get("text", "") + block.get("thinking", "") for block in content) == streamed
            streamed, blocks = "", blocks + content
    assert blocks == BLOCKS
    assert list(map(kind, written))[-4:] == ["assistant", "content_block_stop", "message_delta", "message_stop"]
