"""The user's input history, which the Up key recalls. Interactive mode adds each prompt to it, and print mode none."""

import contextlib
import json
import os
from collections.abc import Collection

from pty_claude._claude.cli.prompt import fingerprint
from pty_claude._claude.files import as_object, parse_object
from pty_claude._codec import Json
from pty_claude._system.files.rewrite import rewrite


def remove_prompts(
    path: str, prompts: Collection[str], sessions: Collection[str], since: float, forgotten: Collection[str] = ()
) -> None:
    """Take out the entries of those sessions that have one of those fingerprints.

    A person's own entries stay, but for those of the sessions that are to be `forgotten`.
    """
    ids = [json.dumps(each).encode() for each in sessions]

    def our_entry(line: bytes) -> Json | None:
        if ids and not any(each in line for each in ids):
            return None
        entry = parse_object(line.decode(errors="replace"))
        is_new = isinstance(at := entry.get("timestamp"), int | float) and at >= since * 1000
        is_ours = entry.get("sessionId") in forgotten or fingerprint(str(entry.get("display"))) in prompts
        return entry if is_new and is_ours else None

    def is_shared(paste: bytes) -> bool:
        with contextlib.suppress(FileNotFoundError), open(path, "rb") as file:
            return any(paste in line and not our_entry(line) for line in file)
        return False

    def remove_pastes(entries: list[Json]) -> None:
        for paste in {paste for entry in entries for paste in _pastes(entry)}:
            if not is_shared(paste.encode()):
                with contextlib.suppress(FileNotFoundError):
                    os.unlink(os.path.join(os.path.dirname(path), "paste-cache", os.path.basename(f"{paste}.txt")))

    with contextlib.suppress(FileNotFoundError):
        with open(path, "rb") as file:
            entries = list(filter(None, map(our_entry, file)))
        if entries:
            remove_pastes(entries)
            rewrite(path, lambda line: b"" if our_entry(line) else line)
            remove_pastes(entries)  # another run with the same prompt may have spared them for our entry's sake


def _pastes(entry: Json) -> list[str]:
    """The hashes of the entry's pastes. The middle of a long prompt is kept in a file that is named by its hash."""
    hashes = (as_object(paste).get("contentHash") for paste in as_object(entry.get("pastedContents")).values())
    return [str(each) for each in hashes if each]
