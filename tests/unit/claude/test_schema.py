"""The verdicts and refusals of --json-schema. tests/e2e/guards/test_schema.py holds the real -p to the same tables."""

import http.server
import random
import threading
from typing import Literal

import pydantic
import pytest

from pty_claude._claude.cli.arguments import parse
from pty_claude._claude.cli.call import Call
from pty_claude._claude.hooks import schema, schema_server
from pty_claude._errors import WordedError

DRAFT_7 = "http://json-schema.org/draft-07/schema#"
STRING, NUMBER = {"type": "string"}, {"type": "number"}
DEFINITIONS = {
    "definitions": {
        "text": STRING,
        "a/b~ é": NUMBER,
        "Page[名前]": NUMBER,
        "anchored": {"$id": "#anchor", **STRING},
        "embedded": {
            "$id": "https://example.invalid/folder/one.json",
            "items": [{"$ref": "#/definitions/text"}, {"$ref": "two.json"}],
            "definitions": {"text": NUMBER, "two": {"$id": "two.json", "type": "null"}},
        },
        "urn": {"$id": "urn:example:thing", "items": {"$ref": "#/definitions/n"}, "definitions": {"n": NUMBER}},
    },
    "$defs": {
        "tree": {"type": "array", "items": {"$ref": "#/$defs/tree"}},
        "named": {"$id": "#named", **NUMBER},
        "group": {"maybe": {**STRING, "nullable": True}},
        "alias": {"$ref": "#/definitions/text"},
        "unused": {"unknown": 1, "$ref": "#/nowhere", "pattern": "("},
    },
}


# What zod 4 writes for z.email() and z.iso.date().
EMAIL = r"^(?!\.)(?!.*\.\.)([A-Za-z0-9_'+\-\.]*)[A-Za-z0-9_+-]@([A-Za-z0-9][A-Za-z0-9\-]*\.)+[A-Za-z]{2,}$"
DATE = r"^\d{4}-(?:(?:0[13578]|1[02])-(?:0[1-9]|[12]\d|3[01])|(?:02)-(?:0[1-9]|1\d|2[0-8]))$"

