"""--include-partial-messages. Deltas come from the module and messages from the transcript, and either may be first."""

import itertools
import json
import subprocess
import threading

import pytest

from pty_claude._testing.model import Reply, thought, use
from tests import releases
from tests.harness import STREAM, by_block, deltas, hook, lines

FLAGS = ("go", "--allowedTools=Bash,Skill", *STREAM, "--include-partial-messages")
STEP = Reply(thought("hmm"), "Looking.", use("Bash", command="echo hi"), piece=3)
FILES = {
    ".claude/skills/greet/SKILL.md": "---\ndescription: Greets\n---\nSay hello.",
    ".claude/settings.json": hook("Stop", 'grep -q \'"last_assistant_message":"too soon\' && exit 2; exit 0'),
}
# What can make the model reply again.
GOING_ON = {
    "tools": [STEP] * 5,
    "tools that end at once": [Reply("Trying.", use("Missing"))] * 5,
    "a skill": [Reply(use("Skill", skill="greet"))],
    "a blocked stop": [Reply("too soon")],
    "max_tokens": [Reply("cut", stop_reason="max_tokens")],
    "only a thought": [Reply(thought("hmm"))],
    "a retry": [STEP, Reply(status=500)],
}
CITATION = {"type": "char_location", "cited_text": "x", "document_index": 0, "start_char_index": 0, "end_char_index": 1}
RARE_BLOCKS = [
    thought(""),
    {"type": "redacted_thinking", "data": "c2VjcmV0"},
    {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {"query": "q"}},
    {"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": []},
    {"type": "text", "text": "It says so.", "citations": [CITATION]},
    use("Bash", command="echo hi"),
]
STREAMS = {
    "rare blocks, and a retry with no stream": [Reply(*RARE_BLOCKS), Reply("lost words", thinks=False, fails_after=1)],
    "a retry in a thought": [Reply(thought("lost words"), fails_after=1)],
    "a dropped connection in a thought": [Reply(thought("lost words"), cut_after=1)],
    "a failure after a whole block": [Reply("lost words", fails_after=1), STEP],
    "a failure in a tool call": [Reply("Said.", use("Bash", command="touch never"), piece=5, fails_after=2)],
    "an empty reply": [Reply()],
    "a reply that is taken back": [Reply("No call follows.", stop_reason="tool_use"), STEP],
    "max_tokens": GOING_ON["max_tokens"],
    "an overload": [Reply(status=529), STEP],
}


def order(events):
    return [event.get("event", event)["type"] for event in events]


def outline(events):
    """Where replies start. Under -p too, a tool's result may come before or after the end of the reply."""
    return [kind for kind in order(by_block(events)) if kind in ("message_start", "assistant", "user", "result")]


def assert_blocks_follow_their_deltas(events):
    said = ""
    for event in events:
        said += "".join(piece for key in ("thinking", "text") for piece in deltas([event], key))
        for block in event["message"]["content"] if event["type"] == "assistant" else ():
            words = block.get("text") or block.get("thinking") or ""
            assert said.startswith(words)
            said = said.removeprefix(words)
    assert said == ""


def stream_of(events):
    """The stream events, without ids and usage."""

    def essence(printed):
        event = {key: value for key, value in printed["event"].items() if key not in ("message", "usage")}
        block = {key: value for key, value in event.pop("content_block", {}).items() if key != "id"}
        return event, block, printed.get("abandoned_blocks", {}).get("from_block_index")

    # A server tool's input has one delta here, and print mode passes on each of the API's.
    streamed = [essence(each) for each in events if each["type"] == "stream_event"]
    inputs = itertools.groupby(streamed, lambda each: "partial_json" in each[0].get("delta", {}))
    return [
        "".join(event["delta"]["partial_json"] for event, *_ in run) if is_input else list(run)
        for is_input, run in inputs
    ]


