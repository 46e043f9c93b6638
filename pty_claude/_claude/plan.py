"""Decide how to start interactive Claude Code so that it behaves as print mode would."""

from __future__ import annotations

import json
import os

from pty_claude._claude import commands, environment, instructions, modes, plugin, read_only, servers, settings, startup
from pty_claude._claude.prompt import DOCUMENTS, SURELY_FITS
from pty_claude._errors import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from pty_claude._claude.call import Call
    from pty_claude._claude.config import Config
    from pty_claude._claude.inquiry import Inquiry
    from pty_claude._claude.prompt import Prompt
    from pty_claude._codec import Json

_NO_SCHEMA_END = "export function registerSchemaEnd(on) {}\n"
_MODULE_PARTS = ("register", "bridge", "describe", "orders", "context", "foresight")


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
        self.mode = modes.Mode(call, config)
        # Where what we add can go. Beside a file of the caller's, or text that is skipped, we have no settings.
        self.has_plugin = not (config.policy("disableSideloadFlags") or startup.NO_SIDELOADING in met)
        self._has_settings = not (config.given.file or (config.given.text and startup.SKIPPED_SETTINGS in met))
        self.hooks = not self._hooks_off
        self._refuse_the_impossible()

        named = servers.named(call)
        self.startup = self._avoid_dialogs(env, named)
        self.startup.warnings += call.warnings
        self._add_servers(named)
        self._guards_opening = self.hooks and config.may_speak_first
        typed = bool(first and first.typable and config.takes_typing)
        changes, late = self._change_variables(needs_editor=self._guards_opening or not typed)
        self._choose_hooks(first)
        self._add_recent_flags()
        needs_hooks = self.needs_settings_hooks or self._guards_opening
        needs_hooks = needs_hooks or self.needs_module not in (None, plugin.STANDBY)
        # A restart puts right what the module turns out not to manage, so no prompt may have gone in by then.
        wants_context = call.skills is not None or bool(call.plan_instructions)
        self.edits_context = self.module and wants_context and startup.PASSED_BY not in met
        held_back: object = (
            needs_hooks or self.edits_context or self.servers or self.mode.proved_by or self.mode.awaits_offer
        )
        held_back = held_back or (first and (first.images or first.command))
        # With no hooks to do it, Claude Code joins an agent's opening words to a prompt on its stdin.
        self.prompt_on_stdin = bool(first and not held_back and (not typed or config.has_agent))
        # Keys deliver a prompt as it is. A standby is told if its prompt must come another way.
        arrives_whole = (call.stands_by or (typed and not self.prompt_on_stdin)) and not config.has_plugins
        self._starts_unasked = arrives_whole and plugin.is_plain(call) and not self._guards_opening
        # Hooks can make Claude Code idle for a moment in the middle of its work.
        hooked = config.has_hooks or config.may_answer_permissions or needs_hooks
        self.idle_means_done = not hooked

        self.logs_limits = call.prints_events and config.may_have_a_plan
        self._add_rules()
        self._add_instructions()
        self._add_settings_and_plugin(late)
        self.log = self._add_log()
        self.env = self._environment(env, {**changes, **self.startup.changes})

    def _change_variables(self, needs_editor: bool) -> tuple[environment.Changes, dict[str, str]]:
        """Gives all our changes, and those to be made again after the settings' `env`, which would undo them."""
        config = self._config
        changes = environment.changes(self._call, config, f"/bin/sh {self._folder}/edit" if needs_editor else None)
        if self._records != config.dir:
            changes.update(read_only.variables(config, self._records))
        late = {name: value or "" for name, value in changes.items() if name in config.settings_env}
        late = {**self.startup.variables, **late}
        self.variables = {} if self._can_set("env") else late  # for the module to set
        if environment.TEAMS in late and environment.TEAMS in config.variables_of("flag", "managed"):
            self.variables = {**self.variables, environment.TEAMS: late[environment.TEAMS]}
        self.has_editor = needs_editor and "VISUAL" not in {**self.variables, **config.variables_of("managed")}
        return changes, late

    def _choose_hooks(self, first: Prompt | None) -> None:
        call, config = self._call, self._config
        self.needs_module = plugin.need_for_module(call) or self._other_need_for_module()
        self.needs_settings_hooks = next(iter(plugin.needs(call)), None)  # the first thing that cannot do without them
        self._rewords = not call.attended and bool(config.has_plugins or config.hooks_at("MessageDisplay"))
        # The module adds a third to the time of a short call, so it is loaded only where it does something.
        helps: object = call.live or call.prints_events or self.servers or self.variables or self._rewords
        helps = helps or config.may_answer_permissions or config.may_defer or call.arguments.has("--mcp-config")
        helps = helps or call.plan_instructions or (first and (first.altered or len(first.text) > SURELY_FITS))
        wanted = self.hooks and self.has_plugin and (self.needs_module or self.needs_settings_hooks or helps)
        self.module = bool(wanted and self._inquiry.capabilities().hooks_module)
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
            text = value if value.lstrip().startswith("{") else instructions.read(value, name)
            text, self._agent_prompts = instructions.fitted_agents(text)
            return f"{name}={text}"
        if name in ("--system-prompt", "--append-system-prompt") and len(value) * 4 > instructions.LONGEST_ARGUMENT:
            self.files[name[2:]] = value
            return f"{name}-file={self._folder}/{name[2:]}"
        return argument

    def _can_set(self, key: str) -> bool:
        return self._has_settings and key not in self._config.given.parsed

    # What cannot be done

    @property
    def _hooks_off(self) -> str | None:
        if self._config.hooks_off:
            return f"{self._config.hooks_off} switches hooks off"
        return None if self.has_plugin or self._can_set("hooks") else "a policy leaves no place for our hooks"

    def _refuse_the_impossible(self) -> None:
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
        if self._config.speaks_of_deferring:
            return plugin.DEFER
        return plugin.STANDBY if self._call.stands_by else None

    # What is added

    def _avoid_dialogs(self, env: Mapping[str, str], named: Json) -> startup.Startup:
        config, found = self._config, startup.Startup()
        if self._call.skip_startup_dialogs:
            asked = startup.SERVER_APPROVAL in self._met
            if asked or not self._can_set("enableAllProjectMcpServers"):
                found.approve_servers(config, self._inquiry, named, ask_all=asked)
            warns = self.mode.may_bypass and config.warns_of_bypass
            warns = warns and not self._can_set("skipDangerousModePermissionPrompt")
            found.avoid_dialogs(
                config, self._inquiry, env, warns or config.introduces_browser or startup.DIALOG in self._met
            )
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
            theirs = instructions.read(file, flag) if file else arguments.last("--append-system-prompt")
            self.arguments = [word for word in self.arguments if not word.startswith("--append-system-prompt")]
            self._add_file(flag, "append-system-prompt", "\n\n".join(filter(None, (theirs, *ours))))

    def _add_recent_flags(self) -> None:
        # Asking for the release would slow every call. One that lacks a flag says so, and is started again.
        asks = self._inquiry.knows_release or not self._has_settings or startup.UNKNOWN_FLAG in self._met
        is_recent = not asks or self._inquiry.capabilities().inherits_mode
        self.mode.arrange(is_recent, self._can_set, self._met)
        self.arguments += self.mode.flags
        if is_recent and self._call.hides_thinking:
            self.arguments.append("--thinking-display=omitted")

    def _add_settings_and_plugin(self, variables: dict[str, str]) -> None:
        call, config, given = self._call, self._config, self._config.given
        restrictions = {**settings.RESTRICTIONS, **self.mode.settings}
        ours = {**settings.ours(call, config, self._folder), **restrictions, "env": variables}
        of_the_plugin: Json = {"hooks": {}}
        if self.hooks:
            in_plugin = self.has_plugin and (given.file or given.text or config.policy("strictPluginOnlyCustomization"))
            extras = {
                "prompt": self._guards_opening,
                "batch": call.live and self.module,
                # Hooks run side by side, so ours would overrule one of the user's.
                "elicitation": call.is_initialized
                and not (config.hooks_at("Elicitation") or "Elicitation" in call.hooks),
            }
            hooks = plugin.settings_hooks(call, self._folder, [name for name, wanted in extras.items() if wanted])
            (of_the_plugin if in_plugin else ours)["hooks"] = hooks
        if self.module:
            of_the_plugin["modules"] = ["./register.js"]
            self._add_module()
        if self.has_plugin:
            self.files[".claude-plugin/plugin.json"] = plugin.read("plugin.json")
            self.files["hooks/hooks.json"] = json.dumps(of_the_plugin)
            self.arguments.append(f"--plugin-dir={self._folder}")
        if given.file:
            self.arguments.append(f"--settings={given.file}")
        else:
            text = settings.beneath(given, ours) if self._has_settings else given.text
            self._add_file("--settings", "flag-settings.json", text or "")
        if not self._has_settings and (self.mode.settings or config.starts_remote_control):
            if not config.takes_policy:
                raise UsageError('add "remoteControlAtStartup": false to --settings, or Remote Control would start')
            self.arguments.append(f"--managed-settings={json.dumps(restrictions)}")

    def _add_module(self) -> None:
        call, capabilities = self._call, self._inquiry.capabilities()
        options = {
            "socket": self.socket,
            "express": plugin.relay(self._folder, "express") if call.live else None,
            "standsBy": call.stands_by,
            "startsUnasked": self._starts_unasked,
            "deltas": call.deltas,
            "guardsOpening": self._guards_opening,
            "rewords": self._rewords,
            "logsLimits": self.logs_limits,
            "ownCommands": sorted(commands.NO_SKILLS),
            "taskStopped": plugin.TASK_STOPPED,
            "foresees": not (call.arguments.has("--session-mirror") or self._config.counts_on_the_transcript),
            "describes": call.prints_events or call.attended,
            # The transcript lists skills and agents once, with a session's first request.
            "lists": call.live or call.attended or (call.prints_events and call.resumes),
            "skills": call.skills,
            "planInstructions": call.plan_instructions if self.edits_context else None,
            "agentPrompts": list(self._agent_prompts.items()),
            "serversOff": sorted(call.servers_off),
            "awaitsServers": capabilities.module_awaits_servers,
            "servers": sorted(self.servers),
            "greetsFirst": bool(self._config.may_have_other_servers or self.needs_settings_hooks),
            "namedServers": sorted(self.named_servers),
        }
        # Claude Code wants each name spelled out at its call.
        setting = "".join(f"  await $.env.set({json.dumps(k)}, {json.dumps(v)});\n" for k, v in self.variables.items())
        parts = "\n".join(plugin.read(f"hooks/{name}.js") for name in _MODULE_PARTS)
        source = f"{parts}\nasync function setVariables($) {{\n{setting}}}\n"
        ends_at_schema = call.schema is not None and capabilities.tool_can_end_turn
        self.files.update(
            {
                # A file where it wants a folder keeps Claude Code from writing 1.3 MB of type declarations.
                ".claude-plugin/types": "",
                "hooks/register.js": source,
                "hooks/schema.js": plugin.read("hooks/schema.js") if ends_at_schema else _NO_SCHEMA_END,
                "hooks/options.js": f"export const options = {json.dumps(options)};\n",
            }
        )

    def _add_log(self) -> str | None:
        """Only the debug log has some warnings, a hook's `defer`, and without the module the MCP servers' states.

        None means that it goes to stderr.
        """
        arguments = self._call.arguments
        if arguments.last("--debug"):
            self.startup.warnings.append("Warning: the --debug filter is not applied: pty-claude needs the whole log.")
        if arguments.has("--debug-to-stderr"):
            return None
        if theirs := arguments.last("--debug-file"):
            return os.path.abspath(theirs)
        path = os.path.join(self._folder, "debug.log")
        if arguments.has("--debug"):  # where the caller will look for it, by the link `latest`
            path = os.path.join(self._records, "debug", f"{os.path.basename(self._folder)}.txt")
        self.arguments.append(f"--debug-file={path}")
        return path

    def _environment(self, env: Mapping[str, str], changes: environment.Changes) -> dict[str, str]:
        if environment.SHELL_START not in self._config.env:
            changes = {**changes, environment.SHELL_START: os.path.join(self._folder, "way-back")}
        self.files["way-back"] = environment.way_back(changes, self._config.env)
        self.files["edit"] = plugin.read("edit")
        return environment.applied(env, changes)
