"""The lock by which a run says that it is adding to a transcript. An idle run does not hold it."""

import os
import time

from pty_claude._system.files.locks import NoLocksError, try_lock

_ENDING_S = 0.6  # a run gives its result a moment before its turn is written
_POLL_S = 0.02


class WriterLock:
    """Holds the lock on at most one transcript at a time."""

    def __init__(self) -> None:
        self._path: str | None = None
        self._descriptor: int | None = None

    def hold(self, transcript: str | None) -> bool:
        """Try to lock the transcript, or with None let go. True if we may add to it, as every run may without locks."""
        if transcript != self._path and self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None
        self._path = transcript
        if transcript and self._descriptor is None:
            try:
                self._descriptor = try_lock(transcript)
            except FileNotFoundError:  # Claude Code moves it when it enters a worktree
                return False
            except NoLocksError:
                return True
        return self._descriptor is not None

    def wait_for(self, transcript: str) -> bool:
        """Lock the transcript, waiting a moment for a run that is ending. False if another run goes on working."""
        deadline = time.monotonic() + _ENDING_S
        while not self.hold(transcript):
            if time.monotonic() > deadline:
                return False
            time.sleep(_POLL_S)
        return True
