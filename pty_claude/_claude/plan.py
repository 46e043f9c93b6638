"""Decide how to start interactive Claude Code so that it behaves as print mode would."""

from __future__ import annotations

import json
import os

from pty_claude._claude import environment, plugin
from pty_claude._claude.config import as_object
from pty_claude._claude.prompt import SURELY_FITS
from pty_claude._errors import UsageError, WordedError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    from pty_claude._claude.call import Call
    from pty_claude._claude.capabilities import Capabilities
    from pty_claude._claude.config import Config
    from pty_claude._claude.prompt import Prompt
    from pty_claude._codec import Json

# Interactive extras that cost money, write files, or change the screen.
_QUIET = {
    "disableDeepLinkRegistration": "disable",
    "awaySummaryEnabled": False,
    "remoteControlAtStartup": False,
    "workflowKeywordTriggerEnabled": False,
    "axScreenReader": False,
    "showTurnDuration": True,
    "spinnerTipsEnabled": False,
}
_NEED_A_PERSON = ["AskUserQuestion", "EnterPlanMode", "ExitPlanMode"]
_NO_SCHEMA_END = "export function registerSchemaEnd(on) {}\n"
_LONGEST_ARGUMENT = 100_000  # Linux refuses one of 128 KiB


class Plan:
    """The arguments, environment and files of one launch. It writes nothing: `files` maps paths in `folder` to text.

    `capabilities` is called only when the answer matters, since asking costs a process. `avoid` holds what an earlier
    launch ran into: "imports" or "settings".
    """

    def __init__(
        self,
        call: Call,
        config: Config,
        env: Mapping[str, str],
        folder: str,
        first: Prompt | None,
        resuming: bool,
        capabilities: Callable[[], Capabilities],
        avoid: frozenset[str] = frozenset(),
    ) -> None:
        self._call, self._config, self._folder = call, config, folder
        self.socket = os.path.join(folder, "bridge")
        self.files: dict[str, str] = {}
        self.arguments = [*map(self._as_interactive_mode_takes_it, call.arguments.forwarded())]
        self.named_servers = self._name_servers()
        self.servers = self.named_servers | config.configured_servers()
        self.hooks = config.hooks_off is None
        self._refuse_the_impossible(capabilities)
        self.needs_hooks = next(iter(plugin.needs(call)), None)  # the first thing that cannot do without them
        # The module adds a third to the time of a short call, so it is loaded only where it does something.
        helps: object = (
            call.live or call.output_format == "stream-json" or self.servers or config.may_answer_permissions
        )
        helps = helps or (first and (first.altered or len(first.text) > SURELY_FITS))
        self.module = bool(self.hooks and (self.needs_hooks or helps) and capabilities().hooks_module)
        if self.module:
            self._add_module(capabilities())
        self.server_log = self._add_server_log() if self.servers else None
        held_back = self.needs_hooks or self.server_log or (first and (first.images or first.command))
        self.prompt_on_stdin = bool(first and not held_back and not (config.takes_typing and first.typable))
        # Hooks and commands can make Claude Code idle for a moment in the middle of its work.
        hooked = config.has_hooks or config.may_answer_permissions or self.needs_hooks
        self.idle_means_done = not (hooked or (first and first.command))
        self.mode = self._mode(resuming)
        may_bypass = self.mode == "bypassPermissions" or call.arguments.has("--allow-dangerously-skip-permissions")
        # Those that the mode key can reach.
        self.modes = [
            "default",
            "acceptEdits",
            "plan",
            *["bypassPermissions"] * may_bypass,
            *["auto"] * (self.mode == "auto"),
        ]

        self.files["edit"] = _read("edit")
        changes = environment.changes(call, config, f"/bin/sh {folder}/edit", "imports" in avoid)
        if not self.servers or capabilities().quotes_server_arguments:
            changes = environment.with_way_back(changes, config)
        self.env = environment.applied(env, changes)
        own = {} if "settings" in avoid else config.own_settings
        self.settings_path = self._add_file(
            "--settings", "settings.json", json.dumps(_merged(own, self._settings(changes)))
        )

    def _add_file(self, flag: str, name: str, text: str) -> str:
        path = os.path.join(self._folder, name)
        self.files[name] = text
        self.arguments.append(f"{flag}={path}")
        return path

    def _as_interactive_mode_takes_it(self, argument: str) -> str:
        name, _, value = argument.partition("=")
        if name == "--agents" and value and not value.lstrip().startswith("{"):
            try:
                with open(value, encoding="utf-8-sig") as file:
                    return f"{name}={file.read()}"
            except (OSError, ValueError) as error:
                raise UsageError(f"cannot read the --agents file {value}: {error}") from None
        if name in ("--system-prompt", "--append-system-prompt") and len(value) * 4 > _LONGEST_ARGUMENT:
            self.files[name[2:]] = value
            return f"{name}-file={self._folder}/{name[2:]}"
        return argument

    def _name_servers(self) -> set[str]:
        """Merge every --mcp-config into one file. A server that lives in the caller, or in us, becomes a relay."""
        servers: Json = {}
        for value in self._call.arguments.values("--mcp-config"):
            servers.update(_servers_in(value))
        if self._call.schema is not None:
            servers[plugin.OUR_SERVER] = {"type": "sdk"}
        for name, server in servers.items():
            if as_object(server).get("type") == "sdk":
                command, *arguments = plugin.relay(self.socket, f"mcp {name}")
                servers[name] = {"command": command, "args": arguments}
        if servers:
            self._add_file("--mcp-config", "mcp.json", json.dumps({"mcpServers": servers}))
        return set(servers)

    def _refuse_the_impossible(self, capabilities: Callable[[], Capabilities]) -> None:
        for what, ability in plugin.needs(self._call).items():
            if not self.hooks:
                cause = f"it needs hooks, and {self._config.hooks_off} switches them off"
                raise UsageError(f"{what} cannot be enforced: {cause}")
            if ability and not getattr(capabilities(), ability):
                version = capabilities().version
                raise UsageError(f"{what} cannot be enforced on Claude Code {version}; update Claude Code")

    def _add_module(self, capabilities: Capabilities) -> None:
        call = self._call
        options = {
            "socket": self.socket,
            "deltas": call.deltas,
            "guardsTools": bool(call.budget or call.live),
            "awaitsServers": capabilities.module_awaits_servers,
            "servers": sorted(self.servers),
            "namedServers": sorted(self.named_servers),
        }
        ends_at_schema = call.schema is not None and capabilities.tool_can_end_turn
        self.files.update(
            {
                "plugin/.claude-plugin/plugin.json": _read("plugin.json"),
                # A file where it wants a folder keeps Claude Code from writing 1.3 MB of type declarations.
                "plugin/.claude-plugin/types": "",
                "plugin/hooks/hooks.json": _read("hooks/hooks.json"),
                "plugin/hooks/register.js": _read("hooks/register.js"),
                "plugin/hooks/schema.js": _read("hooks/schema.js") if ends_at_schema else _NO_SCHEMA_END,
                "plugin/hooks/options.js": f"export const options = {json.dumps(options)};\n",
            }
        )
        self.arguments.append(f"--plugin-dir={self._folder}/plugin")

    def _add_server_log(self) -> str:
        """Where the module does not say when an MCP server is ready, only the debug log does."""
        theirs = self._call.arguments.last("--debug-file")
        return os.path.abspath(theirs) if theirs else self._add_file("--debug-file", "debug.log", "")

    def _mode(self, resuming: bool) -> str:
        arguments = self._call.arguments
        if arguments.has("--dangerously-skip-permissions"):
            return "bypassPermissions"
        mode = arguments.last("--permission-mode")
        if mode is None:
            mode = self._config.default_mode
            if resuming:  # interactive mode would go on in the mode that the earlier run ended in
                self.arguments.append(f"--permission-mode={mode}")
        return mode

    def _settings(self, changes: environment.Changes) -> Json:
        call = self._call
        permissions: Json = {}
        if self.mode != "auto":
            permissions["disableAutoMode"] = "disable"  # interactive mode starts in auto, print mode does not
        if not (call.attended or call.prompt_tool):
            permissions["deny"] = _NEED_A_PERSON
        elif call.prompt_tool not in (None, "stdio"):
            permissions["deny"] = [call.prompt_tool]  # hides it from the model
        if call.schema is not None:
            permissions["allow"] = [plugin.SCHEMA_TOOL]
        settings: Json = {**_QUIET, "permissions": permissions}
        if self._config.setting("statusLine"):
            # It hides "esc to interrupt", which leaves a moving spinner as 2.1.96's only sign of work.
            settings["prefersReducedMotion"] = False
            if not call.attended:  # print mode does not run the user's command
                settings["statusLine"] = {"type": "command", "command": "true"}
        elif not call.attended:
            settings["prefersReducedMotion"] = True
        if call.skip_startup_dialogs:
            settings.update(skipDangerousModePermissionPrompt=True, enableAllProjectMcpServers=True)
        if environment.KEY_VARIABLE in changes:
            settings["apiKeyHelper"] = f'printf %s "${environment.KEY_VARIABLE}"'
        # The `env` of a settings file would undo our changes.
        settings["env"] = {name: value or "" for name, value in changes.items() if name in self._config.settings_env}
        if "IS_DEMO" in changes:  # it also skips the step that applies a project's `env`
            kept = {name: value for name, value in self._config.settings_env.items() if name != "CLAUDE_CONFIG_DIR"}
            settings["env"] = {**kept, **settings["env"]}
        if self.hooks:
            settings["hooks"] = plugin.settings_hooks(call, self.socket)
        return settings


def _read(name: str) -> str:
    with open(os.path.join(plugin.FILES, name), encoding="utf-8") as file:
        return file.read()


def _servers_in(value: str) -> Json:
    try:
        if value.lstrip().startswith("{"):
            config = json.loads(value)
        else:
            with open(value, "rb") as file:
                config = json.load(file)
        servers = as_object(config).get("mcpServers")
        if isinstance(servers, dict):
            return servers
        problem = "mcpServers: expected an object"
    except FileNotFoundError:
        problem = f"MCP config file not found: {os.path.abspath(value)}"
    except (OSError, ValueError) as error:
        problem = f"MCP config is not valid JSON: {error}"
    raise WordedError(f"Error: Invalid MCP configuration:\n{problem}")


def _merged(theirs: Json, ours: Json) -> Json:
    merged = dict(theirs)
    for key, value in ours.items():
        if isinstance(value, dict):
            value = _merged(as_object(theirs.get(key)), value)
        elif isinstance(value, list) and isinstance(theirs.get(key), list):
            value = theirs[key] + value
        merged[key] = value
    return merged