# A schema, values that fit, and values that do not.
VERDICTS = [
    ({"pattern": r"^\p{L}+$"}, ["é", "名前", 5], ["1"]),
    ({"pattern": "^a$"}, ["a"], ["a\n"]),
    ({"pattern": r"^\d\w$"}, ["1a"], ["١a", "1é"]),
    ({"pattern": r"^\s$"}, ["\ufeff"], ["\x1c"]),
    ({"pattern": "^.$"}, ["😀"], ["\r", "\u2028"]),
    ({"pattern": r"^(?<x>.)\k<x>$"}, ["aa"], ["ab"]),
    ({"pattern": "(?<=a+)b"}, ["aab"], ["b"]),
    ({"pattern": r"^[^]\u{1F600}\ud83d\ude00$"}, ["\n😀😀"], ["😀"]),
    ({"pattern": r"^[^\0\ud800-\udfff][[\b]\/\cJ$"}, ["a[/\n"], ["a"]),
    ({"pattern": r"\bfoo\b"}, ["a foo"], ["afoo"]),
    ({"pattern": r"^(\p{Extended_Pictographic}|\p{Script=Han})+$"}, ["😀名"], ["a"]),
    ({"pattern": r"^[\p{L}\s]{1,1000}$"}, ["é é"], [""]),
    ({"format": "email", "pattern": EMAIL}, ["a.b@example.invalid"], ["a..b@example.invalid"]),
    ({"format": "date", "pattern": DATE}, ["2026-01-31"], ["2026-02-30"]),
    ({"format": "email"}, ["no address"], []),
    ({"format": "unheard-of"}, ["x"], []),
    ({"contentEncoding": "base64", "contentMediaType": "application/json"}, ["!"], []),
    ({"maxLength": 1}, ["😀"], ["e\u0301"]),
    ({"minLength": 2}, ["ab"], ["😀"]),
    ({"type": "integer"}, [1.0, 1e300, 10**30], [1.5, True]),
    ({"type": "integer", "minimum": -(2**53) + 1, "maximum": 2**53 - 1}, [2**53 - 1], [2**53]),
    ({"type": "integer", "maximum": 2**63 - 1}, [2**63 - 1, 2**63], [2**64]),
    ({"maximum": 2**53}, [2**53 + 1], [2**53 + 2]),
    ({"enum": [12345678901234567890123]}, [12345678901234567890123], [1]),
    ({"type": ["string", "null"]}, ["", None], [0]),
    ({**STRING, "nullable": True}, [None], [1]),
    ({**STRING, "nullable": False}, [""], [None]),
    ({"type": ["string"], "nullable": True}, [None], [1]),
    ({**STRING, "nullable": True, "enum": ["a"]}, ["a"], [None]),
    ({"properties": {"nullable": STRING, "format": NUMBER}}, [{"nullable": ""}], [{"format": ""}]),
    ({"const": {"nullable": True, "type": "string"}}, [{"nullable": True, "type": "string"}], [{}]),
    ({"multipleOf": 0.01}, [19.99, 0.07, -0.07, 0.1 + 0.2, 1e308], [1.005]),
    ({"multipleOf": 1}, [1.0000001, 1e21, "a"], [1.00001]),
    ({"exclusiveMinimum": 1e-7, "exclusiveMaximum": 1e21}, [1], [0, 1e21]),
    ({"minimum": 1e-6}, [1, "0"], [0]),
    ({"const": 1.0}, [1], [True]),
    ({"const": {"a": [0], "b": 1}}, [{"b": 1, "a": [0.0]}], [{}]),
    ({"enum": [[0], "é"]}, [[0]], [[False]]),
    ({"uniqueItems": True}, [[1, True, "1", [1], [True]]], [[1, 1.0], [{}, {}]]),
    ({"items": [STRING, NUMBER]}, [[], ["a", 1, None]], [[1, "a"]]),
    ({"items": [{}], "additionalItems": False}, [[1]], [[1, 2]]),
    ({"items": [{}], "additionalItems": STRING}, [[1, "a"]], [[1, 2]]),
    ({"items": False}, [[]], [[1]]),
    ({"contains": STRING}, [[1, "a"]], [[1]]),
    ({"minItems": 1}, [[1], {}], [[]]),
    ({"maxProperties": 0}, [{}, [1]], [{"a": 1}]),
    ({"required": ["a"]}, [{"a": None}], [{}]),
    ({"patternProperties": {r"^\p{Lu}$": NUMBER}, "additionalProperties": False}, [{"É": 1}], [{"É": ""}, {"é": 1}]),
    ({"properties": {"a": {}}, "additionalProperties": STRING}, [{"a": 1}], [{"b": 1}]),
    ({"propertyNames": {"maxLength": 1}}, [{"a": 1}], [{"ab": 1}]),
    ({"dependencies": {"a": ["c"], "b": {"required": ["d"]}}}, [{"c": 1}], [{"a": 1}, {"b": 1}]),
    ({"not": STRING}, [1], [""]),
    ({"anyOf": [STRING, False]}, [""], [1]),
    ({"oneOf": [NUMBER, {"minimum": 1}]}, [0, ""], [1]),
    ({"allOf": [NUMBER, {"minimum": 1}]}, [1], [0]),
    ({"if": NUMBER, "else": STRING}, [1, ""], [None]),
    ({"$id": "#/properties/generated", **STRING}, [""], [1]),
    ({"$ref": "#/definitions/text", "maxLength": 2}, ["ok"], ["long", 1]),
    ({"$ref": "#/definitions/a~1b~0%20é"}, [1], [""]),
    ({"$ref": "#/definitions/Page[名前]"}, [1], [""]),
    ({"$ref": "#anchor"}, [""], [1]),
    ({"$ref": "#named"}, [1], [""]),
    ({"$ref": "#/$defs/alias"}, [""], [1]),
    ({"$ref": "#/$defs/group/maybe"}, [None], [1]),
    ({"$ref": "#/$defs/tree"}, [[[], [[]]]], [[[1]]]),
    ({"$ref": "https://example.invalid/folder/one.json"}, [[1, None]], [["", 1]]),
    ({"$ref": "urn:example:thing"}, [[1]], [[""]]),
    ({"$ref": DRAFT_7}, [STRING, True], [{"minLength": -1}]),
]


