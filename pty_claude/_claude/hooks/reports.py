"""The text of the slash commands that we answer ourselves. It has print mode's form, less the lines that we lack."""

from collections.abc import Mapping
from datetime import datetime

from pty_claude._claude.hooks.description import Usage, Window
from pty_claude._codec import Json, dumps

_WINDOWS = {"five_hour": "Current session", "seven_day": "Current week (all models)", "spend_limit": "Spend limit"}
_NO_LIMITS_YET = "If you have a plan, its limits are known only once the model has replied in this run."
_TOKENS = {
    "inputTokens": "input",
    "outputTokens": "output",
    "cacheReadInputTokens": "cache read",
    "cacheCreationInputTokens": "cache write",
}


def _dollars(usd: float) -> str:
    return f"${usd:.2f}" if usd > 0.5 else f"${usd:.4f}"


def _of_model(name: str, used: Json) -> str:
    tokens = ", ".join(f"{used[key]} {word}" for key, word in _TOKENS.items() if used.get(key) is not None)
    return f"{name + ':':>21}  {tokens}" + ("" if used.get("costUSD") is None else f" ({_dollars(used['costUSD'])})")


def _of_window(window: Window) -> str:
    used = f"{_WINDOWS.get(window.kind, window.kind)}: {window.percent_used:g}% used"
    if not window.resets_at:
        return used
    return f"{used} · resets {datetime.fromisoformat(window.resets_at).astimezone():%b %d, %H:%M (%Z)}"


def cost(usage: Usage) -> str:
    spent = usage.cost
    lines = [f"Estimated cost:        {'not reported' if spent.total_usd is None else _dollars(spent.total_usd)}"]
    if spent.api_ms is not None:
        lines.append(f"Total duration (API):  {spent.api_ms // 1000}s")
    if spent.by_model:
        lines += ["Usage by model:", *(_of_model(name, used) for name, used in spent.by_model.items())]
    return "\n".join(lines)


def cost_and_limits(usage: Usage, has_asked_the_model: bool) -> str:
    limits = "\n".join(map(_of_window, usage.windows)) or ("" if has_asked_the_model else _NO_LIMITS_YET)
    return "\n\n".join(filter(None, (cost(usage), limits)))


def settings(rows: list[Json]) -> str:
    """`rows` are those of the dialog of /config."""
    shown = {
        row["key"]: row["value"] if isinstance(row["value"], str) else dumps(row["value"]).decode() for row in rows
    }
    return "\n".join(["The settings in force:", *(f"  {key}={shown[key]}" for key in sorted(shown))])


def servers(states: Mapping[str, str]) -> str:
    if not states:
        return "No MCP servers are configured."
    connected, disabled = (sum(state == wanted for state in states.values()) for wanted in ("connected", "disabled"))
    counts = f"{connected} connected, {len(states) - connected - disabled} not connected, {disabled} disabled"
    return f"{len(states)} MCP server{'s' if len(states) > 1 else ''}: {counts}."
