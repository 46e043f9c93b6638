"""A `--json-schema`: whether it is sound, what the model is offered, and what is wrong with an answer.

jsonschema-rs holds the interpreter's lock while it works, and some schemas cost it any amount of time and memory. So
the engine runs `check` and `complaints` in a process of their own.
"""

import itertools
import json
import re
from collections.abc import Iterable, Iterator

import jsonschema_rs
from jsonschema_rs import ValidationError, ValidationErrorKind

from pty_claude._claude.hooks import schema_dialect
from pty_claude._codec import Json, is_deeper_than, levels
from pty_claude._errors import WordedError

_DRAFT_7 = "http://json-schema.org/draft-07/schema#"
_DRAFT_2020 = "https://json-schema.org/draft/2020-12/schema"
_NAMES_OF_DRAFT_7 = ("", _DRAFT_7.removesuffix("#"), "http://json-schema.org/schema")
_MOST_VALUES = 100_000
_MOST_LEVELS = 250  # jsonschema-rs takes no more than 255
_MOST_FAULTS = 50
_LONGEST_PATH = 200
_LONGEST_MESSAGE = 400
_LONGEST_COMPLAINT = 8000
_MISMATCH = "Output does not match required schema"
_PARAMETER = re.compile(r"[A-Za-z0-9_.-]{1,64}")
_REGEX_SYNTAX = re.compile(r"[$()*+.?[\\\]^{|}]")

TOO_COSTLY = "Output could not be checked against the required schema in time. Give a shorter or simpler answer."


def refusal(why: str) -> WordedError:
    return WordedError(f"Error: --json-schema is not a valid JSON Schema: {why}")


def check(given: Json) -> None:
    """Raise if the schema is broken."""
    if is_deeper_than(_MOST_LEVELS, given):
        raise refusal(f"it is nested more than {_MOST_LEVELS} levels deep")
    if sum(map(len, levels(given))) > _MOST_VALUES:
        raise refusal(f"it has more than {_MOST_VALUES:,} values")
    schema = schema_dialect.comparable(given)
    draft = schema.get("$schema", "")
    if not isinstance(draft, str) or draft.removesuffix("#") not in _NAMES_OF_DRAFT_7:
        raise refusal(f'"$schema" must name draft 7 or be left out, but is {_cut(json.dumps(draft), _LONGEST_PATH)}')
    try:
        jsonschema_rs.Draft7Validator({"$ref": _DRAFT_7}, offline=True, validate_formats=False).validate(schema)
        _validator(given)
    except ValidationError as error:
        if error.instance_path[-1:] == [schema_dialect.REFUSAL]:
            why = error.message.partition("ValueError: ")[2]
            raise refusal(_fault(error.instance_path[:-1], why)) from None
        raise refusal(_listed([error])) from None


def for_tool(given: Json) -> Json:
    """The schema as an MCP tool can have it. Claude Code silently drops a tool for each of the things mended here."""
    offered = {**given, "type": "object"}
    if not jsonschema_rs.meta.is_valid({**schema_dialect.comparable(given), "$schema": _DRAFT_2020}):
        offered["$schema"] = _DRAFT_7  # it holds a schema that names no other draft to the newest
    properties = given.get("properties", {})
    if odd := [name for name in properties if not _PARAMETER.fullmatch(name)]:
        exact = {"^" + _REGEX_SYNTAX.sub(r"\\\g<0>", name) + "$": properties[name] for name in odd}
        offered["properties"] = {name: each for name, each in properties.items() if _PARAMETER.fullmatch(name)}
        offered["patternProperties"] = {**given.get("patternProperties", {}), **exact}
    return offered


def complaints(given: Json, answer: Json) -> Iterator[str | None]:
    """What to tell the model of its answer, or None if that fits.

    Each is more exact than the one before, and can cost far more. The caller takes the last that comes in time.
    """
    if is_deeper_than(_MOST_LEVELS, answer):
        yield f"{_MISMATCH}: root: the value is nested more than {_MOST_LEVELS} levels deep"
        return
    validator, value = _validator(given), schema_dialect.comparable(answer)
    if validator.is_valid(value):
        yield None
        return
    yield f"{_MISMATCH}, in too many ways to list. Compare your answer with the schema, and keep it simple."
    try:
        validator.validate(value)
    except ValidationError as first:
        yield f"{_MISMATCH}: {_listed([first])}; there may be more"
    yield f"{_MISMATCH}: {_listed(validator.iter_errors(value))}"


def _validator(given: Json) -> jsonschema_rs.Validator:
    root = schema_dialect.comparable(given)
    schema = schema_dialect.translated(root, root)
    return jsonschema_rs.Draft201909Validator(
        schema, offline=True, validate_formats=False, keywords=schema_dialect.KEYWORDS, mask="the value"
    )


def _listed(errors: Iterable[ValidationError]) -> str:
    faults = list(itertools.islice(_faults(errors), _MOST_FAULTS + 1))
    if len(faults) > _MOST_FAULTS:
        faults[-1] = "and more"
    return _cut("; ".join(dict.fromkeys(faults)), _LONGEST_COMPLAINT)


def _faults(errors: Iterable[ValidationError]) -> Iterator[str]:
    """A line for each error. That no alternative fits tells the model little, so each one's faults follow."""
    for error in errors:
        yield _fault(error.instance_path, _message(error))
        if isinstance(error.kind, ValidationErrorKind.AnyOf | ValidationErrorKind.OneOfNotValid):
            yield from _faults(itertools.chain.from_iterable(error.kind.context))


def _fault(steps: list[str | int], message: str) -> str:
    path = "".join(f"/{step}" for step in steps) or "root"
    return f"{_cut(path, _LONGEST_PATH)}: {_cut(message, _LONGEST_MESSAGE)}"


def _message(error: ValidationError) -> str:
    match error.kind:
        case ValidationErrorKind.Enum(options=options):  # the library names only the first few
            return f"the value is not one of {json.dumps(options, ensure_ascii=False, default=str)}"
        case ValidationErrorKind.Contains():
            return 'no item fits the schema in "contains"'
        case ValidationErrorKind.FalseSchema():
            return "no value is allowed here"
        case ValidationErrorKind.BacktrackLimitExceeded():
            return "the value takes too long to match against its pattern. Make it fit the pattern, or shorter"
        case ValidationErrorKind.PropertyNames(error=inner):
            return f"the name {_cut(json.dumps(inner.instance), _LONGEST_PATH)} is not allowed: {inner.message}"
    return error.message


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[:length]}…"
