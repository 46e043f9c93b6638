"""Keep Claude Code's start-up dialogs away, since their answers are saved, and make up for what that leaves undone."""

from __future__ import annotations

from pty_claude._claude.cli import flags
from pty_claude._claude.files import as_object
from pty_claude._claude.launch import environment
from pty_claude._claude.setup.config import truthy
from pty_claude._errors import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection

    from pty_claude._claude.launch.inquiry import Inquiry
    from pty_claude._claude.setup.config import Config
    from pty_claude._codec import Json

# What an earlier start ran into.
DIALOG = "a dialog of the set-up"
SERVER_APPROVAL = "the approval of a project's MCP server"
AUTO_MODE_OFFER = "the offer of auto mode"
SKIPPED_SETTINGS = "a settings file that is skipped"
NO_SIDELOADING = "a policy against plugins on the command line"
PASSED_BY = "a plan or policy under which the module cannot change what the model is told"
WRONG_MODE = "another permission mode than we foresaw"

TELEMETRY_OFF = (
    "OpenTelemetry is switched on, but Claude Code would export nothing in a run that skips its start-up dialogs. "
    "Run `claude` in this folder with the same flags, and answer them once"
)


def cause_of_exit(stderr: str) -> str | None:
    """Where it is something that we added."""
    return NO_SIDELOADING if "disableSideloadFlags" in stderr else None


def _has_hooks_ahead_of_the_module(config: Config, has_module: bool) -> bool:
    """Under a policy or a Team plan, SessionStart hooks do not wait for it."""
    if config.hooks_off or not has_module:
        return config.has_hooks and not config.hooks_off
    may_be_passed_by = config.has_policy or config.may_have_a_plan
    return may_be_passed_by and bool(config.hooks_at("SessionStart") or config.has_plugins)


class Startup:
    """The variables and servers that keep start-up dialogs away. Empty by default."""

    def __init__(self) -> None:
        self.changes: environment.Changes = {}
        self.key: str | None = None  # to be handed over on a descriptor, where it needs no approval
        self.servers: Json = {}  # of the project, to be named on the command line
        self.variables: dict[str, str] = {}  # of the project, to be applied by us
        self.needs_own_state = False  # a copy of the global state, in which onboarding is done
        self.warnings: list[str] = []

    @property
    def skips_setup(self) -> bool:
        return environment.SKIP_SETUP in self.changes

    @property
    def withheld_key(self) -> str | None:
        return self.key if environment.KEY in self.changes else None

    def approve_servers(self, config: Config, inquiry: Inquiry, named: Collection[str], ask_all: bool) -> None:
        """For when our settings cannot say so. It is Claude Code that tells which servers print mode would start."""
        for name, server in config.project_servers().items():
            if name not in named and (ask_all or not config.approves_server(name)) and inquiry.awaits_approval(name):
                if "headersHelper" in as_object(server):  # on the command line it would run in an untrusted folder
                    raise UsageError(
                        f"the project's MCP server {name} cannot be started beside a --settings file; "
                        "add it to enabledMcpjsonServers in that file"
                    )
                self.servers[name] = server

    def avoid_dialogs(
        self, config: Config, inquiry: Inquiry, env: Collection[str], one_is_due: bool, has_module: bool
    ) -> None:
        """`env` has the caller's variables, and `one_is_due` says that no other means keeps some dialog away."""
        if truthy(config.env.get("CLAUDE_CODE_IGNORE_PERSISTED_TRUST")):
            if environment.SKIP_TRUST not in env:
                raise UsageError(f"CLAUDE_CODE_IGNORE_PERSISTED_TRUST is not supported: {flags.DISTRUST}")
        elif (config.adds_folders or not config.trusted) and environment.SKIP_TRUST not in env:
            self.changes[environment.SKIP_TRUST] = "1"
        # Skipping the set-up also skips the start of telemetry, and only the module can hide it from hooks.
        is_last_resort = config.exports_telemetry or _has_hooks_ahead_of_the_module(config, has_module)
        key = config.env.get(environment.KEY)
        self.key = key if key and not config.key_approved(key) else None
        needs_onboarding = not config.onboarded
        skips = one_is_due or bool(self.servers) or bool(self.key and environment.KEY in config.settings_env)
        skips = skips or (config.picks_cloud_models and not config.exports_telemetry)
        if skips and config.exports_telemetry:
            raise UsageError(TELEMETRY_OFF)
        if is_last_resort and not skips:
            self.needs_own_state = needs_onboarding
            if self.key:
                self.changes[environment.KEY] = None  # the module puts it back once no dialog can come
        elif skips or needs_onboarding or self.key:
            self.changes[environment.SKIP_SETUP] = "1"
            self._apply_project_variables(config, inquiry)

    def _apply_project_variables(self, config: Config, inquiry: Inquiry) -> None:
        """That is the set-up's last step."""
        stronger = config.variables_of("flag", "managed")
        for source, settings in config.project_settings.items():
            values = config.variables_of(source)
            self.variables.update({name: values[name] for name in inquiry.permitted_variables(settings)})
        self.variables = {name: value for name, value in sorted(self.variables.items()) if name not in stronger}
