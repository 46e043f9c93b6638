"""Read, never write, the user's configuration.

This reading is a guess: it misses some sources and takes files that Claude Code skips. So it may choose how Claude Code
is driven, or lead to a refusal, and nothing may be granted on it.
"""

from __future__ import annotations

import json
import os
import re

from pty_claude._claude.cli import named_inputs
from pty_claude._claude.files import (
    LARGEST_CONFIGURATION,
    LARGEST_STATE,
    as_list,
    as_object,
    entries,
    is_unreadable,
    parse_object,
    read_configuration,
    read_pipe,
    read_text,
)
from pty_claude._claude.records import history
from pty_claude._errors import WordedError
from pty_claude._system.files.spelling import canonical, composed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterator, Mapping
    from typing import Any

    from pty_claude._claude.cli.arguments import Arguments
    from pty_claude._codec import Json

_POLICY_FOLDERS = ("/etc/claude-code", "/Library/Application Support/ClaudeCode")
_DEVICE_POLICY = "/Library/Managed Preferences/com.anthropic.claudecode.plist"
_PROJECT_SOURCES = ("project", "local")
_NOT_RELIED_ON: Json = {"env": {}, "permissions": {}, "verbose": None, "viewMode": None, "disableAllHooks": None}
PROJECT_NAME = "CLAUDE_CODE_PROJECT_DIR_NAME"
_USABLE_NAME = r"(?i)(?!(con|prn|aux|nul|com\d|lpt\d)$)[a-z0-9_-]{1,64}"
_HOOK_S = 600  # how long Claude Code gives a hook that names no timeout
_LARGEST_NUMBER = 1e9  # of seconds, milliseconds or attempts. More means the same, and could overflow a timer
_CLOUDS = ("BEDROCK", "VERTEX", "MANTLE")
_SERVERS_OFF = ("disabledMcpServers", "disabledMcpjsonServers")


def truthy(value: object) -> bool:
    return str(value).lower() in ("1", "true", "yes", "on")


def config_dir(env: Mapping[str, str]) -> str:
    home = env.get("HOME") or os.path.expanduser("~")
    return composed(env.get("CLAUDE_CONFIG_DIR") or os.path.join(home, ".claude"))


def _front_matter(key: str, text: str) -> str | None:
    """A value in the front matter of a Markdown file."""
    found = re.match(rf"---[^\S\n]*\n(?:(?!---|{key}:.).*\n)*+{key}:(.+)", text)
    return found[1].strip("\"' \r") if found else None


def hooks_in(groups: object) -> list[Json]:
    """The hooks that settings list for one event."""
    return [as_object(hook) for group in as_list(groups) for hook in as_list(as_object(group).get("hooks"))]


class GivenSettings:
    """The caller's `--settings`: a file, or else text, or neither."""

    def __init__(self, value: str | None) -> None:
        self.file: str | None = None
        self.text: str | None = None
        value = value or ""
        named_inputs.check_value(value, "--settings")
        if value.strip().startswith("{") and value.strip().endswith("}"):
            self.text = value.strip()
        elif (piped := read_pipe(value)) is not None:
            self.text = piped.strip() or "{}"
        elif value:
            self.file = value
        try:
            self.parsed = as_object(json.loads(self.text)) if self.text else {}
        except (ValueError, RecursionError):
            raise WordedError("Error: Invalid JSON provided to --settings") from None


def _policy_files(config_folder: str) -> list[str]:
    found = []
    for folder in _POLICY_FOLDERS:
        drop_ins = (path for path in entries(f"{folder}/managed-settings.d") if path.endswith(".json"))
        found += [f"{folder}/managed-settings.json", *sorted(drop_ins)]
    return [*found, os.path.join(config_folder, "remote-settings.json")]  # the last that a server sent


