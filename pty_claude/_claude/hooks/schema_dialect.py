"""Print mode reads a `--json-schema` as draft 7 with changes. This says the same in draft 2019-09, for jsonschema-rs.

That draft has most of those changes already: it knows `$defs`, applies the keywords beside a `$ref`, and does not check
`contentEncoding`. Every subschema stays in its place, so a `$ref` leads where it did.
"""

import json
import re
import sys
from typing import Any
from urllib.parse import quote, unquote

import jsonschema_rs

from pty_claude._codec import Json, utf8

_HOLD_SCHEMAS = set(
    "items additionalItems contains additionalProperties propertyNames if then else not allOf anyOf oneOf".split()
)
_HOLD_NAMED_SCHEMAS = {"properties", "patternProperties", "dependencies", "definitions", "$defs"}
_HOLD_VALUES = set(
    "$id $ref type nullable const enum required maximum minimum exclusiveMaximum exclusiveMinimum multipleOf maxLength "
    "minLength pattern maxItems minItems uniqueItems maxProperties minProperties".split()
)
_NOTES = set(
    "$schema $comment $vocabulary title description default examples deprecated readOnly writeOnly format "
    "contentMediaType contentEncoding contentSchema".split()
)
_KNOWN = _HOLD_SCHEMAS | _HOLD_NAMED_SCHEMAS | _HOLD_VALUES | _NOTES
_ANCHOR = re.compile(r"[A-Za-z][-\w.:]*", re.ASCII)
_URI_SYNTAX = "%/#?:@!$&'()*+,;="
_REGEX = jsonschema_rs.Draft7Validator({"format": "regex"}, validate_formats=True)
_LARGEST_EXACT = 2**53
_TOLERANCE = 1e-6

REFUSAL = "pty-claude:refusal"


class _Refusal:
    """Marks a faulty subschema. Only what an answer can reach is compiled, so an unused one passes, as in `-p`."""

    def __init__(self, parent: Json, why: str, path: object) -> None:
        raise ValueError(why)


class _MultipleOf:
    """The keyword `multipleOf` with print mode's tolerance, by which 0.1 + 0.2 is a multiple of 0.1."""

    def __init__(self, parent: Json, divisor: float, path: object) -> None:
        self._divisor = divisor

    def validate(self, instance: object) -> None:
        if isinstance(instance, int | float) and not isinstance(instance, bool):
            fraction = instance / self._divisor % 1
            if min(fraction, 1 - fraction) > _TOLERANCE:
                raise ValueError(f"the value is not a multiple of {self._divisor}")


KEYWORDS: dict[str, Any] = {REFUSAL: _Refusal, "multipleOf": _MultipleOf}


def comparable(value: Json) -> Any:
    """A copy in which numbers are doubles and lone surrogates are U+FFFD, as in an answer from Claude Code."""
    text = utf8(json.dumps(value, ensure_ascii=False))
    return json.loads(text, parse_int=_integer, parse_constant=_finite)


def _integer(digits: str) -> float:
    return int(digits) if abs(float(digits)) < _LARGEST_EXACT else _finite(digits)


def _finite(number: str) -> float:
    return max(-sys.float_info.max, min(float(number), sys.float_info.max))


def translated(node: Any, root: Json) -> Any:
    """Takes a schema or a list of them. Draft 7 does not check `$defs`, so no value's shape is taken for granted."""
    if isinstance(node, list):
        return [translated(each, root) for each in node]
    if not isinstance(node, dict):
        return node
    schema: Json = {}
    for keyword, value in node.items():
        if keyword in _HOLD_NAMED_SCHEMAS and isinstance(value, dict):
            schema[keyword] = {name: translated(each, root) for name, each in value.items()}
        elif keyword in _HOLD_VALUES:
            schema[keyword] = value
        elif keyword not in _NOTES:  # an unknown one may be a group of definitions, which a `$ref` points into
            schema[keyword] = translated(value, root)
    if why := _fault(node, root):
        schema[REFUSAL] = why
    elif node.get("nullable") and "null" not in _types(node):
        schema["type"] = [*_types(node), "null"]
    for keyword in ("$id", "$ref"):
        if isinstance(node.get(keyword), str):  # print mode takes spaces, brackets and any alphabet in an address
            schema[keyword] = quote(node[keyword], safe=_URI_SYNTAX)
    if isinstance(node.get("$id"), str):
        address, _, anchor = schema.pop("$id").partition("#")
        if address:
            schema["$id"] = address
        if _ANCHOR.fullmatch(anchor):
            schema["$anchor"] = anchor
    return schema


def _types(node: Json) -> list[Any]:
    given = node.get("type", [])
    return given if isinstance(given, list) else [given]


def _fault(node: Json, root: Json) -> str | None:
    """What print mode refuses although draft 7 allows it. Most of these would silently check nothing."""
    if unknown := [keyword for keyword in node if keyword not in _KNOWN]:
        return f"unknown keyword {json.dumps(unknown[0])}"
    named = node.get("patternProperties")
    for pattern in (node.get("pattern"), *(named if isinstance(named, dict) else ())):
        if not _REGEX.is_valid(pattern):
            return f"{json.dumps(pattern)} is not a regular expression of JavaScript's"
    has_branch, lists_items = "then" in node or "else" in node, isinstance(node.get("items"), list)
    faults = {
        '"if" needs "then" or "else"': "if" in node and not has_branch,
        '"then" and "else" need "if"': has_branch and "if" not in node,
        '"additionalItems" needs a list in "items"': "additionalItems" in node and not lists_items,
        '"nullable" must be true or false': not isinstance(node.get("nullable", False), bool),
        '"nullable" needs "type"': "nullable" in node and "type" not in node,
        '"nullable": false contradicts the type "null"': node.get("nullable") is False and "null" in _types(node),
        '"enum" must not be empty': node.get("enum") == [],
        '"$ref" leads round in a circle': _ends_in_a_circle(node, root),
    }
    return next((why for why, is_broken in faults.items() if is_broken), None)


def _ends_in_a_circle(node: Any, root: Json) -> bool:
    """Whether each `$ref` leads straight to another. jsonschema-rs would let any value pass."""
    seen = set()
    while isinstance(node, dict) and isinstance(ref := node.get("$ref"), str) and ref.partition("/")[0] == "#":
        if ref in seen:
            return True
        seen.add(ref)
        node = root
        for step in unquote(ref).split("/")[1:]:
            node = node.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(node, dict) else None
    return False
