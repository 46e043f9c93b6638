"""A program in a pseudo-terminal. ptyprocess spawns it; the descriptor and the reaping are then ours."""

import contextlib
import fcntl
import os
import signal
import struct
import sys
import termios
from collections.abc import Mapping

from ptyprocess import PtyProcess

from pty_claude._system.files.run_folder import exists
from pty_claude._system.processes.descriptors import restore_limit
from pty_claude._system.processes.surroundings import inherited_descriptors

ROWS, COLUMNS = 40, 160
# A process that has this among its arguments and leads a session was started by our child. Nothing else shows it.
MARK = f"pty-claude-{os.urandom(8).hex()}"
_SET_CHILD_SUBREAPER = 36


def _pipe_with(text: str) -> int:
    reading, writing = os.pipe()
    os.write(writing, os.fsencode(text))
    os.close(writing)
    os.set_inheritable(reading, True)
    return reading


class Child:
    """A running program, and our end of its pseudo-terminal."""

    def __init__(
        self, argv: list[str], env: Mapping[str, str], stderr: str, stdin: str | None, handed: dict[str, str]
    ) -> None:
        """Each text in `handed` waits in a pipe, and the variable of that name has the pipe's descriptor."""

        def prepare() -> None:
            # Python ignores SIGPIPE, nohup ignores SIGHUP, and a hang-up is how the child learns that we are gone.
            for number in (signal.SIGPIPE, signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
                signal.signal(number, signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_SETMASK, ())
            os.dup2(os.open(stderr, os.O_WRONLY | os.O_APPEND), 2)
            if stdin:
                os.dup2(os.open(stdin, os.O_RDONLY), 0)
            restore_limit()

        pipes = {name: _pipe_with(text) for name, text in handed.items()}
        env = {**env, **{name: str(pipe) for name, pipe in pipes.items()}}
        # ptyprocess closes every descriptor up to the limit, which a Mac does one by one: 0.4 s at a million.
        # None needs it, since each is either passed on or closes at the exec.
        closerange, os.closerange = os.closerange, lambda low, high: None
        try:
            process = PtyProcess.spawn(
                argv, env=env, dimensions=(ROWS, COLUMNS), preexec_fn=prepare, pass_fds=inherited_descriptors()
            )
        finally:
            os.closerange = closerange
            for pipe in pipes.values():
                os.close(pipe)
        self.pid: int = process.pid
        self.terminal: int = os.dup(process.fd)
        self.exit_code: int | None = None  # negative for a signal
        self.is_stopped = False  # as of the last `poll`
        os.set_blocking(self.terminal, False)
        process.fileobj.close()
        process.closed = True  # or its finaliser would sleep and kill

    def resize(self, rows: int, columns: int) -> None:
        with contextlib.suppress(OSError):  # a Mac revokes the terminal when the child exits
            fcntl.ioctl(self.terminal, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))

    @property
    def reads_keys(self) -> bool:
        try:
            return not termios.tcgetattr(self.terminal)[3] & termios.ICANON
        except termios.error:  # revoked
            return False

    def hang_up(self) -> None:
        if self.terminal >= 0:
            os.close(self.terminal)
            self.terminal = -1

    def poll(self) -> int | None:
        """Reap the child, and any orphan that we adopted."""
        with contextlib.suppress(ChildProcessError):
            while (change := os.waitpid(-1, os.WNOHANG | os.WUNTRACED | os.WCONTINUED))[0]:
                pid, status = change
                if pid == self.pid and (os.WIFSTOPPED(status) or os.WIFCONTINUED(status)):
                    self.is_stopped = os.WIFSTOPPED(status)
                elif pid == self.pid:
                    self.exit_code = os.waitstatus_to_exitcode(status)
        return self.exit_code

    def abandon(self) -> None:
        """Kill a child that has only just been spawned."""
        _kill(-self.pid)
        self.hang_up()  # first, since on a Mac an exit waits for the terminal's output to be read
        os.waitpid(self.pid, 0)

    def kill_all(self) -> None:
        """Kill the child and what it started. A clean exit needs none of this, and leaves a user's daemon alone."""
        from pty_claude._system.processes import orphans

        runs = self.poll() is None
        if sys.platform != "linux":
            is_reused = not runs and exists(self.pid)  # which a pid cannot be while its session has members
            orphans.kill_family(None if is_reused else self.pid, MARK)
        if runs:
            _kill(self.pid)
            self.exit_code = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        if sys.platform == "linux":
            if not exists(self.pid):
                _kill(-self.pid)  # for those that it lost before we began to adopt
            orphans.kill_adopted()


def _kill(pid: int) -> None:
    with contextlib.suppress(OSError):
        os.kill(pid, signal.SIGKILL)


def adopt_orphans() -> None:
    """On Linux, become the parent of whatever the child leaves behind. Its shells have sessions of their own."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
