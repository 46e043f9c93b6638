"""An interactive start notes an organisation's settings as accepted, with no question. Print mode notes nothing."""

from __future__ import annotations

import contextlib
import os

from pty_claude._claude.files import read_text

_FILE = "remote-settings-consent.json"


def on_record(config_dir: str) -> str:
    return read_text(os.path.join(config_dir, _FILE))


def put_back(config_dir: str, before: str) -> None:
    """At worst, a person who has accepted them meanwhile is asked again."""
    if on_record(config_dir) in (before, ""):
        return
    from pty_claude._system.files.rewrite import rewrite

    pending = [before.encode()]
    with contextlib.suppress(FileNotFoundError):
        rewrite(os.path.join(config_dir, _FILE), lambda _: pending.pop() if pending else b"")
