"""Add up token counts."""

from collections.abc import Collection, Mapping

from pty_claude._codec import Json, known

# The Messages API's names, and those in print mode's `modelUsage`.
_TOKENS = {
    "input_tokens": "inputTokens",
    "output_tokens": "outputTokens",
    "cache_read_input_tokens": "cacheReadInputTokens",
    "cache_creation_input_tokens": "cacheCreationInputTokens",
}


# What a turn has beside its tokens if it made no request.
UNUSED: Json = {
    "cache_creation": {"ephemeral_1h_input_tokens": 0, "ephemeral_5m_input_tokens": 0},
    "output_tokens_details": {"thinking_tokens": 0},
    "server_tool_use": {"web_search_requests": 0, "web_fetch_requests": 0},
    "iterations": [],
    **dict.fromkeys(("service_tier", "inference_geo", "speed", "fallback_credit")),
}


def total(usages: Collection[Json]) -> Json:
    summed: Json = dict.fromkeys(_TOKENS, 0)
    for usage in usages:
        _add(summed, usage)
    return summed


def _add(summed: Json, usage: Json) -> None:
    for key, value in usage.items():
        if isinstance(value, dict):
            summed[key] = summed.get(key) or {}
            _add(summed[key], value)
        elif type(value) is int:
            summed[key] = (summed.get(key) or 0) + value
        elif value is not None or key not in summed:
            summed[key] = value


def in_all(usage: Json) -> int:
    """The tokens of one request and its reply."""
    return sum(usage.get(name) or 0 for name in _TOKENS)


def of_model(usage: Json, usd: float | None, searches: int | None) -> Json:
    """One model's entry in `modelUsage`."""
    tokens = {shown: usage.get(name) or 0 for name, shown in _TOKENS.items()}
    return {**tokens, "webSearchRequests": searches, "costUSD": usd}


def _plain(model: str) -> str:
    return model.partition("[")[0]  # a request names it without its context window, such as [1m]


def limits_of(model: str, limits: Mapping[str, Json]) -> Json:
    return limits.get(_plain(model), {})


def with_limit(limits: Mapping[str, Json], model: str, **news: int | None) -> dict[str, Json]:
    return {**limits, _plain(model): {**limits_of(model, limits), **known(**news)}}


def beside_limits(by_model: Json | None, limits: Mapping[str, Json]) -> Json | None:
    """`modelUsage`, with what is known of each model's size."""
    unknown = {"contextWindow": None, "maxOutputTokens": None}
    return by_model and {name: {**unknown, **limits_of(name, limits), **used} for name, used in by_model.items()}