def used(definition):
    """Draft 7 does not look into `$defs`."""
    return {"$ref": "#/$defs/a", "$defs": {"a": definition}}


def nested(levels, around):
    value = {}
    for _ in range(levels):
        value = around(value)
    return value


# A schema and a part of the reason. One of each kind comes first, which is as far as the real -p is asked.
REFUSALS = [
    ({"$ref": "#/definitions/nope"}, "/definitions/nope"),
    ({"$schema": "https://json-schema.org/draft/2020-12/schema"}, '"$schema" must name draft 7 or be left out'),
    ({"properties": {"a": {"x-note": 1}}}, '/properties/a: unknown keyword "x-note"'),
    ({"required": True}, '/required: true is not of type "array"'),
    (used({**STRING, "pattern": "(?i)a"}), '/$defs/a: "(?i)a" is not a regular expression'),
    (used({"$ref": "#/$defs/a"}), '"$ref" leads round in a circle'),
    (used({"nullable": True}), '"nullable" needs "type"'),
    ({"$schema": "http://json-schema.org/draft-04/schema#"}, "draft-04"),
    ({"$schema": "http://json-schema.org/draft-06/schema#"}, "draft-06"),
    ({"$schema": "https://json-schema.org/draft-07/schema#"}, "https"),
    ({"$schema": "https://json-schema.org/draft/2019-09/schema"}, "2019-09"),
    ({"$schema": 7}, "but is 7"),
    ({"$async": True}, 'unknown keyword "$async"'),
    ({"default": [0] * 100_000}, "more than 100,000 values"),
    (nested(250, lambda inner: {"not": inner}), "more than 250 levels"),
    ({"id": "a"}, 'unknown keyword "id"'),
    ({"prefixItems": [{}]}, 'unknown keyword "prefixItems"'),
    ({"$ref": "#a", "$defs": {"a": {"$anchor": "a"}}}, 'unknown keyword "$anchor"'),
    ({"$ref": "#"}, "circle"),
    ({"$ref": "#/$defs/a", "$defs": {"a": {"$ref": "#/$defs/b"}, "b": {"$ref": "#/$defs/a"}}}, "circle"),
    ({"$ref": "http://[a"}, "http://"),
    ({"exclusiveMinimum": True}, '/exclusiveMinimum: true is not of type "number"'),
    ({"type": "null", "nullable": False}, "contradicts"),
    ({**STRING, "nullable": 1}, "true or false"),
    ({"if": {}}, '"if" needs'),
    ({"else": {}}, 'need "if"'),
    ({"additionalItems": False}, '"additionalItems" needs'),
    ({"patternProperties": {"(?P<a>.)": STRING}}, "regular expression"),
    ({"pattern": r"[\w-.]"}, '/pattern: the value is not a "regex"'),
    ({"enum": []}, '"enum" must not be empty'),
    (used({"required": True}), "/$defs/a/required"),
    (used({"type": "text"}), "/$defs/a/type"),
    (used({"multipleOf": 0}), "/$defs/a/multipleOf"),
    (used(None), "/$defs/a"),
]


class Part(pydantic.BaseModel):
    kind: Literal["nut", "bolt", "screw", "nail", "rivet"]
    weight: float = pydantic.Field(gt=0, multiple_of=0.1)
    parts: list["Part"] = []


