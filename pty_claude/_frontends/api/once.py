"""One call for one answer: print mode in a child process."""

from __future__ import annotations

import asyncio
import contextlib
import subprocess
import sys
from collections.abc import Mapping, Sequence

from pty_claude._codec import loads, utf8
from pty_claude._errors import ClaudeError, UsageError
from pty_claude._frontends.api.values import Answer, Path

_TIMED_OUT = 124


def _command(
    cwd: Path | None, model: str | None, mode: str | None, claude_args: Sequence[str], timeout: float | None
) -> list[str]:
    if isinstance(claude_args, str):
        raise UsageError("claude_args is a list of words, not one string")
    named = {"--cwd": cwd, "--model": model, "--permission-mode": mode, "--timeout": timeout and timeout * 1000}
    flags = (f"{flag}={value}" for flag, value in named.items() if value is not None)
    return [sys.executable, "-P", "-m", "pty_claude", "-p", *claude_args, *flags, "--output-format=json"]


def _answer(code: int | None, stdout: bytes, stderr: bytes) -> Answer:
    complaint = stderr.decode(errors="replace").strip().removeprefix("pty-claude: ")
    if code == _TIMED_OUT:
        raise TimeoutError(complaint)
    if not stdout:
        raise (UsageError if code == 1 else ClaudeError)(complaint or f"pty-claude exited with code {code}")
    printed = loads(stdout)
    result = printed[-1] if isinstance(printed, list) else printed  # --verbose makes it a list
    if result["is_error"]:
        raise ClaudeError(result["result"] or "; ".join(result["errors"]))
    return Answer(result["result"], result["session_id"], result)


def ask(
    prompt: str,
    *,
    cwd: Path | None = None,
    model: str | None = None,
    permission_mode: str | None = None,
    claude_args: Sequence[str] = (),
    timeout: float | None = None,
    env: Mapping[str, str] | None = None,
) -> Answer:
    """Answer as `pty-claude -p` does. `timeout` is in seconds, and `env` replaces this process's environment."""
    command, pipe = _command(cwd, model, permission_mode, claude_args, timeout), subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, env=env) as process:
        try:
            output = process.communicate(utf8(prompt))
        finally:
            process.terminate()  # on an exception of the caller's; unlike SIGKILL, this lets it clean up
    return _answer(process.returncode, *output)


async def ask_async(
    prompt: str,
    *,
    cwd: Path | None = None,
    model: str | None = None,
    permission_mode: str | None = None,
    claude_args: Sequence[str] = (),
    timeout: float | None = None,
    env: Mapping[str, str] | None = None,
) -> Answer:
    """Like `ask`. Cancelling it ends Claude Code."""
    command, pipe = _command(cwd, model, permission_mode, claude_args, timeout), subprocess.PIPE
    process = await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe, stderr=pipe, env=env)
    try:
        output = await process.communicate(utf8(prompt))
    except asyncio.CancelledError:
        with contextlib.suppress(ProcessLookupError):
            process.terminate()
        await process.wait()
        raise
    return _answer(process.returncode, *output)
