"""Wake the event loop when a folder changes. It is only a hint: its user must also look now and then."""

import asyncio
import contextlib
import threading
from collections.abc import Callable

import watchfiles


class Watcher:
    """Calls `wake` on the event loop when a watched path changes."""

    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake = wake
        self._loop = asyncio.get_running_loop()
        self._paths: tuple[str, ...] = ()
        self._stop = threading.Event()

    def watch(self, *paths: str) -> None:
        """Watch these in place of those before. With none, stop."""
        if paths != self._paths:
            self._stop.set()
            self._paths, self._stop = paths, threading.Event()
            if paths:
                threading.Thread(target=self._run, args=(paths, self._stop), daemon=True).start()

    def _run(self, paths: tuple[str, ...], stop: threading.Event) -> None:
        # A missing path or a full inotify table raises no OSError, and either only makes us slower.
        with contextlib.suppress(Exception):
            changes = watchfiles.watch(
                *paths, watch_filter=None, debounce=1, step=5, stop_event=stop, recursive=False, force_polling=False
            )
            for _ in changes:
                self._loop.call_soon_threadsafe(self._wake)
