"""Put files back as they were at a prompt, from the copies that Claude Code keeps."""

import difflib
import os
import shutil
from pathlib import Path

from pty_claude._claude.records import history
from pty_claude._codec import Json
from pty_claude._errors import UsageError


def _backups_at(transcript: str, prompt_id: str) -> dict[str, Json] | None:
    """Each file's backup at that prompt, by path. One that was first edited later has its state before that edit."""
    at_prompt: dict[str, Json] | None = None
    later: dict[str, Json] = {}
    for record in history.records_with(transcript, b'"type":"file-history-'):
        if record.get("type") == "file-history-snapshot":
            of_prompt, backups = record["snapshot"]["messageId"], record["snapshot"]["trackedFileBackups"]
        elif record.get("type") == "file-history-delta":
            of_prompt, backups = record["snapshotMessageId"], {record["trackingPath"]: record["backup"]}
        else:
            continue
        if of_prompt == prompt_id:
            at_prompt = {**backups, **(at_prompt or {})}
        elif at_prompt is not None:
            later = {**backups, **later}
    return None if at_prompt is None else {**later, **at_prompt}


def _content(path: Path | None) -> bytes | None:
    return path.read_bytes() if path and path.is_file() else None


def _leads_elsewhere(path: Path, backup: Json) -> bool:
    """Whether a link could turn a write to the path on a file that Claude Code was never allowed to change."""
    moved = backup.get("realParentDir", os.path.realpath(path.parent)) != os.path.realpath(path.parent)
    return moved or path.is_symlink() or (path.exists() and (not path.is_file() or path.stat().st_nlink > 1))


def rewind(records: str, transcript: str | None, cwd: str, prompt_id: str, dry_run: bool) -> Json:
    """Restore the files, and return print mode's answer to `rewind_files`. `records` is the configuration folder."""
    backups = _backups_at(transcript, prompt_id) if transcript else None
    if backups is None or not transcript:
        raise UsageError("No file checkpoint found for this message.")
    copies, links = Path(records, "file-history", history.session_id_of(transcript)), 0
    changes: dict[Path, Path | None] = {}  # None for a file that did not exist
    for name, backup in backups.items():
        path, copy = Path(cwd, name), copies / backup["backupFileName"] if backup.get("backupFileName") else None
        if copy and not copy.is_file():
            raise UsageError(f"The copy of {path} is gone, so no file was changed.")
        if _leads_elsewhere(path, backup):
            links += 1
        elif _content(path) != _content(copy):
            changes[path] = copy
    if dry_run:
        return {"canRewind": True, "filesChanged": sorted(map(str, changes)), **_line_counts(changes)}
    for path, copy in changes.items():
        if copy:
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(copy, path)
        else:
            path.unlink()
    return {"canRewind": True, "skippedLinks": links}


def _line_counts(changes: dict[Path, Path | None]) -> Json:
    counts = {"insertions": 0, "deletions": 0}
    for pair in changes.items():
        now, then = ((_content(each) or b"").splitlines(keepends=True) for each in pair)
        kept = sum(block.size for block in difflib.SequenceMatcher(None, now, then).get_matching_blocks())
        counts["insertions"] += len(then) - kept
        counts["deletions"] += len(now) - kept
    return counts
