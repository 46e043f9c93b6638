"""Write a run's events in the format that the caller chose, and work out its exit code."""

import contextlib
import itertools
import signal
import sys
import time
from collections.abc import Callable

from pty_claude._claude.cli.call import Call
from pty_claude._codec import Json, dumps, utf8
from pty_claude._errors import TIMED_OUT, PtyClaudeError, WordedError
from pty_claude._frontends.print_mode.interventions import Interventions
from pty_claude._system.files.lines import write_all
from pty_claude._values import Cost, Facts, Stop, Turn
from pty_claude._wire import print_output


class SilenceError(PtyClaudeError):
    """--no-output-timeout ran out."""


Cause = int | Exception | None  # why a run ended: a signal, an error, or that its work was done


def warn(text: str) -> None:
    with contextlib.suppress(OSError):
        print(text, file=sys.stderr, flush=True)


class Printer:
    """Writes events as they come or keeps them for the end, as the output format wants, and gives the exit code."""

    def __init__(self, call: Callable[[], Call], began: float, facts: Callable[[], Facts] = Facts) -> None:
        self._call, self.began = call, began
        self._facts = facts
        self.write: Callable[[bytes], object] = self.send
        self.lost: OSError | None = None  # why stdout took no more
        self.streams = call().output_format == "stream-json"
        self._kept: list[Json] = []
        self._results: list[Json] = []
        self._numbers = itertools.count()
        self.interventions = Interventions()
        self.before_stdout: Callable[[], None] = lambda: None
        self.before_stderr: Callable[[], None] = lambda: None

    @property
    def _keeps_all(self) -> bool:
        return self._call().prints_events and not self.streams

    def send(self, data: bytes) -> None:
        """Write to stdout. With no reader left, the work goes on silently, as in print mode."""
        try:
            if not self.lost:
                write_all(1, data)
        except OSError as error:
            self.lost = error

    def exit_code(self, code: int) -> int:
        """The exit code: `code`, or at least 1 with a warning if output was lost."""
        if self.lost:
            warn(f"pty-claude: cannot write to stdout: {self.lost.strerror}")
        return code or int(bool(self.lost))

    def event(self, event: Json) -> None:
        if self.streams:
            self.before_stdout()
            self.write(dumps(event) + b"\n")
        elif self._keeps_all:
            self._kept.append(event)

    def result(self, turn: Turn, cost: Cost, queued: int = 0) -> None:
        result = print_output.result(turn, self._facts(), cost, next(self._numbers), queued)
        result |= self.interventions.for_a_result(is_the_only_one=not self._call().prints_events)
        self._results = [*self._results, result] if self._call().output_format == "text" else [result]
        self.event(result)
        if turn.unchecked and not self._call().live:
            self.before_stderr()
            warn(f"Error: {print_output.unchecked(turn)}")

    def stop_for(self, cause: Cause) -> Stop | None:
        if cause is None:
            return None
        if cause == signal.SIGINT:
            return Stop("interrupted", "Interrupted by SIGINT")
        if cause == signal.SIGALRM:
            return Stop("failed", f"timed out after {self._call().timeout_ms:.0f} ms (--timeout)")
        return Stop("failed", signal.Signals(cause).name if isinstance(cause, int) else str(cause))

    def conclude(self, cause: Cause, unfinished: bool, cost: Cost | None = None) -> int:
        """Write what is still owed. `unfinished` says that the cause has no result yet."""
        if isinstance(cause, int) and cause in (signal.SIGTERM, signal.SIGHUP):
            return 128 + cause
        stop = self.stop_for(cause)
        if stop and stop.kind == "failed":
            warn(stop.message if isinstance(cause, WordedError) else f"pty-claude: {stop.message}")
        if isinstance(cause, WordedError):
            return 1
        if stop and unfinished:
            self.result(Turn(self.began, ended=time.monotonic(), stop=stop), cost or Cost())
        if self._call().output_format == "text" and (summary := self.interventions.summary):
            warn(summary)
        if self._results and self._call().output_format == "json":
            self.write(dumps(self._kept if self._keeps_all else self._results[-1]) + b"\n")
        elif self._results and self._call().output_format == "text" and not (stop and stop.kind == "failed"):
            self.write(utf8(print_output.text(self._results)))
        if cause == signal.SIGALRM or isinstance(cause, SilenceError):
            return TIMED_OUT
        if cause is not None:
            return int(cause != signal.SIGINT)
        return int(bool(self._results) and self._results[-1]["is_error"])
