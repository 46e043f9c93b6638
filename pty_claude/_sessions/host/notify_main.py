"""Run PTY_CLAUDE_NOTIFY for one host: `notify_main LINES_DESCRIPTOR PIPE_DESCRIPTOR`. See `notifier`.

This process is nobody's child and has none of the caller's pipes. So the command can take its time, outlive the run and
answer it, and is run even if the host is killed.
"""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from typing import Any

from pty_claude._sessions.host.notifier import VARIABLE
from pty_claude._sessions.store import registry
from pty_claude._system.clock import timestamp
from pty_claude._system.files.lines import Splitter

_HEAD_START_S = 1.0  # commands start in order, but one that waits for a person must not keep back the next
_LONGEST_COMMAND_S = 600
_LONGEST_QUOTE = 2000
_KILLED = {
    "event": "failed",
    "state": "crashed",
    "cause": "pty-claude was killed.",
    "alive": False,
    "turnInProgress": False,
    **dict.fromkeys(("pid", "resetsAt", "currentTool", "silentSeconds", "durationMs")),
    **registry.NOTHING_PENDING,
}


def _statuses(lines: int, pipe: int) -> Iterator[dict[str, Any]]:
    """Each that the host sends. It ends with an empty one, and if it does not, it has been killed."""
    splitter, offset, last, is_open = Splitter(), 0, None, True
    while is_open:
        is_open = bool(os.read(pipe, 1 << 16))
        while data := os.pread(lines, 1 << 18, offset):
            offset += len(data)
            for line in splitter.feed(data):
                with contextlib.suppress(ValueError):  # a full disk has cut it
                    if not (last := json.loads(line)):
                        return
                    yield last
    if last:
        yield {**last, **_KILLED}


def _run(command: str, status: dict[str, Any]) -> None:
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as said:
        given.write(json.dumps(status).encode() + b"\n")
        given.seek(0)
        process = subprocess.Popen(command, shell=True, stdin=given, stderr=said, start_new_session=True)
        try:
            failure = process.wait(_LONGEST_COMMAND_S) and f"exited with code {process.returncode}"
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            failure = f"was killed after {_LONGEST_COMMAND_S} s"
        if failure:
            quote = os.pread(said.fileno(), _LONGEST_QUOTE, 0)
            note = f"{timestamp(time.time())} {VARIABLE} {failure}\n".encode() + quote
            registry.write_atomically(os.path.join(registry.home(), "notify-failure.txt"), note, durable=False)


def main(lines: str, pipe: str) -> None:
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    for number in (signal.SIGINT, signal.SIGQUIT):  # the shell has us ignore them, and the command would inherit that
        signal.signal(number, signal.SIG_DFL)
    command = os.environ.pop(VARIABLE)  # or a command that itself calls pty-claude would never stop being called
    for status in _statuses(int(lines), int(pipe)):
        if status["event"]:
            running = threading.Thread(target=_run, args=(command, status))
            running.start()
            running.join(_HEAD_START_S)


if __name__ == "__main__":
    main(*sys.argv[1:])
