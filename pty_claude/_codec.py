"""JSON lines, in and out."""

import json
from typing import Any

import orjson

Json = dict[str, Any]


def loads(line: bytes) -> Any:
    try:
        return orjson.loads(line)
    except orjson.JSONDecodeError:
        # JavaScript writes a lone surrogate when it cuts an emoji in two, and orjson rejects the line.
        return json.loads(line.decode(errors="replace"))


def dumps(value: Any) -> bytes:
    """One line, without its newline. U+2028 and U+2029 are escaped because some readers split on them."""
    try:
        data = orjson.dumps(value)
    except orjson.JSONEncodeError:
        return json.dumps(value, separators=(",", ":")).encode()
    return data.replace("\u2028".encode(), b"\\u2028").replace("\u2029".encode(), b"\\u2029")


def known(**fields: Any) -> Json:
    """Those that are not None."""
    return {key: value for key, value in fields.items() if value is not None}


def utf8(text: str) -> bytes:
    """Encode as JavaScript does: a lone surrogate becomes U+FFFD."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()