class Order(pydantic.BaseModel, extra="forbid"):
    main: Part | None = pydantic.Field(description="The largest")
    tags: set[str] = set()
    counts: dict[str, int] = {}
    link: pydantic.AnyUrl | None = None


def complaint(given, answer):
    schema.check(given)
    *_, last = schema.complaints(given, answer)
    return last


@pytest.mark.parametrize(("rule", "good", "bad"), VERDICTS, ids=[ascii(case[0])[:60] for case in VERDICTS])
def test_verdicts(rule, good, bad):
    given = {"properties": {"v": rule}, **DEFINITIONS}
    for value in good:
        assert complaint(given, {"v": value}) is None
    for value in bad:
        assert complaint(given, {"v": value}).startswith("Output does not match required schema: /v")


@pytest.mark.parametrize(("given", "why"), REFUSALS, ids=[why for _, why in REFUSALS])
def test_refusals(given, why):
    with pytest.raises(WordedError, match=r"^Error: --json-schema is not a valid JSON Schema: ") as refusal:
        schema.check(given)
    assert why in str(refusal.value)


@pytest.mark.parametrize("value", ["NaN", "-Infinity", "[" * 100_000], ids=len)
def test_what_only_python_would_parse_is_not_json(value):
    with pytest.raises(WordedError, match="is not valid JSON: "):
        Call(parse([f'--json-schema={{"const": {value}}}']))


@pytest.mark.parametrize("draft", [DRAFT_7, DRAFT_7[:-1], "http://json-schema.org/schema#", ""])
def test_the_names_of_draft_7(draft):
    assert complaint({"$schema": draft, "type": "array"}, {}).endswith('root: the value is not of type "array"')


def test_a_complaint_says_what_to_change_inside_an_alternative():
    said = complaint(Order.model_json_schema(), {"main": {"kind": "pin"}, "colour": 1})
    assert '/main/kind: the value is not one of ["nut", "bolt", "screw", "nail", "rivet"]' in said
    assert '/main: "weight" is a required property' in said
    assert "'colour' was unexpected" in said


@pytest.mark.parametrize(
    "answer", [{"a": [1] * 2000}, {"a": "x" * 10**6}, {f"{n}" + "k" * 10**4: 1 for n in range(100)}], ids=len
)
def test_a_complaint_is_short_whatever_the_answer(answer):
    given = {"additionalProperties": {"type": "array", "items": {"enum": [f"word {n}" for n in range(1000)]}}}
    assert 50 < len(complaint(given, answer)) < 8100


def test_lone_surrogates():
    given = {"properties": {"v": {"pattern": "^[^a]$", "enum": ["\udc00"]}, "\ud800": STRING}}
    assert complaint(given, {"v": "\udc00"}) is None
    assert complaint(given, {"v": "\ufffd"}) is None  # as Claude Code hands it over
    assert "is not one of" in complaint(given, {"v": "b"})


def test_numbers_beyond_a_double():
    given = {"properties": {"v": {"minimum": -(10**400), "maximum": 1e400, "maxLength": 10**30}}}
    assert complaint(given, {"v": 1e308}) is None


@pytest.mark.parametrize("pattern", [r"^(\w+\s?)*$", r"^(?=t)(\w+\s?)*$", r"^(\w+\s?)*\1$"])
def test_a_pattern_that_backtracks(pattern):
    answer = {"v": "the quick brown fox jumps over the lazy dog and then runs far away!"}
    said = complaint({"properties": {"v": {"pattern": pattern}}}, answer)
    assert "does not match" in said or "takes too long to match" in said


def test_a_ref_that_comes_back_to_the_same_value_adds_nothing():
    given = {"allOf": [{"$ref": "#"}], "required": ["a"]}
    assert complaint(given, {"a": 1}) is None
    assert complaint(given, {}).endswith('schema: root: "a" is a required property')


