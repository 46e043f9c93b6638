"""The settings that we add, and their place beside the caller's. docs/reference/configuration.md lists them.

Claude Code takes one `--settings`, so beside a file of the caller's, ours have no place unless we pass a copy. The file
is passed as it is wherever that does no harm: in a copy its relative paths would point elsewhere, and Claude Code would
keep the model from changing the copy instead of the original.
"""

import json
import os
import re
import sys
from collections.abc import Iterator

from pty_claude._claude import plugin, surface
from pty_claude._claude.cli.call import Call
from pty_claude._claude.files import as_list, as_object, parse_object, read_text
from pty_claude._claude.launch import conditions, environment
from pty_claude._claude.launch.situation import Situation
from pty_claude._claude.setup.config import Config, GivenSettings
from pty_claude._codec import Json
from pty_claude._errors import UsageError

_SCREEN_PLUGINS = ("diff", "example-prompts", "promos", "terminal-progress", "tips", "title-mark")
_LIBRARIES = ("anyio", "jsonschema_rs", "orjson", "psutil", "ptyprocess", "pyte", "watchfiles", "wcwidth")
_RELATIVE_RULE = re.compile(r"\s*(?!Bash|PowerShell)\w+\(\s*/(?!/)")
_PLAIN_PATH = re.compile(r"[\w/.@+, -]+")  # in a rule, any other character could mean something
_WITH_PATHS = ("sandbox", "extraKnownMarketplaces")
_NOT_PATHS = ("network", "excludedCommands", "ignoreViolations", "envVars", "mode", "source", "repo", "url", "ref")


def our_code(folder: str) -> list[str]:
    """What we run outside Claude Code's sandbox while it works, so that nothing inside may change it.

    The rest of a virtual environment is the project's. So may be the rest of Python's prefix, which is often /usr.
    """
    python = (os.path.join(sys.base_prefix, name) for name in ("bin", "lib", sys.platlibdir))
    libraries = (os.path.join(place, name) for place in sys.path if os.path.isabs(place) for name in _LIBRARIES)
    paths = (folder, plugin.python(), *python, os.path.dirname(plugin.FILES), *libraries)
    return list(dict.fromkeys(os.path.realpath(path) for path in paths if os.path.exists(path)))


def _from_the_table(word: str, call: Call, config: Config) -> Json:
    found = conditions.rows_with("settings", word, call, config)
    return {
        row.name: json.loads(text) for row, text in found if not row.does("only-if-set") or config.setting(row.name)
    }


def overriding(call: Call, config: Config) -> Json:
    """Our settings against work that print mode does not start. They win over the caller's."""
    return _from_the_table("force", call, config)


def yielding(call: Call, config: Config) -> Json:
    """Our settings that give way to the caller's."""
    settings = _from_the_table("default", call, config)
    if not call.attended:
        # These plugins only paint, which takes time, and print mode has none of them.
        settings["enabledPlugins"] = {f"cc-plugin-{name}@builtin": False for name in _SCREEN_PLUGINS}
    if call.other_skills:
        settings["skillOverrides"] = dict.fromkeys(call.other_skills, "user-invocable-only")
    return settings


def _extended(theirs: Json, path: tuple[str, ...], more: list[str]) -> Json:
    """The caller's setting `path[0]`, with `more` added to the list at `path`. Empty if it has another shape."""
    key, value = path[0], theirs.get(path[0], {} if path[1:] else [])
    if not path[1:]:
        return {key: [*value, *more]} if isinstance(value, list) else {}
    inner = _extended(value, path[1:], more) if isinstance(value, dict) else {}
    return {key: {**value, **inner}} if inner else {}


def unwritable(theirs: Json, paths: list[str]) -> Json:
    return _extended(theirs, ("sandbox", "filesystem", "denyWrite"), paths)


def joined(given: GivenSettings, before: Json, after: Json) -> str:
    """The caller's text as it is, between keys of ours. The later of two equal keys counts, so nothing is repaired."""
    theirs = given.text[1:-1] if given.text and given.parsed else ""
    return "{" + ", ".join(filter(None, (json.dumps(before)[1:-1], theirs, json.dumps(after)[1:-1]))) + "}"


