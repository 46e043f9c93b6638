"""A program in a pseudo-terminal. ptyprocess spawns it; the descriptor and the reaping are then ours."""

from __future__ import annotations

import fcntl
import os
import signal
import struct
import sys
import termios

from ptyprocess import PtyProcess

ROWS, COLUMNS = 40, 160
_SET_CHILD_SUBREAPER = 36


def inherited_descriptors() -> list[int]:
    """Those that our caller left open for us. Python marks its own as not inheritable."""
    found = []
    for descriptor in map(int, os.listdir("/dev/fd")):
        try:
            if descriptor > 2 and os.get_inheritable(descriptor):
                found.append(descriptor)
        except OSError:
            continue  # the listing's own descriptor
    return found


def _pipe_with(text: str) -> int:
    reading, writing = os.pipe()
    os.write(writing, os.fsencode(text))
    os.close(writing)
    os.set_inheritable(reading, True)
    return reading


class Child:
    def __init__(
        self, argv: list[str], env: dict[str, str], stderr: str, stdin: str | None, handed: dict[str, str]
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

        pipes = {name: _pipe_with(text) for name, text in handed.items()}
        env = {**env, **{name: str(pipe) for name, pipe in pipes.items()}}
        try:
            process = PtyProcess.spawn(
                argv, env=env, dimensions=(ROWS, COLUMNS), preexec_fn=prepare, pass_fds=inherited_descriptors()
            )
        finally:
            for pipe in pipes.values():
                os.close(pipe)
        self.pid: int = process.pid
        self.terminal: int = os.dup(process.fd)
        self.exit_code: int | None = None  # negative for a signal
        os.set_blocking(self.terminal, False)
        process.fileobj.close()
        process.closed = True  # or its finaliser would sleep and kill

    def resize(self, rows: int, columns: int) -> None:
        fcntl.ioctl(self.terminal, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))

    @property
    def reads_keys(self) -> bool:
        return not termios.tcgetattr(self.terminal)[3] & termios.ICANON

    def hang_up(self) -> None:
        if self.terminal >= 0:
            os.close(self.terminal)
            self.terminal = -1

    def poll(self) -> int | None:
        """Reap the child, and any orphan that we adopted."""
        while True:
            try:
                pid, status = os.waitpid(-1, os.WNOHANG)
            except ChildProcessError:
                break
            if pid == 0:
                break
            if pid == self.pid:
                self.exit_code = os.waitstatus_to_exitcode(status)
        return self.exit_code

    def abandon(self) -> None:
        """Kill a child that has only just been spawned."""
        _kill(-self.pid)
        os.waitpid(self.pid, 0)
        self.hang_up()

    def kill_all(self) -> None:
        """Kill the child and what it started. A clean exit needs none of this, and leaves a user's daemon alone."""
        if self.poll() is None:
            _kill(self.pid)
            self.exit_code = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        _kill(-self.pid)
        while orphans := [pid for pid in _adopted() if _kill(pid)]:
            for pid in orphans:
                os.waitpid(pid, 0)


def _kill(pid: int) -> bool:
    try:
        os.kill(pid, signal.SIGKILL)
    except OSError:
        return False
    return True


def adopt_orphans() -> None:
    """On Linux, become the parent of whatever the child leaves behind. Its shells have sessions of their own."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _adopted() -> list[int]:
    """Our children, except those in our own session, which the caller's shell may have left us."""
    found = []
    for name in filter(str.isdigit, os.listdir("/proc") if sys.platform == "linux" else ()):
        try:
            with open(f"/proc/{name}/stat", "rb") as file:
                _, parent, _, session = file.read().rpartition(b")")[2].split()[:4]
        except (OSError, ValueError):
            continue
        if int(parent) == os.getpid() and int(session) != os.getsid(0):
            found.append(int(name))
    return found