def test_a_long_chain_of_definitions():
    chain = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}]} for n in range(1000)}
    given = {"$ref": "#/$defs/d0", "$defs": {**chain, "d1000": {"required": ["a"]}}}
    assert complaint(given, {}).endswith('root: "a" is a required property')


def test_unique_items_in_a_long_array():
    given, items = {"additionalProperties": {"uniqueItems": True}}, [{"n": n} for n in range(50_000)]
    assert complaint(given, {"v": items}) is None
    assert "non-unique" in complaint(given, {"v": [*items, {"n": 7}]})


def test_the_deepest_schema_and_answer():
    deepest = nested(249, lambda inner: {"additionalProperties": inner})
    assert complaint(deepest, deepest) is None
    assert schema.for_tool(deepest)["type"] == "object"
    assert "is not of type" in complaint({"type": "array"}, deepest)
    assert "nested more than 250 levels" in complaint({}, nested(100_000, lambda inner: {"a": inner}))


@pytest.mark.parametrize("keyword", ["$ref", "$schema"])
@pytest.mark.parametrize("place", ["root", "definition", "relative"])
@pytest.mark.parametrize("source", ["server", "file"])
def test_nothing_is_fetched(tmp_path, keyword, place, source):
    asked = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    (tmp_path / "other.json").write_text('{"type": "string"}')
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        base = f"http://127.0.0.1:{server.server_port}" if source == "server" else tmp_path.as_uri()
        given = {
            "root": {keyword: f"{base}/other.json"},
            "definition": used({keyword: f"{base}/other.json", "$ref": f"{base}/other.json"}),
            "relative": {"$id": f"{base}/this.json", keyword: "other.json"},
        }
        with pytest.raises(WordedError, match=r"other\.json"):
            schema.check(given[place])
        server.shutdown()
    assert asked == []


def test_the_last_error_is_shortened():
    assert schema_server.given_up(5, "x" * 601).endswith(f": {'x' * 600}…")


def test_an_ordinary_schema_is_offered_as_it_is():
    given = {"type": "object", "properties": {"a": {"$ref": "#/$defs/a"}}, "$defs": {"a": {"maximum": 1}}}
    assert schema.for_tool(given) == given


def test_what_would_cost_us_the_tool_is_mended():
    given = {"type": ["object", "null"], "properties": {"a (b)": STRING, "pair": {"items": [STRING]}}}
    assert schema.for_tool(given) == {
        "$schema": DRAFT_7,
        "type": "object",
        "properties": {"pair": {"items": [STRING]}},
        "patternProperties": {r"^a \(b\)$": STRING},
    }


def test_nonsense_is_refused_or_judged():
    pick = random.Random(1).choice
    keys = "$id $ref $defs $schema $anchor type nullable enum const not anyOf if then items required pattern".split()
    keys += "properties patternProperties dependencies multipleOf maxLength uniqueItems format title".split()
    leaves = [None, True, False, 0, -1, 1.5, 10**400, "", "(", "string", "#/$defs", "//[", "../%", "\ud800", [], {}]

    def anything(depth):
        shape = pick(["leaf", "list", "object", "object"]) if depth else "leaf"
        if shape == "leaf":
            return pick(leaves)
        members = [anything(depth - 1) for _ in range(pick([1, 1, 2]))]
        return members if shape == "list" else {pick(keys): each for each in members}

    outcomes = set()
    for _ in range(1500):
        given = {"additionalProperties": {"$ref": "#/$defs/a"}, "$defs": {"a": anything(3)}}
        try:
            schema.check(given)
        except WordedError:
            outcomes.add("refused")
        else:
            assert schema.for_tool(given)["type"] == "object"
            outcomes.add(complaint(given, {key: anything(2) for key in "abcd"}) is None)
    assert outcomes == {"refused", True, False}
