"""Decide how to start interactive Claude Code so that it behaves as print mode would. Planning writes no file."""

import os
from collections.abc import Collection, Mapping
from types import MappingProxyType

from pty_claude._claude import plugin
from pty_claude._claude.cli import commands
from pty_claude._claude.cli.call import Call, tool_prefix
from pty_claude._claude.cli.prompt import Prompt
from pty_claude._claude.launch import environment, modes, module_files, settings, stand_in, startup
from pty_claude._claude.launch.command_line import CommandLine
from pty_claude._claude.launch.inquiry import Inquiry
from pty_claude._claude.launch.situation import Situation
from pty_claude._claude.setup import plugins, servers
from pty_claude._claude.setup.config import Config, truthy
from pty_claude._codec import Json
from pty_claude._errors import UsageError
from pty_claude._system.frozen import Frozen

_STDERR = 2
_CLOUD_MODELS = [f"ANTHROPIC_DEFAULT_{family}_MODEL" for family in ("OPUS", "SONNET", "HAIKU")]


class Plan(Frozen):
    """How one Claude Code is started, and what whoever drives it can count on."""

    mode: modes.Mode
    startup: startup.Startup
    socket: str  # the bridge's
    log: str  # Claude Code's debug log
    log_copy: str | int | None  # the path or descriptor at which the caller wants that log
    has_settings: bool  # ours are in --settings
    hooks: bool  # our settings hooks are passed
    module: bool  # and so is our hooks module
    needs_settings_hooks: str | None  # the first thing in the call that cannot do without them
    needs_module: str | None  # the first thing that cannot do without the module
    prompt_on_stdin: bool  # or else the first prompt waits for the input box
    has_editor: bool  # Claude Code's external editor is our script
    hears_keyword: bool  # typing `ultracode` would start a workflow
    idle_means_done: bool  # no hook can make Claude Code idle for a moment in the middle of its work
    logs_limits: bool  # the module has a subscription's usage limits written to the log
    edits_context: bool  # the module changes the list of skills or plan mode's reminder
    restores_models: bool  # the module undoes the set-up's choice of another model on a cloud
    servers: frozenset[str]  # the MCP servers that we know will start
    named_servers: frozenset[str]  # those of them that the call names
    relays: frozenset[str]  # those of them that live in the caller or in us
    warnings: tuple[str, ...]
    env: Mapping[str, str]
    arguments: tuple[str, ...] = ()
    files: Mapping[str, str] = MappingProxyType({})  # the text for each path in the run's folder


def make_plan(
    call: Call,
    config: Config,
    env: Mapping[str, str],
    folder: str,
    records: str,
    first: Prompt | None,
    inquiry: Inquiry,
    met: frozenset[str],
) -> Plan:
    """Raises `UsageError` for a call that could not be kept to what print mode would do."""
    line = CommandLine(call, folder)
    given, has_settings = settings.to_pass(call, config, were_skipped=startup.SKIPPED_SETTINGS in met)
    has_plugin = not (config.policy("disableSideloadFlags") or startup.NO_SIDELOADING in met)
    situation = Situation(call, config, inquiry, folder, records, met, given, has_settings, has_plugin)
    _refuse_unenforceable_guards(situation)
    mode, named = modes.choose(situation), servers.named(call)
    start = startup.choose(situation, env, named, mode.may_bypass)
    relays = servers.relays(named, folder)
    if relays and not has_plugin:
        what = "--json-schema" if call.schema is not None else "An in-process MCP server"
        raise UsageError(f"{what} cannot be enforced: it needs --mcp-config, and a policy forbids that flag")

    hears_keyword = not has_settings and config.setting("workflowKeywordTriggerEnabled") is not False
    hides_keyword = bool(first and first.has_keyword and hears_keyword)
    is_typed = bool(first and first.typable and config.takes_typing and not hides_keyword)
    restores_models = config.picks_cloud_models and not start.skips_setup
    variables = _variables(situation, start, restores_models)

    needs_module = _need_for_module(situation, start, variables, line.agent_prompts)
    if needs_module and not situation.module:
        cause = situation.why_no_hooks or ("this release lacks" if situation.has_plugin else "a policy keeps out")
        raise UsageError(f"{needs_module} cannot be enforced: it needs our hooks module ({cause})")
    needs_hooks = bool(plugin.needs(call)) or situation.guards_opening or needs_module not in (None, plugin.STANDBY)
    wants_context = call.skills is not None or bool(call.plan_instructions)
    edits_context = situation.module and wants_context and startup.PASSED_BY not in met
    all_servers = frozenset({*named, *config.configured_servers}) - call.servers_off

    # A prompt on stdin goes in at once, before a guard is proved or a restart can put anything right.
    awaits_proof = needs_hooks or edits_context or all_servers or restores_models or mode.proved_by or mode.awaits_offer
    needs_the_box = not first or first.images or first.command or hides_keyword
    debug_file = _debug_file(situation)
    debug_path = os.path.abspath(debug_file) if debug_file else None
    plan = Plan(
        mode=mode,
        startup=start,
        socket=plugin.socket_in(folder),
        log=_log(situation),
        log_copy=_STDERR if call.arguments.has("--debug-to-stderr") else debug_path,
        has_settings=has_settings,
        hooks=situation.hooks,
        module=situation.module,
        needs_settings_hooks=next(iter(plugin.needs(call)), None),
        needs_module=needs_module,
        # With no hooks to do it, Claude Code joins an agent's opening words to a prompt on its stdin.
        prompt_on_stdin=not (awaits_proof or needs_the_box) and (not is_typed or config.has_agent),
        has_editor="VISUAL" not in {**variables.by_module, **config.variables_of("managed")},
        hears_keyword=hears_keyword,
        idle_means_done=not (config.has_hooks or config.has_plugins or config.has_agent or needs_hooks),
        logs_limits=call.prints_events and config.may_have_a_plan,
        edits_context=edits_context,
        restores_models=restores_models,
        servers=all_servers,
        named_servers=frozenset(named) - call.servers_off,
        relays=frozenset(relays) - call.servers_off,
        warnings=_warnings(situation, bool(all_servers)),
        env=MappingProxyType(environment.applied(env, variables.at_start)),
    )

    hooks_in_settings, hooks_in_plugin = _settings_hooks(situation)
    line.add_servers({**start.servers, **call.servers, **relays})
    line.add_mode(mode, inquiry.capabilities.inherits_mode)
    line.add_rules(config)
    line.add_instructions(config, edits_context)
    line.add_settings(situation, mode, variables.in_settings, hooks_in_settings)
    line.add_log(plan.log)
    files = {name: plugin.read(name) for name in ("relay.py", "edit")}
    files["way-back"] = environment.way_back(variables.at_start, config.env)
    if situation.has_plugin:
        line.add_plugin(hooks_in_plugin, situation.module)
    if situation.module:
        files |= _module_files(situation, plan, variables.by_module, line.agent_prompts)
    return plan.replace(arguments=tuple(line.words), files=MappingProxyType(files | line.files))


