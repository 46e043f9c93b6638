"""JSON lines, in and out. Modules that load before the spawn import this, so it defers `typing` and `orjson`."""

import itertools
import json
from collections.abc import Iterator

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any
else:
    Any = object

Json = dict[str, Any]


def loads(line: bytes) -> Any:
    import orjson

    try:
        return orjson.loads(line)
    except orjson.JSONDecodeError:
        # JavaScript writes a lone surrogate when it cuts an emoji in two, and orjson rejects the line.
        return json.loads(line.decode(errors="replace"))


def dumps(value: Any) -> bytes:
    """One line, without its newline. U+2028 and U+2029 are escaped because some readers split on them."""
    import orjson

    try:
        data = orjson.dumps(value)
    except orjson.JSONEncodeError:
        return json.dumps(value, separators=(",", ":")).encode()
    return data.replace("\u2028".encode(), b"\\u2028").replace("\u2029".encode(), b"\\u2029")


def known(**fields: Any) -> Json:
    """The fields whose value is not None."""
    return {key: value for key, value in fields.items() if value is not None}


def utf8(text: str) -> bytes:
    """Encode as JavaScript does: a lone surrogate becomes U+FFFD."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()


def levels(value: Any) -> Iterator[list[Any]]:
    """The value, then its members, then theirs. There is no recursion, so it may be nested to any depth."""
    level = [value]
    while level:
        yield level
        holders = (each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list))
        level = [member for members in holders for member in members]


def is_deeper_than(most_levels: int, value: Any) -> bool:
    return any(itertools.islice(levels(value), most_levels, None))