@pytest.mark.sample
@pytest.mark.since("2.1.358")
@pytest.mark.parametrize("case", STREAMS)
def test_the_stream_is_print_modes_block_for_block(box, case):
    box.script(*[*STREAMS[case], Reply("finished")] * 2)
    theirs, ours = lines(box.oracle(*FLAGS).stdout), lines(box.run(*FLAGS).stdout)
    assert stream_of(ours) == stream_of(theirs)
    assert (ours[-1]["result"], box.files()) == ("finished", [])


@pytest.mark.needs("hooks_module")
def test_the_output_has_one_shape_however_fast_the_reply_is(box):
    blocks = [thought("hmm"), "Looking.", use("Missing"), use("Read", file_path="missing"), "Both may fail."]
    box.script(*(Reply(*blocks, piece=7, wait=0, pace=pace, linger=pace) for pace in (0, 0.1)))
    events = lines(box.run(*FLAGS).stdout)
    fast, slow, _ = " ".join(kind for kind in order(events) if kind != "system").split("message_start")[1:]
    assert fast == slow
    assert slow.split("content_block_delta")[-1].split() == [
        *("assistant", "content_block_stop", "message_delta", "message_stop", "user", "user")
    ]


def test_they_add_up_and_keep_their_place(box):
    box.script(STEP, Reply("finished", piece=3, thinks=False))
    events = lines(box.run(*FLAGS).stdout)
    assert ("".join(deltas(events, "thinking")), "".join(deltas(events, "text"))) == ("hmm", "Looking.finished")
    assert json.loads("".join(deltas(events, "partial_json"))) == {"command": "echo hi"}
    marks = [kind for kind in order(events) if kind in ("system", "message_start", "message_stop", "user", "result")]
    reply = ["system"] * releases.can("records_requests") + ["message_start", "message_stop"]
    assert marks == ["system", *reply, "user", *reply, "result"]
    assert order(events).count("content_block_start") == order(events).count("content_block_stop") == 4


@pytest.mark.thorough
@pytest.mark.since("2.1.288")
@pytest.mark.parametrize("cause", GOING_ON)
def test_a_reply_starts_where_it_does_in_print_mode(box, cause):
    for name, content in FILES.items():
        box.write(name, content)
    box.script(*[*GOING_ON[cause], Reply("finished")] * 2)
    theirs, ours = lines(box.oracle(*FLAGS).stdout), lines(box.run(*FLAGS).stdout)
    assert outline(ours) == outline(theirs)
    assert outline(ours).count("message_start") > 1
    assert_blocks_follow_their_deltas(ours)


@pytest.mark.thorough
def test_the_turn_that_a_task_starts_at_once_does_not_overtake_the_one_before(box):
    # The task ends while the Stop hook runs, so Claude Code goes from one turn straight to the next.
    box.write(".claude/settings.json", hook("Stop", "touch stopping; until [ -e ended ]; do sleep 0.05; done; sleep 1"))
    task = use("Bash", command="until [ -e stopping ]; do sleep 0.05; done; touch ended", run_in_background=True)
    box.script(*(Reply(each, thinks=False) for each in (task, "started", "ended")))
    events = lines(box.run(*FLAGS).stdout)
    replies = [kind for kind in order(events) if kind in ("message_start", "assistant")]
    assert replies == ["message_start", "assistant"] * 3
    assert_blocks_follow_their_deltas(events)


@pytest.mark.sample("before1")
@pytest.mark.needs("hooks_module")
@pytest.mark.parametrize("before", [[], [STEP], [Reply("cut", stop_reason="max_tokens")], [STEP, Reply()]])
def test_they_come_while_the_model_writes(box, before):
    gate = threading.Event()
    box.script(*before, Reply("abcdef", piece=2, gate=gate, gate_after=2))
    running = box.start(*FLAGS, stdin=subprocess.DEVNULL)
    while deltas(running.seen, "text")[-2:] != ["ab", "cd"]:
        running.read()
    assert not any("abcdef" in json.dumps(event) for event in running.seen)
    gate.set()
    running.until("result")
    assert deltas(running.seen, "text")[-3:] == ["ab", "cd", "ef"]
