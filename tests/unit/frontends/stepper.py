"""Run a front end's blocking `to_the_end` in steps, on a clock that only the test moves.

The front end has a thread of its own, but never runs beside the test. It runs until its event loop would wait, and the
test runs until its next step. So after each step, all that can happen has happened.
"""

import asyncio
import concurrent.futures
import selectors
import signal
import threading
import time

from pty_claude._system.clock import awake

HUNG_S = 60  # only so that a front end that blocks fails its test


class _Selector(selectors.DefaultSelector):
    def __init__(self, on_idle):
        super().__init__()
        self._on_idle = on_idle

    def select(self, timeout=None):
        if (ready := super().select(0)) or timeout == 0:
            return ready
        self._on_idle()
        return super().select(0)


class Stepper:
    def __init__(self, monkeypatch):
        self._now = float(int(time.monotonic()))
        self._may_run, self._has_paused = threading.Semaphore(0), threading.Semaphore(0)
        self._outcome = concurrent.futures.Future()
        self._thread = None
        self._handlers, self._errors = {}, []
        self.loop = asyncio.SelectorEventLoop(_Selector(self._pause))
        self.loop.set_exception_handler(lambda _, context: self._errors.append(context))
        self.loop.add_signal_handler = lambda number, *call: self._handlers.update({number: call})
        monkeypatch.setattr(asyncio, "new_event_loop", lambda: self.loop)
        monkeypatch.setattr(signal, "signal", lambda *_: None)
        monkeypatch.setattr(time, "monotonic", lambda: self._now)

    def start(self, to_the_end):
        def run():
            self._may_run.acquire()
            try:
                self._outcome.set_result(to_the_end())
            except BaseException as error:
                self._outcome.set_exception(error)
            self._has_paused.release()

        self._thread = threading.Thread(target=run, daemon=True)
        self._thread.start()
        self.settle()

    @property
    def has_ended(self):
        return self._outcome.done()

    @property
    def result(self):
        assert self.has_ended, "the front end still runs"
        return self._outcome.result()

    def _pause(self):
        if threading.current_thread() is self._thread:
            self._has_paused.release()
            self._may_run.acquire()

    def _step(self):
        if not self.has_ended:
            self._may_run.release()
            assert self._has_paused.acquire(timeout=HUNG_S), "the front end blocks its event loop"

    def settle(self):
        self._step()
        assert not self._errors
        if self.has_ended:
            self._outcome.result()

    def call(self, function, *arguments):
        """Call it inside the event loop, and let all that follows from it happen."""
        assert not self.has_ended, "the front end has ended"
        returned = []
        self.loop.call_soon_threadsafe(lambda: returned.append(function(*arguments)))
        self.settle()
        return returned[0]

    def signal(self, number):
        self.call(*self._handlers[number])

    def move_clock(self, seconds):
        for _ in range(seconds):
            self._now += 1
            awake()  # which would take a longer gap for a suspension

    def close(self):
        while tasks := asyncio.all_tasks(self.loop):
            for task in tasks:
                task.cancel()
            if self.has_ended:
                self.loop.run_until_complete(asyncio.wait(tasks))
            self._step()
        self.loop.close()