class Config:
    """The settings, global state and variables that a call would have in a folder, as far as we can read them."""

    def __init__(
        self,
        arguments: Arguments,
        env: Mapping[str, str],
        cwd: str,
        given: GivenSettings | None = None,
        skipped: Collection[str] = (),
    ) -> None:
        """`skipped` has the files that Claude Code may be skipping. What could grant or show more is left out."""
        named_inputs.check(arguments)
        self.cwd = cwd = canonical(cwd)
        parts = cwd.split("/")
        self.folders_above = ["/".join(parts[:count]) or "/" for count in range(1, len(parts))]
        self.dir = config_dir(env)
        self.given = given = given or GivenSettings(None)
        self._arguments = arguments
        self.state_file = os.path.join(env.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~"), ".claude.json")
        self.policy_folders = _POLICY_FOLDERS
        # Claude Code takes a name for the folder of transcripts only beside a configuration folder of the caller's.
        name = env.get(PROJECT_NAME, "") if env.get("CLAUDE_CONFIG_DIR") else ""
        self.project = history.Project(self.dir, cwd, name if name and re.fullmatch(_USABLE_NAME, name) else None)
        self.state = read_configuration(self.state_file, LARGEST_STATE)
        self._projects = as_object(self.state.get("projects"))
        self._root = root = os.path.normpath(os.path.join(cwd, arguments.last("--project-config-root") or ""))
        self._homes = {"user": self.dir, "project": f"{root}/.claude"}
        own = {
            "user": os.path.join(self.dir, "settings.json"),
            "project": os.path.join(root, ".claude/settings.json"),
            "local": os.path.join(root, ".claude/settings.local.json"),
        }
        is_restricted = arguments.has("--restricted") or truthy(env.get("CLAUDE_CODE_RESTRICTED"))
        chosen = "" if is_restricted else arguments.last("--setting-sources")
        self._sources = [name for name in own if chosen is None or name in chosen]
        # From the weakest to the strongest.
        files = [(name, own[name]) for name in self._sources]
        files += [("flag", os.path.abspath(given.file) if given.file else "")]
        files += [("managed", path) for path in _policy_files(self.dir)]
        self.files = [path for _, path in files if os.path.exists(path)]
        layers = [(name, path, read_configuration(path) if path else given.parsed) for name, path in files]
        self._layers = [
            (name, {**layer, **_NOT_RELIED_ON, "hooks": None} if path in skipped else layer)
            for name, path, layer in layers
        ]
        self.project_settings = {name: layer for name, layer in self._layers if name in _PROJECT_SOURCES}
        self._has_policy_file = any(layer for name, layer in self._layers if name == "managed")
        self.settings_env = self.variables_of("user", *_PROJECT_SOURCES, "flag", "managed")
        self.env = {**env, **self.settings_env}
        # Print mode reads this variable before a project's settings apply.
        env_at_start = {**env, **self.variables_of("user", "flag", "managed")}
        self.max_turns = env_at_start.get("CLAUDE_CODE_MAX_TURNS", "").strip()
        self.forwards_subagent_text = truthy(env_at_start.get("CLAUDE_CODE_FORWARD_SUBAGENT_TEXT"))
        self.includes_partial_messages = truthy(env_at_start.get("CLAUDE_CODE_INCLUDE_PARTIAL_MESSAGES"))
        self.keybindings = as_list(read_configuration(os.path.join(self.dir, "keybindings.json")).get("bindings"))
        self._read_servers()
        self._read_variables(self.env)
        self._read_state(self.state)
        self._read_permissions()
        self._read_extensions()

    def _read_variables(self, env: Mapping[str, str]) -> None:
        self.exports_telemetry = truthy(env.get("CLAUDE_CODE_ENABLE_TELEMETRY"))
        # Print mode keeps copies of the files that it edits only if an SDK asks for them.
        self.wants_checkpoints = truthy(env.get("CLAUDE_CODE_ENABLE_SDK_FILE_CHECKPOINTING"))
        # Print mode takes no notice of the saved default.
        self.wants_browser = self._arguments.has("--chrome") or truthy(env.get("CLAUDE_CODE_ENABLE_CFC"))
        # On these clouds, an interactive start puts a model that the account has in the place of one that it lacks.
        self.picks_cloud_models = any(truthy(env.get(f"CLAUDE_CODE_USE_{cloud}")) for cloud in _CLOUDS)
        self.schema_attempts = self._whole_number("MAX_STRUCTURED_OUTPUT_RETRIES", 5)
        # How long Claude Code gives an MCP server to start.
        self.connecting_s = self._whole_number("MCP_TIMEOUT", 30_000) / 1000
        # How long the first request waits for all of them. Negative if print mode's usual waits hold.
        self.startup_wait_ms = self._whole_number("CLAUDE_CODE_MCP_STARTUP_WAIT_MS", -1)
        # How long it may give its SessionEnd hooks.
        self.ending_s = max(60, self._whole_number("CLAUDE_CODE_SESSIONEND_HOOKS_TIMEOUT_MS", 0) / 1000)

    def _read_state(self, state: Json) -> None:
        self.onboarded = bool(state.get("hasCompletedOnboarding"))
        # Trust that a parent folder hands down differs between releases, so only the folder's own counts.
        self.trusted = bool(as_object(self._projects.get(self.cwd)).get("hasTrustDialogAccepted"))
        self.adds_folders = self._arguments.has("--add-dir")  # each has a trust dialog of its own
        self.introduces_browser = self.wants_browser and not state.get("hasCompletedClaudeInChromeOnboarding")
        self.vim = (self.setting("editorMode") or state.get("editorMode")) == "vim"
        self.takes_typing = not (self.vim or self.keybindings)  # a letter's key is sure to type that letter
        has_token = any(name.startswith("CLAUDE_CODE_OAUTH_TOKEN") for name in self.env)
        self.may_have_a_plan = "oauthAccount" in state or has_token  # the user may be signed in to a subscription
        self.starts_remote_control = bool(self._setting_or_state("remoteControlAtStartup"))
        self.switches_on_flag = self._setting_or_state("switchModelsOnFlag")  # to another model, after a refusal
        # Print mode takes this only from --settings.
        is_asked_for = dict(self._layers)["flag"].get("fastMode") is True
        self.has_saved_fast_mode = bool(self._anywhere("fastMode")) and not is_asked_for
        # Anthropic's switches for a request after each answer, as last fetched: in interactive mode, and in print mode.
        switches = as_object(state.get("cachedGrowthBookFeatures"))
        self.extracts_memories = bool(switches.get("tengu_passport_quail") and not switches.get("tengu_slate_thimble"))
        view = self.setting("viewMode")
        self.verbose: bool = view == "verbose" if view else self._setting_or_state("verbose") is True

    def _read_permissions(self) -> None:
        source, mode = self._winner("permissions", "defaultMode")
        self.project_chooses_mode = source in _PROJECT_SOURCES
        # The likely mode of a call that names none. A repository cannot choose the two widest.
        overreach = self.project_chooses_mode and mode in ("auto", "bypassPermissions")
        self.default_mode = mode if isinstance(mode, str) and not overreach else "default"
        self.users_mode: object = as_object(dict(self._layers).get("user", {}).get("permissions")).get("defaultMode")
        self.warns_of_bypass = not self._anywhere("skipDangerousModePermissionPrompt", but=("project",))
        allowed = (as_list(as_object(each).get("allow")) for each in self._anywhere("permissions"))
        self._allowed_by_settings = [str(rule) for rules in allowed for rule in rules]
        self.allow_rules = (*self._allowed_by_settings, *self._arguments.values("--allowedTools"))
        denied = (rule for each in self._anywhere("permissions") for rule in as_list(as_object(each).get("deny")))
        self.denies_forks = "(fork)" in f"{[*denied, *self._arguments.values('--disallowedTools')]}"
        self.has_sandbox = any(as_object(each).get("enabled") for each in self._anywhere("sandbox"))
        plans = self.setting("plansDirectory")
        self.plans_folder = os.path.join(self.cwd, plans) if isinstance(plans, str) else os.path.join(self.dir, "plans")

    def _read_extensions(self) -> None:
        hooks, plugins = self._anywhere("hooks"), self._anywhere("enabledPlugins")
        self.has_hooks = bool(hooks)
        self.hooked_events = {event for each in hooks for event, listed in as_object(each).items() if listed}
        strict = self.policy("strictPluginOnlyCustomization")
        self.keeps_hooks_to_plugins = strict is True or "hooks" in as_list(strict)
        # The plugins that any settings enable, even if stronger ones disable them.
        self.enabled_plugins = {name for each in plugins for name, on in as_object(each).items() if on}
        flagged = any(map(self._arguments.has, ("--plugin-dir", "--plugin-dir-no-mcp", "--plugin-url")))
        self.has_plugins = bool(self.enabled_plugins or flagged or self.env.get("CLAUDE_CODE_PLUGIN_DIRS"))
        self.has_agent = bool(self._arguments.has("--agent") or self.setting("agent"))
        # An agent or a hook could put words before the first prompt.
        self.may_speak_first = self.has_agent or self.has_plugins or bool(self.hooks_at("SessionStart"))

    def _read_servers(self) -> None:
        is_confined = self._arguments.has("--strict-mcp-config") or self.hooks_off in ("--bare", "--safe-mode")
        sources = [] if is_confined else self._sources
        project = as_object(self._projects.get(self.cwd))
        lists = [*self._anywhere("disabledMcpjsonServers"), *map(project.get, _SERVERS_OFF)]
        off = {str(name) for names in lists for name in as_list(names)}
        found: Json = {}
        folder, below = self.cwd, ""
        while "project" in sources and folder != below:
            found = {**as_object(read_configuration(os.path.join(folder, ".mcp.json")).get("mcpServers")), **found}
            folder, below = os.path.dirname(folder), folder
        # The servers in the `.mcp.json` files of the project and above it, by name.
        self.project_servers = {name: server for name, server in found.items() if name not in off}
        holders = (holder for source, holder in (("user", self.state), ("local", project)) if source in sources)
        own = {name for holder in holders for name in as_object(holder.get("mcpServers"))}
        # The servers that Claude Code will start without being told to on the command line.
        self.configured_servers = own - off | set(self.project_servers)

    def variables_of(self, *sources: str) -> dict[str, str]:
        """The merged `env` of the settings from those sources. The global state's counts as the user's."""
        layers = (layer for name, layer in [("user", self.state), *self._layers] if name in sources)
        pairs = (pair for layer in layers for pair in as_object(layer.get("env")).items())
        return {name: value if isinstance(value, str) else json.dumps(value) for name, value in pairs}

    def policy(self, key: str) -> Any:
        return next((layer[key] for name, layer in reversed(self._layers) if name == "managed" and key in layer), None)

    def _anywhere(self, key: str, *, but: Collection[str] = ()) -> list[Any]:
        return [layer[key] for name, layer in self._layers if layer.get(key) and name not in but]

    def _winner(self, *path: str) -> tuple[str, Any]:
        for source, layer in reversed(self._layers):
            value: Any = layer
            for key in path:
                value = as_object(value).get(key)
            if value is not None:
                return source, value
        return "", None

    def setting(self, *path: str) -> Any:
        return self._winner(*path)[1]

    def _setting_or_state(self, key: str) -> object:
        chosen = self.setting(key)
        return self.state.get(key) if chosen is None else chosen

    def key_approved(self, key: str) -> bool:
        return key[-20:] in (as_object(self.state.get("customApiKeyResponses")).get("approved") or ())

    def _agent_texts(self) -> Iterator[str]:
        import glob

        homes = map(glob.escape, self._homes.values())
        paths = (path for home in homes for path in glob.glob(f"{home}/agents/**/*.md", recursive=True))
        return (read_text(path, LARGEST_CONFIGURATION) for path in paths)

    def _given_agents(self) -> list[str]:
        values = self._arguments.values("--agents")
        return [read_pipe(value) or read_text(value, LARGEST_CONFIGURATION) or value for value in values]

    @property
    def agent_may_open(self) -> bool:
        """Whether any agent that we can find has an `initialPrompt`."""
        return any("initialPrompt" in text for text in (*self._given_agents(), *self._agent_texts()))

    def agent_names_a_model(self, agent: str) -> bool:
        """Whether that kind of subagent has a model of its own, and not the session's."""
        if self.env.get("CLAUDE_CODE_SUBAGENT_MODEL", "inherit") not in ("", "inherit"):
            return True
        given = map(parse_object, self._given_agents())
        models = [as_object(each.get(agent)).get("model") for each in given]
        for text in self._agent_texts():
            models += [_front_matter("model", text)] if _front_matter("name", text) == agent else []
        return any(model not in (None, "inherit") for model in models)

    @property
    def output_styles(self) -> list[str]:
        """The names of the user's and the project's output styles."""
        homes = (home for source, home in self._homes.items() if source in self._sources)
        styles = sorted(path for home in homes for path in entries(f"{home}/output-styles") if path.endswith(".md"))
        texts = ((path, read_text(path, LARGEST_CONFIGURATION)) for path in styles)
        return [_front_matter("name", text) or os.path.basename(path)[:-3] for path, text in texts]

    @property
    def may_offer_auto_mode(self) -> bool:
        source, mode = self._winner("permissions", "defaultMode")
        names_one = (source == "user" and mode != "auto") or is_unreadable(os.path.join(self.dir, "settings.json"))
        return names_one and self.onboarded and not self.state.get("hasSeenAutoDefaultNudge")

    @property
    def takes_policy(self) -> bool:
        """Whether we may pass a policy. Any other would beat it, and under any, some hooks of plugins are skipped."""
        return not (self.has_policy or self.has_plugins)

    @property
    def has_policy(self) -> bool:
        return self._has_policy_file or os.path.exists(_DEVICE_POLICY) or self._arguments.has("--managed-settings")

    @property
    def hooks_off(self) -> str | None:
        """What switched hooks off, if anything did."""
        switches = {
            "--bare": self._arguments.has("--bare") or truthy(self.env.get("CLAUDE_CODE_SIMPLE")),
            "--safe-mode": self._arguments.has("--safe-mode") or truthy(self.env.get("CLAUDE_CODE_SAFE_MODE")),
            "disableAllHooks": self.setting("disableAllHooks"),
            "allowManagedHooksOnly": self.policy("allowManagedHooksOnly") is True,
        }
        return next((name for name, on in switches.items() if on), None)

    def _whole_number(self, variable: str, default: int) -> int:
        text = self.env.get(variable, "")
        return int(min(float(text), _LARGEST_NUMBER)) if text.isascii() and text.isdigit() else default

    @property
    def has_unread_settings(self) -> bool:
        return any(map(is_unreadable, self.files)) or os.path.exists(_DEVICE_POLICY)

    def hooks_at(self, event: str) -> list[Any]:
        return list(filter(None, (as_object(hooks).get(event) for hooks in self._anywhere("hooks"))))

    def hooks_that_run(self, event: str) -> list[Json]:
        """The settings' hooks that will run at the event. A policy's still run when the user's are switched off."""
        if self.hooks_off == "--bare" or self.policy("disableAllHooks") is True:
            return []
        silenced = (*self._sources, "flag") if self.hooks_off or self.keeps_hooks_to_plugins else ()
        listed = (as_object(each).get(event) for each in self._anywhere("hooks", but=silenced))
        return [hook for groups in listed for hook in hooks_in(groups)]

    def longest_hook_s(self, event: str) -> float:
        timeouts = (hook.get("timeout") for hook in self.hooks_that_run(event))
        return max([_HOOK_S, *(min(each, _LARGEST_NUMBER) for each in timeouts if isinstance(each, int | float))])

    def may_have_hooks_at(self, event: str) -> bool:
        """Whether a hook may run at the event. Plugins, skills, agents and unreadable settings can all bring one."""
        holders = [f"{home}/{name}" for home in self._homes.values() for name in ("skills", "agents", "commands")]
        flagged = self._arguments.has("--agents") or self.adds_folders
        held = any(map(os.path.exists, holders))
        return bool(self.hooks_at(event)) or self.has_plugins or self.has_unread_settings or flagged or held

    @property
    def has_saved_schedule(self) -> bool:
        paths = (os.path.join(folder, ".claude/scheduled_tasks.json") for folder in {self.cwd, self._root})
        return any(read_configuration(path).get("tasks") or is_unreadable(path) for path in paths)

    @property
    def writable_paths(self) -> list[str]:
        """Where sandboxed commands may be able to write, in the settings' own spelling."""
        sandboxes = [as_object(as_object(each).get("filesystem")) for each in self._anywhere("sandbox")]
        if any(each.get("disabled") for each in sandboxes):
            return ["/"]
        permissions = list(map(as_object, self._anywhere("permissions")))
        lists = [each.get("allowWrite") for each in sandboxes]
        lists += [each.get("additionalDirectories") for each in permissions]
        edits = (re.fullmatch(r"(?s)(?:Edit|Write)\((.*)\)", rule) for rule in self._allowed_by_settings)
        lists.append([found[1] for found in edits if found])
        listed = (str(path) for paths in lists for path in as_list(paths))
        return [self.cwd, *self._arguments.values("--add-dir"), *listed]

    def approves_server(self, name: str) -> bool:
        unheard = () if self.trusted else ("project",)
        listed = map(as_list, self._anywhere("enabledMcpjsonServers", but=unheard))
        return bool(self._anywhere("enableAllProjectMcpServers", but=unheard)) or any(name in each for each in listed)

    @property
    def may_have_other_servers(self) -> bool:
        """Whether a plugin, an account, a policy or an agent may start servers that `configured_servers` lacks."""
        managed = (f"{folder}/managed-mcp.json" for folder in _POLICY_FOLDERS)
        brought = self.has_plugins or self.may_have_a_plan or self.has_agent or self.wants_browser
        return brought or self._has_policy_file or any(map(os.path.exists, (*managed, _DEVICE_POLICY)))

    def server_entries(self) -> list[object]:
        """The entry of every server that may be started without being named on the command line."""
        holders = (self.state, *(as_object(self._projects.get(folder)) for folder in (self.cwd, *self.folders_above)))
        own = (entry for holder in holders for entry in as_object(holder.get("mcpServers")).values())
        return [*own, *self.project_servers.values()]
