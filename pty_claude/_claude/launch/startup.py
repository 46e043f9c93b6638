"""Keep Claude Code's start-up dialogs away, since their answers are saved, and make up for what that leaves undone."""

from collections.abc import Collection, Mapping
from types import MappingProxyType

from pty_claude._claude import surface
from pty_claude._claude.files import as_object
from pty_claude._claude.launch import environment
from pty_claude._claude.launch.situation import Situation
from pty_claude._claude.setup.config import truthy
from pty_claude._codec import Json
from pty_claude._errors import UsageError
from pty_claude._system.frozen import Frozen

# What an earlier start ran into.
DIALOG = "a dialog of the set-up"
SERVER_APPROVAL = "the approval of a project's MCP server"
AUTO_MODE_OFFER = "the offer of auto mode"
SKIPPED_SETTINGS = "a settings file that is skipped"
NO_SIDELOADING = "a policy against plugins on the command line"
PASSED_BY = "a plan or policy under which the module cannot change what the model is told"
WRONG_MODE = "another permission mode than we foresaw"

_DISTRUST = "CLAUDE_CODE_IGNORE_PERSISTED_TRUST"
TELEMETRY_OFF = (
    "OpenTelemetry is switched on, but Claude Code would export nothing in a run that skips its start-up dialogs. "
    "Run `claude` in this folder with the same flags, and answer them once"
)


def cause_of_exit(stderr: str) -> str | None:
    """The obstacle that made Claude Code exit as it started, if another plan can avoid it."""
    return NO_SIDELOADING if "disableSideloadFlags" in stderr else None


class Startup(Frozen):
    """The variables and servers that keep start-up dialogs away. Empty by default."""

    skips_trust: bool = False
    skips_setup: bool = False
    key: str | None = None  # to be handed over on a descriptor, where it needs no approval
    withheld_key: str | None = None  # taken out of the environment. The module puts it back once no dialog can come
    needs_own_state: bool = False  # a copy of the global state, in which onboarding is done
    servers: Mapping[str, Json] = MappingProxyType({})  # of the project, to be named on the command line
    variables: Mapping[str, str] = MappingProxyType({})  # of the project, to be applied by us

    @property
    def changes(self) -> environment.Changes:
        changes: environment.Changes = {environment.SKIP_TRUST: "1"} if self.skips_trust else {}
        if self.withheld_key:
            changes[environment.KEY] = None
        if self.skips_setup:
            changes[environment.SKIP_SETUP] = "1"
        return changes


def choose(situation: Situation, env: Collection[str], named_servers: Collection[str], may_bypass: bool) -> Startup:
    """Choose how to keep the dialogs away, or refuse. `env` has the names of the caller's variables."""
    if not situation.call.skip_startup_dialogs:
        return Startup()
    config, servers = situation.config, _servers_awaiting_approval(situation, named_servers)
    if truthy(config.env.get(_DISTRUST)) and environment.SKIP_TRUST not in env:
        raise UsageError(f"{_DISTRUST} is not supported: {surface.rows('variables')[_DISTRUST].note}")
    key = config.env.get(environment.KEY)
    key = key if key and not config.key_approved(key) else None
    skips_trust = (config.adds_folders or not config.trusted) and environment.SKIP_TRUST not in env
    start = Startup(skips_trust=skips_trust, key=key, servers=servers)

    warns = may_bypass and config.warns_of_bypass and not situation.can_set("skipDangerousModePermissionPrompt")
    has_key_in_settings = bool(key) and environment.KEY in config.settings_env
    must_skip = warns or config.introduces_browser or DIALOG in situation.met or bool(servers) or has_key_in_settings
    # Skipping the set-up also skips the start of telemetry, and only the module can hide it from hooks.
    if config.exports_telemetry and must_skip:
        raise UsageError(TELEMETRY_OFF)
    must_skip = must_skip or config.picks_cloud_models
    if config.exports_telemetry or (not must_skip and _has_hooks_ahead_of_the_module(situation)):
        return start.replace(needs_own_state=not config.onboarded, withheld_key=key)
    if must_skip or key or not config.onboarded:
        return start.replace(skips_setup=True, variables=_project_variables(situation))
    return start


def _has_hooks_ahead_of_the_module(situation: Situation) -> bool:
    """Under a policy or a Team plan, SessionStart hooks do not wait for the module."""
    config = situation.config
    if not situation.module:
        return config.has_hooks and not config.hooks_off
    may_be_passed_by = config.has_policy or config.may_have_a_plan
    return may_be_passed_by and bool(config.hooks_at("SessionStart") or config.has_plugins)


def _servers_awaiting_approval(situation: Situation, named: Collection[str]) -> Json:
    """The project's servers that print mode would start and our settings cannot approve, by Claude Code's own word."""
    config, was_asked, found = situation.config, SERVER_APPROVAL in situation.met, {}
    if situation.can_set("enableAllProjectMcpServers") and not was_asked:
        return {}
    for name, server in config.project_servers.items():
        may_wait = name not in named and (was_asked or not config.approves_server(name))
        if may_wait and situation.inquiry.awaits_approval(name):
            if "headersHelper" in as_object(server):  # on the command line it would run in an untrusted folder
                raise UsageError(
                    f"the project's MCP server {name} cannot be started beside a --settings file; "
                    "add it to enabledMcpjsonServers in that file"
                )
            found[name] = server
    return found


def _project_variables(situation: Situation) -> dict[str, str]:
    """The project's `env`, which the skipped set-up would have applied as its last step."""
    config, found = situation.config, {}
    for source, settings in config.project_settings.items():
        values = config.variables_of(source)
        found.update({name: values[name] for name in situation.inquiry.permitted_variables(settings)})
    stronger = config.variables_of("flag", "managed")
    return {name: value for name, value in sorted(found.items()) if name not in stronger}
