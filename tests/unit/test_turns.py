"""Recorded transcripts, replayed with the status file and a subagent's file arriving in any order."""

import json
import random

import pytest

from pty_claude._claude import print_output, rows, transcript
from pty_claude._claude.capabilities import Capabilities
from pty_claude._claude.prompt import Prompt
from pty_claude._claude.status import Activity, Status
from pty_claude._claude.subagents import subagent_of
from pty_claude._engine import observations as seen
from pty_claude._engine.follower import _PromptFirst
from pty_claude._engine.turn_states import QUIET_S, REPLY_LAG_S
from pty_claude._engine.turns import Turns
from pty_claude._events import Message, TurnEnded
from pty_claude._values import Cost, Facts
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


def recorded(version, scenario, name="transcript.jsonl"):
    return list(map(transcript.row_of, lines(recording(version, scenario, name).decode())))


def replay(version, scenario, seed):
    """The events. Each source keeps its own order, and Claude Code may be idle long before its last row shows."""
    capabilities = Capabilities()
    capabilities.saw_status(Status(1, "id", version if releases.at_least("2.1.240", version) else None, None))
    chance, turns, events, now = random.Random(seed), Turns(capabilities), [], 0
    turns.observe(seen.CallDenied("This command requires approval"), now)
    turns.observe(seen.PromptSent(Prompt("go")), now)
    sources = [
        list(map(seen.Recorded, recorded(version, scenario))),
        list(map(seen.ActivitySeen, (Activity.IDLE, Activity.BUSY, Activity.IDLE))),
    ]
    if scenario == "subagent":
        subagent = subagent_of("a", json.loads(recording(version, scenario, "subagent.meta.json")))
        said = filter(transcript.is_said, recorded(version, scenario, "subagent.jsonl"))
        sources.append([seen.Recorded(row, subagent) for row in said])
    while any(sources):
        now += chance.choice((0, 0, 0.01, 0.1))
        (source,) = chance.choices(sources, [len(each) * (5 if each is sources[-1] else 1) for each in sources])
        events += turns.observe(source.pop(0), now) + turns.observe(seen.TimePassed(), now)
    events += turns.observe(seen.TimePassed(), now + 2 * QUIET_S)
    assert turns.at_rest(now + 2 * QUIET_S)
    return events, [print_output.result(e.turn, Facts(), Cost()) for e in events if isinstance(e, TurnEnded)]


@pytest.mark.parametrize("scenario", EXPECTED)
def test_each_turn_ends_once_with_its_own_answer(version, scenario):
    for seed in range(100):
        _, results = replay(version, scenario, seed)
        found = [(each["result"], each["num_turns"], each["usage"]["output_tokens"]) for each in results]
        assert found == EXPECTED[scenario], seed
        assert len(results[0]["permission_denials"]) == (scenario == "denial")


@pytest.mark.parametrize("arrives", [True, False])
def test_a_late_reply_is_waited_for_and_a_lost_one_is_an_error(version, arrives):
    written = recorded(version, "tool_loop")
    last = max(n for n, row in enumerate(written) if isinstance(row, rows.Reply))
    turns = Turns(Capabilities())
    turns.observe(seen.PromptSent(Prompt("go")), 0)
    turns.observe(seen.ActivitySeen(Activity.IDLE), 0)
    for row in written[:last]:
        turns.observe(seen.Recorded(row), 0)
    assert turns.observe(seen.TimePassed(), 2 * QUIET_S) == []
    for row in written[last:] * arrives:
        turns.observe(seen.Recorded(row), 2 * QUIET_S)
    (ended,) = turns.observe(seen.TimePassed(), 2 * REPLY_LAG_S)
    result = print_output.result(ended.turn, Facts(), Cost())
    assert (result["is_error"], result["result"]) == ((False, "finished") if arrives else (True, None))


def test_replies_that_overtake_the_first_prompt_are_put_behind_it(version):
    said = filter(transcript.is_said, recorded(version, "tool_loop"))
    prompt, *rest = [(row.time, seen.Recorded(row)) for row in said]
    for late in range(len(rest) + 1):
        written = [*rest[:late], prompt, *rest[late:]]
        for cut in range(len(written)):
            order = _PromptFirst()
            assert order.ordered(written[:cut]) + order.ordered(written[cut:]) == [prompt, *rest]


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
