"""The calls that interactive plan mode would let run, and print mode's would not.

Interactive plan mode allows everything where bypass mode is on offer. And with auto mode switched off it has no
classifier, so a broad allow rule such as `Bash` counts in it. We ask about such calls, which in print mode is a denial.
"""

import json
import os
import re
from typing import NamedTuple

from pty_claude._claude.files import LONGEST_PATH
from pty_claude._values import ToolCall

REASON = "Plan mode is on, so this call needs approval."
_RUN_CODE = ("Bash", "PowerShell", "Monitor", "Workflow")
_EDIT = ("Edit", "MultiEdit", "NotebookEdit", "Write")
_READ = ("Glob", "Grep", "Read")
_REACH_OUT = ("mcp__", "WebFetch", "WebSearch", "Skill", "CronCreate", "EnterWorktree", "RemoteTrigger")
_FROM_ELSEWHERE = re.compile(r"""(?<![^\s"'=<>])[/~$][^\s"';|&<>]*""")
_WORD = re.compile(r"""[^\s"';|&<>]+""")


class Gaps(NamedTuple):
    """How this run's plan mode is wider than print mode's, and what is needed to judge a call in it."""

    bypasses: bool
    lacks_classifier: bool
    cwd: str
    plans: str  # the folder of the one file that plan mode may write
    allow_rules: tuple[str, ...]  # as far as we can read them


def needs_consent(call: ToolCall, gaps: Gaps, is_read_only: bool | None, by_rule: bool | None) -> bool:
    """Whether to ask about a call that Claude Code allows. The last two are its own word, or None if unknown."""
    if gaps.bypasses:
        if call.name in _EDIT:
            if len(named := str(call.input.get("file_path"))) > LONGEST_PATH:
                return True
            path = os.path.realpath(os.path.join(gaps.cwd, named))
            return not (os.path.dirname(path) == os.path.realpath(gaps.plans) and path.endswith(".md"))
        if call.name in _READ or (call.name in _RUN_CODE and is_read_only):
            return _reaches_outside(call, (gaps.cwd, gaps.plans))
        return call.name in _RUN_CODE or call.name.startswith(_REACH_OUT)
    if by_rule is None:
        by_rule = any(call.name in rule for rule in gaps.allow_rules)
    return gaps.lacks_classifier and call.name in _RUN_CODE and by_rule and not is_read_only


def _reaches_outside(call: ToolCall, folders: tuple[str, ...]) -> bool:
    if call.name in _READ:
        keys = ("path", "pattern") if call.name == "Glob" else ("path", "file_path")
        named = [str(call.input.get(key) or "") for key in keys]
    else:
        named = _paths_in(str(call.input.get("command") or json.dumps(call.input)))
    if any(len(each) > LONGEST_PATH or "\0" in each for each in named):
        return True
    inside = tuple(os.path.join(os.path.realpath(each), "") for each in folders)
    paths = (os.path.realpath(os.path.join(folders[0], os.path.expanduser(each))) for each in named)
    is_computed = any(each.startswith("$") for each in named)
    return is_computed or any(not f"{path}/".startswith(inside) and path != os.devnull for path in paths)


def _paths_in(command: str) -> list[str]:
    """The words that could lead out of the working folder. One may follow an option, as in `--file=../a`."""
    words = (form for word in _WORD.findall(command) for form in {word, word.split("=", 1)[-1]})
    return [*_FROM_ELSEWHERE.findall(command), *(word for word in words if ".." in word.split("/"))]
