"""Where a reply's `assistant` events go among its stream events, whenever the wait for a burst runs out."""

import pytest

from pty_claude._claude.deltas import End, Piece, ReplyStream
from pty_claude._claude.stream_order import StreamOrder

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


def printed(chunks_in_time):
    written, stream = [], ReplyStream("model")
    order = StreamOrder(written.append, lambda: None)
    for count, chunk in enumerate(CHUNKS, 1):
        for delta in stream.feed(chunk):
            order.delta({"type": "stream_event", "event": delta.event})
        if count == chunks_in_time:
            order.stop_waiting()
    for index, block in enumerate(BLOCKS):
        order.reply({"type": "assistant", "message": {"id": "ID", "content": [block], "usage": {"n": 1}}}, index)
    return written


def kind(each):
    event = each.get("event", each)
    return event.get("delta", {}).get("type") or event["type"]


def test_a_burst_comes_as_in_print_mode():
    written = printed(len(CHUNKS))
    deltas = (["thinking_delta", "signature_delta"], ["text_delta"], ["input_json_delta"])
    blocks = [each for some in deltas for each in ("content_block_start", *some, "assistant", "content_block_stop")]
    assert list(map(kind, written)) == ["message_start", *blocks, "message_delta", "message_stop"]
    assert {each["api_message_id"] for each in written if "event" in each} == {"ID"}
    assert [written[0]["event"]["message"][key] for key in ("id", "usage")] == ["ID", {"n": 1}]


@pytest.mark.parametrize("chunks_in_time", range(1, len(CHUNKS) + 1))
def test_each_message_repeats_just_the_words_that_were_streamed_since_the_last(chunks_in_time):
    written, streamed, blocks = printed(chunks_in_time), "", []
    for each in written:
        delta = each.get("event", {}).get("delta", {})
        streamed += delta.get("text", "") + delta.get("thinking", "")
        if each["type"] == "assistant":
            content = each["message"]["content"]
            assert "".join(block.get("text", "") + block.get("thinking", "") for block in content) == streamed
            streamed, blocks = "", blocks + content
    assert blocks == BLOCKS
    assert list(map(kind, written))[-4:] == ["assistant", "content_block_stop", "message_delta", "message_stop"]
