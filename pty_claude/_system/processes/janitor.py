"""A process that runs a command if we are killed. Until then it is only a shell that waits on a pipe."""

import contextlib
import os

_WAITING = 'trap "" HUP INT TERM; cd /; read -r _ || exec "$@"'


class Janitor:
    """Runs the command if we exit without dismissing it. A signal to our process group spares it."""

    def __init__(self, command: list[str]) -> None:
        reading, self._writing = os.pipe()
        silenced = [(os.POSIX_SPAWN_OPEN, number, os.devnull, os.O_WRONLY, 0) for number in (1, 2)]
        streams = [(os.POSIX_SPAWN_DUP2, reading, 0), *silenced]
        argv = ["sh", "-c", _WAITING, "pty-claude-janitor", *command]
        try:
            self._pid = os.posix_spawn("/bin/sh", argv, {}, file_actions=streams, setpgroup=0, setsigmask=())
        finally:
            os.close(reading)

    def dismiss(self) -> None:
        pid, self._pid = self._pid, 0
        if pid:
            with contextlib.suppress(OSError):  # somebody has killed it
                os.write(self._writing, b"\n")
                os.waitpid(pid, 0)
            os.close(self._writing)
