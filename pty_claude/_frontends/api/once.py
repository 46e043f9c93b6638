"""One call for one answer: print mode in a child process."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from pty_claude._errors import ClaudeError, UsageError
from pty_claude._frontends.api.values import Answer, Path
from pty_claude._print_process import Outcome, run, run_async

_TIMED_OUT = 124


def _flags(
    cwd: Path | None, model: str | None, mode: str | None, claude_args: Sequence[str], timeout: float | None
) -> list[str]:
    if isinstance(claude_args, str):
        raise UsageError("claude_args is a list of words, not one string")
    named = {"--cwd": cwd, "--model": model, "--permission-mode": mode, "--timeout": timeout and timeout * 1000}
    flags = (f"{flag}={value}" for flag, value in named.items() if value is not None)
    return [*claude_args, *flags, "--output-format=json"]


def _answer(outcome: Outcome) -> Answer:
    if outcome.code == _TIMED_OUT:
        raise TimeoutError(outcome.complaint)
    if not outcome.result:
        raise (UsageError if outcome.code == 1 else ClaudeError)(outcome.complaint)
    if outcome.error is not None:
        raise ClaudeError(outcome.error)
    return Answer(outcome.result["result"], outcome.result["session_id"], outcome.result)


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
    return _answer(run(_flags(cwd, model, permission_mode, claude_args, timeout), prompt, env))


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
    return _answer(await run_async(_flags(cwd, model, permission_mode, claude_args, timeout), prompt, env))