# What cannot be done


def _refuse_unenforceable_guards(situation: Situation) -> None:
    why_no_hooks, capabilities = situation.why_no_hooks, situation.inquiry.capabilities
    if why_no_hooks and situation.config.hooks_that_run("PreToolUse"):
        why = f"a PreToolUse hook will run, and {why_no_hooks} for pty-claude"
        raise UsageError(f"{plugin.DEFER} cannot be enforced: {why}")
    for what, ability in plugin.needs(situation.call).items():
        if why_no_hooks:
            raise UsageError(f"{what} cannot be enforced: it needs hooks, and {why_no_hooks}")
        if ability and not getattr(capabilities, ability):
            raise UsageError(f"{what} cannot be enforced on Claude Code {capabilities.version}; update Claude Code")


def _warnings(situation: Situation, has_servers: bool) -> tuple[str, ...]:
    call, config = situation.call, situation.config
    found = [*call.warnings, *environment.warnings(call, config)]
    module_waits = situation.module and situation.inquiry.capabilities.module_awaits_servers
    if config.startup_wait_ms >= 0 and has_servers and not module_waits:
        found.append("Warning: CLAUDE_CODE_MCP_STARTUP_WAIT_MS is not honoured: it needs our hooks module.")
    return tuple(found)


def _need_for_module(
    situation: Situation, start: startup.Startup, variables: environment.Variables, agent_prompts: Collection[str]
) -> str | None:
    if need := plugin.need_for_module(situation.call):
        return need
    if start.variables.keys() & variables.by_module.keys():
        return "The project's `env` beside --settings"
    if environment.TEAMS in variables.by_module:
        return "Running teammates as subagents"
    if agent_prompts:
        return "An agent's prompt that is too long for the command line"
    if truthy(situation.config.env.get(environment.NO_BUILT_IN_AGENTS)):
        return environment.NO_BUILT_IN_AGENTS
    if name := plugins.first_with_monitors(situation.call.arguments, situation.config):
        if situation.module and not situation.inquiry.capabilities.module_keeps_out_monitors:
            raise UsageError(f"the monitors of the plugin {name} would start; update Claude Code, or disable it")
        return f"Keeping the monitors of the plugin {name} from starting"
    return plugin.STANDBY if situation.call.stands_by else None


# What is added


def _variables(situation: Situation, start: startup.Startup, restores_models: bool) -> environment.Variables:
    config, folder = situation.config, situation.folder
    changes = environment.changes(situation.call, config, f"/bin/sh {folder}/edit")  # any run can be sent a message
    if situation.records != config.dir or start.needs_own_state:
        changes |= stand_in.variables(config, stand_in.path_in(folder))
    in_settings = {**start.variables, **{name: changes[name] or "" for name in changes if name in config.settings_env}}
    by_module = {} if situation.can_set("env") else dict(in_settings)
    if environment.TEAMS in in_settings and environment.TEAMS in config.variables_of("flag", "managed"):
        by_module[environment.TEAMS] = in_settings[environment.TEAMS]
    changes |= start.changes
    if restores_models:
        changes[environment.NO_OTHER_MODEL] = "1"
    if environment.SHELL_START not in config.env:
        changes[environment.SHELL_START] = os.path.join(folder, "way-back")
    return environment.Variables(at_start=changes, in_settings=in_settings, by_module=by_module)


