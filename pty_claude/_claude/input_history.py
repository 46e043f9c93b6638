"""The user's input history, which the Up key recalls. Interactive mode adds each prompt to it, and print mode none."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Collection

from pty_claude._claude.files import as_object, parse_object
from pty_claude._claude.prompt import fingerprint
from pty_claude._codec import Json
from pty_claude._system.rewrite import rewrite


def remove_prompts(path: str, prompts: Collection[str], sessions: Collection[str], since: float) -> None:
    """Take out the entries of those sessions that have one of those fingerprints. A person's own entries stay."""
    ids = [json.dumps(each).encode() for each in sessions]

    def our_entry(line: bytes) -> Json | None:
        if ids and not any(each in line for each in ids):
            return None
        entry = parse_object(line.decode(errors="replace"))
        is_new = isinstance(at := entry.get("timestamp"), int | float) and at >= since * 1000
        return entry if is_new and fingerprint(str(entry.get("display"))) in prompts else None

    with contextlib.suppress(FileNotFoundError):
        with open(path, "rb") as file:
            entries = list(filter(None, map(our_entry, file)))
        for entry in entries:
            _remove_pastes(os.path.dirname(path), entry, since)
        if entries:
            rewrite(path, lambda line: b"" if our_entry(line) else line)


def _remove_pastes(config_dir: str, entry: Json, since: float) -> None:
    """The middle of a long prompt is kept in a file of its own."""
    for paste in map(as_object, as_object(entry.get("pastedContents")).values()):
        path = os.path.join(config_dir, "paste-cache", os.path.basename(f"{paste.get('contentHash')}.txt"))
        with contextlib.suppress(FileNotFoundError):
            if os.path.getmtime(path) >= since:
                os.unlink(path)
