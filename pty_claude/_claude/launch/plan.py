"""Decide how to start interactive Claude Code so that it behaves as print mode would."""

from __future__ import annotations

import json
import os

from pty_claude._claude import plugin
from pty_claude._claude.cli import commands, named_inputs
from pty_claude._claude.cli.prompt import DOCUMENTS
from pty_claude._claude.files import is_pipe
from pty_claude._claude.launch import (
    environment,
    instructions,
    modes,
    module_files,
    settings,
    settings_file,
    stand_in,
    startup,
)
from pty_claude._claude.setup import plugins, servers
from pty_claude._claude.setup.config import truthy
from pty_claude._errors import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from pty_claude._claude.cli.call import Call
    from pty_claude._claude.cli.prompt import Prompt
    from pty_claude._claude.launch.inquiry import Inquiry
    from pty_claude._claude.setup.config import Config
    from pty_claude._codec import Json

_STDERR = 2
_CLOUD_MODELS = [f"ANTHROPIC_DEFAULT_{family}_MODEL" for family in ("OPUS", "SONNET", "HAIKU")]


class Plan:
    """The arguments, environment and files of one launch. It writes nothing: `files` maps paths in `folder` to text.

    The whole folder is passed as a plugin, because Claude Code keeps its sandbox and its file tools out of those.
    `records` is the configuration folder, or its stand-in. `met` holds what earlier launches ran into, in the words
    of `startup`.
    """

    def __init__(
        self,
        call: Call,
        config: Config,
        env: Mapping[str, str],
        folder: str,
        records: str,
        first: Prompt | None,
        inquiry: Inquiry,
        met: frozenset[str] = frozenset(),
    ) -> None:
        self._call, self._config, self._folder, self._inquiry, self._met = call, config, folder, inquiry, met
        self._records = records
        self.socket = plugin.socket_in(folder)
        self.files = {"relay.py": plugin.read("relay.py")}
        self._agent_prompts: dict[str, str] = {}  # for the module to deliver
        self.arguments = [*map(self._as_interactive_mode_takes_it, call.arguments.forwarded())]

        # Where what we add can go. Beside a file of the caller's, or text that is skipped, we have no settings.
        self.has_plugin = not (config.policy("disableSideloadFlags") or startup.NO_SIDELOADING in met)
        self._choose_settings()
        self.hooks = not self._hooks_off
        self.module = self.hooks and self.has_plugin and inquiry.capabilities().hooks_module
        self.mode = modes.Mode(call, config, guards_plan_mode=self.hooks)
        self.arguments = [word for word in self.arguments if word not in self.mode.dropped]
        self._refuse_the_impossible()

        named = servers.named(call)
        self.startup = self._avoid_dialogs(env, named)
        self.startup.warnings += call.warnings
        # The set-up may put another model in the place of one that the account lacks, which the module undoes.
        self.restores_models = config.picks_cloud_models and not self.startup.skips_setup
        if self.restores_models:
            self.startup.changes[environment.NO_OTHER_MODEL] = "1"
        self._add_servers(named)

        self._guards_opening = self.hooks and config.may_speak_first
        has_keyword = bool(first and first.has_keyword and self.hears_keyword)
        typed = bool(first and first.typable and config.takes_typing and not has_keyword)
        changes, late = self._change_variables(needs_editor=self._guards_opening or not typed)
        self._require_hooks()
        self._add_recent_flags()

        needs_hooks = self.needs_settings_hooks or self._guards_opening
        needs_hooks = needs_hooks or self.needs_module not in (None, plugin.STANDBY)
        # A restart puts right what the module turns out not to manage, so no prompt may have gone in by then.
        wants_context = call.skills is not None or bool(call.plan_instructions)
        self.edits_context = self.module and wants_context and startup.PASSED_BY not in met
        held_back: object = (
            needs_hooks or self.edits_context or self.servers or self.mode.proved_by or self.mode.awaits_offer
        )
        held_back = held_back or has_keyword or self.restores_models
        held_back = held_back or (first and (first.images or first.command))
        # With no hooks to do it, Claude Code joins an agent's opening words to a prompt on its stdin.
        self.prompt_on_stdin = bool(first and not held_back and (not typed or config.has_agent))
        # Hooks can make Claude Code idle for a moment in the middle of its work.
        self.idle_means_done = not (config.has_hooks or config.has_plugins or config.has_agent or needs_hooks)
        self.logs_limits = call.prints_events and config.may_have_a_plan
        self._add_rules()
        self._add_instructions()
        self._add_settings_and_plugin(late)
        self.log = self._add_log()
        self.env = self._environment(env, {**changes, **self.startup.changes})

    def _choose_settings(self) -> None:
        call, config = self._call, self._config
        self._given, were_skipped = config.given, startup.SKIPPED_SETTINGS in self._met
        if config.given.file and not were_skipped and settings_file.needs_our_settings(call, config):
            self._given = settings_file.as_text(config.given.file, config) or config.given
        self.has_settings = not (self._given.file or (self._given.text and were_skipped))
        # Whether typing `ultracode` would start a workflow.
        self.hears_keyword = not self.has_settings and config.setting("workflowKeywordTriggerEnabled") is not False
        if not self.has_settings:
            settings_file.refuse_unasked_work(call, config)

    def _change_variables(self, needs_editor: bool) -> tuple[environment.Changes, dict[str, str]]:
        """Gives all our changes, and those to be made again after the settings' `env`, which would undo them."""
        config = self._config
        changes = environment.changes(self._call, config, f"/bin/sh {self._folder}/edit" if needs_editor else None)
        if self._records != config.dir or self.startup.needs_own_state:
            changes.update(stand_in.variables(config, stand_in.path_in(self._folder)))
        late = {name: value or "" for name, value in changes.items() if name in config.settings_env}
        late = {**self.startup.variables, **late}
        self.variables = {} if self._can_set("env") else late  # for the module to set
        if environment.TEAMS in late and environment.TEAMS in config.variables_of("flag", "managed"):
            self.variables = {**self.variables, environment.TEAMS: late[environment.TEAMS]}
        self.has_editor = needs_editor and "VISUAL" not in {**self.variables, **config.variables_of("managed")}
        return changes, late

    def _require_hooks(self) -> None:
        call = self._call
        self.needs_module = plugin.need_for_module(call) or self._other_need_for_module()
        self.needs_settings_hooks = next(iter(plugin.needs(call)), None)  # the first thing that cannot do without them
        if self.needs_module and not self.module:
            cause = self._hooks_off or ("this release lacks" if self.has_plugin else "a policy keeps out")
            raise UsageError(f"{self.needs_module} cannot be enforced: it needs our hooks module ({cause})")

    def _add_file(self, flag: str, name: str, text: str) -> str:
        path = os.path.join(self._folder, name)
        self.files[name] = text
        self.arguments.append(f"{flag}={path}")
        return path

    def _as_interactive_mode_takes_it(self, argument: str) -> str:
        name, _, value = argument.partition("=")
        if name == "--debug":  # its filter would hide from us what a hook has answered
            return name
        if name == "--agents" and value:
            text = value if value.lstrip().startswith("{") else named_inputs.read(value, name)
            text, self._agent_prompts = instructions.fitted_agents(text)
            return f"{name}={text}"
        if name in ("--system-prompt", "--append-system-prompt") and len(value) * 4 > instructions.LONGEST_ARGUMENT:
            self.files[name[2:]] = value
            return f"{name}-file={self._folder}/{name[2:]}"
        if name in named_inputs.PROMPT_FILES and is_pipe(value):  # we have emptied it
            self.files[name[2:]] = named_inputs.read(value, name)
            return f"{name}={self._folder}/{name[2:]}"
        return argument

    def _can_set(self, key: str) -> bool:
        return self.has_settings and key not in self._given.parsed

    # What cannot be done

    @property
    def _hooks_off(self) -> str | None:
        if self._config.hooks_off:
            return f"{self._config.hooks_off} switches hooks off"
        return None if self.has_plugin or self._can_set("hooks") else "a policy leaves no place for our hooks"

    def _refuse_the_impossible(self) -> None:
        if not self.hooks and self._config.hooks_that_run("PreToolUse"):
            why = f"a PreToolUse hook will run, and {self._hooks_off} for pty-claude"
            raise UsageError(f"{plugin.DEFER} cannot be enforced: {why}")
        for what, ability in plugin.needs(self._call).items():
            if not self.hooks:
                raise UsageError(f"{what} cannot be enforced: it needs hooks, and {self._hooks_off}")
            if ability and not getattr(self._inquiry.capabilities(), ability):
                version = self._inquiry.capabilities().version
                raise UsageError(f"{what} cannot be enforced on Claude Code {version}; update Claude Code")

    def _other_need_for_module(self) -> str | None:
        if self.startup.variables.keys() & self.variables.keys():
            return "The project's `env` beside --settings"
        if environment.TEAMS in self.variables:
            return "Running teammates as subagents"
        if self._agent_prompts:
            return "An agent's prompt that is too long for the command line"
        if truthy(self._config.env.get(environment.NO_BUILT_IN_AGENTS)):
            return environment.NO_BUILT_IN_AGENTS
        if name := self._plugin_with_monitors():
            if self.module and not self._inquiry.capabilities().module_keeps_out_monitors:
                raise UsageError(f"the monitors of the plugin {name} would start; update Claude Code, or disable it")
            return f"Keeping the monitors of the plugin {name} from starting"
        return plugin.STANDBY if self._call.stands_by else None

    def _plugin_with_monitors(self) -> str | None:
        """Print mode starts none. Nor does interactive mode where a user's hooks are off."""
        if self._config.hooks_off or not self._config.has_plugins:
            return None
        found = plugins.enabled(self._call.arguments, self._config).items()
        is_off = self._config.is_switched_off
        return next((name for name, each in found if each and each.has_monitors and not is_off(name)), None)

    # What is added

    def _avoid_dialogs(self, env: Mapping[str, str], named: Json) -> startup.Startup:
        config, found = self._config, startup.Startup()
        if self._call.skip_startup_dialogs:
            asked = startup.SERVER_APPROVAL in self._met
            if asked or not self._can_set("enableAllProjectMcpServers"):
                found.approve_servers(config, self._inquiry, named, ask_all=asked)
            warns = self.mode.may_bypass and config.warns_of_bypass
            warns = warns and not self._can_set("skipDangerousModePermissionPrompt")
            is_due = warns or config.introduces_browser or startup.DIALOG in self._met
            found.avoid_dialogs(config, self._inquiry, env, is_due, self.module)
        return found

    def _add_servers(self, named: Json) -> None:
        off = self._call.servers_off
        relays = servers.relays(named, self._folder)
        if relays and not self.has_plugin:
            what = "--json-schema" if self._call.schema is not None else "An in-process MCP server"
            raise UsageError(f"{what} cannot be enforced: it needs --mcp-config, and a policy forbids that flag")
        self.arguments += [f"--mcp-config={value}" for value in self._call.arguments.values("--mcp-config")]
        if ours := {**self.startup.servers, **self._call.servers, **relays}:
            self._add_file("--mcp-config", "servers.json", json.dumps({"mcpServers": ours}))
        self.relays, self.named_servers = set(relays) - off, set(named) - off
        self.servers = (self.named_servers | self._config.configured_servers()) - off

    def _add_rules(self) -> None:
        call = self._call
        rules = [f"--disallowedTools={name}" for name in call.rules]
        rules += [f"--allowedTools={plugin.SCHEMA_TOOL}"] * (call.schema is not None)
        rules += [f"--allowedTools=Read(/{os.path.realpath(self._folder)}/{DOCUMENTS}/*)"] * call.live
        # The lists are joined, and an unclosed rule of the caller's would swallow any that follows it.
        theirs = (
            at for at, word in enumerate(self.arguments) if word.startswith(("--allowedTools", "--disallowedTools"))
        )
        before = next(theirs, len(self.arguments))
        self.arguments[before:before] = rules
        if not (self._config.wants_browser or call.arguments.has("--no-chrome")):
            self.arguments.append("--no-chrome")

    def _add_instructions(self) -> None:
        call, arguments = self._call, self._call.arguments
        ours = [self._agent_prompts.get(arguments.last("--agent") or str(self._config.setting("agent")))]
        if call.plan_instructions and not self.edits_context:
            ours.append(instructions.for_plan_mode(call.plan_instructions))
        if any(ours):
            flag = "--append-system-prompt-file"
            file = arguments.last(flag)
            theirs = named_inputs.read(file, flag) if file else arguments.last("--append-system-prompt")
            self.arguments = [word for word in self.arguments if not word.startswith("--append-system-prompt")]
            self._add_file(flag, "append-system-prompt", "\n\n".join(filter(None, (theirs, *ours))))

    def _add_recent_flags(self) -> None:
        is_recent = self._inquiry.capabilities().inherits_mode
        self.mode.arrange(is_recent, self._can_set, self._met)
        self.arguments += self.mode.flags
        if is_recent and self._call.hides_thinking:
            self.arguments.append("--thinking-display=omitted")

    def _add_settings_and_plugin(self, variables: dict[str, str]) -> None:
        call, config, given = self._call, self._config, self._given
        ours = {**settings.yielding(call, config), **self.mode.settings, "env": variables}
        of_the_plugin: Json = {"hooks": {}}
        if self.hooks:
            in_plugin = self.has_plugin and (given.file or given.text or config.policy("strictPluginOnlyCustomization"))
            extras = {
                "prompt": self._guards_opening,
                "batch": call.live if self.module else self._may_outlast_a_defer,
                # Hooks run side by side, so ours would overrule one of the user's.
                "elicitation": call.is_initialized
                and not (config.hooks_at("Elicitation") or "Elicitation" in call.hooks),
            }
            hooks = plugin.settings_hooks(call, self._folder, [name for name, wanted in extras.items() if wanted])
            (of_the_plugin if in_plugin else ours)["hooks"] = hooks
        if self.module:
            of_the_plugin["modules"] = ["./register.js"]
            self._add_module()
        if self.module and call.live:  # in the plugin, so that it runs wherever the module does
            asking = plugin.settings_hook(self._folder, "PreModelSwitch", "model")
            of_the_plugin["hooks"].setdefault("PreModelSwitch", []).append(asking)
        if self.has_plugin:
            self.files[".claude-plugin/plugin.json"] = plugin.read("plugin.json")
            self.files["hooks/hooks.json"] = json.dumps(of_the_plugin)
            # First, since a module has a say only on the plugins that are loaded after it.
            self.arguments.insert(0, f"--plugin-dir={self._folder}")
        if self.has_settings:
            self._add_file("--settings", "flag-settings.json", settings.around(given, ours, self._last_settings()))
            return
        if given.file:
            self.arguments.append(f"--settings={given.file}")
        else:
            self._add_file("--settings", "flag-settings.json", given.text or "")
        self._add_policy()

    @property
    def _may_outlast_a_defer(self) -> bool:
        """Older releases ignore a hook's stop if it denies the call. They obey one that comes after the batch."""
        return self._config.may_have_hooks_at("PreToolUse") or "PreToolUse" in self._call.hooks

    def _last_settings(self) -> Json:
        """Those that no key of the caller's may undo."""
        call, config, theirs = self._call, self._config, self._given.parsed
        last = {**settings.overriding(call, config), **settings.unwritable(theirs, settings.our_code(self._folder))}
        if config.given.file:
            last |= settings_file.guard_of(config.given.file, {**self.mode.settings, **theirs})
        return last

    def _add_policy(self) -> None:
        """Where we have no settings, a policy can stand in for those that restrict."""
        config = self._config
        # Claude Code itself keeps the sandbox out of a plugin's folder.
        code = [path for path in settings.our_code(self._folder) if not (self.has_plugin and self._folder in path)]
        exposed = settings_file.exposed(code, config)
        if not (exposed or self.mode.settings or config.starts_remote_control):
            return
        if config.takes_policy:
            policy = {
                **settings.RESTRICTIONS,
                **self.mode.settings,
                **(settings.unwritable({}, code) if exposed else {}),
            }
            self.arguments.append(f"--managed-settings={json.dumps(policy)}")
        elif exposed:
            raise UsageError(
                "sandboxed commands could change code that pty-claude runs outside the sandbox. "
                f"Add {json.dumps(exposed)} to sandbox.filesystem.denyWrite in --settings"
            )
        else:
            raise UsageError('add "remoteControlAtStartup": false to --settings, or Remote Control would start')

    def _add_module(self) -> None:
        call, config, capabilities = self._call, self._config, self._inquiry.capabilities()
        options = {
            "socket": self.socket,
            "standsBy": call.stands_by,
            "deltas": call.deltas,
            "guardsOpening": self._guards_opening,
            "rewords": bool(config.has_plugins or config.hooks_at("MessageDisplay")),
            "logsLimits": self.logs_limits,
            "ownCommands": sorted(commands.NO_SKILLS),
            "taskStopped": plugin.TASK_STOPPED,
            "describes": call.prints_events or call.attended,
            # The transcript lists skills and agents once, with a session's first request.
            "lists": call.live or call.attended or (call.prints_events and call.resumes),
            "skills": call.skills,
            "planInstructions": call.plan_instructions if self.edits_context else None,
            "agentPrompts": list(self._agent_prompts.items()),
            "restoresKey": bool(self.startup.withheld_key),
            "switchesModels": call.live,
            "hidesBuiltInAgents": truthy(config.env.get(environment.NO_BUILT_IN_AGENTS)),
            "cloudModels": self.restores_models and {name: config.env.get(name) for name in _CLOUD_MODELS},
            "serversOff": sorted(call.servers_off),
            "awaitsServers": capabilities.module_awaits_servers,
            "servers": sorted(self.servers),
            "greetsFirst": bool(config.may_have_other_servers or self.needs_settings_hooks),
            "namedServers": sorted(self.named_servers),
        }
        variables: environment.Changes = {}
        if self.startup.skips_setup:  # it has done its job by then
            variables[environment.SKIP_SETUP] = config.env.get(environment.SKIP_SETUP)
        swapped = {
            "schema": call.schema is not None and capabilities.tool_can_end_turn,
            "offers": call.live and capabilities.module_hides_tools,
        }
        self.files.update(module_files.files(options, {**variables, **self.variables}, swapped))

    def _add_log(self) -> str:
        """Guards rest on the debug log, so it is a file of ours. `log_copy` is where the caller wants it."""
        arguments = self._call.arguments
        theirs = arguments.last("--debug-file")
        self.log_copy = _STDERR if arguments.has("--debug-to-stderr") else os.path.abspath(theirs) if theirs else None
        self.arguments = [
            word for word in self.arguments if not word.startswith(("--debug-file=", "--debug-to-stderr"))
        ]
        if arguments.last("--debug"):
            self.startup.warnings.append("Warning: the --debug filter is not applied: pty-claude needs the whole log.")
        path = os.path.join(self._folder, "debug.log")
        if arguments.has("--debug") and not theirs:  # where the caller will look for it, by the link `latest`
            path = os.path.join(self._records, "debug", f"{os.path.basename(self._folder)}.txt")
        self.arguments.append(f"--debug-file={path}")
        return path

    def _environment(self, env: Mapping[str, str], changes: environment.Changes) -> dict[str, str]:
        if environment.SHELL_START not in self._config.env:
            changes = {**changes, environment.SHELL_START: os.path.join(self._folder, "way-back")}
        self.files["way-back"] = environment.way_back(changes, self._config.env)
        self.files["edit"] = plugin.read("edit")
        return environment.applied(env, changes)
