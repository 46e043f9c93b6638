"""Add up token counts."""

from __future__ import annotations

from collections.abc import Collection

from pty_claude._codec import Json

# The Messages API's names, and those in print mode's `modelUsage`.
_TOKENS = {
    "input_tokens": "inputTokens",
    "output_tokens": "outputTokens",
    "cache_read_input_tokens": "cacheReadInputTokens",
    "cache_creation_input_tokens": "cacheCreationInputTokens",
}


def total(usages: Collection[Json]) -> Json:
    """The output's total is null if any reply's is: a partial sum would pass for the whole."""
    summed: Json = dict.fromkeys(_TOKENS, 0)
    for usage in usages:
        _add(summed, usage)
    return without_output(summed) if any(usage.get("output_tokens", 0) is None for usage in usages) else summed


def _add(summed: Json, usage: Json) -> None:
    for key, value in usage.items():
        if isinstance(value, dict):
            summed[key] = summed.get(key) or {}
            _add(summed[key], value)
        elif type(value) is int:
            summed[key] = (summed.get(key) or 0) + value
        elif value is not None or key not in summed:
            summed[key] = value


def without_output(usage: Json) -> Json:
    return {**usage, "output_tokens": None}


def of_model(usage: Json, usd: float | None) -> Json:
    """One model's entry in `modelUsage`."""
    return {**{shown: usage.get(name) or 0 for name, shown in _TOKENS.items()}, "costUSD": usd}
