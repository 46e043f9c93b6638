"""What print mode answers to control requests, and how it words its own."""

import os
import re
from collections.abc import Callable, Mapping

from pty_claude._claude.cli import commands
from pty_claude._claude.cli.call import tool_prefix
from pty_claude._claude.files import as_object
from pty_claude._claude.hooks.description import Usage
from pty_claude._claude.launch import environment
from pty_claude._claude.records import tools
from pty_claude._claude.setup.config import Config
from pty_claude._codec import Json, known
from pty_claude._values import Facts, PermissionRequest

_TOKENS = ("ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN_FILE_DESCRIPTOR")
_BLOCKED_PATH = re.compile(r"[^'\n]{1,40} (?:in|to|from) '(/.*?)' (?:needs approval|was blocked)")
_FILE_TOOLS = ("Read", "Glob", "Grep", "Write", "Edit", "NotebookEdit")


def _not_empty(fields: Json) -> Json:
    """The fields that are not empty or false."""
    return {key: value for key, value in fields.items() if value}


def key_source(config: Config, facts: Facts, login: Callable[[], Json]) -> str | None:
    """The `apiKeySource` of the init event. `login` costs a process, so it is asked last."""
    if config.env.get(environment.KEY):
        return environment.KEY
    if config.setting("apiKeyHelper"):
        return "apiKeyHelper"
    if facts.credential:
        return "/login managed key" if facts.credential == "key" else "none"
    if any(map(config.env.get, _TOKENS)):
        return "none"
    return said.get("apiKeySource", "none") if (said := login()) else None


def account(login: Json, env: Mapping[str, str]) -> Json:
    """The `account` in the answer to `initialize`. `login` is what `claude auth status` has said."""
    method, plan = login.get("authMethod"), login.get("subscriptionType")
    sources = {"oauth_token": next(filter(env.get, _TOKENS), None), "api_key_helper": "apiKeyHelper"}
    fields = {
        "email": login.get("email"),
        "organization": login.get("orgName"),
        "subscriptionType": plan and f"Claude {plan.title()}",
        "tokenSource": "none" if method in ("none", "api_key") else sources.get(str(method)),
        "apiKeySource": login.get("apiKeySource"),
        "apiProvider": login.get("apiProvider"),
    }
    return _not_empty(fields)


def usage(used: Usage, login: Json) -> Json:
    """The answer to `get_usage`. The plan's limits are those that came with the last reply."""
    cost, plan = used.cost, login.get("subscriptionType")
    unreported = dict.fromkeys(("total_duration_ms", "total_lines_added", "total_lines_removed"))
    by_model = {} if cost.total_usd == 0 and cost.by_model is None else cost.by_model
    session = {"total_cost_usd": cost.total_usd, "total_api_duration_ms": cost.api_ms, "model_usage": by_model}
    limits = {each.kind: {"utilization": each.percent_used, "resets_at": each.resets_at} for each in used.windows}
    return {
        "session": {**session, **unreported},
        "subscription_type": plan,
        "rate_limits_available": bool(limits),
        "rate_limits": limits or None,
        "behaviors": None,
    }


def applied(request: Json, facts: Facts, settings_were_skipped: bool) -> Json:
    """Whether each part of `initialize` holds. One that the request lacks gets no answer.

    A call with hooks has been refused by now unless they run, and one with servers unless Claude Code has read them.
    """
    loaded = {os.path.realpath(each["path"]) for each in facts.plugins or ()}
    wanted = {os.path.realpath(each["path"]) for each in request.get("plugins") or ()}
    return known(
        hooks_applied=True if request.get("hooks") else None,
        plugins_applied=wanted <= loaded if wanted else None,
        settings_applied=None if request.get("settings") is None else not settings_were_skipped,
        mcp_servers_applied=None if request.get("mcpServers") is None else True,
    )


def listed_commands(facts: Facts) -> list[Json]:
    listed = []
    for each in commands.usable(facts.commands or []):
        built_in = _not_empty({"builtin": each.built_in})
        listed.append({"name": each.name, "description": each.description, "argumentHint": each.hint, **built_in})
    return listed


def output_styles(facts: Facts, config: Config) -> list[str]:
    """The names of all output styles. Claude Code lists only its own, and the one that is chosen."""
    chosen = [facts.output_style] if facts.output_style else []
    return list(dict.fromkeys([*(facts.output_styles or ()), *config.output_styles, *chosen]))


def models(facts: Facts) -> list[Json]:
    """The models on offer. Claude Code gives only their names, and what the one that it started with stands for."""
    listed = []
    for value in facts.models or ():
        resolved = _not_empty({"resolvedModel": value == facts.chosen_model and facts.first_model})
        description = resolved.get("resolvedModel", "")
        shown = "Default (recommended)" if value == "default" else value.title() if value.isalpha() else value
        listed.append({"value": value, "displayName": shown, "description": description, **resolved})
    return listed


def agents(facts: Facts, given: Json) -> list[Json]:
    """The agents on offer. `given` has the caller's own definitions."""
    listed = []
    for name, description in facts.about_agents.items():
        own = as_object(given.get(name))
        model = _not_empty({"model": own.get("model")})
        listed.append({"name": name, "description": description or own.get("description", ""), **model})
    return listed


def server_status(server: Json, facts: Facts, about: Json, given: object) -> Json:
    """One entry of `mcp_status`. `about` is from the debug log, and `given` is the caller's configuration of it."""
    prefix, state = tool_prefix(server["name"]), server["status"]
    offered = [{"name": name.removeprefix(prefix)} for name in sorted(facts.tools) if name.startswith(prefix)]
    told = {key: about.get(key) for key in (("serverInfo",) if state == "connected" else ("error",))}
    named = {"config": {"type": "stdio", **given}, "scope": "dynamic"} if isinstance(given, dict) else {}
    return {**server, **_not_empty(told), **named, "tools": offered}


def _kind_of_path(request: PermissionRequest) -> str | None:
    """Why a file needs consent, as far as Claude Code's words and suggestions show."""
    if (request.reason or "").endswith("which is a sensitive file."):
        return "safetyCheck"
    opens_folder = any(each.get("type") in ("addDirectories", "addRules") for each in request.suggestions)
    return "workingDir" if opens_folder and request.tool in _FILE_TOOLS else None


def permission_request(request: PermissionRequest) -> Json:
    tool, reason = tools.tool_name(request.tool), request.reason or ""
    blocked = _BLOCKED_PATH.match(reason) if tool == "Bash" else None
    details = {
        "tool_use_id": request.call_id,
        "agent_id": request.agent_id,
        "mcp_server": request.server,
        "display_name": tool.rpartition("__")[2].replace("_", " ").title() if tool.startswith("mcp__") else tool,
        "description": None if tool.startswith("mcp__") else tools.subject_of(request.input),
        "blocked_path": blocked and blocked[1],
        "decision_reason": reason,
        "decision_reason_type": request.reason_kind or _kind_of_path(request),
        "requires_user_interaction": request.is_question or tool == "ExitPlanMode",
    }
    asked = {"tool_name": request.tool, "input": request.input, "permission_suggestions": request.suggestions}
    return {"subtype": "can_use_tool", **asked, **_not_empty(details)}
