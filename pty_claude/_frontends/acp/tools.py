"""How the editor shows a tool call. The input is the model's and unchecked, so any field may be missing or odd."""

import os
from collections.abc import Mapping
from typing import Any

from acp import schema

from pty_claude._codec import Json
from pty_claude._system.files.bounded import MIB

_LARGEST_DIFF = 10 * MIB
# For each tool: its kind, and the field of its input that says what it works on.
_TOOLS = {
    "Read": ("read", "file_path"),
    "Write": ("edit", "file_path"),
    "Edit": ("edit", "file_path"),
    "NotebookEdit": ("edit", "notebook_path"),
    "Glob": ("search", "pattern"),
    "Grep": ("search", "pattern"),
    "Bash": ("execute", "command"),
    "WebFetch": ("fetch", "url"),
    "WebSearch": ("fetch", "query"),
    "Agent": ("think", "description"),
    "Task": ("think", "description"),
    "Skill": ("other", "skill"),
    "EnterPlanMode": ("switch_mode", ""),
    "ExitPlanMode": ("switch_mode", ""),
}


def text_content(text: str) -> schema.ContentToolCallContent:
    return schema.ContentToolCallContent(content=schema.TextContentBlock(text=text))


def described(call: Mapping[str, Any], cwd: str, before_it_runs: bool = False) -> Json:
    """The fields that a new tool call and a permission request have in common."""
    name, given = call["name"], call["input"]
    texts = {key: value for key, value in given.items() if isinstance(value, str)}
    kind, subject = _TOOLS.get(name, ("other", ""))
    fields = {"title": f"{name} {texts.get(subject, '')}".strip(), "kind": kind, "raw_input": given}
    if name == "ExitPlanMode" and "plan" in texts:
        fields["content"] = [text_content(texts["plan"])]
    named = texts.get("file_path") or texts.get("notebook_path") or texts.get("path")
    if name not in _TOOLS or not named:
        return fields
    path, line = os.path.join(cwd, os.path.expanduser(named)), given.get("offset")
    at = line if name == "Read" and type(line) is int and line > 0 else None
    fields["locations"] = [schema.ToolCallLocation(path=path, line=at)]
    old: str | None
    if name == "Edit" and texts.keys() >= {"old_string", "new_string"}:
        old, new = texts["old_string"], texts["new_string"]
    elif name == "Write" and "content" in texts and not (before_it_runs and _is_too_large(path)):
        old, new = _saved(path) if before_it_runs else None, texts["content"]
    else:
        return fields
    return {**fields, "content": [schema.FileEditToolCallContent(path=path, old_text=old, new_text=new)]}


def _is_too_large(path: str) -> bool:
    return os.path.isfile(path) and os.path.getsize(path) > _LARGEST_DIFF


def _saved(path: str) -> str | None:
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return None
    with open(path, encoding="utf-8", errors="replace") as file:
        return file.read()
