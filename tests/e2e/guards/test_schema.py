"""--json-schema beside the real -p, on the tables of the unit tests."""

import contextlib
import json
import re
import signal
import subprocess

import psutil
import pytest

from pty_claude._claude.hooks.schema import TOO_COSTLY
from pty_claude._testing.model import Reply, use
from tests.harness import JSON, wait_until
from tests.oracle import same
from tests.unit.claude.test_schema import DEFINITIONS, REFUSALS, STRING, VERDICTS, Order

pytestmark = pytest.mark.since("2.1.358")  # the validator's options vary between releases


def answers(*values):
    return [Reply(use("StructuredOutput", **value)) for value in values]


def told(box):
    """What the model was told of each answer but the last. An MCP server's words may come as a block."""
    blocks = [block for request in box.model.requests for block in request.newest if block["type"] == "tool_result"]
    texts = [each["content"] if isinstance(each["content"], str) else each["content"][0]["text"] for each in blocks]
    return [text.partition("\n\n<system-reminder>")[0] for text in texts]


def faulted(box):
    """The properties at the root that each complaint names."""
    return [sorted(set(re.findall(r"[:,;] /(\w+)", text))) for text in told(box)]


@pytest.mark.thorough
@pytest.mark.parametrize("start", range(0, len(VERDICTS), 24))
def test_every_verdict(start):
    """A complaint has room for only so many faults, so the table is taken in parts."""
    part = list(enumerate(VERDICTS[start : start + 24]))
    rules = {f"c{n}": {"items": rule} for n, (rule, _, _) in part}
    rules |= {f"c{n}_{at}": {"$ref": f"#/properties/c{n}/items"} for n, case in part for at in range(len(case[2]))}
    good = {f"c{n}": values for n, (_, values, _) in part}
    bad = {f"c{n}_{at}": value for n, (_, _, values) in part for at, value in enumerate(values)}
    schema = json.dumps({"properties": rules, **DEFINITIONS})
    seen = same("go", "--json-schema", schema, *JSON, script=answers(bad, good), also=faulted)
    assert seen["also"] == [sorted(bad)]
    assert seen["out"][0]["structured_output"].keys() == good.keys()


@pytest.mark.thorough
def test_what_pydantic_writes():
    good = {"main": {"kind": "nut", "weight": 0.3, "parts": [{"kind": "bolt", "weight": 1}]}, "link": "no address"}
    script = answers({"main": {"kind": "pin"}, "tags": ["a", "a"], "counts": {"a": 1.5}}, good)
    seen = same("go", "--json-schema", json.dumps(Order.model_json_schema()), *JSON, script=script, also=faulted)
    assert (seen["also"], seen["out"][0]["structured_output"]) == ([["counts", "main", "tags"]], good)


@pytest.mark.thorough
def test_lone_surrogates(box):
    schema = json.dumps({"properties": {"v": {**STRING, "maxLength": 1, "description": "\ud83d"}}})
    for run in (box.oracle, box.run):
        box.script(*answers({"v": "\ud800\ud800"}, {"v": "\ud800"}))
        assert len(json.loads(run("go", "--json-schema", schema, *JSON).stdout)["structured_output"]["v"]) == 1


def test_a_schema_that_an_mcp_tool_may_not_have():
    schema = {"type": ["object", "null"], "properties": {"full name": STRING, "pair": {"items": [STRING]}}}
    script = answers({"full name": 1, "pair": [1]}, {"full name": "A"})
    seen = same("go", "--json-schema", json.dumps(schema), *JSON, script=script, also=faulted)
    assert seen["out"][0]["structured_output"] == {"full name": "A"}


@pytest.mark.sample
@pytest.mark.parametrize("schema", [schema for schema, _ in REFUSALS[:7]])
def test_a_broken_schema_is_refused_before_any_request(box, schema):
    for run in (box.oracle, box.run):
        done = run("go", "--json-schema", json.dumps({"type": "object", **schema}))
        assert (done.returncode, done.stdout, box.model.requests) == (1, "", [])
        assert done.stderr.startswith("Error: --json-schema is not a valid JSON Schema: ")


def doubling(levels):
    """A small schema whose every level tries the next one twice, so that no list of its faults is ready in time."""
    rules = {f"d{n}": {"anyOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(levels)}
    last = {"type": "array", "items": {"type": "string"}}
    return json.dumps({"properties": {"v": {"$ref": "#/$defs/d0"}}, "$defs": {**rules, f"d{levels}": last}})


@pytest.mark.thorough
def test_a_pattern_that_backtracks_is_a_fault_like_any_other(box):
    schema = json.dumps({"properties": {"v": {**STRING, "pattern": r"^(\w+\s?)*$"}}})
    box.script(*answers({"v": "the quick brown fox jumps over the lazy dog and then runs far away!"}, {"v": "a fox"}))
    assert box.json("go", "--json-schema", schema, *JSON)["structured_output"] == {"v": "a fox"}
    assert faulted(box) == [["v"]]


@pytest.mark.thorough
def test_an_answer_with_too_many_faults_to_list(box):
    box.script(*answers({"v": [1]}, {"v": ["a"]}))
    assert box.json("go", "--json-schema", doubling(60), *JSON)["structured_output"] == {"v": ["a"]}
    assert "in too many ways to list" in told(box)[0]


@pytest.mark.thorough
def test_an_answer_that_cannot_be_judged_in_time_counts_as_wrong(box):
    slow = {"anyOf": [{"pattern": r"^(\w+\s?)*\1$"}, STRING]}
    schema = json.dumps({"properties": {"v": {"items": {"allOf": [slow] * 100}}}})
    box.script(*answers({"v": [f"{'a' * 40}{n}!" for n in range(500)]}, {"v": []}))
    assert box.json("go", "--json-schema", schema, *JSON)["structured_output"] == {"v": []}
    assert told(box) == [TOO_COSTLY]


def test_a_signal_ends_a_run_in_the_middle_of_a_check(box):
    box.script(*answers({"v": [1]}))
    running = box.start("go", "--json-schema", doubling(60), *JSON, stdin=subprocess.DEVNULL)
    ours = psutil.Process(running.process.pid)
    wait_until(lambda: box.model.requests, "the request")
    check = wait_until(lambda: next(filter(is_a_check, ours.children()), None), "the check")
    check.suspend()  # so it never uses up its time
    ours.terminate()
    assert (running.finish()[0], check.is_running()) == (128 + signal.SIGTERM, False)


def is_a_check(process):
    with contextlib.suppress(psutil.Error):
        return process.cmdline() == process.parent().cmdline() and process.cpu_times().user > 0.2


@pytest.mark.thorough
def test_of_several_answers_in_one_reply_the_last_that_fits_counts():
    calls = [use("StructuredOutput", v=value) for value in ("a", "b", 1)]
    seen = same("go", "--json-schema", json.dumps({"properties": {"v": STRING}}), *JSON, script=[Reply(*calls)])
    assert seen["out"][0]["structured_output"] == {"v": "b"}
