"""A caller's `--settings` file. Claude Code takes one such flag, so ours have no place unless we pass a copy.

The file is passed as it is wherever that does no harm: in a copy its relative paths would point elsewhere, and Claude
Code would keep the model from changing the copy instead of the original.
"""

from __future__ import annotations

import json
import os
import re

from pty_claude._claude.files import as_object, parse_object, read_text
from pty_claude._claude.launch import environment, settings
from pty_claude._claude.setup.config import GivenSettings
from pty_claude._errors import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from pty_claude._claude.cli.call import Call
    from pty_claude._claude.launch.situation import Situation
    from pty_claude._claude.setup.config import Config
    from pty_claude._codec import Json

_RELATIVE_RULE = re.compile(r"\s*(?!Bash|PowerShell)\w+\(\s*/(?!/)")
_PLAIN_PATH = re.compile(r"[\w/.@+, -]+")  # in a rule, any other character could mean something
_WITH_PATHS = ("sandbox", "extraKnownMarketplaces")
_NOT_PATHS = ("network", "excludedCommands", "ignoreViolations", "envVars", "mode", "source", "repo", "url", "ref")


def _runs_status_line(call: Call, config: Config) -> bool:
    """A policy's own is the administrator's choice for every interactive start, and no setting of ours replaces it."""
    command = str(as_object(config.setting("statusLine")).get("command") or "true")
    is_off = config.hooks_off in ("disableAllHooks", "allowManagedHooksOnly", "--safe-mode")
    return command != "true" and not (call.attended or is_off or config.policy("statusLine"))


def to_pass(call: Call, config: Config, were_skipped: bool) -> tuple[GivenSettings, bool]:
    """The caller's settings in the form to pass, and whether ours can join them. Raises if the call needs ours."""
    given = config.given
    compacts = call.live and config.setting("idleCompaction")
    runs_status_line = _runs_status_line(call, config)
    silences_log = environment.LOG_LEVEL in config.settings_env
    needs_ours = runs_status_line or config.has_sandbox or config.exports_telemetry or compacts or silences_log
    if given.file and needs_ours and not were_skipped:
        given = _as_text(given.file, config) or given
    has_ours = not (given.file or (given.text and were_skipped))
    if runs_status_line and not has_ours:
        raise UsageError(
            'your status line would run, which it does not in print mode. Add "statusLine": '
            '{"type": "command", "command": "true"} to --settings, or start each path in it with // or ~/'
        )
    if compacts and not has_ours:
        raise UsageError('add "idleCompaction": false to --settings, or Claude Code would compact when it is idle')
    return given, has_ours


def _as_text(path: str, config: Config) -> GivenSettings | None:
    """The file's settings as text. None if a copy might not mean the same."""
    text = read_text(path).strip()
    parsed = parse_object(text)
    can_be_guarded = all(map(_PLAIN_PATH.fullmatch, _spellings(path)))
    if not (can_be_guarded and (parsed or text == "{}")) or config.policy("allowManagedPermissionRulesOnly"):
        return None
    paths = (each for key in _WITH_PATHS for each in _strings(parsed.get(key), but=_NOT_PATHS))
    if any(map(_RELATIVE_RULE.match, _strings(parsed))) or any(each[:1] not in "/~" for each in paths):
        return None
    return GivenSettings(text)


def _strings(value: object, but: tuple[str, ...] = ()) -> Iterator[str]:
    waiting = [value]
    while waiting:
        value = waiting.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, list):
            waiting += value
        elif isinstance(value, dict):
            waiting += (each for key, each in value.items() if key not in but or _is_marketplace(key, each))


def _is_marketplace(key: str, value: object) -> bool:
    """Its `source` is an object, which may hold a path. The `source` inside that is only a word."""
    return key == "source" and isinstance(value, dict)


def _spellings(path: str) -> list[str]:
    return list(dict.fromkeys((os.path.abspath(path), os.path.realpath(path))))


def guard_of(path: str, theirs: Json) -> Json:
    """The rule that keeps tools and the sandbox from changing the original of a copy."""
    return settings.extended(theirs, ("permissions", "deny"), [f"Edit(/{each})" for each in _spellings(path)])


def substitute_policy(situation: Situation, of_mode: Json) -> Json | None:
    """For a start without our settings: a policy with those that restrict, if any is needed. Raises if none counts."""
    config, folder = situation.config, situation.folder
    # Claude Code itself keeps the sandbox out of a plugin's folder.
    code = [path for path in settings.our_code(folder) if not (situation.has_plugin and folder in path)]
    exposed = _exposed(code, config)
    if not (exposed or of_mode or config.starts_remote_control):
        return None
    if config.takes_policy:
        return {**settings.RESTRICTIONS, **of_mode, **(settings.unwritable({}, code) if exposed else {})}
    if exposed:
        raise UsageError(
            "sandboxed commands could change code that pty-claude runs outside the sandbox. "
            f"Add {json.dumps(exposed)} to sandbox.filesystem.denyWrite in --settings"
        )
    raise UsageError('add "remoteControlAtStartup": false to --settings, or Remote Control would start')


def _exposed(paths: list[str], config: Config) -> list[str]:
    """Those that a sandboxed command may be able to write. A path in settings has several readings, and all count."""
    if not config.has_sandbox:
        return []
    bases = [config.cwd, "/", *map(os.path.dirname, config.files)]
    spelled = (os.path.expanduser(re.split(r"[*?\[]", each)[0]) for each in config.writable_paths)
    roots = {
        os.path.realpath(os.path.join(base, form))
        for each in spelled
        for base in bases
        for form in ({each, each.lstrip("/")} if base != "/" else {each} if each.startswith("/") else ())
    }
    denied = config.setting("sandbox", "filesystem", "denyWrite")
    guarded = (
        [os.path.realpath(str(each)) for each in denied if str(each)[:1] == "/"] if isinstance(denied, list) else []
    )
    reachable = (path for path in paths if any(_is_within(path, root) or _is_within(root, path) for root in roots))
    return [path for path in reachable if not any(_is_within(path, each) for each in guarded)]


def _is_within(path: str, folder: str) -> bool:
    return os.path.commonpath((path, folder)) == folder
