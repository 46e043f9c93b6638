"""Keep Claude Code's start-up dialogs away, since their answers are saved, and make up for what that leaves undone."""

from __future__ import annotations

from pty_claude._claude import environment, flags
from pty_claude._claude.config import truthy
from pty_claude._claude.files import as_object
from pty_claude._errors import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection

    from pty_claude._claude.config import Config
    from pty_claude._claude.inquiry import Inquiry
    from pty_claude._codec import Json

# What an earlier start ran into.
DIALOG = "a dialog of the set-up"
SERVER_APPROVAL = "the approval of a project's MCP server"
AUTO_MODE_OFFER = "the offer of auto mode"
SKIPPED_SETTINGS = "a settings file that is skipped"
NO_SIDELOADING = "a policy against plugins on the command line"
UNKNOWN_FLAG = "a release that lacks a flag of ours"
PASSED_BY = "a plan or policy under which the module cannot change what the model is told"
WRONG_MODE = "another permission mode than we foresaw"


def cause_of_exit(stderr: str) -> str | None:
    """Where it is something that we added."""
    unknown = (f"unknown option '{flag}" for flag in ("--inherit-permission-mode", "--thinking-display"))
    causes = {"disableSideloadFlags": NO_SIDELOADING, **dict.fromkeys(unknown, UNKNOWN_FLAG)}
    return next((cause for words, cause in causes.items() if words in stderr), None)


class Startup:
    """Of itself, one that avoids nothing."""

    def __init__(self) -> None:
        self.changes: environment.Changes = {}
        self.key: str | None = None  # to be handed over on a descriptor, where it needs no approval
        self.servers: Json = {}  # of the project, to be named on the command line
        self.variables: dict[str, str] = {}  # of the project, to be applied by us
        self.warnings: list[str] = []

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

    def avoid_dialogs(self, config: Config, inquiry: Inquiry, env: Collection[str], one_is_due: bool) -> None:
        """`env` has the caller's variables, and `one_is_due` says that no other means keeps some dialog away."""
        if truthy(config.env.get("CLAUDE_CODE_IGNORE_PERSISTED_TRUST")):
            if environment.SKIP_TRUST not in env:
                raise UsageError(f"CLAUDE_CODE_IGNORE_PERSISTED_TRUST is not supported: {flags.DISTRUST}")
        elif (config.adds_folders or not config.trusted) and environment.SKIP_TRUST not in env:
            self.changes[environment.SKIP_TRUST] = "1"
        skips = one_is_due or bool(self.servers) or not config.onboarded
        exports = truthy(config.env.get("CLAUDE_CODE_ENABLE_TELEMETRY"))
        key = config.env.get(environment.KEY)
        if key and not config.key_approved(key):
            self.key = key
            if exports and not skips and environment.KEY not in config.settings_env:
                self.changes[environment.KEY] = None  # the lesser loss: tools do not see the key
            else:
                skips = True
        if skips:
            self.changes[environment.SKIP_SETUP] = "1"
            self._apply_project_variables(config, inquiry)
        if skips and exports:
            self.warnings.append("Warning: this run exports no telemetry, since it skips Claude Code's set-up dialogs.")

    def _apply_project_variables(self, config: Config, inquiry: Inquiry) -> None:
        """That is the set-up's last step."""
        stronger = config.variables_of("flag", "managed")
        for source, settings in config.project_settings.items():
            values = config.variables_of(source)
            self.variables.update({name: values[name] for name in inquiry.permitted_variables(settings)})
        self.variables = {name: value for name, value in sorted(self.variables.items()) if name not in stronger}
