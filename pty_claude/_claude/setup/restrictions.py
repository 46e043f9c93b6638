"""What new settings may forbid, for the rest of a turn that began before them.

Only Claude Code can judge a rule, and it gets these at its next start. Until then, each call that one might touch is
denied.
"""

import fnmatch
import os
import re

from pty_claude._claude.files import LONGEST_PATH, as_list, as_object
from pty_claude._codec import Json
from pty_claude._values import ToolCall

REASON = "The session's settings have just changed, and may forbid this call. They apply in full from the next turn."
_MAY_FORBID_ANY_CALL = r"hooks|sandbox|autoMode|enabledPlugins|skillOverrides|.*Mcp.*|disable.*|allowManaged.*"
_SHELLS = ("Bash", "PowerShell", "Monitor")
_EDITS = ("Edit", "MultiEdit", "NotebookEdit", "Write")
_SEARCHES = ("Glob", "Grep")


class Restriction:
    """The tool calls that a change from one set of settings to another might forbid."""

    def __init__(self, before: Json, after: Json, changes_agent: bool) -> None:
        old, new = (as_object(each.get("permissions")) for each in (before, after))
        self._rules = [rule for kind in ("deny", "ask") for rule in _listed(new, kind) - _listed(old, kind)]
        self._rules += _listed(old, "allow") - _listed(new, "allow")
        self._forbids_all = (
            changes_agent
            or any(re.fullmatch(_MAY_FORBID_ANY_CALL, key) for key in _changed(before, after))
            or bool(_changed(old, new) - {"allow", "deny", "ask", "additionalDirectories", "defaultMode"})
            or bool(_listed(old, "additionalDirectories") - _listed(new, "additionalDirectories"))
        )

    def may_forbid(self, call: ToolCall, cwd: str) -> bool:
        return self._forbids_all or any(_may_touch(rule, call, cwd) for rule in self._rules)


def _listed(permissions: Json, key: str) -> set[str]:
    return set(map(str, as_list(permissions.get(key))))


def _changed(before: Json, after: Json) -> set[str]:
    return {key for key in {*before, *after} if before.get(key) != after.get(key)}


def _may_touch(rule: str, call: ToolCall, cwd: str) -> bool:
    tool, _, content = rule.strip().removesuffix(")").partition("(")
    command = re.sub(r"""["'\\]""", "", str(call.input.get("command", ""))) if call.name in _SHELLS else None
    if tool in _SHELLS and command is not None:
        return re.split(r"[\s:*]", content.strip())[0] in command or bool(re.match(r"\w+:[^*]", content))
    if tool in ("Read", *_EDITS):
        # Whatever a pattern matches has its longest plain part.
        plain = max(re.split(r"\[[^\]]*\]?|[/*?{},~!\\]", content), key=len).strip(".")
        if command is not None:
            return bool(content) and plain in f"{cwd} {command}"
        if call.name in _EDITS or (tool == "Read" and call.name == "Read"):
            path = os.path.join(cwd, os.path.expanduser(str(call.input.get("file_path") or call.input)))
            return len(path) > LONGEST_PATH or plain.lower() in f"{path} {os.path.realpath(path)}".lower()
        return tool == "Read" and call.name in _SEARCHES
    name = "Agent" if tool == "Task" else tool
    return fnmatch.fnmatchcase(call.name, name) or call.name.startswith(f"{name}__")
