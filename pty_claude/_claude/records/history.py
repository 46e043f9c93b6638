"""Find the transcripts of earlier sessions."""

from __future__ import annotations

import contextlib
import json
import os
import re
from collections.abc import Iterator

from pty_claude._claude.cli.arguments import Arguments
from pty_claude._claude.cli.call import is_uuid
from pty_claude._claude.files import entries
from pty_claude._codec import Json
from pty_claude._errors import ClaudeError, WordedError
from pty_claude._system.clock import timestamp
from pty_claude._system.files.spelling import canonical

_LONGEST_FOLDER_NAME = 200
_TAIL_WITH_TITLE = 1 << 18
_SHORTEST_CUT_TITLE = 150  # a long title is cut to make room for two more words
# A person's `claude --continue` and the list of /resume pass over a session whose first entrypoint is print mode's.
_ENTRYPOINT, _INTERACTIVE, _SCRIPTED = b'"entrypoint":"', b'"entrypoint":"cli"', b'"entrypoint":"sdk-cli"'
_OUR_TYPE = b'"type":"pty-claude"'
_RESUME_USAGE = (
    "Error: --resume requires a valid session ID or session title when used with --print. "
    "Usage: claude -p --resume <session-id|title>"
)


class Project:
    """Where the transcripts of a working folder go."""

    def __init__(self, config_dir: str, cwd: str, name: str | None = None) -> None:
        """`name` is one that the caller has chosen for the folder of transcripts."""
        self.config_dir, self.cwd, self.name = config_dir, canonical(cwd), name
        name = name or re.sub(r"[^a-zA-Z0-9]", lambda found: "--" if found[0] > "\uffff" else "-", self.cwd)
        # A name that is too long goes on with a hash, which this leaves out.
        self.folder = os.path.join(config_dir, "projects", name[:_LONGEST_FOLDER_NAME])
        self.is_cut = len(name) > _LONGEST_FOLDER_NAME

    def under(self, config_dir: str) -> Project:
        return Project(config_dir, self.cwd, self.name)

    def folders(self) -> list[str]:
        """The folders that may hold the project's transcripts. Only a name that was cut can give more than one."""
        if not self.is_cut:
            return [self.folder]
        return [other for other in entries(os.path.dirname(self.folder)) if other.startswith(self.folder)]


def input_history(config_dir: str) -> str:
    return os.path.join(config_dir, "history.jsonl")


def find(config_dir: str, session_id: str, cwd: str = "") -> str | None:
    """A session's transcript, whichever project holds it."""
    name = f"{session_id}.jsonl"
    likely = os.path.join(Project(config_dir, cwd).folder, name)
    if os.path.isfile(likely):
        return likely
    paths = (os.path.join(folder, name) for folder in entries(os.path.join(config_dir, "projects")))
    return next(filter(os.path.isfile, paths), None)


def session_id_of(path: str) -> str:
    return os.path.basename(path).removesuffix(".jsonl")


def recorded_id(path: str) -> str:
    """The id under which that transcript goes on. A file that was renamed has it only in its records."""
    named = session_id_of(path)
    recorded = (record["sessionId"] for record in records_with(path, b'"sessionId":') if "sessionId" in record)
    return named if is_uuid(named) else next(recorded, named)


def records_with(path: str, mark: bytes, start: int = 0) -> Iterator[Json]:
    """The records whose line holds `mark`. No other line is parsed."""
    with open(path, "rb") as file:
        file.seek(start)
        for line in file:
            if mark in line and line.endswith(b"\n"):
                with contextlib.suppress(ValueError):  # its writer was killed in the middle of it
                    yield json.loads(line)


def _newest_first(project: Project) -> list[str]:
    listed = (path for folder in project.folders() for path in entries(folder))
    paths = [path for path in listed if path.endswith(".jsonl") and is_uuid(session_id_of(path))]
    if project.is_cut:  # several projects can share the uncut part of the name
        paths = [path for path in paths if folder_of(path) == project.cwd]
    return sorted(paths, key=os.path.getmtime, reverse=True)


def has_prompt(path: str) -> bool:
    return any(records_with(path, b'"type":"user"'))


def has_conversation(path: str) -> bool:
    """Whether it has a reply or a prompt, and not merely the command that began it."""
    prompts = (record for record in records_with(path, b'"permissionMode"') if record.get("type") == "user")
    return any(records_with(path, b'"type":"assistant"')) or any(prompts)


