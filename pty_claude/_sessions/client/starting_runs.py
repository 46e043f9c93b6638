"""See a run that is too young to be listed, as in `pty-claude -p … --name job & pty-claude wait job`.

Without this, the name would mean no run, or last night's. The run cannot help: it may not have run a line of ours yet.
"""

import contextlib
import itertools
import os
import time
from collections.abc import Mapping

import psutil

from pty_claude._sessions.store import registry

LONGEST_START_S = 10
_PROGRAMS = ("pty-claude", "pty_claude", "claude")


def _is_a_call_named(words: list[str], name: str) -> bool:
    """`words` begin with Python and its options, and then comes our script or module."""
    if not words or "python" not in os.path.basename(words[0]).lower():
        return False
    program, *arguments = [*itertools.dropwhile(lambda word: word.startswith("-"), words[1:])] or [""]
    is_named = f"--name={name}" in arguments or {("--name", name), ("-n", name)} & set(itertools.pairwise(arguments))
    return bool(is_named) and os.path.basename(program) in _PROGRAMS and arguments[0] not in ("prompt", "send")


def has_one_named(name: str, env: Mapping[str, str]) -> bool:
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            is_young = time.time() - process.create_time() < LONGEST_START_S
            is_the_call = is_young and _is_a_call_named(process.cmdline(), name)
            if is_the_call and registry.root(process.environ()) == registry.root(env):
                return True
    return False
