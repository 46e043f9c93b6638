"""Print mode as a child process, for callers whose own process cannot be given over to the engine."""

from __future__ import annotations

import asyncio
import contextlib
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from pty_claude._codec import Json, loads, utf8

_COMMAND = (sys.executable, "-P", "-m", "pty_claude", "-p")
_LONGEST_LINE = 1 << 30
_PIPE = subprocess.PIPE


@dataclass(frozen=True)
class Outcome:
    code: int
    result: Json | None  # the last that was printed
    complaint: str  # what stderr said, or else how the process ended

    @property
    def error(self) -> str | None:
        """What the result says went wrong."""
        result = self.result
        return (result["result"] or "; ".join(result["errors"])) if result and result["is_error"] else None


def _outcome(code: int, printed: Json | list[Json] | None, stderr: bytes) -> Outcome:
    result = printed[-1] if isinstance(printed, list) else printed  # --verbose makes json a list
    said = stderr.decode(errors="replace").strip().removeprefix("pty-claude: ")
    return Outcome(code, result, said or f"pty-claude exited with code {code}")


def run(flags: Sequence[str], prompt: str, env: Mapping[str, str] | None) -> Outcome:
    """`flags` must choose json output."""
    with subprocess.Popen([*_COMMAND, *flags], stdin=_PIPE, stdout=_PIPE, stderr=_PIPE, env=env) as process:
        try:
            stdout, stderr = process.communicate(utf8(prompt))
        finally:
            process.terminate()  # on an exception of the caller's; unlike SIGKILL, this lets it clean up
    return _outcome(process.returncode, loads(stdout) if stdout else None, stderr)


async def run_async(
    flags: Sequence[str], prompt: str, env: Mapping[str, str] | None, on_event: Callable[[Json], None] | None = None
) -> Outcome:
    """`flags` must choose json output, or stream-json with `on_event`. Cancelling this ends Claude Code."""
    process = await asyncio.create_subprocess_exec(
        *_COMMAND, *flags, stdin=_PIPE, stdout=_PIPE, stderr=_PIPE, env=env, limit=_LONGEST_LINE
    )
    assert process.stdin and process.stdout and process.stderr
    stderr, printed = asyncio.create_task(process.stderr.read()), None
    try:
        process.stdin.write(utf8(prompt))
        process.stdin.close()
        async for line in process.stdout:
            event = loads(line)
            if on_event:
                on_event(event)
            if not on_event or event["type"] == "result":
                printed = event
    except BaseException:
        with contextlib.suppress(ProcessLookupError):
            process.terminate()
        raise
    finally:
        code = await process.wait()
    return _outcome(code, printed, await stderr)