def to_resume(arguments: Arguments, project: Project) -> str | None:
    """The transcript that the call continues. Interactive mode would open a picker, or miss what `-p` began."""
    if arguments.has("--continue"):
        return next(filter(has_prompt, _newest_first(project)), None)
    if not arguments.has("--resume"):
        return None
    wanted = arguments.last("--resume")
    if not (wanted and wanted.strip()):
        raise WordedError(_RESUME_USAGE)
    if is_uuid(wanted):
        if path := find(project.config_dir, wanted, project.cwd):
            return path
        raise WordedError(f"No conversation found with session ID: {wanted}")
    if wanted.endswith(".jsonl") and os.path.isfile(wanted):
        return os.path.abspath(wanted)
    titled = [path for path in _newest_first(project) if _title(path).strip().lower() == wanted.strip().lower()]
    if len(titled) == 1:
        return titled[0]
    problem = f"matches {len(titled)} sessions" if titled else "is not a UUID and does not match any session title"
    raise WordedError(f'{_RESUME_USAGE}. Provided value "{wanted}" {problem}.')


def _title(path: str, start: int = 0) -> str:
    titles = [record.get("customTitle") for record in records_with(path, b'"type":"custom-title"', start)]
    return next((title for title in reversed(titles) if isinstance(title, str)), "")


def recent_title(path: str) -> str:
    """The session's title, or else empty. Claude Code keeps repeating it, so only the transcript's end is read."""
    return _title(path, max(0, os.path.getsize(path) - _TAIL_WITH_TITLE))


def undo_renaming(path: str, wanted: str) -> None:
    """Give the session that title again, if interactive mode has added two words because a running session had it."""
    found = re.fullmatch(r"(?s)(.+?)-[a-z]+-[a-z]+(-\d{1,4})?", title := recent_title(path))
    if found and title != wanted and found[1] in (wanted, wanted[: max(len(found[1]), _SHORTEST_CUT_TITLE)]):
        session = {"sessionId": recorded_id(path)}
        lines = _line({"type": "custom-title", "customTitle": wanted, **session})
        append(path, lines + _line({"type": "agent-name", "agentName": wanted, **session}))


def length_through(path: str, message_id: str) -> int:
    """How many bytes of the transcript there are up to the end of that message."""
    length = 0
    with open(path, "rb") as file:
        for line in file:
            length += len(line)
            if message_id.encode() in line and json.loads(line).get("uuid") == message_id:
                return length
    raise WordedError(f"No message found with message.uuid of: {message_id}")


def _rows_after(path: str, message_id: str) -> list[Json] | None:
    """The rows after that message on the conversation's current branch. None if it is not on that branch."""
    by_id, leaf = {}, None
    for record in records_with(path, b'uid":'):
        if "uuid" in record and not record.get("isSidechain"):
            by_id[leaf := record["uuid"]] = record
        elif record.get("type") == "last-prompt" and record.get("explicit"):
            leaf = record.get("leafUuid")
    after = []
    while leaf != message_id and leaf in by_id:
        after.append(by_id.pop(leaf))
        leaf = after[-1].get("parentUuid") or after[-1].get("logicalParentUuid")
    return after[::-1] if leaf == message_id else None


def _is_input(record: Json) -> bool:
    """Whether it is a prompt or a task's notice, as against what a turn adds to one."""
    if record["type"] != "user":
        return bool(record.get("attachment", {}).get("type") == "queued_command")
    is_result = "toolUseResult" in record or "sourceToolAssistantUUID" in record
    is_remark = re.match(r"[^<]{0,40}(\[Request interrupted|<local-command-)", json.dumps(record["message"]["content"]))
    return not (is_result or record.get("isMeta") or record.get("isCompactSummary") or is_remark)


def check_dropped(path: str, message_id: str, prompt_id: str) -> None:
    """Refuse to go back to that message if more would be lost than the turn of that prompt."""
    after, in_turn = _rows_after(path, message_id), False
    stranger = None if after is not None else "that message is not on the conversation's current branch"
    for record in after or ():
        is_work = record["type"] == "assistant" or (record["type"] == "user" and not record.get("isMeta"))
        if record["uuid"] == prompt_id:
            in_turn = True
        elif _is_input(record) or (is_work and not in_turn):
            stranger = stranger or f"an entry of another turn [type={record['type']}, uuid={record['uuid']}]"
    if stranger:
        raise ClaudeError(
            f"Resume rejected by --resume-drops-turn: resuming at {message_id} would discard entries not attributable "
            f"to turn {prompt_id}: {stranger}"
        )


