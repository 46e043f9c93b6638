"""--json-schema beside the real -p, on the tables of the unit tests."""

import json
import re

import pytest

from pty_claude._testing.model import Reply, use
from tests.harness import JSON
from tests.oracle import same
from tests.unit.test_schema import DEFINITIONS, REFUSALS, STRING, VERDICTS, Order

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


def test_what_pydantic_writes():
    good = {"main": {"kind": "nut", "weight": 0.3, "parts": [{"kind": "bolt", "weight": 1}]}, "link": "no address"}
    script = answers({"main": {"kind": "pin"}, "tags": ["a", "a"], "counts": {"a": 1.5}}, good)
    seen = same("go", "--json-schema", json.dumps(Order.model_json_schema()), *JSON, script=script, also=faulted)
    assert (seen["also"], seen["out"][0]["structured_output"]) == ([["counts", "main", "tags"]], good)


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


@pytest.mark.parametrize("schema", [schema for schema, _ in REFUSALS[:7]])
def test_a_broken_schema_is_refused_before_any_request(box, schema):
    for run in (box.oracle, box.run):
        done = run("go", "--json-schema", json.dumps({"type": "object", **schema}))
        assert (done.returncode, done.stdout, box.model.requests) == (1, "", [])
        assert done.stderr.startswith("Error: --json-schema is not a valid JSON Schema: ")
