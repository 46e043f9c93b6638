"""--wait-for-reset, on the made-up account."""

import json
import re
import time

import pytest

from pty_claude._claude.cli.prompt import GO_ON_AFTER_LIMIT
from pty_claude._testing.account import SOON, Account, usage_limit
from pty_claude._testing.model import USAGE, Reply, use
from tests.e2e.ways import without_module
from tests.harness import JSON, LIVE, STREAM, deltas, interrupt, lines, picked, turn, user

pytestmark = pytest.mark.since("2.1.332")

WAIT = "--wait-for-reset"
ECHO, TOUCH = use("Bash", command="echo hi"), use("Bash", command="touch made")
LIMIT = object()  # in a script: a refusal whose reset is three seconds after it


def play(box, *script):
    """Gives the times at which the limits end, and those of the requests."""
    left, resets, times = list(script), [], []

    def next_reply(_):
        times.append(time.time())
        if (reply := left.pop(0)) is not LIMIT:
            return reply
        resets.append(int(time.time()) + 3)
        return usage_limit("five_hour", resets[-1])

    box.model.otherwise = next_reply
    return resets, times


@pytest.mark.sample
@pytest.mark.parametrize("way", ["module", "no module", "team", "beside a file"])
def test_a_turn_sleeps_through_a_limit_and_has_one_result(box, way):
    account = Account(box, "team" if way == "team" else "max")
    if way == "no module":
        without_module(box)
    box.write("mine.json", {})
    resets, times = play(box, Reply(TOUCH), LIMIT, Reply("Again.", ECHO), Reply("Done."))
    before, settings = box.consents(), ["--settings=mine.json"] if way == "beside a file" else []
    done = box.run("-p", "go", WAIT, "--max-turns=3", *STREAM, "--include-partial-messages", *settings)
    events = lines(done.stdout)
    (result,) = (event for event in events if event["type"] == "result")
    assert picked([result], "result", "is_error", "num_turns", "api_error_status") == [["Done.", False, 3, None]]
    assert (len(result["permission_denials"]), result["usage"]["output_tokens"]) == (1, 3 * USAGE["output_tokens"])
    assert (done.returncode, done.stderr, "".join(deltas(events, "text"))) == (0, "", "Again.Done.")
    refusals = [e["rate_limit_info"] for e in events if e.get("rate_limit_info", {}).get("status") == "rejected"]
    assert ([each["resetsAt"] for each in refusals], [e for e in events if e.get("error")]) == (resets, [])
    assert (box.model.requests[2].prompt.strip(), times[2] > resets[0]) == (GO_ON_AFTER_LIMIT, True)
    assert (len(box.transcripts()), box.consents()) == (1, before)
    assert not [call for call in account.calls if re.search("overage|credits|upgrade", call)]


@pytest.mark.thorough
def test_after_a_limit_in_the_first_request_the_schema_still_holds(box):
    Account(box)
    play(box, LIMIT, Reply(use("mcp__pty-claude__StructuredOutput", n=1)))
    result = box.json("-p", "count them", WAIT, *JSON, "--json-schema", json.dumps({"type": "object"}))
    assert (result["structured_output"], "count them" in box.model.requests[-1]) == ({"n": 1}, True)


@pytest.mark.thorough
@pytest.mark.parametrize("cap", ["--max-turns=2", "--max-budget-usd=0.001"])
def test_what_was_used_before_the_sleep_counts(box, cap):
    Account(box)
    play(box, Reply(ECHO), LIMIT, Reply(ECHO), Reply("too far"))
    result = json.loads(box.run("-p", "go", WAIT, *JSON, cap).stdout)
    assert (result["subtype"][:9], len(box.model.requests)) == ("error_max", 3)


@pytest.mark.thorough
def test_a_limit_in_a_subagent(box):
    Account(box)
    agent = use("Agent", description="look", prompt="look around", run_in_background=False)
    play(box, Reply(agent), LIMIT, LIMIT, Reply(agent), Reply("Found."), Reply("Done."))
    assert box.run("-p", "go", WAIT).stdout == "Done.\n"


@pytest.mark.thorough
def test_a_task_that_ends_during_the_sleep_does_not_end_the_turn(box):
    Account(box)
    task = use("Bash", command="until [ -e over ]; do sleep 0.1; done", run_in_background=True)
    box.script(Reply(task), usage_limit("five_hour"), Reply("Done."))
    running = box.start("-p", "go", WAIT, "--allowedTools=Bash", *STREAM, "--include-partial-messages")
    running.process.stdin.close()
    while running.until("rate_limit_event")["rate_limit_info"]["status"] != "rejected":
        pass
    box.write("over", "")
    assert picked([running.until("result")], "result", "is_error") == [["Done.", False]]
    assert ("".join(deltas(running.seen, "text")), running.process.wait()) == ("Done.", 0)


@pytest.mark.thorough
def test_the_timeout_still_holds(box):
    Account(box)
    box.script(usage_limit("five_hour"))
    done = box.run("-p", "go", WAIT, *JSON, "--timeout=6000")
    assert (done.returncode, json.loads(done.stdout)["errors"]) == (124, ["timed out after 6000 ms (--timeout)"])


@pytest.mark.thorough
def test_an_interrupt_ends_the_sleep(box):
    Account(box)
    box.script(usage_limit("five_hour"))
    running = box.start(*LIVE, WAIT)
    running.send(user("go"))
    assert running.until("rate_limit_event")["rate_limit_info"]["resetsAt"] == SOON
    assert interrupt(running)["subtype"] == "error_during_execution"
    assert (turn(running, "2 more")["result"], box.model.requests[-1].prompt.strip()) == ("OK", "2 more")
    assert running.finish()[0] == 0