def leaf_record(path: str, message_id: str) -> bytes:
    """The line that makes a message the end of the conversation, as a rewind does. Nothing is removed."""
    return _line({"type": "last-prompt", "leafUuid": message_id, "explicit": True, "sessionId": recorded_id(path)})


def mode_reset(path: str) -> bytes:
    """The line that keeps a resume out of the permission mode that the session ended in. Empty if it needs none.

    Print mode starts a resume in the mode of a new session. Interactive mode does so only after the default mode.
    """
    last = {record.get("type"): record.get("permissionMode") for record in records_with(path, b'"permissionMode":"')}
    if set(last.values()) <= {"default", None}:
        return b""
    return _line({"type": "permission-mode", "permissionMode": "default", "sessionId": recorded_id(path)})


def _line(record: Json) -> bytes:
    return json.dumps(record, separators=(",", ":")).encode() + b"\n"


def append(path: str, lines: bytes) -> None:
    with open(path, "a+b", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        ended = os.pread(file.fileno(), 1, max(0, file.tell() - 1)) in (b"", b"\n")  # unless its writer was killed
        file.write(lines if ended else b"\n" + lines)


def holds_row(path: str, length: int, row_id: str) -> bool:
    """Whether the first `length` bytes of the transcript have that row."""
    import mmap

    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return data.rfind(b'"uuid":"%b"' % row_id.encode(), 0, length) >= 0


def row_ids(path: str, length: int) -> frozenset[bytes]:
    """The ids of the rows in the first `length` bytes of the transcript."""
    ids: set[bytes] = set()
    if length:
        with open(path, "rb") as file:  # in pieces that end with a line, since a map of it would count as our memory
            while (left := length - file.tell()) > 0 and (piece := file.read(1 << 18) + file.readline()):
                ids.update(re.findall(rb'"uuid":"([^"]+)"', piece[:left]))
    return frozenset(ids)


def subagents_folder(transcript: str) -> str:
    return f"{transcript.removesuffix('.jsonl')}/subagents"


def subagent_lengths(transcript: str) -> dict[str, int]:
    """How long each of its subagents' files is, by the file's name."""
    return {os.path.basename(path): os.path.getsize(path) for path in entries(subagents_folder(transcript))}


def renamed(data: bytes, names: dict[str, str]) -> bytes:
    """Those records, with some ids in place of others. Inside a string a quote is escaped, so no text changes."""
    ids = rb'"([0-9a-f-]{36})"'
    return re.sub(ids, lambda found: b'"%b"' % names.get(old := found[1].decode(), old).encode(), data)


def _first_entrypoint_line(path: str) -> bytes | None:
    """The transcript's first line that names an entrypoint."""
    with open(path, "rb") as file:
        return next((line for line in file if _ENTRYPOINT in line), None)


def begin_as_scripted(path: str) -> None:
    """Open a transcript that has no rows yet with print mode's entrypoint. Claude Code skips the record's type."""
    if not (os.path.exists(path) and _first_entrypoint_line(path)):
        os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
        append(path, _line({"type": "pty-claude", "entrypoint": "sdk-cli", "sessionId": session_id_of(path)}))


def amend(path: str, names: dict[str, str], as_scripted: bool) -> None:
    """Put some ids in place of others, and with `as_scripted` print mode's entrypoint in place of the first."""
    first = _first_entrypoint_line(path) if as_scripted else None
    if first and len(first) == os.path.getsize(path) and _OUR_TYPE in first:
        os.unlink(path)  # its prompt never came
        return

    def changed(line: bytes) -> bytes:
        line = line.replace(_INTERACTIVE, _SCRIPTED) if line == first else line
        return renamed(line, names) if names else line

    if names or _INTERACTIVE in (first or b""):
        from pty_claude._system.files.rewrite import rewrite

        rewrite(path, changed)


def prompts_since(path: str, since: float) -> Iterator[tuple[str, str]]:
    """The id and the text of each prompt that was entered after that Unix time."""
    for record in records_with(path, b'"timestamp":'):
        joined = record.get("attachment") or {}
        is_typed = record.get("type") == "user" and not (record.get("isMeta") or "toolUseResult" in record)
        if record.get("timestamp", "") >= timestamp(since) and (is_typed or "source_uuid" in joined):
            said = record["message"]["content"] if is_typed else joined.get("prompt") or ""
            text = said if isinstance(said, str) else "".join(block.get("text", "") for block in said)
            yield record["uuid"] if is_typed else joined["source_uuid"], text


def folder_of(path: str) -> str | None:
    """The working folder in which that transcript's session began."""
    return next((record["cwd"] for record in records_with(path, b'"cwd":') if "cwd" in record), None)
