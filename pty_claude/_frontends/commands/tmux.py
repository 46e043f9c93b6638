"""Show a session in tmux. The window runs `attach`, so closing it leaves the session alive."""

import os
import shlex
import shutil
import subprocess
import sys

from pty_claude._errors import PtyClaudeError, UsageError
from pty_claude._sessions.store import registry


def check(remote: bool) -> None:
    if remote:
        raise UsageError("--backend tmux cannot go with --connect")
    if not shutil.which("tmux"):
        raise UsageError("--backend tmux needs tmux, which is not on PATH")


def show(session_id: str) -> str:
    """Open the window, and return a message that says where to find it."""
    name = f"pty-claude-{session_id[:8]}"
    # A tmux server that already runs has an environment of its own.
    command = ["env", f"PTY_CLAUDE_HOME={registry.home()}", sys.executable, "-P", "-m", "pty_claude"]
    attach = shlex.join([*command, "attach", session_id])
    inside = bool(os.environ.get("TMUX"))
    where = ["new-window", "-n", name] if inside else ["new-session", "-s", name, "-x", "160", "-y", "40"]
    done = subprocess.run(["tmux", *where, "-d", attach], capture_output=True, text=True, check=False)
    if done.returncode:
        raise PtyClaudeError(f"tmux could not show session {session_id}: {done.stderr.strip()}")
    return f"tmux window: {name}" if inside else f"See it with: tmux attach -t {name}"
