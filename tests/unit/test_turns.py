"""Recorded transcripts, replayed with the status file and a subagent's file arriving in any order."""

import json
import random

import pytest

from pty_claude._claude import print_output
from pty_claude._claude.prompt import Prompt
from pty_claude._engine.follower import Entry, Opening
from pty_claude._engine.turns import QUIET_S, REPLY_LAG_S, Turns
from pty_claude._events import Facts, Message, TurnEnded
from tests import releases
from tests.harness import lines
from tests.unit.recorded import each_release, recording

# By scenario, for each turn: its result, num_turns and output tokens.
EXPECTED = {
    "tool_loop": [("finished", 2, 24)],
    "denial": [("refused", 2, 24)],
    "subagent": [("done", 2, 24)],
    "background": [("started", 2, 24), ("ended", 1, 12)],
}

pytestmark = each_release


def replay(version, scenario, seed):
    """The events. Each source keeps its own order, and Claude Code may be idle long before its last record shows."""
    chance, turns, events, now = random.Random(seed), Turns(Facts()), [], 0
    turns.activity_is_a_guess = not releases.at_least("2.1.240", version)
    turns.our_denials.add("This command requires approval")
    turns.expect(Prompt("go"), now)
    main = lines(recording(version, scenario, "transcript.jsonl").decode())
    sources = [
        [lambda each=each: turns.record(each, now) for each in main],
        [lambda each=each: turns.observe(each, now) or [] for each in ("idle", "busy", "idle")],
    ]
    if scenario == "subagent":
        meta = json.loads(recording(version, scenario, "subagent.meta.json"))
        nested = lines(recording(version, scenario, "subagent.jsonl").decode())
        said = [each for each in nested if "message" in each]
        sources.append([lambda each=each: turns.subagent_record(each, meta) for each in said])
    while any(sources):
        now += chance.choice((0, 0, 0.01, 0.1))
        (source,) = chance.choices(sources, [len(each) * (5 if each is sources[-1] else 1) for each in sources])
        events += source.pop(0)() + turns.settle(now)
    events += turns.settle(now + 2 * QUIET_S)
    assert turns.at_rest(now + 2 * QUIET_S)
    return events, [print_output.result(e.turn, turns.facts, turns.cost) for e in events if isinstance(e, TurnEnded)]


@pytest.mark.parametrize("scenario", EXPECTED)
def test_each_turn_ends_once_with_its_own_answer(version, scenario):
    for seed in range(100):
        _, results = replay(version, scenario, seed)
        found = [(each["result"], each["num_turns"], each["usage"]["output_tokens"]) for each in results]
        assert found == EXPECTED[scenario], seed
        assert len(results[0]["permission_denials"]) == (scenario == "denial")


@pytest.mark.parametrize("arrives", [True, False])
def test_a_late_reply_is_waited_for_and_a_lost_one_is_an_error(version, arrives):
    records = lines(recording(version, "tool_loop", "transcript.jsonl").decode())
    last = max(n for n, record in enumerate(records) if record["type"] == "assistant")
    turns = Turns(Facts())
    turns.expect(Prompt("go"), 0)
    turns.observe("idle", 0)
    for record in records[:last]:
        turns.record(record, 0)
    assert turns.settle(2 * QUIET_S) == []
    for record in records[last:] * arrives:
        turns.record(record, 2 * QUIET_S)
    (ended,) = turns.settle(2 * REPLY_LAG_S)
    result = print_output.result(ended.turn, turns.facts, {})
    assert (result["is_error"], result["result"]) == ((False, "finished") if arrives else (True, None))


def test_replies_that_overtake_the_first_prompt_are_put_behind_it(version):
    records = lines(recording(version, "tool_loop", "transcript.jsonl").decode())
    prompt, *rest = [Entry(each["timestamp"], each) for each in records if each["type"] in ("user", "assistant")]
    for late in range(len(rest) + 1):
        written = [*rest[:late], prompt, *rest[late:]]
        for cut in range(len(written)):
            opening = Opening()
            assert opening.ordered(written[:cut]) + opening.ordered(written[cut:]) == [prompt, *rest]


def test_an_api_error_is_an_error(version):
    for seed in range(100):
        (result,) = replay(version, "api_error", seed)[1]
        assert (result["is_error"], "API Error: 400" in result["result"]) == (True, True)


def test_a_subagents_messages_follow_the_call_that_they_name(version):
    for seed in range(100):
        messages = [event for event in replay(version, "subagent", seed)[0] if isinstance(event, Message)]
        call = messages[0].record["message"]["content"][0]
        assert (call["name"], messages[0].parent) == ("Agent", None)
        assert [each.parent for each in messages if each.parent] == [call["id"]] * 4
