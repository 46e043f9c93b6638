"""Read, never write, the user's configuration: enough to foresee what interactive mode would ask."""

from __future__ import annotations

import json
import os

from pty_claude._errors import WordedError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from pty_claude._claude.arguments import Arguments
    from pty_claude._codec import Json

_MANAGED = ("/etc/claude-code/managed-settings.json", "/Library/Application Support/ClaudeCode/managed-settings.json")


def truthy(value: object) -> bool:
    return str(value).lower() in ("1", "true", "yes", "on")


def config_dir(env: Mapping[str, str]) -> str:
    return env.get("CLAUDE_CONFIG_DIR") or os.path.join(env.get("HOME") or os.path.expanduser("~"), ".claude")


def read_object(path: str) -> Json:
    """An absent or broken file is an empty one: reporting it is Claude Code's job."""
    try:
        with open(path, "rb") as file:
            return as_object(json.load(file))
    except (OSError, ValueError):
        return {}


def as_object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


class Config:
    def __init__(self, arguments: Arguments, env: Mapping[str, str], cwd: str) -> None:
        self.cwd = cwd
        self.dir = config_dir(env)
        self._arguments = arguments
        self._state = read_object(os.path.join(env.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~"), ".claude.json"))
        self._projects = as_object(self._state.get("projects"))
        self.own_settings = _own_settings(arguments.last("--settings"), cwd)
        root = os.path.join(cwd, arguments.last("--project-config-root") or "")
        files = {
            "user": os.path.join(self.dir, "settings.json"),
            "project": os.path.join(root, ".claude/settings.json"),
            "local": os.path.join(root, ".claude/settings.local.json"),
        }
        sources = "" if arguments.has("--restricted") else arguments.last("--setting-sources")
        # From the weakest to the strongest.
        self._layers = [(name, read_object(path)) for name, path in files.items() if sources is None or name in sources]
        self._layers += [("flag", self.own_settings), *(("managed", read_object(path)) for path in _MANAGED)]
        self.settings_env = {k: str(v) for _, layer in self._layers for k, v in as_object(layer.get("env")).items()}
        self.env = {**env, **self.settings_env}
        self.keybindings = read_object(os.path.join(self.dir, "keybindings.json")).get("bindings") or []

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

    @property
    def onboarded(self) -> bool:
        return bool(self._state.get("hasCompletedOnboarding"))

    @property
    def trusted(self) -> bool:
        """Trust that a parent folder hands down differs between releases, so only the folder's own counts."""
        return bool(as_object(self._projects.get(self.cwd)).get("hasTrustDialogAccepted"))

    def key_approved(self, key: str) -> bool:
        return key[-20:] in (as_object(self._state.get("customApiKeyResponses")).get("approved") or ())

    @property
    def vim(self) -> bool:
        return (self.setting("editorMode") or self._state.get("editorMode")) == "vim"

    @property
    def default_mode(self) -> str:
        """The permission mode of a call that names none. A repository cannot choose the two widest."""
        source, mode = self._winner("permissions", "defaultMode")
        overreach = source in ("project", "local") and mode in ("auto", "bypassPermissions")
        return mode if isinstance(mode, str) and not overreach else "default"

    @property
    def hooks_off(self) -> str | None:
        """What switched hooks off, if anything did."""
        switches = {
            "--bare": self._arguments.has("--bare") or truthy(self.env.get("CLAUDE_CODE_SIMPLE")),
            "--safe-mode": self._arguments.has("--safe-mode") or truthy(self.env.get("CLAUDE_CODE_SAFE_MODE")),
            "disableAllHooks": self.setting("disableAllHooks"),
            "allowManagedHooksOnly": self._winner("allowManagedHooksOnly") == ("managed", True),
        }
        return next((name for name, on in switches.items() if on), None)

    def _whole_number(self, variable: str, default: int) -> int:
        text = self.env.get(variable, "")
        return int(text) if text.isdigit() else default

    @property
    def schema_attempts(self) -> int:
        return self._whole_number("MAX_STRUCTURED_OUTPUT_RETRIES", 5)

    @property
    def connecting_s(self) -> float:
        """How long Claude Code gives an MCP server to start."""
        return self._whole_number("MCP_TIMEOUT", 30_000) / 1000

    @property
    def takes_typing(self) -> bool:
        """Whether a letter's key is sure to type that letter."""
        return not (self.vim or self.keybindings)

    @property
    def has_hooks(self) -> bool:
        return bool(self.setting("hooks"))

    @property
    def may_answer_permissions(self) -> bool:
        """Whether a hook of the user's could decide a permission request. Any plugin could bring one."""
        plugins = any(any(as_object(layer.get("enabledPlugins")).values()) for _, layer in self._layers)
        flagged = any(map(self._arguments.has, ("--plugin-dir", "--plugin-dir-no-mcp", "--plugin-url", "--agent")))
        return (
            plugins
            or flagged
            or bool(self.setting("hooks", "PermissionRequest") or self.env.get("CLAUDE_CODE_PLUGIN_DIRS"))
        )

    def configured_servers(self) -> set[str]:
        """The MCP servers that Claude Code will start without being told to on the command line."""
        if self._arguments.has("--strict-mcp-config") or self.hooks_off in ("--bare", "--safe-mode"):
            return set()
        sources = {name for name, _ in self._layers}
        project = as_object(self._projects.get(self.cwd))
        holders = [self._state] * ("user" in sources) + [project] * ("local" in sources)
        folder, below = self.cwd, ""
        while "project" in sources and folder != below:
            holders.append(read_object(os.path.join(folder, ".mcp.json")))
            folder, below = os.path.dirname(folder), folder
        off = [*(project.get("disabledMcpServers") or ())]
        off += [
            name for _, layer in [*self._layers, ("", project)] for name in layer.get("disabledMcpjsonServers") or ()
        ]
        return {name for holder in holders for name in as_object(holder.get("mcpServers")) if name not in off}


def _own_settings(value: str | None, cwd: str) -> Json:
    """The caller's `--settings`. A second `--settings` would replace the first, so ours are merged into these."""
    if not value:
        return {}
    if value.strip().startswith("{") and value.strip().endswith("}"):
        try:
            return as_object(json.loads(value))
        except ValueError:
            raise WordedError("Error: Invalid JSON provided to --settings") from None
    path = os.path.normpath(os.path.join(cwd, value))
    try:
        with open(path, "rb") as file:
            settings = as_object(json.loads(file.read() or b"{}"))
    except FileNotFoundError:
        raise WordedError(f"Error: Settings file not found: {path}") from None
    except (OSError, ValueError) as error:
        raise WordedError(f"Error: Settings file could not be read: {path}: {error}") from None
    return _anchored(settings, os.path.dirname(os.path.realpath(path)))


def _anchored(settings: Json, folder: str) -> Json:
    """Make absolute the paths that are relative to the settings file, since the merged copy lives elsewhere."""

    def rule(text: object) -> object:
        tool, _, pattern = str(text).partition("(/")
        path_rule = tool in ("Read", "Edit", "Write", "MultiEdit", "NotebookEdit", "Glob", "Grep")
        return f"{tool}(/{folder}/{pattern}" if path_rule and pattern and pattern[0] != "/" else text

    def path(text: object) -> object:
        return os.path.normpath(os.path.join(folder, text)) if isinstance(text, str) and text[:1] not in "/~" else text

    sections = (
        (as_object(settings.get("permissions")), ("allow", "ask", "deny"), rule),
        (
            as_object(as_object(settings.get("sandbox")).get("filesystem")),
            ("allowRead", "denyRead", "allowWrite", "denyWrite"),
            path,
        ),
    )
    for section, keys, change in sections:
        section.update({key: list(map(change, section[key])) for key in keys if isinstance(section.get(key), list)})
    return settings
