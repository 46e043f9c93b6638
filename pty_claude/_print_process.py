"""Print mode as a child process, for callers whose own process cannot be given over to the engine."""

import asyncio
import contextlib
import subprocess
import sys
import tempfile
from collections.abc import AsyncGenerator, Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import IO, Any

from pty_claude._codec import Json, loads, utf8
from pty_claude._errors import UsageError

_COMMAND = (sys.executable, "-P", "-m", "pty_claude", "-p")
_LONGEST_LINE = 1 << 30


@dataclass(frozen=True)
class Outcome:
    """How a run of print mode has ended."""

    code: int
    result: Json | None  # the last that was printed
    complaint: str  # what stderr said, or else how the process ended
    usage_limit: Json | None  # if events were printed, and the last about limits was a refusal

    @property
    def error(self) -> str | None:
        """What the result says went wrong."""
        result = self.result
        return (result["result"] or "; ".join(result["errors"])) if result and result["is_error"] else None


class PrintProcess:
    """One run of print mode, which lasts while its events are read. To stop reading them ends Claude Code."""

    def __init__(self, flags: Sequence[str], prompt: str, env: Mapping[str, str] | None) -> None:
        """`flags` must choose json or stream-json output."""
        self._argv, self._prompt, self.env = [*_COMMAND, *flags], prompt, env
        self._has_started = False
        self._result: Json | None = None
        self._limits: Json = {}
        self._outcome: Outcome | None = None

    @property
    def outcome(self) -> Outcome:
        if not self._outcome:
            raise UsageError("there is no answer until the stream has been read to its end")
        return self._outcome

    @contextlib.contextmanager
    def _open_files(self) -> Iterator[dict[str, Any]]:
        """The child's streams. Its stdin and stderr are temporary files, which never fill up while we read stdout."""
        if self._has_started:
            raise UsageError("a stream can be read only once")
        self._has_started = True
        with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as stderr:
            stdin.write(utf8(self._prompt))
            stdin.seek(0)
            yield {"stdin": stdin, "stdout": subprocess.PIPE, "stderr": stderr}

    def _note_events(self, line: bytes) -> list[Json]:
        printed = loads(line) if line.endswith(b"\n") else []  # or it was killed in the middle of it
        events: list[Json] = printed if isinstance(printed, list) else [printed]  # --verbose makes json a list
        for event in events:
            if event["type"] == "result":
                self._result = event
            elif event["type"] == "rate_limit_event":
                self._limits = event["rate_limit_info"]
        return events

    def _note_outcome(self, code: int, stderr: IO[bytes]) -> None:
        stderr.seek(0)
        said = stderr.read().decode(errors="replace").strip().removeprefix("pty-claude: ")
        refusal = self._limits if self._limits.get("status") == "rejected" else None
        self._outcome = Outcome(code, self._result, said or f"pty-claude exited with code {code}", refusal)

    def events(self) -> Generator[Json, None, None]:
        with self._open_files() as streams:
            with subprocess.Popen(self._argv, env=self.env, **streams) as child:
                try:
                    for line in child.stdout or ():
                        yield from self._note_events(line)
                except BaseException:
                    child.terminate()  # unlike SIGKILL, this lets it clean up
                    raise
            self._note_outcome(child.returncode, streams["stderr"])

    async def events_async(self) -> AsyncGenerator[Json, None]:
        with self._open_files() as streams:
            child = await asyncio.create_subprocess_exec(*self._argv, env=self.env, limit=_LONGEST_LINE, **streams)
            assert child.stdout
            try:
                async for line in child.stdout:
                    for event in self._note_events(line):
                        yield event
            except BaseException:
                with contextlib.suppress(ProcessLookupError):
                    child.terminate()
                raise
            finally:
                code = await child.wait()
            self._note_outcome(code, streams["stderr"])
