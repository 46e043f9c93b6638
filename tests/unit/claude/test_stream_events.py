"""From the module's chunks to stream events. The counts of skipped items are those of Claude Code 2.1.358."""

import pytest

from pty_claude._claude.hooks.chunks import End, Failure, Piece, Whole
from pty_claude._claude.hooks.deltas import ReplyStream

DONE = End("end_turn", {"output_tokens": 1})
CITED = {"type": "text", "text": "ab", "citations": [{"cited_text": "x"}]}
SEARCH = {"type": "server_tool_use", "id": "srv", "name": "web_search", "input": {"query": "q"}}
MARKS = {"message_start": "(", "message_delta": ".", "message_stop": ")", "content_block_stop": "]"}


def text(words, index=0, skipped=2):
    return Piece("text", index, words, skipped=skipped)


def whole(words, skipped=1):
    return Whole({"type": "text", "text": words}, skipped=skipped)


def signed(words="", skipped=4):
    return Whole({"type": "thinking", "thinking": words, "signature": "S"}, skipped=skipped)


def shown(*chunks):
    """A response in parentheses, a block in brackets after its index and type, and a full stop for `message_delta`."""

    def mark(event):
        if event["type"] == "content_block_start":
            return f"{event['index']}{event['content_block']['type']}["
        if event["type"] == "content_block_delta":
            said = next(value for key, value in event["delta"].items() if key != "type")
            return said if isinstance(said, str) else "*"
        return MARKS[event["type"]]

    stream = ReplyStream("model")
    return "".join(mark(delta.event) for chunk in chunks for delta in stream.feed(chunk))


CASES = {
    "a signature": ([Piece("thinking", 0, "a"), signed("a", 2), text("b", 1), whole("b")], "0thinking[aS]1text[b]"),
    "a thought with no words": ([signed(), text("b", 1), whole("b")], "0thinking[S]1text[b]"),
    "a redacted thought": ([Whole({"type": "redacted_thinking", "data": "d"}, skipped=3)], "0redacted_thinking[]"),
    "an empty block": ([whole("", 3), text("b", 1), whole("b")], "0text[]1text[b]"),
    "a server tool": ([Whole(SEARCH, skipped=5)], '0server_tool_use[{"query": "q"}]'),
    "a server tool with no deltas": ([Whole(SEARCH, skipped=3)], "0server_tool_use[]"),
    "a citation first": ([text("a", skipped=3), text("b", skipped=0), Whole(CITED, skipped=1)], "0text[*ab]"),
    "a citation last": ([text("a"), text("b", skipped=0), Whole(CITED, skipped=2)], "0text[ab*]"),
    "words that a plugin rewrote": ([text("a"), whole("other"), text("b", 1), whole("b")], "0text[a]1text[b]"),
    "no block": ([], ""),
}


@pytest.mark.parametrize("case", CASES)
def test_a_reply_has_every_block(case):
    chunks, blocks = CASES[case]
    assert shown(*chunks, DONE) == f"({blocks}.)"


RETRY = Failure(is_retried=True, skipped=3)
FAILURES = {
    "a retry": ([text("a"), RETRY, text("b"), whole("b"), DONE], "(0text[a])(0text[b].)"),
    "a retry with no notice": ([text("a"), text("b", skipped=5), whole("b"), DONE], "(0text[a])(0text[b].)"),
    "a retry that thinks first": ([text("a"), signed("", 7), text("b", 1), DONE], "(0text[a])(0thinking[S]1text[b].)"),
    "a retry after a whole block": ([signed(), text("a", 1), text("b"), DONE], "(0thinking[S]1text[a])(0text[b].)"),
    "a retry that is not streamed": ([text("a"), signed(), whole("b"), End()], "(0text[a])"),
    "half a call": ([Piece("tool", 0, call_id="x", tool="Bash"), Piece("input", 0, "{"), End()], "(0tool_use[{)"),
    "no response": ([RETRY, End()], ""),
    "a reply that is not streamed": ([whole("a"), End()], ""),
}


@pytest.mark.parametrize("case", FAILURES)
def test_a_failed_response_is_closed_before_the_next(case):
    chunks, expected = FAILURES[case]
    assert shown(*chunks) == expected


def test_words_do_not_wait_long_for_a_citation():
    assert shown(text("a", skipped=3)) == "("
    assert shown(text("a", skipped=3), text("b" * 500, skipped=0)) == "(0text[a" + "b" * 500
