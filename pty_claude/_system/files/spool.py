"""Output that never blocks its writer. What a slow reader has not taken yet waits on disk, or else in memory."""

import contextlib
import os
import threading
from collections import deque
from collections.abc import Callable


class Spool:
    """Passes what is written to `send`, in order, from a thread of its own."""

    def __init__(self, folder: str, send: Callable[[bytes], object]) -> None:
        self._pass_on = send
        path = os.path.join(folder, "spool")
        self._file = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
        os.unlink(path)
        self._written = self._sent = 0
        self._overflow: deque[bytes] = deque()  # it follows all that is on disk
        self._changed = threading.Condition()
        threading.Thread(target=self._send, daemon=True).start()

    def write(self, data: bytes) -> None:
        with self._changed:
            if self._sent == self._written:
                self._sent = self._written = 0
            view = memoryview(data)
            with contextlib.suppress(OSError):  # the disk is full
                while view and not self._overflow:
                    count = os.pwrite(self._file, view, self._written)
                    self._written += count
                    view = view[count:]
            if view:
                self._overflow.append(bytes(view))
            self._changed.notify_all()

    def flush(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._sent == self._written and not self._overflow)

    def _send(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._sent < self._written or self._overflow)
                on_disk = min(1 << 18, self._written - self._sent)
                data = os.pread(self._file, on_disk, self._sent) if on_disk else self._overflow[0]
            self._pass_on(data)
            with self._changed:
                if on_disk:
                    self._sent += len(data)
                else:
                    self._overflow.popleft()
                self._changed.notify_all()
