"""One call for one answer: print mode in a child process."""

import contextlib
import json
import os
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from typing import Any

from pty_claude._claude.records import history, transcript
from pty_claude._claude.setup.config import config_dir
from pty_claude._codec import Json
from pty_claude._errors import TIMED_OUT, ClaudeError, ClaudeTimeoutError, UsageError
from pty_claude._frontends.api.values import Answer, Path, StreamEvent, detailed, stream_event_from
from pty_claude._print_process import Outcome, PrintProcess

_TOO_MANY_REQUESTS = 429


def claude_words(claude_args: Sequence[str], schema: Mapping[str, Any] | None) -> list[str]:
    if isinstance(claude_args, str):
        raise UsageError("claude_args is a list of words, not one string")
    return [*claude_args] if schema is None else [*claude_args, f"--json-schema={json.dumps(dict(schema))}"]


def image_paths(images: Sequence[Path]) -> list[str]:
    if isinstance(images, str | os.PathLike):
        raise UsageError("images is a list of paths, not one path")
    return [os.fspath(path) for path in images]


def _flags(
    words: list[str],
    cwd: Path | None,
    model: str | None,
    mode: str | None,
    timeout: float | None,
    images: Sequence[Path],
    waits_for_reset: bool,
) -> list[str]:
    named = {"--cwd": cwd, "--model": model, "--permission-mode": mode, "--timeout": timeout and timeout * 1000}
    flags = [*words, *(f"{flag}={value}" for flag, value in named.items() if value is not None)]
    if waits_for_reset:
        flags.append("--wait-for-reset")
    # Events take longer, so a limit's reset is read from the transcript wherever there is one.
    events = ["--verbose"] if "--no-session-persistence" in words else []
    return [*flags, *(f"--image={path}" for path in image_paths(images)), *events, "--output-format=json"]


def _resets_at(outcome: Outcome, env: Mapping[str, str] | None) -> float | None:
    result, limit = outcome.result or {}, outcome.usage_limit
    if result.get("api_error_status") != _TOO_MANY_REQUESTS:
        return None
    if not limit and (path := history.find(config_dir(os.environ if env is None else env), result["session_id"])):
        limit = transcript.last_usage_limit(path)
    return limit.get("resetsAt") if limit else None


def _answer(process: PrintProcess) -> Answer:
    outcome = process.outcome
    result: Json = outcome.result or {}
    error: ClaudeError | UsageError | ClaudeTimeoutError
    if outcome.code == TIMED_OUT:
        error = ClaudeTimeoutError(outcome.complaint)
    elif not result:
        error = (UsageError if outcome.code == 1 else ClaudeError)(outcome.complaint)
    elif outcome.error is not None:
        error = ClaudeError(outcome.error)
    else:
        return Answer(result["result"], result["session_id"], result)
    session_id, cost, status = map(result.get, ("session_id", "total_cost_usd", "api_error_status"))
    raise detailed(error, session_id, cost, status, _resets_at(outcome, process.env))


def ask(
    prompt: str,
    *,
    cwd: Path | None = None,
    model: str | None = None,
    permission_mode: str | None = None,
    claude_args: Sequence[str] = (),
    schema: Mapping[str, Any] | None = None,
    images: Sequence[Path] = (),
    timeout: float | None = None,
    wait_for_reset: bool = False,
    env: Mapping[str, str] | None = None,
) -> Answer:
    """Answer as `pty-claude -p` does. `timeout` is in seconds, and `env` replaces this process's environment."""
    flags = _flags(claude_words(claude_args, schema), cwd, model, permission_mode, timeout, images, wait_for_reset)
    process = PrintProcess(flags, prompt, env)
    for _ in process.events():
        pass
    return _answer(process)


async def ask_async(
    prompt: str,
    *,
    cwd: Path | None = None,
    model: str | None = None,
    permission_mode: str | None = None,
    claude_args: Sequence[str] = (),
    schema: Mapping[str, Any] | None = None,
    images: Sequence[Path] = (),
    timeout: float | None = None,
    wait_for_reset: bool = False,
    env: Mapping[str, str] | None = None,
) -> Answer:
    """`ask` for asyncio. Cancelling it ends Claude Code."""
    flags = _flags(claude_words(claude_args, schema), cwd, model, permission_mode, timeout, images, wait_for_reset)
    process = PrintProcess(flags, prompt, env)
    async for _ in process.events_async():
        pass
    return _answer(process)


class AnswerStream:
    """A call's events. Go through them once, with `for` or `async for`. Leaving the loop early ends Claude Code."""

    def __init__(self, process: PrintProcess) -> None:
        self._process = process

    def __iter__(self) -> Iterator[StreamEvent]:
        with contextlib.closing(self._process.events()) as events:
            yield from map(stream_event_from, events)
        _answer(self._process)  # raises if the call has failed

    async def __aiter__(self) -> AsyncIterator[StreamEvent]:
        async with contextlib.aclosing(self._process.events_async()) as events:
            async for event in events:
                yield stream_event_from(event)
        _answer(self._process)

    @property
    def answer(self) -> Answer:
        """The call's answer, once the loop has run to its end."""
        return _answer(self._process)


def ask_stream(
    prompt: str,
    *,
    cwd: Path | None = None,
    model: str | None = None,
    permission_mode: str | None = None,
    claude_args: Sequence[str] = (),
    schema: Mapping[str, Any] | None = None,
    images: Sequence[Path] = (),
    timeout: float | None = None,
    wait_for_reset: bool = False,
    env: Mapping[str, str] | None = None,
) -> AnswerStream:
    """Answer as `ask` does, and yield each event as it comes. Claude Code starts with the loop."""
    flags = _flags(claude_words(claude_args, schema), cwd, model, permission_mode, timeout, images, wait_for_reset)
    streaming = ("--output-format=stream-json", "--verbose", "--include-partial-messages")
    return AnswerStream(PrintProcess([*flags, *streaming], prompt, env))
