"""What the hooks module says that the session has."""

import math
from dataclasses import replace
from typing import NamedTuple

from pty_claude._claude.records import usage
from pty_claude._codec import Json
from pty_claude._values import Command, Cost, Facts

_FAMILIES = ("default", "opus", "fable", "sonnet", "haiku")  # in the order of Claude Code's own picker
_NOT_PICKED = ("best", "opusplan")  # nor is any with a context window after its name. All can be set


class Description(NamedTuple):
    """The session's tools, commands, servers, model and agents, as the module has listed them."""

    tools: frozenset[str]
    commands: tuple[Command, ...]
    servers: dict[str, str]
    model: str | None
    window: int | None
    settings: dict[str, Json]  # rows of /config, by key
    agents: dict[str, str]  # each with its description, if that is known
    skills: list[str] | None


class Window(NamedTuple):
    """One of a plan's limits, as the API's last reply gave it."""

    kind: str  # such as five_hour
    percent_used: float
    resets_at: str | None  # in ISO 8601


class Usage(NamedTuple):
    """What the session has used."""

    cost: Cost  # with only the total, if part of it was spent before this run
    windows: tuple[Window, ...]


def usage_of(said: Json, seen: Cost, seen_usd: float) -> Usage:
    """`seen` has the details of the requests that this run saw, and `seen_usd` is what the run has spent."""
    total = (said.get("cost") or {}).get("usd")
    is_all_seen = total is not None and math.isclose(total, seen_usd, abs_tol=1e-9)
    windows = (Window(each["kind"], each["percentUsed"], each.get("resetsAt")) for each in said.get("rateLimits") or ())
    return Usage(replace(seen, total_usd=total) if is_all_seen and total else Cost(total), tuple(windows))


def description_of(said: Json) -> Description:
    commands = tuple(
        Command(each["name"], each["description"], each.get("source") in (None, "builtin"), each.get("hint") or "")
        for each in said["commands"]
    )
    settings = {row["key"]: row for row in said["settings"]}
    tools, servers, agents = frozenset(said["tools"]), dict(said["servers"]), dict(said["agents"])
    model, window, skills = said["model"], said.get("window"), said.get("skills")
    return Description(tools, commands, servers, model, window, settings, agents, skills)


def _models(row: Json) -> tuple[str, tuple[str, ...]]:
    """The chosen model and those to choose from, out of the `model` row of /config."""
    offered = row.get("options") or []
    shown = str(row["value"])
    chosen = next((name for name in offered if name == shown.lower().removesuffix(" (recommended)")), shown)
    others = (name for name in offered if name not in _NOT_PICKED and "[" not in name)
    return chosen, tuple(dict.fromkeys([*(name for name in _FAMILIES if name in offered), *others, chosen]))


def described(facts: Facts, description: Description) -> Facts:
    """The facts, with what the module says about the session."""
    if row := description.settings.get("model"):
        chosen, models = _models(row)
        facts = replace(facts, chosen_model=chosen, models=models)
    if row := description.settings.get("outputStyle"):
        facts = replace(facts, output_style=row["value"], output_styles=tuple(row.get("options") or ()))
    if model := description.model:
        limits = usage.with_limit(facts.model_limits, model, contextWindow=description.window)
        facts = replace(facts, model=facts.model or model, first_model=model, model_limits=limits)
    if description.skills is not None:
        facts = replace(facts, skills=tuple(sorted(description.skills)))
    servers, agents = {**facts.servers, **description.servers}, description.agents
    return replace(facts, tools=description.tools, commands=description.commands, servers=servers, about_agents=agents)