def _wants_debugging(situation: Situation) -> bool:
    return situation.call.arguments.has("--debug") or truthy(situation.config.env.get("DEBUG"))


def _debug_file(situation: Situation) -> str | None:
    """The file in which the caller wants the debug log. The variable names a file too, whatever it is called."""
    by_variable = situation.config.env.get("CLAUDE_CODE_DEBUG_LOGS_DIR") if _wants_debugging(situation) else None
    return situation.call.arguments.last("--debug-file") or by_variable


def _log(situation: Situation) -> str:
    """Guards rest on the debug log, so it is always a file that we name."""
    if _wants_debugging(situation) and not _debug_file(situation):  # the caller looks there, by the link `latest`
        return os.path.join(situation.records, "debug", f"{os.path.basename(situation.folder)}.txt")
    return os.path.join(situation.folder, "debug.log")


def _settings_hooks(situation: Situation) -> tuple[Json, Json]:
    """Our hooks by event: those that go in --settings, and those that go in our plugin."""
    call, config, given = situation.call, situation.config, situation.given
    if not situation.hooks:
        return {}, {}
    # Older releases ignore a hook's stop if it denies the call. They obey one that comes after the batch.
    may_defer = not situation.module and (config.may_have_hooks_at("PreToolUse") or "PreToolUse" in call.hooks)
    prompt, batch = situation.guards_opening, may_defer or (situation.module and call.live)
    # Hooks run side by side, so ours would overrule one of the user's.
    elicitation = call.is_initialized and not (config.hooks_at("Elicitation") or "Elicitation" in call.hooks)
    hooks = plugin.settings_hooks(call, situation.folder, prompt=prompt, batch=batch, elicitation=elicitation)
    needs_plugin = given.file or given.text or config.policy("strictPluginOnlyCustomization")
    in_settings, in_plugin = ({}, hooks) if situation.has_plugin and needs_plugin else (hooks, {})
    if situation.module and call.live:  # in the plugin, so that it runs wherever the module does
        asking = plugin.settings_hook(situation.folder, "PreModelSwitch", "model")
        in_plugin.setdefault("PreModelSwitch", []).append(asking)
    return in_settings, in_plugin


def _offers_forks(situation: Situation) -> bool:
    """Whether print mode would offer the agent `fork`, which our variable has taken away."""
    config = situation.config
    is_left_out = config.denies_forks or truthy(config.env.get("CLAUDE_CODE_COORDINATOR_MODE"))
    return situation.inquiry.capabilities.offers_forks and environment.FORKS not in config.env and not is_left_out


def _module_files(
    situation: Situation, plan: Plan, to_set: Mapping[str, str], agent_prompts: Mapping[str, str]
) -> dict[str, str]:
    call, config, capabilities = situation.call, situation.config, situation.inquiry.capabilities
    options = {
        "socket": plan.socket,
        "standsBy": call.stands_by,
        "deltas": call.deltas,
        "guardsOpening": situation.guards_opening,
        "rewords": bool(config.has_plugins or config.hooks_at("MessageDisplay")),
        "logsLimits": plan.logs_limits,
        "ownCommands": sorted(commands.NO_SKILLS),
        "taskStopped": plugin.TASK_STOPPED,
        "describes": call.prints_events or call.attended,
        # The transcript lists skills and agents once, with a session's first request.
        "lists": call.live or call.attended or (call.prints_events and call.resumes),
        "skills": call.skills,
        "planInstructions": call.plan_instructions if plan.edits_context else None,
        "agentPrompts": list(agent_prompts.items()),
        "restoresKey": bool(plan.startup.withheld_key),
        "switchesModels": call.live,
        "hidesBuiltInAgents": truthy(config.env.get(environment.NO_BUILT_IN_AGENTS)),
        "offersForks": _offers_forks(situation),
        "extractsMemories": config.extracts_memories,
        "cloudModels": plan.restores_models and {name: config.env.get(name) for name in _CLOUD_MODELS},
        "serversOff": sorted(call.servers_off),
        "awaitsServers": capabilities.module_awaits_servers,
        "servers": sorted(plan.servers),
        "startupWaitMs": config.startup_wait_ms if config.startup_wait_ms >= 0 else None,
        "promptServers": sorted(
            each for each in plan.servers if (call.prompt_tool or "").startswith(tool_prefix(each))
        ),
        "greetsFirst": bool(config.may_have_other_servers or plan.needs_settings_hooks),
        "namedServers": sorted(plan.named_servers),
    }
    variables: environment.Changes = {}
    if plan.startup.skips_setup:  # the variable has done its job by then
        variables[environment.SKIP_SETUP] = config.env.get(environment.SKIP_SETUP)
    swapped = {
        "schema": call.schema is not None and capabilities.tool_can_end_turn,
        "offers": call.live and capabilities.module_hides_tools,
    }
    return module_files.files(options, {**variables, **to_set}, swapped)
