"""Recorded transcripts, replayed with the status file and a subagent's file arriving in any order."""

import json
import random

import pytest

from pty_claude._claude.cli.prompt import Prompt
from pty_claude._claude.records import rows, transcript
from pty_claude._claude.records.status import Activity
from pty_claude._claude.records.subagents import subagent_of
from pty_claude._engine import observations as seen
from pty_claude._engine.turn_states import GUESSED_QUIET_S, QUIET_S
from pty_claude._engine.turns import Turns
from pty_claude._events import Message, TurnEnded
from pty_claude._values import Cost, Facts
from pty_claude._wire import print_output
from tests.unit.recorded import capabilities_of, each_release, recording, rows_of

# By scenario, for each turn: its result, num_turns and output tokens.
EXPECTED = {
    "tool_loop": [("finished", 2, 24)],
    "denial": [("refused", 2, 24)],
    "subagent": [("done", 2, 24)],
    "background": [("started", 2, 24), ("ended", 1, 12)],
}
LONG_S = 2 * GUESSED_QUIET_S

pytestmark = each_release


def results(events):
    return [print_output.result(event.turn, Facts(), Cost()) for event in events if isinstance(event, TurnEnded)]


def in_order(written):
    """As the follower hands them on. A quick reply can be written before its prompt."""
    first = next(row for row in written if isinstance(row, rows.Prompted))
    return [first, *(row for row in written if row is not first)]


def replays(version, scenario):
    """The events of many runs. Each source keeps its order, and Claude Code may be idle long before its last row."""
    capabilities, main = capabilities_of(version), in_order(rows_of(version, scenario))
    observed = [list(map(seen.Recorded, main)), list(map(seen.ActivitySeen, (Activity.BUSY, Activity.IDLE)))]
    if scenario == "subagent":
        subagent = subagent_of("a", json.loads(recording(version, scenario, "subagent.meta.json")))
        said = sorted(filter(transcript.is_said, rows_of(version, scenario, "subagent.jsonl")), key=lambda r: r.time)
        observed.append([seen.Recorded(row, subagent) for row in said])
    for seed in range(100):
        chance, turns, events, now = random.Random(seed), Turns(capabilities), [], 0
        sources = list(map(list, observed))
        for observation in (seen.ActivitySeen(Activity.IDLE), seen.CallDenied("This command requires approval")):
            turns.observe(observation, now)
        turns.observe(seen.PromptSent(Prompt("go")), now)
        while any(sources):
            now += chance.choice((0, 0, 0.01, 0.1))
            (source,) = chance.choices(sources, [len(each) * (5 if each is sources[-1] else 1) for each in sources])
            events += turns.observe(source.pop(0), now) + turns.observe(seen.TimePassed(), now)
        events += turns.observe(seen.TimePassed(), now + 2 * QUIET_S)
        assert turns.at_rest(now + 2 * QUIET_S), seed
        yield events


@pytest.mark.parametrize("scenario", EXPECTED)
def test_each_turn_ends_once_with_its_own_answer(version, scenario):
    for ended in map(results, replays(version, scenario)):
        assert [(each["result"], each["num_turns"], each["usage"]["output_tokens"]) for each in ended] == EXPECTED[
            scenario
        ]
        assert len(ended[0]["permission_denials"]) == (scenario == "denial")


def without_last_reply(version):
    """A turn that is idle, with every row but the answer. Also gives that row."""
    written = in_order(rows_of(version, "tool_loop"))
    *_, answer = (row for row in written if isinstance(row, rows.Reply))
    turns = Turns(capabilities_of(version))
    observed = [seen.PromptSent(Prompt("go")), seen.ActivitySeen(Activity.IDLE)]
    for observation in [*observed, *(seen.Recorded(row) for row in written if row is not answer)]:
        turns.observe(observation, 0)
    assert turns.observe(seen.TimePassed(), 2 * QUIET_S) == []
    return turns, answer


def test_a_late_reply_is_waited_for(version):
    turns, answer = without_last_reply(version)
    turns.observe(seen.Recorded(answer), 2 * QUIET_S)
    (result,) = results(turns.observe(seen.TimePassed(), LONG_S))
    assert (result["is_error"], result["result"]) == (False, "finished")


@pytest.mark.parametrize("ending", ["silence", "exit", "next turn"])
def test_a_lost_reply_is_an_error(version, ending):
    turns, _ = without_last_reply(version)
    (notice,) = (row for row in rows_of(version, "background") if isinstance(row, rows.TaskNotice))
    observation = {"silence": seen.TimePassed(), "exit": seen.Exited(), "next turn": seen.Recorded(notice)}[ending]
    (result,) = results(turns.observe(observation, LONG_S))
    assert (result["is_error"], result["result"]) == (True, None)
    assert "without recording the model's reply" in result["errors"][0]


def test_an_api_error_is_an_error(version):
    for (result,) in map(results, replays(version, "api_error")):
        assert (result["is_error"], "API Error: 400" in result["result"]) == (True, True)


def test_a_subagents_messages_follow_the_call_that_they_name(version):
    for events in replays(version, "subagent"):
        messages = [event for event in events if isinstance(event, Message)]
        (call,) = messages[0].blocks
        assert (call.name, messages[0].parent) == ("Agent", None)
        assert [each.parent for each in messages if each.parent] == [call.id] * 4