# Beside a file of the caller's


def _runs_status_line(call: Call, config: Config) -> bool:
    """Whether a status line would run that we must switch off. One from a policy is beyond our settings."""
    command = str(as_object(config.setting("statusLine")).get("command") or "true")
    is_off = config.hooks_off in ("disableAllHooks", "allowManagedHooksOnly", "--safe-mode")
    return command != "true" and not (call.attended or is_off or config.policy("statusLine"))


def _must_be_overridden(call: Call, config: Config) -> surface.Row | None:
    """A setting that the caller has switched on, and that the call must not go on with."""
    for row in surface.acted_on("settings"):
        when, theirs = row.argument("needed"), config.setting(row.name)
        if (
            when
            and theirs
            and conditions.CONDITIONS[when](call, config)
            and theirs != overriding(call, config)[row.name]
        ):
            return row
    return None


def to_pass(call: Call, config: Config, were_skipped: bool) -> tuple[GivenSettings, bool]:
    """The caller's settings in the form to pass, and whether ours can join them. Raises if the call needs ours."""
    given = config.given
    unwanted = _must_be_overridden(call, config)
    runs_status_line = _runs_status_line(call, config)
    silences_log = environment.LOG_LEVEL in config.settings_env
    needs_ours = runs_status_line or config.has_sandbox or config.exports_telemetry or unwanted or silences_log
    if given.file and needs_ours and not were_skipped:
        given = _as_text(given.file, config) or given
    has_ours = not (given.file or (given.text and were_skipped))
    if runs_status_line and not has_ours:
        raise UsageError(
            'your status line would run, which it does not in print mode. Add "statusLine": '
            '{"type": "command", "command": "true"} to --settings, or start each path in it with // or ~/'
        )
    if unwanted and not has_ours:
        raise UsageError(f'add "{unwanted.name}": {unwanted.argument("force")} to --settings, or {unwanted.note}')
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
            # A marketplace's `source` is an object, which may hold a path. The `source` inside that is only a word.
            is_marketplace = isinstance(value.get("source"), dict)
            waiting += (each for key, each in value.items() if key not in but or (is_marketplace and key == "source"))


def _spellings(path: str) -> list[str]:
    return list(dict.fromkeys((os.path.abspath(path), os.path.realpath(path))))


def guard_of(path: str, theirs: Json) -> Json:
    """The rule that keeps tools and the sandbox from changing the original of a copy."""
    return _extended(theirs, ("permissions", "deny"), [f"Edit(/{each})" for each in _spellings(path)])


def substitute_policy(situation: Situation, of_mode: Json) -> Json | None:
    """For a start without our settings: a policy with those that restrict, if any is needed. Raises if none counts."""
    config, folder = situation.config, situation.folder
    # Claude Code itself keeps the sandbox out of a plugin's folder.
    code = [path for path in our_code(folder) if not (situation.has_plugin and folder in path)]
    exposed = _exposed(code, config)
    if not (exposed or of_mode or config.starts_remote_control):
        return None
    if config.takes_policy:
        allowed = surface.names("settings", "policy")
        restrictions = {key: value for key, value in overriding(situation.call, config).items() if key in allowed}
        return {**restrictions, **of_mode, **(unwritable({}, code) if exposed else {})}
    if exposed:
        raise UsageError(
            "sandboxed commands could change code that pty-claude runs outside the sandbox. "
            f"Add {json.dumps(exposed)} to sandbox.filesystem.denyWrite in --settings"
        )
    raise UsageError('add "remoteControlAtStartup": false to --settings, or Remote Control would start')


def _exposed(paths: list[str], config: Config) -> list[str]:
    """The paths that a sandboxed command may be able to write. A path in settings counts in all of its readings."""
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
    guarded = [os.path.realpath(str(each)) for each in as_list(denied) if str(each)[:1] == "/"]
    reachable = (path for path in paths if any(_is_within(path, root) or _is_within(root, path) for root in roots))
    return [path for path in reachable if not any(_is_within(path, each) for each in guarded)]


def _is_within(path: str, folder: str) -> bool:
    return os.path.commonpath((path, folder)) == folder
